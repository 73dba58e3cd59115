"""What long commands show while they work."""

import shutil
import sys
import time
from types import TracebackType

from ..protocol.errors import printable

# Seconds between lines of progress: rewritten in place on a terminal, and appended in a log.
_ON_TERMINAL, _IN_LOG = 0.1, 10.0


class Console:
    """Results on stdout, under a line of progress on stderr. Leaving its block clears that line."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown = time.monotonic()

    def progress(self, message: str) -> None:
        if (now := time.monotonic()) - self._shown >= (_ON_TERMINAL if self._terminal else _IN_LOG):
            self._shown = now
            self._status(printable(message))

    def say(self, *lines: str) -> None:
        self.clear()
        print(*map(printable, lines), sep="\n", flush=True)

    def clear(self) -> None:
        if self._terminal:
            self._status("")

    def _status(self, text: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        sys.stderr.write(f"\r{text[:width]:<{width}}\r" if self._terminal else text + "\n")
        sys.stderr.flush()

    def __enter__(self) -> Console:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.clear()
