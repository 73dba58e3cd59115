"""One request's life: queued, perhaps sent, and ended exactly once."""

import trio
from msgspec import Raw

from ..protocol.codec import MAX_REQUEST, encode
from ..protocol.errors import Failure
from .game import Request


class Call:
    def __init__(self, request: Request, deadline: float, epoch: int) -> None:
        self.request = request
        self.deadline = deadline
        # Which of the game's connections this call was meant for.
        self.epoch = epoch
        self.id: str | None = None
        self.sent = False
        # The steps that ticks have reported finished.
        self.progress: int | None = None
        self.done = trio.Event()
        # Cancelled when the call ends, for whatever works on its behalf.
        self.work = trio.CancelScope()
        # When it runs out of time, unless more is heard.
        self.due = deadline
        self._frame = -1
        self._timer = trio.CancelScope()
        self._outcome: Raw | Failure | None = None

    @property
    def wanted(self) -> bool:
        return not self.done.is_set() and trio.current_time() < self.deadline

    def encode(self, message: object) -> bytes:
        if len(data := encode(message)) > MAX_REQUEST:
            raise Failure("too-large", f"The request has over {MAX_REQUEST:,} bytes.", "Send it in parts.")
        return data

    def heard(self, frame: int | None = None) -> None:
        """Restart the limit on silence. A game whose frames go on, however slowly, also gets that much more time."""
        if self.request.silence:
            limit = trio.current_time() + self.request.silence
            if frame is not None and frame > self._frame:
                self._frame, self.deadline = frame, max(self.deadline, limit)
            self._timer.deadline = self.due = min(self.deadline, limit)

    def end(self, outcome: Raw | Failure | None) -> None:
        if not self.done.is_set():
            self._outcome = outcome
            self.done.set()
            self.work.cancel()

    def fail(self, failure: Failure) -> None:
        """End with a failure of the link, which says whether the request got out."""
        details = failure.details | ({} if self.progress is None else {"steps_finished_at_least": self.progress})
        sent = "possibly-applied" if self.sent else "never"
        self.end(Failure(failure.code, failure.message, failure.hint, sent=sent, **details))

    async def wait(self) -> None:
        """Until the call has ended or its time is up."""
        with trio.CancelScope(deadline=self.due) as self._timer:
            await self.done.wait()

    def result(self) -> Raw | None:
        if isinstance(self._outcome, Failure):
            raise self._outcome
        return self._outcome
