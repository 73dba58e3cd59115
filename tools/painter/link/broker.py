"""Where servers' queries meet the tab: which tab is connected, which agents are present, and what is granted."""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, NoReturn

import trio
from msgspec import Raw, structs

from ....bridge.system.ports import Binder
from ....protocol.errors import Failure
from ....protocol.messages import RELEASE
from .queries import Attend, Find, Grant, Grants, Query, RunTool, WatchGrants
from .tab import API, Tab

# The app opens its stream only to a server of this name.
NAME = "game-world-painter-mcp"
# One grant is the rule. More gather only while the outcome of opening a map is unknown.
MAX_GRANTS = 8

logger = logging.getLogger(__name__)


class Broker:
    def __init__(self, port: int, binder: Binder, *, guest: bool) -> None:
        self.port = port
        self.tab: Tab | None = None
        self.grants = Grants()
        # The address of the last page that connected.
        self.app_url: str | None = None
        self._binder = binder
        self._guest = guest
        self._restored = guest
        self._agents: dict[object, dict[str, Any]] = {}
        self._calls = 0
        self._refusal = ""
        self._changed = trio.Event()

    # What the app's routes use.

    def status(self) -> dict[str, Any]:
        tab = self.tab
        app = {"origin": tab.origin, "title": tab.title, "since": tab.since} if tab else {}
        return {
            "name": NAME,
            "version": RELEASE,
            "api": API,
            "port": self.port,
            "app": {"connected": tab is not None, **app},
            "app_url": self.app_url,
            "calls": {"active": len(tab.pending) if tab else 0, "total": self._calls},
            "agents": list(self._agents.values()),
        }

    async def admit(self, tab: Tab) -> None:
        # On `hello` the app tries its folder, once.
        await self._until(lambda: self._restored)
        if self.tab:
            self.tab.emit("replaced", {"reason": "Another tab has connected."})
            self.tab.close("Another tab replaced the one that had this call.")
        self.tab, self._refusal = tab, ""
        tab.emit("hello", self.status())
        self._notify()

    def dismiss(self, tab: Tab) -> None:
        tab.close("The app's tab closed, reloaded or lost its connection.")
        if self.tab is tab:
            self.tab, self._refusal = None, ""

    def granted(self, tab: Tab, root: str) -> Grant | None:
        return next(
            (each for each in reversed(self.grants.held) if (each.root, each.origin) == (root, tab.origin)), None
        )

    def refused(self, why: str) -> None:
        """The app shows no error's text, so the log and the next `no-tab` must."""
        if why != self._refusal:
            logger.warning("%s", why)
        self._refusal = why

    # What servers ask.

    def absence(self) -> Failure:
        if self._binder.taken:
            hint = "Close it, or set another port both in GWP_MCP_PORT and in the app's AI Agent settings."
            return Failure("port-taken", self._binder.taken.message, hint, sent="never")
        hint = (
            "Call open_map or create_map, or ask the user to open the app and turn on AI Agent, "
            f"with the server URL http://127.0.0.1:{self.port}. {self._refusal}"
        )
        known = {"app_url": self.app_url} if self.app_url else {}
        return Failure("no-tab", "No GameWorld Painter tab is connected.", hint.strip(), sent="never", **known)

    async def answer(self, query: Query) -> object:
        match query:
            case RunTool():
                return await self._run(query)
            case Find():
                with trio.move_on_after(query.seconds):
                    await self._until(lambda: self.tab)
                if not self.tab:
                    raise self.absence()
            case Attend():
                await self._attend(query)
            case WatchGrants():
                return await self._watch(query.known)
        return None

    async def _run(self, run: RunTool) -> Raw:
        if run.grant and self._guest:
            message = "The app saves such a map through a server, and this command is about to end."
            hint = "Leave `playbridge serve --http --toolsets painter` running in another terminal."
            raise Failure("no-server", message, hint, sent="never")
        if not (tab := self.tab):
            raise self.absence()
        tab.check_version()
        self._calls += 1
        return await (
            self._open(tab, run, structs.replace(run.grant, origin=tab.origin)) if run.grant else tab.call(run)
        )

    async def _open(self, tab: Tab, run: RunTool, grant: Grant) -> Raw:
        """A call that opens a map. The page first saves the one it has, so that grant ends only on success.

        If the call is cancelled or lost the page may have either map open, and both grants stay.
        """
        earlier = self.grants.held
        self._hold([*earlier, grant][-MAX_GRANTS:])
        try:
            result = await tab.call(run)
        except Failure as failure:
            if failure.sent is None:
                self._hold(each for each in self.grants.held if each is not grant)
            raise
        later = [each for each in self.grants.held if not any(each is old for old in (*earlier, grant))]
        self._hold([structs.replace(grant, new=False), *later])
        return result

    def _hold(self, grants: Iterable[Grant]) -> None:
        self.grants = Grants(max(time.time_ns(), self.grants.revision + 1), tuple(grants))
        self._notify()

    async def _watch(self, known: Grants) -> Grants:
        if known.revision > self.grants.revision:
            self.grants = known
            self._tell("hello")  # a tab that beat this server here tries its folder again
        self._restored = True
        self._notify()
        await self._until(lambda: self.grants.revision > known.revision)
        return self.grants

    async def _attend(self, attend: Attend) -> NoReturn:
        self._agents[key := object()] = structs.asdict(attend.agent) | {"since": datetime.now(UTC)}
        try:
            self._tell("status")
            await trio.sleep_forever()
        finally:
            del self._agents[key]
            self._tell("status")

    def _tell(self, event: str) -> None:
        if self.tab:
            self.tab.emit(event, self.status())

    def _notify(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def _until(self, ready: Callable[[], object]) -> None:
        while not ready():
            await self._changed.wait()
