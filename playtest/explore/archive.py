"""The explorer's memory of where it has been.

No one notion of "the same state" suits every game, so there are many *maps*, each drawn from a few features: the
player's place, the gold, the place together with all milestones.
"""

import re
from collections import deque
from collections.abc import Collection, Hashable, Sequence
from random import Random
from typing import Any

import trio.lowlevel

from .features import Features, Lens, counts_setbacks, depth_of, follows_time, judge
from .maps import Cell, Map, Spot, Trail
from .moves import Move

# The transitions kept for judging features and for drawing new maps.
HISTORY = 6000
_SAMPLE = 1500
_DRAWS = 4
# Against 1 for a feature that the moves change.
_IDLE_INTEREST = 0.05
# Names that suggest progress, and names that suggest the lack of it. They only tilt the search.
_HERO = re.compile(r"player|hero|avatar|score|level|stage|room|scene", re.IGNORECASE)
_FLEETING = re.compile(r"\b[vd][xyz]\b|vel|speed|anim|timer|cooldown|angle|death|attempt", re.IGNORECASE)
# In a coded row, the milestones taken together come last.
_SITUATION = -1
_STEADY = ("milestone", "steered")


class Archive:
    def __init__(self, launch: dict[str, Hashable], named: Collection[str]) -> None:
        """Features under the `named` paths, those of the invariants and the goal, get more attention."""
        self.features = Features(launch)
        self.launch = self.here = Spot(Trail(), ())
        self.maps: dict[Hashable, Map] = {}
        self.steps = 0
        # Whether frames matter as such, and not only the keys pressed in them.
        self.timed = True
        # The map of all features that the moves change, once there are several.
        self.whole: Map | None = None
        self._named = named
        self._lenses: list[Lens] = []
        self._milestones: list[int] = []
        self._steady: list[int] = []
        self._placed: set[int] = set()
        # The maps of places that the moves change.
        self._ground: list[Map] = []
        self._history: deque[tuple[Spot, Spot]] = deque(maxlen=HISTORY)
        self._states: set[int] = set()

    @property
    def states(self) -> int:
        """How many different states have been seen, leaving aside clocks and whatever moves by itself."""
        return max(1, len(self._states))

    def varied(self) -> list[str]:
        """The features that the moves seem to have changed, those nearest the root first."""
        names = (self.features.names[index] for index in self._steady)
        return sorted((name for name in names if not name.startswith("range(")), key=depth_of)

    def jump(self, spot: Spot) -> None:
        """The game has been put back to a known spot."""
        self._widen(self.launch)
        self.here, coded = spot, self._code(spot)
        spot.trail.mark = self._mark(coded)
        for each in self.maps.values():
            each.enter(spot, coded, None)

    def advance(self, move: Move, found: dict[str, Hashable]) -> float:
        """The game has made a move. Returns how much that showed: a new cell counts for less the larger its map."""
        before = self.here
        spot = self.here = Spot(Trail(before.trail, move, before.trail.cost + move.cost), self.features.row(found))
        self._history.append((before, spot))
        self.steps += 1
        gain = 0.0
        self._widen(before)
        coded = self._code(spot)
        spot.trail.mark = self._mark(coded)
        for each in self.maps.values():
            if each.enter(spot, coded, move):
                # A number that goes further than ever says most about which moves make progress.
                further = each.leads[-1] is each.at and type(each.leads[-1].key) in (int, float)
                worth = 0.5 if further else 1 / len(each.order)
                gain += each.interest * worth if each.interest > _IDLE_INTEREST else 0
        return gain

    def start_of(self, chart: Map) -> Cell:
        """The cell that a run starts in."""
        return chart.cells.get(chart.key(self._code(self.launch))) or chart.order[0]

    def dead_end(self, move: Move) -> None:
        """A move from here has ended the run."""
        for each in self.maps.values():
            if each.at:
                each.at.tried |= move.bit
                each.at.visits += 1
                each.at.edges.pop(move, None)

    def choose(self, random: Random, everything: int) -> tuple[Map, Cell] | None:
        """A cell worth going back to, and the map to steer by from there."""
        maps = [each for each in self.maps.values() if each.order]
        if not maps:
            return None
        shares = [each.promise(everything) for each in maps]
        total, spent = sum(shares), sum(each.spent for each in maps) + 1
        promise = [
            share / (1 + each.spent / spent * total / share) ** 3 for share, each in zip(shares, maps, strict=True)
        ]
        for chart in random.choices(maps, promise, k=_DRAWS):
            for cell in chart.candidates(random, everything):
                # In a game that goes by turns, trying again in the very same state shows nothing.
                exact = None if self.timed else self.exactly(cell.spot)
                if not exact or exact.is_open(everything):
                    return chart.take(cell)
        if self.whole and (cells := self.whole.frontier(everything)):
            return self.whole.take(random.choice(cells))
        chart = random.choices(maps, promise)[0]
        return chart.take(chart.candidates(random, everything)[0])

    def charge(self, chart: Map, cost: int) -> None:
        for each in self.maps.values():
            each.spent *= 0.97
        chart.spent += cost

    def exactly(self, spot: Spot) -> Cell | None:
        """A spot's cell on the finest map."""
        return self.whole.cells.get(self.whole.key(self._code(spot))) if self.whole else None

    async def review(self, random: Random, *, redraw: bool = True) -> None:
        """Judge each feature again by its history, and redraw the maps that this changes."""
        if not self._lenses:
            return
        complete = self.features.complete
        history = list(self._history)
        sample = random.sample(history, _SAMPLE) if len(history) > _SAMPLE else history
        landmarks = list(dict.fromkeys(cell.spot for each in self.maps.values() for cell in each.order[-200:]))
        befores, afters = (zip(*(complete(pair[side].row) for pair in sample), strict=True) for side in (0, 1))
        known = zip(*(complete(spot.row) for spot in landmarks[-_SAMPLE:]), strict=True)
        moves = [after.trail.move for _, after in sample if after.trail.move]
        setbacks = [bool(self._ground) and self._is_setback(*pair) for pair in sample]
        self._lenses, self.timed = [], False
        for old, new, others in zip(befores, afters, known, strict=True):
            lens = judge(steps := list(zip(old, new, moves, strict=True)), others)
            # A level's number may rise as the player is sent back too, and only its name tells it from a death count.
            if counts_setbacks(steps, setbacks) and not self._is_named(self.features.names[len(self._lenses)]):
                lens = Lens("noise")
            self._lenses.append(lens)
            self.timed = self.timed or (lens.role in _STEADY and follows_time(steps))
        roles = [lens.role for lens in self._lenses]
        self._milestones = [index for index, role in enumerate(roles) if role == "milestone"]
        steady = self._steady
        self._steady = [index for index, role in enumerate(roles) if role in _STEADY]
        self.timed = self.timed or not self._steady
        plan = self._plan() if redraw else []
        maps = {name: self.maps.get(name) or Map(indices, self._interest(indices)) for name, indices in plan}
        fresh = [each for name, each in maps.items() if name not in self.maps]
        wins = {tuple(each.indices): each.wins for each in self.maps.values()}
        for each in fresh:
            each.wins = wins.get(tuple(each.indices), 0)
        self.maps = maps
        self._ground = [
            each
            for each in maps.values()
            if len(each.indices) == 2 and {*each.indices} <= self._placed & {*self._steady}
        ]
        self.whole = next((each for each in maps.values() if each.indices == self._steady), None)
        if fresh or self._steady != steady:
            await self._draw(fresh, landmarks, history)
        self.jump(self.here)

    def _is_setback(self, before: Spot, after: Spot) -> bool:
        """Whether a move sent the player to a place much nearer the start."""
        rows = [self._code(before), self._code(after)]
        for chart in self._ground:
            old, new = (chart.cells.get(chart.key(row)) for row in rows)
            if old and new and new.spot.trail.cost < 0.7 * old.spot.trail.cost:
                return True
        return False

    def _widen(self, before: Spot) -> None:
        """Until the next review, a feature that has just turned up has a map of its own and is in no other."""
        for index in range(len(self._lenses), len(self.features.names)):
            self._lenses.append(lens := Lens())
            self.maps[index] = fresh = Map([index], self._interest([index]))
            fresh.enter(before, [*map(lens.read, self.features.complete(before.row))], None)

    def _plan(self) -> list[tuple[Hashable, list[int]]]:
        """The features of each map, under a name that changes whenever its cells would."""
        lenses, steady = self._lenses, set(self._steady)
        places = [list(pair) for pair in self.features.places() if all(lenses[index].role != "noise" for index in pair)]
        placed = self._placed = {index for pair in places for index in pair}
        singles = [[index] for index, lens in enumerate(lenses) if lens.role != "noise"]
        groups = singles + places
        if self._milestones:
            alone = [group for group in singles if lenses[group[0]].role == "steered" and group[0] not in placed]
            moved = [pair for pair in places if steady.intersection(pair)]
            groups += [[_SITUATION], *([*group, _SITUATION] for group in alone + moved)]
        if len(self._steady) > 1:
            groups.append(self._steady)
        situation = tuple(self._milestones)
        return [
            (tuple(situation if index == _SITUATION else (index, lenses[index]) for index in group), group)
            for group in groups
        ]

    async def _draw(self, maps: list[Map], landmarks: list[Spot], history: list[tuple[Spot, Spot]]) -> None:
        self._states.clear()
        recent = {after for _, after in history}
        arrivals: list[tuple[Spot, Move | None]] = [(spot, None) for spot in landmarks if spot not in recent]
        arrivals.insert(0, (self.launch, None))
        for before, after in history:
            if arrivals[-1][0].trail is not before.trail:
                arrivals.append((before, None))
            arrivals.append((after, after.trail.move))
        for number, (spot, move) in enumerate(arrivals):
            coded = self._code(spot)
            spot.trail.mark = self._mark(coded)
            for each in maps:
                each.enter(spot, coded, move)
            if number % 50 == 0:
                await trio.lowlevel.checkpoint()

    def _code(self, spot: Spot) -> list[Any]:
        coded = [lens.read(value) for lens, value in zip(self._lenses, self.features.complete(spot.row), strict=True)]
        coded.append(hash(tuple([coded[index] for index in self._milestones])))
        return coded

    def _mark(self, coded: list[Any]) -> int:
        self._states.add(mark := hash(tuple([coded[index] for index in self._steady])))
        return mark

    def _interest(self, indices: Sequence[int]) -> float:
        own = [index for index in indices if index != _SITUATION]
        if not own or len(own) > 2:
            return 2.0
        name = self.features.names[own[0]]
        interest: float = max(self._lenses[index].role in _STEADY for index in own)
        if not interest:
            return _IDLE_INTEREST * (10 if self._is_named(name) else 1)
        interest *= 3 if own[0] in self._placed else 1
        interest *= 0.4 if "[" in name else 1
        interest *= 0.2 if _FLEETING.search(name) else 1
        return interest * (2 if self._is_named(name) else 1)

    def _is_named(self, name: str) -> bool:
        return any(path in name for path in self._named) or bool(_HERO.search(name))
