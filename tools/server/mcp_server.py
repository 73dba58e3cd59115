"""A hub as an MCP server, on the SDK's low-level `Server`."""

from functools import cache
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import Server

from ...protocol.errors import excerpt, suggest
from ...protocol.messages import RELEASE
from .arguments import input_schema
from .definition import Tool
from .hub import Hub
from .jobs import McpRequest
from .reply import Rendered

INSTRUCTIONS = (
    "Play, inspect and debug running games. Start with game_status. A game that you start with game_launch is paused "
    "and moves only by game_play, so think as long as you like. Put many steps in one game_play, use until in place of "
    "guessing at waits, and select only the state that you need. Every error names the next thing to try. "
    "The resource playbridge://guide says how to playtest."
)

_HINTS = {
    "reads": types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False),
    "changes": types.ToolAnnotations(destructive_hint=False, open_world_hint=False),
    "destroys": types.ToolAnnotations(destructive_hint=True, open_world_hint=False),
    "launches": types.ToolAnnotations(destructive_hint=False, open_world_hint=True),
    "runs": types.ToolAnnotations(destructive_hint=True, open_world_hint=True),
}


def _listing(tool: Tool) -> types.Tool:
    schema, hints = input_schema(tool.arguments), _HINTS[tool.effect]
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=hints, _meta=tool.meta
    )


def _wire_result(rendered: Rendered) -> dict[str, Any]:
    """A reply as a `tools/call` result, less what the protocol era adds."""
    result, structured = {"content": rendered.content(), "isError": bool(rendered.error)}, rendered.reply.structured
    return result if structured is None else result | {"structuredContent": structured}


def build_server(hub: Hub) -> Server[Any]:
    resources = {resource.uri: resource for toolset in hub.toolsets for resource in toolset.resources}

    @cache
    def listings() -> list[types.Tool]:
        return list(map(_listing, hub.tools.values()))

    async def list_tools(request: McpRequest, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        for toolset in hub.toolsets:
            if toolset.meet:
                toolset.meet(hub.context("tools/list", request))
        return types.ListToolsResult(tools=listings())

    async def call_tool(request: McpRequest, params: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := hub.tools.get(params.name)):
            raise MCPError(
                types.INVALID_PARAMS, f"Unknown tool: {excerpt(params.name)}. {suggest(params.name, hub.tools)}"
            )
        return types.CallToolResult.model_validate(_wire_result(await hub.call(tool, params.arguments or {}, request)))

    async def list_resources(
        request: McpRequest, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        listed = [
            types.Resource(uri=each.uri, name=each.name, description=each.description, mime_type=each.mime)
            for each in resources.values()
        ]
        return types.ListResourcesResult(resources=listed)

    async def list_templates(
        request: McpRequest, params: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(request: McpRequest, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if not (found := resources.get(params.uri)):
            raise MCPError(types.INVALID_PARAMS, f"Unknown resource: {excerpt(params.uri)}", {"uri": params.uri})
        contents = types.TextResourceContents(uri=found.uri, mime_type=found.mime, text=found.read(), _meta=found.meta)
        return types.ReadResourceResult(contents=[contents])

    server = Server[Any](
        "playbridge",
        version=RELEASE,
        instructions=INSTRUCTIONS if "game_play" in hub.tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    server.middleware.clear()  # the SDK's tracing costs every call, and nothing here exports it
    return server
