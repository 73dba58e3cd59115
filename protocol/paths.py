"""State paths: `enemies[0].hp`, `flags["a.b"]`, and for reading, a final slice such as `enemies[10:20]`."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from ..clients.python.paths import NoPath, resolve
from ..clients.python.paths import Path as Path
from .codec import decode, dumps, is_list, is_object
from .errors import Failure, excerpt, suggest

MAX_LENGTH = 2000
NAME = r"(?:[^\W\d]|\$)[\w$]*"
STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_SEGMENT = re.compile(rf"\.(?P<key>[\w$]+)|\[\s*(?:(?P<index>[0-9]{{1,15}})|(?P<quoted>{STRING}))\s*\]")
_NAME = re.compile(NAME)
_SLICE = re.compile(r"\[([0-9]{0,15}):([0-9]{0,15})\]\Z")


class Missing(Struct, omit_defaults=True):
    """Where a path stopped resolving, and what was there."""

    depth: int
    names: list[str] | None = None
    length: int | None = None


def no_path(path: Path, missing: Missing) -> Failure:
    parent, rest = path[: missing.depth], path[missing.depth :]
    place = format_path(parent) or "the state"
    if missing.length is not None:
        hint = f"{place} is a list of {missing.length}, counted from 0."
    elif missing.names is not None:
        hint = f"{place} has no such key. {suggest(str(rest[0]) if rest else '', missing.names)}"
    else:
        hint = f"{place} is a plain value, with nothing inside."
    return Failure("no-path", f"{format_path(path)} names nothing.", hint)


def unquote(literal: str) -> str:
    """The text of a quoted string, with JSON's escapes and `\\'`."""
    body = re.sub(r"""\\.|\"""", lambda match: {"\\'": "'", '"': '\\"'}.get(match[0], match[0]), literal[1:-1])
    return decode(f'"{body}"')


def scan_segments(text: str, start: int) -> tuple[list[str | int], int]:
    """The `.key` and `[index]` segments from `start` on, and where they end."""
    segments: list[str | int] = []
    while match := _SEGMENT.match(text, start):
        segments.append(match["key"] or (int(match["index"]) if match["index"] else unquote(match["quoted"])))
        start = match.end()
    return segments, start


def parse_path(text: str) -> Path:
    """The segments of a path. An empty path is the root."""
    bare = text.strip()
    dotted = bare if bare[:1] in ("", "[") else "." + bare
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH} characters")
        segments, end = scan_segments(dotted, 0)
        if end < len(dotted):
            raise ValueError(f"cannot read {excerpt(dotted[end:], 30)!r}")
    except ValueError as error:
        hint = 'Write it like enemies[0].hp, and odd keys like flags["my key"].'
        raise Failure("bad-path", f"{excerpt(text, 80)!r} is not a path: {error}.", hint) from None
    return tuple(segments)


def parse_selection(text: str) -> tuple[Path, slice | None]:
    """A path, and the slice that may end it."""
    if match := _SLICE.search(text):
        return parse_path(text[: match.start()]), slice(int(match[1] or 0), int(match[2]) if match[2] else None)
    return parse_path(text), None


def format_path(path: Sequence[str | int]) -> str:
    parts = (f".{part}" if isinstance(part, str) and _NAME.fullmatch(part) else f"[{dumps(part)}]" for part in path)
    return "".join(parts).removeprefix(".")


def select(root: Any, text: str) -> Any:
    """The value that a user's path names in plain data. A slice takes items, keys or characters."""
    path, part = parse_selection(text)
    try:
        value = resolve(root, path)
    except NoPath as error:
        raise no_path(path, Missing(**error.missing)) from None
    if part is None:
        return value
    if is_object(value):
        return dict(islice(value.items(), part.start, part.stop))
    if is_list(value) or isinstance(value, str):
        return value[part]
    raise Failure("no-path", f"{format_path(path)} is a plain value, which has no slices.", "Leave the slice out.")


def is_constant(name: str | int) -> bool:
    """Whether a name is written as programmers write constants, like `MAX_HP`."""
    return isinstance(name, str) and len(name) > 1 and name.isupper()
