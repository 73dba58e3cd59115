"""The few parts of the Chrome DevTools Protocol that a launch needs: commands and events for one page."""

import itertools
import json
import math
import socket
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from typing import Any

import trio
from trio_websocket import wrap_client_stream

from ...bridge.links.connection import RECEIVE_SIZE, Connection, LineConnection
from ...bridge.links.handshake import SocketConnection
from ...bridge.system.loopback import dial
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import MAX_MESSAGE, encode
from ...protocol.errors import Failure

Json = dict[str, Any]


class DevTools:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = trio.Lock()
        self._ids = itertools.count()
        self._replies: dict[int, trio.MemorySendChannel[Json]] = {}
        self._listeners: list[tuple[tuple[str, ...], trio.MemorySendChannel[Json]]] = []
        self._closed = False
        # Once a page is attached, commands go to it.
        self.session: str | None = None

    async def call(self, method: str, **params: Any) -> Json:
        number = next(self._ids)
        self._replies[number], reply = trio.open_memory_channel[Json](1)
        message = {"id": number, "method": method, "params": params}
        try:
            if self._closed:
                raise trio.EndOfChannel
            async with self._sending:
                with trio.CancelScope(shield=True):  # half a message would spoil the connection
                    await self._connection.send(encode(message | ({"sessionId": self.session} if self.session else {})))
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
        """These events from now on, each as its parameters plus `method`, until the channel or the browser closes."""
        sender, receiver = trio.open_memory_channel[Json](math.inf)
        self._listeners = [each for each in self._listeners if each[1].statistics().open_receive_channels]
        self._listeners.append((methods, sender))
        if self._closed:
            sender.close()
        return receiver

    async def read(self) -> None:
        with suppress(Failure):
            while True:
                # Not msgspec, which refuses the half of a surrogate pair that a page's strings may hold.
                message: Json = json.loads(await self._connection.receive())
                if reply := self._replies.get(message.get("id", -1)):
                    reply.send_nowait(message)
                for methods, sender in self._listeners:
                    if message.get("method") in methods:
                        with suppress(trio.BrokenResourceError):
                            sender.send_nowait({"method": message["method"], **message["params"]})
        self._closed = True
        for sender in (*self._replies.values(), *(sender for _, sender in self._listeners)):
            sender.close()


@asynccontextmanager
async def open_devtools(endpoint: socket.socket | tuple[int, str]) -> AsyncGenerator[DevTools]:
    """Over our end of the browser's pipe, or its WebSocket's port and path."""
    async with (
        await dial(endpoint[0]) if isinstance(endpoint, tuple) else _stream_on(endpoint) as stream,
        nursery_without_groups() as nursery,
    ):
        if isinstance(endpoint, tuple):
            host, path = f"127.0.0.1:{endpoint[0]}", endpoint[1]
            sizes = {"max_message_size": MAX_MESSAGE, "receive_buffer_size": RECEIVE_SIZE}
            devtools = DevTools(
                SocketConnection(
                    await wrap_client_stream(
                        nursery, stream, host, path, subprotocols=None, extra_headers=None, **sizes
                    )
                )
            )
        else:
            devtools = DevTools(LineConnection(stream, b"\0"))
        nursery.start_soon(devtools.read)
        yield devtools
        nursery.cancel_scope.cancel()


def _stream_on(pipe: socket.socket) -> trio.SocketStream:
    return trio.SocketStream(trio.socket.from_stdlib_socket(pipe))
