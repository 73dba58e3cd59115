"""The fake roguelike, so that it can be launched, recorded and explored like any other game."""

from pathlib import Path

from ...bridge.launch import Launch
from ..base import Engine
lazy from ...fakes import Roguelike, serve_tcp


class FakeRoguelike(Engine):
    toolset = "defold"

    def detect(self, root: Path) -> bool:
        return False

    async def run(self, launch: Launch) -> None:
        game = Roguelike(launch.seed)
        await serve_tcp(game, launch.port, paused=launch.paused, launch=launch.token, password=launch.password)
        launch.exit_code = 0


ENGINE = FakeRoguelike()
