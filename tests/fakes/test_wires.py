"""The fakes' wires, seen from a bare socket: the example bridge's table, faults, and dialling."""

import json
import math
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trio
import trio.testing
from playbridge.bridge.links.connection import Closed, LineConnection
from playbridge.bridge.links.websocket import WebSocketLink
from playbridge.bridge.system import loopback
from playbridge.fakes import ContractGame, Roguelike, World, faults, tcp_game, websocket_game
from trio_websocket import wrap_server_stream

PING = b'{"cmd":"ping"}\n'
OK = b'{"ok":true}\n'


def classic(game=None, fps=None, **options):
    return tcp_game(game or Roguelike(), classic=True, fps=fps, **options)


async def exchange(port, data=PING):
    async with await loopback.dial(port) as stream:
        await stream.send_all(data)
        return b"".join([chunk async for chunk in stream])


async def command(port, cmd, **fields):
    return json.loads(await exchange(port, json.dumps({"cmd": cmd, **fields}).encode() + b"\n"))


@asynccontextmanager
async def listener(port=0):
    """A WebSocket port, and the connections that arrive on it."""
    arrive, arrivals = trio.open_memory_channel(math.inf)

    async def serve(connection):
        arrive.send_nowait(connection)
        await trio.sleep_forever()

    async with trio.open_nursery() as nursery:
        link = WebSocketLink(port)
        await nursery.start(link.run, serve)
        yield link, arrivals
        nursery.cancel_scope.cancel()


async def ask(connection, kind, **fields):
    await connection.send(json.dumps({"id": "1", "query": {"kind": kind, **fields}}).encode())
    while "id" not in (message := json.loads(await connection.receive())):
        pass
    return message


@pytest.mark.parametrize(
    ("sent", "reply"),
    [
        (b'{"cmd":"ping","id":"7","playbridge":1}\r\n', {"ok": True}),
        (b'{"cmd":"x"}\n', {"error": "unknown cmd: x"}),
        *[(line, {"error": "unknown cmd: nil"}) for line in (b"{}\n", b"[1]\n", b'"s"\n')],
        *[(line, {"error": "bad json"}) for line in (b"\n", b"{nope\n")],
        (PING + b'{"cmd":"quit"}\n', {"ok": True}),
        (b'{"cmd":"log"}\n', {"lines": {}}),
    ],
)
async def test_classic_replies(sent, reply):
    async with classic() as fake:
        assert json.loads(await exchange(fake.port, sent)) == reply
        assert await exchange(fake.port) == OK


@pytest.mark.parametrize("sent", [b"7\n", b"true\n", b"null\n", b'{"cmd":"ping"}', b'{"cmd":"fail"}\n'])
async def test_classic_leaves_these_unanswered_and_open(sent):
    async with classic(ContractGame()) as fake, await loopback.dial(fake.port) as stream:
        await stream.send_all(sent)
        await trio.testing.wait_all_tasks_blocked(0.01)
        assert not stream.socket.is_readable()
        assert fake.connections == 1


async def test_classic_takes_a_split_line_and_a_half_close():
    async with classic() as fake, await loopback.dial(fake.port) as stream:
        await stream.send_all(PING[:5])
        await trio.testing.wait_all_tasks_blocked(0.01)
        await stream.send_all(PING[5:])
        await stream.send_eof()
        assert await stream.receive_some() == OK


async def test_a_classic_request_takes_two_frames(mock_clock):
    mock_clock.autojump_threshold = 0.002
    async with classic(fps=60) as fake:
        await exchange(fake.port)
        frame, start = fake.game.frame, trio.current_time()
        for _ in range(5):
            await command(fake.port, "input", trigger="space")
        assert fake.game.frame - frame == 10
        assert trio.current_time() - start == pytest.approx(10 / 60)
        assert fake.peak_connections == 1


async def test_an_idle_connection_blocks_a_classic_game_which_later_runs_an_abandoned_request():
    async with classic() as fake:
        async with await loopback.dial(fake.port):
            await fake.wait_until(lambda: fake.connections)
            async with await loopback.dial(fake.port) as second:
                await second.send_all(b'{"cmd":"start"}\n')
                await fake.wait_until(lambda: fake.peak_connections == 2)
            assert fake.requests == []
        assert (await command(fake.port, "state"))["mode"] == "map"


async def test_a_connection_that_was_given_up_does_not_count_beside_the_next():
    release = trio.Event()
    async with classic(faults=[faults.held(release)]) as fake:
        async with await loopback.dial(fake.port) as first:
            await first.send_all(PING)
            await fake.wait_until(lambda: fake.requests)
        async with await loopback.dial(fake.port) as second:
            await second.send_all(PING)
            await trio.testing.wait_all_tasks_blocked(0.01)
            release.set()
            assert await second.receive_some() == OK
        assert (fake.peak_connections, fake.total_connections) == (1, 2)


@pytest.mark.parametrize("is_classic", [True, False])
async def test_classic_commands_play_the_roguelike_to_its_exit(is_classic):
    async with tcp_game(Roguelike(), classic=is_classic, fps=None) as fake:
        assert await command(fake.port, "start", gold=7) == {"ok": True, "mode": "map"}
        opened = await command(fake.port, "input", trigger="key_i")
        assert (opened["mode_before"], opened["mode"], opened["handled"]) == ("map", "bag", True)
        assert "gold 7" in (await command(fake.port, "screen"))["frame"]
        assert await command(fake.port, "log", tail=1) == {"lines": ["You reach floor 1."]}
        assert ("error" not in await command(fake.port, "input", trigger="dance")) == is_classic
        fake.game.restart(0)
        await command(fake.port, "input", trigger="down")
        assert (await command(fake.port, "input", trigger="return"))["ok"]
        await fake.wait_until(lambda: fake.exited)
        assert not await loopback.is_listening(fake.port)


@pytest.mark.parametrize("is_classic", [True, False])
@pytest.mark.parametrize(
    ("fault", "received"),
    [
        (faults.split(), OK),
        (faults.garbled(b"\xff"), b"\xff\n"),
        (faults.oversized(20), OK[:-1] + b" " * 9 + b"\n"),
        (faults.canned(None), b"null\n"),
        (faults.hang_up(4), b'{"ok'),
        (faults.slow(0.001), OK),
    ],
)
async def test_a_fault_spoils_one_reply(is_classic, fault, received):
    async with tcp_game(Roguelike(), classic=is_classic, fps=None) as fake:
        fake.misbehave(None, fault)
        assert [await exchange(fake.port) for _ in range(3)] == [OK, received, OK]


@pytest.mark.parametrize("is_classic", [True, False])
async def test_reset_silence_and_reconnect_on_tcp(is_classic):
    async with tcp_game(Roguelike(), classic=is_classic, fps=None, faults=[faults.reset(), faults.silent()]) as fake:
        with pytest.raises(trio.BrokenResourceError):
            await exchange(fake.port)
        for data in (PING, b""):
            async with await loopback.dial(fake.port) as stream:
                await stream.send_all(data)
                await trio.testing.wait_all_tasks_blocked(0.01)
                assert not stream.socket.is_readable()
                await fake.reconnect()
                assert await stream.receive_some() == b""
        assert await exchange(fake.port) == OK


async def test_our_client_drops_a_connection_with_no_line_after_five_seconds(autojump_clock):
    async with tcp_game(Roguelike(), fps=None) as fake:
        assert await exchange(fake.port, b'{"cmd"') == b""
        assert trio.current_time() == 5


async def test_only_loopback_is_accepted():
    with pytest.raises(ValueError, match="listens on"):
        async with tcp_game(Roguelike(), host=""):
            pass


async def test_a_classic_world_says_nothing_first_and_knows_only_the_engines_queries():
    async with listener() as (link, arrivals), websocket_game(World(), link.port, classic=True):
        connection = await arrivals.receive()
        await connection.send(b'{"id":"a","query":{"kind":"actorList"}}')
        assert json.loads(await connection.receive()) == {
            "id": "a",
            "result": {"ok": True, "data": ["director", "guard"]},
        }
        assert await ask(connection, "look", paths=[]) == {"id": "1"}
        assert await ask(connection, "particleConfig", emitterId="sparks") == {"id": "1"}


@pytest.mark.parametrize("lines", [False, True])
async def test_a_game_dials_until_there_is_a_listener_and_again_after_each_loss(lines):
    port = loopback.free_port()
    spoilers = [faults.hang_up(), faults.reset(), faults.canned({"ok": 1}), faults.split(7)]
    async with websocket_game(Roguelike(), port, lines=lines, faults=spoilers) as fake:
        await trio.testing.wait_all_tasks_blocked()
        async with listener(port) as (_, arrivals):
            for _ in range(2):
                with pytest.raises(Closed):
                    await ask(await arrivals.receive(), "screen")
            connection = await arrivals.receive()
            assert await ask(connection, "screen") == {"id": "1", "result": {"ok": 1}}
            assert "New game" in (await ask(connection, "screen"))["result"]["data"]["text"]
            await fake.reconnect()
            await (await arrivals.receive()).close(replaced=True)
            await fake.wait_until(lambda: fake.replaced)
            assert (fake.total_connections, fake.peak_connections) == (4, 1)


async def test_reconnect_returns_even_if_the_peer_never_answers_the_close():
    [server] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with server, websocket_game(World(), loopback.port_of(server)) as fake, await server.accept() as stream:
        async with trio.open_nursery() as reader:
            await (await wrap_server_stream(reader, stream)).accept()
            reader.cancel_scope.cancel()
        await fake.wait_until(lambda: fake.connections)
        with trio.fail_after(5):
            await fake.reconnect()
            await fake.wait_until(lambda: not fake.connections)
        assert not fake.exited


async def test_a_refused_game_keeps_running():
    async with listener() as (link, _), websocket_game(World(), link.port, origin="https://example.com") as fake:
        while "example.com" not in link.absence().hint:
            await trio.sleep(0.001)
        await trio.testing.wait_all_tasks_blocked(0.01)
        assert (fake.exited, fake.total_connections) == (False, 0)


async def test_the_process_follows_the_launch_settings(nursery):
    settings = {"PLAYBRIDGE_PORT": "0", "PLAYBRIDGE_LAUNCH": "f3a9", "PLAYBRIDGE_SEED": "5", "PLAYBRIDGE_PAUSED": "1"}
    argv = [sys.executable, "-m", "playbridge.fakes", "contract"]
    process = await nursery.start(partial(trio.run_process, argv, env=os.environ | settings, stdout=subprocess.PIPE))
    port = int((await LineConnection(process.stdout).receive()).split()[-1])
    async with await loopback.dial(port) as stream:
        connection = LineConnection(stream)
        await connection.send(b'{"cmd":"ping","playbridge":1}')
        assert json.loads(await connection.receive())["hello"]["launch"] == "f3a9"
        looked = (await ask(connection, "look", paths=[["contract", "random"]]))["result"]["data"]
        assert looked == {
            "frame": 0,
            "paused": True,
            "values": [{"value": ContractGame(5).state["contract"]["random"]}],
        }
        await ask(connection, "quit")
    assert await process.wait() == 0
