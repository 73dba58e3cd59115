"""A game that listens for lines on TCP: as a client of ours, or as the classic example bridge."""

import math
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import trio

from ..protocol.codec import MAX_REQUEST, Lines, decode, is_number, is_object, too_deep
from ..protocol.errors import Failure
from ..protocol.messages import VERSION
from .client import client_for
from .fake import Fake, Outbox
from .faults import Fault
from .game import Game
from .links import LinkEnded, TcpEnd

_FIRST_LINE_SECONDS = 5


async def serve_tcp(
    game: Game,
    port: int = 0,
    *,
    host: str = "127.0.0.1",
    classic: bool = False,
    fps: float | None = 60,
    faults: Iterable[Fault | None] = (),
    paused: bool = False,
    launch: str | None = None,
    password: str | None = None,
    task_status: trio.TaskStatus[Fake] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Run a game on a loopback port until it quits. With no `fps`, frames pass only when a request needs them."""
    if host not in ("127.0.0.1", "::1"):
        raise ValueError(f"A fake game listens on 127.0.0.1 or ::1, not {host!r}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=1 if classic else 128) as listener:
        fake = Fake(
            game,
            client_for(game, classic=classic, paused=paused, launch=launch),
            listener.getsockname()[1],
            fps,
            faults,
        )
        fake.password = password
        async with fake.lifetime() as nursery:
            task_status.started(fake)
            if classic:
                await _ExampleBridge(fake, listener).run()
            else:
                nursery.start_soon(_accept, fake, listener, nursery)
                await fake.run_frames()


def _take(listener: socket.socket) -> socket.socket | None:
    listener.setblocking(False)
    try:
        return listener.accept()[0]
    except BlockingIOError, ConnectionError:
        return None


def _link(accepted: socket.socket) -> TcpEnd:
    return TcpEnd(trio.SocketStream(trio.socket.from_stdlib_socket(accepted)))


async def _accept(fake: Fake, listener: socket.socket, nursery: trio.Nursery) -> None:
    while True:
        await trio.lowlevel.wait_readable(listener)
        if accepted := _take(listener):
            nursery.start_soon(_serve, fake, accepted)


async def _serve(fake: Fake, accepted: socket.socket) -> None:
    link = _link(accepted)
    with accepted, fake.connection(link) as outbox:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_read, fake, link, outbox, nursery.cancel_scope)
            await outbox.drain()
            nursery.cancel_scope.cancel()


async def _read(fake: Fake, link: TcpEnd, outbox: Outbox, connection: trio.CancelScope) -> None:
    connection.relative_deadline = _FIRST_LINE_SECONDS
    with suppress(LinkEnded, ValueError):
        while True:
            for line in await link.receive():
                message = decode(line)
                if not is_object(message) or too_deep(message):
                    raise LinkEnded
                if fake.password and not link.kept and message.pop("password", None) != fake.password:
                    raise LinkEnded
                connection.deadline = math.inf
                fake.note(line)
                if link.kept:
                    fake.client.receive(outbox, message)
                elif message.get("playbridge") == VERSION:
                    link.kept = True
                    fake.client.greet(outbox)
                else:
                    fake.client.receive_classic(outbox, message)
                    return
    connection.cancel()


class _ExampleBridge:
    """Each frame does one thing: it tries to accept a connection, or to read a line from the one that it has."""

    def __init__(self, fake: Fake, listener: socket.socket) -> None:
        self._fake = fake
        self._listener = listener

    async def run(self) -> None:
        while not self._fake.game.quitting:
            await self._frame(self._listener)
            accepted = _take(self._listener)
            self._update()
            if accepted:
                with accepted, self._fake.connection(_link(accepted)) as outbox:
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._watch_backlog, accepted)
                        with suppress(OSError, trio.ClosedResourceError, Failure):
                            await self._serve(accepted, outbox)
                        nursery.cancel_scope.cancel()

    async def _watch_backlog(self, accepted: socket.socket) -> None:
        """Count a connection that waits to be accepted while the peer of this one still holds it open."""
        await trio.lowlevel.wait_readable(self._listener)
        try:
            # Unread bytes hide whether an end of stream lies behind them.
            await self._fake.wait_until(lambda: not accepted.recv(1, socket.MSG_PEEK))
        except BlockingIOError:
            self._fake.peak_connections = 2
            self._fake.notify()
        except OSError:
            pass

    async def _frame(self, wanted: socket.socket) -> None:
        # A game with no frame rate has its next frame when there is something to do in it.
        await (self._fake.next_frame() if self._fake.fps else trio.lowlevel.wait_readable(wanted))

    def _update(self) -> None:
        client = self._fake.client
        if self._fake.fps and not client.paused and not client.busy:
            client.advance()
        while client.busy and not self._fake.game.quitting:
            client.advance()

    async def _serve(self, accepted: socket.socket, outbox: Outbox) -> None:
        lines = Lines(MAX_REQUEST)
        waiting: list[bytes] = []
        while not outbox.finished and not self._fake.game.quitting:
            await (self._fake.next_frame() if waiting else self._frame(accepted))
            with suppress(BlockingIOError):
                while not waiting:
                    if not (data := accepted.recv(8192)):
                        return
                    waiting = lines.feed(data)
            if waiting:
                self._run(waiting.pop(0), outbox)
            self._update()
        if outbox.finished:
            # As in the original, the game stands still until every byte is out.
            await outbox.drain()

    def _run(self, line: bytes, outbox: Outbox) -> None:
        try:
            request: Any = decode(line)
        except ValueError:
            outbox.reply({"error": "bad json"})
            return
        self._fake.note(line)
        if request is None or isinstance(request, bool) or is_number(request):
            self._fake.game.print("attempt to index local 'request'", "uncaught")
        else:
            self._fake.client.receive_classic(outbox, request if is_object(request) else {})
