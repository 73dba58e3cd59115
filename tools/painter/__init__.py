"""The `painter` toolset: the map that is open in the GameWorld Painter app."""

from functools import partial
from pathlib import Path

from ..server.definition import Resource, Toolset
from . import app, editing, maps, project_path, reading, review


def _resource(name: str, description: str) -> Resource:
    read = partial(Path(__file__).with_name(f"{name}.md").read_text, "utf-8")
    return Resource(f"gwp://{name}", name, description, "text/markdown", read)


toolset = Toolset(
    tools=[tool for module in (reading, editing, review, maps, project_path) for tool in module.toolset.tools],
    resources=[
        _resource("skill", "How to work on a map with the painter tools"),
        _resource("project-format", "A painter map's files, and how to edit them from outside the app"),
    ],
    run=app.run,
    meet=app.meet,
)
