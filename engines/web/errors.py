"""The errors that the client cannot see: in workers, frames and other sites' scripts, and scripts that did not load.

The client cancels each error event that it logs itself, and the browser reports only the others here.
"""

from contextlib import suppress

import trio

from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import dumps
from ...protocol.errors import Failure
from .devtools import DevTools, Json
from .isolation import origin_of

# How long the end of a play waits for scripts on their way, and for a worker that is busy.
PATIENCE = 2.0
_EVENTS = (
    "Runtime.exceptionThrown",
    "Runtime.consoleAPICalled",
    "Runtime.executionContextCreated",
    "Runtime.bindingCalled",
    "Network.requestWillBeSent",
    "Network.responseReceived",
    "Network.loadingFinished",
    "Network.loadingFailed",
    "Target.detachedFromTarget",
)
# A task that waits behind the messages which a frame or worker has been sent.
_NEXT_TASK = """new Promise((resolve) => {
  const { port1, port2 } = new globalThis.MessageChannel();
  port1.onmessage = () => resolve(port1.close());
  port2.postMessage(0);
})"""


def _shown(value: Json) -> str:
    return str(value.get("description", value.get("value", value["type"])))


def _thrown_text(details: Json) -> str:
    text = _shown(details["exception"]) if "exception" in details else details["text"].removeprefix("Uncaught ")
    if "(in promise)" in details["text"]:
        text = f"Unhandled rejection: {text.removeprefix('(in promise) ')}"
    if "\n    at " not in text and details.get("url"):
        text += f"\n    at {details['url']}:{details['lineNumber'] + 1}:{details['columnNumber'] + 1}"
    return "\n".join(line for line in text.split("\n") if "playbridge.js" not in line)


async def _watch_network(session: DevTools) -> None:
    await session.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0, maxPostDataSize=1)


class ErrorWatch:
    def __init__(self, page: DevTools, url: str) -> None:
        self._page = page
        self._url = url
        self._main_frame = ""
        self._main_context = ""
        # The origin of each frame and worker, by session and context.
        self._origins: dict[tuple[str, int], str] = {}
        # The scripts and frames on their way, by request. Each is waited for only once.
        self._loading: dict[str, str] = {}
        self._awaited: set[str] = set()
        # Workers and other sites' frames. One that is busy for good, as a thread pool's are, is waited for only once.
        self._others: dict[str | None, str] = {}
        self._busy: set[str | None] = set()
        self._changed = trio.lowlevel.ParkingLot()
        self._is_starting = False
        self._missing_page: str | None = None

    async def prepare(self, session: DevTools, target: Json) -> None:
        if target["type"] == "page":
            self._main_frame = target["targetId"]
        else:
            self._others[session.session] = target["type"]
            await _watch_network(session)

    async def expect_start(self) -> None:
        """The next page is the one that a launch or a restart asked for."""
        self._is_starting = True
        await _watch_network(self._page)

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        with self._page.in_session(None).events(*_EVENTS) as events:
            task_status.started()
            async with nursery_without_groups() as nursery:
                async for event in events:
                    if event["method"].startswith("Network."):
                        await self._on_network(event)
                    elif event.get("payload") == "errors":
                        nursery.start_soon(self._catch_up, events, nursery)
                    else:
                        await self._on_event(event)
                    self._changed.unpark_all()
                nursery.cancel_scope.cancel()

    async def _tell_client(self, function: str, *arguments: str | None) -> None:
        """What happened before a restart is not told to the page after it."""
        call = f"globalThis.playbridge?.launcher?.{function}?.(...{dumps(arguments)})"
        await self._page.send("Runtime.evaluate", expression=call, uniqueContextId=self._main_context)

    async def _on_event(self, event: Json) -> None:
        session = event["session"]
        match event["method"]:
            case "Runtime.exceptionThrown" if not self._is_passed_up(session, event["exceptionDetails"]):
                details = event["exceptionDetails"]
                origin = self._origins.get((session, details.get("executionContextId")))
                await self._tell_client("log", "uncaught", _thrown_text(details), origin)
            case "Runtime.consoleAPICalled" if event["type"] == "error":
                if (origin := self._origins.get((session, event["executionContextId"]))) is not None:
                    await self._tell_client("log", "error", " ".join(map(_shown, event["args"])), origin)
            case "Runtime.executionContextCreated":
                context = event["context"]
                about = context.get("auxData", {})
                if about.get("isDefault") and about.get("frameId") == self._main_frame:
                    self._main_context = context["uniqueId"]
                    self._origins = {key: origin for key, origin in self._origins.items() if key[0] != session}
                    self._loading.clear()
                else:
                    self._origins[session, context["id"]] = context["origin"]
                    await _watch_network(self._page)
            case "Runtime.bindingCalled" if event["payload"] == "greeted" and not self._origins:
                # The client sees its own window's loads, and each message of its link would come here as well.
                await self._page.send("Network.disable")
            case "Target.detachedFromTarget":
                self._others.pop(event["sessionId"], None)
            case _:
                pass

    def _is_passed_up(self, session: str, details: Json) -> bool:
        """What a worker's running code throws is thrown again in the window that made it, which reports it."""
        return self._others.get(session) == "worker" and "stackTrace" in details and "promise" not in details["text"]

    async def _on_network(self, event: Json) -> None:
        request, has_failed = event["requestId"], False
        is_main_page = event.get("type") == "Document" and event.get("frameId") == self._main_frame
        match event["method"].removeprefix("Network."):
            case "requestWillBeSent" if event.get("type") in ("Script", "Document") and not is_main_page:
                # guard.js reports a worker's own script.
                is_worker = not event["loaderId"] and event["session"] not in self._others
                self._loading[request] = "" if is_worker else event["request"]["url"]
                self._awaited.add(request)
            case "responseReceived" if is_main_page:
                self._on_main_page(event["response"]["url"], event["response"]["status"])
            case "responseReceived":
                has_failed = event["response"]["status"] >= 400
            case "loadingFailed" if not event.get("canceled"):
                has_failed = True
            case "loadingFailed" | "loadingFinished":
                self._loading.pop(request, None)
            case _:
                pass
        if has_failed and (url := self._loading.pop(request, None)):
            await self._tell_client("loadFailed", url)

    def _on_main_page(self, url: str, status: int) -> None:
        is_start, self._is_starting = self._is_starting, False
        if status >= 400 and is_start:
            hint = "Correct `url` in playbridge.toml, or see what its server printed."
            raise Failure("cannot-load", f"The server answered {url} with HTTP {status}.", hint)
        if is_start and origin_of(url) != origin_of(self._url):
            message = f"{self._url} leads on to {url}, and playbridge runs only on the site that the config names."
            raise Failure("cannot-load", message, "Set `url` in playbridge.toml to that address.")
        self._missing_page = url if status >= 400 else None

    async def _catch_up(self, events: trio.MemoryReceiveChannel[Json], nursery: trio.Nursery) -> None:
        """Tell the client once it has every error that has happened so far."""
        with trio.move_on_after(PATIENCE):
            while self._awaited & self._loading.keys():
                await self._changed.park()
        self._awaited.clear()
        asked = self._others.keys() - self._busy
        self._busy |= asked
        for session in asked:
            nursery.start_soon(self._await_idle, session)
        with trio.move_on_after(PATIENCE):
            while asked & self._busy & self._others.keys():
                await self._changed.park()
        if self._missing_page:
            await self._tell_client("loadFailed", self._missing_page)
        with suppress(Failure):
            await self._page.evaluate(_NEXT_TASK, awaitPromise=True)
            while not events.statistics().tasks_waiting_receive:
                await trio.lowlevel.checkpoint()
            await self._tell_client("errorsSent")

    async def _await_idle(self, session: str | None) -> None:
        with suppress(Failure):
            await self._page.in_session(session).evaluate(_NEXT_TASK, awaitPromise=True)
        self._busy.discard(session)
        self._changed.unpark_all()
