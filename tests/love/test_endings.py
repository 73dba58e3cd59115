"""Errors, exits and cancelled calls, and that no game outlives its server."""

import json
import os
import subprocess

import psutil
import pytest
import trio
from love.games import EXAMPLE, configure, playing, read, write_game
from support import PLAYBRIDGE, connect, server_env, text_of, write_config


@pytest.mark.parametrize(
    ("callback", "fault", "cause"),
    [
        ("update", "local x = nothing.here", "'nothing'"),
        ("draw", "love.graphics.push() love.graphics.print(nil)", "'print'"),
        (
            "draw",
            "text:release() love.graphics.draw(text)",
            "released",
        ),
    ],
)
async def test_an_error_halts_on_its_frame_and_all_stays_readable(tmp_path, callback, fault, cause):
    main = f"""n, text = 0, love.graphics.newText(love.graphics.getFont())
        function love.update() n = n + 1 if n == 5 then print("last words") end end
        function love.draw() love.graphics.print("frame " .. n) love.graphics.draw(text) end
        local plain = love.{callback} function love.{callback}() plain() if n == 5 then {fault} end end
        function love.errorhandler() while true do end end"""
    async with playing(tmp_path, main) as agent:
        failed = await agent.failure("game_play", steps=[{"wait": 20}])
        assert (failed["error"]["code"], failed["frame"]) == ("game-error", 5)
        assert cause in json.dumps(failed["error"])
        assert "main.lua:4" in json.dumps(failed["error"])
        looked = await agent.call("game_look", select=["n"], logs=True, screen=True, screenshot=True)
        seen = json.loads(text_of(looked))
        assert (seen["state"], seen["screen"], seen["screenshot"]) == ({"n": 5}, "frame 5", [800, 600])
        assert "last words" in json.dumps(seen["logs"])
        assert (await agent.error("game_play", steps=[{"wait": 1}]))["code"] == "game-error"


@pytest.mark.parametrize(
    ("files", "exit_code", "cause"),
    [
        ({"main": "print('hello') function love.load() error('no level') end"}, 1, "main.lua:1: no level"),
        ({"main": "x = = 1", "conf": "print('hello')"}, 1, "main.lua:1: unexpected symbol"),
        ({"main": "", "conf": "print('hello') error('bad conf')"}, 1, "bad conf"),
        ({"main": "print('hello') os.exit(3)"}, 3, "os.exit"),
        ({"main": "print('hello') love.event.quit()"}, 1, "quit while it was loading"),
    ],
)
async def test_a_failed_boot_names_its_cause(tmp_path, files, exit_code, cause):
    async with connect(configure(tmp_path, write_game(tmp_path / "game", **files))) as agent:
        error = await agent.error("game_launch")
        assert (error["code"], error["exit_code"]) == ("game-exited", exit_code)
        assert cause in "\n".join(error["output"])
        assert "hello" in await agent.text("game_look", logs=True)


async def test_a_missing_engine_is_named(tmp_path):
    async with connect(write_config(tmp_path, game={"root": EXAMPLE, "executable": "no/love"})) as agent:
        error = await agent.error("game_launch")
        assert error["code"] == "engine-missing"
        assert "executable" in error["next"]


@pytest.mark.parametrize("ending", ["love.event.quit(4)", "os.exit(4)"])
@pytest.mark.parametrize("callback", ["keypressed", "update"])
async def test_a_game_that_quits_with_an_error_code_has_crashed(tmp_path, callback, ending):
    async with playing(tmp_path, f"function love.{callback}() {ending} end") as agent:
        error = await agent.error("game_play", steps=[{"press": "escape"}])
        assert (error["code"], "exit code 4" in error["message"]) == ("game-exited", True)
        assert (await agent.wait_for("exited"))["exit_code"] == 4


async def test_a_cancelled_hold_releases_its_key(tmp_path):
    main = """function love.keypressed() os.execute("mkdir pressed") end
        function love.update() held = love.keyboard.isDown("a") end"""
    async with playing(tmp_path, main, {"allow_commands": True}) as agent:
        async with trio.open_nursery() as nursery:
            steps = [{"hold": "a", "frames": 2000}]
            nursery.start_soon(lambda: agent.call("game_play", steps=steps, paused=False))
            while not (tmp_path / "game" / "pressed").exists():
                await trio.sleep(0.01)
            nursery.cancel_scope.cancel()
        assert (await agent.json("game_play", steps=[{"wait": 1}], paused=True))["frame"] < 2000
        assert await read(agent, "held") is False


@pytest.mark.parametrize("ending", ["close stdin", "terminate", "kill"])
def test_the_game_and_its_children_end_with_the_server(tmp_path, ending):
    main = 'helper = io.popen("sleep 600") function love.quit() return true end'
    configure(tmp_path, write_game(tmp_path / "game", main), allow_commands=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PLAYBRIDGE, "serve"], cwd=tmp_path, env=os.environ | server_env(), **pipes) as server:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "game_launch"}},
        ):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            assert "id" not in message or not json.loads(server.stdout.readline())["result"].get("isError")
        family = psutil.Process(server.pid).children(recursive=True)
        assert any(process.name().startswith("love") for process in family)
        assert len(family) > 1
        {"close stdin": server.stdin.close, "terminate": server.terminate, "kill": server.kill}[ending]()
        server.wait(20)
    for _ in range(400):
        family = list(filter(is_alive, psutil.wait_procs(family, 0.05)[1]))
    assert not family


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
