"""One launched game: a browser, a page with the client injected, and the queries that only its driver can answer."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from ...bridge.launch import Launch
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.errors import Failure
from . import chromium
from .dev_server import DevServer, serve_project
from .devtools import DevTools, Json
from .errors import ErrorWatch
from .folder import serve_folder
from .isolation import Isolation
from .pipe import connected
from .scopes import ScopeSearch
from .script import client_script
from .targets import follow_targets

# How long a browser that has dropped our connection may take to show its exit code.
EXIT_GRACE = 1.0


class _Page:
    def __init__(
        self, devtools: DevTools, launch: Launch, url: str, settings: Json, adapter: Path | None, isolation: Isolation
    ) -> None:
        self._devtools = devtools
        self._launch = launch
        self._url = url
        self._adapter = adapter
        self._settings = settings | {"port": launch.port, "launch": launch.token, "headless": launch.headless}
        self._settings["relaysErrors"] = True
        self._injected: Json = {}
        self._greeted = trio.Event()
        self._isolation = isolation
        self._errors = ErrorWatch(devtools, url)

    async def drive(self) -> None:
        """Load the game, and serve its page until that closes."""
        async with nursery_without_groups() as nursery:
            await nursery.start(self._isolation.run)
            await nursery.start(self._errors.run)
            preparations = (chromium.pin_locale, self._isolation.prepare, self._errors.prepare)
            await nursery.start(follow_targets, self._devtools, preparations)
            await self._serve()
            nursery.cancel_scope.cancel()

    async def _serve(self) -> None:
        page = self._devtools
        events = page.in_session(None).events(
            "Runtime.bindingCalled", "Inspector.targetCrashed", "Target.detachedFromTarget"
        )
        await page.call("Inspector.enable")
        await page.call("Runtime.addBinding", name="playbridgeSignal")
        # A page's content policy would keep the client from dialling.
        await page.call("Page.setBypassCSP", enabled=True)
        self._launch.handlers.update(screenshot=self._screenshot, restart=self._restart)
        await self._load(self._launch.seed, self._launch.paused)
        async for event in events:
            if event.get("sessionId", event["session"]) != page.session:
                continue
            if event["method"] == "Inspector.targetCrashed":
                hint = "It may have run out of memory. game_look with logs shows what it last printed."
                raise Failure("game-exited", f"The page of {self._launch.game.name} crashed.", hint)
            if event["method"] == "Target.detachedFromTarget":
                raise Failure("game-exited", "The game's window was closed.", "Start it again with game_launch.")
            if event["payload"] == "search":
                await ScopeSearch(page).run()
            elif event["payload"] == "greeted":
                self._greeted.set()

    async def _load(self, seed: int, paused: bool) -> None:
        page = self._devtools
        if self._injected:
            await page.call("Page.removeScriptToEvaluateOnNewDocument", **self._injected)
        client = client_script(self._settings | {"url": self._url, "seed": seed, "paused": paused}, self._adapter)
        source = f"if (window === top) {client}{self._isolation.script}"
        self._injected = await page.call("Page.addScriptToEvaluateOnNewDocument", source=source)
        self._greeted = trio.Event()
        await self._errors.expect_start()
        outcome = await page.call("Page.navigate", url=self._url)
        if "loaderId" not in outcome:  # only the fragment changed
            await page.call("Page.reload")
        if error := outcome.get("errorText"):
            hint = "Start the game's dev server first, or correct `url` in playbridge.toml."
            raise Failure("cannot-load", f"The browser cannot load {self._url}: {error}.", hint)

    async def _restart(self, query: Json) -> Json:
        if not isinstance(seed := query.get("seed"), int):
            raise Failure("bad-request", "restart needs a seed.", "Give a whole number.")
        origin = await self._devtools.evaluate("playbridge.launcher.leave()")
        kinds = "cookies,indexeddb,cache_storage,service_workers,file_systems"
        with suppress(KeyError):  # a page that failed to load has no client
            await self._devtools.call("Storage.clearDataForOrigin", origin=origin["value"], storageTypes=kinds)
        await self._load(seed, paused=True)
        await self._greeted.wait()
        return {}

    async def _screenshot(self, _: Json) -> Json:
        await self._devtools.evaluate("playbridge.launcher.draw?.()")
        return {"image": (await self._devtools.call("Page.captureScreenshot", optimizeForSpeed=True))["data"]}


async def run_page(
    launch: Launch,
    source: str | Path | DevServer,
    adapter: Path | None = None,
    size: tuple[int, int] = chromium.WINDOW,
    **settings: Any,
) -> None:
    """Play a URL, a project, or the `index.html` of a folder, in a window of this size until that closes.

    `settings` go to the client: `engine` is the name in its greeting, and with `awaitGuest` frames run until a runtime
    in the page has called `playbridge.guest`.
    """
    browser = chromium.find_browser(launch.game.executable)
    command = chromium.command(browser, launch.scratch / "profile", headless=launch.headless)
    # The browser keeps a public site from dialling this machine. This lets it reach our port, and no other.
    command.append(f"--ip-address-space-overrides=127.0.0.1:{launch.port}=public")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        async with nursery_without_groups() as nursery:

            async def run_browser() -> None:
                async with chromium.environment(launch.scratch) as env:
                    with connected(command, theirs) as (argv, options):
                        await launch.run_game(argv, env, **options)
                nursery.cancel_scope.cancel()

            if isinstance(source, DevServer):
                url = await nursery.start(serve_project, source, launch)
            else:
                url = await nursery.start(serve_folder, source) if isinstance(source, Path) else source
            # Its port is another in each launch.
            settings["isFolder"] = not isinstance(source, str)
            nursery.start_soon(run_browser)
            try:
                async with chromium.open_page(ours, size) as devtools:
                    isolation = Isolation(devtools, launch, url if isinstance(source, Path) else None)
                    await _Page(devtools, launch, str(url), settings, adapter, isolation).drive()
            except Failure as failure:
                if failure.code != "browser-closed":
                    raise
            await trio.sleep(EXIT_GRACE)
            nursery.cancel_scope.cancel()
