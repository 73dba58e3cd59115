"""A project's notes, skills and agents as their files stand now. Every method blocks."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import trio

from ...bridge.config import MAX_FILE
from ...bridge.system.files import inside, read_bytes
from ...playtest.session.project import Project
from ...protocol.errors import Failure
from ..server.definition import Context
from .index import Index
from .layout import Layout, decode_text, layout_of, read_text
from .markdown import Markdown, MarkdownFile, split
from .notes import Note, Vocabulary, read_vocabulary

D = TypeVar("D", bound=MarkdownFile)
T = TypeVar("T")

# A folder, and the one that its files must stay within.
Place = tuple[Path, Path]


@dataclass
class Skill(MarkdownFile):
    noun = "skill"

    def __post_init__(self) -> None:
        self.name, self.description = self.text("name") or self.name, self.text("description")

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.name.removeprefix("re-"), f"re-{self.name}"


@dataclass
class Agent(MarkdownFile):
    noun = "agent"

    def __post_init__(self) -> None:
        self.name, self.description = self.text("name") or self.name, self.text("description")
        self.color, self.skills, self.cannot_use = (
            self.text("color"),
            self.texts("skills"),
            self.texts("disallowedTools"),
        )


def first_sentence(text: str) -> str:
    return re.split(r"(?<=[.!?]) ", " ".join(text.strip().partition("\n\n")[0].split()), maxsplit=1)[0]


def entries(folder: Path, name: str) -> list[Path]:
    """What a folder holds, if it exists, less what starts with a dot or an underscore."""
    try:
        return [folder / each for each in sorted(os.listdir(folder)) if each[0] not in "._"]  # noqa: PTH208
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise Failure("bad-file", f"Cannot list {name}: {error.strerror}.", "Check its permissions.") from None


def _pages(found: list[Path]) -> Iterable[tuple[str, Path]]:
    return ((file.stem, file) for file in found if file.suffix.lower() == ".md" and file.stem.lower() != "readme")


def _skill_pages(found: list[Path]) -> Iterable[tuple[str, Path]]:
    for folder in found:
        pages = (folder / name for name in ("SKILL.md", "skill.md"))
        yield from [(folder.name, page) for page in pages if os.path.lexists(page)][:1]


def _places(layout: Layout, folders: Sequence[str]) -> list[Place]:
    return [(base / folder, base) for base in layout.bases for folder in folders]


def _note_places(layout: Layout) -> list[Place]:
    named = [
        layout.project.folder / each
        for each in layout.project.env.get("GAMEFRAME_KNOWHOW", "").split(os.pathsep)
        if each
    ]
    return [(folder, folder) for folder in named] or _places(layout, layout.settings.notes)


class Library:
    def __init__(self, project: Project) -> None:
        self.project = project
        # Files are read on every call, but parsed only when their bytes have changed.
        self._parsed: dict[type, dict[str, tuple[object, Any]]] = {}

    def _read(
        self,
        kind: type[D],
        layout: Layout,
        places: list[Place],
        pages: Callable[[list[Path]], Iterable[tuple[str, Path]]],
    ) -> Index[D]:
        index = Index[D](kind.noun)
        known, parsed = self._parsed.get(kind, {}), dict[str, tuple[object, Any]]()

        def add(name: str, file: Path, base: Path) -> None:
            # A link to a file that was already read is that file.
            if (real := os.path.realpath(file)) in parsed:
                return
            path, own = layout.show(file), base != layout.root or base == self.project.folder
            with index.reading(name, project=own):
                if not Path(real).is_relative_to(base):
                    inside(base, os.path.relpath(file, base))
                version = (read_bytes(file, MAX_FILE, path), path, own)
                if real in known and known[real][0] == version:
                    document = known[real][1]
                else:
                    fields, body = split(decode_text(version[0], path), path)
                    document = kind(name, path, own, fields, Markdown(body))
                parsed[real] = version, document
                index.items.append(document)

        for folder, base in places:
            with index.reading(layout.show(folder)):
                for name, file in pages(entries(folder, layout.show(folder))):
                    add(name, file, base)
        self._parsed[kind] = parsed
        return index

    def notes(self) -> Index[Note]:
        layout = layout_of(self.project)
        return self._read(Note, layout, _note_places(layout), _pages)

    def vocabulary(self, notes: Index[Note]) -> Vocabulary:
        """The facets' aliases, from the README of each folder of notes. An unreadable one is among their problems."""
        layout = layout_of(self.project)
        found: Vocabulary = {}
        for folder, base in _note_places(layout):
            if os.path.lexists(readme := folder / "README.md"):
                with notes.reading("README"):
                    text = read_text(inside(base, readme), layout.show(readme))
                    for term, aliases in read_vocabulary(Markdown(text)).items():
                        found.setdefault(term, []).extend(aliases)
        return found

    def skills(self) -> Index[Skill]:
        layout = layout_of(self.project)
        return self._read(Skill, layout, _places(layout, layout.settings.skills), _skill_pages)

    def agents(self) -> Index[Agent]:
        layout = layout_of(self.project)
        return self._read(Agent, layout, _places(layout, layout.settings.agents), _pages)


async def consult[T](context: Context, work: Callable[[Library], T]) -> T:
    """Do blocking work with this server's library."""
    library = context.memory.setdefault("toolkit.library", Library(context.project))
    return await trio.to_thread.run_sync(work, library, abandon_on_cancel=True)
