"""EmptySock games: in the IDE's preview, in the user's own tab, or launched as any browser game is."""

from collections.abc import Mapping
from pathlib import Path

from ...bridge.config import GameConfig, positive
from ..web import Web
lazy from ..web.project import CLIENT, insert_line, read_source, scripts_of, write_client
lazy from ..web.script import client_script

PORT = 7777
PACKAGE = "@emptysock/engine"
# Where a project with no page of its own starts, in the order of looking.
_ENTRIES = [f"{folder}{stem}.{kind}" for folder in ("src/", "") for stem in ("main", "game") for kind in ("ts", "js")]
# Named one by one, so that a bundler can still drop the rest of the engine.
_EXPORTS = "{ Game: engine.Game, QueryChannel: engine.QueryChannel, Meta: engine.Meta, Transform: engine.Transform }"
# How Vite and the IDE mark a release build.
_IS_RELEASE = 'import.meta.env?.PROD || (typeof DEBUG !== "undefined" && !DEBUG)'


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
        manifest = root / "package.json"
        return manifest.is_file() and f'"{PACKAGE}"'.encode() in manifest.read_bytes()

    def install(self, game: GameConfig) -> list[str]:
        """An import in the entry module, which hands over the engine; or with no such module, a script tag."""

        candidates = (game.root / name.lstrip("/") for name in (*scripts_of(game.root), *_ENTRIES))
        modules = (path for path in candidates if path.is_file() and path.name != CLIENT)
        entry = next((path for path in modules if "import " in read_source(path)), None)
        if not entry:
            return super().install(game)
        settings = {"engine": self.name, "port": game.port or self.default_port}
        client = client_script(settings, self.adapter, is_release=_IS_RELEASE)
        script = f'import * as engine from "{PACKAGE}";\n{client}globalThis.playbridge.emptysock({_EXPORTS});\n'
        changes, text = write_client(game.root, entry.parent, script), read_source(entry)
        if f"/{CLIENT}" in text:
            return changes
        return changes + insert_line(game.root, entry, f'import "./{CLIENT}";', int(text.startswith("\ufeff")))


ENGINE = EmptySock()
