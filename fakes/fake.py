"""A game that is running on a wire: its clock, its connections, and the handle that tests hold."""

import itertools
import math
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import msgspec
import trio

from ..clients.python.client import Client
from ..protocol.codec import decode
from .faults import Fault
from .game import Game
from .links import GameEnd, LinkEnded

_REMEMBERED_REQUESTS = 100_000
# How long a game that is exiting waits for its last replies to go out.
_FAREWELL_SECONDS = 2

# Whatever in a state is not plain data shows as a label.
_encode = msgspec.json.Encoder(enc_hook=lambda value: f"<{type(value).__name__}>").encode


class Outbox:
    """What a client has yet to send on one link. A classic command's link takes one reply."""

    def __init__(self, link: GameEnd, faults: Callable[[], Fault | None]) -> None:
        self._link = link
        self._next_fault = faults
        self._send, self._receive = trio.open_memory_channel[tuple[bytes, Fault | None]](math.inf)
        self.finished = False

    def reply(self, message: dict[str, Any]) -> None:
        self._put(_encode(message), self._next_fault())
        if not self._link.kept:
            self.finish()

    def tell(self, message: dict[str, Any]) -> None:
        self._put(_encode(message), None)

    def _put(self, data: bytes, fault: Fault | None) -> None:
        if not self.finished:
            self._send.send_nowait((data, fault))

    def finish(self) -> None:
        self.finished = True
        self._send.close()

    async def drain(self) -> None:
        """Send until `finish` has been called and all is out, or the link has ended."""
        with suppress(LinkEnded):
            async for data, fault in self._receive:
                await (fault(self._link, data) if fault else self._link.send(data))


class Fake:
    """The handle on a running fake game."""

    def __init__(
        self, game: Game, client: Client, port: int, fps: float | None, faults: Iterable[Fault | None]
    ) -> None:
        self.client = client
        self.game = game
        self.port = port
        self.fps = fps
        # What the first line of each connection to it must give, if it listens.
        self.password: str | None = None
        # Each reply takes the next of these; `None` behaves well.
        self.faults: Iterator[Fault | None] = iter(faults)
        self.peak_connections = 0
        self.total_connections = 0
        self.replaced = False
        self.exited = False
        self._requests: deque[bytes] = deque(maxlen=_REMEMBERED_REQUESTS)
        self._outboxes: dict[GameEnd, Outbox] = {}
        self._changed = trio.Event()
        self._next_frame = -math.inf

    @property
    def requests(self) -> list[Any]:
        """The messages received, oldest first."""
        return [decode(request) for request in self._requests]

    @property
    def connections(self) -> int:
        return len(self._outboxes)

    def forget_requests(self) -> None:
        self._requests.clear()

    def misbehave(self, *faults: Fault | None) -> None:
        """Spoil the next replies, one for each fault."""
        self.faults = itertools.chain(faults, self.faults)

    async def reconnect(self) -> None:
        """Close every connection. A game that dials then dials again."""
        for link in list(self._outboxes):
            await link.close()

    async def wait_until(self, condition: Callable[[], object]) -> None:
        """Wait for something about the requests, the connections or the game's exit."""
        while not condition():
            await self._changed.wait()

    def note(self, request: bytes) -> None:
        self._requests.append(request)
        self.notify()

    def notify(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    @contextmanager
    def connection(self, link: GameEnd) -> Generator[Outbox]:
        outbox = self._outboxes[link] = Outbox(link, lambda: next(self.faults, None))
        self.total_connections += 1
        self.peak_connections = max(self.peak_connections, self.connections)
        self.notify()
        try:
            yield outbox
        finally:
            outbox.finish()
            link.closing.cancel()
            del self._outboxes[link]
            self.client.forget(outbox)
            self.notify()

    async def next_frame(self) -> None:
        """Sleep until the next frame is due. A late game does not hurry to catch up."""
        if self.fps:
            due = max(self._next_frame, trio.current_time() - 1 / self.fps)
            await trio.sleep_until(due)
            self._next_frame = due + 1 / self.fps

    async def run_frames(self) -> None:
        """Be the game's loop, until it quits and its last replies are out."""
        client = self.client
        while not self.game.quitting:
            if self.fps and not client.paused:
                await self.next_frame()
                if not client.paused and not self.game.quitting:
                    client.advance()
            elif client.busy:
                client.rush()
                await trio.lowlevel.checkpoint()
            else:
                await self._changed.wait()
        for outbox in self._outboxes.values():
            outbox.finish()
        with trio.move_on_after(_FAREWELL_SECONDS):
            await self.wait_until(lambda: not self.connections)

    @asynccontextmanager
    async def lifetime(self) -> AsyncGenerator[trio.Nursery]:
        """A nursery whose tasks end when the body does, and with them the game."""
        try:
            async with trio.open_nursery() as nursery:
                yield nursery
                nursery.cancel_scope.cancel()
        finally:
            self.exited = True
            self.notify()
