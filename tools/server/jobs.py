"""Work that outlasts a client's patience, and replies that were too long to show at once."""

import itertools
import math
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import trio
lazy from mcp.server.context import ServerRequestContext

from ...protocol.codec import dumps
from ...protocol.errors import Failure, suggest
from .reply import Rendered, render_failure

# Several clients give up on a call after 60 s, whatever progress they are sent.
PATIENCE = 45.0
PROGRESS_INTERVAL = 1.0
MAX_JOBS = 64
MAX_KEPT = 4
# For how long after its end a job that nobody has collected still answers a repeat of its call.
FRESH = 60.0


type McpRequest = ServerRequestContext[Any]


@dataclass
class Caller:
    """One call, as whoever waits for its work."""

    tool: str
    # `None` for a call from the command line.
    request: McpRequest | None = None
    patience: float = PATIENCE
    # The latest word on long work, for progress notifications and `game_status`.
    doing: str = ""

    def progress(self, message: str) -> None:
        self.doing = message


@dataclass(eq=False)
class Job:
    starter: Caller
    key: Hashable
    # How many changing calls had begun when it did.
    changes: int
    started: float = field(default_factory=trio.current_time)
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    done: trio.Event = field(default_factory=trio.Event)
    result: Rendered | None = None
    ended: float = math.inf
    # Given when the job is first handed to a caller to collect later.
    id: str | None = None
    waiting: int = 0

    def describe(self) -> dict[str, Any]:
        state = "running" if not self.result else "failed" if self.result.error else "done"
        described = {"job": self.id, "tool": self.starter.tool, "state": state}
        if self.result:
            return described
        return described | {"seconds": round(trio.current_time() - self.started), "doing": self.starter.doing or None}


class Jobs:
    def __init__(self, nursery: trio.Nursery) -> None:
        self.listed: dict[str, Job] = {}
        self.kept: dict[str, Any] = {}
        self._changes = 0
        self._nursery = nursery
        self._joinable: dict[Hashable, Job] = {}
        self._numbers = itertools.count(1)

    def keep(self, value: Any) -> str:
        """Hold a reply that was cut, for reading in parts."""
        self.kept[name := f"r{next(self._numbers)}"] = value
        if len(self.kept) > MAX_KEPT:
            del self.kept[next(iter(self.kept))]
        return name

    def outdate(self, *, changes: bool) -> None:
        """After a call that may change things, the outcomes of earlier jobs are history."""
        self._changes += changes

    async def run(
        self, caller: Caller, key: Hashable, work: Callable[[], Awaitable[Rendered]], *, changes: bool, joinable: bool
    ) -> Rendered:
        """Do the work, or join the job with the same key, and wait as long as a client will."""
        job = self._joinable.get(key)
        if job and job.result and (job.changes != self._changes or trio.current_time() > job.ended + FRESH):
            self._close(job)
            job = None
        if not job:
            self.outdate(changes=changes)
            job = Job(caller, key, self._changes)
            if joinable:
                self._joinable[key] = job
            self._nursery.start_soon(self._work, job, work)
        return await self.collect(job, caller)

    def named(self, name: str) -> Job:
        if name not in self.listed:
            hint = f"{suggest(name, [*self.listed, *self.kept])} Only the last {MAX_KEPT} cut replies are kept."
            raise Failure("unknown-job", f"There is no job {name!r}.", hint)
        return self.listed[name]

    async def cancel(self, name: str) -> bool:
        """End a job, and return once its work has. False if it had already finished."""
        job = self.named(name)
        job.scope.cancel()
        await job.done.wait()
        self._close(job)
        return job.scope.cancelled_caught

    async def collect(self, job: Job, caller: Caller) -> Rendered:
        job.waiting += 1
        try:
            with trio.move_on_after(caller.patience):
                await self._wait(job, caller)
            if job.result:
                self._close(job)
                return job.result
            self._list(job)
            hint = f'It goes on. Collect it with game_status {{"job":"{job.id}"}}, which waits up to {PATIENCE:.0f} s.'
            return Rendered(dumps(job.describe() | {"next": hint}), job=job.id)
        finally:
            job.waiting -= 1
            if not job.waiting and not job.id:  # cancelled, and nobody else can ask for it
                job.scope.cancel()
                self._close(job)

    async def _wait(self, job: Job, caller: Caller) -> None:
        while not job.done.is_set():
            with trio.move_on_after(PROGRESS_INTERVAL) as interval:
                await job.done.wait()
            if interval.cancelled_caught and caller.request:
                seconds = trio.current_time() - job.started
                await caller.request.session.report_progress(seconds, None, job.starter.doing or None)

    async def _work(self, job: Job, work: Callable[[], Awaitable[Rendered]]) -> None:
        with job.scope:
            job.result = await work()
        if not job.result:
            failure = Failure("stopped", f"{job.starter.tool} was cancelled.", "Call it again to start afresh.")
            job.result = render_failure(failure, self.keep)
        job.ended = trio.current_time()
        job.done.set()

    def _list(self, job: Job) -> None:
        job.id = job.id or f"j{next(self._numbers)}"
        self.listed[job.id] = self._joinable[job.key] = job
        for old in [each for each in self.listed.values() if each.result][: -MAX_JOBS or None]:
            self._close(self.listed.pop(old.id or ""))

    def _close(self, job: Job) -> None:
        """From now on, asking for the same thing starts it afresh."""
        if self._joinable.get(job.key) is job:
            del self._joinable[job.key]
