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
        await serve_tcp(Roguelike(launch.seed), launch.port, paused=launch.paused, launch=launch.token)
        launch.exit_code = 0


ENGINE = FakeRoguelike()
