"""Unmodified games in a browser that playbridge starts."""

import os
import subprocess
import sys

import psutil
import pytest
import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.engines.web.folder import serve_folder
from playbridge.playtest.session.driver import drive
from playbridge.protocol.messages import Watch
from playbridge.protocol.steps import Step
from support import PLAYBRIDGE, connect, server_env, write_config
from web.browser import EXAMPLES, copy, launched, need_browser, page, picture_of, play

ROUND = [{"press": "space"}, {"hold": "right", "frames": 30}, {"wait": 600}]


async def test_a_round_of_the_example_with_no_config(tmp_path):
    folder = copy(EXAMPLES / "canvas", tmp_path / "My Games" / "Spél 日本")
    async with launched(folder) as agent:
        assert agent.launch_reply["exact"]
        assert (await agent.json("game_look", screen=True))[
            "screen"
        ] == "Score 0 Lives 3\nStarfall\nPress space to play"
        x, score = await play(agent, *ROUND[:2], {"until": "score > 0", "frames": 3000}, select=["basket.x", "score"])
        assert (x, score) == (pytest.approx(500), 1)
        assert picture_of(await agent.call("game_look", screenshot=True)).getpixel((820, 606)) == (0x58, 0xC7, 0xA4)
        assert await play(agent, {"set": "lives", "value": 0}, {"wait": 1}, select=["scene", "best"]) == ["over", 1]


async def test_thinking_and_looking_change_nothing_and_twenty_fresh_runs_agree(tmp_path):
    async with launched(copy(EXAMPLES / "canvas", tmp_path)) as agent:
        await trio.sleep(0.3)  # the browser's clock is real
        reply = await agent.json("game_look", select=["lastTime"])
        assert (reply["frame"], reply["state"]) == (0, {"lastTime": 0})
        for step in ROUND:
            await agent.call("game_play", steps=[step], screen=True, screenshot=True)
        end = [{"set": "lives", "value": 0}, {"wait": 1}]
        (first,) = await play(agent, *end, select=[""])
        assert first["falling"]
        assert first["best"] > 0  # so it is saved, and a run that is not fresh would start with it

        game = await agent.hub.games.game(await agent.hub.games.config(None))
        runs = []
        for seed in [1] * 20 + [2]:
            async with drive(game, "test", changes=True) as driver:
                await driver.restart(seed)
                played = await driver.play([Step(**step) for step in ROUND + end], watch=Watch([()]))
            assert (played.start, played.before[0].value["best"]) == (0, 0)
            runs.append(played.after[0].value)
        assert runs[:20] == [first] * 20
        assert runs[20] != first

        await agent.json("game_stop")
        await agent.json("game_launch", seed=1, headless=True)
        assert await play(agent, *ROUND, *end, select=[""]) == [first]


async def test_a_restart_forgets_every_kind_of_save(tmp_path):
    script = """
      var found = [localStorage.a, sessionStorage.a, document.cookie, name].filter(Boolean);
      const save = () => { localStorage.a = sessionStorage.a = name = 1; document.cookie = "a=1" };
      save(); onpagehide = save;
      indexedDB.open("saves").onupgradeneeded = () => found.push("a new database");
    """
    async with launched(page(tmp_path, script)) as agent:
        game = await agent.hub.games.game(await agent.hub.games.config(None))
        async with drive(game, "test", changes=True) as driver:
            await driver.restart(1)
        assert await play(agent, select=["found"]) == [["a new database"]]


async def test_webgl_from_a_dev_server_and_a_running_launch(tmp_path, nursery):
    script = """
      const gl = document.querySelector("canvas").getContext("webgl");
      let red = 0;
      onkeydown = () => { red = 1 };
      (function draw() { gl.clearColor(red, 1, 0, 1); gl.clear(gl.COLOR_BUFFER_BIT); requestAnimationFrame(draw) })();
    """
    (tmp_path / "site").mkdir()
    url = await nursery.start(serve_folder, page(tmp_path / "site", script))
    async with launched(write_config(tmp_path, game={"url": url}), paused=False) as agent:
        while (await agent.json("game_look", select=["red"]))["frame"] < 3:
            await trio.sleep(0.01)
        result = await agent.call("game_play", steps=[{"press": "r"}], paused=True, screenshot=True)
        assert picture_of(result).getpixel((20, 20)) == (255, 255, 0)


async def test_errors_name_their_cause_and_logs_outlive_the_game(tmp_path):
    script = """
      let mode = "";
      onkeydown = (event) => { mode = event.key };
      function update() {
        if (mode === "a") { mode = ""; Promise.reject(new RangeError("late")) }
        if (mode === "b") { console.warn("about to %s", "fail", { hp: 1 }); missing.hp-- }
        requestAnimationFrame(update);
      }
      update();
    """
    async with launched(page(tmp_path, script)) as agent:
        failure = await agent.failure("game_play", steps=[{"wait": 3}, {"hold": "a", "frames": 9}])
        assert (failure["frame"], failure["error"]["code"]) == (4, "game-error")
        assert "RangeError: late" in str(failure)
        error = await agent.error("game_play", steps=[{"press": "b"}, {"wait": 9}])
        assert "missing is not defined" in str(error)
        assert "at update" in str(error)
        assert "stopped the game's loop" in (await agent.error("game_play", steps=[{"wait": 1}]))["message"]
        await agent.json("game_stop")
        assert 'about to fail {\\"hp\\":1}' in await agent.text("game_look", logs=True)

        page(tmp_path, "noSuchEngine.start()", '<script src="gone.js"></script>')
        reply = await agent.text("game_launch", headless=True)
        assert "noSuchEngine is not defined" in reply
        assert "gone.js" in reply
        assert "noSuchEngine" in str(await agent.error("game_play", steps=[{"wait": 1}]))


async def test_a_launch_that_cannot_work_says_why(tmp_path):
    need_browser()
    (tmp_path / "source").mkdir()
    page(tmp_path / "source", body='<script type="module" src="/src/main.ts"></script>')
    games = {
        "missing": {"executable": "no-such-browser"},
        "broken": {"executable": sys.executable},
        "offline": {"url": f"http://127.0.0.1:{free_port()}/"},
        "source": {"root": "source"},
    }
    async with connect(write_config(page(tmp_path), **games)) as agent:
        errors = {name: await agent.error("game_launch", game=name, headless=True) for name in games}
    assert [error["code"] for error in errors.values()] == ["cannot-start", "game-exited", "cannot-load", "needs-build"]
    assert errors["broken"]["exit_code"] == 2
    assert "--remote-debugging-" in str(errors["broken"]["output"])
    assert "ERR_CONNECTION_REFUSED" in errors["offline"]["message"]


@pytest.mark.parametrize("end", ["stdin", "kill"])
async def test_the_browser_ends_with_the_server(tmp_path, end):
    need_browser()
    hello = '"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}'
    requests = (
        f'{{"jsonrpc":"2.0","id":1,"method":"initialize","params":{{{hello}}}}}\n',
        '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"game_launch","arguments":{"headless":true}}}\n',
    )
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": os.environ | server_env()}
    with subprocess.Popen([*PLAYBRIDGE, "serve"], cwd=page(tmp_path), **options) as server:
        for request in requests:
            print(request, end="", file=server.stdin, flush=True)
            reply = server.stdout.readline()
        assert "capabilities" in reply
        children = psutil.Process(server.pid).children(recursive=True)
        assert len(children) > 2
        server.kill() if end == "kill" else server.stdin.close()

    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    with trio.fail_after(20):
        while any(map(lives, children)):
            await trio.sleep(0.05)


async def test_a_launched_browser_listens_on_no_port(tmp_path):
    need_browser()
    (tmp_path / "index.html").write_text("<canvas></canvas>")
    async with connect(tmp_path) as agent:
        await agent.json("game_launch", headless=True)
        children = psutil.Process().children(recursive=True)
        assert any("--remote-debugging-pipe" in " ".join(child.cmdline()) for child in children)
        assert [each for child in children for each in child.net_connections() if each.status == "LISTEN"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
async def test_with_no_display_a_page_launches_headless_and_a_load_error_explains_its_playtest(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    async with launched(page(tmp_path, "var lives = 3"), headless=False) as agent:
        await agent.json("game_record", name="start")
        page(tmp_path, "var lives = = 3")
        error = await agent.error("game_replay", path="start")
    assert "SyntaxError" in error["message"]
    assert error["code"] == "game-error"
