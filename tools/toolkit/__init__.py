"""The `toolkit` toolset: a project's commands, know-how, skills and providers, under the names of GameFrame's tools."""

from ..server.definition import Toolset
from . import commands, knowledge, providers, workflow

toolset = Toolset(
    tools=[tool for module in (knowledge, commands, workflow, providers) for tool in module.toolset.tools],
    run=commands.start,
    annotate=knowledge.annotate,
    remark=knowledge.remark,
)
