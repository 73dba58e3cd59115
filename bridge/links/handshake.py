"""Accepts one game's WebSocket, after checking who is asking."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from http.client import HTTPMessage, parse_headers
from io import BytesIO

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from ...protocol.codec import MAX_MESSAGE, Lines
from ...protocol.errors import Failure, excerpt
from ...protocol.messages import REPLACED_CLOSE_CODE
from ..system.loopback import is_allowed_origin, is_local_host
from ..system.peers import REFUSAL, is_own
from .connection import RECEIVE_SIZE, Closed, Connection

HANDSHAKE_TIMEOUT = 5
_TOO_BIG = 1009

logger = logging.getLogger(__name__)


class SocketConnection:
    """One message per WebSocket message; or, with the subprotocol `binary`, lines in a stream of them."""

    def __init__(self, socket: WebSocketConnection) -> None:
        self._socket = socket
        self._lines = Lines() if socket.subprotocol == "binary" else None
        self._ready: deque[bytes] = deque()

    async def send(self, message: bytes) -> None:
        try:
            await self._socket.send_message(message + b"\n" if self._lines else message.decode())
        except ConnectionClosed:
            raise Closed("The game closed the connection.") from None

    async def receive(self) -> bytes | str:
        while not self._ready:
            try:
                message = await self._socket.get_message()
            except ConnectionClosed as closed:
                if closed.reason and closed.reason.code == _TOO_BIG:
                    text = f"The game sent a message of over {MAX_MESSAGE:,} bytes."
                    raise Failure("too-large", text, "Make it send less.") from None
                raise Closed("The game closed the connection.") from None
            if not self._lines:
                return message
            self._ready.extend(self._lines.feed(message.encode() if isinstance(message, str) else message))
        return self._ready.popleft()

    async def close(self, *, replaced: bool = False) -> None:
        await self._socket.aclose(*((REPLACED_CLOSE_CODE, "replaced") if replaced else (1001, "")))


class _Handshake(trio.abc.ReceiveStream):
    """Keeps the request's headers as they pass, since trio-websocket shows all of them but `Host`."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self._stream = stream
        self._received: bytearray | None = bytearray()

    async def receive_some(self, max_bytes: int | None = None) -> bytes | bytearray:
        data = await self._stream.receive_some(max_bytes)
        if self._received is not None:
            self._received += data
        return data

    async def aclose(self) -> None:
        await self._stream.aclose()

    def take_headers(self) -> HTTPMessage:
        received, self._received = self._received or b"", None
        return parse_headers(BytesIO(received.partition(b"\n")[2]))


def _refusal(headers: HTTPMessage, origins: Collection[str]) -> str | None:
    if not is_local_host(host := headers.get("Host", "")):
        return f"Refused a connection for the host {excerpt(host)!r}: dial 127.0.0.1 or localhost."
    if not is_allowed_origin(origin := headers.get("Origin"), origins):
        return f"Refused a page from {excerpt(origin or '')!r}: if it is your game, pass that to --allow-origin."
    return None


async def accept(
    stream: trio.SocketStream,
    origins: Collection[str],
    serve: Callable[[Connection], Awaitable[None]],
    refused: Callable[[str], None],
) -> None:
    """Shake hands and `serve` the connection. Nothing that the peer sends raises from here."""
    try:
        async with stream, trio.open_nursery() as nursery:
            nursery.cancel_scope.deadline = trio.current_time() + HANDSHAKE_TIMEOUT
            tapped = trio.StapledStream(stream, handshake := _Handshake(stream))
            request = await wrap_server_stream(
                nursery, tapped, max_message_size=MAX_MESSAGE, receive_buffer_size=RECEIVE_SIZE
            )
            with suppress(ConnectionClosed):
                if refusal := _refusal(handshake.take_headers(), origins) if await is_own(stream) else REFUSAL:
                    refused(refusal)
                    await request.reject(403, body=refusal.encode())
                else:
                    subprotocol = "binary" if "binary" in request.proposed_subprotocols else None
                    socket = await request.accept(subprotocol=subprotocol)
                    nursery.cancel_scope.deadline = float("inf")
                    await serve(SocketConnection(socket))
            nursery.cancel_scope.cancel()
    except Exception as error:  # wsproto raises many kinds on a malformed handshake or frame
        logger.warning("Dropped a WebSocket peer: %r", error)
