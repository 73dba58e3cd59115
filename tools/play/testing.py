"""Recording and replaying playtests."""

from functools import partial
from typing import Annotated, Any, Literal

import trio
from msgspec import Meta, Struct

from ...bridge.system.files import inside
from ...playtest import file
from ...playtest.record import record
from ...playtest.session.outcome import log_text
from ...playtest.verdicts import judge
from ..server.definition import Context, Toolset
from ..status import GameName

toolset = Toolset()

LOG_LINES = 10
SHOWN_CHECKS = 10

Invariants = Annotated[list[str], Meta(max_length=100, description="Conditions that must hold on every frame")]


class RecordArguments(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    game: GameName | None = None
    invariants: Invariants = []
    replace: Annotated[bool, Meta(description="Overwrite a different playtest of this name")] = False
    failed_checks: Annotated[Literal["keep", "drop"], Meta(description="Those that were false in play")] = "keep"


class ReplayArguments(Struct):
    path: Annotated[str, Meta(min_length=1, description="A playtest's path or name")]


@toolset.tool("runs", "long")
async def game_record(context: Context, arguments: RecordArguments) -> dict[str, Any]:
    """Save all play since game_launch as a regression test, playtests/NAME.playtest.json, after proving in fresh runs
    that it repeats."""
    name = file.path_for(arguments.name)
    path = inside(context.games.project.folder, name)
    config = await context.games.config(arguments.game)
    keep = arguments.failed_checks == "keep"
    recorded = await record(context.games, config, arguments.invariants, context.progress, keep_false_checks=keep)
    playtest, run = recorded.playtest, recorded.run
    await trio.to_thread.run_sync(partial(file.save, path, playtest, name, replace=arguments.replace))
    reply: dict[str, Any] = {"playtest": name, "steps": len(playtest.steps), "frame": run.frame, "seed": playtest.seed}
    if playtest.ignore:
        reply["not_compared"] = playtest.ignore
    if run.failure:
        reply["fails_until_mended"] = run.failure.message
    if checks := recorded.false_checks:
        reply["failed_checks_kept" if keep else "failed_checks_dropped"] = checks[:SHOWN_CHECKS]
        if keep:
            reply["next"] = (
                "These checks were false in play, so the playtest fails until they hold. If they were only questions, "
                'record again with "failed_checks": "drop" and "replace": true.'
            )
    return reply | ({"held_back": run.held_back} if run.held_back else {})


@toolset.tool("launches", "long")
async def game_replay(context: Context, arguments: ReplayArguments) -> dict[str, Any]:
    """Run a playtest in a fresh game of its own. The verdict is passed; failed (an error or a false check); changed
    (every check held, but the state left the recording); or stale (it no longer reaches its bug)."""
    name, playtest = await trio.to_thread.run_sync(_open, context, arguments.path)
    run = await judge(context.games, playtest, progress=context.progress)
    reply: dict[str, Any] = {"passed": not run.failure, "verdict": run.verdict, "playtest": name}
    reply |= {"steps": len(playtest.steps)} | ({"held_back": run.held_back} if run.held_back else {})
    reply |= {"frame": run.frame} | ({} if run.exact else {"exact": False}) | ({"quit": True} if run.quit else {})
    if run.failure:
        lines = [line for moment in run.moments for line in moment.logs if line.level != "uncaught"]
        reply["logs"] = [log_text(line, 200) for line in lines[-LOG_LINES:]]
        run.failure.context |= reply | ({"output": run.output} if run.failure.code == "game-exited" else {})
        raise run.failure
    return reply


def _open(context: Context, given: str) -> tuple[str, file.Playtest]:
    folder = context.games.project.folder
    path = inside(folder, file.locate(inside(folder, given).relative_to(folder), folder, folder))
    name = path.relative_to(folder).as_posix()
    return name, file.open_in(folder, path, name)
