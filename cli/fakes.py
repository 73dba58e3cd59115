"""The games of `playbridge serve --demo`."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from ..bridge.config import GameConfig
from ..bridge.system import loopback
from ..playtest.session.games import Games
from ..playtest.session.project import Project
lazy from ..fakes import Roguelike, World, tcp_game, websocket_game

DIAL_IN = 3.0


@asynccontextmanager
async def attach_fakes(folder: Path | None) -> AsyncGenerator[Project]:
    """A project whose two games are already running, each on a port of its own."""

    root, world_port = Project(folder).folder, loopback.free_port()
    async with tcp_game(Roguelike(1)) as roguelike, websocket_game(World(), world_port):
        games = [
            GameConfig(name="roguelike", engine="fake", root=root, port=roguelike.port),
            GameConfig(name="world", engine="fake-world", root=root, port=world_port),
        ]
        yield Project(root, extra=games)


async def await_fakes(games: Games) -> None:
    """The world dials in only once the server listens, and a first look should already find it."""
    world = await games.game(await games.config("world"))
    with trio.move_on_after(DIAL_IN):
        while (await world.status()).state != "live":
            await trio.sleep(0.01)
