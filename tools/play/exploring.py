"""Playing unaided."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...playtest.explore import MAX_FINDINGS, MAX_SECONDS, SECONDS, explore, parse_action
from ...playtest.session.games import MAX_SEED
from ...protocol.steps import Step
from ..server.definition import Context, Toolset
from ..status import GameName
from .testing import Invariants

toolset = Toolset()

Key = Annotated[str, Meta(min_length=1)]


class ExploreArguments(Struct):
    game: GameName | None = None
    actions: Annotated[
        list[Key | Step],
        Meta(description="Key names, or game_play steps as JSON. Default: the game's inputs, and clicks"),
    ] = []
    invariants: Invariants = []
    goal: Annotated[str, Meta(min_length=1, description="A condition to reach")] | None = None
    seconds: Annotated[float, Meta(gt=0, le=MAX_SECONDS, description="Search time; shrinking is extra")] = SECONDS
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] | None = None
    stop_after: Annotated[int, Meta(ge=1, le=100, description="Stop at this many findings")] = MAX_FINDINGS


@toolset.tool("launches", "long")
async def game_explore(context: Context, arguments: ExploreArguments) -> dict[str, Any]:
    """Play a fresh game of its own unaided, seeking new states, to find crashes, script errors, hangs, broken
    invariants and a way to the goal. Each finding is confirmed, shrunk and saved as a playtest for game_replay."""
    options = msgspec.structs.asdict(arguments)
    config = await context.games.config(options.pop("game"))
    options["actions"] = [*map(parse_action, arguments.actions)]
    return msgspec.to_builtins(await explore(context.games, config, progress=context.progress, **options))
