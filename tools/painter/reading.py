"""Looking at the map and measuring it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from ...playtest.session.pictures import MAX_SIDE
from ..server.definition import Toolset
from .forward import PATIENCE, Arguments, Change, Degrees, Edit, Length, Name, Percent, Region, Size, forward
from .regions import Closed, Point, check_route_end

toolset = Toolset(patience=PATIENCE)


@forward(toolset, "get_map_info", "reads")
class GetMapInfo(Arguments):
    """Call this first. The map that is open in GameWorld Painter: its unit, bounds, layers and zones, whether you may
    change it, and whether the user reviews each change. x runs east and z south; lengths are in the map's unit."""


@forward(toolset, "get_user_context", "reads")
class GetUserContext(Arguments):
    """What the user means by "here" or "these": the selection, active layer, view and cursor. Also how your recent
    proposals ended."""


@forward(toolset, "render_map", "reads")
class RenderMap(Arguments):
    """A picture of the map, north up. By default the user's view and visible layers, 768 px, with grid and labels."""

    region: Region | None = None
    layers: list[Name] | None = None
    size: (
        Annotated[int, Meta(ge=128, le=1600, description=f"The longer side; scaled down to {MAX_SIDE} if over")] | None
    ) = None
    grid: bool | None = None
    labels: bool | None = None
    highlight: Region | None = None
    format: Literal["jpeg", "png"] | None = None


@forward(toolset, "describe_region", "reads")
class DescribeRegion(Arguments):
    """Summarise every layer within a region. In all painter tools a region is one of:
    {"area":"map"|"selection"|"view"}, {"rect":[x0,z0,x1,z1]}, {"circle":[x,z,r]}, {"polygon":[[x,z],...]},
    {"point":[x,z],"radius":r}, {"zone":NAME}, {"layer":ID} (wherever it has anything), {"layer":ID,"class":NAME or
    [NAME,...]}, {"layer":ID,"min":50,"max":100} (a mask's percent), {"height":{"min":a,"max":b}},
    {"slope":{"max":degrees}}, {"near":LAYER or [x,z] or REGION,"distance":d}, {"items":"selection"},
    {"items":{"layer":ID,"ids":[...]}}, {"all":[REGION,...]}, {"any":[REGION,...]}, {"not":REGION}."""

    region: Region
    list_items: Annotated[int, Meta(ge=0, le=200, description="For each layer; 20 by default")] | None = None


@forward(toolset, "read_layer", "reads")
class ReadLayer(Arguments):
    """Sample a mask, category or height layer on a grid, north row first. By default the whole map, 40 a side."""

    layer: Name
    region: Region | None = None
    resolution: Annotated[int, Meta(ge=4, le=128)] | None = None


@forward(toolset, "find_items", "reads")
class FindItems(Arguments):
    """List the objects, notes and paths that pass every filter given; 200 by default."""

    layer: Name | None = None
    region: Region | None = None
    kind: list[str] | None = None
    props: Annotated[dict[str, Any], Meta(description="Values that an item's props must have")] | None = None
    near: Point | None = None
    max_distance: Annotated[Length, Meta(description="From near")] | None = None
    measure: Annotated[list[Name], Meta(description="Add height, slope, zone, or distance to a layer")] | None = None
    limit: Annotated[int, Meta(ge=1, le=2000)] | None = None
    offset: Annotated[int, Meta(ge=0)] | None = None


@forward(toolset, "analyze_items", "reads")
class AnalyzeItems(Arguments):
    """Measure the spread of a layer's items: their spacing, pairs nearer than min_distance, clusters, and the widest
    gaps (5 by default)."""

    layer: Name
    region: Region | None = None
    kind: list[str] | None = None
    min_distance: Length | None = None
    cluster_distance: Length | None = None
    gaps: Annotated[int, Meta(ge=0, le=30)] | None = None


@forward(toolset, "find_spots", "reads")
class FindSpots(Arguments):
    """Rank places by a metric. layers is the cover for open, enclosed and empty, and the target for far_from and
    near_to. high, low and enclosed compare within radius, about 15 m by default."""

    metric: Literal["open", "enclosed", "high", "low", "flat", "steep", "empty", "far_from", "near_to"]
    region: Region | None = None
    layers: list[Name] | None = None
    radius: Length | None = None
    min_area: Length | None = None
    limit: Annotated[int, Meta(ge=1, le=50)] | None = None
    min_separation: Length | None = None


@forward(toolset, "analyze_walkability", "reads")
class AnalyzeWalkability(Arguments):
    """Find cut-off ground, passages under narrow_width (2 m), and items of the check layers that cannot be reached
    from start. A walker climbs up to max_slope (35 degrees) and stays off the blocking layers."""

    region: Region | None = None
    max_slope: Degrees | None = None
    blocking: list[Name] | None = None
    start: Point | None = None
    check: list[Name] | None = None
    narrow_width: Length | None = None


class Avoid(Change):
    layer: Name | None = None
    distance: Length | None = None
    min: Percent | None = None
    region: Region | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.layer is None) == (self.region is None):
            raise ValueError("Give either `layer` or `region`")


class AddTo(Closed):
    layer: Name
    kind: str | None = None
    width: Length | None = None
    props: dict[str, Any] | None = None


@forward(toolset, "find_route", "changes", slow=True)
class FindRoute(Edit):
    """Find a walking route. from and to are each {"point":[x,z]}, {"item":{"layer":ID,"id":N}} or a region. It changes
    the map only with add_to, which draws the route on a vector layer."""

    start: dict[str, Any] = field(name="from")
    to: dict[str, Any] = field()
    max_slope: Degrees | None = None
    blocking: list[Name] | None = None
    prefer: Annotated[list[Name], Meta(description="Layers to walk on, such as roads")] | None = None
    avoid: list[Avoid] | None = None
    add_to: AddTo | None = None

    def __post_init__(self) -> None:
        check_route_end(self.start, "from")
        check_route_end(self.to, "to")


@forward(toolset, "find_crossing", "reads", slow=True)
class FindCrossing(Arguments):
    """Find the shortest sites for a bridge, by default in the selection or view. Each has ends a and b for add_items,
    which lie bank (1.5 m) inland."""

    region: Region | None = None
    water: Annotated[list[Name], Meta(description="Layers; guessed from their names by default")] | None = None
    bank: Length | None = None
    width: Size | None = None
    max_length: Size | None = None
    near: Point | None = None
    limit: Annotated[int, Meta(ge=1, le=10)] | None = None
