"""Snapshots on the server's side. The Python client makes them, and this gives them their types."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ..clients.python import snapshot as client
from ..clients.python.snapshot import MORE, REST, SAME, omitted, snapshot
from .codec import encode
from .messages import Reading

__all__ = ["MORE", "REST", "SAME", "is_partial", "omitted", "read", "snapshot"]


def is_partial(value: Any) -> bool:
    data = encode(value)
    return b'"$more":' in data or b'"$rest":' in data


def read(state: Any, path: Sequence[str | int], limit: int = 2000, width: int = 100) -> Reading:
    """What a client would answer for one path."""
    return msgspec.convert(client.read(state, path, limit, width), Reading)
