"""The link to a game that dials our WebSocket."""

import logging
from collections.abc import Collection

import trio
from msgspec import Raw

from ...protocol.errors import Failure
from ...protocol.messages import Hello
from ..calls import Call
from ..system import loopback
from ..system.ports import Binder
from .base import Serve
from .connection import Connection
lazy from . import handshake  # its import takes 30 ms, which a server that nobody dials need not pay

logger = logging.getLogger(__name__)


class WebSocketLink:
    dials_in = True
    ordered = True

    def __init__(self, port: int, origins: Collection[str] = ()) -> None:
        self.port = port
        # Those of this process, and of each that shares the port through it.
        self.origins = list(origins)
        self.advice = "Open the game with its playbridge client installed, or call game_launch."
        self._binder = Binder()
        self._refusal = ""

    async def run(self, serve: Serve, task_status: trio.TaskStatus[None]) -> None:
        async def accept(stream: trio.SocketStream) -> None:
            await handshake.accept(stream, self.origins, admit, self._refused)

        async def admit(connection: Connection) -> None:
            self._refusal = ""
            await serve(connection)

        listeners = await self._binder.listen(self.port, task_status)
        self.port = loopback.port_of(listeners[0])
        await trio.serve_listeners(accept, listeners)

    def _refused(self, why: str) -> None:
        if why != self._refusal:
            logger.warning("%s", why)
        self._refusal = why

    def absence(self) -> Failure:
        hint = self._refusal or self.advice
        message = f"No game is connected to ws://127.0.0.1:{self.port}."
        details = {"refused": True} if self._refusal else {}
        return self._binder.taken or Failure("no-live-instance", message, hint, sent="never", **details)

    async def exchange(self, call: Call) -> Raw | tuple[Connection, Hello]:
        raise self.absence()
