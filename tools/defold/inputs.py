"""`defold_input`: a batch of presses and the screen after it, in one turn."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta

from ...playtest.session.classic import refusal
from ...playtest.session.commands import as_reply, command
from ...playtest.session.driver import Driver, drive
from ...playtest.session.outcome import explain
from ...protocol.errors import Failure
from ...protocol.steps import Step
from ..server.definition import Context, Toolset
from .projects import ProjectArguments, game_of

toolset = Toolset()

Stop = Literal["down", "mode_change", "player_turn", "scene", "combat_end"]


class InputArguments(ProjectArguments, kw_only=True):
    triggers: Annotated[list[Annotated[str, Meta(min_length=1, max_length=64)]], Meta(min_length=1, max_length=100)]
    stop_on: Annotated[list[Stop], Meta(description="End the batch when a key's reply shows one of these")] = []


class Batch:
    """Follows the replies to a batch: what has been applied, what is worth reporting, and whether to stop."""

    def __init__(self, triggers: Sequence[str], stop_on: Sequence[Stop]) -> None:
        self.left = list(triggers)
        self.applied: list[str] = []
        self.report: list[str] = []
        self._stop_on = stop_on
        self._in_combat = False

    def take(self, reply: dict[str, Any]) -> None:
        if problem := refusal(reply):
            raise Failure("game-error", problem, "game_status lists the inputs of a game that has our client.")
        self.applied.append(key := self.left.pop(0))
        mode_change = reply.get("mode_before") is not None and reply["mode_before"] != reply.get("mode")
        if mode_change:
            self.report.append(f"{key}: {reply['mode_before']} -> {reply.get('mode')}")
        if reply.get("handled") is False:
            self.report.append(f"{key}: not handled")
        met = {
            "down": reply.get("down") is True,
            "mode_change": mode_change,
            "player_turn": reply.get("turn") == "player",
            "scene": reply.get("scene") is True,
            "combat_end": self._in_combat and reply.get("in_combat") is False,
        }
        if isinstance(in_combat := reply.get("in_combat"), bool):
            self._in_combat = in_combat
        if reason := next((name for name in self._stop_on if met[name]), None):
            done = len(self.applied)
            self.report.append(f"stopped after {key} ({done} of {done + len(self.left)}): {reason}")
            self.left.clear()

    def locate(self, failure: Failure) -> Failure:
        """The failure, saying how far the batch had got."""
        what = f"input '{self.left[0]}'" if self.left else "screen"
        applied = f"; already applied: {', '.join(self.applied)}" if self.applied else ""
        message = f"{what} failed ({failure.clause}){applied}"
        return Failure(failure.code, message, failure.hint, sent=failure.sent, **failure.details)


async def _press_all(driver: Driver, batch: Batch) -> None:
    """The rest of the batch in one request, which a game with our client takes."""
    steps = [Step(press=key) for key in batch.left]
    try:
        played = await driver.play(steps)
    except Failure as failure:
        if failure.sent == "possibly-applied":
            failure.hint = f"Any of the {len(steps)} keys from this one on may have been applied. {failure.hint}"
        raise
    for done in played.steps:
        batch.take(as_reply(done.result) | {"ok": True, "error": None})
    if played.failure:
        batch.left = batch.left[played.failure.step - len(played.steps) :]
        raise explain(played.failure, steps, driver.hello)


@toolset.tool("runs", "long")
async def defold_input(context: Context, arguments: InputArguments) -> str:
    """Press and release each named action in order, then read the screen."""
    batch = Batch(arguments.triggers, arguments.stop_on)
    game = await game_of(context, arguments)
    try:
        async with drive(game, context.tool, changes=True) as driver:
            while batch.left:
                if driver.hello and not arguments.stop_on:
                    await _press_all(driver, batch)
                else:
                    batch.take(await command(driver, "input", {"trigger": batch.left[0]}))
            screen = await driver.screen() if driver.can("screen") else "(this game has no text screen)"
    except Failure as failure:
        raise batch.locate(failure) from None
    return f"[{'; '.join(batch.report)}]\n{screen}" if batch.report else screen
