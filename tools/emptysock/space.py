"""Navmesh and physics queries."""

import math
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from .live import RATE, EntityId, Id, LiveArguments, Vec2, ask, echo_unused, entity_number

toolset = Toolset(RATE)

LayerMask = Annotated[int, Meta(ge=0, description="No effect: the engine has no layers")]


class PathArguments(LiveArguments, kw_only=True, rename={"start": "from", "map_id": "mapId"}):
    start: Vec2
    to: Vec2
    map_id: Id | None = None


class NearestArguments(LiveArguments, kw_only=True):
    point: Vec2
    map_id: Id | None = None


class RayArguments(LiveArguments, kw_only=True):
    origin: Vec2
    direction: Vec2
    max_distance: Annotated[float, Meta(gt=0)]
    layer_mask: LayerMask | None = None


class CircleArguments(LiveArguments, kw_only=True):
    center: Vec2
    radius: Annotated[float, Meta(gt=0, le=100_000)]
    layer_mask: LayerMask | None = None


class BodyArguments(LiveArguments, kw_only=True):
    entity_id: EntityId


# JavaScript writes NaN and the infinities as null. A body that has gone there is worth seeing.
Measure = int | float | None


class Point(Struct):
    x: Measure
    y: Measure


class Hit(Struct, rename="camel"):
    entity_id: int
    point: Point
    normal: Point
    toi: Measure


class Body(Struct, rename="camel"):
    position: Point
    rotation: Measure
    velocity: Point
    type: str
    is_sensor: bool


def _echo_args(layer_mask: int | None, **args: Any) -> dict[str, Any]:
    return {"args": args} | ({} if layer_mask is None else {"ignored": ["layerMask"]})


@toolset.tool("reads")
async def navmesh_find_path(context: Context, arguments: PathArguments) -> dict[str, Any]:
    """Find a route over the game's navmesh. path is null if there is none."""
    ends = {"from": arguments.start, "to": arguments.to}
    echo = echo_unused(mapId=arguments.map_id) | ends
    return echo | {"path": await ask(context, arguments, {"kind": "navmeshFindPath", **ends}, list[Point] | None, echo)}


@toolset.tool("reads")
async def navmesh_nearest_node(context: Context, arguments: NearestArguments) -> dict[str, Any]:
    """Find the walkable point nearest to a point."""
    echo = echo_unused(mapId=arguments.map_id) | {"point": arguments.point}
    query = {"kind": "navmeshNearestNode", "point": arguments.point}
    return echo | {"node": await ask(context, arguments, query, Point | None, echo)}


@toolset.tool("reads")
async def physics_raycast_2d(context: Context, arguments: RayArguments) -> dict[str, Any]:
    """Find the first body along a ray. hit.toi is its distance; hit is null for a clear line."""
    origin, direction = arguments.origin, arguments.direction
    echo = _echo_args(arguments.layer_mask, origin=origin, direction=direction, maxDistance=arguments.max_distance)
    if not (longest := max(abs(direction.x), abs(direction.y))):
        failure = Failure("bad-argument", "direction is zero, so there is no ray.", "Give it a length.", sent="never")
        failure.context = echo
        raise failure
    # The engine measures in lengths of `direction`. Dividing by the longer side first keeps `hypot` in range.
    x, y = direction.x / longest, direction.y / longest
    unit = Vec2(x / math.hypot(x, y), y / math.hypot(x, y))
    query = {"kind": "raycast2d", "origin": origin, "direction": unit, "maxToi": arguments.max_distance}
    return {"hit": await ask(context, arguments, query, Hit | None, echo)} | echo


@toolset.tool("reads")
async def physics_overlap_circle(context: Context, arguments: CircleArguments) -> dict[str, Any]:
    """List the entities whose bodies touch a circle."""
    circle = {"center": arguments.center, "radius": arguments.radius}
    echo = _echo_args(arguments.layer_mask, **circle)
    return {"entities": await ask(context, arguments, {"kind": "overlapCircle2d", **circle}, list[int], echo)} | echo


@toolset.tool("reads")
async def physics_body_state(context: Context, arguments: BodyArguments) -> dict[str, Any]:
    """Read a body's position, rotation, velocity and type."""
    echo = {"entityId": arguments.entity_id}
    query = {"kind": "bodyState2d", "entityId": entity_number(arguments.entity_id, echo)}
    body: Body = await ask(context, arguments, query, Body, echo)
    return echo | dict(zip(Body.__struct_encode_fields__, structs.astuple(body), strict=True))
