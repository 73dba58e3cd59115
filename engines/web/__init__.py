"""Any browser game, unmodified, in Chromium; or in the user's own tab, through a script tag."""

from pathlib import Path

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...protocol.errors import Failure
from ..base import Engine
lazy from .chromium import find_browser
lazy from .dev_server import find_dev_server
lazy from .page import run_page
lazy from .project import PAGE, add_script_tag, keys_mentioned, unbuilt_part, write_client
lazy from .script import client_script


class Web(Engine):
    dials_in = True
    name = "web"
    # A module that joins the core; see `script.client_script`.
    adapter: Path | None = None

    def detect(self, root: Path) -> bool:
        return (root / "index.html").is_file() or ((root / "package.json").is_file() and bool(find_dev_server(root)))

    async def run(self, launch: Launch) -> None:

        if problems := self.check(launch.game):
            raise problems[0]
        game, server = launch.game, find_dev_server(launch.game.root)
        await run_page(
            launch, game.url or (server if server and server.program else game.root), self.adapter, engine=self.name
        )

    def install(self, game: GameConfig) -> list[str]:

        if not (port := game.port or self.default_port):
            return []  # a launch injects the client
        script = client_script({"engine": self.name, "port": port}, self.adapter)
        return write_client(game.root, game.root, script) + add_script_tag(game.root)

    def check(self, game: GameConfig) -> list[Failure]:

        problems: list[Failure] = []
        try:
            find_browser(game.executable)
        except Failure as failure:
            problems.append(failure)
        server = find_dev_server(game.root)
        if game.url or (server and server.program):
            return problems
        hint = 'Start its dev server, and set `url = "http://localhost:5173"` or the like in playbridge.toml.'
        if server:
            hint = f"Install the project's packages, as with `npm install`, and playbridge starts {server.package}."
        if not (game.root / PAGE).is_file():
            problems.append(Failure("not-found", f"{game.root} has no {PAGE}.", f"Correct `root`. Or: {hint}"))
        elif unbuilt := unbuilt_part(game.root):
            problems.append(Failure("needs-build", f"{PAGE} loads {unbuilt}, which no browser runs as it is.", hint))
        return problems

    def guess_inputs(self, game: GameConfig) -> list[str]:

        return keys_mentioned(game.root)


ENGINE = Web()
