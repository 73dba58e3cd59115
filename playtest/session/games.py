"""The games of one server: which supervisor a name stands for, and launching."""

import logging
import os
import random
import sys
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import asynccontextmanager
from typing import Any

import trio

from ...bridge.config import Config, GameConfig
from ...bridge.game import Game
from ...bridge.launch import Launch
from ...bridge.launcher import Launched
from ...bridge.links.base import Link
from ...bridge.links.tcp import TcpLink
from ...bridge.links.websocket import WebSocketLink
from ...bridge.sharing.claims import user_home
from ...bridge.sharing.launches import SharedLaunch
from ...bridge.sharing.ports import SharedPort
from ...bridge.system import loopback
from ...bridge.system.tasks import nursery_without_groups
from ...engines.base import engine_named, engines
from ...protocol.errors import Failure, suggest
from .project import Project
lazy from ...engines.web.isolation import origin_of

MAX_SEED = 2**31 - 1

logger = logging.getLogger(__name__)


def _quiet(message: str) -> None:
    pass


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


class Games:
    """A name stands for the game that any of the user's processes launched, or else for whatever is on its port."""

    def __init__(
        self, nursery: trio.Nursery, project: Project, origins: Collection[str], toolsets: Collection[str], guest: bool
    ) -> None:
        self.project = project
        self.origins = origins
        self.guest = guest
        # The user's own folder, for what their processes share.
        self.home = user_home()
        self._nursery = nursery
        self._toolsets = toolsets
        self._source: Config | None = None
        self._entries: dict[str, GameConfig | Failure] = {}
        self._attached: dict[tuple[int, bool], SharedPort] = {}
        self._launches: dict[str, SharedLaunch] = {}
        self._refreshing = trio.Lock()
        # The games that stand for an editor's preview, and have no folder.
        self._previews: list[GameConfig] = []

    async def entries(self) -> dict[str, GameConfig | Failure]:
        """Every game by name, or why its entry is unusable."""
        if self.project.config is not self._source:
            async with self._refreshing:
                await self._refresh(self.project.config)
        return self._entries

    async def config(self, name: str | None) -> GameConfig:
        """The game of that name; with `None`, the only one."""
        entries = await self.entries()
        if name is None:
            names = list(entries)
            for preview in self._previews:
                if len(names) > 1 and (await (await self.game(preview)).status()).state != "live":
                    names.remove(preview.name)
            names = [each for each in names if isinstance(entries[each], GameConfig)] or names
            if len(names) > 1:
                raise Failure(
                    "which-game", f"There are {len(names)} games.", f"Set `game` to one of: {', '.join(names)}."
                )
            name = next(iter(names), None)
        if name is None or name not in entries:
            if self.project.config.problems:
                raise self.project.config.problems[0].copy()
            if not entries:
                hint = "Start playbridge in the game's folder, pass --project, or list the game in playbridge.toml."
                raise Failure("no-game", f"No game was found in {self.project.folder}.", hint)
            raise Failure("unknown-game", f"There is no game {name!r}.", suggest(name or "", entries))
        if isinstance(entry := entries[name], Failure):
            raise entry.copy()
        return entry

    async def find(self, config: GameConfig) -> Game | None:
        """What the name stands for now, if anything."""
        launch, attached = self._launch_of(config), self.attached(config)
        launched, running = await launch.find()
        if launched and attached and not running:
            superseded = await launch.dismissed() or (await attached.status()).state == "live"
            launched = None if superseded else launched
        if game := launched or attached:
            game.expected_errors = config.expected_errors
        return game

    async def game(self, config: GameConfig) -> Game:
        if game := await self.find(config):
            return game
        raise Failure("no-live-instance", f"{config.name} is not running.", "Start it with game_launch.", sent="never")

    def attached(self, config: GameConfig) -> Game | None:
        """Whatever is on the game's own port."""
        return self._attached.get((config.port or 0, engine_named(config.engine).dials_in))

    async def share(self, name: str, link: Link) -> Game:
        """The game behind a toolset's own link. Only the process that owns the port runs the link."""
        game = SharedPort(name, link, self.home, guest=self.guest)
        await self._nursery.start(game.run)
        return game

    @property
    def running(self) -> list[Launched]:
        """The games that this process has launched under a name, and that have not ended."""
        return [launch.own for launch in self._launches.values() if launch.own]

    def can_launch(self, config: GameConfig) -> bool:
        return config not in self._previews

    async def launch(
        self,
        config: GameConfig,
        *,
        seed: int | None = None,
        paused: bool = True,
        headless: bool | None = None,
        build: bool = True,
        progress: Callable[[str], None] = _quiet,
    ) -> Game:
        """Start a game under its name, and return once it answers."""
        if self.guest:
            raise Failure("needs-server", f"{config.name} would end with this command.", sent="never")
        # A user's own command may start a classic game, which knows only the port that is written into it.
        engine = engine_named(config.engine)
        fixed = config.run and not config.usual_port and not engine.dials_in
        port = config.port if fixed else await trio.to_thread.run_sync(engine.own_port, config)
        if port and await loopback.is_listening(port):
            raise Failure("already-running", f"A game is already running on port {port}.", "Call game_stop first.")
        game = await self._launch_of(config).start(
            lambda: self._prepare(
                config,
                port,
                seed=random.randint(0, MAX_SEED) if seed is None else seed,
                paused=paused,
                headless=config.headless if headless is None else headless,
                build=build,
                progress=progress,
            )
        )
        await self._boot(game)
        return game

    async def stop(self, config: GameConfig) -> bool:
        """End the game that was launched under this name, by whichever process. False if none was running."""
        return await self._launch_of(config).stop()

    @asynccontextmanager
    async def scratch(
        self,
        config: GameConfig,
        *,
        seed: int,
        headless: bool = True,
        build: bool = True,
        progress: Callable[[str], None] = _quiet,
    ) -> AsyncGenerator[Game]:
        """A fresh, paused run that has no name, and so disturbs nobody's game. It ends with the block."""
        game = self._prepare(
            config, None, seed=seed, paused=True, headless=headless, build=build, progress=progress, isolated=True
        )
        self._nursery.start_soon(game.live)
        await self._boot(game)
        try:
            yield game
        finally:
            with trio.CancelScope(shield=True):
                await game.stop()

    async def hand_over(self) -> None:
        """Before a guest goes, let the calls finish that servers have begun through ports that it happens to own."""
        for port in list(self._attached.values()):
            await port.hand_over()

    def _launch_of(self, config: GameConfig) -> SharedLaunch:
        launch = self._launches.get(config.name)
        if not launch or (launch.root != config.root and not launch.own):
            launch = self._launches[config.name] = SharedLaunch(config, self.home, self._nursery)
        return launch

    def _prepare(self, config: GameConfig, port: int | None, **options: Any) -> Launched:
        engine = engine_named(config.engine)
        if not self.can_launch(config):
            hint = "Start playbridge in the game's folder, pass --project, or open the game in its IDE."
            raise Failure("no-game", f"No game to launch was found in {self.project.folder}.", hint)

        async def start(launch: Launch) -> None:
            await (launch.run_game(config.run) if config.run else engine.run(launch))

        # A user's own command may bring a display, as xvfb-run does.
        options["headless"] |= not (config.run or _has_display())
        origins = [*self.origins, origin_of(config.url)] if config.url else self.origins
        link = (
            WebSocketLink(0, origins)
            if engine.dials_in
            else TcpLink(port or loopback.free_port(), os.urandom(16).hex())
        )
        return Launched(config, link, start, **options)

    async def _boot(self, game: Launched) -> None:
        try:
            await game.ready()
        except BaseException:
            with trio.CancelScope(shield=True):
                await game.stop()
            raise

    async def _refresh(self, config: Config) -> None:
        entries = dict(config.games)
        served = {engine_named(game.engine).toolset for game in config.usable if game.port}
        self._previews = [
            GameConfig(name=name, engine=name, root=self.project.folder, port=engine.usual_port(self.project.env))
            for name, engine in engines().items()
            if engine.preview_advice and engine.toolset in {*self._toolsets} - served and name not in entries
        ]
        entries |= {preview.name: preview for preview in self._previews}
        # A running game keeps its entry through an edit, so that it can still be stopped.
        for name, launch in self._launches.items():
            if launch.own and not isinstance(entries.get(name), GameConfig):
                entries[name] = launch.own.launch.game
        wanted = {
            (game.port, engine_named(game.engine).dials_in): game.name
            for game in entries.values()
            if isinstance(game, GameConfig) and game.port
        }
        for key in self._attached.keys() - wanted.keys():
            self._attached.pop(key).life.cancel()
        for key in wanted.keys() - self._attached.keys():
            link = WebSocketLink(key[0], self.origins) if key[1] else TcpLink(key[0])
            if isinstance(link, WebSocketLink) and entries[wanted[key]] in self._previews:
                link.advice = f"{engine_named(wanted[key]).preview_advice} Now the project is {self.project.folder}."
            elif isinstance(link, WebSocketLink) and isinstance(game := entries[wanted[key]], GameConfig):
                link.advice = (
                    await trio.to_thread.run_sync(engine_named(game.engine).editor_advice, game) or link.advice
                )
            await self._nursery.start(self._attach, key, SharedPort(wanted[key], link, self.home, guest=self.guest))
        self._source, self._entries = config, entries

    async def _attach(self, key: tuple[int, bool], game: SharedPort, task_status: trio.TaskStatus[None]) -> None:
        self._attached[key] = game
        try:
            await game.run(task_status)
        except Exception:  # one game's failure must reach neither the others nor the server
            logger.exception("The supervisor of %s failed", game.name)
            del self._attached[key]
            self._source = None


@asynccontextmanager
async def open_games(
    project: Project, *, origins: Collection[str] = (), toolsets: Collection[str] = (), guest: bool = False
) -> AsyncGenerator[Games]:
    """Supervise a project's games; launched ones end with the block. `toolsets` may add a preview.

    A `guest` is a short-lived command: it opens a port only to use it when no server has it, and launches only scratch.
    """
    async with nursery_without_groups() as nursery:
        games = Games(nursery, project, origins, toolsets, guest)
        await games.entries()
        yield games
        if guest:
            await games.hand_over()
        nursery.cancel_scope.cancel()
