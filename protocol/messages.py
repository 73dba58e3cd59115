"""The messages of PROTOCOL.md, as types."""

from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from .codec import from_game, is_object
from .errors import Failure, excerpt
from .paths import Missing, Path

RELEASE = "0.1.0"
VERSION = 1
REPLACED_CLOSE_CODE = 4001
# The classic commands that may carry the `playbridge` field. A game's own commands might take it for an option.
BUILT_IN = frozenset({"ping", "screen", "state", "input", "log", "quit"})

T = TypeVar("T")
Length = Annotated[float, Meta(gt=0)]


class Hello(Struct, frozen=True, omit_defaults=True):
    playbridge: int
    engine: str = ""
    capabilities: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    size: tuple[Length, Length] | None = None
    dt: float | None = None
    launch: str | None = None
    inexact: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()
    primitives: bool = False
    paused: bool | None = None

    def mismatch(self) -> Failure | None:
        if self.playbridge == VERSION:
            return None
        message = f"The game's client speaks protocol {self.playbridge}, and this server {VERSION}."
        return Failure("version-mismatch", message, "Run `playbridge init` again, or update playbridge.", sent="never")


class LogLine(Struct, omit_defaults=True):
    text: str
    level: str = "info"
    frame: int | None = None
    count: int = 1


class Problem(Struct):
    code: str
    message: str = ""


class Result(Struct):
    ok: bool
    data: Raw = Raw(b"null")
    error: Problem | None = None


class Incoming(Struct):
    """Anything that a game sends over a kept connection. A result's `data` is left unparsed, for its caller."""

    id: str | None = None
    result: Result | UnsetType = UNSET
    hello: Hello | None = None
    event: str | None = None
    frame: int | None = None
    step: int | None = None
    logs: list[LogLine] = []
    dropped: int = 0


class Reading(Struct, omit_defaults=True):
    value: Any = None
    missing: Missing | None = None


class Watch(Struct):
    """Which paths to read, and how much of each. In a `play`, `each` reads them after every step too."""

    paths: list[Path]
    limit: int = 2000
    width: int = 100
    each: bool = False


class Looked(Struct):
    frame: int | None
    paused: bool
    values: list[Reading]


class StepDone(Struct, omit_defaults=True):
    frame: int | None
    result: Any | UnsetType = UNSET
    values: list[Reading] | None = None


class Involved(Struct):
    path: Path
    value: Any = None


class StepFailure(Struct, omit_defaults=True):
    step: int
    code: str
    message: str = ""
    values: list[Involved] = []
    invariant: int | None = None
    path: Path = ()
    missing: Missing | None = None


class Played(Struct, omit_defaults=True):
    """The reply to `play`. Frames are `None` only where playbridge itself plays a classic game."""

    start: int | None
    frame: int | None
    paused: bool
    steps: list[StepDone]
    before: list[Reading] = []
    after: list[Reading] = []
    failure: StepFailure | None = None


class Screen(Struct):
    text: str


class Target(Struct):
    """Something that a player can read or click, and a point on it."""

    label: str
    x: float
    y: float
    width: float = 0
    height: float = 0


class Targets(Struct):
    targets: list[Target]


class Screenshot(Struct):
    image: bytes


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def parse[T](data: Raw | bytes, shape: type[T], what: str) -> T:
    """A game's answer to `what` as `shape`, or a failure that says how it differs."""
    try:
        return from_game(data, _decoder(shape).decode)
    except ValueError as error:
        raise Failure(
            "bad-reply",
            f"The game's reply to {what} is malformed ({error}): {excerpt(bytes(data))}",
            "Check the game's client against PROTOCOL.md.",
            sent="possibly-applied",
        ) from None


def greeting_in(message: object) -> Hello | None:
    """The greeting, if this is meant as one. Taken for a classic game, a faulty client would seem to obey commands."""
    if not (is_object(message) and is_object(hello := message.get("hello")) and "playbridge" in hello):
        return None
    if isinstance(version := hello["playbridge"], int) and version != VERSION:
        return Hello(version)
    try:
        return msgspec.convert(hello, Hello)
    except msgspec.ValidationError as error:
        problem = f"The game's greeting is malformed: {excerpt(str(error).replace('$.', ''))}."
        raise Failure("bad-greeting", problem, "Check the game's client against PROTOCOL.md.", sent="never") from None
