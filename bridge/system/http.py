"""An ASGI app on our loopback listeners, with Hypercorn speaking HTTP."""

import logging
import sys
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...protocol.codec import encode
from ...protocol.errors import excerpt
from .loopback import is_local_host
from .peers import REFUSAL, is_own

logger = logging.getLogger(__name__)


class _Config(Config):
    errorlog = logger
    include_server_header = False
    include_date_header = False
    # Longer than clients keep an idle connection, so that none is closed just as a request sets out on it.
    keep_alive_timeout = 900.0
    keep_alive_max_requests = sys.maxsize
    # Hypercorn never closes a connection whose queue is full, as it is after a large body has been refused unread.
    max_app_queue_size = sys.maxsize


def json_response(value: object, status: int = 200) -> Response:
    return Response(encode(value), status, {"Cache-Control": "no-store"}, "application/json; charset=utf-8")


def refusal(status: int, why: str) -> Response:
    return json_response({"error": why}, status)


def header(scope: Scope, name: bytes) -> str | None:
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == name), None)


async def serve_app(app: ASGIApp, listeners: list[trio.SocketListener]) -> None:
    """Serve this user's requests that name a loopback host, until cancelled. The app gets no lifespan events."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif not scope["state"]["is_own"]:
            await refusal(403, REFUSAL)(scope, receive, send)
        elif not is_local_host(host := header(scope, b"host") or ""):
            await refusal(403, f"Refused the host {excerpt(host)!r}: use 127.0.0.1 or localhost.")(scope, receive, send)
        else:
            await app(scope, receive, send)

    # `hypercorn.trio.serve` would let one connection's failure end them all, and one stalled reader hold up the exit.
    async def connection(stream: Any) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_close_when_cancelled, stream)
                await TCPServer(
                    wrapped, config, context, ConnectionState({"is_own": await is_own(stream)}), stream
                ).run()
                nursery.cancel_scope.cancel()
        except Exception as error:
            logger.debug("Dropped an HTTP peer: %r", error)

    untyped: Any = guarded  # Hypercorn and Starlette spell ASGI's types differently
    wrapped, config, context = ASGIWrapper(untyped), _Config(), WorkerContext(None)
    await trio.serve_listeners(connection, listeners)


async def _close_when_cancelled(stream: trio.SocketStream) -> None:
    """Hypercorn shields its writes, so only closing the socket ends one."""
    try:
        await trio.sleep_forever()
    finally:
        stream.socket.close()
