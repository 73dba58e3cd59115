"""Keeps a launch from leaving a mark outside itself.

guard.js holds back what a script asks for, in a way that the game can bear. The browser holds back the rest here:
forms, pings, redirected writes, downloads and links that open a window.
"""

from urllib.parse import urlsplit

import trio

from ...bridge.launch import Launch
from .devtools import DevTools, Json
from .script import guard_script

_BINDING = "playbridgeHoldBack"
_READS = ("GET", "HEAD", "OPTIONS")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def origin_of(url: str) -> str:
    """As a browser spells it, with a WebSocket counted to its server. An address with no server gives its scheme."""
    parts = urlsplit(url)
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    if scheme not in _USUAL_PORTS:
        return f"{scheme}:"
    return f"{scheme}://{parts.netloc.rpartition('@')[2].lower().removesuffix(_USUAL_PORTS[scheme])}"


class Isolation:
    def __init__(self, page: DevTools, launch: Launch, folder_url: str | None) -> None:
        """Our folder server only reads. Any other, the game's own too, may save what it is sent or pass it on."""
        self._page = page
        self._launch = launch
        self._allowed = [origin_of(url) for url in (*launch.game.allow_origins, folder_url) if url]
        self._unguarded: set[str | None] = set()
        self.script = guard_script({"allowed": self._allowed if launch.isolated else None})

    async def prepare(self, session: DevTools, target: Json) -> None:
        """The page itself is given `script` with the client, which must run first."""
        await session.send("Runtime.addBinding", name=_BINDING)
        if target["type"] not in ("page", "iframe"):
            # A worker is not whole until its script has come, and code that runs in it sooner crashes the page.
            self._unguarded.add(session.session)
            await session.send("Debugger.enable")
            await session.send("Debugger.setInstrumentationBreakpoint", instrumentation="beforeScriptExecution")
            return
        await session.send("Page.enable")
        await session.send("Page.setInterceptFileChooserDialog", enabled=True, cancel=True)
        if target["type"] == "iframe":
            await session.send("Page.addScriptToEvaluateOnNewDocument", source=self.script, runImmediately=True)

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        browser, hold_back = self._page.in_session(None), self._launch.hold_back
        context = (await self._page.call("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        with browser.events(
            "Runtime.bindingCalled",
            "Debugger.paused",
            "Fetch.requestPaused",
            "Browser.downloadWillBegin",
            "Page.fileChooserOpened",
            "Page.windowOpen",
        ) as events:
            await browser.call(
                "Browser.setDownloadBehavior", behavior="deny", browserContextId=context, eventsEnabled=True
            )
            if self._launch.isolated:
                await browser.call("Fetch.enable")
            task_status.started()
            async for event in events:
                match event["method"]:
                    case "Fetch.requestPaused":
                        await self._decide(browser, event)
                    case "Debugger.paused" if event["session"] in self._unguarded:
                        await self._guard_worker(browser.in_session(event["session"]))
                    case "Browser.downloadWillBegin":
                        hold_back(f"download {event['suggestedFilename']}")
                    case "Page.fileChooserOpened":
                        hold_back("file picker")
                    case "Page.windowOpen":
                        hold_back(f"pop-up {origin_of(event['url'])}")
                    case "Runtime.bindingCalled" if event["name"] == _BINDING:
                        hold_back(event["payload"])
                    case _:
                        pass

    async def _guard_worker(self, worker: DevTools) -> None:
        self._unguarded.discard(worker.session)
        await worker.send("Runtime.evaluate", expression=self.script, disableBreaks=True)
        await worker.send("Debugger.disable")

    async def _decide(self, browser: DevTools, paused: Json) -> None:
        method, origin = paused["request"]["method"], origin_of(paused["request"]["url"])
        if method in _READS or origin in self._allowed:
            await browser.send("Fetch.continueRequest", requestId=paused["requestId"])
        else:
            self._launch.hold_back(f"{method} {origin}")
            # An aborted navigation leaves the page as it is.
            await browser.send("Fetch.failRequest", requestId=paused["requestId"], errorReason="Aborted")
