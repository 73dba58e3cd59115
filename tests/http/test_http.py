"""`playbridge serve --http`, through the SDK's client and through bare requests."""

import json
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import psutil
import pytest
import trio
from mcp import Client
from playbridge.bridge.system import loopback
from playbridge.bridge.system.tasks import ungrouped
from playbridge.playtest.session.project import Project
from playbridge.tools.server import jobs
from playbridge.tools.server.definition import NoArguments, Toolset
from playbridge.tools.server.http import MAX_BODY, serve_http
from playbridge.tools.server.mcp_server import build_server
from playbridge.tools.toolsets import open_hub
from support import PLAYBRIDGE, Agent, server_env, write_config

ERAS = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
HEADERS = {"accept": "application/json, text/event-stream"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def rpc(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


class Served:
    """A server in this process, with one more tool: `linger`, which ends when the test says so."""

    def __init__(self, hub, port, http):
        self.port, self.http, self.url = port, http, f"http://127.0.0.1:{port}/mcp"
        self.started, self.release, self.ended = trio.Event(), trio.Event(), trio.Event()
        toolset = Toolset()

        @toolset.tool("reads", "long")
        async def linger(context, arguments: NoArguments):
            context.progress("lingering")
            self.started.set()
            try:
                await self.release.wait()
            finally:
                self.ended.set()
            return "released"

        hub.tools["linger"] = toolset.tools[0]

    async def initialize(self, url=None, **headers):
        return await self.http.post(url or self.url, json=rpc("initialize", HELLO), headers=headers)


@asynccontextmanager
async def serving(folder):
    listeners = await loopback.listen(0)
    with ungrouped(), trio.fail_after(20):
        async with (
            open_hub(Project(folder, server_env()), ["play"]) as hub,
            httpx2.AsyncClient(headers=HEADERS, trust_env=False, verify=False) as http,
            trio.open_nursery() as nursery,
        ):
            served = Served(hub, loopback.port_of(listeners[0]), http)
            nursery.start_soon(serve_http, build_server(hub), listeners)
            yield served
            nursery.cancel_scope.cancel()


@ERAS
async def test_progress_reaches_a_client_that_asks(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(jobs, "PROGRESS_INTERVAL", 0.01)
    heard = []
    async with serving(tmp_path) as served, Client(served.url, mode=mode) as client:

        async def hear(progress, total, message):
            heard.append(message)
            served.release.set()

        assert await Agent(client).json("game_status") == {"games": [], "jobs": []}
        result = await client.call_tool("linger", {}, progress_callback=hear)
    assert (heard[0], result.content[0].text) == ("lingering", "released")


@ERAS
async def test_cancelling_a_call_ends_its_work(tmp_path, mode):
    async with serving(tmp_path) as served, Client(served.url, mode=mode) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.call_tool, "linger", {})
            await served.started.wait()
            nursery.cancel_scope.cancel()
        await served.ended.wait()
        assert (await Agent(client).json("game_status"))["jobs"] == []


async def test_replies_are_json_unless_progress_is_wanted(tmp_path):
    async with serving(tmp_path) as served:
        session = {"mcp-session-id": (await served.initialize()).headers["mcp-session-id"]}
        kinds = []
        for meta in ({}, {"progressToken": 1}, {}):
            call = rpc("tools/call", {"name": "game_status", "_meta": meta})
            reply = await served.http.post(served.url, json=call, headers=session)
            assert "games" in reply.text
            kinds.append(reply.headers["content-type"])
    assert kinds == ["application/json", "text/event-stream", "application/json"]


async def test_only_local_programs_are_served(tmp_path):
    async with serving(tmp_path) as served:
        for origin in ("https://example.com", "http://localhost:5173", "https://aleserb.github.io", "null"):
            reply = await served.initialize(origin=origin)
            assert reply.status_code == 403, origin
            assert "access-control-allow-origin" not in reply.headers
        rebound = f"example.com:{served.port}"
        assert (await served.initialize(host=rebound)).status_code == 403
        assert (await served.initialize(host=rebound, origin=f"http://{rebound}")).status_code == 403
        assert (await served.initialize(host=f"LocalHost:{served.port}")).status_code == 200
        assert (await served.initialize(origin=f"http://127.0.0.1:{served.port}")).status_code == 200
        assert "/mcp" in (await served.initialize(f"http://127.0.0.1:{served.port}/sse")).json()["error"]


async def test_both_address_families(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    async with serving(tmp_path) as served:
        assert (await served.initialize(f"http://[::1]:{served.port}/mcp")).status_code == 200


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", b"400"),
        (b"POST /mcp HTTP/1.0\r\n\r\n", b"403"),
        (b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % (MAX_BODY + 1), b"413"),
        (
            b"GET /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\nupgrade: websocket\r\n"
            b"sec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
            b"403",
        ),
    ],
    ids=["noise", "no host", "too large", "websocket"],
)
async def test_a_bad_request_is_refused_and_harms_no_other(tmp_path, sent, status):
    async with serving(tmp_path) as served, await loopback.dial(served.port) as stream:
        await stream.send_all(sent)
        assert (await stream.receive_some()).split()[1] == status
        assert (await served.initialize()).status_code == 200


async def test_agents_of_both_eras_share_a_game_that_ends_with_the_server(tmp_path):
    write_config(tmp_path, cave={"engine": "fake"})
    argv = [*PLAYBRIDGE, "serve", "--http", "0"]
    options = {"cwd": tmp_path, "env": os.environ | server_env(), "stdin": subprocess.DEVNULL}
    with subprocess.Popen(argv, stderr=subprocess.PIPE, **options) as server, ungrouped():
        try:
            url = json.loads(server.stderr.readline())["url"]
            async with Client(url, mode="legacy") as old, Client(url) as new:
                assert (old.protocol_version, new.protocol_version) == ("2025-11-25", "2026-07-28")
                await Agent(old).json("game_launch", seed=1)
                await Agent(new).json("game_play", steps=[{"wait": 3}])
                assert (await Agent(old).json("game_look"))["frame"] == 3
                port = (await Agent(new).wait_for())["port"]
                children = psutil.Process(server.pid).children(recursive=True)
                server.terminate()
                code = server.wait(10)
        finally:
            server.kill()
        log = server.stderr.read().decode()
    assert not psutil.wait_procs(children, 5)[1]
    assert not await loopback.is_listening(port)
    if sys.platform != "win32":
        assert code == 0
        assert all(line.startswith("{") for line in log.splitlines()), log
        assert json.loads(log.splitlines()[-1])["reason"] == "SIGTERM"


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        ended = subprocess.run(
            [*PLAYBRIDGE, "serve", "--http", str(port)], cwd=tmp_path, capture_output=True, text=True, timeout=30
        )
    assert ended.returncode == 2
    assert f"port {port}" in ended.stderr
    assert str(os.getpid()) in ended.stderr


def test_stdio_imports_nothing_for_http_or_the_painter(tmp_path):
    argv = [sys.executable, "-v", *PLAYBRIDGE[1:], "serve"]
    env = os.environ | server_env()
    log = subprocess.run(argv, cwd=tmp_path, env=env, input="", capture_output=True, text=True, timeout=30).stderr
    imported = [line.split("'")[1] for line in log.splitlines() if line.startswith("import '")]
    assert "playbridge.tools.server.stdio" in imported
    assert not [name for name in imported if "hypercorn" in name or "painter" in name or name.endswith("server.http")]
