"""What any server may ask of the one that holds the painter's port. All of it crosses between processes as JSON."""

from typing import Any

from msgspec import Raw, Struct


class Agent(Struct, frozen=True):
    name: str
    version: str
    transport: str


class Grant(Struct, frozen=True):
    """Leave for a page to use one map's files."""

    root: str
    # Layer files that the map keeps outside `layers/`.
    files: tuple[str, ...] = ()
    # The map is being created, so a write may make its folder.
    new: bool = False
    # Set by the broker, to that of the tab that is asked to open the map.
    origin: str | None = None


class Grants(Struct, frozen=True):
    """The grants in force, oldest first. Of two copies, the one with the higher `revision` is the later."""

    revision: int = 0
    held: tuple[Grant, ...] = ()


class RunTool(Struct, tag_field="kind", tag="run"):
    """Run a tool in the tab, and answer with its result. Fails at once if none is connected."""

    tool: str
    args: dict[str, Any]
    agent: Agent | None = None
    grant: Grant | None = None


class Find(Struct, tag_field="kind", tag="find"):
    """Answer as soon as a tab is connected, or say why none is after this long."""

    seconds: float


class Attend(Struct, tag_field="kind", tag="attend"):
    """List an agent in the app until this query is cancelled, as it is when its server ends."""

    agent: Agent


class WatchGrants(Struct, tag_field="kind", tag="watch"):
    """Answer with the grants when they are later than `known`. A broker that has just taken over adopts `known`."""

    known: Grants


Query = RunTool | Find | Attend | WatchGrants


class BrokerAnswer(Struct, omit_defaults=True):
    result: Raw = Raw(b"null")
    # As `Failure.to_json` gives it.
    failure: dict[str, Any] | None = None
