"""Recording and replaying playtests."""

from functools import partial
from typing import Annotated, Any

import trio
from msgspec import Meta, Struct

from ...bridge.system.files import inside
from ...playtest import file
from ...playtest.record import record
from ...playtest.replay import replay
from ...playtest.session.outcome import log_text
from ..server.definition import Context, Toolset
from ..status import GameName

toolset = Toolset()

LOG_LINES = 10

Invariants = Annotated[list[str], Meta(max_length=100, description="Conditions that must hold on every frame")]


class RecordArguments(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    game: GameName | None = None
    invariants: Invariants = []
    replace: Annotated[bool, Meta(description="Overwrite a different playtest of this name")] = False


class ReplayArguments(Struct):
    path: Annotated[str, Meta(min_length=1, description="A playtest's path or name")]


@toolset.tool("changes", "long")
async def game_record(context: Context, arguments: RecordArguments) -> dict[str, Any]:
    """Save all play since game_launch as a regression test, playtests/NAME.playtest.json, after proving in fresh runs
    that it repeats."""
    name = file.path_for(arguments.name)
    path = inside(context.games.project.folder, name)
    config = await context.games.config(arguments.game)
    playtest, run = await record(context.games, config, arguments.invariants, context.progress)
    await trio.to_thread.run_sync(partial(file.save, path, playtest, name, replace=arguments.replace))
    reply: dict[str, Any] = {"playtest": name, "steps": len(playtest.steps), "frame": run.frame, "seed": playtest.seed}
    if playtest.ignore:
        reply["not_compared"] = playtest.ignore
    if run.failure:
        reply["fails_until_mended"] = run.failure.message
    return reply


@toolset.tool("reads", "long")
async def game_replay(context: Context, arguments: ReplayArguments) -> dict[str, Any]:
    """Run a playtest in a fresh game of its own. If it fails, the error names the first step, frame and path that
    differ from the recording, or the expectation or invariant that broke."""
    name, playtest = await trio.to_thread.run_sync(_open, context, arguments.path)
    run = await replay(context.games, playtest, progress=context.progress)
    reply: dict[str, Any] = {"passed": not run.failure, "playtest": name, "steps": len(playtest.steps)}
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
