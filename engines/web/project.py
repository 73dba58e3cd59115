"""A browser game's files: what they say about the game, and putting the client among them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...bridge.system.files import inside, read_bytes, write_atomic
from ...clients import JS
from ...protocol.errors import Failure
from ...protocol.keys import standard_key

PAGE = "index.html"
CLIENT = "playbridge.js"
MAX_SOURCE = 16 << 20
MAX_SOURCES = 500

# The end of a library's file name or address.
LIBRARY_FILE = (
    r"(?:\.min|(?<![^/])(?:phaser|pixi|three|p5|babylon|matter|howler|jquery)"
    r"(?:[.-](?:\d+|module|core|esm|slim|legacy))*)\.m?js\b"
)

_HEADER = "// Written by `playbridge init`, which replaces this file. Do not edit it.\n"
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SCRIPT = re.compile(r"<script\b[^<>]*>", re.IGNORECASE)
_SRC = re.compile(r"""\ssrc\s*=\s*["']?([^"'\s>?#]+)""", re.IGNORECASE)
# A package's name, in one of the imports that open a module.
_BUNDLED_IMPORT = re.compile(
    r"""\A\W?(?:(?:import\b|//)[^\n]*+\s++)*?import\s(?:[^"';]+\sfrom\s*)?["']([@\w][^"':]*)["']"""
)
_SHARED_MEMORY = re.compile(r"SharedArrayBuffer|crossOriginIsolated")
_SKIPPED = re.compile(rf"\..*|node_modules|dist|vendor|libs?|playbridge\..*|.*{LIBRARY_FILE}")
_KEY_NAME = re.compile(
    r"""["'](Key[A-Z]|Digit\d|Arrow[A-Z]\w+|Space|Enter|Escape|Shift(?:Left)?)["']"""
    r"""|\bkey(?:\.toLowerCase\(\))?\s*===?\s*["'](.)["']"""
    r"|\b(?:KeyCodes\.|keydown-)([A-Z]+)\b"
)
# Older games compare `keyCode` with numbers, and often name them first: `case 37:`, `LEFT: 37`, `keys[37]`.
_KEY_NUMBER = re.compile(r"(?:==|case|[:=\[])\s*(\d\d)\b(?![.\d])|\b(\d\d):")
_KEY_NUMBERS = {13: "return", 27: "escape", 32: "space", 37: "left", 38: "up", 39: "right", 40: "down"}
_LETTER_NUMBER = re.compile(r"\b(?:keyCode|which)\s*===?\s*(6[5-9]|[78]\d|90)\b")


def read_source(path: Path) -> str:
    """A file's text, such that `write_source` gives back the same bytes whatever its encoding."""
    return read_bytes(path, MAX_SOURCE, path.name).decode(errors="surrogateescape")


def write_source(root: Path, path: Path, text: str) -> list[str]:
    """Write a file if that changes it, and say so."""
    path, data = inside(root, path), text.encode(errors="surrogateescape")
    existed = path.exists()
    if existed and read_source(path) == text:
        return []
    write_atomic(path, data)
    return [f"{'Updated' if existed else 'Wrote'} {path.relative_to(root.resolve()).as_posix()}"]


def _script_tags(html: str) -> list[re.Match[str]]:
    return list(_SCRIPT.finditer(_COMMENT.sub(lambda comment: " " * len(comment[0]), html)))


def scripts_of(root: Path) -> list[str]:
    """The `src` of each script in the folder's page."""
    html = read_source(root / PAGE) if (root / PAGE).is_file() else ""
    return [source[1] for tag in _script_tags(html) if (source := _SRC.search(tag[0]))]


def unbuilt_part(root: Path) -> str | None:
    """Something that the folder's page loads, and that only a bundler can serve."""
    has_import_map = "importmap" in read_source(root / PAGE).lower()
    for source in scripts_of(root):
        if source.endswith((".ts", ".tsx", ".jsx")):
            return source
        with suppress(Failure, OSError):
            found = _BUNDLED_IMPORT.search(read_source(inside(root, root / source.lstrip("/"))))
            if found and not has_import_map:
                return f'"{found[1]}" through {source}'
    return None


def needs_shared_memory(root: Path) -> bool:
    """Whether the game may use threads, as exports of Godot, Unity and love.js do. Blocks."""
    return any(_SHARED_MEMORY.search(text) for text in _source_texts(root))


def _source_texts(root: Path) -> Iterator[str]:
    for path in islice(_sources(root), MAX_SOURCES):
        with suppress(Failure):
            yield read_source(path)


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not _SKIPPED.fullmatch(name))
        paths = (Path(folder, name) for name in sorted(names) if not _SKIPPED.fullmatch(name))
        yield from (path for path in paths if path.suffix.lower() in (".html", ".js", ".mjs", ".jsx", ".ts", ".tsx"))


def keys_mentioned(root: Path) -> list[str]:
    keys: list[str | None] = []
    for text in _source_texts(root):
        keys += [standard_key("".join(groups)) for groups in _KEY_NAME.findall(text)]
        keys += [chr(int(number)).lower() for number in _LETTER_NUMBER.findall(text)]
        if re.search(r"\.(?:keyCode|which)\b", text):
            keys += [_KEY_NUMBERS.get(int("".join(groups))) for groups in _KEY_NUMBER.findall(text)]
    return sorted(set(filter(None, keys)))


def write_client(root: Path, folder: Path, script: str) -> list[str]:
    """Put the client and its types in a folder, never over a file of the user's."""
    files = {folder / CLIENT: script, folder / "playbridge.d.ts": read_source(JS / "playbridge.d.ts")}
    for path in files:
        if path.exists() and _HEADER.strip() not in read_source(path)[:200]:
            raise Failure("bad-file", f"{path.name} exists, and playbridge did not write it.", "Rename it.")
    return [line for path, text in files.items() for line in write_source(root, path, _HEADER + text)]


def insert_line(root: Path, path: Path, line: str, at: int) -> list[str]:
    """Insert a line before the one at this offset, with its indent and the file's line ending."""
    text = read_source(path)
    before = text[text.rfind("\n", 0, at) + 1 : at]
    ending = "\r\n" if "\r\n" in text else "\n"
    write_source(root, path, text[:at] + line + ending + ("" if before.strip(" \t") else before) + text[at:])
    return [f"Added to {path.relative_to(root).as_posix()}: {line}"]


def add_script_tag(root: Path) -> list[str]:
    """Load the client before the page's own scripts."""
    line = f'<script src="{CLIENT}"></script>'
    if any(source.endswith(CLIENT) for source in scripts_of(root)):
        return []
    if not (root / PAGE).is_file() or not (tags := _script_tags(read_source(root / PAGE))):
        return [f"Add this to the game's page, before its own scripts: {line}"]
    return insert_line(root, root / PAGE, line, tags[0].start())
