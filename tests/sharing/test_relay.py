"""Who may use an owner's relay."""

import json
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import trio
from playbridge.bridge.sharing import relay
from playbridge.bridge.sharing.claims import Claim
from playbridge.bridge.system import loopback
from playbridge.fakes import Roguelike, tcp_game
from support import connect, write_config

STATUS = b"1 status null\n"


@pytest.fixture
async def fake(tmp_path):
    async with tcp_game(Roguelike()) as fake:
        write_config(tmp_path, game={"engine": "fake", "port": fake.port})
        yield fake


def home():
    return Path(os.environ["PLAYBRIDGE_HOME"])


def record_file(fake):
    return home() / "owners" / f"tcplink-{fake.port}.json"


async def rest_of(stream):
    received = b""
    with trio.fail_after(20), suppress(trio.BrokenResourceError):
        async for data in stream:
            received += data
    return received


@pytest.mark.parametrize(
    "opening", [b"\n", b"0" * 64 + b"\n", STATUS, b"x" * 5000, b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + STATUS]
)
async def test_without_the_token_a_relay_says_nothing_and_hangs_up(tmp_path, fake, opening):
    async with connect(tmp_path) as owner:
        async with await loopback.dial(json.loads(record_file(fake).read_bytes())["port"]) as stream:
            await stream.send_all(opening)
            assert await rest_of(stream) == b""
        await owner.json("game_look")


@pytest.mark.parametrize("nonsense", [b"nonsense\n", b"2 turn {\n", b"2 request [1]\n"])
async def test_with_the_token_it_answers_and_nonsense_costs_only_that_connection(tmp_path, fake, nonsense):
    async with connect(tmp_path), connect(tmp_path) as follower:
        record = json.loads(record_file(fake).read_bytes())
        async with await loopback.dial(record["port"]) as stream:
            await stream.send_all(record["token"].encode() + b"\n")
            assert (await stream.receive_some()).startswith(b"playbridge ")
            await stream.send_all(STATUS)
            assert (await stream.receive_some()).startswith(b'1 done {"state":')
            await stream.send_all(nonsense)
            assert await rest_of(stream) == b""
        await follower.json("game_look")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows guards the user's folder with an access list")
async def test_only_the_user_can_read_a_token_and_it_goes_with_its_owner(tmp_path, fake):
    async with connect(tmp_path):
        assert stat.S_IMODE(record_file(fake).stat().st_mode) == 0o600
        assert stat.S_IMODE(record_file(fake).parent.stat().st_mode) == 0o700
    assert not list(home().glob("owners/*.json"))


@pytest.mark.parametrize("left", [b"", b'{"pid":', b"\xff", b'{"pid":1,"port":0,"token":"stale"}'])
async def test_what_a_killed_owner_left_behind_is_replaced(tmp_path, fake, left):
    record_file(fake).parent.mkdir()
    record_file(fake).write_bytes(left)
    async with connect(tmp_path), connect(tmp_path) as follower:
        await follower.json("game_look")
        assert json.loads(record_file(fake).read_bytes())["pid"] == os.getpid()


async def test_an_owner_of_another_release_is_explained_and_then_succeeded(tmp_path, fake, nursery):
    async def other_release(stream):
        await stream.receive_some()
        await stream.send_all(b"playbridge 99.0\n")

    claim, listeners = Claim(home(), f"tcplink-{fake.port}"), await loopback.listen(0)
    assert claim.acquire()
    nursery.start_soon(trio.serve_listeners, other_release, listeners)
    record_file(fake).write_text(json.dumps({"pid": 4242, "port": loopback.port_of(listeners[0]), "token": "t"}))
    async with connect(tmp_path) as agent:
        error = await agent.error("game_look")
        assert (error["code"], error["sent"]) == ("version-mismatch", "never")
        assert f"process 4242, is release 99.0, and this is {relay.RELEASE}" in error["message"]
        assert (await agent.wait_for("lost"))["problem"]["code"] == "version-mismatch"
        assert not fake.requests
        claim.release()
        await agent.wait_for("live")


async def test_a_holder_that_cannot_be_reached_is_not_bypassed(tmp_path, fake, monkeypatch):
    monkeypatch.setattr(relay, "HANDSHAKE_TIMEOUT", 0.05)
    claim = Claim(home(), f"tcplink-{fake.port}")
    assert claim.acquire()
    async with connect(tmp_path) as agent:
        assert (await agent.error("game_look"))["code"] == "owner-unreachable"
    claim.release()
    assert not fake.requests
