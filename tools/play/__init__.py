"""The `play` toolset: launch, look at and play any game."""

from ..server.definition import Toolset
from . import exploring, running, stepping, testing

toolset = Toolset(tools=[tool for module in (running, stepping, testing, exploring) for tool in module.toolset.tools])
