"""Checks of steps, their failures, time and random numbers."""

import math
from typing import Any

import trio

from ...protocol.keys import KEYS
from ...protocol.messages import Involved, Played
from ...protocol.paths import Missing
from .probe import (
    FALSE,
    STORED,
    TRUE,
    UPDATES,
    Json,
    Probe,
    call,
    check,
    expect,
    failure_of,
    gain,
    key,
    require,
    same,
    wait,
)

_LEFT_FRAMES = ["path", "contract", "keys", "left", "frames"]
_GHOST = ["path", "contract", "stored", "ghost"]


def _step_frames(played: Played) -> list[int]:
    """The frame after each step, counted from the start of the play."""
    require(played.start is not None, "the reply lacks start")
    return [(step.frame or 0) - (played.start or 0) for step in played.steps]


def _counted(played: Played, *counter: str) -> list[int]:
    return [gain(played, *counter, "frames"), gain(played, *counter, "presses")]


def _require_at(played: Played, x: int, y: int) -> None:
    seen = played.after[0].value["x"], played.after[0].value["y"]
    require(math.dist(seen, (x, y)) < 1.5, f"the game saw the pointer at {seen}, not {(x, y)}")


async def _left_frames(probe: Probe) -> int:
    """A counter that stands still between requests, even in a game that cannot pause."""
    return (await probe.read(*_LEFT_FRAMES[1:])).value


@check("state", "play")
async def frames(probe: Probe) -> None:
    played = await probe.play(wait(3), wait(0), call("echo"), wait(2))
    same("the frames after each step", _step_frames(played), [3, 3, 3, 5])
    same("the reply's frame", played.frame, played.steps[-1].frame)
    same("updates in five frames", gain(played, "updates"), 5)
    empty = await probe.play()
    same("the frame after no steps", empty.frame, empty.start)


@check("state", "play")
async def watch(probe: Probe) -> None:
    await probe.store([1, 2, 3])
    watched = {"paths": [UPDATES[1:], STORED, ["contract", "ghost"]], "width": 2, "each": True}
    played = await probe.play(wait(1), wait(2), watch=watched)
    for readings in (played.before, *(step.values or [] for step in played.steps), played.after):
        same("the number of readings", len(readings), 3)
        same("a watched list of width 2", readings[1].value, [1, 2, {"$rest": 1}])
        require(readings[2].missing, "a watched path that names nothing has no missing")
    updates = [(step.values or [])[0].value - played.before[0].value for step in played.steps]
    same("updates after each step", updates, [1, 3])


@check("state", "play")
async def hold(probe: Probe) -> None:
    played = await probe.play(key("hold", "left", frames=7))
    same("the frames of a hold", _step_frames(played), [7])
    same("frames and presses seen in a hold of 7", _counted(played, "keys", "left"), [7, 1])
    same("frames and presses seen after it", _counted(await probe.play(wait(2)), "keys", "left"), [0, 0])


@check("state", "play")
async def down_and_up(probe: Probe) -> None:
    played = await probe.play(key("up", "space"), key("down", "left"), wait(2), key("down", "left"), wait(1))
    same("the frames after each step", _step_frames(played), [0, 0, 2, 2, 3])
    same("frames and presses seen", _counted(played, "keys", "left"), [3, 1])
    played = await probe.play(wait(2), key("up", "left"), wait(2))
    same("frames and presses seen of a key left down by an earlier request", _counted(played, "keys", "left"), [2, 0])


@check("state", "play")
async def press(probe: Probe) -> None:
    played = await probe.play(key("press", "left"), key("press", "space"), wait(1))
    same("the frames after presses of two keys", _step_frames(played), [1, 2, 3])
    played = await probe.play(*[key("press", "space")] * 3, wait(1))
    same("frames and presses seen in three presses", _counted(played, "keys", "space"), [3, 3])
    require(_step_frames(played) in ([1, 3, 5, 6], [1, 2, 3, 4]), f"three presses ended at {_step_frames(played)}")


@check("state", "play", "keys")
async def standard_keys(probe: Probe) -> None:
    same("frames and presses seen of a", _counted(await probe.play(key("press", "a"), wait(1)), "keys", "a"), [1, 1])
    await probe.play(*(key("up", name) for name in sorted(KEYS)))


@check("state", "play", "pointer")
async def pointer(probe: Probe) -> None:
    played = await probe.play({"op": "move", "x": 30, "y": 40}, wait(1))
    same("the frames after a move", _step_frames(played), [0, 1])
    _require_at(played, 30, 40)
    click: Json = {"op": "click", "x": 50, "y": 20, "button": "left"}
    played = await probe.play(click, click, click | {"button": "right"}, wait(1))
    same("frames and presses seen in two left clicks and a right one", _counted(played, "button"), [2, 2])
    _require_at(played, 50, 20)


@check("state", "play", "pointer")
async def drag(probe: Probe) -> None:
    if probe.hello.primitives:
        played = await probe.play({"op": "drag", "x": 10, "y": 10, "to": {"x": 90, "y": 50}, "frames": 4}, wait(1))
        same("frames and presses seen in a drag of 4", _counted(played, "button"), [5, 1])
        _require_at(played, 90, 50)


@check("state", "play", "pointer", "touch")
async def touch(probe: Probe) -> None:
    tap: Json = {"op": "click", "x": 50, "y": 20, "touch": True}
    same("frames and presses seen in two taps", _counted(await probe.play(tap, tap, wait(1)), "touch"), [2, 2])


@check("state", "play", "wheel")
async def wheel(probe: Probe) -> None:
    played = await probe.play({"op": "wheel", "notches": 3}, {"op": "wheel", "notches": -1})
    same(
        "the frames of two wheel steps, and the notches seen",
        [_step_frames(played), gain(played, "wheel")],
        [[1, 2], 2],
    )


@check("state", "play", "gamepad")
async def gamepad(probe: Probe) -> None:
    played = await probe.play(key("hold", "pad.a", frames=3), wait(1))
    same("frames and presses seen of pad.a", _counted(played, "pad"), [3, 1])
    for value in (-0.5, 0):
        await probe.play({"op": "axis", "axis": "leftx", "value": value})
        seen = (await probe.play(wait(2))).after[0].value["axis"]
        require(math.isclose(seen, value, abs_tol=0.01), f"the game saw leftx at {seen}, not {value}")


@check("state", "play", "text")
async def text(probe: Probe) -> None:
    played = await probe.play({"op": "text", "text": "Hé, 日🙂"})
    same("the frames of a text step", _step_frames(played), [1])
    same("the text seen", played.after[0].value["text"], played.before[0].value["text"] + "Hé, 日🙂")


@check("state", "play", "set")
async def set_value(probe: Probe) -> None:
    def put(value: Any, *path: str | int) -> Json:
        return {"op": "set", "path": [*STORED, *path], "value": value}

    await probe.store({"list": [1, 2], "flag": True})
    played = await probe.attempt(put({"x": 5}, "list", 0), put(False, "flag"), put(0, "flag"), put(1, "ghost"))
    same("the path of no-path", failure_of(played, "no-path", 3).path, (*STORED, "ghost"))
    same("the frames of set steps", _step_frames(played), [0, 0, 0])
    same("the value after them", played.after[0].value["stored"], {"list": [{"x": 5}, 2], "flag": 0})
    failure_of(await probe.attempt(put(3, "list", 2)), "no-path")


@check("state", "play")
async def until(probe: Probe) -> None:
    def step(that: list[Any], frames: int) -> Json:
        return {"op": "until", "that": that, "frames": frames}

    for limit in (50, 4):
        goal = [">=", _LEFT_FRAMES, ["value", await _left_frames(probe) + 4]]
        played = await probe.play(step(TRUE, 5), key("down", "left"), step(goal, limit), key("up", "left"), wait(1))
        same(f"the frames of an until that needs 4 of its {limit}", _step_frames(played), [0, 0, 4, 4, 5])
    played = await probe.attempt(step(["<", UPDATES, ["value", 0]], 3), wait(1))
    values = failure_of(played, "until-expired").values
    same("updates in an until of 3 that expires", gain(played, "updates"), 3)
    same("its values", values, [Involved(("contract", "updates"), played.after[0].value["updates"])])
    played = await probe.attempt(step(_GHOST, 3))
    failure_of(played, "no-path")
    same("updates in an until on a missing path", gain(played, "updates"), 0)


@check("state", "play")
async def failed_conditions(probe: Probe) -> None:
    await probe.store({"hp": 3, "list": [{"a": 1}]})
    hp, items = ["path", *STORED, "hp"], ["path", *STORED, "list"]
    played = await probe.attempt(wait(1), expect(TRUE), expect(["and", [">", hp, ["value", 5]], _GHOST]), wait(1))
    same("the values of expect-failed", failure_of(played, "expect-failed", 2).values, [Involved((*STORED, "hp"), 3)])
    same("updates before a failure stops the play", gain(played, "updates"), 1)
    failure = failure_of(await probe.attempt(expect(["path", *STORED, "list", 4])), "no-path")
    same("path and missing", [failure.path, failure.missing], [(*STORED, "list", 4), Missing(3, length=1)])
    failure = failure_of(await probe.attempt(expect(["all", "e", items, ["var", "e", "b"]])), "no-path")
    same("the path of no-path in a variable", failure.path, ("e", "b"))
    failure = failure_of(await probe.attempt(expect(["len", hp])), "bad-type")
    require(failure.message, "bad-type has no message")
    same("the values of bad-type", failure.values, [Involved((*STORED, "hp"), 3)])


@check("state", "play")
async def bad_steps(probe: Probe) -> None:
    for step in ({"op": "dance"}, call("noSuchCommand")):
        played = await probe.attempt(step, wait(1))
        require(failure_of(played, "bad-step").message, "bad-step has no message")
        same("updates in a play with a bad step", gain(played, "updates"), 0)


@check("state", "play")
async def invariants(probe: Probe) -> None:
    bound = ["<", _LEFT_FRAMES, ["value", await _left_frames(probe) + 3]]
    played = await probe.attempt(wait(1), key("hold", "left", frames=20), invariants=[TRUE, bound])
    failure = failure_of(played, "invariant-broken", 1)
    same("the broken invariant and its number of values", [failure.invariant, len(failure.values)], [1, 1])
    same("updates until an invariant breaks in mid-step", gain(played, "updates"), 4)
    await probe.require_released("after its step failed")
    failure_of(await probe.attempt(call("echo"), invariants=[FALSE]), "invariant-broken")
    same("no-path's invariant", failure_of(await probe.attempt(wait(1), invariants=[_GHOST]), "no-path").invariant, 0)


@check("state", "play")
async def command_error(probe: Probe) -> None:
    message = failure_of(await probe.attempt(wait(1), call("fail"), wait(1)), "game-error", 1).message
    require("contract failure" in message, f"the message lacks the error's text: {message!r}")
    await probe.play(wait(1))


@check("state", "play", "pause")
async def pause(probe: Probe) -> None:
    for paused in (False, True):
        same("paused in the reply", (await probe.play(paused=paused)).paused, paused)
        played = await probe.play(key("hold", "left", frames=2), wait(1))
        same("frames and presses seen in a hold of 2", _counted(played, "keys", "left"), [2, 1])
        await trio.sleep(0.1)
        looked = await probe.look(UPDATES[1:])
        same("paused in a later look", looked.paused, paused)
        if paused:
            stopped = [played.frame, played.after[0].value["updates"]]
            same("frame and updates after a time spent paused", [looked.frame, looked.values[0].value], stopped)


@check("state", "play", "pause", "fixed_dt")
async def fixed_dt(probe: Probe) -> None:
    for _ in range(3):
        seen = (await probe.play(wait(1))).after[0].value["dt"]
        require(math.isclose(seen, probe.hello.dt or 0, rel_tol=1e-3), f"a frame lasted {seen}, not {probe.hello.dt}")
        await trio.sleep(0.03)


async def _draws(probe: Probe, *, peek: bool = False) -> list[float]:
    draws: list[float] = []
    for _ in range(3):
        for kind in ("screen", "screenshot"):
            if peek and probe.has(kind):
                await probe.ask(kind, Json)
        if peek:
            await probe.look([])
        draws.append((await probe.play(wait(2))).after[0].value["random"])
    return draws


@check("state", "play", "pause", "seed")
async def seed(probe: Probe) -> None:
    runs: list[list[float]] = []
    for number, peek in ((7, False), (7, True), (2**31 - 1, False)):
        await probe.ask("seed", Json, seed=number)
        runs.append(await _draws(probe, peek=peek))
    same("draws from one seed, with reads in between", runs[1], runs[0])
    require(runs[2] != runs[0], "two seeds gave the same draws")


@check("state", "play", "restart")
async def restart(probe: Probe) -> None:
    runs: list[Any] = []
    for number in (7, 7, 8):
        await probe.play(call("store", value="old"), key("down", "left"), wait(1))
        await probe.ask("restart", Json, seed=number)
        fresh = await probe.look(["contract"])
        state = fresh.values[0].value
        found = [fresh.frame, fresh.paused, state["updates"], state["stored"]]
        same("frame, paused, updates and stored after a restart", found, [0, True, 0, 0])
        await probe.require_released("after a restart")
        runs.append([state, await _draws(probe)])
    if probe.has("seed"):
        same("a second run from one seed", runs[1], runs[0])
        require(runs[2] != runs[0], "two seeds gave the same run")


CHECKS = (
    *(frames, watch, hold, down_and_up, press, standard_keys, pointer, drag, touch, wheel, gamepad),
    *(text, set_value, until, failed_conditions),
    *(bad_steps, invariants, command_error, pause, fixed_dt, seed, restart),
)
