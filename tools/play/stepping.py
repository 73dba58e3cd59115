"""Looking at a game, and playing it."""

from itertools import accumulate
from typing import Annotated, Any

from msgspec import Meta

from ...bridge.game import Game
from ...playtest.session import outcome
from ...playtest.session.commands import command, log_lines
from ...playtest.session.driver import drive, to_wire
from ...playtest.session.selection import Selection
from ...protocol.codec import encode, is_list
from ...protocol.errors import Failure
from ...protocol.messages import Played, Watch
from ...protocol.paths import Path, format_path
from ...protocol.snapshot import is_partial, snapshot
from ...protocol.steps import MAX_STEPS, Step
from ..server.definition import Context, Toolset
from ..server.reply import Reply
from .highlights import LIBRARIES, rounded
from .testing import Invariants
from .views import WIDTH, ViewArguments, add_sights, fresh_logs, moment_of, outline

toolset = Toolset()

LOG_LINES = 40
LOG_BYTES = 7000
MAX_CHANGES = 40


class LookArguments(ViewArguments):
    logs: Annotated[bool | int, Meta(description="Add the last log lines", extra_json_schema={"type": "boolean"})] = (
        False
    )


class PlayArguments(ViewArguments, kw_only=True):
    steps: Annotated[list[Step], Meta(max_length=MAX_STEPS)] = []
    invariants: Invariants = []
    paused: Annotated[bool, Meta(description="Pause, or resume real time, before the steps")] | None = None


async def _logs(game: Game, holder: str, tail: int) -> Any:
    """Only a classic bridge has to be asked for its log, which takes a turn."""
    status = await game.status()
    lines = await log_lines(game, tail)
    if lines or status.dials_in or status.hello or status.state == "exited":
        return lines
    async with drive(game, holder, changes=False) as driver:
        reply = await command(driver, "log", {"tail": tail})
    return reply.get("lines", reply) or []


def _newest(lines: Any) -> dict[str, Any]:
    """Of a log that is too long, the end matters most."""
    if not is_list(lines):
        return {"logs": lines}
    sizes = accumulate(len(encode(line)) + 1 for line in reversed(lines))
    kept = max(1, sum(size <= LOG_BYTES for size in sizes))
    return {"logs": lines[-kept:]} | (
        {"logs_left_out": f"{len(lines) - kept} older lines"} if kept < len(lines) else {}
    )


@toolset.tool("reads")
async def game_look(context: Context, arguments: LookArguments) -> Reply:
    """Read the game without moving it. With no arguments, an outline of its state to drill into with select;
    $more and $rest count entries left out."""
    selection = Selection(arguments.select)
    config = await context.games.config(arguments.game)
    game = await context.games.game(config)
    reply: dict[str, Any] = {}
    if arguments.logs:
        tail = LOG_LINES if arguments.logs is True else max(1, arguments.logs)
        reply |= _newest(await _logs(game, context.tool, tail))
        if not (arguments.select or arguments.sights):
            return Reply(reply)
    try:
        async with drive(game, context.tool, changes=False) as driver:
            if not (arguments.select or arguments.sights):
                return Reply(await outline(driver))
            pictures = await add_sights(reply, driver, config, arguments)
            if arguments.select or (driver.hello and driver.can("state")):
                looked = await driver.look(Watch(selection.paths, width=WIDTH))
                state = {"state": await selection.values(driver, looked.values)} if arguments.select else {}
                reply = moment_of(driver, looked) | state | reply
            return Reply(reply, pictures)
    except Failure as failure:
        failure.context |= reply
        raise


def _changed(paths: list[Path], played: Played) -> dict[str, Any]:
    changes = outcome.changes(paths, played)
    selected = {path for path in changes if any(path[: len(each)] == each for each in paths[:-1])}
    ranked = sorted(changes, key=lambda path: path[:1] == (LIBRARIES,) and path not in selected)
    shown: dict[str, list[Any]] = {}
    for path in ranked[:MAX_CHANGES]:
        old, new = short = [*map(rounded, changes[path])]
        pair = changes[path] if old == new or path in selected else short
        shown[format_path(path)] = [snapshot(value, 20, text=200) for value in pair]
    reply: dict[str, Any] = {"changed": shown}
    if len(changes) > len(shown):
        reply["changed_left_out"] = f"{len(changes) - len(shown)} deeper paths; select those that matter"
    elif played.after and is_partial(played.after[-1].value):
        reply["changed_left_out"] = "the state is too large, or has keys that no path names; select what matters"
    return reply


@toolset.tool("runs", "long")
async def game_play(context: Context, arguments: PlayArguments) -> Reply:
    """Play a list of steps in one call, and see what changed. Steps: {"press":"space"}, {"hold":"right","frames":30},
    {"down":"left"}, {"up":"left"} (mouse.left and pad.a are keys too), {"click":"Start"} by label or
    {"click":[x,y]} in screenshot pixels, {"move":[x,y]}, {"drag":[x,y],"to":"Table"}, {"wheel":1},
    {"axis":"leftx","value":1}, {"text":"Ada"},
    {"wait":10} frames, {"until":"player.y > 200 and scene == 'cave'","frames":600}, {"expect":"len(enemies) == 0"},
    {"set":"player.hp","value":1}, {"call":"start","args":{}}, {"picture":"boss"} for game_record to keep.
    Conditions also have exists(path), abs(), in, and
    all(e.hp > 0 for e in enemies) or any(). A failed step ends the call."""
    # Invariants are checked after a step, so with none they would seem to hold.
    selection, steps = (
        Selection(arguments.select),
        arguments.steps or [Step(expect="true")] * bool(arguments.invariants),
    )
    try:
        config = await context.games.config(arguments.game)
        game = await context.games.game(config)
    except Failure:
        to_wire(steps)  # a bad step is an error even with no game
        raise
    watch = Watch([*selection.paths, ()], 5000, WIDTH)
    reply: dict[str, Any] = {}
    thrown = ""
    try:
        async with drive(game, context.tool, changes=True) as driver:
            if arguments.select and driver.hello:
                await driver.need("state")
            played = await driver.play(steps, invariants=arguments.invariants, watch=watch, paused=arguments.paused)
            thrown = played.failure.message if played.failure else ""
            failed = played.failure and outcome.explain(played.failure, steps, driver.hello, arguments.invariants)
            reply = {"frame": played.frame} | ({} if played.paused else {"paused": False})
            reply |= _changed(watch.paths, played)
            if results := outcome.results(steps, played):
                reply["results"] = results
            try:
                if arguments.select and len(played.after) == len(watch.paths):
                    reply["state"] = await selection.values(driver, played.after)
                pictures = await add_sights(reply, driver, config, arguments)
            except Failure as failure:
                failure.sent = None  # that was said of a read, and `applied` tells of the steps
                failed, pictures = failed or failure, []
            if failed:
                reply |= {"applied": len(played.steps), "pictures": pictures}
                raise failed
    except Failure as failure:
        failure.context |= reply | await fresh_logs(game, thrown)
        raise
    return Reply(reply | await fresh_logs(game), pictures)
