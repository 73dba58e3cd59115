"""One event stream to the app, and the calls that it has yet to answer."""

import math
import os
from datetime import UTC, datetime

import trio
from msgspec import Raw

from ....protocol.codec import encode
from ....protocol.errors import Failure
from .queries import RunTool

API = 1
MAY_APPLY = "The app may have applied the call, or may yet: look at the map before you repeat it."


class Tab:
    def __init__(self, session: str, origin: str | None, api: int, title: str) -> None:
        self.session = session
        self.origin = origin
        self.api = api
        self.title = title
        self.since = datetime.now(UTC)
        self.pending: dict[str, trio.MemorySendChannel[Raw | Failure]] = {}
        self._outbox, self.frames = trio.open_memory_channel[bytes](math.inf)
        self._open = True

    def emit(self, event: str, data: object) -> None:
        if self._open:
            self._outbox.send_nowait(b"event: %b\ndata: %b\n\n" % (event.encode(), encode(data)))

    def check_version(self) -> None:
        if self.api not in (0, API):
            message = f"The app speaks API {self.api}, and playbridge {API}."
            hint = "Update playbridge." if self.api > API else "The app is older: ask the user to reload it."
            raise Failure("version-mismatch", message, hint, sent="never")

    async def call(self, run: RunTool) -> Raw:
        # Random, because after a takeover the page still posts results for the last owner's calls.
        call_id = os.urandom(8).hex()
        self.pending[call_id], outcomes = trio.open_memory_channel[Raw | Failure](1)
        client = run.agent and {"name": run.agent.name, "version": run.agent.version}
        self.emit("call", {"id": call_id, "tool": run.tool, "args": run.args, "client": client})
        try:
            outcome = await outcomes.receive()
        finally:
            if self.pending.pop(call_id, None):
                self.emit("cancel", {"id": call_id})
        if isinstance(outcome, Failure):
            raise outcome
        return outcome

    def answer(self, call_id: str, outcome: Raw | Failure) -> bool:
        """Whether the call was still awaited."""
        if waiting := self.pending.pop(call_id, None):
            waiting.send_nowait(outcome)
        return waiting is not None

    def close(self, why: str) -> None:
        """End the stream once what was emitted has gone out."""
        self._open = False
        self._outbox.close()
        for call_id in list(self.pending):
            self.answer(call_id, Failure("link-lost", why, MAY_APPLY, sent="possibly-applied"))
