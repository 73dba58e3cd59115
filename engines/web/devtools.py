"""The few parts of the Chrome DevTools Protocol that a launch needs: commands, events and sessions."""

import copy
import itertools
import json
import math
import socket
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from typing import Any

import trio

from ...bridge.links.connection import Connection, LineConnection
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import encode
from ...protocol.errors import Failure

Json = dict[str, Any]


class DevTools:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = trio.Lock()
        self._ids = itertools.count()
        self._replies: dict[int, trio.MemorySendChannel[Json]] = {}
        self._listeners: list[tuple[tuple[str, ...], str | None, trio.MemorySendChannel[Json]]] = []
        self._closed = trio.Event()
        # The page, frame or worker that commands go to, or None for the browser.
        self.session: str | None = None

    def in_session(self, session: str | None) -> DevTools:
        """The same connection, with commands going elsewhere."""
        other = copy.copy(self)
        other.session = session
        return other

    async def _write(self, number: int, method: str, params: Json) -> None:
        message = {"id": number, "method": method, "params": params}
        async with self._sending:
            with trio.CancelScope(shield=True):  # half a message would spoil the connection
                await self._connection.send(encode(message | ({"sessionId": self.session} if self.session else {})))

    async def send(self, method: str, **params: Any) -> None:
        """Give a command whose answer does not matter, to a target that may be gone."""
        with suppress(Failure):
            await self._write(next(self._ids), method, params)

    async def call(self, method: str, **params: Any) -> Json:
        number = next(self._ids)
        self._replies[number], reply = trio.open_memory_channel[Json](1)
        try:
            if self._closed.is_set():
                raise trio.EndOfChannel
            await self._write(number, method, params)
            answer = await reply.receive()
        except Failure, trio.EndOfChannel:
            raise Failure("browser-closed", "The browser has closed.", "Start the game with game_launch.") from None
        finally:
            del self._replies[number]
        if "error" in answer:
            message = f"The browser refused {method}: {answer['error']['message']}."
            raise Failure("browser-error", message, "The page may have been loading; try again.")
        return answer["result"]

    async def evaluate(self, expression: str, **options: Any) -> Json:
        """The remote object that an expression gives."""
        return (await self.call("Runtime.evaluate", expression=expression, **options))["result"]

    def events(self, *methods: str) -> trio.MemoryReceiveChannel[Json]:
        """These events from now on, each as its parameters plus `method` and `session`. The browser gets everyone's."""
        sender, receiver = trio.open_memory_channel[Json](math.inf)
        self._listeners[:] = [each for each in self._listeners if each[-1].statistics().open_receive_channels]
        self._listeners.append((methods, self.session, sender))
        if self._closed.is_set():
            sender.close()
        return receiver

    async def read(self) -> None:
        with suppress(Failure):
            while True:
                # Not msgspec, which refuses the half of a surrogate pair that a page's strings may hold.
                message: Json = json.loads(await self._connection.receive())
                if reply := self._replies.get(message.get("id", -1)):
                    reply.send_nowait(message)
                for methods, session, sender in self._listeners:
                    if message.get("method") in methods and session in (None, message.get("sessionId")):
                        with suppress(trio.BrokenResourceError):
                            source = {"method": message["method"], "session": message.get("sessionId")}
                            sender.send_nowait(message["params"] | source)
        self._closed.set()
        for sender in (*self._replies.values(), *(sender for *_, sender in self._listeners)):
            sender.close()


@asynccontextmanager
async def open_devtools(pipe: socket.socket) -> AsyncGenerator[DevTools]:
    async with trio.SocketStream(trio.socket.from_stdlib_socket(pipe)) as stream, nursery_without_groups() as nursery:
        devtools = DevTools(LineConnection(stream, b"\0"))
        nursery.start_soon(devtools.read)
        yield devtools
        nursery.cancel_scope.cancel()
