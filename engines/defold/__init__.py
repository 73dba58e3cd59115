"""Native Defold games. `client/` is the adapter that `playbridge init` copies into a project, with the Lua core."""

from contextlib import suppress
from pathlib import Path

import trio

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...protocol.errors import Failure
from ..base import Engine
lazy from . import launcher, process, project, window


class Defold(Engine):
    default_port = 17890
    toolset = "defold"
    # A Defold project may also hold a main.lua or an index.html.
    precedence = 100

    def detect(self, root: Path) -> bool:
        return (root / "game.project").is_file()

    async def run(self, launch: Launch) -> None:
        await launcher.run(launch)

    def own_port(self, game: GameConfig) -> int | None:
        with suppress(Failure):  # the launch reports it
            if not project.has_client(game.root) and project.own_bridge(game.root):
                return game.port
        return None

    def install(self, game: GameConfig) -> list[str]:
        return project.install(game.root)

    def check(self, game: GameConfig) -> list[Failure]:
        return launcher.check(game)

    def guess_inputs(self, game: GameConfig) -> list[str]:
        return project.actions(game.root)

    async def capture(self, port: int) -> bytes | None:
        return await trio.to_thread.run_sync(lambda: window.capture(process.engine_on(port).pid))

    async def force_stop(self, port: int) -> str:
        return await trio.to_thread.run_sync(process.force_stop, port)


ENGINE = Defold()
