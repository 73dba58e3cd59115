"""What `select` asks for: paths, slices, `[*]` and expressions. All are answered from plain readings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...clients.python.conditions import BadType, evaluate
from ...clients.python.paths import NoPath, resolve
from ...protocol.codec import is_list, is_object
from ...protocol.conditions import Tree, parse_condition
from ...protocol.errors import Failure
from ...protocol.messages import Reading, Watch
from ...protocol.paths import STRING, Missing, Path, format_path, no_path, parse_path, parse_selection
from ...protocol.snapshot import MORE, REST, SAME, is_partial, omitted, snapshot
from .driver import Driver
from .outcome import value_of

MAX_SLICE = 100
# How many items one `[*]` gives, and how many entries an expression may read at one path.
MAX_ITEMS = 1000
MAX_READ = 100_000

_QUOTED_OR_STAR = re.compile(rf"{STRING}|(?P<star>\[\s*\*\s*\]|\.\*(?=[.\[]|$))")


@dataclass
class _Paths:
    """A path, or each item of a slice. They are read together with a play, so that its changes can show."""

    paths: list[Path]
    part: slice | None

    def value(self, readings: Sequence[Reading]) -> Any:
        first, missing = self.paths[0], readings[0].missing
        is_empty = missing and missing.depth == len(first) - 1 and (missing.length == 0 or missing.names == [])
        value = None if self.part and not self.part.start and is_empty else value_of(first, readings[0])
        return [reading.value for reading in readings if not reading.missing] if self.part else value


@dataclass
class _Pattern:
    """The paths before, between and after each `[*]`."""

    parts: list[Path]

    def matches(self, path: Path) -> bool:
        wanted = [segment for part in self.parts for segment in (None, *part)][1:]
        return all(one in (None, other) for one, other in zip(wanted, path, strict=False))

    async def read(self, driver: Driver) -> Any:
        """Shaped like the containers, with null for an item that lacks the rest of the path."""
        root: list[Any] = [None]
        # Each path that is still to be read, and the container and key where its value goes.
        places: list[tuple[Path, Any, Any]] = [(self.parts[0], root, 0)]
        for rest in self.parts[1:]:
            readings = await _look(driver, [path for path, _, _ in places], MAX_ITEMS)
            if places and places[0][1] is root and not isinstance(value_of(places[0][0], readings[0]), dict | list):
                raise no_path((*places[0][0], "*"), Missing(len(places[0][0])))
            inner: list[tuple[Path, Any, Any]] = []
            for (path, holder, key), reading in zip(places, readings, strict=True):
                holder[key], keys = _outline(reading.value, MAX_ITEMS - len(inner))
                inner += [((*path, each, *rest), holder[key], each) for each in keys]
            places = inner
        readings = await _look(driver, [path for path, _, _ in places], 100)
        if readings and all(reading.missing for reading in readings):  # more likely a misspelling than not
            value_of(places[0][0], readings[0])
        for (_, holder, key), reading in zip(places, readings, strict=True):
            holder[key] = reading.value
        return root[0]


def _outline(value: Any, room: int) -> tuple[Any, list[Any]]:
    """A container of the same shape with room for so many items, and their keys."""
    if not (is_object(value) or is_list(value)):
        return None, []
    size = len(value) - bool(omitted(value))
    more = omitted(value) + max(0, size - room)
    if is_object(value):
        keys = [key for key in value if key != MORE][:room]
        return dict.fromkeys(keys) | ({MORE: more} if more else {}), keys
    indexes = [*range(min(size, room))]
    return [None] * len(indexes) + ([{REST: more}] if more else []), indexes


@dataclass
class _Expression:
    text: str
    tree: Tree

    async def read(self, driver: Driver) -> Any:
        """Each path becomes a variable, bound to what the game shows there."""
        counted: list[Path] = []
        whole: list[Path] = []

        def bind(node: Tree, only_counts: bool) -> Tree:
            if node[0] != "path":
                only_counts = node[0] in ("len", "exists")
                return [bind(part, only_counts) if is_list(part) else part for part in node]
            (paths := counted if only_counts else whole).append(tuple(node[1:]))
            return ["var", f"{'#' if only_counts else '='}{len(paths) - 1}"]

        tree = bind(self.tree, only_counts=False)
        found: dict[str, tuple[Path, Reading]] = {}
        for mark, paths, limit in (("#", counted, 0), ("=", whole, MAX_READ)):
            for index, pair in enumerate(zip(paths, await _look(driver, paths, limit), strict=True)):
                found[f"{mark}{index}"] = pair
        bound = {name: _plain(*pair, whole=name[0] == "=") for name, pair in found.items() if not pair[1].missing}
        try:
            return snapshot(evaluate(tree, None, bound), at=())
        except NoPath as error:
            if error.path[0] in found:
                value_of(*found[str(error.path[0])])
            raise no_path(error.path, Missing(**error.missing)) from None
        except BadType as error:
            raise Failure("bad-type", f"{self.text} cannot be evaluated: {error}.", "Select its parts.") from None


def _plain(path: Path, reading: Reading, *, whole: bool) -> Any:
    """A snapshot as the data that it stands for; or if not `whole`, as something of its length."""
    value = reading.value
    if not whole:
        return [None] * omitted(value) if is_object(value) or is_list(value) else value
    if is_partial(value):
        raise Failure("too-large", f"{format_path(path)} is too large for an expression.", "Use a part of it.")
    root = [value]
    containers: list[Any] = [root]
    for container in containers:
        entries: list[tuple[Any, Any]] = [*(container.items() if is_object(container) else enumerate(container))]
        for key, item in entries:
            if is_object(item) and SAME in item:
                container[key] = resolve(value, item[SAME][len(path) :])
            elif isinstance(item, dict | list):
                containers.append(item)
            elif item in ("NaN", "Infinity", "-Infinity"):
                container[key] = float(item)
    return root[0]


async def _look(driver: Driver, paths: list[Path], limit: int) -> list[Reading]:
    return (await driver.look(Watch(paths, limit, limit))).values if paths else []


def _parse(text: str) -> _Paths | _Pattern | _Expression:
    if stars := [match for match in _QUOTED_OR_STAR.finditer(text) if match["star"]]:
        edges = zip([0, *(star.end() for star in stars)], [*(star.start() for star in stars), len(text)], strict=True)
        return _Pattern([parse_path(text[start:end].removeprefix(".")) for start, end in edges])
    try:
        path, part = parse_selection(text)
    except Failure as not_a_path:
        try:
            return _Expression(text, parse_condition(text))
        except Failure as failure:
            raise failure if re.search(r"[(<>=]", text) else not_a_path from None
    if part is None:
        return _Paths([path], None)
    if part.stop is None or not 0 < part.stop - part.start <= MAX_SLICE:
        hint = f"Ask for 1 to {MAX_SLICE} items, as in [{part.start}:{part.start + 20}]."
        raise Failure("bad-path", f"The slice in {text} is open, empty or too long.", hint, sent="never")
    return _Paths([(*path, index) for index in range(part.start, part.stop)], part)


class Selection:
    def __init__(self, texts: Sequence[str]) -> None:
        self._items = {text: _parse(text) for text in texts}
        # What the caller reads itself, and hands to `values`.
        self.paths = [path for item in self._items.values() if isinstance(item, _Paths) for path in item.paths]

    def __bool__(self) -> bool:
        return bool(self._items)

    def covers(self, path: Path) -> bool:
        """Whether a path lies in what is selected, or holds some of it."""
        patterns = [_Pattern([each]) for each in self.paths]
        patterns += [item for item in self._items.values() if isinstance(item, _Pattern)]
        return any(pattern.matches(path) for pattern in patterns)

    async def values(self, driver: Driver, readings: Sequence[Reading] | None = None) -> dict[str, Any]:
        if readings is None:
            readings = (await driver.look(Watch(self.paths, width=MAX_ITEMS))).values
        found: dict[str, Any] = {}
        for text, item in self._items.items():
            if isinstance(item, _Paths):
                found[text], readings = item.value(readings[: len(item.paths)]), readings[len(item.paths) :]
            else:
                found[text] = await item.read(driver)
        return found
