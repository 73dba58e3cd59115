"""Grouping edits, checking them, and putting them before the user."""

from typing import Annotated

from msgspec import Meta

from ..server.definition import Toolset
from .forward import PATIENCE, Arguments, Change, Name, Region, forward
from .regions import Items, Point

toolset = Toolset(patience=PATIENCE)

Wait = Annotated[int, Meta(ge=0, le=110, description="Seconds to wait for the user; 45 by default")]


@forward(toolset, "begin_change", "changes")
class BeginChange(Arguments):
    """Make the edits from here to end_change one change, which the user reviews and undoes as a whole. Otherwise each
    edit waits for a review of its own."""

    title: Name
    description: str | None = None


@forward(toolset, "check_change", "reads", slow=True)
class CheckChange(Arguments):
    """Before and after pictures of the open change, and faults in its objects, such as overlaps or standing in water.
    With items, check objects that are already on the map."""

    id: int | None = None
    items: Items | None = None
    images: bool | None = None
    size: Annotated[int, Meta(ge=256, le=1200)] | None = None
    layers: list[Name] | None = None


@forward(toolset, "end_change", "changes", slow=True)
class EndChange(Change):
    """Finish the open change and wait for the user's review. Its status is then accepted or done; changes_requested or
    rejected, both undone; pending (call wait_for_review); or open, if it has faults to fix first."""

    summary: str | None = None
    title: str | None = None
    ignore_problems: Annotated[str, Meta(description="Why the faults should stay")] | None = None
    wait: Wait | None = None


@forward(toolset, "wait_for_review", "reads", slow=True)
class WaitForReview(Arguments):
    """Wait for the user to decide on a pending proposal, by default the latest. No edit is taken until then."""

    id: int | None = None
    wait: Wait | None = None


@forward(toolset, "undo", "destroys", slow=True)
class Undo(Change):
    """Undo your own latest steps, never the user's. In review mode, withdraw the open proposal."""

    steps: Annotated[int, Meta(ge=1, le=50)] | None = None


@forward(toolset, "show_on_map", "changes")
class ShowOnMap(Arguments):
    """Move the user's view to one of region, items or point, and outline it. select also makes it the selection."""

    region: Region | None = None
    items: Items | None = None
    point: Point | None = None
    message: str | None = None
    select: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if [self.region, self.items, self.point].count(None) != 2:
            raise ValueError("Give one of `region`, `items` and `point`")
