"""HTML5 builds of a Defold game that has our client: the page controls time and input, and Lua supplies the state."""

from contextlib import suppress
from pathlib import Path

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...protocol.errors import Failure
from ..web import Web
lazy from ..web.page import run_page


class DefoldHtml5(Web):
    name = "defold"
    # A native build of the same game listens on 17890.
    default_port = 17891
    precedence = 50

    def detect(self, root: Path) -> bool:
        """A bundle without the client is played as any other page."""
        with suppress(OSError):
            return b"[playbridge]" in (root / "archive" / "game0.projectc").read_bytes()
        return False

    def check(self, game: GameConfig) -> list[Failure]:
        """An entry for a project's source folder only attaches to the user's own tab."""
        return [] if (game.root / "game.project").is_file() else super().check(game)

    async def run(self, launch: Launch) -> None:

        if problems := super().check(launch.game):
            raise problems[0]
        await run_page(launch, launch.game.url or launch.game.root, engine=self.name, awaitGuest=True)

    def install(self, game: GameConfig) -> list[str]:
        """The client is built into the bundle."""
        return []


ENGINE = DefoldHtml5()
