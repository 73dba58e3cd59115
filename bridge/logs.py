"""Bounded memories of what a game logged and what a process printed."""

from collections import deque
from collections.abc import Callable
from itertools import islice

from msgspec import structs

from ..protocol.errors import excerpt
from ..protocol.messages import LogLine

MAX_OUTPUT = 256 << 10
MAX_LINES = 1000
MAX_LINE = 4000


class Output:
    """The end of a process's output."""

    def __init__(self, hide: Callable[[str], str] = str) -> None:
        self._hide = hide
        self._kept = bytearray()

    def feed(self, data: bytes | bytearray) -> None:
        self._kept += data
        del self._kept[:-MAX_OUTPUT]

    def text(self) -> str:
        return self._hide(self._kept.decode(errors="replace"))

    def tail(self, count: int) -> list[str]:
        """The last lines that are not blank."""
        return [excerpt(line, MAX_LINE) for line in self.text().splitlines() if line.strip()][-count:]


class LogBook:
    """The newest lines that a client sent, with repeats folded and a mark at what has been shown."""

    def __init__(self) -> None:
        self._lines: deque[LogLine] = deque(maxlen=MAX_LINES)
        self._unread = 0
        self._dropped = 0

    def add(self, lines: list[LogLine], dropped: int = 0) -> None:
        self._dropped += dropped
        for line in lines:
            line.text = excerpt(line.text, MAX_LINE)
            last = self._lines[-1] if self._unread else None
            if last and (last.text, last.level) == (line.text, line.level):
                self._lines[-1] = structs.replace(last, count=last.count + line.count)
            else:
                self._lines.append(line)
                self._unread += 1

    def tail(self, count: int) -> list[LogLine]:
        return list(islice(reversed(self._lines), min(count, MAX_LINES)))[::-1]

    def take_unread(self) -> tuple[list[LogLine], int]:
        """The lines since this was last called, and how many of them are lost."""
        lines = self.tail(self._unread)
        lost = self._dropped + self._unread - len(lines)
        self._unread = self._dropped = 0
        return lines, lost
