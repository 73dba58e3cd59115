"""Ways to start a LÖVE game: under an MCP server, or alone with its port open."""

import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio
from lua.wire import Wire
from playbridge.bridge.config import GameConfig
from playbridge.bridge.launch import Launch
from playbridge.bridge.logs import Output
from playbridge.bridge.system.loopback import free_port
from playbridge.bridge.system.tasks import ungrouped
from playbridge.engines.love import ENGINE
from support import connect, need_program, write_config

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "love"


def write_game(folder: Path, main: str, **files: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in {"main": main, **files}.items():
        (folder / f"{name}.lua").write_text(source, encoding="utf-8")
    return folder


def configure(folder: Path, root: Path, **settings: object) -> Path:
    need_program("love")
    return write_config(folder, game={"root": root, "headless": True, **settings})


@asynccontextmanager
async def playing(folder: Path, main: str, settings: dict | None = None, **files: str):
    """An agent that has launched this game."""
    async with connect(configure(folder, write_game(folder / "game", main, **files), **settings or {})) as agent:
        await agent.json("game_launch", seed=1)
        yield agent


async def read(agent, path: str):
    return (await agent.json("game_look", select=[path]))["state"][path]


@asynccontextmanager
async def running(root: Path, seed: int = 1, isolated: bool = False, **config):
    """The port of a paused game that nothing else is connected to."""
    need_program("love")
    with tempfile.TemporaryDirectory() as scratch, ungrouped():
        game = GameConfig(name="game", engine="love", root=root, **config)
        settings = {"seed": seed, "paused": True, "headless": True, "build": True, "port": free_port(), "token": "t"}
        launch = Launch(
            game=game, scratch=Path(scratch), output=Output(), progress=print, isolated=isolated, **settings
        )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ENGINE.run, launch)
            yield launch.port
            nursery.cancel_scope.cancel()


async def greeted(port: int) -> Wire:
    with trio.fail_after(30):
        while True:
            with suppress(ConnectionRefusedError):
                return Wire.to(port).greet()
            await trio.sleep(0.01)
