"""`story_graph_export`: a graph's file, with its issues, in a reply of bounded size."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ...protocol.codec import encode
from ...protocol.errors import Failure, excerpt
from ...protocol.snapshot import REST, omitted
from ..server.definition import Context, Toolset
from ..server.reply import MAX_REPLY, Rendered
from .documents import Document, find, part, whole
from .live import RATE, Id
from .storygraph import Graph, StoryWalk
from .worker import run_apart

toolset = Toolset(RATE)

_CUT = 'Lists end at $rest. Read on with `path`, such as "nodes[30:60]".'


class ExportArguments(Struct, rename="camel"):
    scene_id: Id
    graph_id: Id = "default"
    mermaid: Annotated[bool, Meta(description="Add a drawing")] = False
    path: Annotated[str, Meta(description="One part of the result, such as nodes[30:60]")] | None = None


def _first(items: list[Any], room: int) -> list[Any]:
    """The whole items that fit in `room` bytes, and a count of the others."""
    for count, item in enumerate(items):
        if (room := room - len(encode(item)) - 1) < 0:
            return [*items[:count], {REST: len(items) - count + max(0, omitted(items) - 1)}]
    return items


def _fit(result: dict[str, Any]) -> dict[str, Any]:
    """Share one reply among the lists. A node that lacked some of its keys would mislead."""
    if len(encode(result)) <= MAX_REPLY:
        return result
    lists = ("issues", "nodes", "edges")
    fitted = result | {key: [{REST: 10**9}] for key in lists} | {"$cut": _CUT}
    room = MAX_REPLY - len(encode(fitted))
    for done, key in enumerate(lists):
        fitted[key] = _first(result[key], room // (len(lists) - done))
        room -= len(encode(fitted[key]))
    return fitted


def export(file: Document, arguments: ExportArguments) -> Rendered:
    parsed = file.parse()
    try:
        story = StoryWalk(msgspec.convert(parsed, Graph))
    except msgspec.ValidationError as error:
        detail = f"{file.name}: {excerpt(str(error), 500)}."
        raise Failure("bad-format", "invalid story graph format", "Fix the file.", detail=detail) from None
    issues = story.check()
    result = {key: parsed[key] for key in Graph.__struct_encode_fields__} | {
        "valid": issues.valid,
        "errorCount": issues.counts["error"],
        "warningCount": issues.counts["warning"],
        "issues": issues.listed(),
    }
    drawing = {"mermaid": story.draw()} if arguments.mermaid else {}
    if arguments.path:
        return part(result | drawing, arguments.path)
    return whole(_fit(result) | drawing, "Read it in parts with `path`.")


@toolset.tool("reads", flat_errors=True)
async def story_graph_export(context: Context, arguments: ExportArguments) -> Rendered:
    """Read a scene's story graph, with the issues that would break it at play time."""
    name = f"{arguments.scene_id}/{arguments.graph_id}.storyGraph.json"
    try:
        file = await find(context, "ASSET_BASE_DIR", name)
        return await run_apart(file.size, export, file, arguments)
    except Failure as failure:
        # Callers match on these two texts, so the cause goes in `detail`.
        if failure.code == "not-found":
            failure = Failure(failure.code, "story graph not found", f"Look for {name} in ASSET_BASE_DIR.")
        elif failure.code == "bad-file":
            failure = Failure(failure.code, "failed to read story graph", failure.hint, detail=failure.message)
        failure.context |= {"sceneId": arguments.scene_id, "graphId": arguments.graph_id}
        raise failure from None
