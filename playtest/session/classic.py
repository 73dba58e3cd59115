"""The play commands, as far as a game without our client allows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ...bridge.game import Request, Turn
from ...clients.python.conditions import check
from ...clients.python.paths import NoPath, locate
from ...protocol.codec import dumps, is_object
from ...protocol.codes import Code
from ...protocol.conditions import Tree, members_in, paths_in
from ...protocol.errors import Failure, excerpt
from ...protocol.messages import Looked, Played, StepDone, StepFailure, Watch, parse
from ...protocol.paths import Missing, Path
from ...protocol.snapshot import read

READS = frozenset({"ping", "screen", "state", "log"})


class Greeted(Exception):
    """The game turns out to have our client, and has done nothing yet."""


def refusal(reply: Any) -> str | None:
    """What a classic reply says went wrong, if anything."""
    if not is_object(reply) or not (reply.get("error") or reply.get("ok") is False):
        return None
    error = reply.get("error") or "ok: false"
    return excerpt(error if isinstance(error, str) else dumps(error), 2000)


class Classic(ABC):
    capabilities: tuple[str, ...]
    ops: tuple[str, ...]

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    @abstractmethod
    async def identify(self) -> None:
        """Make sure that there is a game, and that it is classic. Raises `Greeted` if it is not."""

    @abstractmethod
    async def _state(self, paths: Sequence[Path], members: Collection[object] = ()) -> Any:
        """The state, whole at least where these paths lead, and in these keys of their items."""

    @abstractmethod
    async def _apply(self, step: dict[str, Any]) -> Any:
        """Carry out a step that changes the game, and return its result."""

    async def look(self, watch: Watch) -> Looked:
        state = await self._state(watch.paths)
        return Looked(None, False, [read(state, path, watch.limit, watch.width) for path in watch.paths])

    async def play(self, steps: list[dict[str, Any]], invariants: list[Tree], watch: Watch | None) -> Played:
        played = Played(None, None, False, [])
        try:
            if watch:
                played.before = (await self.look(watch)).values
            else:
                await self.identify()
        except Failure as failure:
            failure.sent = failure.sent and "never"  # only a read went out
            raise
        try:
            for index, step in enumerate(steps):
                played.failure = await self._step(index, step, invariants, played.steps)
                if played.failure:
                    break
            if watch:
                played.after = (await self.look(watch)).values
        except Greeted:
            if not played.steps:
                raise
            # The caller would start again from the first step.
            message, hint = "Another game answered part-way through the steps.", "Look at the game before you go on."
            raise Failure("link-lost", message, hint, steps_finished=len(played.steps)) from None
        except Failure as failure:
            failure.details["steps_finished"] = len(played.steps)
            raise
        return played

    async def _check(self, condition: Tree, code: Code, **place: int) -> StepFailure | None:
        _, failure = check(condition, await self._state(paths_in(condition), members_in(condition)), code)
        return msgspec.convert(failure | place, StepFailure) if failure else None

    async def _step(
        self, index: int, step: dict[str, Any], invariants: list[Tree], done: list[StepDone]
    ) -> StepFailure | None:
        entry = StepDone(None)
        if step["op"] == "expect":
            if failure := await self._check(step["that"], "expect-failed", step=index):
                return failure
        else:
            try:
                entry.result = await self._apply(step)
            except NoPath as error:
                return StepFailure(index, "no-path", path=error.path, missing=Missing(**error.missing))
            if problem := refusal(entry.result):
                return StepFailure(index, "game-error", problem)
        for number, tree in enumerate(invariants):
            if failure := await self._check(tree, "invariant-broken", step=index, invariant=number):
                return failure
        done.append(entry)
        return None


class ClassicBridge(Classic):
    """A game that answers classic commands over TCP."""

    capabilities = ("state", "screen", "logs")
    ops = ("press", "call", "expect")

    async def command(self, cmd: str, fields: dict[str, Any] | None = None) -> dict[str, Any]:
        body = {"cmd": cmd} | (fields or {}) | {"cmd": cmd}
        if (reply := await self._turn.request(Request(body, changes=cmd not in READS))) is None:
            raise Greeted
        return parse(reply, dict[str, Any], cmd)

    async def identify(self) -> None:
        await self.command("ping")

    async def _state(self, paths: Sequence[Path], members: Collection[object] = ()) -> Any:
        return await self.command("state")

    async def _apply(self, step: dict[str, Any]) -> Any:
        if step["op"] == "press":
            return await self.command("input", {"trigger": step["key"]})
        return await self.command(step["name"], step["args"])


class ClassicWorld(Classic):
    """An EmptySock game that answers only the engine's queries. An entity's components are fetched when named."""

    capabilities = ("state", "set", "emptysock")
    ops = ("set", "expect")

    async def _ask(self, kind: str, shape: Any, **fields: Any) -> Any:
        try:
            reply = await self._turn.request(Request({"kind": kind, **fields}, changes=kind == "setComponent"))
        finally:
            if self._turn.hello:  # it had only just connected; a greeting comes before any reply
                raise Greeted
        return parse(reply or b"null", shape, kind)

    async def identify(self) -> None:
        try:
            await self._ask("entityInfo", Any, entityId=0)
        except Failure as failure:
            if failure.sent:
                raise

    async def _state(self, paths: Sequence[Path], members: Collection[object] = ()) -> Any:
        entities: dict[str, dict[str, Any]] = {}
        summaries: list[dict[str, Any]] = await self._ask("listEntities", list[dict[str, Any]])
        with suppress(TypeError, KeyError):
            summaries.sort(key=lambda summary: summary["entityId"])
        for summary in summaries:
            name = str(summary.get("name") or "")
            entities[name if name and name not in entities else str(summary.get("entityId"))] = summary
        named = {str(path[1]) for path in paths if len(path) > 1 and path[0] == "entities"}
        members = members if ("entities",) in paths else ()
        for name in entities if members else named & entities.keys():
            entity = entities[name]
            for component in map(str, entity.get("components") or ()):
                if name in named or component in members or None in members:
                    fields = {"entityId": entity.get("entityId"), "component": component}
                    entity[component] = await self._ask("getComponent", dict[str, Any], **fields)
        return {"entities": entities}

    async def _apply(self, step: dict[str, Any]) -> Any:
        path = step["path"]
        state = await self._state([path])
        holder, key = locate(state, path)
        entity = state["entities"][str(path[1])] if len(path) > 3 else None
        if not entity or path[2] not in entity.get("components", ()):
            return {"error": "only a component's fields can be set, as in entities.hero.Transform.x"}
        holder[key] = step["value"]
        patch = {path[3]: entity[path[2]][path[3]]}
        await self._ask("setComponent", Any, entityId=entity["entityId"], component=path[2], patch=patch)
        return {"ok": True}
