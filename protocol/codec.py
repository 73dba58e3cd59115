"""JSON in and out, and the framing of lines."""

import json
import math
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from ..clients.python.values import is_list as is_list
from ..clients.python.values import is_number as is_number
from ..clients.python.values import is_object as is_object
from .errors import Failure

MAX_MESSAGE = 64 << 20
MAX_REQUEST = 8 << 20
MAX_DEPTH = 200

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def encode(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # Python keeps the bytes of a file name that is not UTF-8 as halves of surrogate pairs
        return _well_formed(msgspec.to_builtins(value))


def _well_formed(value: object) -> bytes:
    """JSON in which each half of a surrogate pair has become U+FFFD."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def dumps(value: object) -> str:
    return encode(value).decode()


def decode(data: bytes | str | msgspec.Raw) -> Any:
    """Parse JSON, or raise `ValueError`. Bad UTF-8 is replaced, not refused."""
    try:
        return _decode(data if isinstance(data, str) else str(data, errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("nested too deeply" if isinstance(error, RecursionError) else str(error)) from None


def _number(text: str) -> float | str:
    if math.isinf(number := float(text)):
        return "Infinity" if number > 0 else "-Infinity"
    return int(text) if text.lstrip("-").isdecimal() else number


def from_game[T](data: bytes | str | msgspec.Raw, decoder: Callable[[Any], T]) -> T:
    """Parse what a game wrote, or raise `ValueError`. One odd value does not cost the whole message.

    Lua passes high bytes unchecked and may write infinity as 1e999, and JavaScript cuts emoji in half. These, and a
    bare NaN, come out as PROTOCOL.md has them in a snapshot.
    """
    try:
        try:
            return decoder(data)
        except msgspec.DecodeError, UnicodeError:
            text = data if isinstance(data, str) else str(data, errors="replace")
            return decoder(_well_formed(json.loads(text, parse_float=_number, parse_int=_number, parse_constant=str)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("nested too deeply" if isinstance(error, RecursionError) else str(error)) from None


def too_deep(value: object, limit: int = MAX_DEPTH) -> bool:
    """Whether containers nest more than `limit` deep."""
    level: list[Any] = [value]
    for _ in range(limit + 1):
        containers: list[Any] = [item for item in level if type(item) in (dict, list)]
        if not containers:
            return False
        level = [item for each in containers for item in (each.values() if is_object(each) else each)]
    return True


class Lines:
    """Splits a byte stream into lines, in time linear in its length."""

    def __init__(self, limit: int = MAX_MESSAGE, sender: str = "The game", *, end: bytes = b"\n") -> None:
        self.partial = bytearray()
        self._limit = limit
        self._sender = sender
        self._end = end

    def feed(self, data: bytes | bytearray) -> list[bytes]:
        *lines, rest = bytes(data).split(self._end)
        if len(self.partial) + len(lines[0] if lines else rest) > self._limit:
            raise Failure(
                "too-large", f"{self._sender} sent a line of over {self._limit:,} bytes.", "Make it send less."
            )
        if lines and self.partial:
            lines[0] = bytes(self.partial + lines[0])
            self.partial.clear()
        self.partial += rest
        return lines
