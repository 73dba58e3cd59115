"""Runs a playtest's steps in a fresh game, to their end or first failure. `verdicts` judges the run."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import trio
from msgspec import structs

from ..bridge.config import GameConfig, name_of_folder
from ..bridge.game import BUDGET, Game
from ..bridge.launcher import EXIT_GRACE, LAST_LINES
from ..engines.base import engine_named
from ..protocol.codec import dumps
from ..protocol.errors import Failure, excerpt, foreign_code
from ..protocol.messages import LogLine, Played, StepFailure, Watch
from ..protocol.steps import Step
from .file import VERSION, Playtest
from .session.driver import CHECK_FAILURES, Driver, drive, is_exact
from .session.games import Games
from .session.outcome import explain
from .session.pictures import Picture
from .session.project import Project

Progress = Callable[[str], None]
type Verdict = Literal["passed", "failed", "changed", "stale"]

_ENDINGS = {"game-exited": "the game crashed", "timeout": "the game hung", "link-lost": "the game's connection ended"}


@dataclass
class Moment:
    """The game after a step, or at launch if `step` is `None`."""

    step: int | None
    frame: int | None
    # What the game logged since the moment before.
    logs: list[LogLine] = field(default_factory=list[LogLine])


@dataclass
class Run:
    game: str
    # Whether the game promises that the same seed and steps give the same state.
    exact: bool
    # One for the launch and one for each step that was begun, the failed one included.
    moments: list[Moment] = field(default_factory=list[Moment])
    # `None` if the playtest passed. Its details have `step` and `frame`, and for the code `diverged`, `path`.
    failure: Failure | None = None
    # A failed step in the game's own terms.
    fault: StepFailure | None = None
    # The checks that a lenient run went on past.
    false_checks: list[StepFailure] = field(default_factory=list[StepFailure])
    # Whether the game ended the run by quitting of its own accord.
    quit: bool = False
    # For each `picture` step, by the name that it is kept under: the step's index, and the screen.
    pictures: dict[str, tuple[int, Picture]] = field(default_factory=dict[str, tuple[int, Picture]])
    # What the run was kept from doing outside itself.
    held_back: list[str] = field(default_factory=list[str])
    # The last lines that the game's process printed.
    output: list[str] = field(default_factory=list[str])

    @property
    def frame(self) -> int | None:
        return self.moments[-1].frame

    @property
    def verdict(self) -> Verdict:
        if not self.failure:
            return "passed"
        code = None if self.fault else self.failure.code
        return "changed" if code == "diverged" else "stale" if code == "stale" else "failed"


class Reader:
    """Reads a game as it is replayed. Steps that act are numbered from 1, and the launch is 0."""

    def stops(self, number: int, start: int, end: int) -> Iterable[int]:
        """The frames between these on which to read inside a long step."""
        return ()

    async def read(self, driver: Driver, number: int, moment: Moment, *, inside: bool) -> None:
        """Called at launch, at each stop, and after each step that acts."""


# Called after each moment is added to the run, with the game's driver unless the game has ended.
OnMoment = Callable[[Run, Driver | None], Awaitable[None]]


def quiet(message: str) -> None:
    """For callers that show no progress."""


def is_detected(project: Project) -> bool:
    """Whether its one game is listed nowhere."""
    return "games" not in project.config.settings and list(project.config.games) == [name_of_folder(project.folder)]


async def game_of(games: Games, playtest: Playtest) -> GameConfig:
    """The playtest's game. One found without config is named after its folder, which differs between checkouts."""
    return await games.config(name_of_folder(games.project.folder) if is_detected(games.project) else playtest.game)


async def attempt(
    driver: Driver,
    steps: Sequence[Step],
    invariants: Sequence[str],
    watch: Watch | None = None,
    silence: float = BUDGET,
) -> Played:
    """Play steps. A crash or a hang is a failed step too: one with no frame, whose index is a lower bound."""
    try:
        return await driver.play(steps, invariants=invariants, watch=watch, silence=silence)
    except Failure as failure:
        if failure.code == "unsupported" and len(steps) == 1:
            return Played(None, None, True, [], failure=StepFailure(0, "bad-step", str(failure)))
        if failure.code not in _ENDINGS:
            raise
        fault = await _ending(driver.game, failure, silence)
        fault.step = max(0, min(failure.details.get("steps_finished_at_least", 0), len(steps) - 1))
        return Played(None, None, True, [], failure=fault)


async def _ending(game: Game, failure: Failure, silence: float) -> StepFailure:
    if failure.code == "timeout":
        return StepFailure(0, "timeout", f"no frame ended in at least {silence:g} s")
    with trio.move_on_after(2 * EXIT_GRACE):  # a game that dials in drops its link before its exit is known
        while (status := await game.status()).state not in ("exited", "live"):
            await trio.sleep(0.02)
        if status.state == "exited":
            code = "game-quit" if status.exit_code == 0 else "game-exited"
            return StepFailure(0, code, "" if status.exit_code is None else f"exit code {status.exit_code}")
    return StepFailure(0, "link-lost", "a page may have reloaded itself")


def where(steps: Sequence[Step], index: int | None) -> str:
    return "At launch" if index is None or not steps else f"steps[{index}] {excerpt(dumps(steps[index]))}"


async def replay(
    games: Games,
    playtest: Playtest,
    *,
    reader: Reader | None = None,
    observer: OnMoment | None = None,
    lenient: bool = False,
    build: bool = True,
    silence: float = BUDGET,
    progress: Progress = quiet,
) -> Run:
    """Launch the playtest's game afresh and run its steps. A `lenient` run goes on past a false check, as play does.

    A playtest that fails is a `Run` with a `failure`. `Failure` is raised only if it could not be run at all.
    """
    config = await game_of(games, playtest)
    async with (
        games.scratch(config, seed=playtest.seed, build=build, progress=progress) as game,
        drive(game, "replay", changes=True) as driver,
    ):
        run = Run(config.name, is_exact(await driver.identify()))
        if playtest.version < VERSION and driver.hello:
            driver.playtest_version, driver.plain_input = playtest.version, bool(playtest.checkpoints)
            await driver.play([])  # before the first look
        await _Replay(driver, config, playtest, run, reader or Reader(), observer, lenient, silence).play(progress)
        # A game names what spoils its exactness only once it has used it.
        run.exact &= is_exact(driver.hello) or not driver.hello
        run.held_back = (await game.status()).held_back
        run.output = (await game.logs(LAST_LINES)).output
        return run


@dataclass
class _Replay:
    driver: Driver
    config: GameConfig
    playtest: Playtest
    run: Run
    reader: Reader
    observer: OnMoment | None
    lenient: bool
    silence: float
    _number: int = 0
    _pictures: Counter[str] = field(default_factory=Counter[str])

    async def play(self, progress: Progress) -> None:
        run, steps = self.run, self.playtest.steps or [Step(wait=0)]
        run.moments.append(moment := Moment(None, 0 if run.exact else None))
        await self.reader.read(self.driver, 0, moment, inside=False)
        await self._observe(moment, alive=True)
        # A request for each step, so that even a crash or a hang is pinned to its own.
        for index, step in enumerate(steps):
            progress(f"step {index + 1} of {len(self.playtest.steps)}")
            run.moments.append(moment := Moment(index, run.frame))
            last = index + 1 == len(steps)
            try:
                fault = await self._take(step, moment, last=last)
            except Failure as failure:  # the game ended while it was being read
                if failure.code not in _ENDINGS:
                    raise
                fault = await _ending(self.driver.game, failure, self.silence)
            moment.logs += (await self.driver.game.logs()).lines
            alive = not fault or fault.code not in ("game-quit", *_ENDINGS)
            if fault and fault.code == "game-quit":
                run.quit = True
                fault = None if last and self._may_quit(step, moment) else fault
            if fault := fault or self._logged_error(run.moments[-1:] if index else run.moments):
                fault.step = index
                run.fault, run.failure = fault, self._explain(fault, moment.frame)
            with suppress(Failure):  # a game that has failed may show no more
                await self._observe(moment, alive=alive)
            if fault:
                return

    async def _take(self, step: Step, moment: Moment, *, last: bool) -> StepFailure | None:
        self._number += step.acts
        fault = await self._in_pieces(step, moment)
        if fault and self.lenient and fault.code in CHECK_FAILURES:
            self.run.false_checks.append(structs.replace(fault, step=moment.step))
        elif fault:
            return fault
        if step.acts:
            await self.reader.read(self.driver, self._number, moment, inside=False)
        if step.picture:
            # Some file systems take names that differ in case for one.
            self._pictures[name := step.picture.lower()] += 1
            name += f"~{count}" if (count := self._pictures[name]) > 1 else ""
            picture = await self.driver.screenshot(engine_named(self.config.engine))
            self.run.pictures[name] = moment.step or 0, replace(picture, text=await self.driver.screen_if_any())
        # What the last step or our reading of it set off ends only the next play.
        return await self._attempt([Step(wait=0)], moment) if last and self.driver.hello else None

    async def _in_pieces(self, step: Step, moment: Moment) -> StepFailure | None:
        """Play a step, and stop inside it wherever the reader wants to look. The game cannot tell."""
        start, long = moment.frame, step.hold or step.wait or step.until
        end = (start or 0) + step.most_frames
        stops = [*self.reader.stops(self._number, start, end)] if long and start is not None else []
        if not stops:
            return await self._attempt([step], moment)
        for stop in (*stops, end):
            frames = stop - (moment.frame or 0)
            pieces = [Step(until=step.until, frames=frames) if step.until else Step(wait=frames)]
            if step.hold:
                pieces = [*[Step(down=step.hold)] * (stop == stops[0]), *pieces, *[Step(up=step.hold)] * (stop == end)]
            fault = await self._attempt(pieces, moment)
            if stop == end or (fault and fault.code) != ("until-expired" if step.until else None):
                return fault
            await self.reader.read(self.driver, self._number, moment, inside=True)
        raise AssertionError

    async def _attempt(self, steps: list[Step], moment: Moment) -> StepFailure | None:
        played = await attempt(self.driver, steps, self.playtest.invariants, silence=self.silence)
        moment.frame = moment.frame if played.frame is None else played.frame
        return played.failure

    def _may_quit(self, step: Step, moment: Moment) -> bool:
        """Whether quitting in the last step cuts nothing short, or is what the game did when it was recorded."""
        if step.until or not step.acts:
            return False
        ran = (moment.frame or 0) - (self.run.moments[-2].frame or 0)
        return self.lenient or self.playtest.ends_by_quitting or not (step.hold or step.wait) or ran >= step.most_frames

    def _logged_error(self, moments: Iterable[Moment]) -> StepFailure | None:
        """Older clients log an error and play on."""
        for line in (line for moment in moments for line in moment.logs):
            if line.level in ("error", "uncaught") and not any(
                part in line.text for part in self.config.expected_errors
            ):
                return StepFailure(0, "game-error", line.text)
        return None

    async def _observe(self, moment: Moment, *, alive: bool) -> None:
        if moment.step is None:
            moment.logs += (await self.driver.game.logs()).lines
        if self.observer:
            await self.observer(self.run, self.driver if alive else None)

    def _explain(self, fault: StepFailure, frame: int | None) -> Failure:
        playtest = self.playtest
        if fault.code in _ENDINGS:
            message = (
                f"{where(playtest.steps, fault.step)}: {_ENDINGS[fault.code]} ({fault.message or 'no exit code'})."
            )
            failure = Failure(foreign_code(fault.code), message, step=fault.step)
        else:
            failure = explain(fault, playtest.steps, self.driver.hello, playtest.invariants)
        if fault.code in ("game-error", "game-quit", "invariant-broken", *CHECK_FAILURES, *_ENDINGS):
            failure.hint = f"Fix the game and replay. To look closer, launch with seed {playtest.seed} and play."
        if fault.code == "game-error":
            failure.hint += " If it logs this on purpose, list the text under expected_errors in playbridge.toml."
        failure.details["frame"] = frame
        return failure
