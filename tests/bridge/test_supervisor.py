"""A state machine drives one supervisor, on a mock clock, against connections that it controls."""

import json
import queue
import threading
from dataclasses import dataclass, field

import trio
import trio.testing
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from playbridge.bridge.game import Request
from playbridge.bridge.links.connection import Closed
from playbridge.bridge.supervisor import Supervisor
from playbridge.protocol.errors import Failure


class Peer:
    """One connection, as the game sees it."""

    def __init__(self, machine):
        self.machine = machine
        self.unanswered = []
        self.closed = False
        self.reading = trio.Event()
        self.reading.set()
        self.outgoing, self._incoming = trio.open_memory_channel(1000)

    async def send(self, message):
        message = json.loads(message)
        if "query" in message:
            self.machine.received(self, message)
        await self.reading.wait()

    async def receive(self):
        if (message := await self._incoming.receive()) is None:
            raise Closed("dropped")
        return message

    async def close(self, *, replaced=False):
        self.closed = True


class Listener:
    port, dials_in, ordered = 1, True, True

    async def run(self, serve, task_status):
        async with trio.open_nursery() as nursery:
            self.connect = lambda peer: nursery.start_soon(serve, peer)
            task_status.started()
            await trio.sleep_forever()

    def absence(self):
        return Failure("no-live-instance", "absent", sent="never")

    async def exchange(self, call):
        raise self.absence()


@dataclass
class Caller:
    changes: bool
    budget: float
    joined_on: Peer | None
    deadline: float
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    # The request that it is waiting on, and the connections that its requests went to.
    tag: str | None = None
    peers: set = field(default_factory=set)
    endings: list = field(default_factory=list)


class Supervision(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.clock = trio.testing.MockClock()
        self.callers, self.peers, self.sent, self.faults = [], [], [], []
        started = queue.Queue()
        self.thread = threading.Thread(target=trio.run, args=(self.main, started), kwargs={"clock": self.clock})
        self.thread.start()
        self.token = started.get()

    async def main(self, started):
        self.link = Listener()
        self.supervisor = Supervisor("game", self.link)
        async with trio.open_nursery() as self.nursery:
            await self.nursery.start(self.supervisor.run)
            self.idle_tasks = self.tasks()
            started.put(trio.lowlevel.current_trio_token())

    def tasks(self):
        def below(task):
            return 1 + sum(below(child) for nursery in task.child_nurseries for child in nursery.child_tasks)

        return sum(map(below, self.nursery.child_tasks))

    def do(self, action, *arguments):
        async def settled():
            action(*arguments)
            await trio.testing.wait_all_tasks_blocked()

        trio.from_thread.run(settled, trio_token=self.token)

    def check(self, holds, fault):
        if not holds:
            self.faults.append(fault)

    def received(self, peer, message):
        tag = message["query"]["tag"]
        caller = self.callers[int(tag.split(".")[0])]
        self.check(tag not in self.sent, "sent twice")
        self.check(caller.tag == tag and not caller.endings, "sent after its caller had gone")
        self.check(trio.current_time() < caller.deadline, "sent after it expired")
        caller.peers.add(peer)
        self.check(len(caller.peers) == 1, "a turn spans two connections")
        self.check(not caller.changes or caller.joined_on in (None, peer), "a change went to a newer connection")
        self.check(
            not any(each.peers and not each.endings for each in self.callers if each is not caller), "interleaved"
        )
        self.sent.append(tag)
        peer.unanswered.append(message)

    async def call(self, number, caller, requests, preempt):
        with caller.scope:
            try:
                async with self.supervisor.turn(
                    "call", changes=caller.changes, budget=caller.budget, preempt=preempt
                ) as turn:
                    for index in range(requests):
                        caller.tag = f"{number}.{index}"
                        reply = await turn.request(Request({"kind": "echo", "tag": caller.tag}, caller.changes))
                        self.check(json.loads(bytes(reply)) == caller.tag, "a reply reached the wrong caller")
                        caller.deadline = trio.current_time() + caller.budget
                caller.endings.append("ok")
            except Failure as failure:
                self.check(
                    failure.sent == ("possibly-applied" if caller.tag in self.sent else "never"), failure.to_json()
                )
                caller.endings.append(failure.code)
        if caller.scope.cancelled_caught:
            caller.endings.append("cancelled")

    @property
    def current(self):
        return self.peers[-1] if self.peers and not self.peers[-1].closed else None

    @rule(
        changes=st.booleans(), budget=st.sampled_from([1, 3, 8]), requests=st.integers(1, 3), urgency=st.integers(0, 7)
    )
    def start_a_call(self, changes, budget, requests, urgency):
        self.callers.append(caller := Caller(changes, budget, self.current, self.clock.current_time() + budget))
        self.do(self.nursery.start_soon, self.call, len(self.callers) - 1, caller, requests, urgency == 7)

    @precondition(lambda self: self.callers)
    @rule(which=st.integers(0, 3))
    def cancel(self, which):
        self.do(self.callers[-1 - which % len(self.callers)].scope.cancel)

    @rule(seconds=st.sampled_from([0.5, 1, 3, 8]))
    def let_time_pass(self, seconds):
        self.do(self.clock.jump, seconds)

    @rule(greets=st.booleans())
    def connect(self, greets):
        self.peers.append(peer := Peer(self))
        self.do(self.link.connect, peer)
        if greets:
            self.do(peer.outgoing.send_nowait, b'{"hello":{"playbridge":1}}')

    @precondition(lambda self: self.current)
    @rule(message=st.sampled_from([None, b"null", b"\xff", b'{"id":7}', b'{"id":"0","result":{"ok":true}}']))
    def drop_or_babble(self, message):
        self.do(self.current.outgoing.send_nowait, message)

    @precondition(lambda self: self.current)
    @rule()
    def stop_reading(self):
        self.current.reading = trio.Event()

    @precondition(lambda self: any(peer.unanswered for peer in self.peers))
    @rule(which=st.integers(0, 3), twice=st.booleans())
    def answer_some_request_however_late(self, which, twice):
        waiting = [(peer, message) for peer in self.peers for message in peer.unanswered]
        peer, message = waiting[-1 - which % len(waiting)]
        peer.unanswered.remove(message)
        reply = json.dumps({"id": message["id"], "result": {"ok": True, "data": message["query"]["tag"]}})
        for _ in range(1 + twice):
            self.do(peer.outgoing.send_nowait, reply)

    @invariant()
    def every_call_ends_once_and_by_its_deadline(self):
        assert self.faults == []
        for caller in self.callers:
            assert len(caller.endings) == 1 or (not caller.endings and self.clock.current_time() < caller.deadline)

    @invariant()
    def a_lost_connection_keeps_no_caller_waiting(self):
        assert not any(peer.closed for caller in self.callers if not caller.endings for peer in caller.peers)

    def teardown(self):
        try:
            if self.current:
                self.drop_or_babble(None)
            self.let_time_pass(10)
            self.let_time_pass(10)
            self.every_call_ends_once_and_by_its_deadline()
            assert all(caller.endings for caller in self.callers)
            assert all(peer.closed for peer in self.peers)
            assert self.tasks() == self.idle_tasks
        finally:
            trio.from_thread.run_sync(self.nursery.cancel_scope.cancel, trio_token=self.token)
            self.thread.join()


TestSupervision = Supervision.TestCase
TestSupervision.settings = settings(max_examples=200, stateful_step_count=40)
