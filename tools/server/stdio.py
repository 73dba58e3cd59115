"""MCP over standard input and output."""

import os
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

import trio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...protocol.codec import Lines

MAX_LINE = 128 << 20
# How long replies wait for a client that has closed our input and does not read them.
FAREWELL = 2.0


class _Pipes:
    """The files that the SDK's transport wants, without its threads, which would double a small call's time."""

    def __init__(self, life: trio.CancelScope) -> None:
        self._life = life
        self._input, self._output = os.dup(0), os.dup(1)
        if sys.platform != "win32":
            os.set_blocking(self._input, False)
            os.set_blocking(self._output, False)
        self._backlog = trio.StrictFIFOLock()
        # From here on, a stray print or read misses the wire.
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        lines = Lines(MAX_LINE, "The client")
        while True:
            await trio.lowlevel.wait_readable(self._input)
            if not (data := os.read(self._input, 1 << 16)):
                self._life.deadline = trio.current_time() + FAREWELL
                return
            for line in lines.feed(data):
                yield line.decode(errors="replace")

    def _write_some(self, data: memoryview) -> memoryview:
        try:
            return data[os.write(self._output, data) :]
        except BlockingIOError:
            return data

    async def write(self, text: str) -> None:
        """At once if the pipe has room; else whole and in order, behind others that are waiting."""
        message = memoryview(text.encode())
        rest = message if self._backlog.locked() else self._write_some(message)
        if rest:
            async with self._backlog:
                while rest:
                    await trio.lowlevel.wait_writable(self._output)
                    rest = self._write_some(rest)

    async def flush(self) -> None:
        pass


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def serve_stdio(server: Server[Any]) -> None:
    """Serve until the client closes either pipe."""
    try:
        async with trio.open_nursery() as nursery:
            pipes: Any = None
            if sys.platform != "win32" and _is_pipe(0) and _is_pipe(1):
                pipes = _Pipes(nursery.cancel_scope)
            async with stdio_server(pipes, pipes) as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())
            nursery.cancel_scope.cancel()
    except* ConnectionError:
        pass
