"""The `Game` interface across a relay: the owner's half, then the follower's."""

import os
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import trio
from msgspec import Raw, Struct, structs
from msgspec.json import decode

from ...protocol.codec import encode
from ...protocol.errors import Failure
from ...protocol.messages import Hello
from ..game import BUDGET, UNJOURNALLED, Journal, Logs, Request, Status, Turn
from ..links.websocket import WebSocketLink
from ..supervisor import Supervisor
from .relay import Ask, Owner

# The owner keeps every deadline, and explains it best. A follower gives up this much later, in case it is frozen.
SLACK = 2.0
STOP_BUDGET = 30.0


class _Join(Struct, array_like=True):
    holder: str
    changes: bool
    budget: float
    preempt: bool


class _Seen(Struct, array_like=True):
    """What a turn shows of the game. It is sent when the turn is granted, and again whenever it changes."""

    hello: Hello | None
    dials_in: bool


class _InTurn(Struct, array_like=True):
    turn: int
    request: Request


@dataclass
class _Held:
    ask: Ask
    turn: Turn
    seen: _Seen | None = None
    changed: bool = False

    def show(self) -> None:
        if (seen := _Seen(self.turn.hello, self.turn.dials_in)) != self.seen:
            self.seen = seen
            self.ask.tell(encode(seen))


async def _allow(link: WebSocketLink, origins: list[str]) -> None:
    """Admit a follower's pages too, for as long as it lives."""
    link.origins += origins
    try:
        await trio.sleep_forever()
    finally:
        for origin in origins:
            link.origins.remove(origin)


class GameService:
    """Acts on a game for other processes. A turn is an ask that lasts until its follower withdraws it."""

    def __init__(self, game: Supervisor) -> None:
        self._game = game
        self._held: dict[tuple[object, int], _Held] = {}

    async def __call__(self, ask: Ask) -> bytes:
        match ask.op:
            case b"turn":
                await self._hold(ask, decode(ask.body, type=_Join))
            case b"request":
                return await self._request(ask, decode(ask.body, type=_InTurn))
            case b"note":
                self._game.note(decode(ask.body, type=Journal))
            case b"status":
                return encode(await self._game.status())
            case b"logs":
                return encode(await self._game.logs(decode(ask.body)))
            case b"journal":
                return encode(await self._game.journal())
            case b"stop":
                await self._game.stop()
            case b"allow" if isinstance(link := self._game.link, WebSocketLink):
                await _allow(link, decode(ask.body, type=list[str]))
            case _:
                raise Failure("unsupported", "The owner does not know that request.", "Restart it.", sent="never")
        return b""

    async def _hold(self, ask: Ask, join: _Join) -> None:
        async with self._game.turn(join.holder, changes=join.changes, budget=join.budget, preempt=join.preempt) as turn:
            held = self._held[ask.channel, ask.number] = _Held(ask, turn)
            try:
                held.show()
                await trio.sleep_forever()
            finally:
                del self._held[ask.channel, ask.number]
                if held.changed and not ask.withdrawn.cancel_called:  # its notes may never come
                    self._game.note(UNJOURNALLED)

    async def _request(self, ask: Ask, asked: _InTurn) -> bytes:
        await trio.lowlevel.checkpoint_if_cancelled()
        if not (held := self._held.get((ask.channel, asked.turn))):
            raise Failure("stopped", "Another call ended this one.", "See game_status.", sent="never")
        held.changed |= asked.request.changes
        try:
            return bytes(await held.turn.request(asked.request) or b"")
        finally:
            held.show()


class RemoteGame:
    """A game that another process supervises. `known` is its status until the owner has said more."""

    def __init__(self, name: str, owner: Owner, known: Status) -> None:
        self.name = name
        self.expected_errors: tuple[str, ...] = ()
        self.owner = owner
        self._known = known

    @asynccontextmanager
    async def turn(
        self, holder: str, *, changes: bool, budget: float = BUDGET, preempt: bool = False
    ) -> AsyncGenerator[Turn]:
        turn = _RemoteTurn(self.owner, _Join(f"{holder} in process {os.getpid()}", changes, budget, preempt))
        try:
            await turn.wait()
            with turn.body:
                yield turn
            if turn.body.cancelled_caught and turn.ended:
                raise turn.ended
        finally:
            self.owner.withdraw(turn.number)

    async def status(self) -> Status:
        try:
            self._known = decode(await self.owner.ask(b"status", None, BUDGET), type=Status)
        except Failure as failure:
            if self._known.state != "exited":
                failure.sent = None
                state = "exited" if failure.code == "game-exited" else "lost"
                return structs.replace(self._known, state=state, hello=None, holder=None, problem=failure.to_json())
        return self._known

    async def logs(self, tail: int | None = None) -> Logs:
        try:
            return decode(await self.owner.ask(b"logs", tail, BUDGET), type=Logs)
        except Failure:
            if tail is None:  # these only garnish a reply, which must still tell what its call did
                return Logs([], 0, [])
            raise

    async def journal(self) -> Journal:
        return decode(await self.owner.ask(b"journal", None, BUDGET), type=Journal)

    async def stop(self) -> None:
        await self.owner.ask(b"stop", None, STOP_BUDGET)


class _RemoteTurn:
    def __init__(self, owner: Owner, join: _Join) -> None:
        self.hello: Hello | None = None
        self.dials_in = False
        self.body = trio.CancelScope()
        self.ended: Failure | None = None
        self._owner = owner
        self._budget = join.budget
        self._answered = trio.Event()
        self.number = owner.post(b"turn", join, self._hear)

    def _hear(self, answer: bytes | Failure) -> None:
        if isinstance(answer, bytes):
            self.hello, self.dials_in = structs.astuple(decode(answer, type=_Seen))
        else:
            self.ended = answer
            if not self._owner.gone:  # preempted. With the owner gone, the next request says how far the call got
                self.body.cancel()
        self._answered.set()

    async def wait(self) -> None:
        with trio.move_on_after(self._budget + SLACK):
            await self._answered.wait()
        if failure := self.ended if self._answered.is_set() else self._owner.silence():
            failure.sent = "never"
            raise failure

    async def request(self, request: Request) -> Raw | None:
        budget = (request.budget or self._budget) + SLACK
        try:
            data = await self._owner.ask(b"request", _InTurn(self.number, request), budget)
        except trio.Cancelled:
            if request.changes:  # the game may have answered, so that the owner saw nothing amiss
                await self.note(UNJOURNALLED)
            raise
        return Raw(data) if data else None

    async def note(self, entry: Journal) -> None:
        with suppress(Failure):  # the journal has gone with its owner
            self._owner.post(b"note", entry)
