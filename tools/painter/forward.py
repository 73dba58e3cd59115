"""Tools that the page computes. Each is a struct, whose docstring is the tool's description."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ..server.definition import Context, Effect, Toolset
from ..server.reply import Reply
from .app import app_of
from .regions import as_region

# The page holds an edit for 45 s while the user reviews it, and its answer should not just miss becoming the reply.
PATIENCE = 50.0

Region = Annotated[dict[str, Any] | str, Meta(description="A region: see describe_region")]
Name = Annotated[str, Meta(min_length=1)]
Length = Annotated[float, Meta(ge=0)]
Size = Annotated[float, Meta(gt=0)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Degrees = Annotated[float, Meta(ge=0, le=90)]

A = TypeVar("A", bound="type[Arguments]")


class Arguments(Struct, omit_defaults=True):
    def __post_init__(self) -> None:
        for name in ("region", "highlight"):
            if (region := getattr(self, name, None)) is not None:
                setattr(self, name, as_region(region, name))


class Change(Arguments, forbid_unknown_fields=True):
    """An unknown key may have been meant to narrow the change, so it is refused."""


class Edit(Change, kw_only=True):
    comment: Annotated[str, Meta(max_length=4000, description="Shown to the user")] | None = None


def forward(toolset: Toolset, name: str, effect: Effect, *, slow: bool = False) -> Callable[[A], A]:
    def add(shape: A) -> A:
        async def handler(context: Context, arguments: Arguments) -> Reply:
            result = await app_of(context).call(context, name, msgspec.to_builtins(arguments), slow=slow)
            return await result.reply()

        handler.__doc__, handler.__annotations__["arguments"] = shape.__doc__, shape
        toolset.tool(effect, "long", name=name)(handler)
        return shape

    return add
