"""Checks of the greeting, envelopes, state and conditions."""

import io
from pathlib import Path
from typing import Any

lazy from PIL import Image

from ...protocol import snapshot
from ...protocol.codec import decode, is_list
from ...protocol.messages import VERSION, Looked, Played, Screen, Screenshot, Targets
from .probe import STORED, Json, Probe, call, check, expect, require, same, wait

_TREE = {"b": [1, [2, 3], {"z": 4, "y": 5}], "a": {"k": [6, 7, 8], "j": False}, "c": "nine", "5": "five"}


@check()
async def greeting(probe: Probe) -> None:
    hello = probe.hello
    same("playbridge", hello.playbridge, VERSION)
    require(hello.engine, "the greeting names no engine")
    require(probe.has("state") and probe.has("play"), "the suite needs the capabilities state and play")
    require(hello.size or not (probe.has("pointer") or probe.has("screenshot")), "pointer and screenshot need a size")
    require(hello.dt or not probe.has("fixed_dt"), "fixed_dt needs a dt")
    same("inputs that the game lacks", sorted({"left", "space"} - set(hello.inputs)), [])
    same("commands that the game lacks", sorted({"echo", "store", "fail"} - set(hello.commands)), [])


@check("state", "play")
async def envelopes(probe: Probe) -> None:
    same("the code for an unknown kind", await probe.refusal("noSuchKind"), "unsupported")
    require(await probe.refusal("look", paths=7), "a look whose paths are a number was not refused")
    require(await probe.refusal("play"), "a play without steps was not refused")
    await probe.send({"news": "a message with no known field"})
    await probe.look([], news="an unknown field")


@check("state", "play")
async def order_of_arrival(probe: Probe) -> None:
    await probe.submit("play", steps=[wait(3), call("store", value="late")])
    await probe.submit("look", paths=[STORED])
    await probe.data(Played)
    same("what a look sent behind a play sees", (await probe.data(Looked)).values[0].value, "late")


@check("state", "play")
async def values_survive(probe: Probe) -> None:
    numbers = [0, -1, 0.1 + 0.2, 2**53 - 1, 1e-7, 1.5e300]
    value = {"numbers": numbers, "text": 'é 日本🙂 "\\/\n\t\x00\u2028', "yes": True, "no": False, "blank": ""}
    same("echo's result", (await probe.play(call("echo", **value))).steps[0].result, value)
    await probe.store(value)
    same("the stored value", (await probe.read(*STORED)).value, value)
    same("a stored false", (await probe.read(*STORED, "no")).value, False)


@check("state", "play")
async def large_messages(probe: Probe) -> None:
    value = [f"{index:0>5000}" for index in range(60)]
    await probe.store(value)
    same("300 kB of stored text", (await probe.read(*STORED)).value, value)
    await probe.store(0)


@check("state", "play")
async def paths(probe: Probe) -> None:
    await probe.store(_TREE)
    for path, value in ((["b", 0], 1), (["b", "1", 1], 3), ([5], "five"), (["a", "j"], False)):
        same(f"the value at {path}", (await probe.read(*STORED, *path)).value, value)
    require("contract" in (await probe.read(width=5000, limit=5000)).value, "the root does not show contract")


@check("state", "play")
async def missing_paths(probe: Probe) -> None:
    await probe.store(_TREE)
    cases: list[list[Any]] = [["a", "x", "y"], ["b", 3], ["b", "length"], ["c", 0], ["b", 0, "x"], ["a", "__proto__"]]
    for path in cases:
        missing = (await probe.read(*STORED, *path)).missing
        if missing and missing.names:
            missing.names.sort()
        same(f"missing for {path}", missing, snapshot.read({"contract": {"stored": _TREE}}, STORED + path).missing)


@check("state", "play")
async def snapshot_bounds(probe: Probe) -> None:
    await probe.store(_TREE)
    for limit, width in ((100, 100), (100, 2), (3, 100), (4, 100), (7, 100), (10, 3)):
        shown = (await probe.read(*STORED, limit=limit, width=width)).value
        same(f"a snapshot of limit {limit} and width {width}", shown, snapshot.read(_TREE, [], limit, width).value)
    await probe.store(list(range(150)))
    same("a list at the default width", (await probe.read(*STORED)).value, [*range(100), {"$rest": 50}])


@check("state")
async def odd_values(probe: Probe) -> None:
    expected = {"inf": "Infinity", "loop": {"$same": ["contract", "odd"]}, "nan": "NaN"}
    same("contract.odd", (await probe.read("contract", "odd")).value, expected)
    same("a path through the cycle", (await probe.read("contract", "odd", "loop", "loop", "nan")).value, "NaN")


def _under_stored(tree: list[Any]) -> list[Any]:
    if tree[0] == "path":
        return ["path", *STORED, *tree[1:]]
    return [_under_stored(part) if is_list(part) else part for part in tree]


@check("state", "play")
async def vectors(probe: Probe) -> None:
    book = decode(Path(snapshot.__file__).with_name("vectors.json").read_bytes())
    await probe.store(book["state"])
    for case in book["cases"]:
        failure = (await probe.ask("play", Played, steps=[expect(_under_stored(case["tree"]))])).failure
        same(case["text"], not failure or (failure.code != "expect-failed" and failure.code), case["result"])


@check("screen")
async def screen(probe: Probe) -> None:
    require("contract" in (await probe.ask("screen", Screen)).text, "the screen lacks the text 'contract'")


@check("targets")
async def targets(probe: Probe) -> None:
    found = [each for each in (await probe.ask("targets", Targets)).targets if each.label == "contract"]
    width, height = probe.hello.size or (0, 0)
    require(found, "no target has the label 'contract'")
    require(all(0 <= each.x <= width and 0 <= each.y <= height for each in found), "that target is outside the window")


@check("screenshot")
async def screenshot(probe: Probe) -> None:

    with Image.open(io.BytesIO((await probe.ask("screenshot", Screenshot)).image), formats=("PNG", "JPEG")) as image:
        image.load()
        width, height = probe.hello.size or image.size
        require(abs(image.width / image.height * height / width - 1) < 0.05, "the picture is not the window's shape")


@check("emptysock", "state", "play")
async def emptysock(probe: Probe) -> None:
    created = await probe.ask("createEntity", Json, tag="probe", components=["Transform", "NoSuchComponent"])
    same("createEntity's skipped", created["skipped"], ["NoSuchComponent"])
    target = {"entityId": created["entityId"], "component": "Transform"}
    await probe.play(call("emptysock", kind="setComponent", patch={"x": 12}, **target))
    same("x by getComponent", (await probe.ask("getComponent", Json, **target))["x"], 12)
    same("x in the state", (await probe.read("entities", "probe", "Transform", "x")).value, 12)
    listed = await probe.ask("listEntities", list[Json])
    require(any(entity["entityId"] == created["entityId"] for entity in listed), "listEntities lacks a new entity")
    same("the code for an unknown entity", await probe.refusal("entityInfo", entityId=999_999), "not-found")


@check("particles")
async def particles(probe: Probe) -> None:
    same("the code for an unknown emitter", await probe.refusal("particleConfig", emitterId="no-such"), "not-found")


CHECKS = (
    *(greeting, envelopes, order_of_arrival, values_survive, large_messages, paths, missing_paths, snapshot_bounds),
    *(odd_values, vectors, screen, targets, screenshot, emptysock, particles),
)
