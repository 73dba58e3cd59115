"""Entities and their components."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from ...protocol.codec import is_list
from ...protocol.errors import Failure, suggest
from ...protocol.messages import parse
from ..server.definition import Context, Toolset
from .live import RATE, EntityId, Id, LiveArguments, ask, asking, echo_unused, entity_number

toolset = Toolset(RATE)

# Leaves room for the other keys, and for the escaping that JSON-RPC adds.
PAGE_BYTES = 7500

ComponentName = Annotated[
    str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,127}\Z", extra_json_schema={"pattern": r"^[A-Za-z]\w{0,127}$"})
]


class SceneArguments(LiveArguments, kw_only=True):
    scene_id: Id | None = None

    def echo(self, **more: Any) -> dict[str, Any]:
        return echo_unused(sceneId=self.scene_id) | more


class CreateArguments(SceneArguments, kw_only=True):
    tag: Id | None = None
    components: list[Id] | None = None


class ListArguments(SceneArguments, kw_only=True):
    tag: str | None = None
    name: Annotated[str, Meta(description="Part of the name, in any case")] | None = None
    component: str | None = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1)] | None = None


class EntityArguments(SceneArguments, kw_only=True):
    entity_id: EntityId


class ComponentArguments(EntityArguments, kw_only=True):
    component_type: ComponentName


class PatchArguments(ComponentArguments, kw_only=True):
    patch: Annotated[dict[str, Any], Meta(description="New values for existing fields")]


class Summary(Struct, rename="camel", gc=False):
    """The parts of an entity's summary that filters read. The engine lets any value into `Meta`."""

    entity_id: int
    components: list[str]
    name: Any = None
    tags: Any = None

    def matches(self, wanted: ListArguments) -> bool:
        return (
            (wanted.tag is None or (is_list(self.tags) and wanted.tag in self.tags))
            and (wanted.name is None or wanted.name.casefold() in str(self.name or "").casefold())
            and (wanted.component is None or wanted.component in self.components)
        )


class Created(Struct, rename="camel"):
    entity_id: int
    components: list[str]
    skipped: list[str]
    tag: str | None = None


@toolset.tool("changes")
async def scene_create_entity(context: Context, arguments: CreateArguments) -> dict[str, Any]:
    """Add an entity with default components. Unknown component names are listed in skipped."""
    query = {"kind": "createEntity", "tag": arguments.tag, "components": arguments.components}
    echo = arguments.echo(tag=arguments.tag, components=arguments.components or [])
    made: Created = await ask(context, arguments, query, Created, echo)
    return arguments.echo(entityId=made.entity_id, tag=made.tag, components=made.components, skipped=made.skipped)


@toolset.tool("reads")
async def scene_list_entities(context: Context, arguments: ListArguments) -> dict[str, Any]:
    """List the current scene's entities, a page at a time. Filter by tag, name or component; go on from nextOffset."""
    # Only the entities that are shown or filtered are ever parsed.
    found: list[Raw] = await ask(context, arguments, {"kind": "listEntities"}, list[Raw], arguments.echo())
    if (arguments.tag, arguments.name, arguments.component) != (None, None, None):
        found = [raw for raw in found if parse(raw, Summary, "listEntities").matches(arguments)]
    page: list[Any] = []
    room = PAGE_BYTES
    for raw in found[arguments.offset :][: arguments.limit]:
        if (room := room - len(raw) - 1) < 0 and page:
            break
        parse(raw, Summary, "listEntities")
        page.append(parse(raw, dict[str, Any], "listEntities"))
    end = arguments.offset + len(page)
    return arguments.echo(entities=page, total=len(found)) | ({"nextOffset": end} if end < len(found) else {})


@toolset.tool("reads")
async def scene_entity_info(context: Context, arguments: EntityArguments) -> dict[str, Any]:
    """Read an entity's name, tags, position and component names."""
    echo = arguments.echo(entityId=arguments.entity_id)
    query = {"kind": "entityInfo", "entityId": entity_number(arguments.entity_id, echo)}
    raw: Raw = await ask(context, arguments, query, Raw, echo)
    parse(raw, Summary, "entityInfo")
    return echo | parse(raw, dict[str, Any], "entityInfo") | echo


def _component_query(arguments: ComponentArguments) -> tuple[dict[str, Any], dict[str, Any]]:
    echo = arguments.echo(entityId=arguments.entity_id, componentType=arguments.component_type)
    return {"entityId": entity_number(arguments.entity_id, echo), "component": arguments.component_type}, echo


@toolset.tool("reads")
async def scene_get_component(context: Context, arguments: ComponentArguments) -> dict[str, Any]:
    """Read all fields of one component."""
    query, echo = _component_query(arguments)
    return echo | {"data": await ask(context, arguments, {"kind": "getComponent", **query}, dict[str, Any], echo)}


@toolset.tool("destroys")
async def scene_set_component(context: Context, arguments: PatchArguments) -> dict[str, Any]:
    """Replace fields of a component, and read it back. A simulated body takes only position, velocity, rotation."""
    query, echo = _component_query(arguments)
    async with asking(context, arguments, echo, changes=True) as send:
        # The engine would quietly create a misspelt field.
        fields: dict[str, Any] = await send({"kind": "getComponent", **query}, dict[str, Any])
        if unknown := [name for name in arguments.patch if name not in fields]:
            message = f"{arguments.component_type} has no field {unknown[0]!r}."
            raise Failure("not-found", message, suggest(unknown[0], fields), sent="never")
        return echo | {"data": await send({"kind": "setComponent", **query, "patch": arguments.patch}, dict[str, Any])}
