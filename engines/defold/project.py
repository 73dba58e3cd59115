"""A Defold project's files: what they say about the game, and putting the client among them. These all block."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...bridge.system.files import inside
from ...clients import LUA
from ...protocol.errors import Failure
from ..web.project import read_source, write_source
from . import ini

PROJECT = "game.project"
FOLDER = "playbridge"
PROTOTYPE = f"/{FOLDER}/client.go"

_SOURCES = (LUA / "playbridge", Path(__file__).with_name("client"))
_HEADER = "-- Written by `playbridge init`, which replaces this file. Do not edit it.\n"
# The client must load before the game's scripts. The editor builds objects in the order of their ids.
_INSTANCE = f'instances {{\n  id: "!playbridge"\n  prototype: "{PROTOTYPE}"\n}}\n'
_NAME_LINE = re.compile(r'\A\ufeff?(?:\s*name\s*:\s*"[^"\n]*"[ \t]*\r?\n)?')
_TRIGGER = re.compile(r"\b(?:key|mouse|gamepad)_trigger\s*:?\s*\{([^{}]*)\}")
_ACTION = re.compile(r'\baction\s*:\s*"([^"\n]+)"')
_LISTENS = re.compile(r":listen\s*\(|\bsocket\.bind\s*\(")


def settings(root: Path) -> dict[str, str]:
    return ini.read(read_source(root / PROJECT))


def _resource(root: Path, key: str, default: str) -> Path:
    """The source of the compiled resource that a setting names."""
    return inside(root, (settings(root).get(key) or default).lstrip("/").removesuffix("c"))


def _main_collection(root: Path) -> Path:
    path = _resource(root, "bootstrap.main_collection", "/logic/main.collectionc")
    if not path.is_file():
        message = f"The main collection, {path.relative_to(root.resolve()).as_posix()}, is not in {root}."
        raise Failure("not-found", message, f"Correct `main_collection` under [bootstrap] in {PROJECT}.")
    return path


def has_client(root: Path) -> bool:
    return f'"{PROTOTYPE}"' in read_source(_main_collection(root))


def own_bridge(root: Path) -> str | None:
    """The file in which a game listens on a socket by itself, as one made for mcp-defold does."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in ("build", FOLDER))
        for path in (Path(folder, name) for name in sorted(names) if name.endswith((".lua", ".script"))):
            with suppress(Failure):
                if _LISTENS.search(source := read_source(path)) and "cmd" in source:
                    return path.relative_to(root).as_posix()
    return None


def actions(root: Path) -> list[str]:
    """The actions of the binding file; none if that is in a library."""
    with suppress(Failure):
        binding = read_source(_resource(root, "input.game_binding", "/input/game.input_bindingc"))
        return list(dict.fromkeys(name for trigger in _TRIGGER.findall(binding) for name in _ACTION.findall(trigger)))
    return []


def _client_files() -> Iterator[tuple[Path, str]]:
    for source in _SOURCES:
        for path in sorted(source.rglob("*.*")):
            header = "" if path.suffix == ".go" else _HEADER
            yield Path(FOLDER, path.relative_to(source)), header + path.read_text(encoding="utf-8")


def outdated_files(root: Path) -> dict[Path, str]:
    """The client's files that are absent or differ. Git may have changed their line ends, which is no difference."""
    outdated: dict[Path, str] = {}
    for name, text in _client_files():
        if not inside(root, name).exists():
            outdated[name] = text
        elif name.suffix != ".go":  # the editor rewrites that one in its own style
            found = read_source(root / name).removeprefix("\ufeff").replace("\r\n", "\n")
            if not found.startswith(_HEADER):
                raise Failure("bad-file", f"{name.as_posix()} is not playbridge's file.", "Move it, and try again.")
            if found != text:
                outdated[name] = text
    return outdated


def install(root: Path) -> list[str]:
    """Everything is read and checked before anything is written."""
    collection_path, project = _main_collection(root), read_source(inside(root, PROJECT))
    collection, found = read_source(collection_path), ini.read(project)
    changes: list[str] = []
    if outdated := outdated_files(root):
        for name, text in outdated.items():
            write_source(root, name, text)
        changes.append(f"Wrote {len(outdated)} of the client's files in {FOLDER}/")
    if not has_client(root):
        instance = _INSTANCE.replace("\n", ini.line_end(collection))
        write_source(root, collection_path, _NAME_LINE.sub(lambda start: start[0] + instance, collection))
        changes.append(f"Added the object !playbridge to {collection_path.relative_to(root.resolve()).as_posix()}")
    for key, value, reason in (
        ("script.shared_state", "1", "so that the client reaches GUI scripts"),
        ("playbridge.release", "0", "which keeps the client off in release builds"),
    ):
        if key not in found:
            project = ini.add(project, key, value)
            changes.append(f"Set {key} = {value} in {PROJECT}, {reason}")
    write_source(root, Path(PROJECT), project)
    if found.get("script.shared_state") == "0":
        changes.append(f"Left to you: turn on script.shared_state in {PROJECT}, or GUI scripts get no input")
    if bridge := own_bridge(root):
        changes.append(f"Left to you: remove the bridge in {bridge}, or move it off port 17890, which the client takes")
    return changes
