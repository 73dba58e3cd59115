"""For code whose callers catch `Failure`, where nurseries and task groups would wrap it."""

from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager

import trio


@contextmanager
def ungrouped() -> Generator[None]:
    """A lone exception comes out of the block as itself, however many groups it is in."""
    try:
        yield
    except BaseExceptionGroup as group:
        error = _sole(group)
        raise error from error.__cause__


def _sole(group: BaseExceptionGroup[BaseException]) -> BaseException:
    first, *others = group.exceptions
    if others:
        return group
    return _sole(first) if isinstance(first, BaseExceptionGroup) else first  # pyright: ignore[reportUnknownArgumentType]


@asynccontextmanager
async def nursery_without_groups() -> AsyncGenerator[trio.Nursery]:
    with ungrouped():
        async with trio.open_nursery() as nursery:
            yield nursery
