"""Several servers on one attached game."""

import json
import os
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest
import trio
import trio.testing
from playbridge.bridge.game import Request
from playbridge.bridge.sharing import remote
from playbridge.bridge.system import loopback
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import ContractGame, Roguelike, World, dial_websocket, faults, tcp_game, websocket_game
from playbridge.playtest.session.games import open_games
from playbridge.playtest.session.project import Project
from playbridge.protocol.errors import Failure
from support import Background, connect, spawn, write_config

STORE = {"call": "store", "args": {"value": 7}}


@asynccontextmanager
async def attached(folder, wire, game=None, **options):
    port = free_port()
    write_config(folder, game={"engine": "fake-world" if wire == "websocket" else "fake", "port": port})
    serve = websocket_game if wire == "websocket" else tcp_game
    async with serve(game or ContractGame(), port, classic=wire == "classic", fps=None, **options) as fake:
        yield fake


async def closable(folder, task_status, **options):
    """A server that can be closed before those that started after it."""
    closed = trio.Event()
    with trio.CancelScope() as scope:
        async with connect(folder, **options) as agent:

            async def close():
                scope.cancel()
                await closed.wait()

            agent.close = close
            task_status.started(agent)
            await trio.sleep_forever()
    closed.set()


async def until(condition):
    with trio.fail_after(20):
        while not await condition():
            await trio.sleep(0.005)


async def holder(agent):
    return (await agent.json("game_status"))["games"][0].get("busy_with")


def games_of(folder, **options):
    return open_games(Project(folder, {}), **options)


async def only_game(games):
    return await games.game(await games.config(None))


def records():
    return list(Path(os.environ["PLAYBRIDGE_HOME"]).glob("owners/*link-*.json"))


async def test_two_servers_from_one_config_share_a_game_and_one_outlives_the_other(tmp_path, nursery):
    async def first(task_status):
        async with spawn(tmp_path, "--toolsets", "play") as agent:
            task_status.started(agent)
            await finished.wait()

    finished = trio.Event()
    async with attached(tmp_path, "websocket", World()) as fake:
        owner = await nursery.start(first)
        async with spawn(tmp_path, "--toolsets", "emptysock") as follower:
            await follower.wait_for("live")
            await owner.json("game_play", steps=[{"set": "entities.hero.Transform.x", "value": 55}])
            assert '"x":55' in await follower.text("scene_list_entities")
            assert (fake.total_connections, fake.replaced) == (1, False)
            finished.set()
            await fake.wait_until(lambda: fake.total_connections == 2)
            await follower.wait_for("live")
            assert '"x":55' in await follower.text("scene_list_entities")


@pytest.mark.parametrize("wire", ["websocket", "tcp", "classic"])
async def test_a_follower_gets_the_replies_that_the_owner_gets(tmp_path, wire):
    async with attached(tmp_path, wire, Roguelike(), paused=wire != "classic") as fake, connect(tmp_path) as owner:
        async with connect(tmp_path) as follower:
            await follower.wait_for("live")
            for tool, arguments in [
                ("game_status", {}),
                ("game_look", {}),
                ("game_look", {"select": ["mode"], "screen": True, "logs": True}),
                ("game_look", {"select": ["nowhere"]}),
                ("game_play", {"steps": [{"expect": "mode == 'won'"}]}),
            ]:
                assert await follower.call(tool, **arguments) == await owner.call(tool, **arguments)
        await owner.json("game_look")
        assert fake.peak_connections == 1


async def test_a_reply_laid_out_over_lines_crosses_whole(tmp_path):
    async def pretty(link, reply):
        await link.send(json.dumps(json.loads(reply), indent=1).encode())

    async with attached(tmp_path, "websocket") as fake, connect(tmp_path), connect(tmp_path) as follower:
        await follower.wait_for("live")
        await follower.json("game_play", steps=[{"call": "store", "args": {"value": "a\nb 日本"}}])
        fake.misbehave(pretty)
        assert (await follower.json("game_look", select=["contract.stored"]))["state"]["contract.stored"] == "a\nb 日本"


async def test_messages_larger_than_a_socket_holds_cross_both_ways(tmp_path):
    text = "é" * 3_000_000
    async with attached(tmp_path, "classic"), games_of(tmp_path), games_of(tmp_path) as second:
        async with (await only_game(second)).turn("big", changes=False) as turn:
            reply = await turn.request(Request({"cmd": "echo", "text": text}))
        assert json.loads(bytes(reply))["text"] == text


async def test_a_turn_is_over_for_whatever_its_follower_asks_next(tmp_path):
    async with attached(tmp_path, "tcp"), games_of(tmp_path), games_of(tmp_path) as second:
        game = await only_game(second)
        for _ in range(20):  # trio runs the tasks that are ready in a random order
            async with game.turn("brief", changes=False):
                pass
            assert (await game.status()).holder is None


async def test_turns_of_different_servers_never_interleave(tmp_path):
    async with (
        attached(tmp_path, "classic") as fake,
        connect(tmp_path) as a,
        connect(tmp_path) as b,
        connect(tmp_path) as c,
        trio.open_nursery() as nursery,
    ):
        for number, agent in enumerate([a, b, c] * 3):
            nursery.start_soon(partial(agent.json, "game_play", steps=[{"call": "echo", "args": {"n": number}}] * 4))
    order = [request["n"] for request in fake.requests if request["cmd"] == "echo"]
    assert order == [number for number in order[::4] for _ in range(4)]
    assert sorted(order[::4]) == list(range(9))


@pytest.mark.parametrize("wire", ["websocket", "tcp", "classic"])
async def test_a_call_in_flight_at_a_takeover_is_possibly_applied_and_not_resent(tmp_path, nursery, wire):
    def stores():
        return sum("store" in str(request) for request in fake.requests)

    async def play():
        errors.append(await follower.error("game_play", steps=[STORE]))

    errors = []
    async with attached(tmp_path, wire) as fake:
        owner = await nursery.start(closable, tmp_path)
        async with connect(tmp_path) as follower:
            await follower.wait_for("live")
            fake.misbehave(*[None] * (wire == "classic"), faults.silent())
            async with trio.open_nursery() as calls:
                calls.start_soon(play)
                await fake.wait_until(stores)
                await owner.close()
            assert errors[0]["sent"] == "possibly-applied"
            await follower.wait_for("live")
            await follower.json("game_play", steps=[{"expect": "contract.stored == 7"}])
    assert sum("'value': 7" in str(request) for request in fake.requests) == 1


async def test_at_a_takeover_a_queued_read_moves_on_and_a_queued_change_is_never_sent(tmp_path, nursery):
    async def queue(changes):
        try:
            async with game.turn("queued", changes=changes) as turn:
                outcomes[changes] = json.loads(bytes(await turn.request(Request({"cmd": "echo", "n": changes}))))
        except Failure as failure:
            outcomes[changes] = failure.code, failure.sent

    outcomes = {}
    async with attached(tmp_path, "classic") as fake:
        owner = await nursery.start(closable, tmp_path)
        async with games_of(tmp_path) as games, trio.open_nursery() as calls:
            game = await only_game(games)
            async with game.turn("first", changes=True) as turn:
                calls.start_soon(queue, True)
                calls.start_soon(queue, False)
                await game.status()
                await owner.close()
                await trio.testing.wait_all_tasks_blocked(0.05)
                with pytest.raises(Failure) as late:
                    await turn.request(Request({"cmd": "store", "value": 1}, changes=True))
    assert (late.value.code, late.value.sent) == outcomes[True] == ("owner-lost", "never")
    assert outcomes[False]["n"] is False
    assert fake.requests == [{"cmd": "echo", "n": False}]


async def test_a_follower_that_closes_gives_up_its_turn_and_its_keys(tmp_path, nursery):
    async with attached(tmp_path, "tcp", paused=True) as fake, connect(tmp_path) as owner:
        follower = await nursery.start(closable, tmp_path)
        game = await only_game(follower.hub.games)

        async def hold():
            with pytest.raises(Failure):
                async with game.turn("holder", changes=True) as turn:
                    await turn.request(Request({"cmd": "ping"}))
                    await turn.request(
                        Request(
                            {"kind": "play", "steps": [[{"op": "down", "key": "a"}, {"op": "wait", "frames": 10**9}]]}
                        )
                    )

        nursery.start_soon(hold)
        await fake.wait_until(lambda: len(fake.requests) == 2)
        assert await holder(owner) == f"holder in process {os.getpid()}"
        await follower.close()
        await owner.json("game_look")
        assert not fake.game.held
        assert fake.total_connections == 1


async def test_a_follower_waits_no_longer_than_its_budget_and_is_told_for_whom(tmp_path):
    async with attached(tmp_path, "tcp") as fake, games_of(tmp_path) as first, games_of(tmp_path) as second:
        async with (await only_game(first)).turn("slow_tool", changes=False):
            with pytest.raises(Failure, match="behind slow_tool") as raised:
                async with (await only_game(second)).turn("other", changes=True, budget=0.01):
                    pytest.fail("two callers had the turn")
        assert (raised.value.code, raised.value.sent, fake.requests) == ("busy", "never", [])


async def test_stopping_preempts_a_followers_turn(tmp_path):
    async def idle(task_status):
        with pytest.raises(Failure, match="game_stop ended this call"):
            async with (await only_game(follower.hub.games)).turn("idler", changes=True):
                task_status.started()
                await trio.sleep_forever()

    async with attached(tmp_path, "tcp") as fake, connect(tmp_path) as owner, connect(tmp_path) as follower:
        async with trio.open_nursery() as nursery:
            await nursery.start(idle)
            assert (await owner.json("game_stop"))["stopped"]
        assert fake.exited


async def test_an_owner_that_stops_answering_is_named(tmp_path, monkeypatch):
    async def frozen(self, ask):
        await trio.sleep_forever()

    monkeypatch.setattr(remote, "SLACK", 0)
    monkeypatch.setattr(remote.GameService, "__call__", frozen)
    async with attached(tmp_path, "tcp"), games_of(tmp_path), games_of(tmp_path) as second:
        with pytest.raises(Failure, match=f"process {os.getpid()}, does not answer") as raised:
            async with (await only_game(second)).turn("other", changes=True, budget=0.01):
                pytest.fail("nobody granted the turn")
    assert raised.value.sent == "never"


async def test_the_owner_admits_the_pages_that_a_follower_allows_while_it_lives(tmp_path):
    origin = "https://game.example"
    async with attached(tmp_path, "websocket", origin=origin) as fake, connect(tmp_path) as owner:

        async def refused():
            return origin in await owner.text("game_status")

        await until(refused)
        async with connect(tmp_path, origins=[origin]):
            await owner.wait_for("live")
        await owner.json("game_look")
        await fake.reconnect()
        await until(refused)


async def test_a_stranger_on_the_port_is_named_and_left_alone(tmp_path):
    listeners = await loopback.listen(0)
    port = loopback.port_of(listeners[0])
    write_config(tmp_path, game={"engine": "fake-world", "port": port})
    async with connect(tmp_path) as owner, connect(tmp_path) as follower:
        for agent in (owner, follower):
            error = await agent.error("game_look")
            assert (error["code"], error["sent"]) == ("port-taken", "never")
            assert f"Process {os.getpid()} ({psutil.Process().name()}) holds it" in error["message"]
        for listener in listeners:
            assert not listener.socket.is_readable(), "the stranger was dialled"
            await listener.aclose()
        async with websocket_game(World(), port):
            await follower.wait_for("live")


async def test_a_guest_opens_no_port_for_scratch_games(tmp_path):
    port = free_port()
    write_config(tmp_path, game={"engine": "fake-world", "port": port})
    async with games_of(tmp_path, guest=True) as games, games.scratch(await games.config(None), seed=1) as game:
        assert (await game.status()).state == "live"
        assert not await loopback.is_listening(port)
        assert not list(Path(os.environ["PLAYBRIDGE_HOME"]).iterdir())


async def test_a_guest_does_not_succeed_an_owner_unless_it_needs_the_game(tmp_path, nursery):
    write_config(tmp_path, game={"engine": "fake", "port": free_port()})
    owner = await nursery.start(closable, tmp_path)
    async with games_of(tmp_path, guest=True) as games:
        game = await only_game(games)
        await game.status()
        await owner.close()
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert not records()
        await game.status()
        assert records()


async def test_a_guest_that_owns_a_port_lets_a_servers_call_finish_before_it_goes(tmp_path, nursery):
    async def guest(task_status):
        async with games_of(tmp_path, guest=True) as games:
            await (await only_game(games)).status()
            task_status.started()
            await leave.wait()

    async def leaving():
        await fake.wait_until(lambda: "store" in str(fake.requests))
        leave.set()
        await trio.testing.wait_all_tasks_blocked(0.05)
        release.set()

    leave, release = trio.Event(), trio.Event()
    async with attached(tmp_path, "tcp") as fake:
        await nursery.start(guest)
        async with connect(tmp_path) as server:
            await server.wait_for("live")
            fake.misbehave(faults.held(release))
            nursery.start_soon(leaving)
            assert (await server.json("game_play", steps=[STORE]))["changed"]["contract.stored"] == [0, 7]


async def test_a_server_works_alone_where_nothing_can_be_shared(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PLAYBRIDGE_HOME", str(tmp_path / "file"))
    async with attached(tmp_path, "tcp"), connect(tmp_path) as agent:
        await agent.json("game_play", steps=[STORE])
    assert caplog.text.count("Games are not shared") == 1


async def test_a_call_after_a_restart_waits_for_the_game_that_was_there(tmp_path, nursery, clock):
    write_config(tmp_path, game={"engine": "fake-world", "port": (port := free_port())})
    first = await nursery.start(partial(dial_websocket, World(), port, fps=None))
    async with connect(tmp_path) as agent:
        await agent.wait_for("live")
        first.replaced = True  # so that it does not come back
    async with connect(tmp_path) as agent:
        call = Background(nursery, agent.json("game_look", select=["score"]))
        await trio.testing.wait_all_tasks_blocked()
        clock.jump(3)
        async with websocket_game(World(), port, fps=None):
            assert (await call)["state"] == {"score": 0}
