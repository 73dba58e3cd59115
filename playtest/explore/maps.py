"""One map of a game: a *cell* for each value seen of a few features, with the cheapest known way there from launch,
the controls tried in it, and where they led."""

import heapq
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from operator import itemgetter
from random import Random
from typing import Any

from .features import Row
from .moves import Move

MAX_CELLS = 4000
_ROUTE_CELLS = 1500


@dataclass(eq=False, slots=True)
class Trail:
    """The moves from launch to some state."""

    before: Trail | None = None
    move: Move | None = None
    cost: int = 0
    # Equal marks suggest that the moves between them went in a circle.
    mark: int = 0

    def unwound(self) -> list[Trail]:
        trails, trail = list[Trail](), self
        while trail.before:
            trails.append(trail)
            trail = trail.before
        return trails[::-1]

    def shortcut(self) -> list[Move]:
        """The moves, less the longest stretch of them that ended where it began."""
        trails = self.unwound()
        first: dict[int, int] = {}
        start = end = 0
        for at, trail in enumerate([trails[0].before or self, *trails] if trails else []):
            if at - (since := first.setdefault(trail.mark, at)) > end - start:
                start, end = since, at
        return [trail.move for trail in trails[:start] + trails[end:] if trail.move]


@dataclass(eq=False, slots=True)
class Spot:
    trail: Trail
    row: Row


@dataclass(eq=False, slots=True)
class Edge:
    to: Cell
    hits: int
    tries: int


@dataclass(eq=False, slots=True)
class Cell:
    key: Any
    spot: Spot
    # The bits of the controls tried here.
    tried: int = 0
    visits: int = 0
    chosen: int = 0
    edges: dict[Move, Edge] = field(default_factory=dict[Move, Edge])

    def is_open(self, everything: int) -> bool:
        return bool(everything & ~self.tried)


class Map:
    def __init__(self, indices: Sequence[int], interest: float) -> None:
        self.key: Callable[[Sequence[Any]], Hashable] = itemgetter(*indices)
        self.indices = indices
        self.interest = interest
        self.cells: dict[Hashable, Cell] = {}
        self.order: list[Cell] = []
        # Where the game is now; `None` off the edge of a full map.
        self.at: Cell | None = None
        # How many searches by this map there have been since its last lead.
        self.misses = 0
        # How many of its searches have been followed by a lead.
        self.wins = 0
        # What they have lately cost. Maps share out time, not turns, so a dear one waits longer for its next.
        self.spent = 0.0
        # Routes by this map that arrived, and that went astray.
        self.arrived = self.strayed = 0
        # The cells that went beyond all before them: for a number, each new highest or lowest; else each new one.
        self.leads: list[Cell] = []
        self._low, self._high = math.inf, -math.inf
        self._open: list[Cell] = []

    def enter(self, spot: Spot, coded: Sequence[Any], move: Move | None) -> bool:
        """Follow the game to a spot, reached by `move` from where it was. True if its cell is new."""
        source, key = self.at, self.key(coded)
        cell = self.at = self.cells.get(key)
        if new := cell is None and len(self.order) < MAX_CELLS:
            cell = self.at = self.cells[key] = Cell(key, spot)
            self.order.append(cell)
            self._open.append(cell)
            self._note_lead(cell)
        elif cell and spot.trail.cost < cell.spot.trail.cost:
            cell.spot = spot
        if source and move:
            if edge := source.edges.get(move):
                edge.tries += 1
                edge.hits += edge.to is cell
                if cell and cell is not source and edge.hits * 3 < edge.tries:
                    source.edges[move] = Edge(cell, 1, 2)
            elif cell and cell is not source:
                source.edges[move] = Edge(cell, 1, 2 if source.tried & move.bit else 1)
            source.tried |= move.bit
            source.visits += 1
        return new

    def _note_lead(self, cell: Cell) -> None:
        if type(cell.key) in (int, float):
            if self._low <= cell.key <= self._high:
                return
            self._low, self._high = min(self._low, cell.key), max(self._high, cell.key)
        self.leads.append(cell)
        self.wins += self.misses > 0
        self.misses = 0

    def frontier(self, everything: int) -> list[Cell]:
        """The cells with controls left to try, recent first."""
        self._open = [cell for cell in self._open if cell.is_open(everything) and cell.chosen < 12]
        return self._open

    @property
    def heat(self) -> float:
        """Near 1 for a small map that has just grown. In a large one, new cells come cheap and mean little."""
        return 1 / (1 + self.misses / 3) / (1 + len(self.order) / 100)

    def promise(self, everything: int) -> float:
        """A map that has often led on keeps its share for longer when it is stuck."""
        record = (0.3 + self.wins) / (10 + self.wins + self.misses) / (1 + len(self.order) / 100) ** 2
        return self.interest * (1 if self.frontier(everything) else 0.6) * (0.003 + record + self.heat**2)

    def candidates(self, random: Random, everything: int) -> list[Cell]:
        """A few cells to go on from, best first: the latest leads, an extreme, or seldom visited ones."""
        if random.random() < 0.3 + 0.6 * self.heat:
            return sorted(self.leads[:-4:-1], key=lambda cell: cell.chosen // 4)
        if random.random() < 0.3 and (numbered := [cell for cell in self.leads if type(cell.key) in (int, float)]):
            return [random.choice((min, max))(numbered, key=lambda cell: cell.key)]
        drawn = random.choices(self.frontier(everything) or self.order, k=5)
        return sorted(drawn, key=lambda cell: cell.visits + 10 * cell.chosen)

    def take(self, cell: Cell) -> tuple[Map, Cell]:
        cell.chosen += 1
        self.misses += 1
        return self, cell

    def route(self, start: Cell, wanted: Callable[[Cell], bool]) -> tuple[list[Move], Cell] | None:
        """The cheapest moves to a wanted cell along edges that have mostly held."""
        ticket = count()
        queue: list[tuple[int, int, Cell, Cell | None, Move | None]] = [(0, next(ticket), start, None, None)]
        came: dict[Cell, tuple[Cell | None, Move | None]] = {}
        while queue and len(came) < _ROUTE_CELLS:
            cost, _, cell, source, move = heapq.heappop(queue)
            if cell in came:
                continue
            came[cell] = source, move
            if wanted(cell):
                moves: list[Move] = []
                while source and move:
                    moves.append(move)
                    source, move = came[source]
                return moves[::-1], cell
            for move, edge in cell.edges.items():
                if edge.hits * 3 >= edge.tries * 2 and edge.to not in came:
                    heapq.heappush(queue, (cost + move.cost, next(ticket), edge.to, cell, move))
        return None
