import json
import os
import re
import subprocess
import sys
import threading

import psutil
import pytest
import trio
from mcp import MCPError
from playbridge.bridge.system.loopback import free_port, is_listening
from playbridge.fakes import Roguelike, tcp_game
from playbridge.tools.toolsets import TOOLSETS
from support import PLAYBRIDGE, Background, connect, eventually, is_gone, server_env, spawn, write_config

# A game that prints freely and has a child of its own, in another session.
LOUD = """
import runpy, subprocess, sys
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
print("Spél 日本 {not json}" * 50_000, flush=True)
sys.argv[1:] = ["roguelike"]
runpy.run_module("playbridge.fakes", run_name="__main__")
"""


def check_schema(schema, where, takes_anything=("value", "[].click", "[].move", "[].drag", "[].to")):
    assert not {"$ref", "$schema", "$defs", "anyOf", "oneOf", "allOf"} & schema.keys(), where
    assert isinstance(schema.get("type"), str) or where.endswith(takes_anything), where
    assert schema.get("type") != "array" or "items" in schema, where
    children = schema.get("properties", {}) | ({"[]": schema["items"]} if "items" in schema else {})
    for name, child in children.items():
        check_schema(child, f"{where}.{name}")


async def test_every_tool_is_listed_with_no_game_and_suits_every_client(tmp_path):
    async with connect(tmp_path, TOOLSETS, {"GWP_MCP_PORT": free_port()}) as agent:
        tools = (await agent.client.list_tools()).tools
    assert len({tool.name for tool in tools}) == len(tools) > 80
    for tool in tools:
        assert re.fullmatch(r"\w{1,40}", tool.name) and 10 < len(tool.description) < 2000 and not tool.output_schema
        assert "properties" in tool.input_schema
        check_schema(tool.input_schema, tool.name)


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_both_protocol_eras_over_stdio_with_an_audit_line_for_each_call(tmp_path, mode):
    with (tmp_path / "log").open("w") as log:
        async with spawn(tmp_path, "--demo", mode=mode, log=log) as agent:
            assert "floor 1" in await agent.text("defold_input", triggers=["return"])
            await agent.error("defold_bridge", cmd="hunter2")
            with pytest.raises(MCPError, match=r"Unknown tool: defold_stat\. Did you mean"):
                await agent.call("defold_stat")
    text = (tmp_path / "log").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    calls = [(line["tool"], line["status"]) for line in lines if line["kind"] == "tool_call"]
    assert calls == [("defold_input", "ok"), ("defold_bridge", "error")] and "hunter2" not in text


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_calls_after_the_first_get_the_same_result_and_can_be_cancelled(tmp_path, nursery, mode):
    async with (
        tcp_game(Roguelike(), fps=60) as fake,
        spawn(write_config(tmp_path, cave={"engine": "fake", "port": fake.port}), mode=mode) as agent,
    ):
        first, second = [await agent.call("defold_screenshot") for _ in range(2)]
        assert first.model_dump() == second.model_dump() and first.content[0].type == "image"
        hold = Background(nursery, agent.call("game_play", steps=[{"hold": "left", "frames": 10**6}]))
        await eventually(lambda: fake.game.held)
        hold.scope.cancel()
        await eventually(lambda: not fake.game.held)
        assert (await agent.error("defold_log", tail="many"))["code"] == "bad-argument"


async def test_values_sent_as_text_and_a_clients_own_key_are_accepted(tmp_path):
    async with connect(write_config(tmp_path, cave={"engine": "fake"})) as agent:
        launched = await agent.json("game_launch", seed="7", paused="true", task_progress="- [x] start")
        assert (launched["seed"], launched["paused"], "ignored" in launched) == (7, True, False)
        steps = [{"hold": "left", "frames": "3"}, '{"set": "message", "value": "5"}']
        played = await agent.json("game_play", steps=json.dumps(steps), select='["message"]', reason="why not")
        assert (played["frame"], played["state"], played["ignored"]) == (3, {"message": "5"}, ["reason"])
        assert 'did you mean "screenshot"' in (await agent.error("game_look", screenshots=True))["message"]
        assert (await agent.error("game_play", steps="[" * 150 + "]" * 150))["code"] == "too-deep"


async def test_the_rate_limit_slides_per_tool_and_refusals_are_audited(tmp_path, clock, capsys):
    async with connect(tmp_path, ["emptysock"], {"RATE_LIMIT_MAX": "junk"}) as agent:
        codes = [(await agent.error("actor_list"))["code"] for _ in range(61)]
        assert codes == ["no-live-instance"] * 60 + ["rate-limited"]
        assert (await agent.error("actor_inbox_size", actorId="a"))["code"] == "no-live-instance"
        clock.jump(60)
        assert (await agent.error("actor_list"))["code"] == "no-live-instance"
    assert capsys.readouterr().err.count('"error":"rate-limited"') == 1


def test_a_toolset_that_is_off_is_not_imported(tmp_path):
    argv = [sys.executable, "-X", "importtime", *PLAYBRIDGE[1:], "--toolsets", "play"]
    imported = subprocess.run(argv, cwd=tmp_path, input="", capture_output=True, text=True, check=True).stderr
    assert "playbridge.tools.server.reply" in imported
    assert not re.findall(
        r"playbridge\.tools\.(?:defold|emptysock|painter|rpg|toolkit)|hypercorn|PIL|trio_websocket", imported
    )


@pytest.mark.parametrize("ending", ["stdin", "terminate", "kill"])
async def test_launched_games_end_with_the_server_and_attached_ones_do_not(tmp_path, ending):
    folder = tmp_path / "My Games" / "Spél 日本"
    folder.mkdir(parents=True)
    (folder / "loud.py").write_text(LOUD, encoding="utf-8")
    env = server_env(
        {"PATH": "", "LC_ALL": "C", "PYTHONIOENCODING": "cp1252:replace", "SYSTEMROOT": os.environ.get("SYSTEMROOT")}
    )
    async with tcp_game(Roguelike()) as attached:
        own = {"engine": "fake", "run": [sys.executable, "loud.py"]}
        write_config(folder, **{'"日本"': own, "other": {"engine": "fake", "port": attached.port}})
        argv = [*PLAYBRIDGE, "--project", folder, "--toolsets", "play,emptysock"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        server = await trio.lowlevel.open_process(argv, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL, **pipes)
        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        requests = [("initialize", client), ("tools/call", {"name": "game_look", "arguments": {"game": "other"}})]
        requests.append(("tools/call", {"name": "game_launch", "arguments": {"game": "日本"}}))
        for number, (method, params) in enumerate(requests):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            await server.stdin.send_all(json.dumps(message, ensure_ascii=False).encode() + b"\n")
            line = b""
            while not line.endswith(b"\n"):
                line += await server.stdout.receive_some()
            assert not json.loads(line)["result"].get("isError"), line
        assert '\\"game\\":\\"日本\\"' in line.decode()
        children = [child.pid for child in psutil.Process(server.pid).children(recursive=True)]
        assert len(children) >= 2
        await server.stdin.aclose() if ending == "stdin" else getattr(server, ending)()
        assert await server.wait() == 0 or ending == "kill" or sys.platform == "win32"
        await eventually(lambda: all(map(is_gone, children)))
        assert await server.stdout.receive_some() == b""
        assert not attached.exited and not await is_listening(int(env["EMPTYSOCK_BRIDGE_PORT"]))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot poll a pipe")
def test_a_client_that_stops_reading_neither_freezes_the_server_nor_keeps_it_alive(tmp_path):
    def send(number, method, **params):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n")
        server.stdin.flush()

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(PLAYBRIDGE, cwd=tmp_path, env=os.environ | server_env(), text=True, **pipes) as server:
        watchdog = threading.Timer(30, server.kill)
        watchdog.start()
        send(0, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"})
        server.stdout.readline()
        for number in range(1, 1001):
            send(number, "tools/call", name="game_status")
            assert json.loads(server.stdout.readline())["id"] == number
        logged = os.read(server.stderr.fileno(), 1 << 20).count(b"tool_call")
        send(1001, "tools/call", name="game_status")
        assert logged + json.loads(server.stderr.readline())["linesDropped"] == 1000
        for number in range(1002, 1020):
            send(number, "tools/list")
        send(1020, "tools/call", name="game_status")
        server.stderr.readline()
        server.stdin.close()
        assert server.wait() == 0
        watchdog.cancel()
