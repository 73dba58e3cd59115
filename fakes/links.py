"""The game's end of one connection."""

import socket
import struct
import sys
from abc import ABC, abstractmethod
from contextlib import suppress

import trio
lazy from trio_websocket import ConnectionClosed, WebSocketConnection

from ..protocol.codec import MAX_REQUEST, Lines
from ..protocol.errors import Failure


class LinkEnded(Exception):
    """The connection has ended, from either side."""


class GameEnd(ABC):
    # Whether it carries envelopes, and not one classic command.
    kept = False

    def __init__(self, stream: trio.SocketStream, *, lines: bool) -> None:
        self._stream = stream
        self._lines = Lines(MAX_REQUEST) if lines else None
        # Cancelled when the link is torn down, after which nothing reads the peer's half of a closing handshake.
        self.closing = trio.CancelScope()

    @abstractmethod
    async def read(self) -> bytes: ...

    @abstractmethod
    async def write(self, data: bytes) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def receive(self) -> list[bytes]:
        """The messages that the next read completes."""
        data = await self.read()
        try:
            return self._lines.feed(data) if self._lines else [data]
        except Failure:
            raise LinkEnded from None

    async def send(self, message: bytes, piece: int | None = None) -> None:
        data = message + b"\n" if self._lines else message
        size = piece if piece and self._lines else max(len(data), 1)
        for start in range(0, max(len(data), 1), size):
            await self.write(data[start : start + size])

    async def abort(self) -> None:
        # Closing with a linger of zero seconds sends a reset.
        with suppress(OSError):
            linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
            self._stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        await self._stream.aclose()


class TcpEnd(GameEnd):
    def __init__(self, stream: trio.SocketStream) -> None:
        super().__init__(stream, lines=True)

    async def read(self) -> bytes:
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            if data := await self._stream.receive_some():
                return data
        raise LinkEnded

    async def write(self, data: bytes) -> None:
        try:
            await self._stream.send_all(data)
        except trio.BrokenResourceError, trio.ClosedResourceError:
            raise LinkEnded from None

    async def close(self) -> None:
        await self._stream.aclose()


class WebSocketEnd(GameEnd):
    kept = True

    def __init__(self, stream: trio.SocketStream, websocket: WebSocketConnection, *, lines: bool) -> None:

        super().__init__(stream, lines=lines)
        self._websocket = websocket

    async def read(self) -> bytes:
        try:
            message = await self._websocket.get_message()
        except ConnectionClosed:
            raise LinkEnded from None
        return message.encode() if isinstance(message, str) else message

    async def write(self, data: bytes) -> None:
        try:
            await self._websocket.send_message(data if self._lines else data.decode(errors="replace"))
        except ConnectionClosed:
            raise LinkEnded from None

    async def close(self) -> None:
        if not self._websocket.closed:
            with self.closing:
                await self._websocket.aclose()
