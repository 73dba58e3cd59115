"""One launched game for all of a user's processes. It ends with the process that launched it."""

from collections.abc import Callable
from pathlib import Path

import trio

from ...protocol.errors import Failure
from ..config import GameConfig
from ..game import Game, Status
from ..launcher import Launched
from .claims import Claim, key_of
from .relay import Owner
from .remote import GameService, RemoteGame


class SharedLaunch:
    """The latest run that any process has launched under one game's name."""

    def __init__(self, config: GameConfig, home: Path, nursery: trio.Nursery) -> None:
        self.root = config.root
        self._name = config.name
        self._claim = Claim(home, key_of("game", config.root, config.name))
        self._nursery = nursery
        self._game: Launched | RemoteGame | None = None
        self._dismissed = False
        self._changing = trio.Lock()

    @property
    def own(self) -> Launched | None:
        """The run, if this process launched it and it has not ended."""
        return self._game if isinstance(self._game, Launched) and self._game.state != "exited" else None

    async def find(self) -> tuple[Game | None, bool]:
        """The run, and whether it is still going."""
        if self.own or not (record := self._claim.record()):
            return self._game, self.own is not None
        if not self._follows(record.token):
            async with self._changing:
                if not self.own and not self._follows(record.token):
                    if not (owner := await self._claim.visit()):
                        return self._game, False
                    await self._follow(owner)
        return self._game, True

    async def dismissed(self) -> bool:
        """Whether someone stopped the run on purpose, so that it no longer stands for the game."""
        if self._dismissed or not isinstance(self._game, RemoteGame):
            return self._dismissed
        return ((await self._game.status()).problem or {}).get("code") == "no-live-instance"

    async def start(self, prepare: Callable[[], Launched]) -> Launched:
        """Begin a new run, unless one is going."""
        async with self._changing:
            if self.own and self.own.is_over:
                await self.own.ended.wait()
            if not self.own and (owner := await self._claim.owner()):
                owner.hang_up()
                if owner.gone:
                    raise owner.gone
                raise self._already_running(f"; {owner} launched it")
            if self.own:
                raise self._already_running(f" on port {self.own.link.port}")
            try:
                game = prepare()
                await self._claim.publish(self._nursery, GameService(game))
            except BaseException:
                self._claim.release()
                raise
            self._replace(game)
            self._nursery.start_soon(self._live, game)
            return game

    async def stop(self) -> bool:
        """End the run. False if none was going."""
        game, running = await self.find()
        self._dismissed = True
        if game and running:
            await game.stop()
        return running

    def _already_running(self, where: str) -> Failure:
        hint = "Play it, or call game_stop first for a fresh run."
        return Failure("already-running", f"{self._name} is already running{where}.", hint)

    async def _live(self, game: Launched) -> None:
        try:
            await game.live()
        finally:
            self._claim.release()

    def _follows(self, token: str) -> bool:
        return isinstance(self._game, RemoteGame) and self._game.owner.token == token and not self._game.owner.gone

    async def _follow(self, owner: Owner) -> None:
        message = f"{self._name} ended with {owner}, which had launched it."
        self._nursery.start_soon(owner.listen, Failure("game-exited", message, "Start it again with game_launch."))
        self._replace(game := RemoteGame(self._name, owner, Status("connecting", 0)))
        await game.status()  # so that its port and seed are known after the launcher has gone

    def _replace(self, game: Launched | RemoteGame) -> None:
        if isinstance(self._game, RemoteGame):
            self._game.owner.hang_up()
        self._game, self._dismissed = game, False
