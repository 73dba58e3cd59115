"""The options of a live game's particle emitters."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ...protocol.codec import is_object
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from .live import RATE, Id, LiveArguments, asking

toolset = Toolset(RATE)

Size = Annotated[float, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Colour = Annotated[int, Meta(ge=0, le=0xFFFFFF)]


class Range(Struct):
    min: float
    max: float

    def __post_init__(self) -> None:
        if self.min > self.max:
            raise ValueError("`min` is above `max`")


class Lifetime(Range):
    min: Size
    max: Size


class Velocity(Struct, omit_defaults=True):
    x: Range | None = None
    y: Range | None = None


class Acceleration(Struct, omit_defaults=True):
    x: float | None = None
    y: float | None = None


class Options(Struct, rename="camel", omit_defaults=True):
    texture: Annotated[str, Meta(max_length=256)] | None = None
    emission_rate: Size | None = None
    lifetime: Lifetime | None = None
    velocity: Velocity | None = None
    acceleration: Acceleration | None = None
    start_scale: Size | None = None
    end_scale: Size | None = None
    start_alpha: Fraction | None = None
    end_alpha: Fraction | None = None
    color_gradient: list[Colour] | None = None
    shape: Literal["point", "circle", "rectangle", "line"] | None = None
    shape_radius: Size | None = None
    shape_width: Size | None = None
    shape_height: Size | None = None
    rotation_speed: float | None = None
    max_particles: Annotated[int, Meta(ge=1)] | None = None
    size_wiggle: float | None = None
    speed_wiggle: float | None = None
    dir_wiggle: float | None = None
    blend_mode: Literal["normal", "add"] | None = None


class EmitterArguments(LiveArguments, kw_only=True):
    emitter_id: Id
    config: Options | None = None


class Emitter(Struct):
    config: dict[str, Any]


def _changes(wanted: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """The options that differ. A game replaces a nested option whole, so an axis that was not given is filled in."""
    if unknown := [name for name in wanted if name not in old]:
        message = f"This engine's emitters have no option {unknown[0]}."
        raise Failure("unsupported", message, "Leave it out; nothing was changed.", sent="never")
    merged = {name: old[name] | new if is_object(new) and is_object(old[name]) else new for name, new in wanted.items()}
    return {name: new for name, new in merged.items() if new != old[name]}


@toolset.tool("destroys")
async def particle_emitter_config(context: Context, arguments: EmitterArguments) -> dict[str, Any]:
    """Read a live particle emitter's options, or change those in config and read them back."""
    echo = {"emitterId": arguments.emitter_id}
    query = {"kind": "particleConfig", **echo}
    async with asking(context, arguments, echo, changes=arguments.config is not None) as send:
        old: Emitter = await send(query, Emitter)
        if arguments.config is None:
            return echo | {"config": old.config}
        changes = _changes(msgspec.to_builtins(arguments.config), old.config)
        new: Emitter = await send(query | {"config": changes}, Emitter) if changes else old
        if refused := [name for name, value in changes.items() if new.config.get(name) != value]:
            message = f"The game did not take {', '.join(refused)}."
            raise Failure("not-applied", message, "`config` has the options as they are now.", config=new.config)
    note = {"note": "The new texture shows once the game mounts the emitter again."} if "texture" in changes else {}
    return echo | {"updated": bool(changes), "config": new.config} | note
