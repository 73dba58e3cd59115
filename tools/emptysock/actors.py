"""Actors and their inboxes."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ..server.definition import Context, Toolset
from .live import RATE, Id, LiveArguments, ask

toolset = Toolset(RATE)

_MESSAGE_SCHEMA = {"properties": {"type": {"type": "string", "minLength": 1, "maxLength": 128}}, "required": ["type"]}


class ActorArguments(LiveArguments, kw_only=True):
    actor_id: Id


class BroadcastArguments(LiveArguments, kw_only=True):
    # A plain object, so that every key reaches the actor.
    message: Annotated[dict[str, Any], Meta(description="type and any other keys", extra_json_schema=_MESSAGE_SCHEMA)]

    def __post_init__(self) -> None:
        if not isinstance(kind := self.message.get("type"), str) or not 1 <= len(kind) <= 128:
            raise ValueError("`message.type` must be a string of 1 to 128 characters")


class SendArguments(BroadcastArguments, kw_only=True):
    actor_id: Id


class Queued(Struct):
    queued: bool


class Delivered(Struct):
    delivered: int


@toolset.tool("runs")
async def actor_send_message(context: Context, arguments: SendArguments) -> dict[str, Any]:
    """Queue a message for one actor. The engine drops it unannounced if 1000 are already waiting."""
    echo = {"actorId": arguments.actor_id, "message": arguments.message}
    answer: Queued = await ask(context, arguments, {"kind": "actorSendMessage", **echo}, Queued, echo)
    return {"actorId": arguments.actor_id, "queued": answer.queued}


@toolset.tool("runs")
async def actor_broadcast(context: Context, arguments: BroadcastArguments) -> dict[str, Any]:
    """Queue a message for every actor."""
    echo = {"message": arguments.message}
    answer: Delivered = await ask(context, arguments, {"kind": "actorBroadcast", **echo}, Delivered, echo)
    return {"delivered": answer.delivered}


@toolset.tool("reads")
async def actor_inbox_size(context: Context, arguments: ActorArguments) -> dict[str, Any]:
    """Count an actor's waiting messages. Inboxes drain each frame."""
    echo = {"actorId": arguments.actor_id}
    return echo | {"inboxSize": await ask(context, arguments, {"kind": "actorInboxSize", **echo}, int, echo)}


@toolset.tool("reads")
async def actor_list(context: Context, arguments: LiveArguments) -> dict[str, Any]:
    """List the actors' ids, oldest first."""
    return {"actors": await ask(context, arguments, {"kind": "actorList"}, list[str], {})}
