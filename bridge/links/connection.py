"""A kept connection to a game, whatever its transport, and lines over a byte stream."""

from collections import deque
from typing import Protocol

import trio

from ...protocol.codec import Lines
from ...protocol.errors import Failure

RECEIVE_SIZE = 256 << 10


class Closed(Failure):
    """The connection has ended."""

    def __init__(self, how: str, *, reset: bool = False) -> None:
        super().__init__("link-lost", how)
        self.reset = reset


class Connection(Protocol):
    """Carries whole JSON messages. `send` and `receive` raise a `Failure` once it is unusable."""

    async def send(self, message: bytes) -> None: ...

    async def receive(self) -> bytes | str: ...

    async def close(self, *, replaced: bool = False) -> None:
        """Hang up, even when cancelled. `replaced` tells the game not to dial again."""


class LineConnection:
    def __init__(self, stream: trio.abc.Stream, end: bytes = b"\n") -> None:
        self._stream = stream
        self._end = end
        self._lines = Lines(end=end)
        self._ready: deque[bytes] = deque()

    @property
    def partial(self) -> bytes:
        """The start of a line that has not ended."""
        return bytes(self._lines.partial[:1000])

    async def send(self, message: bytes) -> None:
        try:
            await self._stream.send_all(message + self._end)
        except trio.BrokenResourceError, trio.ClosedResourceError:
            raise Closed("The game reset the connection.", reset=True) from None

    async def receive(self) -> bytes:
        while not self._ready:
            try:
                data = await self._stream.receive_some(RECEIVE_SIZE)
            except trio.BrokenResourceError, trio.ClosedResourceError:
                raise Closed("The game reset the connection.", reset=True) from None
            if not data:
                raise Closed("The game closed the connection.")
            self._ready.extend(self._lines.feed(data))
        return self._ready.popleft()

    async def close(self, *, replaced: bool = False) -> None:
        await self._stream.aclose()
