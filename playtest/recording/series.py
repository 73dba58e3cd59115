"""A run's samples as one series for each *pattern*, a path such as `enemies[*].hp` that leaves indexes open."""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Any

from ...protocol.codec import encode
from ...protocol.diff import ABSENT
from ...protocol.paths import NAME, STRING, Path, format_path, parse_path
from ..own_data import Node
from .samples import Sample

# Stands for every index, and every key that no programmer named, such as `12` or `3,4`.
EVERY = -2
type Pattern = Path
# What the open places of a pattern are filled with.
type Index = tuple[str | int, ...]
# A pattern's values in one sample. A container stands as the number of its indexed entries, in a tuple.
type Values = dict[Index, Any]
# An entry of a container: its segment in a pattern, its key, its value as above, and itself if it is a container.
type _Part = tuple[str | int, str | int, Any, Node | None]

_NAME = re.compile(NAME)
_INDEX = re.compile(rf"({STRING})|\[\s*\*\s*\]")
_LONGEST_TEXT = 60
# An object with several equally short paths is followed along all, so that a rename picks no other. A maze of
# references has too many, and past this number of patterns only first paths are taken.
_MOST_PATTERNS = 20_000
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


@lru_cache(maxsize=1 << 16)
def _segment(key: str | int) -> str | int:
    return key if isinstance(key, str) and _NAME.fullmatch(key) else EVERY


def pattern_of(path: Path) -> Pattern:
    return tuple(map(_segment, path))


def parse_pattern(text: str) -> Pattern:
    return pattern_of(parse_path(_INDEX.sub(lambda match: match[1] or "[0]", text)))


def format_pattern(pattern: Pattern, index: Index = ()) -> str:
    given = iter(index)
    return format_path([next(given, EVERY) if each == EVERY else each for each in pattern]).replace(f"[{EVERY}]", "[*]")


def digest(value: Any, length: int = 8) -> str:
    return urlsafe_b64encode(hashlib.sha256(encode(value)).digest()).decode()[:length]


_NO_VALUES = digest([], 16)


def plain(value: Any) -> Any:
    """A value as it is compared and kept."""
    if isinstance(value, float):
        # Maths libraries differ in their last digits. The nudge moves the edge away from fractions such as 1/128.
        value = round(value + 1.37e-10, 6) if abs(value) < 1e6 else float(f"{value:.12g}")
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[: _LONGEST_TEXT - 9]}…{digest(value)}"
    return value


def type_of(value: Any) -> str:
    if isinstance(value, str):
        return value if value in _NOT_FINITE else "text"
    if isinstance(value, bool):
        return "boolean"
    return "null" if value is None else "number" if isinstance(value, int | float) else "container"


def same(one: Any, other: Any) -> bool:
    return one == other and isinstance(one, bool) == isinstance(other, bool)


@dataclass(eq=False)
class Series:
    pattern: Pattern
    samples: list[Values]
    # The series of the containers that hold these values.
    holder: Series | None = None
    # For each sample, the containers among the values.
    nodes: Sequence[dict[Node, Index]] = ()

    @cached_property
    def states(self) -> list[str]:
        """A digest of each sample."""
        found: list[str] = []
        for at, values in enumerate(self.samples):
            if at and values is self.samples[at - 1]:
                found.append(found[-1])
            else:
                found.append(digest(list(values.items()), 16) if values else _NO_VALUES)
        return found

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.states)

    @cached_property
    def distinct(self) -> list[Any]:
        """Its different values, in the order that they were met."""
        unlike = {id(values): values for values in self.samples}.values()
        return [
            value
            for value, _ in dict.fromkeys(
                (each, isinstance(each, bool)) for values in unlike for each in values.values()
            )
        ]

    def held(self, at: int, index: Index) -> bool:
        """Whether the container for this value was there in that sample."""
        return not self.holder or (index[:-1] if self.pattern[-1] == EVERY else index) in self.holder.samples[at]

    @cached_property
    def first_change(self) -> tuple[int, Index] | None:
        """Where a value first changed in, came to or left a container that stayed."""
        for at, (old, new) in enumerate(pairwise(self.samples), 1):
            for index in () if old is new else old | new:
                changed = not same(old.get(index, ABSENT), new.get(index, ABSENT))
                if changed and self.held(at - 1, index) and self.held(at, index):
                    return at, index
        return None


def series_of(samples: Sequence[Sample], wanted: Iterable[Pattern] = ()) -> dict[Pattern, Series]:
    """Of each value along its shortest paths, and of the `wanted` patterns, by whatever way they lead. Blocks."""
    prefixes = {pattern[:length] for pattern in wanted for length in range(len(pattern))}
    found: dict[Pattern, Series] = {}
    queue: deque[tuple[Series | None, list[dict[Node, Index]]]] = deque([(None, [{each.root: ()} for each in samples])])
    parts_of = cache(_parts_of)
    while queue:
        holder, nodes = queue.popleft()
        for key, (values, inner) in _entries(nodes, parts_of).items():
            pattern = (*(holder.pattern if holder else ()), key)
            found[pattern] = series = Series(pattern, _shared(values), holder, inner)
            if any(inner) and (
                pattern in prefixes or _is_shortest(pattern, inner, only_first=len(found) > _MOST_PATTERNS)
            ):
                queue.append((series, inner))
    return found


def named_series(samples: Sequence[Sample]) -> dict[Path, Series]:
    """Of the paths that the checks name, whoever's data they are."""
    return {
        path: Series(
            path, _shared([{} if each.named[path] is ABSENT else {(): plain(each.named[path])} for each in samples])
        )
        for path in (samples[0].named if samples else ())
    }


def _parts_of(node: Node) -> list[_Part]:
    def shown(value: Any) -> Any:
        if isinstance(value, Node):
            return (value.unnamed + sum(_segment(each) == EVERY for each in value.entries),)
        return value if type(value) is int else plain(value)

    return [
        (
            EVERY if isinstance(key, int) else _segment(key),
            key,
            shown(value),
            value if isinstance(value, Node) else None,
        )
        for key, value in node.entries.items()
    ]


def _entries(
    holders: list[dict[Node, Index]], parts_of: Callable[[Node], list[_Part]]
) -> dict[str | int, tuple[list[Values], list[dict[Node, Index]]]]:
    """By key, for each sample: the values that these containers hold, and the containers among them."""
    found: dict[str | int, tuple[list[Values], list[dict[Node, Index]]]] = {}
    # In a maze of references, most patterns lead nowhere in most samples.
    nothing: dict[Any, Any] = {}
    for at, nodes in enumerate(holders):
        for node, index in nodes.items():
            for segment, key, value, inner in parts_of(node):
                if segment not in found:
                    found[segment] = [nothing] * len(holders), [nothing] * len(holders)
                values, containers = found[segment]
                place = (*index, key) if segment == EVERY else index
                if values[at] is nothing:
                    values[at] = {}
                values[at][place] = value
                if inner:
                    if containers[at] is nothing:
                        containers[at] = {}
                    containers[at].setdefault(inner, place)
    return found


def _shared(samples: list[Values]) -> list[Values]:
    """With a sample that repeats the one before as that very object."""
    for at in range(1, len(samples)):
        old, new = samples[at - 1], samples[at]
        if old is not new and old == new and [*map(type, old.values())] == [*map(type, new.values())]:
            samples[at] = old
    return samples


def _is_shortest(pattern: Pattern, nodes: list[dict[Node, Index]], *, only_first: bool) -> bool:
    paths = (node.path for each in nodes for node in each if len(node.path) == len(pattern))
    return any(not only_first or pattern_of(path) == pattern for path in paths)


def under(pattern: Pattern, roots: Collection[Pattern]) -> bool:
    return bool(roots) and any(pattern[:length] in roots for length in range(len(pattern) + 1))
