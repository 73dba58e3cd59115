"""The game's side of PROTOCOL.md. It does no I/O: its owner feeds it messages, and asks it for frames."""

import time
import traceback
from base64 import b64encode
from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol

from .adapter import Adapter, Refusal
from .classic import run_command
from .input import Input
from .play import Cancelled, Frames, Play, readings
from .values import Json, is_object

_TICK_SECONDS = 0.1
# How long a paused game plays before its links are read again.
_SLICE_SECONDS = 0.01
# The capability behind each play command.
_NEEDS = {
    "look": "state",
    "quit": "play",
    **{kind: kind for kind in ("play", "screen", "screenshot", "targets", "seed", "restart")},
}


class Peer(Protocol):
    def reply(self, message: dict[str, Any]) -> None: ...

    def tell(self, message: dict[str, Any]) -> None:
        """Send something that answers no request."""


@dataclass
class _Job:
    peer: Peer
    id: str | None
    frames: Frames
    started: bool = False
    cancelled: bool = False


def _seed_in(query: Json) -> int:
    if not isinstance(seed := query.get("seed"), int):
        raise Refusal("bad-request", "seed must be a whole number")
    return seed


class Client:
    def __init__(self, adapter: Adapter, *, paused: bool = False, launch: str | None = None) -> None:
        self.adapter = adapter
        self.paused = paused
        ours = {"playbridge": 1, "primitives": True, "commands": sorted(adapter.commands), "launch": launch}
        self.hello: Json = {name: value for name, value in (ours | adapter.greeting()).items() if value is not None}
        self._launch = launch
        self._input = Input(adapter)
        self._greeted: list[Peer] = []
        self._jobs: deque[_Job] = deque()
        self._play: Play | None = None
        self._next_tick = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def greet(self, peer: Peer) -> None:
        self._greeted.append(peer)
        peer.tell({"hello": self.hello | {"paused": self.paused}})
        self._flush_logs()

    def _set_paused(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            for peer in self._greeted:
                peer.tell({"hello": self.hello | {"paused": paused}})

    def forget(self, peer: Peer) -> None:
        """A connection has ended."""
        if peer not in self._greeted:
            return
        self._greeted.remove(peer)
        self._jobs = deque(job for job in self._jobs if job.started or job.peer is not peer)
        for job in self._jobs:
            job.cancelled |= job.peer is peer
        self.work()
        if not self._greeted:
            self._input.release_all()
            self.paused &= self._launch is not None

    def receive(self, peer: Peer, message: dict[str, Any]) -> None:
        """Take an envelope or a cancellation."""
        if isinstance(cancel := message.get("cancel"), str):
            for job in self._jobs:
                job.cancelled |= job.peer is peer and job.id == cancel
        elif isinstance(message.get("id"), str):
            self._jobs.append(_Job(peer, message["id"], self._envelope(message["id"], message.get("query"))))
        self.work()

    def receive_classic(self, peer: Peer, request: dict[str, Any]) -> None:
        self._jobs.append(_Job(peer, None, self._classic(request)))
        self.work()

    def work(self) -> None:
        """Run waiting requests in order, until one needs a frame."""
        while self._jobs and not self.adapter.quitting:
            job = self._jobs[0]
            if not job.started:
                job.started = True
                self._next_tick = time.monotonic() + _TICK_SECONDS
                self._resume(None)
            elif job.cancelled:
                self._resume(Cancelled())
            else:
                return

    def advance(self) -> None:
        """One frame, then whatever waited for it."""
        self._frame()
        self.work()
        self._tick()

    def rush(self) -> None:
        """Give waiting requests their frames at full speed, for a moment."""
        end = time.monotonic() + _SLICE_SECONDS
        job = self._jobs[0]
        while self._jobs and self._jobs[0] is job and time.monotonic() < end:
            self._frame()
        self.work()
        self._tick()

    def _frame(self) -> None:
        crash = None
        try:
            self.adapter.update()
        except Exception as error:
            self._log_uncaught()
            crash = error
        if self._jobs:
            self._resume(crash)

    def _log_uncaught(self) -> None:
        self.adapter.log.add(traceback.format_exc(), "uncaught", self.adapter.frame)

    def _resume(self, error: Exception | None) -> None:
        job = self._jobs[0]
        try:
            job.frames.throw(error) if error else next(job.frames)
        except StopIteration as end:
            self._jobs.popleft()
            self._play = None
            self._flush_logs()
            if end.value is not None:
                job.peer.reply(end.value)

    def _tick(self) -> None:
        if (now := time.monotonic()) >= self._next_tick:
            self._next_tick = now + _TICK_SECONDS
            self._flush_logs()
            if self._play:
                self._jobs[0].peer.tell(
                    {"event": "tick", "frame": self.adapter.frame, "step": len(self._play.finished)}
                )

    def _flush_logs(self) -> None:
        if self._greeted and self.adapter.log.unsent:
            tick = {"event": "tick", "frame": self.adapter.frame, **self.adapter.log.take()}
            for peer in self._greeted:
                peer.tell(tick | ({"step": len(self._play.finished)} if self._play else {}))

    def _envelope(self, id: str, query: Any) -> Frames:
        try:
            if not is_object(query) or not isinstance(query.get("kind"), str):
                raise Refusal("bad-request", "query must be an object with a kind")
            data = yield from self._query(query["kind"], query)
            if data is not NotImplemented:
                return {"id": id, "result": {"ok": True, "data": data}}
            code, message = "unsupported", f"This game has no query {query['kind']!r}."
        except Refusal as refusal:
            code, message = refusal.code, str(refusal)
        except Exception:
            code, message = "game-error", traceback.format_exc()
        return {"id": id, "result": {"ok": False, "error": {"code": code, "message": message}}}

    def _query(self, kind: str, query: Json) -> Frames:
        adapter, capabilities = self.adapter, self.hello["capabilities"]
        if _NEEDS.get(kind) not in capabilities:
            return adapter.query(query)
        match kind:
            case "look":
                return {"frame": adapter.frame, "paused": self.paused, "values": readings(adapter.state, query)}
            case "play":
                self._play = Play(adapter, self._input, query)
                if isinstance(query.get("paused"), bool) and "pause" in capabilities:
                    self._set_paused(query["paused"])
                return (yield from self._play.run()) | {"paused": self.paused}
            case "screen":
                return {"text": adapter.screen()}
            case "targets":
                return {"targets": adapter.targets()}
            case "screenshot":
                return {"image": b64encode(adapter.screenshot()).decode()}
            case "seed":
                adapter.seed(_seed_in(query))
            case "restart":
                adapter.log.take_error()
                adapter.restart(_seed_in(query))
                self._input = Input(adapter)
                self._set_paused(True)
            case _:
                adapter.quit()
        return {}

    def _classic(self, request: Json) -> Frames:
        try:
            return (yield from run_command(self.adapter, self._input, request))
        except Exception as error:
            self._log_uncaught()
            return {"error": str(error)}
