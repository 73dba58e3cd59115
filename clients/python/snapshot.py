"""Bounded copies of state, which count what they leave out under `$more` and `$rest`."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Any

from .paths import NoPath, Path, resolve
from .values import Json, is_list, is_object

MORE = "$more"
REST = "$rest"
SAME = "$same"
MAX_TEXT = 10_000
_MAX_LEVELS = 100


def omitted(container: dict[str, Any] | list[Any]) -> int:
    """How many entries a container in a snapshot says that it lacks."""
    if is_object(container):
        count = container.get(MORE)
    else:
        last = container[-1] if is_list(container) and container else None
        count = last.get(REST) if is_object(last) else None
    return count if isinstance(count, int) else 0


def snapshot(value: Any, limit: int = 2000, width: int = 100, *, text: int = MAX_TEXT, at: Path | None = None) -> Any:
    """A breadth-first copy with at most `limit` entries, `width` per container and `text` characters per string.

    With `at`, the value is live state at that path, copied as PROTOCOL.md says: keys are sorted, and a container met
    twice becomes `$same`. Without, it is a reply to be shortened: it keeps its order, and its root has no width.
    """
    queue: deque[tuple[Any, Any, Path]] = deque()
    seen: dict[int, Path] = {}

    def copy(item: Any, path: Path) -> Any:
        if isinstance(item, str):
            return item if len(item) <= text else item[:text] + "…"
        if isinstance(item, float) and not math.isfinite(item):
            return "NaN" if math.isnan(item) else "Infinity" if item > 0 else "-Infinity"
        if not (is_object(item) or is_list(item)):
            return item
        if at is not None and seen.setdefault(id(item), path) is not path:
            return {SAME: list(seen[id(item)])}
        target: Any = {} if is_object(item) else []
        queue.append((item, target, path))
        return target

    result = copy(value, at or ())
    while queue:
        source, target, path = queue.popleft()
        before = omitted(source)
        size = len(source) - bool(before)
        shown = min(size, width if path or at is not None else size, limit) if len(path) < _MAX_LEVELS else 0
        limit -= shown
        more = size - shown + before
        if is_object(source):
            keys = (key for key in (source if at is None else sorted(source)) if key != MORE or not before)
            target.update({key: copy(source[key], (*path, key)) for key in islice(keys, shown)})
            if more:
                target[MORE] = more
        else:
            target.extend([copy(source[index], (*path, index)) for index in range(shown)])
            if more:
                target.append({REST: more})
    return result


def read(state: Any, path: Sequence[str | int], limit: int = 2000, width: int = 100) -> Json:
    """What a client answers for one path."""
    try:
        return {"value": snapshot(resolve(state, path), limit, width, at=tuple(path))}
    except NoPath as error:
        return {"missing": error.missing}
