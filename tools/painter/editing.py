"""Changing items, cells and layers."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from ..server.definition import Toolset
from .forward import PATIENCE, Edit, Length, Name, Percent, Region, Size, forward
from .regions import Closed, Point, check, check_slope_end

toolset = Toolset(patience=PATIENCE)

Color = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]
Batch = Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=5000)]


class _Item(Struct):
    """The fields that the page computes with. Which are needed depends on the layer, and any others go through."""

    kind: str | None = None
    text: str | None = None
    x: float | None = None
    z: float | None = None
    yaw: float | None = None
    w: float | None = None
    d: float | None = None
    width: float | None = None
    a: Point | None = None
    b: Point | None = None
    towards: Point | None = None
    points: list[Annotated[list[float], Meta(min_length=2, max_length=3)]] | None = None
    closed: bool | None = None
    smooth: bool | None = None
    props: dict[str, Any] | None = None


class _Update(_Item, kw_only=True):
    id: int
    move: Point | None = None
    turn: float | None = None


@forward(toolset, "add_items", "changes", slow=True)
class AddItems(Edit):
    """Add items to a layer of their type. An object is {kind,x,z,yaw?,w?,d?,props?}, with yaw in degrees, 0 east and 90
    north. Its ends a and b, each [x,z], can replace x, z, yaw and w; towards [x,z] can replace yaw. A note is
    {x,z,text,color?}. A path is {kind,points:[[x,z] or [x,z,width],...],closed?,width?,smooth?,props?}."""

    layer: Name
    items: Batch

    def __post_init__(self) -> None:
        check(self.items, list[_Item], "items")


@forward(toolset, "update_items", "destroys", slow=True)
class UpdateItems(Edit):
    """Change items. Each entry has an id, and any of: fields to set, props to merge (null removes one), move [dx,dz],
    turn (degrees), a and b, towards."""

    layer: Name
    items: Batch

    def __post_init__(self) -> None:
        check(self.items, list[_Update], "items")


@forward(toolset, "delete_items", "destroys", slow=True)
class DeleteItems(Edit):
    """Delete the items of a layer that match all the filters given. At least one is needed."""

    layer: Name
    # The page takes an empty list for no filter, and would delete all that the others match.
    ids: Annotated[list[int], Meta(min_length=1)] | None = None
    region: Region | None = None
    kind: Annotated[list[str], Meta(min_length=1)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.ids or self.region or self.kind):
            raise ValueError("Give `ids`, `region` or `kind`")


class Kind(Closed):
    kind: str | None = None
    weight: Length | None = None
    props: dict[str, Any] | None = None
    w: Size | None = None
    d: Size | None = None
    text: str | None = None


class Density(Closed):
    layer: Name
    invert: bool | None = None


class KeepAway(Closed):
    layer: Name
    distance: Length | None = None
    min: Percent | None = None


class Groups(Closed):
    size: Annotated[list[int], Meta(min_length=1, max_length=2, description="[min,max]")] | None = None
    radius: Length | None = None


@forward(toolset, "scatter_items", "changes", slow=True)
class ScatterItems(Edit):
    """Strew a region with objects of one kind or a weighted mix of kinds, at least spacing (about 4 m) apart. Without
    count it fills the region, up to 2000. density follows a mask. dry_run gives the places and changes nothing."""

    layer: Name
    region: Region
    kind: str | None = None
    kinds: list[Kind] | None = None
    spacing: Length | None = None
    count: Annotated[int, Meta(ge=1, le=5000)] | None = None
    density: Density | None = None
    keep_away: list[KeepAway] | None = None
    groups: Groups | None = None
    yaw: Annotated[float | str, Meta(description="Degrees; random by default")] | None = None
    props: dict[str, Any] | None = None
    random_props: Annotated[dict[str, Point], Meta(description="{key:[min,max]}")] | None = None
    seed: int | None = None
    dry_run: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.yaw, str) and self.yaw != "random":
            with suppress(ValueError):
                self.yaw = float(self.yaw)
            if isinstance(self.yaw, str) or not math.isfinite(self.yaw):
                raise ValueError('`yaw` must be a number or "random"')


class Noise(Closed):
    amount: Annotated[float, Meta(description="Percent of the value")] | None = None
    scale: Size | None = None
    seed: int | None = None


@forward(toolset, "paint_layer", "destroys", slow=True)
class PaintLayer(Edit):
    """Paint a region of a mask or category layer. feather is the width of a soft edge."""

    layer: Name
    region: Region
    # The page reads a mask's value from text too, so the schema needs only that type.
    value: Annotated[Name | Percent, Meta(description='A mask\'s percent, as "60", or a class; "none" erases')]
    mode: Literal["set", "max", "min", "add", "subtract", "erase"] | None = None
    feather: Length | None = None
    noise: Noise | None = None
    strength: Percent | None = None


@forward(toolset, "edit_terrain", "destroys", slow=True)
class EditTerrain(Edit):
    """Shape a region of the height layer: raise, lower or add noise by amount, flatten to height (the mean), smooth
    over radius, or slope evenly between from and to. Those are {"point":[x,z]} or regions, with an optional height."""

    op: Literal["raise", "lower", "flatten", "smooth", "slope", "noise"]
    region: Region | None = None
    layer: Name | None = None
    amount: float | None = None
    height: float | None = None
    radius: Length | None = None
    scale: Annotated[Size, Meta(description="The size of noise's bumps")] | None = None
    start: dict[str, Any] | None = field(default=None, name="from")
    to: dict[str, Any] | None = None
    feather: Length | None = None
    strength: Percent | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for where, end in (("from", self.start), ("to", self.to)):
            if end is not None:
                check_slope_end(end, where)


class Class(Closed):
    name: Name
    color: Color | None = None


@forward(toolset, "create_layer", "changes", slow=True)
class CreateLayer(Edit):
    """Add a layer, by default in the group "AI". classes are for a category layer; style, marker and size for objects;
    width and dash for a vector layer."""

    name: Name
    type: Literal["mask", "category", "height", "objects", "notes", "vector"]
    group: str | None = None
    note: str | None = None
    color: Color | None = None
    classes: list[Class] | None = None
    style: Literal["marker", "footprint", "link"] | None = None
    marker: Literal["circle", "square", "diamond", "triangle", "cross"] | None = None
    size: Length | None = None
    label: Annotated[str, Meta(description='A template, such as "{kind}"')] | None = None
    width: Length | None = None
    dash: bool | None = None


@forward(toolset, "update_layer", "destroys", slow=True)
class UpdateLayer(Edit):
    """Change a layer's settings or classes. Only the user can unlock a layer."""

    layer: Name
    name: Name | None = None
    note: str | None = None
    group: str | None = None
    color: Color | None = None
    label: str | None = None
    visible: bool | None = None
    opacity: Annotated[float, Meta(ge=0, le=1)] | None = None
    width: Length | None = None
    add_classes: list[Class] | None = None
    rename_classes: Annotated[dict[str, Name], Meta(description="{old:new}")] | None = None
