"""The toolset's options: the `[painter]` table, under the variables of the app's own server."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ...bridge.config import TOML, Port, Text, convert, positive
from ...playtest.session.project import Project
from ...protocol.errors import Failure

HOSTED_APP = "https://aleserb.github.io/game-world-painter/"


class Options(Struct, frozen=True):
    port: Port = 38765
    app_url: Annotated[str, Meta(pattern=r"^https?://[^/?#\s\[\]]+(/\S*)?$|^https?://\[::1\]\S*$")] = HOSTED_APP
    browser: bool = True
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120
    wait: Annotated[float, Meta(ge=0, le=3600)] = 4
    folders: tuple[Text, ...] = ()
    search_home: bool = False
    roots: tuple[Text, ...] | None = None


def absolute(project: Project, path: str) -> Path:
    """The real place of a path that may start with `~` or be relative to the project. Blocks."""
    try:
        return (project.folder / Path(path).expanduser()).resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise Failure("bad-path", f"{path!r} is not a usable path: {error}.", "Correct it.", sent="never") from None


def read_options(project: Project) -> Options:
    config, env = project.config, project.env
    # The file that cannot be read may be one that restricts `roots`.
    if config.unreadable:
        raise config.unreadable.copy()
    table = convert(config.settings.get("painter", {}), Options, f"{TOML}, [painter]")
    given: dict[str, Any] = {"port": positive(env, "GWP_MCP_PORT", table.port, 65535)}
    if milliseconds := positive(env, "GWP_MCP_WAIT_APP_MS", 0, 3_600_000):
        given["wait"] = milliseconds / 1000
    if url := env.get("GWP_APP_URL"):
        given["app_url"] = url
    for key, name in (("browser", "GWP_OPEN_BROWSER"), ("search_home", "GWP_SEARCH_HOME")):
        if switch := env.get(name):
            given[key] = switch.lower() not in ("0", "false", "no", "off")
    given["folders"] = (*filter(None, env.get("GWP_PROJECT_DIRS", "").split(os.pathsep)), *table.folders)
    return convert(structs.asdict(table) | given, Options, "GWP_APP_URL")
