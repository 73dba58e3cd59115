"""How everything above reaches a game: take a turn, request, release. Only plain data crosses this line."""

from contextlib import AbstractAsyncContextManager
from typing import Any, Literal, Protocol

from msgspec import Raw, Struct

from ..protocol.messages import Hello, LogLine
from ..protocol.steps import Step

State = Literal["absent", "connecting", "live", "lost", "exited"]

BUDGET = 8.0


class Request(Struct):
    """A classic command (`body` has `cmd`) or a query (`body` has `kind`)."""

    body: dict[str, Any]
    changes: bool = False
    # Seconds to wait for the reply; by default, the turn's budget.
    budget: float | None = None
    # A long request also fails after this many seconds without a tick.
    silence: float | None = None


class Status(Struct, omit_defaults=True):
    state: State
    port: int
    dials_in: bool = False
    hello: Hello | None = None
    # The seed of a game that playbridge launched; `None` for one that it attached to.
    seed: int | None = None
    exit_code: int | None = None
    holder: str | None = None
    # What the run was kept from doing outside itself.
    held_back: list[str] = []
    # Why the game cannot be reached, as `Failure.to_json` gives it.
    problem: dict[str, Any] | None = None


class Logs(Struct):
    lines: list[LogLine]
    lost: int
    # What the game's process printed, if playbridge launched it.
    output: list[str]


class Journal(Struct):
    """Every change made to a game since launch, and why a fresh run might not repeat them."""

    steps: list[Step] = []
    obstacle: str | None = None


UNJOURNALLED = Journal(obstacle="a call was cancelled or lost at an unknown frame")


class Turn(Protocol):
    @property
    def hello(self) -> Hello | None:
        """The game's greeting. `None` for a classic game, and for one that we dial and have not asked yet."""
        ...

    @property
    def dials_in(self) -> bool: ...

    async def request(self, request: Request) -> Raw | None:
        """A query's `data`, or a classic command's reply. `None` means that the game greeted and did not run it.

        Any `Failure` says whether the request was sent. Nothing is ever sent twice.
        """

    async def note(self, entry: Journal) -> None:
        """Add to the game's journal."""


class Game(Protocol):
    name: str
    # Texts of the errors that it logs on purpose, from its config.
    expected_errors: tuple[str, ...]

    def turn(
        self, holder: str, *, changes: bool, budget: float = BUDGET, preempt: bool = False
    ) -> AbstractAsyncContextManager[Turn]:
        """Wait for sole use of the game. The wait and the first request share one `budget`; later ones get their own.

        `holder` names the call in other callers' errors. `preempt` ends the current turn and goes first.
        """
        ...

    async def status(self) -> Status: ...

    async def logs(self, tail: int | None = None) -> Logs:
        """The last `tail` lines; or with `None`, those that nobody has been shown."""
        ...

    async def journal(self) -> Journal: ...

    async def stop(self) -> None:
        """End a game that playbridge launched, and return when it is gone. Leaves an attached game alone."""
