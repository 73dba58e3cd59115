"""The `game` fixture: games for plain, synchronous tests. They run under trio, in a thread of their own."""

from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal

from ...bridge.config import GameConfig, convert
from ...bridge.game import Game
from ...engines.base import engine_named
from ...protocol.errors import Failure, printable
from ...protocol.messages import Watch
from ...protocol.paths import parse_path
from ...protocol.snapshot import is_partial
from ...protocol.steps import Step
from ..explore import Exploration, explore
from ..report import evidence
from ..runner import Runner
from ..session import outcome
from ..session.driver import Driver, drive
from ..session.games import MAX_SEED, Games, open_games
from ..session.pictures import Picture

T = TypeVar("T")

_LIMIT = 100_000
# pytest leaves this module out of tracebacks.
__tracebackhide__ = True


class Player:
    """Each method raises `Failure` where the tool of its name would give an error."""

    def __init__(self, portal: BlockingPortal, games: Games, runner: Runner, running: ExitStack) -> None:
        self._portal = portal
        self._games = games
        self._runner = runner
        self._running = running
        self._live: tuple[GameConfig, Game] | None = None

    def launch(self, game: str | None = None, *, seed: int = 0, headless: bool = True) -> None:
        """Start a fresh, paused run with empty saves, in place of any that this test started before."""
        _check_seed(seed)
        self._live = None
        self._running.close()
        config = self._call(partial(self._games.config, game))
        with self._runner.building(self._games, config) as build, _briefly():
            scratch = self._games.scratch(config, seed=seed, headless=headless, build=build)
            self._live = config, self._running.enter_context(self._portal.wrap_async_context_manager(scratch))

    def play(self, *steps: dict[str, Any], invariants: Sequence[str] = ()) -> int | None:
        """Run steps as `game_play` takes them, and return the frame."""
        checked = [convert(step, Step, f"steps[{index}]") for index, step in enumerate(steps)]

        async def play(driver: Driver) -> int | None:
            played = await driver.play(checked, invariants=_many(invariants))
            if played.failure:
                raise outcome.explain(played.failure, checked, driver.hello, _many(invariants))
            return played.frame

        return self._turn(play)

    def look(self, path: str = "") -> Any:
        """The whole value at a path."""
        segments = parse_path(path)
        looked = self._turn(lambda driver: driver.look(Watch([segments], _LIMIT, _LIMIT)))
        if is_partial(value := outcome.value_of(segments, looked.values[0])):
            raise Failure("too-large", f"{path or 'The state'} is too large to read whole.", "Look at a part of it.")
        return value

    def screen(self) -> str:
        return self._turn(Driver.screen)

    def screenshot(self) -> Picture:
        return self._turn(lambda driver: driver.screenshot(engine_named(self._launched[0].engine)))

    def explore(
        self,
        game: str | None = None,
        *,
        seed: int = 0,
        invariants: Sequence[str] = (),
        actions: Sequence[str | dict[str, Any]] = (),
        check: bool = True,
        **options: Any,
    ) -> Exploration:
        """Explore a fresh game as `game_explore` does. With `check`, a fault or a missed goal fails the test."""
        _check_seed(seed)
        config = self._call(partial(self._games.config, game))
        moves = [each if isinstance(each, str) else convert(each, Step, "actions") for each in _many(actions)]
        options |= {"seed": seed, "invariants": _many(invariants), "actions": moves}
        found = self._call(partial(explore, self._games, config, **options))
        if check and not found.clean:
            lines = [
                *(f"{each.kind}: {each.message} ({each.playtest})" for each in found.findings if each.kind != "goal"),
                *(f"flaky {each.kind}: {each.message}" for each in found.flaky),
                *(["The goal was not reached."] if found.goal_reached is False else []),
            ]
            pytest.fail("\n".join(map(printable, lines)))
        return found

    @property
    def _launched(self) -> tuple[GameConfig, Game]:
        if not self._live:
            raise Failure("no-live-instance", "This test has launched no game.", "Call game.launch() first.")
        return self._live

    def _turn(self, work: Callable[[Driver], Awaitable[T]]) -> T:
        async def turn(game: Game) -> T:
            async with drive(game, "pytest", changes=True) as driver:
                return await work(driver)

        return self._call(partial(turn, self._launched[1]))

    def _call(self, work: Callable[[], Awaitable[T]]) -> T:
        future = self._portal.start_task_soon(work)
        try:
            with _briefly():
                return future.result()
        finally:
            future.cancel()  # for a wait that Ctrl-C or a test's time limit has cut short


@contextmanager
def _briefly() -> Generator[None]:
    """A failure with the values involved, and without the other thread's traceback."""
    try:
        yield
    except Failure as failure:
        brief = failure.copy()
        for line in (*evidence(failure), *failure.details.get("output", ())):
            brief.add_note(printable(line))
        raise brief from None


def _many[T](given: Sequence[T] | str) -> Sequence[T | str]:
    """A lone string is one item, not a sequence of letters."""
    return [given] if isinstance(given, str) else given


def _check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise Failure("bad-argument", f"{seed} is no seed.", f"Give one from 0 to {MAX_SEED}.")


@contextmanager
def open_player(runner: Runner) -> Generator[Player]:
    with (
        start_blocking_portal("trio") as portal,
        portal.wrap_async_context_manager(open_games(runner.project, guest=True)) as games,
        ExitStack() as running,
    ):
        yield Player(portal, games, runner, running)
