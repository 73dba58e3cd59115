"""The commands that a project declares, and those that its opt-in scan finds. Help is read as text; nothing is run."""

import ast
import sys
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...bridge.config import MAX_FILE, TOML, Text, convert
from ...bridge.system.files import inside, read_bytes
from ...protocol.errors import Failure, excerpt
from .index import Index, Item
from .layout import Layout, Scan, read_text, table
from .library import first_sentence
from .markdown import bad_file

Seconds = Annotated[int, Meta(ge=1, le=3600)]

# GameFrame's own code and samples, which are not commands.
_UNLISTED = frozenset({"gameframe", "templates"})
_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


class Declaration(Struct):
    argv: Annotated[list[str], Meta(min_length=1)]
    summary: str = ""
    group: str = ""
    help_file: Text | None = None
    cwd: Text = "."
    env: list[Text] = []
    extra_args: bool = False
    timeout_seconds: Seconds = 120
    runnable: bool = True


@dataclass
class Command(Item):
    kind: str
    doc: str
    how: Declaration
    # Why it may not be run, if it may not.
    refusal: str = ""
    note: str = ""

    @property
    def aliases(self) -> tuple[str, ...]:
        """A scanned file also goes by any end of its path."""
        parts = () if self.project else self.path.split("/")
        return tuple("/".join(parts[start:]) for start in range(len(parts)))

    def row(self) -> dict[str, Any]:
        summary = excerpt(self.how.summary or first_sentence(self.doc), 300)
        row = {"name": self.name, "path": self.path, "kind": self.kind, "group": self.how.group, "summary": summary}
        return row | {"runs": not self.refusal}


def _declared(layout: Layout, name: str, given: object) -> Command:
    how, folder = convert(given, Declaration, f"{TOML}, [commands.{name}]"), layout.project.folder
    doc = read_text(inside(folder, how.help_file), how.help_file) if how.help_file else how.summary
    inside(folder, how.cwd)
    refusal = "" if how.runnable else "it is declared with runnable = false"
    return Command(name, TOML, True, "program" if how.runnable else "library", doc, how, refusal)


def scanned_files(layout: Layout) -> list[Path]:
    found: set[Path] = set()
    for pattern in layout.settings.scan.files if layout.settings.scan else ():
        try:
            found.update(layout.root.glob(pattern))
        except (ValueError, NotImplementedError, OSError) as error:
            message = f"{TOML}, [toolkit.scan]: cannot use {pattern!r}: {error}."
            raise Failure("bad-config", message, "Give a pattern relative to the toolkit's root.") from None

    def listed(file: Path) -> bool:
        hidden = any(part[0] in "._" or part in _UNLISTED for part in file.relative_to(layout.root).parts)
        return not hidden and (file.suffix.lower() in (".py", ".sh", ".java") or bool(_package_files(file)))

    return sorted(filter(listed, found))


def _package_files(folder: Path) -> list[Path]:
    return [file for name in ("__main__.py", "__init__.py") if (file := folder / name).is_file()]


@lru_cache(1024)
def _python_facts(source: bytes, path: str) -> tuple[str, bool]:
    """A module's docstring, and whether it has a main guard."""
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            module = ast.parse(source)
        guarded = any(isinstance(node, ast.If) and ast.unparse(node.test) in _GUARDS for node in module.body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise bad_file(path, f"it is not Python {sys.version_info[0]}.{sys.version_info[1]}: {error}") from None
    return ast.get_docstring(module) or "", guarded


def _top_comment(text: str, mark: str) -> str:
    lines = (text.partition("\n")[2] if text.startswith("#!") else text).lstrip().split("\n")
    block = takewhile(lambda line: line.startswith(mark), lines)
    return "\n".join(line.removeprefix(mark).removeprefix(" ") for line in block).strip()


def _python(layout: Layout) -> tuple[str, str]:
    """The interpreter for scanned programs, and a word of warning if it is merely ours."""
    venv = layout.root / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if python := layout.project.env.get("PYTHON") or (venv.is_file() and str(venv)):
        return python, ""
    return sys.executable, "PYTHON is unset and the toolkit has no .venv, so playbridge's own Python ran it."


def _scanned(layout: Layout, scan: Scan, file: Path, trusted: bool) -> Command:
    path, suffix, note = layout.show(file), file.suffix.lower(), ""
    real = inside(layout.root, file.relative_to(layout.root))
    if suffix == ".java":
        kind, doc, program = "ghidra", _top_comment(read_text(real, path), "//"), ""
    elif suffix == ".sh":
        kind = "library" if file.name == "lib.sh" else "script"
        doc, program = _top_comment(read_text(real, path), "#"), "bash"
    else:
        files = _package_files(file) or [file]
        facts = [_python_facts(read_bytes(inside(layout.root, each), MAX_FILE, path), path) for each in files]
        kind = "program" if files[0].name == "__main__.py" or (files == [file] and facts[0][1]) else "library"
        doc, (program, note) = "\n\n".join(doc for doc, _ in facts if doc), _python(layout)
    refusal = "" if trusted else "it appeared after playbridge started; restart playbridge, or declare it"
    if kind in ("library", "ghidra"):
        refusal = "it is a library" if kind == "library" else "it is a Ghidra script"
    how = Declaration([program, str(file)], group=file.parent.name, env=scan.env, extra_args=scan.extra_args)
    return Command(file.stem, path, False, kind, doc, how, refusal, note)


def read_catalog(layout: Layout, trusted: Collection[Path]) -> Index[Command]:
    """Of the scanned files only the `trusted` may run, so that dropping a file into a folder grants nothing."""
    index = Index[Command]("command", f"Only commands that {TOML} declares can run.")
    for name, given in table(layout.project, "commands").items():
        with index.reading(name, project=True):
            index.items.append(_declared(layout, name, given))
    if scan := layout.settings.scan:
        with index.reading("[toolkit.scan]"):
            for file in scanned_files(layout):
                with index.reading(file.stem):
                    index.items.append(_scanned(layout, scan, file, file in trusted))
    return index
