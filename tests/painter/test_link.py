"""The event stream: who may open it, and what becomes of calls when the tab is slow, absent or replaced."""

import os
import socket
from contextlib import aclosing

import httpx2
import pytest
import trio
import trio.testing
from mcp_types import Implementation
from painter.studio import holding, open_tab, serve, studio
from playbridge.bridge.system import loopback
from playbridge.protocol.codec import MAX_MESSAGE
from support import Background


@pytest.fixture
async def http(port):
    async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False) as client:
        yield client


async def test_status_is_as_the_app_needs_it(tmp_path, port, http):
    me = Implementation(name="my-agent", title="My Agent", version="2.1")
    async with serve(tmp_path, port, client_info=me) as agent:
        status = (await http.get("/status")).json()
        assert (status["name"], status["api"], status["port"]) == ("game-world-painter-mcp", 1, port)
        assert (status["app"], status["agents"]) == ({"connected": False}, [])
        async with open_tab(port, title="Marsh") as tab:
            assert (tab.hello["app"]["title"], tab.hello["app_url"]) == ("Marsh", "http://localhost:8000/index.html")
            await agent.client.list_tools()
            (listed,) = (await tab.event("status"))["agents"]
            assert (listed["name"], listed["version"], listed["transport"]) == ("My Agent", "2.1", "stdio")
            await agent.json("get_map_info")
            assert tab.calls[0]["client"] == {"name": "My Agent", "version": "2.1"}
            status = (await http.post("/app/state", json={"session": tab.session, "title": "Fen"})).json()
            assert (status["app"]["title"], status["calls"]) == ("Fen", {"active": 0, "total": 1})
            assert (await http.post("/app/state", json={"session": "other", "title": "x"})).status_code == 404


async def test_which_pages_are_served(tmp_path, port, http):
    env = {"GWP_APP_URL": "https://maps.example/app/"}
    async with serve(tmp_path, port, env, origins=["https://mine.example:*"]):
        for origin in ("https://aleserb.github.io", "http://[::1]:9", "https://mine.example:8", "https://maps.example"):
            asked = await http.options("/fs/write", headers={"origin": origin})
            assert (asked.status_code, asked.headers["access-control-allow-origin"]) == (204, origin)
            assert asked.headers["access-control-allow-private-network"] == "true"
            failed = await http.get("/nowhere", headers={"origin": origin})
            assert (failed.status_code, failed.headers["access-control-allow-origin"]) == (404, origin)
        for origin in ("null", "https://aleserb.github.io.example", "http://localhost.example"):
            refused = await http.get("/app/events?session=s", headers={"origin": origin})
            assert refused.status_code == 403
            assert "access-control-allow-origin" not in refused.headers
        assert (await http.get("/status", headers={"host": "rebound.example"})).status_code == 403
        as_image = await http.get("/app/events?session=s", headers={"sec-fetch-site": "cross-site"})
        assert as_image.status_code == 403


async def test_the_port_offers_no_way_to_call_tools_or_grant_folders(tmp_path, port, http):
    async with serve(tmp_path, port):
        for route in ("/mcp", "/relay/hello", "/relay/call"):
            reply = await http.post(route, json={"grant": str(tmp_path)}, headers={"x-gwp-relay": "1"})
            assert reply.status_code == 404


async def test_a_refused_origin_is_told_to_the_page_the_log_and_the_agent(tmp_path, port, http, caplog):
    async with serve(tmp_path, port) as agent:
        for _ in range(2):
            reply = await http.get("/status", headers={"origin": "https://fork.example"})
            assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (403, "https://fork.example")
        assert "https://fork.example" in (await agent.error("get_map_info"))["next"]
    assert caplog.text.count("--allow-origin") == 1


async def test_malformed_requests_leave_the_tab_alone(tmp_path, port, http):
    async with studio(tmp_path, port) as (agent, tab):
        for query in ("", "session=s&api=x", "session=s&api=" + "9" * 5000):
            assert (await http.get(f"/app/events?{query}")).status_code == 400
        for body in (b"", b"[]", b"\xff", b'{"session":1}', b'{"result":' + b"[" * 100_000):
            assert (await http.post("/app/result", content=body)).status_code == 400
        stray = {"session": tab.session, "id": "1", "ok": True}
        assert (await http.post("/app/result", json=stray)).status_code == 404
        async with await loopback.dial(port) as stream:
            head = b"POST /app/result HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
            await stream.send_all(head % (MAX_MESSAGE + 1))
            assert (await stream.receive_some()).split()[1] == b"413"
        assert await agent.json("undo", steps=1) == {"steps": 1}


async def test_only_the_tab_answers_and_half_a_surrogate_pair_is_survived(tmp_path, port, http, nursery):
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["get_map_info"] = holding(trio.Event())
        call = Background(nursery, agent.text("get_map_info"))
        body = '{"session":"%s","id":"' + (await tab.event("call"))["id"] + r'","ok":true,"result":{"text":"a\ud83c"}}'
        assert (await http.post("/app/result", content=body % "other")).status_code == 404
        assert (await http.post("/app/result", content=body % tab.session)).status_code == 200
        assert await call == "a?"


async def test_the_stream_starts_with_retry_and_beats(tmp_path, port, http, clock):
    async with serve(tmp_path, port), http.stream("GET", "/app/events?session=s", timeout=None) as stream:
        assert stream.headers["content-type"] == "text/event-stream; charset=utf-8"
        lines = []
        async with aclosing(stream.aiter_lines()) as arriving:
            while ": keep-alive" not in lines:
                lines.append(await anext(arriving))
                await trio.testing.wait_all_tasks_blocked()
                clock.jump(15)
    assert lines[:3] == ["retry: 3000", "", "event: hello"]


async def test_a_call_waits_for_a_tab(tmp_path, port, nursery, clock):
    async with serve(tmp_path, port, {"GWP_MCP_WAIT_APP_MS": 30_000}) as agent:
        call = Background(nursery, agent.json("undo", steps=2))
        await trio.testing.wait_all_tasks_blocked(0.02)
        clock.jump(20)
        async with open_tab(port) as tab:
            assert await call == {"steps": 2}
            assert len(tab.calls) == 1


async def test_no_tab_is_explained(tmp_path, port):
    async with serve(tmp_path, port) as agent:
        error = await agent.error("undo")
    assert (error["code"], error["sent"]) == ("no-tab", "never")
    assert f"http://127.0.0.1:{port}" in error["next"]


async def test_a_stranger_on_the_port_is_named_unless_it_leaves_in_time(tmp_path, port, nursery, clock):
    with socket.create_server(("127.0.0.1", port)) as stranger:
        async with serve(tmp_path, port, {"GWP_MCP_WAIT_APP_MS": 30_000}) as agent:
            call = Background(nursery, agent.error("undo"))
            await trio.testing.wait_all_tasks_blocked(0.02)
            clock.jump(30)
            assert (await call)["code"] == "port-taken"
            assert str(os.getpid()) in (await call)["message"]
            call = Background(nursery, agent.json("undo"))
            await trio.testing.wait_all_tasks_blocked(0.02)
            stranger.close()
            async with open_tab(port):
                assert await call == {}


@pytest.mark.parametrize(("api", "advice"), [(2, "Update playbridge."), (0, None)])
async def test_the_apps_version_is_checked_on_each_call(tmp_path, port, api, advice):
    async with serve(tmp_path, port) as agent, open_tab(port, api=api) as tab:
        if advice:
            assert (await agent.error("undo"))["next"] == advice
            assert not tab.calls
            await tab.http.post("/app/state", json={"session": tab.session, "api": 1})
        assert await agent.json("undo") == {}


async def test_results_may_come_out_of_order(tmp_path, port, nursery):
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["wait_for_review"] = holding(decided := trio.Event())
        review = Background(nursery, agent.json("wait_for_review", id=7))
        await tab.event("call")
        assert await agent.json("read_layer", layer="a") == {"layer": "a"}
        decided.set()
        assert await review == {"id": 7}


async def test_the_newest_tab_wins_and_the_old_ones_calls_fail_at_once(tmp_path, port, nursery):
    async with studio(tmp_path, port) as (agent, old):
        old.tools["undo"] = holding(trio.Event())
        call = Background(nursery, agent.error("undo"))
        await old.event("call")
        async with open_tab(port) as new:
            await old.event("replaced")
            await old.event("closed")
            assert ((await call)["code"], (await call)["sent"]) == ("link-lost", "possibly-applied")
            await agent.json("get_map_info")
            assert [each["tool"] for each in new.calls] == ["get_map_info"]


async def test_closing_the_tab_fails_its_calls_at_once(tmp_path, port, nursery):
    async with serve(tmp_path, port) as agent:
        async with open_tab(port) as tab:
            tab.tools["undo"] = holding(trio.Event())
            call = Background(nursery, agent.error("undo"))
            await tab.event("call")
        assert (await call)["sent"] == "possibly-applied"
        assert (await agent.error("undo"))["code"] == "no-tab"


async def test_cancelling_a_call_tells_the_page(tmp_path, port, nursery):
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["undo"] = holding(trio.Event())
        call = Background(nursery, agent.call("undo"))
        sent = await tab.event("call")
        call.scope.cancel()
        assert await tab.event("cancel") == {"id": sent["id"]}


async def test_a_timeout_tells_the_page_and_warns_the_agent(tmp_path, port, nursery, clock):
    (tmp_path / "playbridge.toml").write_text("[painter]\ntimeout = 20")
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["begin_change"] = holding(trio.Event())
        call = Background(nursery, agent.error("begin_change", title="T"))
        sent = await tab.event("call")
        clock.jump(20)
        assert await tab.event("cancel") == {"id": sent["id"]}
        error = await call
    assert (error["code"], error["sent"]) == ("timeout", "possibly-applied")
    assert "may have applied" in error["next"]


async def test_a_review_that_runs_out_is_a_reply_and_a_longer_one_a_job(tmp_path, port, nursery, clock):
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["undo"] = holding(decided := trio.Event())
        call = Background(nursery, agent.json("undo", steps=1))
        await tab.event("call")
        clock.jump(45.5)
        await agent.json("get_map_info")
        decided.set()
        assert await call == {"steps": 1}

        tab.tools["undo"] = holding(decided := trio.Event())
        call = Background(nursery, agent.json("undo", steps=2))
        while (await tab.event("call"))["tool"] != "undo":
            pass
        clock.jump(500)
        job = (await call)["job"]
        decided.set()
        assert await agent.json("game_status", job=job) == {"steps": 2}
