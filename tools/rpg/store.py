"""Stored games: one SQLite file for each user, which gives atomic, durable changes and lets servers take turns.

A state is a snapshot plus the edits since, so an update writes only itself. Each server keeps its latest states in
memory and catches up on other servers' edits. When the edits outweigh the snapshot they are folded into it.
"""

import sqlite3
import threading
import uuid
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path as File
from typing import Any

import msgspec

from ...protocol.codec import decode, dumps, encode
from ...protocol.diff import ABSENT
from ...protocol.errors import Failure, excerpt
from ...protocol.paths import Path
from .state import Delta, State, check_size, describe, put, text_at
from .story import Story

VERSION = 1
MAX_GAMES = 1000
CACHED = 4
# Seconds to wait for another server's change.
PATIENCE = 20
# What an edit weighs beyond its text, which keeps their number, and so the time to open a game, in proportion too.
EDIT_WEIGHT = 500

_SCHEMA = (
    """CREATE TABLE games (id TEXT PRIMARY KEY, title TEXT NOT NULL, phase TEXT NOT NULL, created TEXT NOT NULL,
        updated TEXT NOT NULL, revision INTEGER NOT NULL, story TEXT NOT NULL)""",
    """CREATE TABLE snapshots (game TEXT PRIMARY KEY REFERENCES games ON DELETE CASCADE, revision INTEGER NOT NULL,
        state TEXT NOT NULL)""",
    """CREATE TABLE edits (game TEXT REFERENCES games ON DELETE CASCADE, revision INTEGER, path TEXT NOT NULL,
        value TEXT NOT NULL, PRIMARY KEY (game, revision))""",
    # What each place held before its first change since the last prompt; NULL if it did not exist.
    """CREATE TABLE pending (game TEXT REFERENCES games ON DELETE CASCADE, path TEXT, revision INTEGER NOT NULL,
        initial TEXT, PRIMARY KEY (game, path))""",
    f"PRAGMA user_version = {VERSION}",
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass
class _Loaded:
    state: State
    size: int
    revision: int
    # The revision of the snapshot, and the weight of the edits after it.
    base: int
    weight: int = 0

    def apply(self, path: Path, value: str) -> tuple[Path, Any]:
        path, old, self.size = put(self.state, path, decode(value), self.size)
        self.revision += 1
        self.weight += len(value) + EDIT_WEIGHT
        return path, old


@dataclass
class StoredGame:
    """One game, for the length of a transaction."""

    id: str
    story: Story
    created: str
    updated: str
    _loaded: _Loaded
    _sql: sqlite3.Connection

    @property
    def state(self) -> State:
        return self._loaded.state

    @property
    def title(self) -> str:
        return text_at(self.state, "title")

    def set(self, path: Path, value: Any, *, announce: bool = True) -> Delta | None:
        loaded, text = self._loaded, dumps(value)
        path, old = loaded.apply(path, text)
        if loaded.weight > loaded.size:
            loaded.base, loaded.weight = loaded.revision, 0
            self._sql.execute("REPLACE INTO snapshots VALUES (?, ?, ?)", (self.id, loaded.base, dumps(self.state)))
            self._sql.execute("DELETE FROM edits WHERE game = ?", (self.id,))
        else:
            self._sql.execute("INSERT INTO edits VALUES (?, ?, ?, ?)", (self.id, loaded.revision, dumps(path), text))
        if announce:
            row = (self.id, dumps(path), loaded.revision, None if old is ABSENT else dumps(old))
            self._sql.execute("INSERT OR IGNORE INTO pending VALUES (?, ?, ?, ?)", row)
        return describe(self.state, path, old)

    def deltas(self, *, clear: bool = False) -> list[Delta]:
        """What differs since the last prompt, in the order of first change."""
        rows = self._sql.execute("SELECT path, initial FROM pending WHERE game = ? ORDER BY revision", (self.id,))
        found = [describe(self.state, decode(path), ABSENT if old is None else decode(old)) for path, old in rows]
        if clear:
            self._sql.execute("DELETE FROM pending WHERE game = ?", (self.id,))
        return [delta for delta in found if delta]


def _unknown(game_id: str) -> Failure:
    return Failure("unknown-game", f"Game with id {excerpt(game_id, 80)} not found", "listGames shows the stored ones.")


class Store:
    """Every method blocks, and may be called from any thread."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._cache: dict[str, _Loaded] = {}

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        sql = sqlite3.connect(self._file, timeout=PATIENCE, isolation_level=None, check_same_thread=False)
        sql.execute("PRAGMA foreign_keys = ON")
        return sql

    @contextmanager
    def _transaction(self) -> Generator[sqlite3.Connection]:
        try:
            with self._lock:
                sql = self._connection = self._connection or self._connect()
                with sql:
                    sql.execute("BEGIN IMMEDIATE")
                    if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                        message = f"{self._file} has format {version}, and this release knows {VERSION}."
                        raise Failure("newer-store", message, "Upgrade playbridge.")
                    for statement in () if version else _SCHEMA:
                        sql.execute(statement)
                    yield sql
        except (sqlite3.Error, OSError) as error:
            hint = "Nothing was changed. Check the file, its permissions and free space, and try again."
            raise Failure("bad-store", f"Cannot use {self._file}: {error}.", hint) from None

    def create(self, state: State) -> str:
        game_id, story, time, data = str(uuid.uuid4()), Story(), now(), encode(state)
        check_size(len(data))
        with self._transaction() as sql:
            if sql.execute("SELECT count(*) FROM games").fetchone()[0] >= MAX_GAMES:
                hint = "Make room with listGames and deleteGame."
                raise Failure("too-many-games", f"{MAX_GAMES:,} games are stored, which is the limit.", hint)
            row = (game_id, text_at(state, "title"), story.phase, time, time, dumps(story))
            sql.execute("INSERT INTO games VALUES (?, ?, ?, ?, ?, 0, ?)", row)
            sql.execute("INSERT INTO snapshots VALUES (?, 0, ?)", (game_id, data.decode()))
        return game_id

    def summaries(self) -> list[dict[str, str]]:
        """Newest first. No state is read, so a damaged game hides no other."""
        with self._transaction() as sql:
            rows = sql.execute("SELECT id, title, phase, updated FROM games ORDER BY updated DESC, rowid DESC")
            return [dict(zip(("gameId", "title", "phase", "updatedAt"), row, strict=True)) for row in rows]

    def delete(self, game_id: str) -> None:
        with self._transaction() as sql:
            if not sql.execute("DELETE FROM games WHERE id = ?", (game_id,)).rowcount:
                raise _unknown(game_id)
            self._cache.pop(game_id, None)

    def _load(self, sql: sqlite3.Connection, game_id: str) -> _Loaded:
        loaded = self._cache.pop(game_id, None)
        (base,) = sql.execute("SELECT revision FROM snapshots WHERE game = ?", (game_id,)).fetchone()
        if not loaded or loaded.base != base:
            (text,) = sql.execute("SELECT state FROM snapshots WHERE game = ?", (game_id,)).fetchone()
            loaded = _Loaded(msgspec.json.decode(text, type=State), len(text.encode()), base, base)
        later = "SELECT path, value FROM edits WHERE game = ? AND revision > ? ORDER BY revision"
        for path, value in sql.execute(later, (game_id, loaded.revision)).fetchall():
            loaded.apply(decode(path), value)
        return loaded

    @contextmanager
    def open(self, game_id: str) -> Generator[StoredGame]:
        """All that the block does to the game is on disk when it ends, or, if it raises, none of it is."""
        with self._transaction() as sql:
            row = sql.execute("SELECT created, updated, revision, story FROM games WHERE id = ?", (game_id,)).fetchone()
            if not row:
                raise _unknown(game_id)
            created, updated, revision, story = row
            try:
                loaded = self._load(sql, game_id)
                game = StoredGame(game_id, msgspec.json.decode(story, type=Story), created, updated, loaded, sql)
            except (ValueError, msgspec.DecodeError) as error:
                raise Failure(
                    "bad-store", f"Game {game_id} is damaged: {error}.", "Remove it with deleteGame."
                ) from None
            yield game
            if (loaded.revision, dumps(game.story)) != (revision, story):
                row = (game.title, game.story.phase, now(), loaded.revision, dumps(game.story), game_id)
                sql.execute("UPDATE games SET title=?, phase=?, updated=?, revision=?, story=? WHERE id=?", row)
            # Only what has reached the disk goes back into the cache.
            sql.commit()
            self._cache[game_id] = loaded
            if len(self._cache) > CACHED:
                del self._cache[next(iter(self._cache))]
