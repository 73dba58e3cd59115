"""Locks on files, which the system frees however their holder ends."""

import os
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import trio

RETRY_INTERVAL = 0.02

# Not `filelock`, whose import alone would add 25 ms or more to every start.
if sys.platform == "win32":
    import msvcrt

    _HELD = PermissionError

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    _HELD = BlockingIOError

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or `None` if another has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _lock(descriptor)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, _HELD):
            return None
        raise
    return descriptor


@asynccontextmanager
async def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> AsyncGenerator[None]:
    """Exclude every other holder, in this process or another. `waiting` is called for as long as there is one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while (descriptor := try_lock(path)) is None:
        waiting()
        await trio.sleep(RETRY_INTERVAL)
    try:
        yield
    finally:
        os.close(descriptor)
