"""`playbridge serve`."""

import argparse
import os
import signal
from contextlib import AsyncExitStack

import trio

from ..bridge.system import loopback
from ..bridge.system.ports import listener_on
from ..bridge.system.tasks import nursery_without_groups
from ..playtest.session.project import Project
from ..protocol.errors import Failure
from ..tools.server.limits import audit
from ..tools.server.mcp_server import build_server
from ..tools.server.stdio import serve_stdio
from ..tools.toolsets import open_hub
from .background import until_idle
from .fakes import attach_fakes, await_fakes
from .options import add_project, add_toolsets
lazy from ..tools.server.http import PATH, serve_http

HTTP_PORT = 17880


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add_toolsets(parser)
    summary = f"serve Streamable HTTP on loopback in place of stdio (default port: {HTTP_PORT}; 0 for any)"
    parser.add_argument("--http", nargs="?", const=HTTP_PORT, type=_port, metavar="PORT", help=summary)
    parser.add_argument("--allow-origin", action="append", default=[], metavar="O", help="let pages from O connect")
    parser.add_argument("--demo", action="store_true", help="attach the fake games")
    parser.add_argument("--background", action="store_true", help=argparse.SUPPRESS)


async def _listen(port: int) -> list[trio.SocketListener]:
    try:
        return await loopback.listen(port)
    except Failure as failure:
        holder = await listener_on(port)
        held = f" Process {holder[0]} ({holder[1]}) holds it." if holder else ""
        raise Failure(failure.code, failure.message + held, "Give --http another port.") from None


async def _serve(options: argparse.Namespace) -> None:
    listeners = [] if options.http is None else await _listen(options.http)
    reason = "idle" if options.background else "stdin closed"
    async with nursery_without_groups() as transport:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals, trio.CancelScope() as life:
            async with AsyncExitStack() as stack:
                if options.demo:
                    project = await stack.enter_async_context(attach_fakes(options.project))
                else:
                    project = Project(options.project)
                hub = await stack.enter_async_context(
                    open_hub(project, options.toolsets, origins=options.allow_origin, background=options.background)
                )
                if options.demo:
                    await await_fakes(hub.games)

                async def talk() -> None:
                    await (until_idle(hub) if options.background else serve_stdio(build_server(hub)))
                    life.cancel()

                if listeners:
                    # Its calls end before the games that they use.
                    calls = await stack.enter_async_context(nursery_without_groups())
                    stack.callback(calls.cancel_scope.cancel)
                    calls.start_soon(serve_http, build_server(hub), listeners)
                    audit("server_start", url=f"http://127.0.0.1:{loopback.port_of(listeners[0])}{PATH}")
                else:
                    transport.start_soon(talk)
                    audit("server_start")
                reason = signal.Signals(await anext(signals)).name
        audit("server_stop", reason=reason)
        # The games are gone. The SDK may have a thread blocked on stdin, which no cancellation reaches.
        os._exit(0)


def run(options: argparse.Namespace) -> int:
    trio.run(_serve, options)
    return 0
