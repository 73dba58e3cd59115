"""What a version 1 playtest remembers of a game's state, and how a later run is held to it.

State is kept as *facts*: `player.hp` is 9, `len(enemies)` is 2. A later run must agree with each fact, and may
have more, so a game can gain fields and keep its recordings.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from ..protocol.codec import is_list, is_number, is_object
from ..protocol.diff import ABSENT
from ..protocol.paths import Path, format_path, is_constant, parse_path
from ..protocol.snapshot import MORE, SAME, omitted

# As the last segment of a fact's path: the length of the list there. No real index is negative.
LENGTH = -1
# Maths libraries differ in their last digits from one machine to the next.
TOLERANCE = 1e-9

Facts = dict[Path, Any]
_UNSEEN = object()


class Checkpoint(Struct, omit_defaults=True):
    """The frame after a step, the facts that the step changed, and the paths that it removed."""

    frame: int
    state: dict[str, Any] = {}
    gone: list[str] = []
    # Facts that are still there, but that no longer fit in a snapshot or have become containers.
    unseen: list[str] = []


def format_fact(path: Path) -> str:
    return f"len({format_path(path[:-1])})" if path[-1:] == (LENGTH,) else format_path(path)


@lru_cache(maxsize=1 << 14)
def parse_fact(text: str) -> Path:
    return (*parse_path(text[4:-1]), LENGTH) if text.startswith("len(") and text.endswith(")") else parse_path(text)


def facts_of(state: Any) -> Facts:
    """Every plain value in a snapshot, and the length of every list."""
    facts: Facts = {}

    def visit(value: Any, path: Path) -> None:
        items: Iterable[tuple[str | int, Any]]
        if is_list(value):
            more = omitted(value)
            facts[(*path, LENGTH)] = len(value) + more - bool(more)
            items = enumerate(value[:-1] if more else value)
        elif is_object(value):
            items = () if SAME in value else value.items()
        else:
            facts[path], items = value, ()
        for key, each in items:
            if isinstance(each, dict | list):
                visit(each, (*path, key))
            elif key != MORE:
                facts[(*path, key)] = each

    visit(state, ())
    return facts


def _follow(state: Any, path: Path) -> tuple[Any, int]:
    """What a snapshot has at a fact's path (or `ABSENT`, or `_UNSEEN` if it was cut), and how many segments led on."""
    value = state
    for depth, segment in enumerate(path):
        if is_object(value) and is_list(first := value.get(SAME)):
            value = _plain(state, first)
        if value is _UNSEEN:
            return value, depth
        if not (is_object(value) or is_list(value)):
            return ABSENT, depth
        more = omitted(value)
        shown = len(value) - bool(more)
        if segment == LENGTH:
            # Lua cannot tell an empty list from an empty object, so an object with keys has no length to compare.
            return shown + more if is_list(value) or not value else _UNSEEN, depth
        if is_object(value) and str(segment) in value:
            value = value[str(segment)]
        elif is_list(value) and isinstance(segment, int) and segment < shown:
            value = value[segment]
        else:
            return _UNSEEN if more else ABSENT, depth
    return value, len(path)


def _plain(state: Any, path: Sequence[Any]) -> Any:
    try:
        for segment in path:
            state = state[segment]
    except LookupError, TypeError:
        return _UNSEEN
    return state


def agree(one: Any, other: Any) -> bool:
    if is_number(one) and is_number(other):
        exact = isinstance(one, int) and isinstance(other, int)
        return one == other or (not exact and math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE))
    return one == other and type(one) is type(other)


def within(path: Path, roots: frozenset[Path] | set[Path]) -> bool:
    return bool(roots) and any(path[:length] in roots for length in range(len(path) + 1))


class Expectation:
    """The facts that a recording has built up so far."""

    def __init__(self, start: Mapping[str, Any], ignore: Iterable[str] = ()) -> None:
        self._ignore = frozenset(map(parse_fact, ignore))
        self._facts: Facts = {}
        self._gone: list[Path] = []
        self.advance(Checkpoint(0, dict(start)))

    def advance(self, checkpoint: Checkpoint) -> None:
        if gone := frozenset(map(parse_fact, checkpoint.gone)):
            self._facts = {path: value for path, value in self._facts.items() if not within(path, gone)}
        for text in checkpoint.unseen:
            self._facts.pop(parse_fact(text), None)
        # An absence is checked in its own step only, since what comes back may be empty, and so add no fact.
        self._gone = [path for path in map(parse_fact, checkpoint.gone) if not within(path, self._ignore)]
        for text, value in checkpoint.state.items():
            if not within(path := parse_fact(text), self._ignore):
                self._facts[path] = value

    def differences_at_launch(self, state: Any) -> list[tuple[Path, Any, Any]]:
        """Constants are taken as they now are, so that an edit to one fails a test only by its effects."""
        others = list[tuple[Path, Any, Any]]()
        for path, recorded, actual in self.differences(state):
            if any(map(is_constant, path)):
                self._facts[path] = actual
            else:
                others.append((path, recorded, actual))
        return others

    def differences(self, state: Any) -> list[tuple[Path, Any, Any]]:
        """Each `(path, recorded, actual)` that disagrees, shallowest first. Either value may be `ABSENT`."""
        actual, found = facts_of(state), list[tuple[Path, Any, Any]]()
        for path, recorded in (self._facts | dict.fromkeys(self._gone, ABSENT)).items():
            value = actual[path] if path in actual else _follow(state, path)[0]
            if value is not _UNSEEN and not agree(recorded, value):
                found.append((path, recorded, value))
        return sorted(found, key=lambda difference: len(difference[0]))
