"""When a run is read, and reading all of the game's own data, however much else its state holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Any

import trio
from msgspec import Meta, Struct

from ...protocol.codec import encode, is_list, is_object
from ...protocol.diff import ABSENT
from ...protocol.messages import Watch
from ...protocol.paths import Path
from ...protocol.snapshot import MORE, omitted
from ..own_data import Node, own_data
from ..session.driver import Driver

# Narrow at first, since an engine's buffers are long. It widens to fit the game's own containers.
_WIDTH = 128
LIMIT = 250_000
# A client may show nothing of an object with more.
_MOST_KEYS = 5000
# Of the containers that did not fit, so many are read again. More than that are rows of one vast table.
_READ_AGAIN = 2000
# Entries that the samples of one run may hold, which bounds its time and memory.
_RUN_ENTRIES = 600_000
_FEWEST, _MOST_IN_STEPS, _MOST_AFTER_STEPS = 4, 60, 400
_SHORTEST_GAP = 5
# An entry of the engine's is only copied, which costs about as much as this many bytes of the game's own.
_BYTES_AN_ENTRY = 150


class Schedule(Struct, frozen=True):
    """A game is read at launch, after every so many `steps` and the last, and in a step every so many `frames`."""

    steps: Annotated[int, Meta(ge=1)]
    frames: Annotated[int, Meta(ge=1)]

    @classmethod
    def fitting(cls, steps: int, frames: int, cost: int) -> Schedule:
        most = max(_FEWEST, _RUN_ENTRIES // max(cost, 1) // 2)
        gap = max(_SHORTEST_GAP, ceil(frames / min(most, _MOST_IN_STEPS)))
        return cls(max(1, ceil(steps / min(most, _MOST_AFTER_STEPS))), gap)

    def inside(self, start: int, end: int) -> range:
        return range((start // self.frames + 1) * self.frames, end, self.frames)

    def after(self, number: int, count: int) -> bool:
        return number % self.steps == 0 or number == count


@dataclass
class Sample:
    root: Node
    # The containers that could not be read whole.
    cut: list[Path]
    # What the checks name. A container stands as its size, in a tuple.
    named: dict[Path, Any]
    # The work that it took, in entries.
    cost: int
    frame: int = 0


class Sampler:
    def __init__(self, named: Sequence[Path] = ()) -> None:
        self._named = list(named)
        self._width = _WIDTH

    async def take(self, driver: Driver) -> Sample:
        while True:
            looked = await driver.look(Watch([()], LIMIT, self._width), identities=True)
            nodes = await trio.to_thread.run_sync(own_data, state := looked.values[0].value)
            widest = min(LIMIT, max(node.cut_from for node in nodes))
            if widest <= self._width:
                break
            self._width = min(LIMIT, widest + widest // 4)
        encoded = encode(state)
        if sum(map(encoded.count, (b",", b"[", b"{"))) < LIMIT:  # no fewer than its entries
            _count_unnamed(nodes)
        elif cut := _worth_reading_again([node for node in nodes if node.cut_from]):
            again = await driver.look(Watch([node.path for node in cut], LIMIT // len(cut), self._width))
            for node, reading in zip(cut, again.values, strict=True):
                _fill(node.source, reading.value)
            nodes = await trio.to_thread.run_sync(own_data, state)
        readings = (await driver.look(Watch(self._named, 0))).values if self._named else []
        named = {
            path: ABSENT if each.missing else _brief(each.value)
            for path, each in zip(self._named, readings, strict=True)
        }
        for node in nodes:
            node.source = None  # or each sample would keep all of the engine alive
        cost = sum(len(node.entries) for node in nodes) + len(encoded) // _BYTES_AN_ENTRY
        return Sample(nodes[0], [node.path for node in nodes if node.cut_from], named, cost, frame=looked.frame or 0)


def _count_unnamed(nodes: list[Node]) -> None:
    """In a snapshot that had room, what an object leaves out has no name, unless the object is too large to show."""
    for node in nodes:
        if 0 < node.cut_from <= _MOST_KEYS and is_object(node.source):
            node.unnamed, node.cut_from = omitted(node.source), 0


def _brief(value: Any) -> Any:
    return (omitted(value),) if is_list(value) else (0,) if is_object(value) else value


def _worth_reading_again(cut: list[Node]) -> list[Node]:
    """The containers that the limit cut short, less the rows of whatever used it up."""
    groups: dict[tuple[str, ...], list[Node]] = {}
    for node in cut:
        groups.setdefault(tuple(each for each in node.path if isinstance(each, str)), []).append(node)

    def size(group: list[Node]) -> int:
        return sum(node.cut_from for node in group)

    chosen: list[Node] = []
    for group in sorted(groups.values(), key=size):
        if len(chosen) + len(group) > _READ_AGAIN or size(chosen) + size(group) > LIMIT // 10:
            break
        chosen += group
    return chosen


def _fill(source: Any, fuller: Any) -> None:
    """Complete a container in its place, where each `$same` that leads to it will look."""
    if is_list(source) and is_list(fuller) and len(fuller) >= len(source):
        source[-1:] = fuller[len(source) - 1 :]
    elif is_object(source) and is_object(fuller):
        del source[MORE]
        source.update(fuller | source)
