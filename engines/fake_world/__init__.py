"""The fake physics scene, which answers EmptySock's queries."""

from ...bridge.launch import Launch
from ..fake import FakeRoguelike
lazy from ...fakes import World, dial_websocket


class FakeWorld(FakeRoguelike):
    config_name = "fake-world"
    toolset = "emptysock"
    dials_in = True

    async def run(self, launch: Launch) -> None:
        await dial_websocket(World(launch.seed), launch.port, paused=launch.paused, launch=launch.token)
        launch.exit_code = 0


ENGINE = FakeWorld()
