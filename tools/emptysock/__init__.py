"""The `emptysock` toolset: emptysock-mcp's tools, under their own names."""

from ..server.definition import Toolset
from . import actors, gamemaker, particles, reference, saves, scene, space, story, visualscript

_MODULES = (space, scene, actors, particles, saves, gamemaker, story, visualscript, reference)

toolset = Toolset(tools=[tool for module in _MODULES for tool in module.toolset.tools])
