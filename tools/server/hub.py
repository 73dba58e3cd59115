"""One server's tools and games. Every call, from any transport or the command line, goes through `Hub.call`."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import trio
from msgspec import Struct

from ...playtest.session.games import Games
from ...protocol.codec import encode
from ...protocol.errors import Failure
from .arguments import parse_arguments
from .definition import Context, Tool, Toolset
from .jobs import PATIENCE, Jobs, McpRequest
from .limits import RateLimit, audit
from .reply import Rendered, Reply, render, render_failure

logger = logging.getLogger(__name__)


class Hub:
    def __init__(self, games: Games, jobs: Jobs, toolsets: Sequence[Toolset]) -> None:
        self.games = games
        self.project = games.project
        self.jobs = jobs
        self.toolsets = toolsets
        self.tools = {tool.name: tool for toolset in toolsets for tool in toolset.tools}
        self._memory: dict[str, Any] = {}
        self._calls = 0
        self._last_call = trio.current_time()
        self._limit = RateLimit(self.project.env)

    @property
    def idle_seconds(self) -> float:
        """Since the last call, or the last turn that any process took at a game which this one launched."""
        if self._calls or any(not job.result for job in self.jobs.listed.values()):
            return 0
        return min([trio.current_time() - self._last_call, *(game.idle_seconds for game in self.games.running)])

    def context(self, tool: str, request: McpRequest | None = None, patience: float = PATIENCE) -> Context:
        return Context(tool, request, patience, games=self.games, jobs=self.jobs, memory=self._memory)

    async def call(self, tool: Tool, given: dict[str, Any], request: McpRequest | None = None) -> Rendered:
        context = self.context(tool.name, request, tool.patience)
        started, error = time.perf_counter(), "cancelled"
        self._calls += 1
        try:
            try:
                self._limit.admit(tool.name, tool.rate)
                arguments, ignored = parse_arguments(tool.name, tool.arguments, given)
            except Failure as failure:
                rendered = render_failure(failure, self.jobs.keep, flat=tool.flat_errors)
            else:
                if tool.duration == "short":
                    self.jobs.outdate(changes=tool.effect != "reads")
                    rendered = await self._run(tool, context, arguments, ignored)
                else:
                    rendered = await self.jobs.run(
                        context,
                        (tool.name, encode(arguments)),
                        lambda: self._run(tool, context, arguments, ignored),
                        changes=tool.effect != "reads",
                        joinable=tool.duration == "once",
                    )
            error = rendered.error
            return rendered
        finally:
            self._calls, self._last_call = self._calls - 1, trio.current_time()
            outcome = {"status": "error", "error": error} if error else {"status": "ok"}
            if error != "needs-server":  # the command goes on to start one, which has the call
                audit(
                    "tool_call", tool=tool.name, durationMs=round((time.perf_counter() - started) * 1000, 1), **outcome
                )

    async def _run(self, tool: Tool, context: Context, arguments: Struct, ignored: list[str]) -> Rendered:
        try:
            try:
                self.project.refresh()
                result = await tool.handler(context, arguments)
                if isinstance(result, Rendered):
                    return result
                reply = result if isinstance(result, Reply) else Reply(result)
                for toolset in self.toolsets:
                    if toolset.remark and isinstance(reply.value, dict) and not reply.verbatim:
                        reply.value = await toolset.remark(context, reply.value) | reply.value
                return render(reply, self.jobs.keep, ignored)
            except Failure as failure:
                for toolset in self.toolsets:
                    if toolset.annotate:
                        await toolset.annotate(context, failure)
                return render_failure(failure, self.jobs.keep, flat=tool.flat_errors)
        except Exception as error:
            logger.exception("%s failed", tool.name)
            message = f"playbridge itself failed with {type(error).__name__}."
            failure = Failure("internal", message, "Report this, with the traceback from the server's log.")
            return render_failure(failure, self.jobs.keep, flat=tool.flat_errors)
