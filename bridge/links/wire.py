"""The conversation on one kept connection: which reply belongs to which call, the greeting, and ticks."""

import itertools
from collections.abc import Callable
from contextlib import suppress

import msgspec
import trio

from ...protocol.codec import encode, from_game
from ...protocol.errors import Failure, excerpt, foreign_code
from ...protocol.messages import Hello, Incoming, greeting_in
from ..calls import Call
from ..logs import LogBook
from ..secrets import Secrets
from .connection import Connection

_decode = msgspec.json.Decoder(Incoming).decode
_ids = itertools.count(1)

# What to try after a game's own refusal.
_HINTS = {
    "bad-request": "Correct what the message names.",
    "no-live-instance": "Wait until the game has loaded a scene.",
    "not-found": "List what exists first; ids change when a scene reloads.",
    "unknown-component": "Use a component that scene_list_entities shows, or register it in the game.",
    "no-physics-world": "Play one frame first, or load a scene that has physics.",
    "no-actor-system": "This scene has no actors; load one that does.",
    "no-navmesh": "Have the game hand its navmesh to the client.",
    "no-picture": "Play a frame and ask again, or read the state with select.",
    "unsupported": "Install the current client with `playbridge init`.",
}


class Wire:
    def __init__(
        self,
        connection: Connection,
        hello: Hello | None,
        log: LogBook,
        greeted: Callable[[], None],
        secrets: Secrets | None,
    ) -> None:
        self.connection = connection
        self.hello = hello
        self.opened = trio.current_time()
        self.pending: dict[str, Call] = {}
        self.reading = trio.CancelScope()
        self.writing = trio.CancelScope()
        self.replaced = False
        self.closed = False
        # The last message that made no sense, for the error of a call that it may have been meant to answer.
        self.garbage: str | None = None
        self._log = log
        self._greeted = greeted
        self._secrets = secrets

    async def send(self, call: Call) -> None:
        call_id = str(next(_ids))
        message = call.encode({"id": call_id, "query": call.request.body})
        call.id, call.sent, self.garbage = call_id, True, None
        self.pending[call_id] = call
        call.heard()
        await self.connection.send(message)

    async def cancel(self, call_id: str) -> None:
        await self.connection.send(encode({"cancel": call_id}))

    async def read(self) -> None:
        """Route messages until the connection fails or `reading` is cancelled."""
        with self.reading:
            while True:
                if self.hello and (mismatch := self.hello.mismatch()):
                    raise mismatch
                self._route(await self.connection.receive())

    def _route(self, data: bytes | str) -> None:
        if self._secrets:
            data = self._secrets.hide(data) if isinstance(data, str) else self._secrets.hide_bytes(data)
        try:
            message = from_game(data, _decode)
        except ValueError:
            self._refuse(data)
            return
        if message.id is not None:
            if call := self.pending.pop(message.id, None):
                try:
                    call.end(_data_of(message, str(call.request.body.get("kind"))))
                except Failure as failure:
                    call.end(failure)
        elif message.hello:
            self.hello = message.hello
            self._greeted()
        elif message.event == "tick":
            self._log.add(message.logs, message.dropped)
            for call in self.pending.values():
                call.heard(message.frame)
                call.progress = call.progress if message.step is None else message.step
        else:
            self.garbage = excerpt(data)

    def _refuse(self, data: bytes | str) -> None:
        """A malformed message fails the call that it names, if it names one; a malformed greeting, the connection."""
        self.garbage = excerpt(data)
        with suppress(ValueError, TypeError, KeyError):
            message = from_game(data, msgspec.json.decode)
            self.hello = greeting_in(message) or self.hello
            hint = "Check the game's client against PROTOCOL.md."
            self.pending.pop(message["id"]).fail(Failure("bad-reply", f"Malformed reply: {self.garbage}", hint))


def _data_of(message: Incoming, kind: str) -> msgspec.Raw:
    if (result := message.result) is msgspec.UNSET:
        raise Failure("unsupported", f"The game does not know the query {kind}.", _HINTS["unsupported"])
    if result.ok:
        return result.data
    if not result.error:
        raise Failure("bad-reply", f"The game refused {kind} without a reason.", "See game_look with logs.")
    hint = _HINTS.get(result.error.code, "See game_look with logs.")
    raise Failure(foreign_code(result.error.code), excerpt(result.error.message, 2000), hint)
