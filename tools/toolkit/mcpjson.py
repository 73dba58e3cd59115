"""Reads `.mcp.json`, and adds or removes one server in it while every other byte stays as it was."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ...bridge.config import MAX_FILE
from ...bridge.system.files import inside, parse_json, read_bytes, write_atomic
from ...protocol.codec import is_object
from .layout import decode_text
from .markdown import bad_file

NAME = ".mcp.json"
KEY = "mcpServers"

_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def _members(text: str, brace: int) -> tuple[list[_Member], int]:
    """Where the members of the valid object at `brace` stand, and where it closes."""

    def skip(at: int) -> int:
        return gap.end() if (gap := _BETWEEN.match(text, at)) else at

    members: list[_Member] = []
    at = skip(brace + 1)
    while text[at] != "}":
        key, after = _decode(text, at)
        members.append(_Member(key, at, skip(after), _decode(text, skip(after))[1]))
        at = skip(members[-1].end)
    return members, at


def _add(text: str, brace: int, depth: int, key: str, value: object) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    step = indented[1] if (indented := re.search(r"\n([ \t]+)", text)) else "  "
    member = f"\n{json.dumps(key)}: {json.dumps(value, indent=step)}".replace("\n", newline + step * depth)
    members, close = _members(text, brace)
    if members:
        return f"{text[: members[-1].end]},{member}{text[members[-1].end :]}"
    return f"{text[: brace + 1]}{member}{newline}{step * (depth - 1)}{text[close:]}"


def _remove(text: str, brace: int, key: str) -> str:
    members, close = _members(text, brace)
    index = max(index for index, member in enumerate(members) if member.key == key)
    if index:
        return text[: members[index - 1].end] + text[members[index].end :]
    return text[: members[0].start] + text[members[1].start :] if members[1:] else text[: brace + 1] + text[close:]


class McpJson:
    def __init__(self, folder: Path) -> None:
        self._file = inside(folder, NAME)
        self.exists = self._file.exists()
        data = read_bytes(self._file, MAX_FILE, NAME) if self.exists else b""
        self._text = data.decode() if decode_text(data, NAME).strip() else "{}\n"
        self._saved = self._text

    def servers(self) -> dict[str, Any]:
        whole = parse_json(self._text.encode(), NAME)
        if not is_object(whole) or not is_object(servers := whole.get(KEY, {})):
            raise bad_file(NAME, f"it must be an object whose {KEY} holds servers by name")
        return servers

    def _servers_at(self) -> int | None:
        members, _ = _members(self._text, self._text.index("{"))
        return {member.key: member.value for member in members}.get(KEY)

    def add(self, name: str, entry: dict[str, Any]) -> None:
        if (brace := self._servers_at()) is None:
            self._text = _add(self._text, self._text.index("{"), 1, KEY, {name: entry})
        else:
            self._text = _add(self._text, brace, 2, name, entry)

    def remove(self, name: str) -> None:
        while name in self.servers():
            self._text = _remove(self._text, self._servers_at() or 0, name)

    def save(self) -> None:
        if self._text != self._saved:
            write_atomic(self._file, self._text.encode())
