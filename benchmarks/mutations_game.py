"""A game of the mutation benchmark, its mutants, and the scratch copy that they are written into."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

type Sources = dict[str, str]

# One character for each byte, so that a parser's offsets hold and any file is written back as it was.
BYTES = "latin-1"


class Unusable(Exception):
    """This game cannot be measured."""


class Game(msgspec.Struct, forbid_unknown_fields=True):
    """An entry of `mutations_games.toml`, which explains the keys."""

    repo: str
    commit: str
    sources: list[str]
    seed: int
    steps: list[dict[str, Any]]
    gameplay: list[str]
    probe_file: str
    probe_before: str = ""
    folder: str = ""
    replace: list[tuple[str, str, str]] = []

    @property
    def is_lua(self) -> bool:
        return self.probe_file.endswith(".lua")


class Edit(msgspec.Struct, array_like=True):
    file: str
    start: int
    end: int
    text: str


class Mutant(msgspec.Struct, omit_defaults=True):
    operator: str
    description: str
    edits: list[Edit]
    renamed: tuple[str, str] | None = None
    """A pattern and its replacement, which make the same rename in the game's `gameplay` expressions."""
    label: str = ""
    evidence: str = ""


def edited(sources: Sources, edits: list[Edit]) -> Sources:
    result = dict(sources)
    for edit in sorted(edits, key=lambda edit: -edit.start):
        result[edit.file] = result[edit.file][: edit.start] + edit.text + result[edit.file][edit.end :]
    return result


class Copy:
    """A scratch copy of a game, with a home folder of its own."""

    def __init__(self, game: Game, games: Path, scratch: Path):
        self.game, self.root, home = game, scratch / "game", scratch / "home"
        home.mkdir()
        self.env = {"HOME": str(home), "PLAYBRIDGE_HOME": str(home / ".playbridge")}
        original = games / game.repo.replace("/", "+") / game.folder
        if not original.is_dir():
            raise Unusable(f"{original} is not a folder. Put {game.repo} there, at commit {game.commit}.")
        shutil.copytree(original, self.root, ignore=shutil.ignore_patterns(".git", "playtests"))
        for name, old, new in game.replace:
            if old not in (text := self.read(name)):
                raise Unusable(f"{original / name} has no {old!r}. Is it at commit {game.commit}?")
            self.write({name: text.replace(old, new)})
        paths = (path for pattern in game.sources for path in sorted(self.root.glob(pattern)))
        self.sources = {name: self.read(name) for name in (path.relative_to(self.root).as_posix() for path in paths)}

    def read(self, name: str) -> str:
        return (self.root / name).read_bytes().decode(BYTES)

    def write(self, sources: Sources) -> None:
        for name, text in sources.items():
            (self.root / name).write_bytes(text.encode(BYTES))

    def other_text(self) -> str:
        """The libraries, pages and data that are not mutated."""
        names = (path.relative_to(self.root).as_posix() for path in self.root.rglob("*") if path.is_file())
        kinds = (".lua", ".js", ".json", ".html", ".tmx")
        return "\n".join(self.read(name) for name in names if name.endswith(kinds) and name not in self.sources)


@contextmanager
def scratch_copy(game: Game, games: Path):
    with tempfile.TemporaryDirectory(prefix="mutations-") as scratch:
        yield Copy(game, games, Path(scratch))
