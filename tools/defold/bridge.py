"""The tools that send one command."""

from typing import Annotated, Any

from msgspec import Meta

from ...engines.base import engine_named
from ...playtest.session.classic import READS, refusal
from ...playtest.session.commands import DEFAULT_TAIL, command, log_lines
from ...playtest.session.driver import drive
from ...protocol.codec import is_list
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from ..server.reply import Reply
from .projects import ProjectArguments, game_of, project_of, whole_tail

toolset = Toolset()


class StartArguments(ProjectArguments):
    options: dict[str, Any] = {}


class LogArguments(ProjectArguments):
    tail: float = DEFAULT_TAIL


class BridgeArguments(ProjectArguments, kw_only=True):
    cmd: Annotated[str, Meta(min_length=1)]
    args: dict[str, Any] = {}


async def _send(context: Context, project: ProjectArguments, cmd: str, fields: dict[str, Any]) -> dict[str, Any]:
    async with drive(await game_of(context, project), context.tool, changes=cmd not in READS) as driver:
        reply = await command(driver, cmd, fields)
    if cmd != "state" and (problem := refusal(reply)):
        raise Failure("game-error", f"{cmd} failed ({problem}).", "Check the command against the game.", reply=reply)
    return reply


def _frame_or_json(reply: dict[str, Any]) -> Reply:
    return Reply(frame if isinstance(frame := reply.get("frame"), str) else reply, verbatim=True)


@toolset.tool("runs")
async def defold_start(context: Context, arguments: StartArguments) -> Reply:
    """Skip the menus and begin play, with the game's own options."""
    return Reply(await _send(context, arguments, "start", arguments.options), verbatim=True)


@toolset.tool("reads")
async def defold_screen(context: Context, arguments: ProjectArguments) -> Reply:
    """Read the screen as text."""
    return _frame_or_json(await _send(context, arguments, "screen", {}))


@toolset.tool("reads")
async def defold_screenshot(context: Context, arguments: ProjectArguments) -> Reply:
    """Take a picture of the game's window."""
    config = await project_of(context, arguments)
    async with drive(await context.games.game(config), context.tool, changes=False) as driver:
        picture = await driver.screenshot(engine_named(config.engine))
    return Reply(f"{config.name} ({picture.width}x{picture.height})", [picture])


@toolset.tool("reads")
async def defold_state(context: Context, arguments: ProjectArguments) -> Reply:
    """Read the game's state as JSON."""
    return Reply(await _send(context, arguments, "state", {}), verbatim=True)


@toolset.tool("reads")
async def defold_log(context: Context, arguments: LogArguments) -> Reply:
    """Read the last lines of the game's log; of a game that playbridge launched, also after it has ended."""
    tail, game = whole_tail(arguments.tail, DEFAULT_TAIL), await game_of(context, arguments)
    status = await game.status()
    if status.hello or status.state == "exited":
        reply = {"lines": await log_lines(game, tail)}
    else:
        reply = await _send(context, arguments, "log", {"tail": tail})
    lines = [] if (lines := reply.get("lines")) == {} else lines  # Lua writes an empty list as {}
    if is_list(lines) and all(isinstance(line, str) for line in lines):
        return Reply("\n".join(lines) or "(no log lines)", keep_end=True)
    return Reply(reply, verbatim=True)


@toolset.tool("runs")
async def defold_bridge(context: Context, arguments: BridgeArguments) -> Reply:
    """Send any command that the game defines, with args beside it."""
    return _frame_or_json(await _send(context, arguments, arguments.cmd, arguments.args))
