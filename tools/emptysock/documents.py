"""What the file tools share: their roots, bounded reading, and replies that are never shortened."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import trio
from msgspec import Meta

from ...bridge.system.files import inside, parse_json, read_bytes
from ...protocol.paths import select
from ..server.definition import Context
from ..server.reply import Rendered, Reply, render

MAX_FILE = 64 << 20

Root = Literal["SAVE_BASE_DIR", "ASSET_BASE_DIR"]
Relative = Annotated[str, Meta(max_length=512)]


@dataclass(frozen=True)
class Document:
    """A file within its root, which need not exist."""

    path: Path
    # What messages call it: the path as the caller gave it.
    name: str
    size: int

    @classmethod
    def within(cls, root: Path, name: str) -> Self:
        path = inside(root, name)
        return cls(path, name, size_of(path))

    def read(self) -> bytes:
        return read_bytes(self.path, MAX_FILE, self.name)

    def parse(self) -> Any:
        return parse_json(self.read(), self.name)


def size_of(path: Path) -> int:
    """The bytes that reading a file would parse: none if it is absent or past the limit."""
    with suppress(OSError):
        if (size := path.stat().st_size) <= MAX_FILE:
            return size
    return 0


def root_of(context: Context, variable: Root) -> Path:
    project = context.project
    return project.folder / Path(project.env.get(variable, "")).expanduser()


async def find(context: Context, variable: Root, name: str) -> Document:
    return await trio.to_thread.run_sync(Document.within, root_of(context, variable), name)


def whole(value: dict[str, Any], hint: str) -> Rendered:
    """All of a value, or a failure with its outline. Rendered by the job, so that only a reply's worth leaves it."""
    return render(Reply(value, whole=hint), keep=str)


def part(value: Any, path: str) -> Rendered:
    return whole({"path": path, "value": select(value, path)}, "Give a deeper path, or end it in a slice: [0:50].")


def plain_number(value: float) -> float:
    """A number as JavaScript writes it: 7, not 7.0."""
    return int(value) if value % 1 == 0 and abs(value) < 1e21 else value
