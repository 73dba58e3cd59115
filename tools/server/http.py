"""MCP over Streamable HTTP, in the era of handshakes and in the stateless one."""

from contextvars import ContextVar
from typing import Any

import trio
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from ...bridge.system.http import header, refusal, serve_app

PATH = "/mcp"
MAX_BODY = 16 << 20

_plain = ContextVar("plain", default=False)


class _PerRequest:
    """The SDK's `json_response` flag, made to differ from one request to the next.

    A JSON reply is much quicker than an event stream but cannot carry progress, and the SDK takes one or the other
    for all of a session's requests. It tests the flag in the task that serves the request.
    """

    def __bool__(self) -> bool:
        return _plain.get()


def _is_browser(scope: Scope) -> bool:
    # Some clients give the server's own address as their origin. No page can, since none is served from here.
    return header(scope, b"origin") not in (None, f"http://{header(scope, b'host')}")


def _no_header_arguments(tool: str) -> None:
    """No tool takes arguments from headers. The SDK would list all the tools on each call to find that out."""


async def serve_http(server: Server[Any], listeners: list[trio.SocketListener]) -> None:
    """Serve until cancelled."""
    server.get_tool_input_schema = _no_header_arguments
    per_request: Any = _PerRequest()
    sessions = StreamableHTTPSessionManager(
        server,
        json_response=per_request,
        json_cancel_on_disconnect=True,
        max_request_body_size=MAX_BODY,
        # An agent may be left overnight, and not every client starts a new session when its own has expired.
        session_idle_timeout=7 * 24 * 3600,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def peek() -> Message:
            """The SDK reads the whole body through here before it tests the flag."""
            message = await receive()
            body.extend(message.get("body", b""))
            if message["type"] == "http.request" and not message["more_body"]:
                # A session's own tasks inherit from the request that opens it, and must go on routing progress.
                opens = b'"initialize"' in body
                _plain.set(not opens and b'"progressToken"' not in body)
            return message

        body = bytearray()
        if _is_browser(scope):
            await refusal(403, "Web pages may not use MCP here.")(scope, receive, send)
        elif scope["path"].rstrip("/") != PATH:
            await refusal(404, f"MCP is served at {PATH}.")(scope, receive, send)
        else:
            await sessions.handle_request(scope, peek, send)

    async with sessions.run():
        await serve_app(app, listeners)
