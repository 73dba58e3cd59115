"""A game of the explorer's own, which can be put back to its launch again and again."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from ...bridge.config import GameConfig
from ...bridge.game import Game
from ...bridge.launch import MAX_HELD_BACK
from ...protocol.errors import Failure
from ...protocol.messages import Hello, Played, Watch
from ...protocol.steps import Step
from ..replay import Progress, attempt, quiet
from ..session.driver import Driver, drive, is_exact
from ..session.games import Games

# Seconds without a frame after which a hang is suspected. Confirming one waits as long as a replay does.
SUSPICION = 2.0


class Sandbox:
    game: Game
    hello: Hello

    def __init__(self, games: Games, config: GameConfig, seed: int, running: AsyncExitStack) -> None:
        self.games = games
        self.config = config
        self.seed = seed
        self.silence = SUSPICION
        # Until any run has used something that follows real time or unseeded random numbers.
        self.exact = True
        self.frames = 0
        self.runs = 0
        self._running = running
        self._held_back: dict[str, None] = {}
        self._used = False
        self._lost = False

    def can(self, capability: str) -> bool:
        return capability in self.hello.capabilities

    @asynccontextmanager
    async def driver(self) -> AsyncGenerator[Driver]:
        try:
            async with drive(self.game, "game_explore", changes=True) as driver:
                yield driver
        except Failure:
            self._used = self._lost = True
            raise

    async def launch(self, *, build: bool = False, progress: Progress = quiet) -> None:
        if self._used:
            await self.held_back()
        await self._running.aclose()
        scratch = self.games.scratch(self.config, seed=self.seed, build=build, progress=progress)
        self.game = await self._running.enter_async_context(scratch)
        async with self.driver() as driver:
            await driver.need("play", "pause")
            assert driver.hello
            self.hello = driver.hello
        self._used = self._lost = False

    async def held_back(self) -> list[str]:
        """What any of its launches has been kept from doing."""
        self._held_back |= dict.fromkeys((await self.game.status()).held_back)
        return [*self._held_back][:MAX_HELD_BACK]

    async def reset(self) -> None:
        """Go back to frame 0, by the fastest way that the game has."""
        if self._used and not self._lost and self.can("restart"):
            with suppress(Failure):
                async with self.driver() as driver:
                    await driver.restart(self.seed)
                self._used = False
        if self._used:
            await self.launch()

    async def play(
        self, steps: Sequence[Step], invariants: Sequence[str], watch: Watch | None = None, silence: float | None = None
    ) -> Played:
        self.runs += not self._used
        self._used = True
        async with self.driver() as driver:
            played = await attempt(driver, steps, invariants, watch, silence or self.silence)
            self.exact &= is_exact(driver.hello or self.hello)
        self.frames += (played.frame or 0) - (played.start or 0)
        self._lost = played.frame is None or bool(
            played.failure and played.failure.code in ("game-quit", "game-exited")
        )
        return played


@asynccontextmanager
async def open_sandbox(
    games: Games, config: GameConfig, seed: int, progress: Progress = quiet
) -> AsyncGenerator[Sandbox]:
    async with AsyncExitStack() as running:
        sandbox = Sandbox(games, config, seed, running)
        await sandbox.launch(build=True, progress=progress)
        yield sandbox
