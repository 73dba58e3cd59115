"""Paths, snapshots and conditions, on tidy and on hostile state."""

import json
from pathlib import Path
from typing import Any

import msgspec
from lua.wire import Wire
from playbridge.clients.python.conditions import check
from playbridge.protocol.snapshot import snapshot

VECTORS = json.loads((Path(__file__).parents[2] / "protocol" / "vectors.json").read_bytes())
HOSTILE = """(function()
  local ring, long, wide, deep, entity = {}, {}, {}, {}, {}
  ring.self = ring
  for i = 1, 100000 do long[i], wide["k" .. i], deep = { n = i }, i, { deep } end
  local trap = setmetatable({ own = 1 }, { __index = error, __len = error, __tostring = error, __metatable = false })
  return { ring = ring, long = long, wide = wide, deep = deep, trap = trap, text = ("é"):rep(20000),
    odd = { 0 / 0, 1 / 0, -1 / 0, print, io.stdout, coroutine.create(function() end), "a\\255b", 0.1 + 0.2 },
    sparse = { [1] = "a", [1000000] = "b" }, mixed = { "a", n = 1, run = print },
    keys = { [true] = 1, [1.5] = 2, [entity] = 3, [5] = 4, ["5"] = 5, ["$more"] = 6, ["\\255"] = 7 } }
end)()"""


def as_lua(value: Any) -> str:
    return f"require('playbridge.json').plain(require('playbridge.json').decode([==[{json.dumps(value)}]==]))"


def test_vectors(start) -> None:
    wire = Wire.to(start(as_lua(VECTORS["state"]))).greet()
    for case in VECTORS["cases"]:
        failure = wire.play({"op": "expect", "that": case["tree"]}).get("failure", {})
        assert {None: True, "expect-failed": False}.get(failure.get("code"), failure.get("code")) == case["result"], (
            case
        )
        wanted = json.loads(msgspec.json.encode(check(case["tree"], VECTORS["state"], "expect-failed")[1])) or {}
        assert failure.get("values", []) == wanted.get("values", []), case
        assert failure.get("path") == wanted.get("path"), case
        assert failure.get("missing", {}).get("depth") == wanted.get("missing", {}).get("depth"), case


def test_snapshots_are_cut_as_in_python(start) -> None:
    wire = Wire.to(start(as_lua({"all": VECTORS["state"]}))).greet()
    for limit in range(30):
        for width in (0, 1, 2, 100):
            wanted = snapshot(VECTORS["state"], limit, width, at=("all",))
            assert wire.value("all", limit=limit, width=width) == wanted


def test_hostile_state(start) -> None:
    wire = Wire.to(start(HOSTILE)).greet()
    state = wire.value()
    assert state["ring"] == {"self": {"$same": ["ring"]}}
    assert state["long"][99:] == [{"n": 100}, {"$rest": 99_900}]
    assert state["wide"] == {"$more": 5001}
    assert state["trap"] == {"own": 1}
    assert state["text"] == "é" * 10_000 + "…"
    assert state["odd"] == ["NaN", "Infinity", "-Infinity", None, "<userdata>", "<thread>", "a\ufffdb", 0.1 + 0.2]
    assert state["sparse"] == {"1": "a", "1000000": "b"}
    assert state["mixed"] == {"1": "a", "n": 1}
    assert state["keys"] == {"true": 1, "1.5": 2, "5": 5, "$more": 4}
    assert "$rest" in json.dumps(state["deep"])
    for name in ("sparse", "mixed", "keys"):
        assert all(wire.value(name, key) == value for key, value in state[name].items() if key != "$more")
    assert (wire.value("long", 99_999, "n"), wire.value("wide", "k77"), wire.value("sparse", 1)) == (100_000, 77, "a")
    assert wire.data("look", paths=[["trap", "other"], ["mixed", "run"], ["long", 100_000]])["values"] == [
        {"missing": {"depth": 1, "names": ["own"]}},
        {"missing": {"depth": 1, "names": ["1", "n"]}},
        {"missing": {"depth": 1, "length": 100_000}},
    ]
    every_frame = ["==", ["path", "long", 5, "n"], ["value", 6]]
    assert wire.play({"op": "wait", "frames": 20_000}, invariants=[every_frame])["frame"] == 20_000


def test_set_changes_live_state_or_says_why_not(start) -> None:
    wire = Wire.to(start("{ list = { 1, 2 }, flag = false }")).greet()

    def put(value: Any, *path: str | int) -> str | None:
        return wire.play({"op": "set", "path": path, "value": value}).get("failure", {}).get("code")

    assert put({"a": [1]}, "list", 1) is None
    assert put(True, "flag") is None
    assert (wire.value("list"), wire.value("flag")) == ([1, {"a": [1]}], True)
    assert put(1, "list", 2) == put(1, "ghost") == "no-path"
    assert put(1) == put(None, "list", 0) == put(1, "copy") == put(1, "copy", "updates") == "bad-step"


def test_identities_tell_a_changed_object_from_its_replacement(start) -> None:
    wire = Wire.to(start("{ hero = { hp = 1 } }")).greet()
    seen = []
    for path, value in ((["hero", "hp"], 2), (["hero", "hp"], 3), (["hero"], {"hp": 3})):
        wire.play({"op": "set", "path": path, "value": value})
        seen.append(wire.data("look", paths=[["hero"]], identities=True)["values"][0]["value"]["$identity"])
    assert seen[0] == seen[1] != seen[2]
    assert wire.value("hero") == {"hp": 3}
