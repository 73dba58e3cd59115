"""Runs a playtest in a fresh game, and says where it first fails or leaves its recording."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import trio

from ..bridge.config import GameConfig
from ..bridge.game import BUDGET, Game
from ..bridge.launcher import EXIT_GRACE, LAST_LINES
from ..protocol.codec import dumps
from ..protocol.diff import ABSENT
from ..protocol.errors import Failure, excerpt, foreign_code
from ..protocol.messages import LogLine, Played, StepFailure, Watch
from ..protocol.paths import Path
from ..protocol.snapshot import snapshot
from ..protocol.steps import Step
from .checkpoints import Checkpoint, Expectation, format_fact
from .file import Playtest
from .session.driver import Driver, drive, is_exact
from .session.games import Games
from .session.outcome import explain

Progress = Callable[[str], None]

RECORDED = Watch([()], 2000, 100)
# Wider than what is recorded, so that fields which a game has gained push no recorded one out of view.
_COMPARED = Watch([()], 4000, 200)
_SHOWN_DIFFERENCES = 10
_ENDINGS = {"game-exited": "the game crashed", "timeout": "the game hung", "link-lost": "the game's connection ended"}


@dataclass
class Moment:
    """The game after a step, or at launch if `step` is `None`."""

    step: int | None
    frame: int | None
    # What the game logged since the moment before.
    logs: list[LogLine] = field(default_factory=list[LogLine])
    # A snapshot, if `states` were asked for and the game could give one.
    state: Any = None


@dataclass
class Run:
    game: str
    # Whether the game promises that the same seed and steps give the same state.
    exact: bool
    # One for the launch and one for each step that was begun, the failed one included.
    moments: list[Moment] = field(default_factory=list[Moment])
    # `None` if the playtest passed. Its details have `step` and `frame`, and for the code `diverged`, `path`.
    failure: Failure | None = None
    # The same failure in the game's own terms, unless it was a divergence.
    fault: StepFailure | None = None
    # Whether the game ended the run by quitting of its own accord.
    quit: bool = False
    # The last lines that the game's process printed.
    output: list[str] = field(default_factory=list[str])

    @property
    def frame(self) -> int | None:
        return self.moments[-1].frame


# Called after each moment is added to the run, with the game's driver unless the game has ended.
OnMoment = Callable[[Run, Driver | None], Awaitable[None]]


def quiet(message: str) -> None:
    """For callers that show no progress."""


async def game_of(games: Games, playtest: Playtest) -> GameConfig:
    """The playtest's game. One found without config is named after its folder, which differs between checkouts."""
    project = games.project
    detected = "games" not in project.config.settings and list(project.config.games) == [project.folder.name]
    return await games.config(project.folder.name if detected else playtest.game)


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
        return StepFailure(0, "timeout", f"no frame ended in {silence:g} s")
    with trio.move_on_after(2 * EXIT_GRACE):  # a game that dials in drops its link before its exit is known
        while (status := await game.status()).state not in ("exited", "live"):
            await trio.sleep(0.02)
        if status.state == "exited":
            code = "game-quit" if status.exit_code == 0 else "game-exited"
            return StepFailure(0, code, "" if status.exit_code is None else f"exit code {status.exit_code}")
    return StepFailure(0, "link-lost", "a page may have reloaded itself")


async def replay(
    games: Games,
    playtest: Playtest,
    *,
    states: bool = False,
    observer: OnMoment | None = None,
    build: bool = True,
    headless: bool = True,
    silence: float = BUDGET,
    progress: Progress = quiet,
) -> Run:
    """Launch the playtest's game afresh and run it to its end or first failure.

    A playtest that fails is a `Run` with a `failure`. `Failure` is raised only if it could not be run at all.
    """
    config = await game_of(games, playtest)
    async with (
        games.scratch(config, seed=playtest.seed, headless=headless, build=build, progress=progress) as game,
        drive(game, "replay", changes=True) as driver,
    ):
        run = Run(config.name, is_exact(await driver.identify()))
        await _Replay(driver, playtest, run, states, observer).play(silence, progress)
        # A game names what spoils its exactness only once it has used it.
        run.exact &= is_exact(driver.hello) or not driver.hello
        run.output = (await game.logs(LAST_LINES)).output
        return run


@dataclass
class _Replay:
    driver: Driver
    playtest: Playtest
    run: Run
    states: bool
    observer: OnMoment | None

    async def play(self, silence: float, progress: Progress) -> None:
        playtest, run = self.playtest, self.run
        expected, checkpoints = Expectation(playtest.start, playtest.ignore), iter(playtest.checkpoints)
        frame = 0 if run.exact else None
        await self._observe(None, frame, Checkpoint(0) if playtest.start else None, expected)
        # A request for each step, so that even a crash or a hang is pinned to its own.
        for index, step in enumerate(playtest.steps or [Step(wait=0)]):
            if run.failure:
                return
            progress(f"step {index + 1} of {len(playtest.steps)}")
            played = await attempt(self.driver, [step], playtest.invariants, silence=silence)
            frame = frame if played.frame is None else played.frame
            checkpoint = next(checkpoints, None) if step.expect is None else None
            if fault := played.failure:
                fault.step = index
                run.quit = fault.code == "game-quit"
                if not run.quit or checkpoint or index + 1 < len(playtest.steps):
                    run.fault, run.failure = fault, self._explain(fault, frame)
                alive = not run.quit and fault.code not in _ENDINGS
                with suppress(Failure):  # a game that has failed may show no more
                    await self._observe(index, frame, None, expected, alive=alive)
                return
            await self._observe(index, frame, checkpoint, expected)

    async def _observe(
        self,
        step: int | None,
        frame: int | None,
        checkpoint: Checkpoint | None,
        expected: Expectation,
        alive: bool = True,
    ) -> None:
        driver = self.driver
        self.run.moments.append(moment := Moment(step, frame, (await driver.game.logs()).lines))
        if self.states and alive and driver.can("state"):
            moment.state = (await driver.look(RECORDED)).values[0].value
        if checkpoint:
            expected.advance(checkpoint)
            state = (await driver.look(_COMPARED)).values[0].value
            if step is None:
                # What a game logs while it loads may come only with its first reply.
                moment.logs += (await driver.game.logs()).lines
                differences = expected.differences_at_launch(state)
            else:
                differences = expected.differences(state)
            if differences or frame not in (None, checkpoint.frame):
                self.run.failure = self._diverged(moment, checkpoint, differences)
        if self.observer:
            await self.observer(self.run, driver if alive else None)

    def _where(self, step: int | None) -> str:
        steps = self.playtest.steps
        return "At launch" if step is None or not steps else f"steps[{step}] {excerpt(dumps(steps[step]))}"

    def _explain(self, fault: StepFailure, frame: int | None) -> Failure:
        if fault.code in _ENDINGS:
            message = f"{self._where(fault.step)}: {_ENDINGS[fault.code]} ({fault.message or 'no exit code'})."
            failure = Failure(foreign_code(fault.code), message, step=fault.step)
        else:
            failure = explain(fault, self.playtest.steps, self.driver.hello, self.playtest.invariants)
        if fault.code in ("game-error", "game-quit", "invariant-broken", *_ENDINGS):
            failure.hint = f"Fix the game and replay. To look closer, launch with seed {self.playtest.seed} and play."
        failure.details["frame"] = frame
        return failure

    def _diverged(self, moment: Moment, checkpoint: Checkpoint, differences: list[tuple[Path, Any, Any]]) -> Failure:
        def plain(**values: Any) -> dict[str, Any]:
            return {key: snapshot(value, 10, text=200) for key, value in values.items() if value is not ABSENT}

        def word(value: Any) -> str:
            return "absent" if value is ABSENT else dumps(snapshot(value, 10, text=200))

        details: dict[str, Any] = {"step": moment.step, "frame": moment.frame}
        if differences:
            path, recorded, actual = differences[0]
            what = f"{format_fact(path)} is {word(actual)}, and was {word(recorded)} in the recording"
            shown = differences[:_SHOWN_DIFFERENCES]
            details["path"] = format_fact(path)
            details["differences"] = {format_fact(at): plain(recorded=a, now=b) for at, a, b in shown}
            if left := len(differences) - len(shown):
                details["differences_left_out"] = left
        else:
            what = f"the step ended on frame {checkpoint.frame} in the recording"
        hint = "If that is as it should be, record the playtest again, or list the path under ignore in its file."
        if sum(step.expect is None for step in self.playtest.steps) != len(self.playtest.checkpoints):
            hint = "Steps were added or removed since it was recorded: record it again, or delete its checkpoints."
        if thrown := next((line for each in self.run.moments for line in each.logs if line.level == "uncaught"), None):
            what += f", after an error in the game: {excerpt(thrown.text, 600)}"
            hint = "Fix that error first, and replay."
        return Failure("diverged", f"{self._where(moment.step)}, frame {moment.frame}: {what}.", hint, **details)
