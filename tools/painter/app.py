"""The app as this server's tools reach it, whichever process holds its port."""

import logging
from typing import Any
from urllib.parse import urlsplit

import msgspec
import trio
from msgspec import Raw, Struct

from ...bridge.game import BUDGET, Game, Request
from ...bridge.system.tasks import nursery_without_groups
from ...playtest.session.games import Games
from ...playtest.session.pictures import fit_picture
from ...protocol.codec import is_object
from ...protocol.errors import Failure, excerpt
from ..server.definition import Context
from ..server.reply import Reply
from .link.queries import Agent, Attend, BrokerAnswer, Find, Grant, Grants, Query, RunTool, WatchGrants
from .link.server import PainterLink
from .link.tab import MAY_APPLY
from .options import HOSTED_APP, Options, read_options

# The budget of a query that stands until it is cancelled.
STANDING = 1e7
# A tool that may wait for the user has this many times the usual timeout.
SLOW = 10
# An agent on HTTP gives no sign of leaving.
HTTP_IDLE = 600.0
RETRY_PAUSE = 1.0

logger = logging.getLogger(__name__)


class _Image(Struct):
    data: bytes


class AppResult(Struct):
    text: str | None = None
    data: Any = None
    images: list[_Image] | None = None

    async def reply(self, **more: Any) -> Reply:
        pictures = [await trio.to_thread.run_sync(fit_picture, each.data, None) for each in self.images or ()]
        if self.data is None and not more:
            return Reply(self.text or "Done.", pictures)
        data = self.data if is_object(self.data) and not (self.text and "text" in self.data) else {"data": self.data}
        return Reply(({"text": self.text} if self.text else {}) | data | more, pictures)


class App:
    def __init__(self, game: Game, options: Options, nursery: trio.Nursery) -> None:
        self.options = options
        self._game = game
        self._nursery = nursery
        self._agents: dict[Agent, trio.CancelScope] = {}

    async def call(
        self, context: Context, tool: str, args: dict[str, Any], *, slow: bool = False, grant: Grant | None = None
    ) -> AppResult:
        run, budget = RunTool(tool, args, self.meet(context), grant), self.options.timeout * (SLOW if slow else 1)
        context.progress("waiting for the app, or for its user")
        try:
            return await self._run(run, budget)
        except Failure as failure:
            # Whatever holds the port may be about to leave, as the last server is during a restart.
            if failure.code not in ("no-tab", "port-taken"):
                raise
        await self.find(self.options.wait)
        return await self._run(run, budget)

    async def find(self, seconds: float) -> None:
        """Wait for a tab, or fail with `no-tab` or `port-taken`."""
        deadline = trio.current_time() + seconds
        while True:
            try:
                await self._ask(Find(max(0, deadline - trio.current_time())), seconds + BUDGET)
                return
            except Failure as failure:
                if failure.code != "owner-lost":
                    failure.sent = "never"
                    raise

    async def _run(self, run: RunTool, budget: float) -> AppResult:
        try:
            return parse_result(await self._ask(run, budget), AppResult | None, run.tool) or AppResult()
        except Failure as failure:
            if failure.sent == "possibly-applied" and failure.code in ("timeout", "owner-lost"):
                message = f"The app gave no answer in {budget:g} s." if failure.code == "timeout" else failure.message
                raise Failure(failure.code, message, MAY_APPLY, sent=failure.sent) from None
            raise

    async def _ask(self, query: Query, budget: float) -> Raw:
        # A map's ids outlive any connection, so no turn is tied to one as a change would be.
        async with self._game.turn("painter", changes=False) as turn:
            data = await turn.request(Request(msgspec.to_builtins(query), budget=budget))
        answer = msgspec.json.decode(data or b"{}", type=BrokerAnswer)
        if answer.failure:
            raise Failure.from_json(answer.failure)
        return answer.result

    async def _insist(self, query: Attend | WatchGrants) -> Raw:
        """Ask each owner of the port in turn, until one answers."""
        while True:
            try:
                return await self._ask(query, STANDING)
            except Failure as failure:
                await trio.sleep(0 if failure.code == "owner-lost" else RETRY_PAUSE)

    async def mirror_grants(self) -> None:
        """Keep a copy for the port's next owner, so that the open map goes on saving while any server is left."""
        known = Grants()
        while True:
            known = msgspec.json.decode(await self._insist(WatchGrants(known)), type=Grants)

    def meet(self, context: Context) -> Agent | None:
        """The caller, whom the app lists from now on."""
        if not (request := context.request):
            return None
        client = (params := request.session.client_params) and params.client_info
        name, version = (client.title or client.name, client.version) if client else ("agent", "")
        agent = Agent(excerpt(name, 80), excerpt(version, 40), "http" if request.request is not None else "stdio")
        if agent not in self._agents:
            self._agents[agent] = trio.CancelScope()
            self._nursery.start_soon(self._attend, agent)
        if agent.transport == "http":
            self._agents[agent].deadline = trio.current_time() + HTTP_IDLE
        return agent

    async def _attend(self, agent: Agent) -> None:
        with self._agents[agent]:
            await self._insist(Attend(agent))
        del self._agents[agent]


def parse_result(data: Raw | bytes, shape: Any, tool: str) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        message = f"The app's result for {tool} is malformed: {excerpt(str(error))}."
        raise Failure("bad-reply", message, MAY_APPLY, sent="possibly-applied") from None


def app_of(context: Context) -> App:
    if isinstance(app := context.memory["painter"], Failure):
        raise app.copy()
    return app


def meet(context: Context) -> None:
    if isinstance(app := context.memory["painter"], App):
        app.meet(context)


async def _share_port(games: Games, options: Options) -> Game:
    origins = [*games.origins, *("{}://{}".format(*urlsplit(url)) for url in (HOSTED_APP, options.app_url))]
    return await games.share("painter", PainterLink(options.port, origins, guest=games.guest))


async def examine(games: Games) -> str:
    """For `playbridge doctor`. Fails if the options or the port are unusable."""
    options = read_options(games.project)
    async with nursery_without_groups() as nursery:
        try:
            await App(await _share_port(games, options), options, nursery).find(0)
        except Failure as failure:
            if failure.code != "no-tab":
                raise
            return f"no tab is connected to port {options.port}"
    return f"a tab is connected to port {options.port}"


async def run(context: Context, task_status: trio.TaskStatus[None]) -> None:
    try:
        options = read_options(context.project)
    except Failure as failure:  # it disables these tools, and no others
        logger.warning("The painter tools are off. %s", failure)
        context.memory["painter"] = Failure(failure.code, failure.message, f"{failure.hint} Then restart playbridge.")
        task_status.started()
        return
    game = await _share_port(context.games, options)
    async with trio.open_nursery() as nursery:
        app = context.memory["painter"] = App(game, options, nursery)
        task_status.started()
        await (trio.sleep_forever() if context.games.guest else app.mirror_grants())
