"""Long lists, a page at a time, so that no row is ever cut."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...protocol.codec import encode
from .reply import MAX_REPLY


class PageArguments(Struct, kw_only=True):
    offset: Annotated[int, Meta(ge=0, description="The last reply's next_offset")] = 0


def page(key: str, rows: Sequence[Any], arguments: PageArguments, **beside: Any) -> dict[str, Any]:
    """As many rows as fit in a reply, and at least one."""
    room = MAX_REPLY - len(encode(beside)) - 300
    end = start = min(arguments.offset, len(rows))
    while end < len(rows) and ((room := room - len(encode(rows[end])) - 1) >= 0 or end == start):
        end += 1
    return {key: rows[start:end], "total": len(rows)} | ({"next_offset": end} if end < len(rows) else {}) | beside
