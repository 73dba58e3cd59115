import json
import socket
import sys

import pytest
import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import Roguelike, faults, tcp_game
from playbridge.fakes.faults import canned
from support import Background, connect

OK = {"ok": True}


def commands(fake):
    return [{key: value for key, value in request.items() if key != "playbridge"} for request in fake.requests]


async def test_there_are_ten_tools_in_the_known_order_with_their_hints(tmp_path):
    async with connect(tmp_path, ["defold"]) as agent:
        tools = {tool.name.removeprefix("defold_"): tool for tool in (await agent.client.list_tools()).tools[1:]}
    assert {name: set(tool.input_schema["properties"]) - {"project"} for name, tool in tools.items()} == {
        "run": {"skip_build"},
        "stop": {"force"},
        "start": {"options"},
        "input": {"triggers", "stop_on"},
        "screen": set(),
        "screenshot": set(),
        "state": set(),
        "log": {"tail"},
        "bridge": {"cmd", "args"},
        "test": {"tail"},
    }
    assert [name for name in tools if tools[name].annotations.read_only_hint] == [
        "screen",
        "screenshot",
        "state",
        "log",
    ]
    assert [name for name in tools if tools[name].annotations.destructive_hint] == [
        "run",
        "stop",
        "start",
        "input",
        "bridge",
        "test",
    ]


@pytest.mark.parametrize("classic", [True, False])
async def test_a_game_is_played_alike_with_and_without_our_client(bridge, classic):
    async with bridge(classic=classic) as (agent, fake):
        assert (await agent.json("defold_start"))["mode"] == "map"
        report, first, *_ = (await agent.text("defold_input", triggers=["right", "i", "escape"])).splitlines()
        assert (report, first) == ("[i: map -> bag; escape: bag -> map]", "floor 1  hp 10/10  gold 10")
        assert (await agent.text("defold_screen")).startswith(first)
        assert (await agent.json("defold_state"))["player"]["x"] == 3
        assert await agent.text("defold_log", tail=1) == "You find 5 gold."
        assert await agent.text("defold_stop") == f'{{"ok":true}}\nport {fake.port} is free'


async def test_our_client_gets_a_whole_batch_in_one_request(bridge):
    async with bridge(classic=False) as (agent, fake):
        await agent.text("defold_input", triggers=["return", *["left", "right"] * 40])
        assert [len(each["query"]["steps"]) for each in fake.requests if "steps" in each.get("query", {})] == [1, 80]
        assert fake.total_connections == 1
        assert (await agent.call("defold_screenshot")).content[0].mime_type == "image/png"


async def test_only_built_in_commands_carry_the_negotiation_field(bridge):
    async with bridge(canned(OK), canned(OK), canned(OK)) as (agent, fake):
        await agent.text("defold_start", options={"mode": "casual", "cmd": "quit"})
        await agent.text("defold_bridge", cmd="give", args={"item": "key", "cmd": "quit"})
        await agent.text("defold_state")
        assert fake.requests == [
            {"cmd": "start", "mode": "casual"},
            {"cmd": "give", "item": "key"},
            {"cmd": "state", "playbridge": 1},
        ]


@pytest.mark.parametrize(("arguments", "asked"), [({}, 40), ({"tail": 0}, 40), ({"tail": 0.5}, 1), ({"tail": 2.9}, 2)])
async def test_log_joins_lines(bridge, arguments, asked):
    async with bridge(canned({"lines": ["a", "b"]}), canned({"lines": {}})) as (agent, fake):
        assert await agent.text("defold_log", **arguments) == "a\nb"
        assert await agent.text("defold_log") == "(no log lines)"
        assert fake.requests[0]["tail"] == asked


@pytest.mark.parametrize(("tool", "reply"), [("screen", {"frame": 7}), ("log", {"lines": ["a", 1]})])
async def test_an_unusual_reply_comes_back_as_json(bridge, tool, reply):
    async with bridge(canned(reply), canned(reply)) as (agent, _):
        assert await agent.json(f"defold_{tool}") == await agent.json("defold_bridge", cmd=tool) == reply


@pytest.mark.parametrize("reply", [{"error": "no save"}, {"ok": False}])
async def test_a_games_refusal_is_an_error_except_in_its_state(bridge, reply):
    async with bridge(*[canned(reply)] * 5) as (agent, _):
        for tool, arguments in [("start", {}), ("screen", {}), ("log", {}), ("bridge", {"cmd": "load"})]:
            assert (await agent.error(f"defold_{tool}", **arguments))["code"] == "game-error"
        assert await agent.json("defold_state") == reply


async def test_input_sends_each_trigger_and_then_one_screen(bridge):
    async with bridge() as (agent, fake):
        await agent.text("defold_input", triggers=["return", "left"])
        assert commands(fake) == [{"cmd": "input", "trigger": key} for key in ("return", "left")] + [{"cmd": "screen"}]


@pytest.mark.parametrize(("fault", "cause"), [(canned({"error": "no"}), "(no)"), (faults.hang_up(), "closed before")])
async def test_a_failing_trigger_is_named_with_those_applied(bridge, fault, cause):
    async with bridge(canned(OK), canned(OK), fault) as (agent, fake):
        message = (await agent.error("defold_input", triggers=["a", "b", "c", "d"]))["message"]
        assert message.startswith("input 'c' failed") and cause in message and message.endswith("already applied: a, b")
        assert len(fake.requests) == 3


@pytest.mark.parametrize(
    ("condition", "first", "second", "noted"),
    [
        ("down", {"down": False}, {"down": True, "handled": False}, "b: not handled; "),
        ("mode_change", {"mode": "map"}, {"mode_before": "map", "mode": "bag"}, "b: map -> bag; "),
        ("player_turn", {"turn": "rat"}, {"turn": "player"}, ""),
        ("scene", {"scene": False}, {"scene": True}, ""),
        ("combat_end", {"in_combat": True}, {"in_combat": False}, ""),
    ],
)
async def test_stop_on_ends_the_batch_and_says_why(bridge, condition, first, second, noted):
    async with bridge(canned(first), canned(second), canned({"frame": "F"})) as (agent, _):
        text = await agent.text("defold_input", triggers=["a", "b", "c"], stop_on=[condition])
        assert text == f"[{noted}stopped after b (2 of 3): {condition}]\nF"


async def test_combat_cannot_end_before_it_began(bridge):
    async with bridge(*[canned({"in_combat": False})] * 2, canned({"frame": "F"})) as (agent, _):
        assert await agent.text("defold_input", triggers=["a", "b"], stop_on=["combat_end"]) == "F"


async def test_bad_arguments_are_named_and_nothing_is_sent(bridge):
    cases = [
        ("input", {"triggers": ["a"] * 101}, "<= 100"),
        ("input", {"triggers": ["a" * 65]}, "<= 64"),
        ("input", {"triggers": []}, ">= 1"),
        ("input", {"triggers": ["a", 7]}, "triggers[1]"),
        ("input", {"triggers": ["a"], "stop_on": ["victory"]}, "victory"),
        ("input", {"trigger": ["a"]}, 'did you mean "triggers"'),
        ("start", {"options": [1]}, "options"),
        ("bridge", {"cmd": "x", "args": [1]}, "args"),
        ("bridge", {"cmd": 7}, "cmd"),
        ("bridge", {"cmd": ""}, "cmd"),
        ("log", {"tail": "many"}, "tail"),
        ("log", {"tail": True}, "tail"),
        ("run", {"skip_build": "yes"}, "skip_build"),
        ("run", {"skipBuild": True}, 'did you mean "skip_build"'),
        ("state", {"project": 7}, "project"),
        ("state", {"project": ""}, "project"),
    ]
    async with bridge(*[canned(OK)] * 100) as (agent, fake):
        for tool, arguments, cause in cases:
            error = await agent.error(f"defold_{tool}", **arguments)
            assert error["code"] == "bad-argument" and cause in error["message"], error
        assert fake.total_connections == 0
        await agent.text("defold_input", triggers=["a" * 64] * 100, project=None)


@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [
        (faults.reset(), "link-lost", "reset before a reply"),
        (faults.hang_up(5), "link-lost", "bridge closed before completing a reply (received: '{\""),
        (faults.garbled(b"<html>"), "bad-reply", "bridge sent non-JSON"),
        (faults.garbled(b'{"a":' * 100_000), "bad-reply", "nested too deeply"),
        (canned(None), "bad-reply", "non-object reply: null"),
        (canned([1]), "bad-reply", "non-object reply: [1]"),
        (faults.oversized(), "too-large", "over 67,108,864 bytes"),
    ],
)
async def test_each_transport_failure_is_distinct_and_the_next_call_works(bridge, fault, code, cause):
    async with bridge(fault) as (agent, _):
        error = await agent.error("defold_state")
        assert (error["code"], error["sent"]) == (code, "possibly-applied")
        assert cause in error["message"] and "defold_run" not in error["next"]
        assert (await agent.json("defold_state"))["mode"] == "title"


async def test_no_game_is_unreachable(tmp_path, register):
    async with connect(tmp_path, ["defold"], register(cave={"port": (port := free_port())})) as agent:
        error = await agent.error("defold_state")
        assert f"bridge unreachable on 127.0.0.1:{port}" in error["message"]
        assert "defold_run" in error["next"] and error["sent"] == "never"
        assert await agent.text("defold_stop") == f"the game was not running\nport {port} is free"


async def test_status_tells_a_port_that_answers_badly_from_a_free_one(bridge):
    async with bridge(faults.garbled()) as (agent, _):
        (game,) = (await agent.json("game_status"))["games"]
        assert (game["state"], game["problem"]["code"]) == ("lost", "bad-reply")
        assert (await agent.json("game_status"))["games"][0]["classic"]


async def test_bytes_that_are_not_utf8_are_replaced(bridge):
    async with bridge(faults.garbled(b'{"frame":"caf\xe9"}\r')) as (agent, _):
        assert await agent.text("defold_screen") == "caf\ufffd"


async def test_a_long_reply_in_pieces_is_whole_and_can_be_read_in_parts(bridge):
    frame = "".join(f"row {number} é\n" for number in range(7000))

    async def in_pieces(link, reply):
        await faults.split(1000)(link, json.dumps({"frame": frame}).encode())

    async with bridge(in_pieces) as (agent, _):
        text, read = await agent.text("defold_screen"), ""
        job = json.loads(text[text.rindex("{") : -1])["job"]
        while "characters left out" in text:
            assert len(text.encode()) < 10_000
            read += text.rpartition("\n")[0]
            text = await agent.text("game_status", job=job, part=f"[{len(read)}:]")
        assert read + text == frame


async def test_parallel_calls_never_overlap_or_split_a_batch(bridge):
    async with bridge(fps=500) as (agent, fake):
        async with trio.open_nursery() as nursery:
            for key in ("up", "down", "left", "right", "i"):
                Background(nursery, agent.text("defold_input", triggers=[key] * 3))
        sent = [request.get("trigger") for request in fake.requests]
        assert all(sent[start : start + 4] == [sent[start]] * 3 + [None] for start in range(0, 20, 4))
        assert fake.peak_connections == 1


async def test_a_deadline_covers_the_queue_and_the_socket(bridge, clock, nursery):
    first_reply = trio.Event()
    async with bridge(faults.held(first_reply), faults.silent()) as (agent, fake):
        batch = Background(nursery, agent.error("defold_input", triggers=["up", "down"]))
        await fake.wait_until(lambda: fake.requests)
        expires = Background(nursery, agent.error("defold_start"))
        await trio.testing.wait_all_tasks_blocked()
        clock.jump(5)
        first_reply.set()
        await fake.wait_until(lambda: len(fake.requests) == 2)
        clock.jump(3)
        error = await expires
        assert "bridge timeout after 8000ms: still queued behind defold_input" in error["message"]
        assert error["sent"] == "never"

        fake.misbehave(faults.silent())
        late = Background(nursery, agent.error("defold_state"))
        await trio.testing.wait_all_tasks_blocked()
        clock.jump(5)
        assert "is the game running" in (await batch)["message"] and batch.result["sent"] == "possibly-applied"
        await fake.wait_until(lambda: len(fake.requests) == 3)
        clock.jump(3)
        assert "after 8000ms: no reply" in (await late)["message"]
        assert [request["cmd"] for request in fake.requests] == ["input", "input", "state"]


async def test_stop_preempts_a_batch(bridge, nursery):
    async with bridge(None, faults.silent()) as (agent, fake):
        batch = Background(nursery, agent.error("defold_input", triggers=["up", "left", "right"]))
        await fake.wait_until(lambda: len(fake.requests) == 2)
        assert (await agent.text("defold_stop")).endswith("is free")
        assert (await batch)["code"] == "stopped" and batch.result["message"].endswith("already applied: up")


async def test_stop_accepts_a_game_that_exits_before_replying(bridge):
    async with bridge(faults.hang_up()) as (agent, fake):
        assert (await agent.text("defold_stop")).endswith(f"port {fake.port} is free")


async def test_stop_says_when_the_port_is_still_held(bridge, clock, nursery):
    class Stubborn(Roguelike):
        quitting = property(lambda self: False, lambda self, value: None)

    async with bridge(game=Stubborn()) as (agent, fake):
        stop = Background(nursery, agent.text("defold_stop"))
        await fake.wait_until(lambda: fake.total_connections > 1)
        clock.jump(5)
        assert f"still listening on port {fake.port}" in await stop


async def test_force_and_screenshot_refuse_a_listener_that_is_not_defold(bridge):
    async with bridge() as (agent, fake):
        assert (await agent.error("defold_screenshot"))["next"]
        assert (await agent.error("defold_stop", force=True))["next"]
        assert not fake.exited


async def test_a_game_on_the_other_loopback_address_is_reached(bridge):
    async with bridge(host="::1") as (agent, _):
        assert (await agent.json("defold_state"))["mode"] == "title"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (rb'["a\ud83d", "\ud83e\udd87", "\\ud83d"]', ["a\ufffd", "🦇", "\\ud83d"]),
        (b"[1e999, -1e999, NaN, 0.5, 18446744073709551617]", ["Infinity", "-Infinity", "NaN", 0.5, 2**64 + 1]),
        (b"9" * 5000, "Infinity"),
    ],
    ids=["half an emoji", "not finite", "vast"],
)
async def test_one_odd_value_does_not_cost_the_state(bridge, written, read):
    async with bridge(faults.garbled(b'{"hp":3,"odd":%b}' % written)) as (agent, _):
        assert await agent.json("defold_state") == {"hp": 3, "odd": read}


@pytest.mark.parametrize(
    ("hello", "code", "cause"),
    [
        ({"playbridge": 1, "capabilities": {}}, "bad-greeting", "`capabilities`"),
        ({"playbridge": 2, "capabilities": {}}, "version-mismatch", "protocol 2"),
    ],
)
async def test_a_wrong_greeting_is_no_reply_and_is_forgotten_with_its_game(tmp_path, register, hello, code, cause):
    port = free_port()
    async with connect(tmp_path, ["defold"], register(cave={"port": port})) as agent:
        async with tcp_game(Roguelike(), port=port, classic=True, fps=None, faults=[canned({"hello": hello})]):
            error = await agent.error("defold_input", triggers=["return"])
            assert error["code"] == code and cause in error["message"]
        assert (await agent.error("defold_state"))["code"] == "no-live-instance"


async def test_a_classic_state_may_have_a_key_named_hello(bridge):
    async with bridge(canned({"hello": {"to": "you"}})) as (agent, _):
        assert await agent.json("defold_state") == {"hello": {"to": "you"}}


async def test_the_other_toolsets_word_for_a_game_does_not_reach_the_default_one(bridge):
    async with bridge() as (agent, fake):
        assert 'did you mean "project"' in (await agent.error("defold_stop", game="other"))["message"]
        assert 'did you mean "game"' in (await agent.error("game_stop", project="other"))["message"]
        assert not fake.requests


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may refuse a connection past the backlog")
async def test_a_frozen_game_with_a_full_backlog_still_holds_its_port(tmp_path, register):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as frozen, socket.create_connection(frozen.getsockname()):
        async with connect(tmp_path, ["defold"], register(cave={"port": frozen.getsockname()[1]})) as agent:
            (game,) = (await agent.json("game_status"))["games"]
            assert (game["state"], game["problem"]["code"]) == ("lost", "timeout")
            with trio.fail_after(30):
                assert (await agent.error("defold_stop", force=True))["code"] == "not-defold"


async def test_an_input_without_a_trigger_presses_nothing_on_our_client(bridge):
    async with bridge(classic=False) as (agent, _):
        assert (await agent.error("defold_bridge", cmd="input"))["message"] == "input needs a trigger."
