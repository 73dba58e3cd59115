"""What the live tools share: argument types, finding the game, and one checked query."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...bridge.game import Game, Journal, Request
from ...engines.base import engine_named
from ...protocol.codec import decode, encode
from ...protocol.errors import Failure
from ...protocol.messages import parse
from ...protocol.steps import Step
from ..server.definition import Context
from ..status import GameName

RATE = 60
BUDGET = 5.0

# `\Z`, because Python's `$` also matches before a final newline. The schema gives the JavaScript form.
Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,128}\Z", extra_json_schema={"pattern": r"^[\w-]{1,128}$"})]
# Tools return entity ids as numbers, so they take numbers as well as emptysock-mcp's strings.
EntityId = Annotated[Id | int, Meta(extra_json_schema={"type": "string"})]


class Vec2(Struct):
    x: int | float
    y: int | float


class LiveArguments(Struct, kw_only=True, rename="camel"):
    game: GameName | None = None


def echo_unused(**labels: Any) -> dict[str, Any]:
    """Arguments that emptysock-mcp's replies repeat but that select nothing: a game has one scene and one navmesh."""
    given = {name: value for name, value in labels.items() if value is not None}
    return given | ({"ignored": list(given)} if given else {})


def entity_number(entity_id: str | int, echo: dict[str, Any]) -> int:
    # An id's top byte counts the reuses of its slot, so the 128th makes it negative.
    if not re.fullmatch("-?[0-9]+", str(entity_id)) or not -(2**31) <= int(entity_id) < 2**53:
        failure = Failure(
            "not-found", f"{entity_id!r} is not an entity id.", "Find its number with scene_list_entities."
        )
        failure.context = echo
        raise failure
    return int(entity_id)


async def _game(context: Context, name: str | None) -> Game:
    if name is None:
        entries = (await context.games.entries()).values()
        suited = [e for e in entries if not isinstance(e, Failure) and engine_named(e.engine).toolset == "emptysock"]
        suited = [*filter(context.games.can_launch, suited)] or suited
        name = suited[0].name if len(suited) == 1 else None
    config = await context.games.config(name)
    if not engine_named(config.engine).dials_in:
        raise Failure("unsupported", f"{config.name} is not an EmptySock game.", "Use game_look and game_play.")
    return await context.games.game(config)


@asynccontextmanager
async def asking(
    context: Context, arguments: LiveArguments, echo: dict[str, Any], *, changes: bool
) -> AsyncGenerator[Callable[[dict[str, Any], Any], Awaitable[Any]]]:
    """One turn, as a function from a query and a shape to the game's answer. Failures stand beside `echo`'s keys."""
    try:
        game = await _game(context, arguments.game)
        async with game.turn(context.tool, changes=changes, budget=BUDGET) as turn:

            async def send(query: dict[str, Any], shape: Any) -> Any:
                query = {key: value for key, value in query.items() if value is not None}
                data = await turn.request(Request(query, _changes(query)))
                if _changes(query):
                    await turn.note(Journal([Step(call="emptysock", args=decode(encode(query)))]))
                return parse(data or b"null", shape, query["kind"])

            yield send
    except Failure as failure:
        failure.context = echo
        raise


def _changes(query: dict[str, Any]) -> bool:
    return query["kind"] in ("setComponent", "createEntity", "actorSendMessage", "actorBroadcast") or "config" in query


async def ask(
    context: Context, arguments: LiveArguments, query: dict[str, Any], shape: Any, echo: dict[str, Any]
) -> Any:
    async with asking(context, arguments, echo, changes=_changes(query)) as send:
        return await send(query, shape)
