"""Plays one game for one turn, in the same terms whatever its engine, wire or client."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from typing import Any, TypeVar

import trio
from msgspec import Raw, structs

from ...bridge.game import BUDGET, Game, Journal, Request, Status, Turn
from ...engines.base import Engine
from ...protocol import labels
from ...protocol.codec import dumps
from ...protocol.compiler import capabilities_for, compile_steps, unknown_name
from ...protocol.conditions import parse_condition
from ...protocol.errors import Failure
from ...protocol.messages import Hello, Looked, Played, Screen, Screenshot, StepFailure, Target, Targets, Watch, parse
from ...protocol.steps import Step
from .classic import ClassicBridge, ClassicWorld, Greeted, refusal
from .pictures import Picture, fit_picture, scale_of

T = TypeVar("T")

EXACT = ("pause", "fixed_dt", "seed")
CHECK_FAILURES = ("expect-failed", "until-expired")
# A request's budget allows for a game this slow. A frozen one is noticed much sooner, by its silence.
SLOWEST_FPS = 5
_FINISHED = "steps_finished_at_least"


def is_exact(hello: Hello | None) -> bool:
    return hello is not None and not hello.inexact and all(name in hello.capabilities for name in EXACT)


def to_wire(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """Check and translate steps, so that a bad one fails before any has run."""
    wire: list[dict[str, Any]] = []
    for step in steps:
        try:
            wire.append(step.to_wire())
        except Failure as failure:
            raise failure.at(f"steps[{len(wire)}]", sent="never") from None
    return wire


class Driver:
    """Each method first tries the classic way on a game that has not greeted, which is also how ours are found out."""

    def __init__(self, game: Game, turn: Turn) -> None:
        self.game = game
        self.turn = turn
        self.classic = ClassicWorld(turn) if turn.dials_in else ClassicBridge(turn)
        # In the replay of an older playtest, its version, for clients whose paths have changed since.
        self.playtest_version: int | None = None
        self.plain_input = False

    @property
    def hello(self) -> Hello | None:
        return self.turn.hello

    async def identify(self) -> Hello | None:
        """The game's greeting, or `None` for a classic game. Fails if there is no game."""
        if not self.hello:
            with suppress(Greeted):
                await self.classic.identify()
        return self.hello

    def can(self, capability: str) -> bool:
        return capability in (self.hello or self.classic).capabilities

    async def need(self, *capabilities: str) -> None:
        if not all(map(self.can, capabilities)):
            await self.identify()
        if lacking := [name for name in capabilities if not self.can(name)]:
            raise self._lacks(f"the capability {' and '.join(lacking)}")

    def _lacks(self, what: str) -> Failure:
        if self.hello:
            hint = f"It has: {', '.join(self.hello.capabilities)}. Its engine's page in the docs says what adds more."
        else:
            hint = (
                f"Install the client with `playbridge init`. Without it, the steps are: {', '.join(self.classic.ops)}."
            )
        return Failure("unsupported", f"{self.game.name} lacks {what}.", hint, sent="never")

    async def query(self, request: Request, shape: type[T]) -> T:
        reply = await self.turn.request(request)
        return parse(Raw(b"null") if reply is None else reply, shape, request.body["kind"])

    async def look(self, watch: Watch, *, identities: bool = False) -> Looked:
        """With `identities`, a client that can do so gives each object a number."""
        if not self.hello:
            with suppress(Greeted):
                return await self.classic.look(watch)
        await self.need("state")
        body = {"kind": "look", "paths": watch.paths, "limit": watch.limit, "width": watch.width}
        looked = await self.query(Request(body | {"identities": True} if identities else body), Looked)
        _check_count(len(looked.values) == len(watch.paths))
        return looked

    async def screen(self) -> str:
        await self.need("screen")
        if not self.hello and isinstance(self.classic, ClassicBridge):
            with suppress(Greeted):
                return _classic_text(await self.classic.command("screen"))
            await self.need("screen")
        return (await self.query(Request({"kind": "screen"}), Screen)).text

    async def screen_if_any(self) -> str:
        """The text, or none if the game cannot tell it now."""
        try:
            return await self.screen() if self.can("screen") else ""
        except Failure as failure:
            if failure.code != "no-picture":
                raise
            return ""

    async def targets(self) -> list[Target]:
        """What can be read or clicked, in a screenshot's pixels."""
        await self.need("targets")
        found = (await self.query(Request({"kind": "targets"}), Targets)).targets
        scale = scale_of(self.hello.size) if self.hello else 1
        return labels.distinct(
            [
                Target(each.label, *(scale * length for length in (each.x, each.y, each.width, each.height)))
                for each in found
            ]
        )

    async def screenshot(self, engine: Engine) -> Picture:
        """The client's own picture; else one of its window, if the engine can capture that."""
        hello = await self.identify()
        if self.can("screenshot"):
            data = (await self.query(Request({"kind": "screenshot"}), Screenshot)).image
        elif self.turn.dials_in or not (data := await engine.capture((await self.game.status()).port)):
            raise self._lacks("the capability screenshot")
        size = (self.hello or hello).size if hello else None  # pyright: ignore[reportOptionalMemberAccess]
        return await trio.to_thread.run_sync(fit_picture, data, size)

    async def play(
        self,
        steps: Sequence[Step],
        *,
        invariants: Sequence[str] = (),
        watch: Watch | None = None,
        paused: bool | None = None,
        silence: float = BUDGET,
    ) -> Played:
        """Run steps and journal them. A step that fails is in the result; see `outcome.explain`."""
        wire, trees = to_wire(steps), [parse_condition(text) for text in invariants]
        if not self.hello:
            with suppress(Greeted):
                beyond = [f"the step {step['op']}" for step in wire if step["op"] not in self.classic.ops]
                if beyond or paused:
                    await self.classic.identify()
                    raise self._lacks(beyond[0] if beyond else "the capability pause")
                await self.turn.note(Journal(obstacle="the game has no playbridge client"))
                return await self.classic.play(wire, trees, watch)
        await self.need("play", *capabilities_for(wire), *["pause"] * bool(paused), *["state"] * bool(trees))
        await self.need(*{"screenshot" for step in steps if step.picture})
        watch = watch if self.can("state") else None
        if (hello := self.hello) and unknown_name(wire, hello):
            # This changes nothing, and gets any newer greeting and the state to show beside the failure.
            idle: dict[str, Any] = {"kind": "play", "steps": [], "watch": watch or Watch([])}
            played = await self.query(Request(idle), Played)
            if failure := unknown_name(wire, self.hello or hello):
                return structs.replace(played, failure=failure)
        optional: dict[str, Any] = {
            "invariants": trees or None,
            "expected_errors": self.game.expected_errors or None,
            "watch": watch,
            "playtest_version": self.playtest_version,
            "plain_input": self.plain_input or None,
            "paused": paused if self.can("pause") else None,
        }
        options = {key: value for key, value in optional.items() if value is not None}
        # A label is looked up when its step is next, so a request ends before each.
        edges = [0, *(index for index, step in enumerate(steps) if step.labels), len(steps)]
        first, *later = (steps[start:end] for start, end in pairwise(edges))
        played = await self._send(first, wire[: len(first)], options, silence)
        options.pop("paused", None)
        for part in later:
            if played.failure:
                break
            try:
                more = await self._send(part, to_wire([await self._located(part[0]), *part[1:]]), options, silence)
            except Failure as failure:
                if failure.code not in ("no-label", "which-label"):
                    failure.details[_FINISHED] = len(played.steps) + failure.details.get(_FINISHED, 0)
                    failure.sent = "possibly-applied" if played.steps else failure.sent
                    raise
                more = structs.replace(played, steps=[], failure=StepFailure(0, failure.code, failure.message))
            if more.failure:
                more.failure.step += len(played.steps)
            played = structs.replace(more, start=played.start, before=played.before, steps=played.steps + more.steps)
        return played

    async def _located(self, step: Step) -> Step:
        targets = await self.targets()
        found = {name: labels.find(label, targets) for name, label in step.labels.items()}
        return structs.replace(step, **{name: [target.x, target.y] for name, target in found.items()})

    async def _send(
        self, steps: Sequence[Step], wire: list[dict[str, Any]], options: dict[str, Any], silence: float
    ) -> Played:
        body = {"kind": "play", "steps": self._compile(wire), **options}
        budget = BUDGET + sum(step.most_frames for step in steps) / SLOWEST_FPS
        played = await self.query(Request(body, changes=True, budget=budget, silence=silence), Played)
        failure, finished = played.failure, len(played.steps)
        _check_count(finished <= len(steps) and 0 <= failure.step <= len(steps) if failure else finished == len(steps))
        if failure and failure.code == "game-quit" and not self.turn.dials_in and (code := await self._exit_code()):
            failure.code, failure.message = "game-exited", f"exit code {code}"
        await self.turn.note(_journal_entry(steps, played))
        return played

    async def _exit_code(self) -> int | None:
        """Of a game that has said that it is quitting, if playbridge launched it."""
        with trio.move_on_after(BUDGET):
            while (status := await self.game.status()).seed is not None and status.state != "exited":
                await trio.sleep(0.01)
            return status.exit_code
        return None

    async def restart(self, seed: int) -> None:
        """Make a scratch game fresh again. It needs the capability `restart`."""
        await self.query(Request({"kind": "restart", "seed": seed}, changes=True, budget=4 * BUDGET), object)

    def _compile(self, wire: list[dict[str, Any]]) -> list[Any]:
        if not (hello := self.hello):  # the link has just dropped, which the request will report
            return wire
        if (scale := scale_of(hello.size)) != 1:
            wire = [_scaled(step, 1 / scale) for step in wire]
        return compile_steps(wire, hello)


def _scaled(step: dict[str, Any], factor: float) -> dict[str, Any]:
    point = {name: step[name] * factor for name in ("x", "y") if name in step}
    return step | point | ({"to": _scaled(step["to"], factor)} if "to" in step else {})


def _check_count(right: bool) -> None:
    if not right:
        message = "The game's reply does not match the request in length."
        raise Failure("bad-reply", message, "Check its client against PROTOCOL.md.", sent="possibly-applied")


def _classic_text(reply: dict[str, Any]) -> str:
    if problem := refusal(reply):
        raise Failure("game-error", f"screen failed ({problem}).", "Check the game's bridge.")
    return frame if isinstance(frame := reply.get("frame"), str) else dumps(reply)


def _journal_entry(steps: Sequence[Step], played: Played) -> Journal:
    """The steps that repeat what this play did, a failed one as far as it went.

    A check that was false stays, or a recording would hold the bug for right. One that named nothing is a slip.
    """
    if not played.paused:
        return Journal(obstacle="the game ran in real time")
    done = list(steps[: len(played.steps)])
    if played.failure and len(done) < len(steps):
        step = steps[len(done)]
        frames = (played.frame or 0) - ((played.steps[-1].frame if done else played.start) or 0)
        if played.failure.code in (*CHECK_FAILURES, "game-error", "game-exited", "game-quit", "invariant-broken"):
            done.append(structs.replace(step, frames=frames) if step.hold and frames else step)
        elif frames:
            done.append(Step(wait=frames))
    return Journal(done)


@asynccontextmanager
async def drive(
    game: Game, holder: str, *, changes: bool, budget: float = BUDGET, preempt: bool = False
) -> AsyncGenerator[Driver]:
    async with game.turn(holder, changes=changes, budget=budget, preempt=preempt) as turn:
        yield Driver(game, turn)


async def probe(game: Game, holder: str, budget: float) -> tuple[Status, Failure | None]:
    """The game's status, and the failure if something is on its port that does not answer properly.

    A game that we dial is known to be there only when it is asked.
    """
    status, problem = await game.status(), None
    if status.dials_in or status.hello or status.holder or status.state == "exited":
        return status, None
    try:
        async with drive(game, holder, changes=False, budget=budget) as driver:
            await driver.identify()
    except Failure as failure:
        problem = failure if failure.sent == "possibly-applied" or failure.code == "timeout" else None
    return await game.status(), problem
