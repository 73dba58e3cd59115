"""The link to a game that listens: we dial its TCP port."""

import msgspec
import trio
from msgspec import Raw

from ...protocol.codec import from_game
from ...protocol.errors import Failure, excerpt
from ...protocol.messages import BUILT_IN, VERSION, Hello, greeting_in, parse
from ..calls import Call
from ..system import loopback
from .base import Serve
from .connection import Closed, Connection, LineConnection

_raw = msgspec.json.Decoder(Raw).decode


class TcpLink:
    dials_in = False
    ordered = True

    def __init__(self, port: int, password: str = "") -> None:
        self.port = port
        # For a game that we launched, which answers nobody else.
        self.password = password

    async def run(self, serve: Serve, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()

    def absence(self) -> Failure:
        hint = "Start the game with game_launch or defold_run, or from its editor."
        return Failure("no-live-instance", f"bridge unreachable on 127.0.0.1:{self.port}.", hint, sent="never")

    async def exchange(self, call: Call) -> Raw | tuple[Connection, Hello]:
        body = call.request.body
        if "cmd" not in body:
            raise Failure("link-lost", "The game closed the connection.", "Try again.")
        negotiates = body["cmd"] in BUILT_IN
        ours = {"playbridge": VERSION} | ({"password": self.password} if self.password else {})
        line = call.encode(body | ours if negotiates else body)
        try:
            stream = await loopback.dial(self.port)
        except OSError:
            raise self.absence() from None
        connection, hello = LineConnection(stream), None
        try:
            if not call.wanted:
                await trio.sleep_forever()  # its caller is about to find that the time is up
            call.sent = True
            await connection.send(line)
            reply = _classic_reply(line := await connection.receive())
            hello = greeting_in(parse(reply, object, "a command")) if negotiates and b'"hello"' in line else None
            return (connection, hello) if hello else reply
        except Closed as closed:
            hint = "Check the game's log; it may have crashed."
            if closed.reset:
                raise Failure("link-lost", "The bridge connection was reset before a reply.", hint) from None
            got = excerpt(connection.partial)
            raise Failure("link-lost", f"bridge closed before completing a reply (received: {got!r}).", hint) from None
        finally:
            if not hello:
                stream.socket.close()


def _classic_reply(line: bytes) -> Raw:
    """The line, unparsed, if it is one JSON object."""
    try:
        reply = from_game(line, _raw)
        if line.lstrip().startswith(b"{"):
            return reply
        problem = "a non-object reply"
    except ValueError as error:
        problem = f"non-JSON ({error})"
    hint = "A game answers with one JSON object per line. `playbridge doctor` names what is on this port."
    raise Failure("bad-reply", f"bridge sent {problem}: {excerpt(line)}", hint)
