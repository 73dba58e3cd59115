"""The adapter, on the stand-in engine."""

import json
from contextlib import asynccontextmanager

import pytest
import trio
from defold_engine.rig import CONTRACT, EXAMPLE, copy_project, printed, running
from PIL import Image
from playbridge.bridge.system import loopback
from playbridge.playtest.contract import assert_contract
from support import connect, write_config

DELTAS = ("dx", "dy", "screen_dx", "screen_dy")
TO_LEVEL = [{"press": "confirm"}, {"until": "modules.main_progress.scene == 'level'", "frames": 500}, {"wait": 2}]


async def test_contract(lua, tmp_path):
    root, port = copy_project(CONTRACT, tmp_path / "game"), loopback.free_port()
    Image.effect_noise((64, 48), 50).save(root / "window.png")
    config = {"stand_in.screenshot": "/window.pngc"}
    async with running(lua, root, config, env={"PLAYBRIDGE_PORT": str(port), "PLAYBRIDGE_SEED": "3"}, in_outer=True):
        outcomes = await assert_contract(dial=port)
    skipped = {outcome.name for outcome in outcomes if outcome.status == "skipped"}
    assert skipped == {"emptysock", "particles", "restart", "replaced", "wheel", "touch", "gamepad", "targets"}


@pytest.fixture
def attach(luajit, tmp_path):
    """Starts the example as the editor would, with more text in its files, and gives an agent beside it."""

    @asynccontextmanager
    async def attach(config=(), **files):
        root, port = copy_project(EXAMPLE, tmp_path / "game", **files), loopback.free_port()
        write_config(root, game={"port": port})
        config = {"playbridge.port": port, "display.update_frequency": 60, **dict(config)}
        async with running(luajit, root, config, port=port) as output, connect(root, ["play", "defold"]) as agent:
            agent.port, agent.output = port, output
            yield agent

    return attach


async def test_a_game_from_the_editor_claims_no_exactness(attach):
    async with attach() as agent:
        await agent.json("game_look")
        status = await agent.wait_for()
    assert status["inputs"] == ["left", "right", "up", "down", "confirm", "touch"]
    assert {"pause", "keys", "pointer", "screen"} <= set(status["capabilities"])
    assert not {"fixed_dt", "seed", "screenshot", "text", "restart"} & set(status["capabilities"])


async def test_two_keys_of_one_action_hold_it_once(attach):
    async with attach({"engine.max_time_step": 1 / 60}) as agent:
        await agent.json("game_play", steps=TO_LEVEL, paused=True)
        steps = [{"down": "d"}, {"hold": "right", "frames": 2}, {"wait": 2}, {"up": "d"}, {"wait": 2}]
        played = await agent.json("game_play", steps=steps)
    assert played["changed"]["player[0].position.x"] == [40, 60]


async def test_a_level_whose_proxy_lacks_focus_gets_no_input(attach):
    loader = 'local given = on_message\nfunction on_message(...) given(...) msg.post(".", "release_input_focus") end'
    async with attach(loader_script=loader) as agent:
        await agent.json("game_play", steps=TO_LEVEL, paused=True)
        await agent.json("game_play", steps=[{"hold": "right", "frames": 5}, {"expect": "player[0].position.x == 40"}])


async def test_a_consumed_action_stops_and_a_disabled_menu_gets_none(attach):
    loader = "function on_input(self, id, action) if action.released then self.last = id end end"
    async with attach(loader_script=loader) as agent:
        click = [{"click": [320, 240]}, {"wait": 1}]
        await agent.json("game_play", steps=[*click, {"expect": "not exists(loader[0].last)"}], paused=True)
        await agent.json("game_play", steps=[*click, {"expect": "loader[0].last == 'touch'"}])


async def test_engine_values_are_read_and_set_as_data(attach):
    loader = 'function update(self) self.mode = self.mode or hash("idle") self.is_busy = self.mode == hash("busy") end'
    async with attach(loader_script=loader) as agent:
        sets = {"player[0].position": {"x": 7}, "player[0].position.y": 9, "loader[0].mode": "busy"}
        steps = [*TO_LEVEL, *({"set": path, "value": value} for path, value in sets.items()), {"wait": 1}]
        played = await agent.json("game_play", steps=steps, paused=True, select=["player[0]", "loader[0].is_busy"])
        refused = await agent.error("game_play", steps=[{"set": "player[0].heading", "value": "north"}])
    player = {"heading": {"x": 0, "y": 0, "z": 0}, "position": {"x": 7, "y": 9, "z": 0}, "url": "level:/player#script"}
    assert played["state"] == {"player[0]": player, "loader[0].is_busy": True}
    assert "engine object" in refused["message"]


async def test_a_command_runs_as_its_script_and_ends_with_it(luajit, tmp_path):
    root, port = copy_project(EXAMPLE, tmp_path / "game"), loopback.free_port()
    with (root / "level/player.script").open("a") as file:
        file.write("""local start = init
        function init(self)
          start(self)
          require("playbridge.game").command("start", function() return { x = go.get_position().x } end)
          require("playbridge.game").command("win", function() msg.post("main:/loader#script", "won") end)
        end""")
    write_config(root, game={"port": port})
    async with running(luajit, root, {"playbridge.port": port}, port=port), connect(root, ["play", "defold"]) as agent:
        await agent.json("game_play", steps=TO_LEVEL, paused=True)
        assert (await agent.json("defold_start"))["x"] == 40
        await agent.json("game_play", steps=[{"call": "win"}, {"wait": 2}])
        assert (await agent.error("game_play", steps=[{"call": "start"}]))["code"] == "bad-step"


async def test_script_errors_have_tracebacks_and_reach_the_games_own_handler(attach):
    loader = """local function explode() error("fuse lit") end
    sys.set_error_handler(function(_, message) print("handled " .. message) end)
    function update(self) if self.lit then self.lit = false explode() end end
    function on_input(self, id, action)
      self.lit = id == hash("up") and action.pressed
      if id == hash("down") and action.pressed then explode() end
    end"""
    async with attach(loader_script=loader) as agent:
        for key in ("up", "down"):
            error = await agent.error("game_play", steps=[{"press": key}], paused=True)
            assert error["code"] == "game-error"
            assert all(part in json.dumps(error) for part in ("fuse lit", "main/loader.script:", "stack traceback"))
        await printed(agent.output, "handled main/loader.script")
        await agent.json("game_play", steps=TO_LEVEL)


@pytest.mark.parametrize(
    ("fault", "named"),
    [('error("no floor")', "no floor"), ('msg.post("/ghost", "boo")', "'/ghost' could not be found")],
)
async def test_a_fault_in_every_fixed_update_is_reported(attach, tmp_path, fault, named):
    loader = (
        f"function on_input(self) self.is_on = true end function fixed_update(self) if self.is_on then {fault} end end"
    )
    async with attach({"project.write_log": 1, "project.log_dir": tmp_path}, loader_script=loader) as agent:
        error = await agent.error("game_play", steps=[{"press": "up"}, {"wait": 50}], paused=True)
        assert [error["code"], named in error["message"]] == ["game-error", True]
        assert (await agent.json("game_look", select=["loader[0].is_on"]))["state"] == {"loader[0].is_on": True}


async def test_a_caller_that_never_reads_cannot_freeze_the_game(attach):
    loader = 'big = {} for index = 1, 100 do big[index] = ("x"):rep(10000) end'
    async with attach(loader_script=loader) as agent, await loopback.dial(agent.port) as rude:
        look = b'{"id":"1","query":{"kind":"look","paths":[["big"]]}}\n'
        await rude.send_all(b'{"cmd":"ping","playbridge":1}\n' + look * 50)
        await agent.json("game_play", steps=TO_LEVEL)


async def test_quitting_runs_final_and_frees_the_port(attach):
    async with attach(loader_script='function final() print("goodbye") end') as agent:
        await agent.json("game_play", steps=[], paused=True)
        assert f"port {agent.port} is free" in await agent.text("defold_stop")
        await printed(agent.output, "goodbye")


async def test_scripts_that_the_client_cannot_see_are_named(luajit, tmp_path):
    root, port = copy_project(EXAMPLE, tmp_path / "game", menu_gui_script="setmetatable(_G, {})"), loopback.free_port()
    collection = root / "main/main.collection"
    collection.write_text(collection.read_text().replace("!playbridge", "m"))
    async with running(luajit, root, {"playbridge.port": port}) as output:
        await printed(output, "main/loader.script loaded before the client")
        await printed(output, "its own metatable on _G")


@pytest.mark.parametrize("opts_in", [0, 1])
async def test_a_release_build_is_inert_unless_it_opts_in(luajit, tmp_path, opts_in):
    loader = 'function update() io.stderr:write("hooked: ", tostring(getmetatable(_G) ~= nil), "\\n") end'
    root, port = copy_project(EXAMPLE, tmp_path / "game", loader_script=loader), loopback.free_port()
    config = {"stand_in.variant": "release"} | ({"playbridge.release": 1} if opts_in else {})
    async with running(luajit, root, config, env={"PLAYBRIDGE_PORT": str(port)}) as output:
        await printed(output, f"hooked: {json.dumps(bool(opts_in))}")
        assert await loopback.is_listening(port) == opts_in


async def test_a_taken_port_leaves_the_game_running(luajit, tmp_path):
    root = copy_project(EXAMPLE, tmp_path / "game", loader_script='function update() print("updating") end')
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with listener, running(luajit, root, {"playbridge.port": loopback.port_of(listener)}) as output:
        await printed(output, "playbridge is off: cannot listen")
        await printed(output, "updating")


async def test_a_game_with_no_window_has_no_picture(attach):
    async with attach() as agent:
        assert "screenshot" in (await agent.error("defold_screenshot"))["message"]


async def test_actions_have_the_fields_that_the_engine_gives(attach):
    """The expected values were seen on Defold 1.12.0, from real key and mouse events."""
    loader = """function on_input(self, _, action)
      self.seen = self.seen or {}
      self.seen[#self.seen + 1] = action
    end"""
    async with attach(loader_script=loader) as agent:
        steps = [{"hold": "d", "frames": 2}, {"click": [50, 80]}]
        seen = (await agent.json("game_play", steps=steps, paused=True, select=["loader[0].seen"]))["state"]
    press = {"value": 1, "pressed": True, "released": False, "repeated": True}
    held, release = press | {"pressed": False, "repeated": False}, {"value": 0, "released": True}
    at = {"x": 50, "y": 400, "screen_x": 100, "screen_y": 800}
    moved, still = (
        {name: value * factor for name, value in zip(DELTAS, at.values(), strict=True)} for factor in (1, 0)
    )
    assert seen["loader[0].seen"] == [
        press,
        held,
        held | release,
        at | moved,
        *(at | still | each for each in (press, held | release)),
    ]


async def test_a_hash_key_goes_by_its_text(attach):
    async with attach() as agent:
        steps = [*TO_LEVEL, {"set": "locals.player.DIRECTIONS.left.x", "value": -2}]
        played = await agent.json("game_play", steps=steps, paused=True, select=["locals.player.DIRECTIONS"])
    assert played["state"]["locals.player.DIRECTIONS"]["left"] == {"x": -2, "y": 0, "z": 0}
