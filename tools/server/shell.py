"""Calls from `playbridge call`. One of a project's servers runs them, so that what they launch or remember lasts."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import trio
from msgspec import Struct

from ...bridge.sharing.claims import Claim, key_of
from ...bridge.sharing.relay import Ask, Owner
from ...protocol.codec import encode
from ...protocol.errors import Failure, excerpt, suggest
from .hub import Hub
from .jobs import Caller

FAREWELL = Failure("owner-lost", "The server ended during the call.", "Look at the game before you repeat anything.")


class ShellCall(Struct):
    # With none, the answer lists the tools.
    tool: str | None
    arguments: dict[str, Any]


class ShellReply(Struct):
    # MCP content blocks, in their wire form.
    blocks: list[dict[str, Any]]
    failed: bool = False
    # The failure's code, if it is one of playbridge's own tools that failed.
    code: str | None = None


def server_claim(home: Path, folder: Path, *, background: bool = False) -> Claim:
    """A `background` server has a claim of its own, since a client's server may lack the tool that it is for."""
    return Claim(home, key_of("background" if background else "project", folder))


async def answer(hub: Hub, command: ShellCall) -> ShellReply:
    """Run a tool to its end: a shell has no limit on a call, and so no use for a job."""
    if command.tool is None:
        width = max(map(len, hub.tools))
        lines = (f"{name:{width}}  {tool.description.split('. ')[0].rstrip('.')}" for name, tool in hub.tools.items())
        return ShellReply([{"type": "text", "text": "\n".join(lines)}])
    if not (tool := hub.tools.get(command.tool)):
        hint = f"{suggest(command.tool, hub.tools)} --toolsets turns on others."
        raise Failure("unknown-tool", f"There is no tool {excerpt(command.tool)!r}.", hint, sent="never")
    rendered = await hub.call(tool, command.arguments)
    while rendered.job:
        rendered = await hub.jobs.collect(hub.jobs.named(rendered.job), Caller(tool.name))
    return ShellReply(rendered.content(), bool(rendered.error), rendered.error)


async def _answer_ask(hub: Hub, ask: Ask) -> bytes:
    return encode(await answer(hub, msgspec.json.decode(ask.body, type=ShellCall)))


async def _stand_by(owner: Owner) -> None:
    await owner.listen(FAREWELL)


async def serve_shell(hub: Hub, background: bool, task_status: trio.TaskStatus[None]) -> None:
    claim = server_claim(hub.games.home, hub.project.folder, background=background)
    try:
        async with trio.open_nursery() as nursery:
            if not claim.acquire():
                task_status.started()
                task_status = trio.TASK_STATUS_IGNORED
                await claim.succeed(_stand_by)
            await claim.publish(nursery, partial(_answer_ask, hub))
            task_status.started()
    finally:
        claim.release()
