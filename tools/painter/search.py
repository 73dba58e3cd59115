"""Finding on disk the folder that the user picked in the browser, which knows only its name and contents. All block."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from .link.folder import METADATA

SECONDS = 8.0
DEPTH = 6
ANCESTORS = 3
MAX_COMPARED = 60
# Copying a folder may round its files' times, to as much as 2 s on FAT.
TIME_SLACK_MS = 2000
# macOS asks the user before a program may read these, so they are searched last.
GUARDED = ("Brokertop", "Documents", "Downloads")

_BULKY = frozenset(
    {"node_modules", "venv", "site-packages", "__pycache__", "target"}
    | {"library", "applications", "appdata", "program files", "program files (x86)", "windows"}
    | {"music", "movies", "videos", "pictures"}
)


class _Metadata(Struct):
    size: int | None = None
    sha256: str | None = None
    # From a page that cannot hash.
    text: str | None = None


class _File(Struct):
    path: str
    size: int
    mtime: float


class _Layer(Struct):
    id: str
    type: str
    file: str | None = None


class Described(Struct):
    """What the page knows of its folder."""

    name: str
    metadata: _Metadata
    title: str | None = None
    files: list[_File] = []
    hints: list[str] = []
    layers: list[_Layer] = []
    unsaved: Any = None
    autosave: bool | None = None
    edit_lock: Any = False

    def is_in(self, folder: Path) -> bool:
        with suppress(OSError, ValueError):
            file, wanted = folder / METADATA, self.metadata
            if file.is_file() and wanted.size in (None, file.stat().st_size):
                data = file.read_bytes()
                if wanted.sha256:
                    return hashlib.sha256(data).hexdigest() == wanted.sha256
                return data.decode("utf-8-sig", "replace") == wanted.text
        return False

    def distance(self, folder: Path) -> tuple[int, float]:
        """How unlike a copy is: by the files that differ, then by how far the others' times are off."""
        differing, drift = len(files := self.files[:MAX_COMPARED]), 0.0
        for file in files:
            with suppress(OSError, ValueError):
                found = (folder / file.path).stat()
                if found.st_size == file.size and (off := abs(found.st_mtime * 1000 - file.mtime)) < TIME_SLACK_MS:
                    differing, drift = differing - 1, drift + off
        return differing, drift


@dataclass
class FolderSearch:
    wanted: Described
    searched: list[Path] = field(default_factory=list[Path])
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS)

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.deadline

    def within(self, place: Path) -> list[Path]:
        """The folders that match in and around a place, likeliest first."""
        if place in self.searched or self.expired:
            return []
        self.searched.append(place)
        found = [each for each in (place, *place.parents[:ANCESTORS]) if self.wanted.is_in(each)]
        return sorted(found or filter(self.wanted.is_in, self._namesakes(place)), key=self.wanted.distance)

    def _namesakes(self, place: Path) -> Iterator[Path]:
        name, level = self.wanted.name.casefold(), [str(place)]
        guarded = {str(Path.home() / each) for each in GUARDED}
        for _ in range(DEPTH):
            below: list[str] = []
            for folder in level:
                if self.expired:
                    return
                with suppress(OSError), os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            if (folded := entry.name.casefold()) == name:
                                yield Path(entry.path)
                            if not (folded.startswith(".") or folded in _BULKY or entry.path in guarded):
                                below.append(entry.path)
            level = sorted(below)
