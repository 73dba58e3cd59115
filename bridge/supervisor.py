"""One supervisor per game. It alone touches the link; callers take turns and post to its mailbox."""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Literal

import trio
from msgspec import Raw

from ..protocol.errors import Failure
from ..protocol.messages import Hello
from .calls import Call
from .game import BUDGET, UNJOURNALLED, Journal, Logs, Request, State, Status, Turn
from .links.base import Link
from .links.connection import Connection
from .links.wire import Wire
from .logs import LogBook
from .secrets import Secrets
from .turns import Place, TurnQueue

Event = Literal["start", "answer", "drop", "exit"]

# An event that a state does not list leaves it as it is.
TRANSITIONS: dict[State, dict[Event, State]] = {
    "absent": {"start": "connecting", "answer": "live"},
    "connecting": {"answer": "live", "exit": "exited"},
    "live": {"drop": "lost", "exit": "exited"},
    "lost": {"answer": "live", "exit": "exited"},
    "exited": {},
}

MAX_JOURNAL = 100_000
CLOSE_TIMEOUT = 1.0
GREETING_WAIT = 0.1
# These outlast their connection, as the reason why there is no game.
_CLIENT_FAULTS = ("version-mismatch", "bad-greeting")
_AGAIN = "Look at the game before you repeat anything: ids may have changed."


class Supervisor:
    """A `Game` that something else started. `launcher.Launched` adds a process to it."""

    def __init__(self, name: str, link: Link) -> None:
        self.name = name
        self.expected_errors: tuple[str, ...] = ()
        self.link = link
        self.state: State = "absent"
        self.wire: Wire | None = None
        # Counts lost connections. What was meant for one connection is not sent over the next.
        self.epoch = 0
        self.log = LogBook()
        # Until then, a game that is absent may be an open page that has yet to dial again.
        self.dial_due = -math.inf
        self._secrets: Secrets | None = None
        self._problem: Failure | None = None
        self._journal = Journal(obstacle="playbridge did not launch this game, so its seed and start are unknown")
        self._turns = TurnQueue()
        self._last_turn = -math.inf
        self._mail, self._mailbox = trio.open_memory_channel[Call | tuple[Wire, str]](math.inf)
        self._calls: set[Call] = set()
        self._changed = trio.Event()
        self._gone: Failure | None = None

    @property
    def hello(self) -> Hello | None:
        return self.wire.hello if self.wire else None

    @property
    def idle_seconds(self) -> float:
        return 0 if self._turns.head else trio.current_time() - self._last_turn

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        try:
            async with trio.open_nursery() as nursery:
                await nursery.start(self.link.run, self._serve)
                task_status.started()
                async for item in self._mailbox:
                    if isinstance(item, Call):
                        await self._dispatch(item, nursery)
                    else:
                        await self._write(item[0], trio.current_time() + BUDGET, item[0].cancel, item[1])
        finally:
            self._end(Failure("stopped", f"playbridge let go of {self.name}.", "See game_status."))

    # What callers use: the `Game` interface.

    @asynccontextmanager
    async def turn(
        self, holder: str, *, changes: bool, budget: float = BUDGET, preempt: bool = False
    ) -> AsyncGenerator[Turn]:
        if self.state == "absent":
            await self.await_dial()
        turn = _Turn(self, holder, budget, self.epoch if changes else None)
        if not self.link.ordered:
            yield turn
            return
        if preempt and isinstance(current := self._turns.head, _Turn):
            current.revoke(Failure("stopped", f"{holder} ended this call.", "See game_status."))
        self._turns.join(turn, next_up=preempt)
        try:
            if not turn.granted.is_set():
                await self._wait_for(turn)
            with turn.body:
                yield turn
            if turn.body.cancelled_caught and turn.revoked:
                raise turn.revoked
        finally:
            self._turns.leave(turn)
            self._last_turn = trio.current_time()

    async def await_dial(self) -> None:
        """Until the game has dialled and had time to greet, if it may be about to."""
        if trio.current_time() < self.dial_due:
            with trio.move_on_at(self.dial_due) as wait:
                await self.wait_until(lambda: self.state == "live")
                wait.relative_deadline = GREETING_WAIT
                await self.wait_until(lambda: self.hello)

    async def _wait_for(self, turn: _Turn) -> None:
        with trio.move_on_after(turn.budget):
            await turn.granted.wait()
        if (head := self._turns.head) and head is not turn:
            message = f"bridge timeout after {turn.budget * 1000:.0f}ms: still queued behind {head.holder}."
            raise Failure("busy", message, "Try again when that call has ended.", sent="never")

    async def status(self) -> Status:
        head, problem = self._turns.head, None if self.state == "live" else self._gone or self._absence()
        return Status(
            self.state,
            self.link.port,
            self.link.dials_in,
            self.hello,
            holder=head.holder if head else None,
            problem=problem.to_json() if problem else None,
        )

    async def logs(self, tail: int | None = None) -> Logs:
        return Logs(*self.log.take_unread(), []) if tail is None else Logs(self.log.tail(tail), 0, [])

    async def journal(self) -> Journal:
        return Journal(list(self._journal.steps), self._journal.obstacle)

    async def stop(self) -> None:
        """An attached game is not ours to end."""

    # What a turn uses.

    def note(self, entry: Journal) -> None:
        journal = self._journal
        journal.obstacle = journal.obstacle or entry.obstacle
        if len(journal.steps) + len(entry.steps) > MAX_JOURNAL:
            journal.obstacle = journal.obstacle or f"the run has more than {MAX_JOURNAL:,} steps"
        if not journal.obstacle:
            journal.steps += entry.steps

    async def make(self, call: Call, budget: float) -> Raw | None:
        """Post a call and wait for its end. However it ends, it is not sent afterwards."""
        self._calls.add(call)
        if self._gone:
            call.fail(self._gone)
        else:
            self._mail.send_nowait(call)
        answered = False
        try:
            while not call.done.is_set():
                await call.wait()
                # A shorter limit is a caller's own choice, for a quick guess.
                if call.sent and (call.request.silence or budget) >= BUDGET:
                    await self._wait_while_working(call)
                if not call.done.is_set() and trio.current_time() >= call.due:
                    call.fail(self._timeout(call, budget))
            answered = True
            return call.result()
        except Failure as failure:
            answered = failure.sent is None
            raise
        finally:
            call.end(None)
            self._calls.remove(call)
            if call.id and self.wire and self.wire.pending.pop(call.id, None) and self.wire.hello:
                self._mail.send_nowait((self.wire, call.id))
            if call.sent and call.request.changes and not answered:
                self.note(UNJOURNALLED)

    async def wait_until(self, ready: Callable[[], object]) -> None:
        """Until `ready`, which is asked again after each change of state or greeting."""
        while not ready():
            await self._changed.wait()

    async def _wait_while_working(self, call: Call) -> None:
        """Give an overdue call more time, if the game can be seen to be slow and not stuck."""

    def _timeout(self, call: Call, budget: float) -> Failure:
        silent = trio.current_time() < call.deadline
        waited = f"bridge timeout after {(call.request.silence or 0 if silent else budget) * 1000:.0f}ms"
        if not call.sent:
            return Failure("timeout", f"{waited}: the game took no request.", "Check whether the game is frozen.")
        garbage = (
            f" It did send this, which is not a reply: {self.wire.garbage}" if self.wire and self.wire.garbage else ""
        )
        hint = "It may be frozen, minimised or at a breakpoint. " + _AGAIN
        return Failure("timeout", f"{waited}: no reply; is the game running?{garbage}", hint)

    def _absence(self) -> Failure:
        return self._problem or self.link.absence()

    # The supervisor's own tasks.

    def _move(self, event: Event) -> None:
        self.state = TRANSITIONS[self.state].get(event, self.state)
        self._changed.set()
        self._changed = trio.Event()

    def _end(self, why: Failure) -> None:
        self._gone = self._gone or why
        for call in self._calls:
            call.fail(self._gone)
        self._move("drop")

    async def _dispatch(self, call: Call, nursery: trio.Nursery) -> None:
        if not call.wanted:
            return
        if call.epoch != self.epoch:
            call.fail(Failure("link-lost", "The game's connection ended while this call waited.", _AGAIN))
        elif not self.wire:
            await self._exchange(call, nursery)
        elif "cmd" in call.request.body:
            call.end(None)
        else:
            try:
                await self._write(self.wire, call.deadline, self.wire.send, call)
            except Failure as failure:
                call.fail(failure)

    async def _write(
        self, wire: Wire, deadline: float, write: Callable[..., Awaitable[None]], item: Call | str
    ) -> None:
        """A write is never cancelled with its caller, since half a message would spoil the connection."""
        with trio.move_on_at(deadline) as wire.writing:
            try:
                if wire is self.wire:
                    await write(item)
            except Failure:
                if isinstance(item, Call) and not item.sent:
                    raise
                # Otherwise the connection has ended, which its reader reports.
        if wire.writing.cancelled_caught:
            self._drop(wire, Failure("timeout", "The game stopped reading its connection.", _AGAIN))

    async def _exchange(self, call: Call, nursery: trio.Nursery) -> None:
        with call.work:
            try:
                reply = await self.link.exchange(call)
            except Failure as failure:
                if not self.link.dials_in:  # whatever was on the port before has gone, or has just said so again
                    self._problem = failure if failure.code in _CLIENT_FAULTS else None
                if failure.code == "no-live-instance":
                    self._move("drop")
                    failure = self._absence()
                elif failure.code in ("bad-reply", "bad-greeting"):
                    self._move("drop")
                call.fail(failure)
                return
            if isinstance(reply, Raw):
                self._problem = None
                self._move("answer")
                call.end(reply)
            else:
                nursery.start_soon(self._read, self._adopt(*reply))
                call.end(self._problem)

    async def _serve(self, connection: Connection) -> None:
        await self._read(self._adopt(connection, None))

    def _adopt(self, connection: Connection, hello: Hello | None) -> Wire:
        if self.wire:
            self.wire.replaced = True
            self._drop(self.wire, Failure("link-lost", "A newer connection replaced the game's.", _AGAIN))
        self.wire = Wire(connection, hello, self.log, self._greeted, self._secrets)
        self._problem = hello.mismatch() if hello else None
        self._greeted()
        return self.wire

    def _greeted(self) -> None:
        self._move("answer")

    async def _read(self, wire: Wire) -> None:
        try:
            await wire.read()
        except Failure as failure:
            if failure.code in _CLIENT_FAULTS:
                self._problem = failure
            await self._lose(wire, Failure(failure.code, failure.message, failure.hint or _AGAIN))
        finally:
            self._drop(wire, Failure("link-lost", "The game's connection ended.", _AGAIN))
            with trio.move_on_after(CLOSE_TIMEOUT):
                try:
                    if wire.replaced and wire.hello:
                        with suppress(Failure):
                            await wire.connection.send(b'{"event":"replaced"}')
                finally:
                    await wire.connection.close(replaced=wire.replaced)

    async def _lose(self, wire: Wire, why: Failure) -> None:
        self._drop(wire, why)

    def _drop(self, wire: Wire, why: Failure) -> None:
        if wire is self.wire:
            self.wire = None
            self.epoch += 1
            self._move("drop")
        wire.reading.cancel()
        wire.writing.cancel()
        while wire.pending:
            wire.pending.popitem()[1].fail(why)


class _Turn(Place):
    def __init__(self, supervisor: Supervisor, holder: str, budget: float, epoch: int | None) -> None:
        super().__init__(holder)
        self.budget = budget
        self.body = trio.CancelScope()
        self.revoked: Failure | None = None
        self._supervisor = supervisor
        # A turn that changes the game is tied to the connection it queued for; any other, to the first it uses.
        self._epoch = epoch
        self._since: float | None = trio.current_time()
        self._call: Call | None = None

    @property
    def hello(self) -> Hello | None:
        return self._supervisor.hello

    @property
    def dials_in(self) -> bool:
        return self._supervisor.link.dials_in

    async def request(self, request: Request) -> Raw | None:
        if self._epoch is None:
            self._epoch = self._supervisor.epoch
        budget = request.budget or self.budget
        since, self._since = trio.current_time() if self._since is None else self._since, None
        self._call = Call(request, since + budget, self._epoch)
        if self.revoked:
            self._call.fail(self.revoked)
        try:
            reply = await self._supervisor.make(self._call, budget)
        finally:
            self._call = None
        if request.body.get("kind") == "restart":  # a page restarts by reloading, and the turn follows it
            with trio.move_on_after(budget):
                await self._supervisor.wait_until(lambda: self.hello)
            self._epoch = None
        return reply

    async def note(self, entry: Journal) -> None:
        self._supervisor.note(entry)

    def revoke(self, why: Failure) -> None:
        """Fail the request in flight, so that its caller can say how far it got; else cancel whatever it is doing."""
        self.revoked = why
        if self._call:
            self._call.fail(why)
        else:
            self.body.cancel()
