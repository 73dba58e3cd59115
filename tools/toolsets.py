"""Which toolsets a server has, and starting a hub with them."""

import importlib
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import asynccontextmanager
from itertools import chain

from ..bridge.config import TOML
from ..bridge.system.tasks import nursery_without_groups
from ..engines.base import engine_named
from ..playtest.session.games import open_games
from ..playtest.session.project import Project
from ..protocol.codec import is_list
from ..protocol.errors import Failure, excerpt, suggest
from . import guide, status
from .server.definition import Tool, Toolset
from .server.hub import Hub
from .server.jobs import Jobs
from .server.shell import serve_shell

TOOLSETS = ("play", "defold", "emptysock", "painter", "rpg", "toolkit")
# The variables of the replaced servers. One that is set turns their toolset on.
_VARIABLES = {
    "defold": ("MCP_DEFOLD_PROJECTS", "MCP_DEFOLD_DEFAULT"),
    "emptysock": ("EMPTYSOCK_BRIDGE_PORT", "SAVE_BASE_DIR", "ASSET_BASE_DIR"),
}


def _suited_toolsets(project: Project) -> list[str]:
    """The replaced servers' toolsets that the games or variables point to."""
    games = project.config.usable
    wanted = {engine_named(game.engine).toolset for game in games}
    named = [name for name, keys in _VARIABLES.items() if name in wanted or any(map(project.env.get, keys))]
    return named or ([] if games else ["emptysock"])


def choose_toolsets(project: Project, asked: Sequence[str] | None = None) -> list[str]:
    """Those asked for; else those in the config file; else `play` and what the project points to."""
    chosen: object = project.config.settings.get("toolsets") if asked is None else list(asked)
    if chosen is None:
        return ["play", *_suited_toolsets(project)]
    if not is_list(chosen):
        raise Failure("bad-config", f"{TOML}: toolsets must be a list.", 'Write toolsets = ["play", "rpg"].')
    names = [str(name).strip().lower() for name in chosen]
    for name in names:
        if name not in TOOLSETS:
            raise Failure("bad-config", f"There is no toolset {name!r}.", suggest(name, TOOLSETS))
    return list(dict.fromkeys(names))


def load_toolset(name: str) -> Toolset:
    return importlib.import_module(f"{__package__}.{name}").toolset


def find_tool(name: str) -> Tool:
    """In whichever toolset has it, on or off."""
    known: dict[str, Tool] = {}
    for toolset in chain([status.toolset], map(load_toolset, TOOLSETS)):
        known |= {tool.name: tool for tool in toolset.tools}
        if name in known:
            return known[name]
    raise Failure("unknown-tool", f"There is no tool {excerpt(name)!r}.", suggest(name, known))


@asynccontextmanager
async def open_hub(
    project: Project,
    toolsets: Sequence[str] | None = None,
    *,
    origins: Collection[str] = (),
    guest: bool = False,
    background: bool = False,
) -> AsyncGenerator[Hub]:
    """Start a project's games and toolsets. Jobs and launched games end with the block."""
    names = choose_toolsets(project, toolsets)
    chosen = [status.toolset, *map(load_toolset, names), *[guide.toolset] * ("play" in names)]
    async with (
        open_games(project, origins=origins, toolsets=names, guest=guest) as games,
        nursery_without_groups() as nursery,
    ):
        hub = Hub(games, Jobs(nursery), chosen)
        for toolset in chosen:
            if toolset.run:
                await nursery.start(toolset.run, hub.context("start"))
        if not guest:  # last, so that no call arrives before the toolsets are ready
            await nursery.start(serve_shell, hub, background)
        yield hub
        nursery.cancel_scope.cancel()
