"""What a tool is: one function and one struct. Its name, description, schema and validation all come from those."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import trio
from msgspec import Struct

from ...playtest.session.games import Games
from ...playtest.session.project import Project
from ...protocol.errors import Failure
from .jobs import PATIENCE, Caller, Jobs
from .reply import Rendered, Reply

# `launches` starts a game that leaves no mark, but may read from the network. `runs` hands control to the user's own
# game or command, which may do anything.
Effect = Literal["reads", "changes", "destroys", "launches", "runs"]
# `long` work goes on as a job when it outlasts the client's patience. `once` work is also shared by callers who ask
# for the same thing while it runs, as two launches of one game should be and two key presses should not.
Duration = Literal["short", "long", "once"]
Handler = Callable[["Context", Any], Awaitable[Rendered | Reply | dict[str, Any] | str]]
H = TypeVar("H", bound=Handler)


class NoArguments(Struct):
    pass


@dataclass(kw_only=True)
class Context(Caller):
    """What a tool may use during one call."""

    games: Games
    jobs: Jobs
    # What toolsets remember between calls, each under its own name.
    memory: dict[str, Any]

    @property
    def project(self) -> Project:
        return self.games.project


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Struct]
    handler: Handler
    effect: Effect
    duration: Duration
    rate: int
    patience: float
    # Whether a failure's `error` is its text, with `code` and `next` beside it, as some replaced tools have it.
    flat_errors: bool
    meta: dict[str, Any] | None


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    description: str
    mime: str
    read: Callable[[], str]
    meta: dict[str, Any] | None = None


@dataclass
class Toolset:
    """A toolset's package offers one of these as `toolset`. It is imported only if it is chosen."""

    # Calls a minute, for each tool.
    rate: int = 600
    # Seconds before long work becomes a job.
    patience: float = PATIENCE
    tools: list[Tool] = field(default_factory=list[Tool])
    resources: list[Resource] = field(default_factory=list[Resource])
    # Runs for the server's life, and reports through `task_status` when the tools may be called.
    run: Callable[[Context, trio.TaskStatus[None]], Awaitable[None]] | None = None
    # Told of a client that lists the tools, which it does before any call.
    meet: Callable[[Context], None] | None = None
    # Sees each failure of any tool, and may add to its `context`.
    annotate: Callable[[Context, Failure], Awaitable[None]] | None = None
    # Sees each JSON reply of a call that succeeded, and returns keys to put at its head.
    remark: Callable[[Context, dict[str, Any]], Awaitable[dict[str, Any]]] | None = None

    def tool(
        self,
        effect: Effect,
        duration: Duration = "short",
        *,
        name: str | None = None,
        flat_errors: bool = False,
        meta: dict[str, Any] | None = None,
    ) -> Callable[[H], H]:
        """Add `async def name(context, arguments: SomeStruct)`, with its docstring as the description."""

        def add(handler: H) -> H:
            arguments = list(inspect.signature(handler).parameters.values())[1].annotation
            description = " ".join((handler.__doc__ or "").split())
            self.tools.append(
                Tool(
                    name or handler.__name__,
                    description,
                    arguments,
                    handler,
                    effect,
                    duration,
                    self.rate,
                    self.patience,
                    flat_errors,
                    meta,
                )
            )
            return handler

        return add
