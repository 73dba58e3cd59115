"""How one playbridge process asks things of another, over loopback.

The asker opens with the owner's token, and the owner answers with its release. Those two lines never change, so that
any two releases can explain their difference. After them each line is `ID OP BODY`. The owner answers an ask with any
number of `more`, then `done` or `failed`. `cancel` withdraws an ask, and the id 0 wants no answer.
"""

import hmac
import itertools
import logging
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

import trio

from ...protocol.codec import MAX_MESSAGE, Lines, decode, encode
from ...protocol.errors import Failure, Sent, excerpt
from ...protocol.messages import RELEASE
from ..links.connection import RECEIVE_SIZE
from ..system import loopback

HANDSHAKE_TIMEOUT = 5.0
MAX_HANDSHAKE = 256
_NAME = b"playbridge "
_BROKEN = (OSError, trio.ClosedResourceError)

logger = logging.getLogger(__name__)


class _Channel:
    """Lines on a plain socket, which spares every message the task switches of a stream and a writer.

    Sending never waits, so a cancelled sender cannot leave half a line.
    """

    def __init__(self, stream: trio.SocketStream) -> None:
        self._socket = socket.socket(fileno=stream.socket.detach())
        self._socket.setblocking(False)
        self._unsent = bytearray()
        self._full = trio.Event()

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            trio.lowlevel.notify_closing(self._socket)
            self._socket.close()

    def send(self, number: int, op: bytes, body: bytes = b"") -> None:
        # A game may lay its JSON out over lines; there, a newline is only white space.
        self.send_line(b"%d %b %b" % (number, op, body.replace(b"\n", b" ")))

    def send_line(self, line: bytes) -> None:
        self._unsent += line + b"\n"
        self._flush()

    def _flush(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            self._full.set()
        except OSError:  # the reader meets the same end, and acts on it
            self._unsent.clear()

    async def write(self) -> None:
        """Send what the socket could not take at once."""
        with suppress(*_BROKEN):
            while True:
                await self._full.wait()
                self._full = trio.Event()
                await trio.lowlevel.wait_writable(self._open_socket())
                self._flush()

    def _open_socket(self) -> socket.socket:
        if self._socket.fileno() < 0:
            raise trio.ClosedResourceError
        return self._socket

    async def _receive(self, size: int) -> bytes:
        while True:
            await trio.lowlevel.wait_readable(self._open_socket())
            with suppress(BlockingIOError):
                return self._socket.recv(size)

    async def first_line(self) -> bytes:
        """Nothing follows it until it has been answered. Empty if the peer hung up or said too much."""
        line = b""
        with suppress(*_BROKEN):
            while len(line) < MAX_HANDSHAKE and (data := await self._receive(MAX_HANDSHAKE)):
                if (line := line + data).endswith(b"\n"):
                    return line[:-1]
        return b""

    async def read(self) -> AsyncGenerator[tuple[int, bytes, bytes]]:
        """Each message, until the peer hangs up or sends what is not one."""
        lines = Lines(2 * MAX_MESSAGE)
        with suppress(*_BROKEN, Failure, ValueError):
            while data := await self._receive(RECEIVE_SIZE):
                for line in lines.feed(data):
                    number, op, body = line.split(b" ", 2)
                    yield int(number), op, body


@dataclass
class Ask:
    """One thing that an owner has been asked."""

    number: int
    op: bytes
    body: bytes
    channel: _Channel
    # Cancelled only by the asker's own word, and not by its death.
    withdrawn: trio.CancelScope = field(default_factory=trio.CancelScope)

    def tell(self, body: bytes) -> None:
        """Send news ahead of the answer."""
        self.channel.send(self.number, b"more", body)


Service = Callable[[Ask], Awaitable[bytes]]


async def serve(stream: trio.SocketStream, token: str, service: Service) -> None:
    """Answer one process until it goes. Nothing that it sends raises from here."""
    channel, offered = _Channel(stream), b""
    asks: dict[int, Ask] = {}

    async def answer(ask: Ask) -> None:
        with ask.withdrawn:
            try:
                reply = b"done", await service(ask)
            except Failure as failure:
                reply = b"failed", encode(failure.to_json())
            if ask.number:
                channel.send(ask.number, *reply)
        asks.pop(ask.number, None)

    try:
        with trio.move_on_after(HANDSHAKE_TIMEOUT):
            offered = await channel.first_line()
        if not hmac.compare_digest(offered, token.encode()):
            return
        channel.send_line(_NAME + RELEASE.encode())
        async with trio.open_nursery() as nursery, aclosing(channel.read()) as messages:
            nursery.start_soon(channel.write)
            async for number, op, body in messages:
                if not number:  # in order, since the asker cannot wait for it
                    await answer(Ask(number, op, body, channel))
                elif op != b"cancel":
                    asks[number] = Ask(number, op, body, channel)
                    nursery.start_soon(answer, asks[number])
                elif number in asks:
                    asks[number].withdrawn.cancel()
                    await trio.lowlevel.checkpoint()  # so that what is asked next finds it over
            nursery.cancel_scope.cancel()
    except Exception:  # one asker's failure must reach neither the others nor the game
        logger.exception("Dropped another playbridge process")
    finally:
        channel.close()


class Owner:
    """Another process, as one that asks of it sees it."""

    def __init__(self, pid: int | None = None, token: str = "", gone: Failure | None = None) -> None:
        self.pid = pid
        self.token = token
        # Why it cannot be asked, if it cannot.
        self.gone = gone
        self._channel: _Channel | None = None
        self._hearers: dict[int, Callable[[bytes | Failure], None]] = {}
        self._numbers = itertools.count(1)

    def __str__(self) -> str:
        return f"playbridge process {self.pid}" if self.pid else "another playbridge process"

    async def dial(self, port: int) -> bool:
        """Whether the owner is on this port and takes the token."""
        try:
            channel = _Channel(await loopback.dial(port))
        except OSError:
            return False
        try:
            channel.send_line(self.token.encode())
            if not (answer := await channel.first_line()).startswith(_NAME):
                return False
            if (release := excerpt(answer.removeprefix(_NAME), 40)) == RELEASE:
                self._channel = channel
            else:
                message = f"The owner, {self}, is release {release}, and this is {RELEASE}."
                hint = "Restart the client that runs the older one; sharing needs the same release in both."
                self.gone = Failure("version-mismatch", message, hint)
            return True
        finally:
            if not self._channel:
                channel.close()

    async def listen(self, farewell: Failure) -> None:
        """Deliver answers until the owner goes. Then every ask, open or later, fails with `farewell`."""
        try:
            if self._channel:
                async with trio.open_nursery() as nursery, aclosing(self._channel.read()) as messages:
                    nursery.start_soon(self._channel.write)
                    async for number, op, body in messages:
                        if hear := (self._hearers.get if op == b"more" else self._hearers.pop)(number, None):
                            hear(Failure.from_json(decode(body)) if op == b"failed" else body)
                    nursery.cancel_scope.cancel()
        finally:
            self.gone = self.gone or farewell
            self.hang_up()
            while self._hearers:
                self._hearers.popitem()[1](_marked(self.gone, "possibly-applied"))

    def hang_up(self) -> None:
        if self._channel:
            self._channel.close()

    def post(self, op: bytes, body: object, hear: Callable[[bytes | Failure], None] | None = None) -> int:
        """Send an ask without waiting. `hear` gets each answer, until the returned number is withdrawn."""
        if self.gone:
            raise _marked(self.gone, "never")
        if len(data := encode(body)) > MAX_MESSAGE:
            raise Failure("too-large", f"The request has over {MAX_MESSAGE:,} bytes.", "Send less.", sent="never")
        assert self._channel
        number = next(self._numbers) if hear else 0
        if hear:
            self._hearers[number] = hear
        self._channel.send(number, op, data)
        return number

    def withdraw(self, number: int) -> None:
        if self._hearers.pop(number, None) and self._channel:
            self._channel.send(number, b"cancel")

    async def ask(self, op: bytes, body: object, budget: float) -> bytes:
        """The answer to one ask, which is sent once at most."""
        answers: list[bytes | Failure] = []
        answered = trio.Event()

        def hear(answer: bytes | Failure) -> None:
            answers.append(answer)
            answered.set()

        await trio.lowlevel.checkpoint_if_cancelled()
        number = self.post(op, body, hear)
        try:
            with trio.move_on_after(budget):
                await answered.wait()
        finally:
            self.withdraw(number)
        if isinstance(answer := answers[0] if answers else self.silence("possibly-applied"), Failure):
            raise answer
        return answer

    def silence(self, sent: Sent | None = None) -> Failure:
        hint = "It may be suspended or at a breakpoint: resume it, or end it so that another process takes over."
        return Failure("owner-unreachable", f"The owner, {self}, does not answer.", hint, sent=sent)


def _marked(failure: Failure, sent: Sent) -> Failure:
    return Failure.from_json(failure.to_json() | {"sent": sent})
