import json
import socket

import pytest
import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import World, faults, websocket_game
from playbridge.fakes.faults import canned
from support import Background, connect
from trio_websocket import ConnectionClosed, open_websocket


def at(x, y):
    return {"x": x, "y": y}


@pytest.mark.parametrize("wire", [{"classic": True}, {"classic": False}, {"classic": False, "lines": True}])
async def test_every_live_tool_answers_with_its_keys(preview, wire):
    scene = {"sceneId": "main", "ignored": ["sceneId"]}
    async with preview(**wire) as (agent, _):
        made = await agent.json("scene_create_entity", sceneId="main", components=["Transform", "Nope"])
        assert made == scene | {
            "entityId": made["entityId"],
            "tag": None,
            "components": ["Transform"],
            "skipped": ["Nope"],
        }
        info = await agent.json("scene_entity_info", sceneId="main", entityId="1")
        assert (info["entityId"], info["name"], info["x"]) == ("1", "hero", 100)
        patch = {"entityId": made["entityId"], "componentType": "Transform"}
        assert (await agent.json("scene_set_component", **patch, patch={"x": 7}))["data"]["x"] == 7
        assert (await agent.json("scene_get_component", **patch))["data"]["x"] == 7
        assert (await agent.json("physics_overlap_circle", center=at(300, 100), radius=5))["entities"] == [2]
        body = await agent.json("physics_body_state", entityId="2")
        assert body == {
            "entityId": "2",
            "position": at(300, 100),
            "rotation": 0,
            "velocity": at(0, 0),
            "type": "static",
            "isSensor": False,
        }
        route = await agent.json("navmesh_find_path", mapId="m", to=at(410, 50), **{"from": at(10, 10)})
        assert (route["mapId"], route["path"][-1], route["ignored"]) == ("m", at(410, 50), ["mapId"])
        assert (await agent.json("navmesh_nearest_node", mapId="m", point=at(11, 12)))["node"] == at(10, 10)
        assert await agent.json("actor_list") == {"actors": ["director", "guard"]}
        assert await agent.json("actor_send_message", actorId="guard", message={"type": "A"}) == {
            "actorId": "guard",
            "queued": True,
        }
        assert await agent.json("actor_broadcast", message={"type": "B"}) == {"delivered": 2}
        assert await agent.json("actor_inbox_size", actorId="guard") == {"actorId": "guard", "inboxSize": 2}


async def test_max_distance_is_a_distance_and_a_layer_mask_is_not_echoed(preview):
    async with preview() as (agent, _):
        ray = {"origin": at(240, 100), "direction": at(10, 0)}
        assert await agent.json("physics_raycast_2d", **ray, maxDistance=10, layerMask=4) == {
            "hit": None,
            "args": ray | {"maxDistance": 10},
            "ignored": ["layerMask"],
        }
        hit = (await agent.json("physics_raycast_2d", **ray, maxDistance=60))["hit"]
        assert (hit["entityId"], hit["toi"]) == (2, 50)
        failure = await agent.failure("physics_raycast_2d", origin=at(0, 0), direction=at(0, 0), maxDistance=9)
        assert failure["error"]["code"] == "bad-argument"


async def test_a_message_keeps_all_its_keys(preview):
    async with preview() as (agent, fake):
        await agent.json("actor_send_message", actorId="guard", message={"type": "HIT", "amount": 5})
        assert fake.requests[-1]["query"]["message"] == {"type": "HIT", "amount": 5}
        assert "message.type" in (await agent.error("actor_broadcast", message={"amount": 5}))["message"]


async def test_failures_keep_their_shape_and_the_games_code(preview):
    async with preview(game=World(physics=False)) as (agent, fake):
        failure = await agent.failure("scene_get_component", entityId="1", componentType="Nope")
        assert (failure["entityId"], failure["componentType"], failure["error"]["code"]) == (
            "1",
            "Nope",
            "unknown-component",
        )
        assert (await agent.error("physics_body_state", entityId=1))["code"] == "no-physics-world"
        error = await agent.error("scene_set_component", entityId=1, componentType="Transform", patch={"rotaton": 1})
        assert error["next"] == "Did you mean rotation?"
        sent = len(fake.requests)
        for entity in ("hero", str(2**53), -(2**31) - 1):
            assert (await agent.error("scene_entity_info", entityId=entity))["code"] == "not-found"
        for entity in ("1\n", "é", True):
            assert (await agent.error("scene_entity_info", entityId=entity))["code"] == "bad-argument"
        assert len(fake.requests) == sent


async def test_ten_thousand_entities_come_in_small_pages_and_can_be_filtered(preview):
    async with preview(game=World(entities=10_000)) as (agent, _):
        text = await agent.text("scene_list_entities", sceneId="main")
        first = json.loads(text)
        assert len(json.dumps(text)) < 10_000 and first["total"] >= 10_000
        second = await agent.json("scene_list_entities", offset=first["nextOffset"] - 1, limit=2)
        assert second["entities"][0] == first["entities"][-1] and second["nextOffset"] == first["nextOffset"] + 1
        for wanted in ({"tag": "player"}, {"name": "HER"}, {"component": "Health", "tag": "player"}):
            found = await agent.json("scene_list_entities", **wanted)
            assert [entity["name"] for entity in found["entities"]] == ["hero"] and "nextOffset" not in found


@pytest.mark.parametrize("result", [{}, {"ok": True, "data": None}, {"ok": True, "data": {}}, {"ok": False}, 7, None])
async def test_a_malformed_result_is_an_error(preview, result):
    async with preview(canned(result)) as (agent, _):
        assert (await agent.error("scene_entity_info", entityId=1))["code"] == "bad-reply"
        assert (await agent.json("scene_entity_info", entityId=1))["name"] == "hero"


@pytest.mark.parametrize("garbage", [b"null", b"[", b'{"id":1}', b"[" * 100_000], ids=range(4))
async def test_garbage_is_quoted_in_a_timeout_that_is_not_no_game(preview, clock, nursery, garbage):
    async with preview(faults.garbled(garbage)) as (agent, fake):
        call = Background(nursery, agent.error("actor_broadcast", message={"type": "A"}))
        await fake.wait_until(lambda: fake.requests)
        await trio.testing.wait_all_tasks_blocked(0.1)
        clock.jump(5)
        assert ((await call)["code"], call.result["sent"]) == ("timeout", "possibly-applied")
        assert garbage[:8].decode() in call.result["message"]
        assert await agent.json("actor_list")


async def test_a_game_that_reloads_mid_call_fails_it_at_once_and_works_when_it_is_back(tmp_path, clock, nursery):
    port = free_port()
    async with connect(tmp_path, ["emptysock"], {"EMPTYSOCK_BRIDGE_PORT": port}) as agent:
        async with websocket_game(World(), port, classic=True, faults=[faults.silent()]) as fake:
            await agent.wait_for("live")
            call = Background(nursery, agent.error("actor_list"))
            await fake.wait_until(lambda: fake.requests)
        assert (await call)["code"] == "link-lost"
        assert (await agent.error("actor_list"))["code"] == "no-live-instance"
        clock.jump(20)
        async with websocket_game(World(), port, classic=True, host="::1"):
            await agent.wait_for("live")
            assert await agent.json("actor_list")


@pytest.mark.parametrize("classic", [True, False])
async def test_the_newer_game_wins_and_gets_queued_reads_but_not_queued_changes(preview, nursery, classic):
    async with preview(faults.silent(), classic=classic) as (agent, old):
        flying = Background(nursery, agent.error("actor_list"))
        await old.wait_until(lambda: old.requests)
        change = Background(nursery, agent.error("scene_create_entity"))
        read = Background(nursery, agent.json("actor_list"))
        await trio.testing.wait_all_tasks_blocked()
        async with websocket_game(World(), old.port, classic=True) as new:
            assert [(await flying)["sent"], (await change)["sent"]] == ["possibly-applied", "never"]
            assert (await read)["actors"]
            assert [request["query"]["kind"] for request in new.requests] == ["actorList"]
            await old.wait_until(lambda: old.replaced)


async def test_a_taken_port_is_named_and_bound_once_it_is_free(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        async with connect(tmp_path, ["emptysock"], {"EMPTYSOCK_BRIDGE_PORT": port}) as agent:
            error = await agent.error("actor_list")
            assert error["code"] == "port-taken" and str(port) in error["message"]
            holder.close()
            async with websocket_game(World(), port, classic=True):
                await agent.wait_for("live")


async def test_other_sites_and_rebound_names_cannot_evict_the_game(preview):
    async with preview() as (agent, fake):
        for host, origin in [
            ("127.0.0.1", "https://evil.example"),
            ("127.0.0.1", "null"),
            ("evil.example", "http://localhost"),
            ("localhost", "http://localhost.evil.example"),
        ]:
            async with await trio.open_tcp_stream("127.0.0.1", fake.port) as stream:
                key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13"
                headers = f"Host: {host}\r\nOrigin: {origin}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n{key}"
                await stream.send_all(f"GET / HTTP/1.1\r\n{headers}\r\n\r\n".encode())
                assert (await stream.receive_some()).startswith(b"HTTP/1.1 403")
        for rubbish in (b"\x16\x03\x01\x00\r\n\r\n", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", b""):
            async with await trio.open_tcp_stream("127.0.0.1", fake.port) as stream:
                await stream.send_all(rubbish)
        assert await agent.json("actor_list") and fake.total_connections == 1


@pytest.mark.parametrize(
    "origin", ["http://localhost:5173", "tauri://localhost", "http://tauri.localhost", "https://my.site"]
)
async def test_local_pages_the_ide_and_allowed_origins_connect(tmp_path, origin):
    env = {"EMPTYSOCK_BRIDGE_PORT": (port := free_port())}
    async with (
        connect(tmp_path, ["emptysock"], env, origins=["https://my.site/"]) as agent,
        websocket_game(World(), port, origin=origin),
    ):
        assert (await agent.wait_for("live"))["port"] == port


async def test_a_reply_of_the_id_alone_means_unsupported_and_a_newer_client_is_explained(tmp_path, nursery):
    port = free_port()
    async with connect(tmp_path, ["emptysock"], {"EMPTYSOCK_BRIDGE_PORT": port}) as agent:
        async with open_websocket("127.0.0.1", port, "/any", use_ssl=False) as game:
            await agent.wait_for("live")
            call = Background(nursery, agent.error("actor_list"))
            await game.send_message(json.dumps({"id": json.loads(await game.get_message())["id"]}).encode())
            assert (await call)["code"] == "unsupported"
            await game.send_message('{"hello":{"playbridge":2}}')
            with pytest.raises(ConnectionClosed):
                await game.get_message()
        assert (await agent.error("actor_list"))["code"] == "version-mismatch"


async def test_what_javascript_really_writes_does_not_cost_the_answer(tmp_path, nursery):
    port = free_port()
    async with (
        connect(tmp_path, ["emptysock"], {"EMPTYSOCK_BRIDGE_PORT": port}) as agent,
        open_websocket("127.0.0.1", port, "/", use_ssl=False) as game,
    ):

        async def answered(data, tool, **arguments):
            call = Background(nursery, agent.json(tool, **arguments))
            query = json.loads(await game.get_message())
            await game.send_message(json.dumps({"id": query["id"], "result": {"ok": True, "data": data}}))
            return await call

        await agent.wait_for("live")
        cut = {"entityId": 1, "components": ["Meta"], "name": "bat\ud83e", "tags": ["foe"]}
        bare = {"entityId": 2, "components": ["Meta"], "name": None, "tags": "foes"}
        fixed = cut | {"name": "bat\ufffd"}
        assert (await answered([cut, bare], "scene_list_entities"))["entities"] == [fixed, bare]
        for wanted in ({"tag": "foe"}, {"name": "BAT"}):
            assert (await answered([cut, bare], "scene_list_entities", **wanted))["entities"] == [fixed]
        body = {"position": at(None, 1), "rotation": None, "velocity": at(0, 0), "type": "dynamic", "isSensor": False}
        assert await answered(body, "physics_body_state", entityId=1) == {"entityId": 1} | body

        await game.send_message('{"hello":{"playbridge":1,"size":[0,0]}}')
        with pytest.raises(ConnectionClosed):
            await game.get_message()
        error = await agent.error("actor_list")
        assert error["code"] == "bad-greeting" and "size[0]" in error["message"]


async def test_a_number_past_any_float_is_a_bad_argument(preview):
    async with preview() as (agent, _):
        error = await agent.error("physics_raycast_2d", origin=at(0, 0), direction=at(10**400, 0.5), maxDistance=1)
        assert (error["code"], error["message"]) == (
            "bad-argument",
            "physics_raycast_2d: direction.x must be a finite number.",
        )
