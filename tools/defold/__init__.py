"""The `defold` toolset: mcp-defold's ten tools, under their own names and in their order."""

from ..server.definition import Toolset
from . import bridge, inputs, scripts

_ORDER = ("run", "stop", "start", "input", "screen", "screenshot", "state", "log", "bridge", "test")
_TOOLS = {tool.name: tool for module in (bridge, inputs, scripts) for tool in module.toolset.tools}

toolset = Toolset(tools=[_TOOLS[f"defold_{name}"] for name in _ORDER])
