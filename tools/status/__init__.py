"""`game_status`, which is listed whatever the toolsets."""

from typing import Annotated, Any

import trio
from msgspec import Meta, Struct, structs

from ...bridge.config import GameConfig
from ...bridge.game import Status
from ...playtest.session.classic import ClassicBridge, ClassicWorld
from ...playtest.session.driver import is_exact, probe
from ...playtest.session.pictures import picture_size, scale_of
from ...protocol.errors import Failure
from ...protocol.paths import select
from ..server.definition import Context, Toolset
from ..server.reply import Rendered

toolset = Toolset()

PROBE_BUDGET = 1.0

GameName = Annotated[str, Meta(min_length=1)]


class StatusArguments(Struct):
    game: GameName | None = None
    job: Annotated[str, Meta(description="Collect this job, or read a reply that was cut")] | None = None
    part: Annotated[str, Meta(description="A path or slice within that cut reply")] | None = None


def abilities(status: Status) -> dict[str, Any]:
    """What a live game can do."""
    if not (hello := status.hello):
        classic = ClassicWorld if status.dials_in else ClassicBridge
        return {"classic": True, "capabilities": classic.capabilities, "steps": classic.ops}
    scale = scale_of(hello.size)
    described = {
        "inexact": hello.inexact,
        "capabilities": hello.capabilities,
        "inputs": hello.inputs,
        "commands": hello.commands,
        "size": hello.size and picture_size(hello.size),
        "pixels_per_game_unit": scale != 1 and round(scale, 5),
    }
    return {"exact": is_exact(hello) and status.seed is not None} | {
        key: each for key, each in described.items() if each
    }


async def _describe(context: Context, name: str, entry: GameConfig | Failure) -> dict[str, Any]:
    if isinstance(entry, Failure):
        return {"name": name, "state": "disabled", "problem": entry.to_json()}
    described: dict[str, Any] = {"name": name, "engine": entry.engine, "state": "absent"}
    if game := await context.games.find(entry):
        status, failure = await probe(game, context.tool, PROBE_BUDGET)
        if failure:
            status = structs.replace(status, state="lost", problem=failure.to_json())
        facts = {"state": status.state, "port": status.port, "seed": status.seed, "exit_code": status.exit_code}
        facts |= {"busy_with": status.holder, "problem": status.problem, "held_back": status.held_back or None}
        facts |= {"paused": status.hello and status.hello.paused}
        described |= {key: each for key, each in facts.items() if each is not None}
        described |= abilities(status) if status.state == "live" else {}
    return described


@toolset.tool("reads")
async def game_status(context: Context, arguments: StatusArguments) -> Rendered | dict[str, Any] | str:
    """List the games with their state, capabilities and input names, and any jobs. With job, wait for its outcome."""
    jobs = context.jobs
    if arguments.job in jobs.kept:
        jobs.kept[arguments.job] = jobs.kept.pop(arguments.job)  # the one being read is the last to be forgotten
        part = select(jobs.kept[arguments.job], arguments.part or "")
        return part if isinstance(part, str) else {"value": part}
    if arguments.job is not None:
        return await jobs.collect(jobs.named(arguments.job), context)
    entries = await context.games.entries()
    if arguments.game is not None and arguments.game not in entries:
        await context.games.config(arguments.game)  # raises, with the near names
    described: dict[str, dict[str, Any]] = {name: {} for name in entries if arguments.game in (None, name)}

    async def fill(name: str) -> None:
        described[name] = await _describe(context, name, entries[name])

    async with trio.open_nursery() as nursery:
        for name in described:
            nursery.start_soon(fill, name)
    problems = [problem.to_json() for problem in context.project.config.problems]
    reply = {"games": list(described.values()), "jobs": [job.describe() for job in jobs.listed.values()]}
    return reply | ({"problems": problems} if problems else {}) | ({"ignored": ["part"]} if arguments.part else {})
