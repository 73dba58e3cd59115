"""The client against the protocol, on a bare socket."""

import json
import random

import pytest
import trio
from playbridge.bridge.links.websocket import WebSocketLink
from playbridge.bridge.system.tasks import nursery_without_groups
from playbridge.playtest.contract import run_contract
from playbridge.protocol.compiler import to_primitives
from web.browser import EXAMPLES, PAGES, copy, install, page, users_tab

STAND_IN = """<script type="module">
import { Game } from "./engine.js";
new Game().loadScene({});
</script>"""


def contract_game(folder, port, engine):
    copy(PAGES, copy(EXAMPLES / "emptysock", folder))
    (folder / "game.js").unlink()
    page(folder, body=f'<canvas></canvas><script src="contract.js"></script>{STAND_IN * (engine == "emptysock")}')
    install(folder, port, engine)


@pytest.mark.parametrize(("engine", "also_skipped"), [("web", {"emptysock", "particles"}), ("emptysock", set())])
async def test_contract(tmp_path, engine, also_skipped):
    async with users_tab(tmp_path) as tab, nursery_without_groups() as nursery:
        outcomes = []

        async def suite(task_status):
            outcomes.extend(await run_contract(listen=0, task_status=task_status))

        contract_game(tmp_path, await nursery.start(suite), engine)
        await tab.go()
    assert [str(outcome) for outcome in outcomes if outcome.status == "failed"] == []
    skipped = {outcome.name for outcome in outcomes if outcome.status == "skipped"}
    assert skipped == {"restart", "classic_commands", "rude_connections"} | also_skipped


WORDS = [
    *("look", "play", "screen", "seed", "quit", "down", "gap", "move", "type", "until", "set", "call", "expect"),
    *("path", "var", "value", "all", "len", "in", "%", "==", "exists", "contract", "stored", "entities", "left"),
    *("echo", "emptysock", "createEntity", "setComponent", "raycast2d", "particleConfig", "Transform"),
    *("__proto__", "constructor", "toString", "length", "", "\ud800", "é"),
]
POINT = {"x": 1, "y": 2}
STEPS = [
    {"op": "hold", "key": "left", "frames": 2},
    {"op": "click", "button": "left", **POINT},
    {"op": "text", "text": "a"},
    {"op": "until", "that": ["any", "v", ["path", "contract"], ["==", ["var", "v"], ["value", 1]]], "frames": 1},
    {"op": "set", "path": ["contract", "stored"], "value": {"a": [1]}},
    {"op": "call", "name": "echo", "args": {"a": "b"}},
    {"op": "call", "name": "emptysock", "args": {"kind": "createEntity", "tag": "t", "components": ["Transform"]}},
]
QUERIES = [
    {"kind": "look", "paths": [["contract", "stored"], ["entities"]], "limit": 5, "width": 3},
    {"kind": "seed", "seed": 3},
    {"kind": "setComponent", "entityId": 1, "component": "Transform", "patch": POINT},
    {"kind": "raycast2d", "origin": POINT, "direction": POINT, "maxToi": 3},
    *(
        {
            "kind": "play",
            "steps": [to_primitives(step)],
            "invariants": [["len", ["path"]]],
            "watch": {"paths": [[]], "limit": 3},
        }
        for step in STEPS
    ),
]


def junk(rng, depth=2):
    makers = [lambda: rng.choice(WORDS), lambda: rng.choice([None, True, 0, 1, 3, -1, 0.5, 1e308])]
    if depth:
        makers.append(lambda: [junk(rng, depth - 1) for _ in range(rng.randrange(4))])
        makers.append(lambda: {rng.choice(WORDS): junk(rng, depth - 1) for _ in range(rng.randrange(3))})
    return rng.choice(makers)()


def mutate(rng, value):
    """The value with one part replaced or removed."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return junk(rng)
    changed = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del changed[key]
    else:
        changed[key] = mutate(rng, value[key])
    return changed


async def test_every_mutated_query_gets_one_reply_and_nothing_reaches_the_games_loop(tmp_path):
    rng = random.Random(5)
    arrive, arrivals = trio.open_memory_channel(10)

    async def serve(connection):
        arrive.send_nowait(connection)
        await trio.sleep_forever()

    async def ask(query_id, query):
        await connection.send(json.dumps({"id": query_id, "query": query}).encode())
        while "id" not in (message := json.loads(await connection.receive())):
            assert [line for line in message.get("logs", ()) if line["level"] == "uncaught"] == [], query
        assert message["id"] == query_id
        json.dumps(message, ensure_ascii=False).encode()  # no half of a surrogate pair
        return message["result"]

    async with users_tab(tmp_path) as tab, nursery_without_groups() as nursery:
        await nursery.start((link := WebSocketLink(0)).run, serve)
        contract_game(tmp_path, link.port, "emptysock")
        await tab.go()
        connection = await arrivals.receive()
        await ask("pause", {"kind": "play", "steps": [], "paused": True})
        codes = set()
        for number in range(1500):
            await connection.send(json.dumps({rng.choice(["cancel", "id", "query"]): [junk(rng)]}).encode())
            result = await ask(str(number), query := mutate(rng, rng.choice(QUERIES)))
            code = result["data"].get("failure", {}).get("code") if result.get("data") else None
            codes.add(code if result["ok"] else result["error"]["code"])
            assert "game-error" not in codes, (query, result)
        assert {None, "bad-request", "bad-step", "bad-type", "no-path", "unsupported"} <= codes
        assert await tab.run("Object.keys(Object.prototype)") == []

        await connection.send(b"GET / HTTP/1.1")
        connection = await arrivals.receive()  # it hung up, and dialled again
        assert (await ask("last", {"kind": "play", "steps": [{"op": "wait", "frames": 2}]}))["data"]["steps"]
        nursery.cancel_scope.cancel()
