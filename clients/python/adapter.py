"""What the client needs of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from .logs import Log
from .paths import Path
from .values import Json


class Refusal(Exception):
    """Answers a query with an error, and blames nothing on the game."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Adapter(ABC):
    """A method is called only if the greeting has its capability. One that raises ends its step with `game-error`."""

    log: Log

    @property
    @abstractmethod
    def frame(self) -> int:
        """How many updates have begun."""

    @property
    @abstractmethod
    def state(self) -> Any:
        """The root, as plain data."""

    @property
    @abstractmethod
    def quitting(self) -> bool: ...

    @property
    @abstractmethod
    def commands(self) -> Mapping[str, Callable[..., Any]]:
        """By name. A `call` step passes its `args` as keywords."""

    @abstractmethod
    def greeting(self) -> Json:
        """`engine`, `capabilities`, `inputs`, `size` and `dt`."""

    @abstractmethod
    def update(self) -> None:
        """Run one frame."""

    @abstractmethod
    def key(self, name: str, down: bool) -> Any:
        """Called for changes only, of a key or of a button such as `mouse.left`. Returns the step's result."""

    @abstractmethod
    def key_for(self, trigger: str) -> str | None:
        """The key or input that a classic command's `trigger` means, if any."""

    @abstractmethod
    def may_miss_release(self, name: str) -> bool:
        """False if the game needs no frame between two presses to tell them apart."""

    @abstractmethod
    def move(self, x: float, y: float, *, touch: bool) -> None: ...

    @abstractmethod
    def wheel(self, notches: int) -> None: ...

    @abstractmethod
    def axis(self, name: str, value: float) -> None: ...

    @abstractmethod
    def text(self, character: str) -> None: ...

    @abstractmethod
    def after_set(self, path: Path) -> None: ...

    @abstractmethod
    def screen(self) -> str: ...

    @abstractmethod
    def targets(self) -> list[Json]: ...

    @abstractmethod
    def screenshot(self) -> bytes: ...

    @abstractmethod
    def seed(self, seed: int) -> None: ...

    @abstractmethod
    def restart(self, seed: int) -> None: ...

    @abstractmethod
    def quit(self) -> None: ...

    @abstractmethod
    def query(self, query: Json) -> Any:
        """The `data` for a further kind of query, or `NotImplemented`."""
