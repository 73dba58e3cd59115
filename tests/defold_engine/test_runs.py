"""A launched game: its time, its errors, and what it and others can reach."""

import json

import psutil
import trio
from defold_engine.rig import EXAMPLE, copy_project
from playbridge.bridge.system import loopback
from playbridge.playtest.session.driver import drive
from playbridge.protocol.messages import Watch
from playbridge.protocol.steps import Step
from support import connect, write_config

WIN = [{"press": "confirm"}, {"wait": 3}, {"down": "d"}, {"until": "modules.main_progress.wins == 1"}]


def project(tmp_path, loader, settings="", **files):
    root = copy_project(EXAMPLE, tmp_path / "game", loader_script=loader, **files)
    with (root / "game.project").open("a") as file:
        file.write(settings)
    return write_config(root, game={"port": loopback.free_port()})


async def test_steps_are_fixed_whatever_the_frequencies_and_whoever_is_at_the_keyboard(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    loader = """seen = { fixed = 0, lengths = {}, real = 0, hour = os.date("%H", 0), own = {} }
    seen.own = { sys.get_config_int("engine.fixed_update_frequency"), sys.get_config_int("display.update_frequency") }
    local function disturb() seen.real = seen.real + 1 end
    local start = init
    function init(self) start(self) sys.set_update_frequency(10) window.set_listener(disturb) end
    function fixed_update(_, dt) seen.fixed, seen.fixed_dt = seen.fixed + 1, dt end
    function update(_, dt) seen.lengths["of " .. 1 / dt] = true end
    on_input = disturb"""
    settings = "[display]\nupdate_frequency = 32\n[engine]\nfixed_update_frequency = 80\n"
    settings += "[stand_in]\nperson = up\nrender = /main/my.render_script\n"
    root = project(tmp_path, loader, settings, my_render_script="function update(_, dt) seen.render_dt = dt end")
    async with connect(root) as agent:
        await agent.json("game_launch")
        # At its own rate the game would take longer over this than a test may.
        played = await agent.json("game_play", steps=[{"wait": 6401}], select=["seen"])
        assert played["state"]["seen"] == {
            "fixed": 16002,
            "fixed_dt": 1 / 80,
            "render_dt": 1 / 32,
            "lengths": {"of 32": True},
            "real": 0,
            "hour": "00",
            "own": [80, 32],
        }
        assert "fixed_dt" in (await agent.wait_for())["capabilities"]
        await agent.json("game_play", steps=[], paused=False)
        with trio.fail_after(60):
            while not (await agent.json("game_look", select=["seen.real"]))["state"]["seen.real"]:
                await trio.sleep(0.01)


async def test_an_error_counts_once_however_it_is_told(tmp_path):
    loader = """local faults = {
      thrown = function() error("no floor") end,
      printed = function() msg.post("/ghost", "boo") end,
      caught = function() print("oops: " .. select(2, pcall(function() return nothing.here end))) end,
    }
    local fault
    require("playbridge.game").command("cause", function(args) fault = faults[args.name] end)
    function fixed_update()
      local due = fault
      fault = nil
      if due then due() end
    end"""
    async with connect(project(tmp_path, loader)) as agent:
        await agent.json("game_launch")
        for name, named in {"thrown": "no floor", "printed": "'/ghost' could not be found", "caught": "oops"}.items():
            error = await agent.error("game_play", steps=[{"call": "cause", "args": {"name": name}}, {"wait": 5}])
            assert [error["code"], named in error["message"]] == ["game-error", True]
            await agent.json("game_play", steps=[{"wait": 2}])
        assert json.dumps(await agent.json("game_look", logs=50)).count("no floor") <= 2  # the log, and the output


async def test_a_replay_leaves_no_mark(tmp_path):
    loader = """local home = os.getenv("HOME")
    function update()
      if seen then return end
      io.open("level.txt", "w"):close()
      os.remove(home .. "/old")
      sys.save(home .. "/scores", { best = 7 })
      seen = { best = sys.load(home .. "/scores").best }
      sys.open_url("https://shop.example")
      http.request("https://scores.example/top", "POST", function(_, _, reply) seen.posted = reply.status end)
      http.request("https://news.example", "GET", function(_, _, reply) seen.got = reply.status end, nil, nil,
        { path = home .. "/news" })
    end"""
    root = project(tmp_path, loader)
    (root / "level.txt").write_text("walls")
    (tmp_path / "old").touch()
    async with connect(root) as agent:
        games = agent.hub.games
        async with games.scratch(await games.config(None), seed=1) as game, drive(game, "test", changes=True) as driver:
            played = await driver.play([Step(wait=3)], watch=Watch(paths=[("seen",)]))
            held, output, inexact = (await game.status()).held_back, game.launch.output, game.hello.inexact
    assert played.after[0].value == {"best": 7, "posted": 503, "got": 200}
    assert {"open https://shop.example", "POST https://scores.example"} <= set(held)
    assert "the network" in inexact
    assert [line for line in output.tail(50) if "STAND_IN" in line] == ["INFO:STAND_IN: sent GET https://news.example"]
    assert (root / "level.txt").read_text() == "walls"
    assert [(tmp_path / name).exists() for name in ("old", "scores", "news")] == [True, False, False]


async def test_only_playbridge_can_reach_the_engine(tmp_path):
    async with connect(project(tmp_path, "")) as agent:
        games = agent.hub.games
        async with games.scratch(await games.config(None), seed=1) as game:
            engine = psutil.Process(game.launch.pid)
            listening = [each.laddr.port for each in engine.net_connections() if each.status == psutil.CONN_LISTEN]
            assert listening == [game.launch.port]
            assert game.launch.password not in " ".join(engine.cmdline())
            async with await loopback.dial(game.launch.port) as stranger:
                await stranger.send_all(b'{"cmd":"state"}\n')
                assert await stranger.receive_some() == b""


async def test_a_game_may_replace_the_names_that_it_does_not_use(tmp_path):
    loader = """next, type, pcall, xpcall, unpack, rawget, select, error, debug, table, window, hash_to_hex = 1, 2, 3
    string.upper, string.rep, math.floor = nil"""
    async with connect(project(tmp_path, "", menu_gui_script=loader)) as agent:
        await agent.json("game_launch", seed=1)
        assert (await agent.json("game_play", steps=WIN, screen=True))["logs"] == ["won"]


def test_every_module_takes_the_clients_own_builtins(tmp_path):
    """With LuaJIT's own `next`, a compiled loop ends early in about one run of forty, which no one run can show."""
    modules = {path.name: path.read_text() for path in (project(tmp_path, "") / "playbridge/defold").glob("*.lua")}
    assert "world.lua" in modules
    assert [name for name, text in modules.items() if 'setfenv(1, require("playbridge.builtins"))' not in text] == []
