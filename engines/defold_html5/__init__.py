"""HTML5 builds of a Defold game that has our client: the page controls time and input, and Lua supplies the state."""

from contextlib import suppress
from pathlib import Path

import trio

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...protocol.errors import Failure
from ..web import Web
lazy from ..defold import ini
lazy from ..web.page import run_page

_SETTINGS = "archive/game0.projectc"
# Of the buttons under the canvas, in dmloader.js.
_BAR_HEIGHT = 42
# Of the two variants, only a release engine has this message of engine.cpp, with nothing after it.
_RELEASE_MARK = b"Unable to load project\0"


def _settings(root: Path) -> dict[str, str]:
    with suppress(OSError):
        return ini.read((root / _SETTINGS).read_text("utf-8", "replace"))
    return {}


def _is_silent(root: Path) -> bool:
    """Whether this is a release bundle, in which the client is off."""
    with suppress(OSError):
        is_release = any(_RELEASE_MARK in engine.read_bytes() for engine in root.glob("*.wasm"))
        return is_release and _settings(root).get("playbridge.release") != "1"
    return False


def _window(root: Path) -> tuple[int, int]:
    """The size at which Defold's own page gives the canvas the project's display size, as a native window has."""
    settings = _settings(root)
    width, height = (settings.get(f"display.{name}", "") for name in ("width", "height"))
    if not (width.isdecimal() and height.isdecimal()):
        width, height = 960, 640
    has_bar = any(settings.get(f"html5.show_{name}") == "1" for name in ("fullscreen_button", "made_with_defold"))
    return int(width), int(height) + _BAR_HEIGHT * has_bar


class DefoldHtml5(Web):
    name = "defold"
    # A native build of the same game listens on 17890.
    default_port = 17891
    precedence = 50

    def detect(self, root: Path) -> bool:
        """A bundle without the client is played as any other page."""
        return (root / _SETTINGS).is_file() and any(key.startswith("playbridge.") for key in _settings(root))

    def check(self, game: GameConfig) -> list[Failure]:
        """An entry for a project's source folder only attaches to the user's own tab."""
        return [] if (game.root / "game.project").is_file() else self._launch_problems(game)

    def _launch_problems(self, game: GameConfig) -> list[Failure]:
        if not game.url and _is_silent(game.root):
            hint = 'Bundle it with the debug variant, or play it as a plain page with engine = "web".'
            return [Failure("no-client", f"{game.name} is a release bundle, in which the client is off.", hint)]
        return super().check(game)

    async def run(self, launch: Launch) -> None:
        if problems := await trio.to_thread.run_sync(self._launch_problems, launch.game):
            raise problems[0]
        size = await trio.to_thread.run_sync(_window, launch.game.root)
        await run_page(launch, launch.game.url or launch.game.root, size=size, engine=self.name, awaitGuest=True)

    def install(self, game: GameConfig) -> list[str]:
        """The client is built into the bundle."""
        return []


ENGINE = DefoldHtml5()
