"""EmptySock games: in the IDE's preview, in the user's own tab, or launched as any browser game is."""

from collections.abc import Mapping
from pathlib import Path

from ...bridge.config import GameConfig, positive
from ...bridge.launch import Launch
from ...protocol.errors import Failure
from ..web import Web
from .manifest import MANIFEST
lazy from ..web.project import PAGE
lazy from ..web.script import client_script
lazy from .project import entry_of, has_client, how_to_play, install_in

PORT = 7777
PACKAGE = "@emptysock/engine"
# Named one by one, so that a bundler can still drop the rest of the engine.
_EXPORTS = ("Game", "Scene", "QueryChannel", "Meta", "Transform", "PhysicsSystem", "RenderPipeline")
# How Vite and the IDE mark a release build.
_IS_RELEASE = 'import.meta.env?.PROD || (typeof DEBUG !== "undefined" && !DEBUG)'


def _has_only_the_ide(game: GameConfig) -> bool:
    """The IDE holds the engine and makes the page, so such a project has nothing that a browser could open."""
    return (game.root / MANIFEST).is_file() and not (game.url or game.run or (game.root / PAGE).is_file())


class EmptySock(Web):
    name = "emptysock"
    toolset = "emptysock"
    default_port = PORT
    precedence = 1
    adapter = Path(__file__).with_name("adapter.js")
    preview_advice = (
        "Open the game with its playbridge client installed. If it is not an EmptySock game, start "
        "playbridge in its folder, or pass --project."
    )

    def usual_port(self, env: Mapping[str, str]) -> int:
        return positive(env, "EMPTYSOCK_BRIDGE_PORT", PORT, 65535)

    def detect(self, root: Path) -> bool:
        package = root / "package.json"
        return (root / MANIFEST).is_file() or (package.is_file() and f'"{PACKAGE}"'.encode() in package.read_bytes())

    def editor_advice(self, game: GameConfig) -> str | None:
        if not _has_only_the_ide(game):
            return None
        if problems := self.check(game):
            return f"{problems[0].message} {problems[0].hint}"
        return how_to_play(game.root, entry_of(game.root) or "the entry module")

    async def run(self, launch: Launch) -> None:
        if advice := self.editor_advice(launch.game):
            message = f"{launch.game.name} runs only in the EmptySock IDE, which holds its engine."
            raise Failure("cannot-start", message, f"{advice} game_look and game_play then need no launch.")
        await super().run(launch)

    def install(self, game: GameConfig) -> list[str]:
        """An import in the entry module, which hands over the engine; or with no such module, a script tag."""
        if not (entry := entry_of(game.root)):
            if _has_only_the_ide(game):
                raise self.check(game)[0]
            return super().install(game)
        settings = {"engine": self.name, "port": game.port or self.default_port}
        client = client_script(settings, self.adapter, is_release=_IS_RELEASE)
        exports = ", ".join(f"{name}: engine.{name}" for name in _EXPORTS)
        script = f'import * as engine from "{PACKAGE}";\n{client}globalThis.playbridge.emptysock({{ {exports} }});\n'
        return install_in(game.root, entry, script)

    def check(self, game: GameConfig) -> list[Failure]:
        if not _has_only_the_ide(game):
            return super().check(game)
        try:
            if not (entry := entry_of(game.root)):
                return [Failure("not-found", f"{MANIFEST} names no entry module.", "Set its `entryPoint`.")]
            if has_client(game.root, entry):
                return []
        except Failure as failure:
            return [failure]
        fault = "does not import the playbridge client" if (game.root / entry).is_file() else "does not exist"
        return [Failure("no-client", f"The entry module {entry} {fault}.", "Run `playbridge init`.")]


ENGINE = EmptySock()
