"""What a fake game is: rules and state, with no knowledge of any wire."""

import random
from collections.abc import Callable
from typing import Any, TypeVar

from ..clients.python.logs import Log
from ..protocol.paths import Path

F = TypeVar("F", bound=Callable[..., Any])


def command[F: Callable[..., Any]](method: F) -> F:
    """Offer a game's method to `call` steps, which pass their `args` as keywords."""
    method.__dict__["is_command"] = True
    return method


class Game:
    """Subclass this, and write `load` and whichever other hooks the game needs.

    The client announces `pointer` and `touch` given a `size`, and the capability of each hook that is named after one.
    """

    engine = "fake"
    inputs: tuple[str, ...] = ()
    size: tuple[int, int] | None = None
    dt = 1 / 60
    # Whether it takes `axes`, and keys such as `pad.a`.
    gamepad = False
    # False for a game that acts in `key_down` alone, which needs no frame between two presses to tell them apart.
    polls = True
    # The capabilities that `query` adds, and those not to announce although they would hold.
    extra_capabilities: tuple[str, ...] = ()
    withheld_capabilities: tuple[str, ...] = ()

    def __init__(self, seed: int = 0) -> None:
        self.log = Log()
        self.restart(seed)

    def restart(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.frame = 0
        self.held: set[str] = set()
        self.buttons: set[str] = set()
        self.axes: dict[str, float] = {}
        self.pointer: tuple[float, float] = (0, 0)
        self.quitting = False
        self.state = self.load()

    @property
    def commands(self) -> dict[str, Callable[..., Any]]:
        kind = type(self)
        return {name: getattr(self, name) for name in dir(kind) if hasattr(getattr(kind, name), "is_command")}

    def print(self, text: str, level: str = "info") -> None:
        self.log.add(text, level, self.frame)

    def quit(self) -> None:
        """Exit once this frame or step is over."""
        self.quitting = True

    def load(self) -> dict[str, Any]:
        """The state of a fresh launch, as plain data. Draw all random numbers from `self.random`."""
        return {}

    def update(self) -> None:
        """One frame of `dt` seconds. `held`, `buttons` and `pointer` are there to poll."""

    def key_down(self, key: str) -> Any:
        """A key went down. What this returns is the step's result."""

    def click(self, button: str) -> Any:
        """A button went down at `pointer`. What this returns is the step's result."""

    def text(self, character: str) -> None:
        """A character was typed."""

    def wheel(self, notches: int) -> None:
        """The wheel turned, away from the player if positive."""

    def targets(self) -> list[tuple[str, float, float]]:
        """The label and place of each thing that can be clicked."""
        return []

    def after_set(self, path: Path) -> None:
        """A `set` step has replaced the value at this path."""

    def screen(self) -> str:
        """The text that the game shows."""
        return ""

    def screenshot(self) -> bytes:
        """A PNG or JPEG of the window."""
        raise NotImplementedError

    def query(self, query: dict[str, Any]) -> Any:
        """The `data` for a kind of query of the game's own. Raise `Failure` to answer with its code."""
        return NotImplemented
