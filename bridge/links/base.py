"""What a supervisor needs of a way to a game."""

from collections.abc import Awaitable, Callable
from typing import Protocol

import trio
from msgspec import Raw

from ...protocol.errors import Failure
from ...protocol.messages import Hello
from ..calls import Call
from .connection import Connection

Serve = Callable[[Connection], Awaitable[None]]


class Link(Protocol):
    port: int
    dials_in: bool
    # Whether the game answers one request at a time, so that callers must take turns.
    ordered: bool

    async def run(self, serve: Serve, task_status: trio.TaskStatus[None]) -> None:
        """Hand each connection that arrives to `serve`."""

    async def exchange(self, call: Call) -> Raw | tuple[Connection, Hello]:
        """Make a call while there is no kept connection: a classic reply, or a connection that has greeted."""
        ...

    def absence(self) -> Failure:
        """Why there is no game, and what to do about it."""
        ...
