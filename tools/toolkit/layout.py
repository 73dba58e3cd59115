"""Where a project keeps its toolkit, from `[toolkit]` in its config, and the values that are local to one machine."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from msgspec import Struct
lazy from mcp.client.stdio import get_default_environment

from ...bridge.config import MAX_FILE, TOML, Text, convert
from ...bridge.system.files import broken, read_bytes
from ...playtest.session.project import Project
from ...protocol.codec import is_object
from ...protocol.errors import Failure

# Beyond what the MCP SDK deems safe to inherit: how programs find its language, scratch space, screen and tools.
_BASE_VARIABLES = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "TMP"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"),
    *("COMSPEC", "WINDIR", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"),
)


class Scan(Struct):
    files: tuple[Text, ...] = ("tools/*/*", "scripts/*.sh")
    extra_args: bool = False
    env: list[Text] = []


class Settings(Struct):
    root: Text = "."
    notes: tuple[Text, ...] = ("docs/knowhow",)
    skills: tuple[Text, ...] = ("skills", ".claude/skills")
    agents: tuple[Text, ...] = ("agents", ".claude/agents")
    steps: Text = "start"
    progress: Text = "derived/progress"
    scan: Scan | None = None


@dataclass
class Layout:
    project: Project
    settings: Settings
    # A toolkit that several projects share, or the project itself.
    root: Path

    @property
    def bases(self) -> list[Path]:
        return list(dict.fromkeys((self.root, self.project.folder)))

    def show(self, path: Path) -> str:
        return path.as_posix().removeprefix(self.project.folder.as_posix() + "/")


def table(project: Project, name: str) -> dict[str, Any]:
    """A top-level table of the config. An unreadable file is an error, not an empty toolkit."""
    config = project.config
    if config.unreadable:
        raise config.unreadable.copy()
    if not is_object(found := config.settings.get(name, {})):
        raise Failure("bad-config", f"{TOML}: {name} must be a table.", "Fix the entry.")
    return found


def layout_of(project: Project) -> Layout:
    given = table(project, "toolkit")
    if "scan" in given:
        convert(given["scan"], Scan, f"{TOML}, [toolkit.scan]")
    settings = convert(given, Settings, f"{TOML}, [toolkit]")
    root = Path(os.path.realpath(project.folder / os.path.expanduser(settings.root)))  # noqa: PTH111
    if not root.is_dir():
        raise Failure("bad-config", f"{TOML}, [toolkit]: {root} is not a folder.", "Correct `root`.")
    return Layout(project, settings, root)


def decode_text(data: bytes, name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise broken(name, error) from None


def read_text(path: Path, name: str) -> str:
    return decode_text(read_bytes(path, MAX_FILE, name), name)


def local_values(project: Project) -> dict[str, str]:
    """The project's `.env`, under the real environment."""
    file = project.folder / ".env"
    # A virtual environment may go by this name too.
    saved = dotenv_values(stream=io.StringIO(read_text(file, ".env"))) if file.is_file() else {}
    return {name: value for name, value in saved.items() if value is not None} | dict(project.env)


def child_environment(project: Project, names: list[str]) -> dict[str, str]:
    """A small base, and only the further variables that the config names."""

    values = local_values(project) if names else {}
    base = {name: project.env[name] for name in _BASE_VARIABLES if name in project.env}
    return get_default_environment() | base | {name: values[name] for name in names if name in values}
