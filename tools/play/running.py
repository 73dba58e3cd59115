"""Starting and stopping games."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ...playtest.session.commands import quit_attached
from ...playtest.session.driver import drive
from ...playtest.session.games import MAX_SEED
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from ..status import GameName, abilities
from .views import fresh_logs, outline

toolset = Toolset()


class LaunchArguments(Struct):
    game: GameName | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED, description="Random if absent")] | None = None
    paused: bool = True
    headless: bool | None = None


class StopArguments(Struct):
    game: GameName | None = None
    job: Annotated[str, Meta(description="Cancel this job instead")] | None = None


@toolset.tool("launches", "once")
async def game_launch(context: Context, arguments: LaunchArguments) -> dict[str, Any]:
    """Build and start a fresh run of the game, with empty saves. Paused, it moves only when you call game_play.
    Returns its capabilities, input names and an outline of its state."""
    config = await context.games.config(arguments.game)
    game = await context.games.launch(
        config, seed=arguments.seed, paused=arguments.paused, headless=arguments.headless, progress=context.progress
    )
    async with drive(game, context.tool, changes=False) as driver:
        status = await game.status()
        reply: dict[str, Any] = {"game": config.name, "frame": None, "paused": arguments.paused and driver.can("pause")}
        if driver.can("seed"):
            reply["seed"] = status.seed
        elif arguments.seed is not None:
            reply["ignored"] = ["seed"]
        reply |= abilities(status) | (await outline(driver) if driver.can("state") else {})
    return reply | {key: lines for key, lines in (await fresh_logs(game)).items() if lines}


@toolset.tool("destroys")
async def game_stop(context: Context, arguments: StopArguments) -> dict[str, Any]:
    """End the game, interrupting any call that is using it. Returns once it is gone. Its logs stay readable."""
    if arguments.job is not None:
        return {"job": arguments.job, "stopped": await context.jobs.cancel(arguments.job)}
    config = await context.games.config(arguments.game)
    game = await context.games.find(config)
    if await context.games.stop(config):
        return {"game": config.name, "stopped": True}
    status = await game.status() if game else None
    if game and status and status.state != "exited" and not status.dials_in:
        was_there, freed = await quit_attached(game, context.tool)
        if not freed:
            message = f"{config.name} was asked to quit, but is still listening on port {status.port}."
            raise Failure("still-running", message, "Close it yourself, or use defold_stop with force.")
        if was_there is not None:
            return {"game": config.name, "stopped": True}
    elif status and status.state == "live":
        message = f"{config.name} is a page that playbridge did not open."
        raise Failure("not-ours", message, "Close its tab or preview yourself.", sent="never")
    return {"game": config.name, "stopped": False, "note": "It was not running."}
