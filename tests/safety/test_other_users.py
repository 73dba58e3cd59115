"""Only the user who runs playbridge can reach its listeners, or a game that it launched."""

import os
import socket
import sys

import pytest
import trio
from playbridge.bridge.links.websocket import WebSocketLink
from playbridge.bridge.system import loopback, peers
from playbridge.bridge.system.http import json_response, serve_app
from support import connect, need_program, write_config

NOBODY = 65534
REQUEST = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


async def status_for(user, port, request):
    """The HTTP status that a process of this user gets."""
    script = f"exec 3<>/dev/tcp/127.0.0.1/{port}; cat >&3; head -n 1 <&3"
    done = await trio.run_process(["bash", "-c", script], stdin=request, capture_stdout=True, user=user, cwd="/")
    return int(done.stdout.split()[1])


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="it takes root to act as another user")
async def test_another_user_is_refused_by_both_kinds_of_listener(nursery):
    listeners = await loopback.listen(0)
    nursery.start_soon(serve_app, json_response("private"), listeners)
    await nursery.start((link := WebSocketLink(0)).run, lambda connection: trio.sleep_forever())
    plain = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
    assert [await status_for(user, loopback.port_of(listeners[0]), plain) for user in (0, NOBODY)] == [200, 403]
    assert [await status_for(user, link.port, REQUEST) for user in (0, NOBODY)] == [101, 403]
    assert "another user" in link.absence().hint


def test_each_way_of_telling_knows_our_own_connection_until_it_is_closed():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        ends = client.getsockname(), server.getsockname()
        assert peers._by_process(*ends)
        if sys.platform == "linux":
            assert [peers._by_table(*ends, {os.geteuid() + other}) for other in (0, 1)] == [True, False]
        client.close()
        assert not peers._is_own(*ends)


@pytest.mark.parametrize("engine", ["fake", "love"])
async def test_a_launched_game_answers_nobody_without_its_password(tmp_path, engine):
    if engine == "love":
        need_program("love")
    (tmp_path / "main.lua").write_text("hp = 3")
    async with connect(write_config(tmp_path, game={"engine": engine, "headless": True})) as agent:
        await agent.json("game_launch")
        port = (await agent.wait_for("live"))["port"]
        for line in (b'{"cmd":"state"}', b'{"cmd":"ping","playbridge":1}', b'{"cmd":"quit","password":"guess"}'):
            async with await loopback.dial(port) as stream:
                await stream.send_all(line + b"\n")
                assert await stream.receive_some() == b""
        assert (await agent.json("game_play", steps=[{"wait": 1}]))["frame"] == 1
