"""Following a path into plain data."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from .values import Json, is_list, is_object

Path = tuple[str | int, ...]

MAX_NAMES = 200

_INDEX = re.compile(r"[0-9]{1,15}")


class NoPath(LookupError):
    def __init__(self, path: Sequence[str | int], **missing: Any) -> None:
        self.path: Path = tuple(path)
        # Where it stopped resolving and what was there, as a reading has it.
        self.missing: Json = missing


def locate(root: Any, path: Sequence[str | int]) -> tuple[Any, str | int]:
    """The container and key of a non-empty path, or `NoPath`."""
    holder, key = [root], 0
    for depth, segment in enumerate(path):
        holder: Any = holder[key]
        key: Any
        if is_object(holder):
            key = str(segment)
            if key not in holder:
                raise NoPath(path, depth=depth, names=sorted(islice(holder, MAX_NAMES)))
        elif is_list(holder):
            key = int(segment) if _INDEX.fullmatch(str(segment)) else len(holder)
            if key >= len(holder):
                raise NoPath(path, depth=depth, length=len(holder))
        else:
            raise NoPath(path, depth=depth)
    return holder, key


def resolve(root: Any, path: Sequence[str | int]) -> Any:
    """The value at a path, or `NoPath`."""
    holder, key = locate(root, path)
    return holder[key]
