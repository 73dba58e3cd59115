"""An EmptySock project's files: finding its entry module, and importing the client there."""

import posixpath
import re
from html.parser import HTMLParser
from pathlib import Path
from string import Template

from ...bridge.system.files import inside
from ...protocol.errors import Failure
from ..web.project import CLIENT, PAGE, insert_line, read_source, write_client, write_source
from .manifest import MANIFEST, read_manifest

# The tab to play from, for an entry module whose own imports the IDE cannot resolve.
PLAY_TAB = "playbridge.play.ts"
# Where a project that names no entry starts, in the order of looking.
_ENTRIES = [f"{folder}{stem}.{kind}" for folder in ("src/", "") for stem in ("main", "game") for kind in ("ts", "js")]
_BLOCK_COMMENT = re.compile(r"^[ \t\ufeff]*/\*.*?\*/", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"""(?:^[ \t\ufeff]*|; ?)(?:import|export)\b(?:[\w\s{},*$]*?from)?\s*["']([^"'\n]+)["']""", re.M)
_SCENE = re.compile(r"^export (?:function (\w*Scene)\(\)|const (\w*Scene)\b)", re.MULTILINE)


class _PageScripts(HTMLParser):
    """The files that a project's page loads, and for each whether it loads it as a module."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.is_module: dict[str, bool] = {}
        if (root / PAGE).is_file():
            self.feed(read_source(root / PAGE))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "script" and given.get("src"):
            name = posixpath.normpath(re.split("[?#]", given["src"])[0].lstrip("/"))
            self.is_module[name] = given.get("type", "").strip().lower() == "module"


def imports_of(path: Path) -> list[str]:
    return _IMPORT.findall(_BLOCK_COMMENT.sub("", read_source(path))) if path.is_file() else []


def entry_of(root: Path) -> str | None:
    """The entry module's path from the root. One that the project file names may not exist yet."""
    if named := read_manifest(root).entry_point:
        return inside(root, named.replace("\\", "/").lstrip("/")).relative_to(root.resolve()).as_posix()
    is_module = _PageScripts(root).is_module
    # An import would be a syntax error in a classic script.
    modules = (name for name in (*is_module, *_ENTRIES) if is_module.get(name, True) and Path(name).name != CLIENT)
    return next((name for name in modules if imports_of(root / name)), None)


def has_client(root: Path, entry: str) -> bool:
    """Whether the entry module imports the client by a path that the IDE resolves."""
    return (root / CLIENT).is_file() and _by_way_of_root(entry, CLIENT) in imports_of(root / entry)


def _by_way_of_root(entry: str, target: str) -> str:
    """A path that the IDE and a bundler both resolve.

    The IDE builds the active tab as if it stood at the root, and stays there on meeting `..`.
    """
    return ("../" * entry.count("/") or "./") + target


def _needs_play_tab(root: Path, entry: str) -> bool:
    relative = (name for name in imports_of(root / entry) if name.startswith("."))
    return any(
        posixpath.normpath(f"/{name}") != posixpath.normpath(f"/{posixpath.dirname(entry)}/{name}") for name in relative
    )


def how_to_play(root: Path, entry: str) -> str:
    tab = PLAY_TAB if (root / PLAY_TAB).is_file() else entry
    return f"In the IDE, open {CLIENT} and each of the game's files, make {tab} the active tab, and press Play."


def _starter(root: Path, entry: str) -> str:
    """An entry module that runs the project's first scene, since most of the IDE's templates come without one."""
    files = sorted((root / entry).parent.glob("scenes/*.[jt]s"), key=lambda path: (path.stem != "GameScene", path))
    for path in files if entry.endswith(".ts") else ():
        if scene := _SCENE.search(read_source(path).lstrip("\ufeff")):
            size = read_manifest(root).target_resolution
            return Template(read_source(Path(__file__).with_name("starter.ts"))).substitute(
                export=scene[1] or scene[2],
                scene=f"{scene[1]}()" if scene[1] else scene[2],
                path=_by_way_of_root(entry, path.relative_to(root).with_suffix("").as_posix()),
                width=size.width,
                height=size.height,
            )
    message = f"{MANIFEST} names {entry}, which does not exist, and no scene was found to start from."
    raise Failure("not-found", message, "Write that file or correct `entryPoint`, and run `playbridge init` again.")


def _import_client(root: Path, entry: str, path: str) -> list[str]:
    text = read_source(root / entry)
    present = next((name for name in imports_of(root / entry) if Path(name).name == CLIENT), None)
    if present is None:
        return insert_line(root, root / entry, f'import "{path}";', int(text.startswith("\ufeff")))
    return write_source(root, root / entry, re.sub(f"""(?<=["']){re.escape(present)}(?=["'])""", path, text))


def install_in(root: Path, entry: str, script: str) -> list[str]:
    """Write the client, and make it the entry module's first import."""
    if not (root / MANIFEST).is_file() and entry in _PageScripts(root).is_module:
        return write_client(root, (root / entry).parent, script) + _import_client(root, entry, f"./{CLIENT}")
    starter = None if (root / entry).exists() else _starter(root, entry)
    changes = write_client(root, root, script)
    if starter:
        changes += write_source(root, root / entry, starter)
    changes += _import_client(root, entry, _by_way_of_root(entry, CLIENT))
    if _needs_play_tab(root, entry) and not (root / PLAY_TAB).exists():
        note = "// Press Play with this tab active: the IDE resolves the active tab's imports from the project's root."
        changes += write_source(root, root / PLAY_TAB, f'{note}\nimport "./{entry}";\n')
    return changes and [*changes, how_to_play(root, entry)]
