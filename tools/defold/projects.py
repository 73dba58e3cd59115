"""Which game a `defold_*` call means."""

from msgspec import Struct

from ...bridge.config import GameConfig
from ...bridge.game import Game
from ...engines.base import engine_named
from ...protocol.errors import Failure
from ..server.definition import Context
from ..status import GameName


class ProjectArguments(Struct, kw_only=True):
    project: GameName | None = None


async def project_of(context: Context, arguments: ProjectArguments) -> GameConfig:
    """The named project; else `MCP_DEFOLD_DEFAULT`; else the first ever seen, whatever the file's order now."""
    entries = {
        name: entry
        for name, entry in (await context.games.entries()).items()
        if isinstance(entry, Failure) or not engine_named(entry.engine).dials_in
    }
    usable = [name for name, entry in entries.items() if isinstance(entry, GameConfig)]
    # A broken first entry is still the default: passing it over would send calls to another game.
    if usable:
        context.memory.setdefault("defold", next(iter(entries)))
    name = arguments.project or context.project.env.get("MCP_DEFOLD_DEFAULT") or context.memory.get("defold")
    if (name := name or next(iter(entries), None)) in entries:
        return await context.games.config(name)
    if context.project.config.problems:
        raise context.project.config.problems[0].copy()
    if not entries:
        hint = "Set MCP_DEFOLD_PROJECTS to your projects.json, or start playbridge beside game.project."
        raise Failure("no-game", "No Defold project is registered.", hint)
    raise Failure("unknown-game", f"unknown project '{name}'. Registered: {', '.join(entries)}", "Set `project`.")


async def game_of(context: Context, arguments: ProjectArguments) -> Game:
    return await context.games.game(await project_of(context, arguments))


def whole_tail(tail: float, default: int) -> int:
    """A count of lines as mcp-defold reads it, except that a fraction of a line is one line and not all of them."""
    return default if tail <= 0 else max(1, int(min(tail, 1e6)))
