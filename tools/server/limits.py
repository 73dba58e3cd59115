"""The rate limit and the audit line that every tool call passes through."""

import select
import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import trio

from ...bridge.config import positive
from ...protocol.codec import dumps
from ...protocol.errors import Failure


class RateLimit:
    """A sliding window for each tool. Refused calls do not count."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._most = positive(env, "RATE_LIMIT_MAX", 0)
        self._window = positive(env, "RATE_LIMIT_WINDOW_MS", 60_000) / 1000
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)

    def admit(self, tool: str, rate: int) -> None:
        calls, now, most = self._calls[tool], trio.current_time(), self._most or rate
        while calls and calls[0] <= now - self._window:
            calls.popleft()
        if len(calls) >= most:
            hint = f"Try again in {calls[0] + self._window - now:.1f} s, or raise RATE_LIMIT_MAX."
            raise Failure(
                "rate-limited", f"{tool} is limited to {most} calls in {self._window:g} s.", hint, sent="never"
            )
        calls.append(now)


_dropped = 0


def audit(kind: str, **fields: object) -> None:
    """One JSON line on stderr. Callers pass names and codes, never the values of arguments."""
    global _dropped
    with suppress(OSError, ValueError):  # the client has closed our stderr
        # A client that never reads it would block this write, and with it every game and the handling of signals.
        if sys.platform != "win32" and not select.select((), (2,), (), 0)[1]:
            _dropped += 1
            return
        if _dropped:
            fields["linesDropped"], _dropped = _dropped, 0
        sys.stderr.write(dumps({"ts": datetime.now(UTC), "kind": kind, **fields}) + "\n")
