"""The search: go back to a promising cell, try what has not been tried from there, and repeat."""

from collections.abc import Generator, Hashable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from random import Random

import trio

from ...engines.base import engine_named
from ...protocol.conditions import parse_condition, paths_in
from ...protocol.errors import Failure
from ...protocol.messages import Reading, StepFailure
from ...protocol.paths import format_path
from ...protocol.steps import Step
from .archive import HISTORY, Archive
from .features import Row
from .maps import Cell, Map, Spot, Trail
from .moves import STEP_COST, Move, Moves
from .observer import Observer
from .sandbox import Sandbox

# Costs are reckoned in frames and never timed, so that the same seed explores the same way on any machine.
_RESTART_COST = 40 * STEP_COST
_LAUNCH_COST = 300 * STEP_COST
# A page takes longer to load again than a native game does.
_PAGE_FACTOR = 3
_LONGEST_RUN = 60_000
_ROUND_COST = 1500
_BATCH = 6
_BACK_OFF = 150
_FIRST_REVIEW = 60
_BLIND_MOVES = 400
_SURVEY_EVERY = 8
# Every run starts with this, since no player can give input before the first frame.
_FIRST_FRAME = Step(wait=1)


@dataclass
class RunFailed(Exception):
    """A run has ended in a failed step."""

    fault: StepFailure
    # Each step since launch, and the mark of the state after it, where that is known.
    steps: list[Step]
    marks: list[int | None]


class Search:
    archive: Archive

    def __init__(self, sandbox: Sandbox, moves: Moves, invariants: Sequence[str], random: Random) -> None:
        self.invariants = list(invariants)
        self._sandbox = sandbox
        self._moves = moves
        self._random = random
        self._named = [*dict.fromkeys(path for text in invariants for path in paths_in(parse_condition(text)))]
        self.observer = Observer(sandbox, self._named)
        self._rounds = 0
        self._restart_cost = _RESTART_COST if sandbox.can("restart") else _LAUNCH_COST
        self._restart_cost *= _PAGE_FACTOR if engine_named(sandbox.config.engine).dials_in else 1
        self._spent = 0
        self._next_review = _FIRST_REVIEW
        # Whether the game is no longer where the archive has it.
        self._astray = False

    async def begin(self) -> None:
        # If this fails, so will the first return to launch, which reports it.
        played = await self._sandbox.play([_FIRST_FRAME], self.invariants)
        if played.failure:
            await self._sandbox.reset()
        self.archive = Archive(await self.observer.read(), [*map(format_path, self._named)])
        self._next_review, self._astray = _FIRST_REVIEW, played.failure is not None

    def interrupt(self) -> None:
        """Something else has played the sandbox's game."""
        self._astray = True

    async def run_round(self, deadline: float) -> None:
        """Explore from one cell, for as long as that pays. Raises `RunFailed`."""
        self._rounds += 1
        if not self._astray and (self._rounds < _SURVEY_EVERY or self._rounds % _SURVEY_EVERY == 0):
            with self._reading():
                await self.observer.survey()
        if self.archive.steps >= self._next_review:
            await self._review()
        archive = self.archive
        if not (choice := archive.choose(self._random, self._moves.everything)):
            if self._astray or archive.here.trail.cost > _LONGEST_RUN:
                await self._return_to(archive.launch.trail, ())
            await self._wander()
            return
        chart, target = choice
        spent = self._spent
        try:
            await self._pursue(chart, target, deadline)
        finally:
            archive.charge(chart, self._spent - spent)

    async def _pursue(self, chart: Map, target: Cell, deadline: float) -> None:
        archive, spent = self.archive, self._spent
        await self._travel(chart, target)
        # The dearer it was to come here, the longer it is worth staying.
        patience = len(self._moves.controls) + min(40, (self._spent - spent) // (6 * STEP_COST))
        idle, again, allowance = 0, None, self._spent + _ROUND_COST
        for number in count():
            size, steps = len(chart.order), archive.steps
            if not idle and self._random.random() < 0.25:
                await self._repeat_a_stretch()
            elif move := self._untried(chart.at, again) or (not number and self._untried(self._exact, None)):
                again = move if await self._make([move]) and move.bit else None
            elif await self._walk_on(chart, target):
                steps = archive.steps - 1
            elif not archive.timed and (move := self._untried(self._exact, None)):
                await self._make([move])
            else:
                await self._wander()
            idle += max(1, archive.steps - steps)
            if len(chart.order) > size:
                idle, target = 0, chart.order[-1]
            if idle > (_BATCH if self._worn(chart) else patience) or archive.steps >= self._next_review:
                break
            if self._spent > allowance or trio.current_time() >= deadline:
                break

    def _worn(self, chart: Map) -> bool:
        """Whether this run has come a long way round, as every trail that branches from it then would."""
        shortest = chart.at.spot.trail.cost if chart.at else 0
        return self.archive.here.trail.cost > min(_LONGEST_RUN, shortest + 3 * self._restart_cost)

    async def _review(self) -> None:
        archive = self.archive
        await archive.review(self._random)
        self._moves.timed = archive.timed
        self._next_review = archive.steps + min(archive.steps, HISTORY)
        # Reading the screen is slow, so it is left until the state has proved to say little.
        blind = archive.steps > _BLIND_MOVES and not archive.varied()
        if blind and self._sandbox.can("screen") and not self.observer.reads_screen:
            self.observer.reads_screen = True
            await self._sandbox.reset()
            await self.begin()

    @property
    def _exact(self) -> Cell | None:
        """The present cell on the finest map. A coarse one counts a control as tried even if that was in a menu."""
        return self.archive.whole.at if self.archive.whole else None

    def _untried(self, cell: Cell | None, again: Move | None) -> Move | None:
        if not cell or not (left := self._moves.everything & ~cell.tried):
            return None
        if self._exact:
            left = left & ~self._exact.tried or left
        if self.archive.timed and self._random.random() < 0.6:
            # In real time a cell holds many states, so what has worked elsewhere counts for more than what is untried.
            left = self._moves.everything
        if again and again.bit & left and self._random.random() < 0.7:
            return again
        if not (move := self._moves.pick(left)):
            cell.tried |= left
        return move

    async def _repeat_a_stretch(self) -> None:
        """Repeat a stretch of the way here, since what got past one obstacle often gets past the next."""
        past: list[Move] = []
        trail = self.archive.here.trail
        while trail.before and trail.move and len(past) < 4 * _BATCH:
            past += [trail.move] * (trail.mark != trail.before.mark)
            trail = trail.before
        skipped = self._random.randrange(len(past)) if past and self._random.random() < 0.5 else 0
        if stretch := past[skipped : skipped + self._random.randint(2, _BATCH)]:
            await self._make(stretch[::-1])

    async def _wander(self) -> None:
        moves: list[Move] = []
        while len(moves) < _BATCH:
            if move := self._moves.pick():
                moves += [move] * (1 if move.control.pointer else self._random.choice((1, 1, 1, 2, 4)))
        await self._make(moves)

    def _trusts(self, chart: Map) -> bool:
        return self._random.random() < ((chart.arrived + 1) / (chart.arrived + chart.strayed + 1)) ** 2

    async def _walk_on(self, chart: Map, target: Cell) -> bool:
        """Walk to where there is something left to try: the target, or else the nearest such cell."""
        everything = self._moves.everything
        if not chart.at or not self._trusts(chart):
            return False
        route = chart.route(chart.at, lambda cell: cell is target) if target.is_open(everything) else None
        route = route or chart.route(chart.at, lambda cell: cell.is_open(everything))
        if route:
            await self._follow(chart, *route)
        return route is not None

    async def _follow(self, chart: Map, moves: list[Move], end: Cell) -> bool:
        if moves:
            chart.strayed += 1
            await self._make(moves)
            if chart.at is end:
                chart.strayed -= 1
                chart.arrived += 1
        return chart.at is end

    async def _travel(self, chart: Map, target: Cell) -> None:
        """Bring the game to a cell: on foot if the map shows a way, else by its trail from launch."""
        archive, trail = self.archive, target.spot.trail
        if archive.timed and target.chosen in (1, 4) and _cost(moves := trail.shortcut()) < 0.6 * trail.cost:
            # Every later visit is cheaper if this arrives, and it is as good as any other try if it does not.
            await self._return_to(archive.launch.trail, ())
            if moves:
                await self._make(moves)
            return
        if archive.timed and self._random.random() < 0.6:
            # The furthest cell is often past saving, as in mid-fall, so start from a little before it.
            earlier = trail.cost - self._random.randint(1, _BACK_OFF)
            while trail.before and trail.cost > earlier:
                trail = trail.before
            await self._return_to(trail)
            return
        if not self._astray and archive.here.trail is trail:
            return
        exact = None if archive.timed else archive.exactly(target.spot)
        # The state may not show everything, so now and then take the trail after all.
        if exact and archive.whole and self._random.random() < 0.95 and await self._walk_to(archive.whole, exact):
            return
        if not (self._random.random() < 0.8 and await self._walk_to(chart, target)):
            await self._return_to(trail, target.spot.row)

    async def _walk_to(self, chart: Map, target: Cell) -> bool:
        """By a map's edges, from here or from launch, if that is cheaper than the cell's trail."""
        if not self._trusts(chart):
            return False
        archive, cost = self.archive, target.spot.trail.cost
        start = None if self._astray or self._worn(chart) else chart.at
        route = start and chart.route(start, lambda cell: cell is target)
        if not route or _cost(route[0]) >= self._restart_cost + cost:
            route = chart.route(archive.start_of(chart), lambda cell: cell is target)
            if not route or _cost(route[0]) >= 0.7 * cost:
                return False
            await self._return_to(archive.launch.trail, ())
        return await self._follow(chart, *route)

    async def _return_to(self, trail: Trail, row: Row | None = None) -> None:
        self._astray = True
        self._spent += self._restart_cost + trail.cost
        await self._sandbox.reset()
        steps, marks = _steps_of(trail)
        if fault := (await self._sandbox.play(steps, self.invariants)).failure:
            raise RunFailed(fault, steps, marks)
        self.archive.jump(Spot(trail, self.archive.features.row(await self._sense()) if row is None else row))
        self._astray = False

    async def _make(self, moves: Sequence[Move]) -> float:
        """Make moves and note where each leads. Returns how much they showed."""
        if self.observer.reads_screen and len(moves) > 1:
            return sum([await self._make([move]) for move in moves])
        self._spent += _cost(moves)
        watch = self.observer.watch_for(len(moves))
        played = await self._sandbox.play([step for move in moves for step in move.steps], self.invariants, watch)
        total, done = 0.0, 0
        for number, move in enumerate(moves):
            done += len(move.steps)
            if played.failure and done > len(played.steps):
                raise self._run_failed(played.failure, moves[number:], certain=played.frame is not None)
            before = self.archive.here.trail.mark
            gain = self.archive.advance(move, await self._sense(played.steps[done - 1].values or played.after))
            after = self.archive.here.trail.mark
            self._moves.learn(move, gain, None if after == before else hash((before, after)))
            total += gain
        return total

    def _run_failed(self, fault: StepFailure, moves: Sequence[Move], *, certain: bool) -> RunFailed:
        """After a crash or a hang, any of the moves may have been the one."""
        self._astray = True
        if certain or len(moves) == 1:
            moves = moves[:1]
            self._moves.ended(moves[0])
            self.archive.dead_end(moves[0])
        steps, marks = _steps_of(self.archive.here.trail)
        last = [step for move in moves for step in move.steps]
        return RunFailed(fault, steps + last, marks + [None] * len(last))

    async def _sense(self, readings: list[Reading] | None = None) -> dict[str, Hashable]:
        with self._reading():
            return await self.observer.read(readings)

    @contextmanager
    def _reading(self) -> Generator[None]:
        """A game that cannot be read costs its run, and not the whole search."""
        try:
            yield
        except Failure as failure:
            self._astray = True
            raise RunFailed(StepFailure(0, "unreadable", failure.message), [], []) from None


def _cost(moves: Sequence[Move]) -> int:
    return sum(move.cost for move in moves)


def _steps_of(trail: Trail) -> tuple[list[Step], list[int | None]]:
    steps = [_FIRST_FRAME]
    marks: list[int | None] = [None]
    for each in trail.unwound():
        assert each.move
        steps += each.move.steps
        marks += [*[None] * (len(each.move.steps) - 1), each.mark]
    return steps, marks
