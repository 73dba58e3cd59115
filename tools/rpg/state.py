"""A game's free-form state: naming a place in it, setting that place, and saying what changed."""

import re
from decimal import Decimal
from typing import Any

from msgspec import Struct

from ...clients.python.paths import NoPath, resolve
from ...protocol.codec import dumps, encode, is_list, is_number, is_object, too_deep
from ...protocol.diff import ABSENT, diff
from ...protocol.errors import Failure, excerpt
from ...protocol.paths import STRING, Path, format_path, parse_path

State = dict[str, Any]

MAX_STATE = 8 << 20
MAX_NESTING = 100
# How far past the end of a list an index may reach.
MAX_HOLES = 1000

_PART = re.compile(rf"\[\s*(?P<quoted>{STRING})\s*\]|\[(?P<bracketed>[^\[\]]*)\]|(?P<bare>[^.\[\]]+)|\.")
_DIGITS = re.compile(r"[0-9]+")


def parse_field(text: str, state: State) -> Path:
    """A path as stories spell it: any key may go unquoted, and `game.` or `state.` may stand for the whole."""

    def quoted(part: re.Match[str]) -> str:
        key = (part["bracketed"] or part["bare"] or "").strip()
        if part["bracketed"] is not None and not key:  # meant as "append", it would replace the whole list
            raise Failure("bad-path", "", "Put an index in the brackets. To add an item, use the list's length.")
        return f"[{part['quoted'] or dumps(key)}]" if part["quoted"] or key else ""

    text = text.strip()
    whole = next((f"{name}." for name in ("game", "state") if text.startswith(f"{name}.") and name not in state), "")
    try:
        return parse_path(_PART.sub(quoted, text.removeprefix(whole)))
    except Failure as failure:
        raise Failure(failure.code, f"{excerpt(text, 80)!r} is not a usable path.", failure.hint) from None


def check_size(size: int) -> int:
    if size > MAX_STATE:
        message = f"The state would have {size:,} bytes; the limit is {MAX_STATE:,}."
        raise Failure("too-large", message, "Set what the story no longer needs to null.")
    return size


def _key(holder: Any, part: str | int, at: list[str | int]) -> str | int:
    if is_object(holder):
        return str(part)
    place = format_path(at)
    if not is_list(holder):
        message = f"{place} is {excerpt(dumps(holder), 40)}, which has nothing inside."
        raise Failure("bad-path", message, f"Set {place} itself to an object or a list.")
    hint = f"Its items count from 0; to add one, set {place}[{len(holder)}]."
    if not _DIGITS.fullmatch(str(part)):
        raise Failure("bad-path", f"{place} is a list, and {excerpt(str(part), 40)!r} is not an index.", hint)
    if int(part) > len(holder) + MAX_HOLES:
        message = f"Index {excerpt(str(part), 40)} is more than {MAX_HOLES:,} past the end of {place}."
        raise Failure("bad-index", message, f"{hint} For numbers as keys, set {place} to {{}} first.")
    return int(part)


def put(state: State, path: Path, value: Any, size: int) -> tuple[Path, Any, int]:
    """Set one place, making what is missing, in time that does not depend on the rest of the state.

    Returns the path in its one true spelling, what was there, and the state's size as JSON, which was `size`.
    After a failure the state may be half changed, and must be dropped.
    """
    if not path:
        raise Failure("bad-path", "The path is empty.", "Name one field, such as characters[0].hp.")
    if len(path) > MAX_NESTING or too_deep(value, MAX_NESTING - len(path)):
        raise Failure("too-deep", f"The state would nest more than {MAX_NESTING} deep.", "Flatten it.")
    holder: Any = state
    old: Any = ABSENT
    at: list[str | int] = []
    for depth, part in enumerate(path, 1):
        key = _key(holder, part, at)
        at.append(key)
        old = holder[key] if (key in holder if isinstance(key, str) else key < len(holder)) else ABSENT
        if depth < len(path) and old is not ABSENT:
            holder = old
            continue
        new: Any = value if depth == len(path) else [] if _DIGITS.fullmatch(str(path[depth])) else {}
        if old is not ABSENT:
            size -= len(encode(old))
        elif isinstance(key, str):
            size += bool(holder) + len(encode(key)) + len(":")
        else:
            size += bool(holder) + (key - len(holder)) * len("null,")
            holder.extend([None] * (key + 1 - len(holder)))
        size += len(encode(new))
        holder[key] = new
        holder = new
    return tuple(at), old, check_size(size)


def value_at(state: State, path: Path) -> Any:
    try:
        return resolve(state, path)
    except NoPath:
        return ABSENT


def text_at(state: State, *path: str | int) -> str:
    """A conventional key's text, or nothing if the game keeps something else there."""
    return excerpt(found, 100) if isinstance(found := value_at(state, path), str) else ""


class Delta(Struct):
    field: str
    label: str
    description: str
    # 1 for more, -1 for less, 0 for neither.
    direction: int = 0

    def __str__(self) -> str:
        return f"{self.label} ({self.field}): {self.description}"


def _label(state: State, path: Path) -> str:
    """`characters[0].hp` as `Aria › hp`: a list's item goes by its name if it has one."""
    words: list[str] = []
    for depth, part in enumerate(path, 1):
        if isinstance(part, str):
            words.append(part)
        else:
            words[-1] = text_at(state, *path[:depth], "name") or f"{words[-1]} {part + 1}"
    return excerpt(" › ".join(words), 100)


def _shown(value: Any) -> str:
    return excerpt(dumps(value), 80)


def describe(state: State, path: Path, old: Any) -> Delta | None:
    """How a place differs now from `old`, if it does."""
    new, amount = value_at(state, path), 0
    if not any(diff(old, new)):
        return None
    if is_number(old) and is_number(new):
        amount = Decimal(str(new)) - Decimal(str(old))
        text = f"{_shown(old)} → {_shown(new)} ({amount:+})"
    elif is_list(old) and is_list(new):
        amount = len(new) - len(old)
        text = f"{abs(amount)} {'added' if amount > 0 else 'removed'}" if amount else "contents changed"
    elif old is ABSENT and isinstance(path[-1], int):
        item = text_at(state, *path, "name") or _shown(new)
        return Delta(excerpt(format_path(path)), _label(state, path[:-1]), f"added {item}", 1)
    elif old is ABSENT or new is ABSENT:
        text = "removed" if new is ABSENT else f"now {_shown(new)}"
    else:
        text = f"{_shown(old)} → {_shown(new)}"
    return Delta(excerpt(format_path(path)), _label(state, path), text, (amount > 0) - (amount < 0))
