"""Games as people write them, played through the MCP tools."""

import base64
import io
import zipfile

import pytest
import trio
from love.games import EXAMPLE, configure, playing, read, write_game
from PIL import Image
from playbridge.bridge.config import GameConfig
from playbridge.engines.love import ENGINE
from support import connect, text_of


def picture_in(result) -> Image.Image:
    (block,) = [block for block in result.content if block.type == "image"]
    assert len(block.data) < 1_000_000
    return Image.open(io.BytesIO(base64.b64decode(block.data))).convert("RGB")


async def test_the_example_from_title_to_score(tmp_path):
    async with connect(configure(tmp_path, EXAMPLE)) as agent:
        launched = await agent.json("game_launch", seed=1)
        assert (launched["exact"], launched["outline"]["scene"]) == (True, "title")
        assert sorted(launched["inputs"]) == ["left", "return", "right", "space"]
        assert (await agent.json("game_look", screen=True))["screen"].startswith("Starfall\nScore 0   Best 0\nStart\n")
        steps = [{"click": [320, 300]}, {"until": "score == 1", "frames": 5000}]
        played = await agent.json("game_play", steps=steps, screen=True)
        assert played["changed"]["scene"] == ["title", "play"]
        assert played["screen"] == f"Score 1  Lives {await read(agent, 'player.lives')}"


async def test_a_paused_game_waits_and_a_hold_is_exact(tmp_path):
    async with connect(configure(tmp_path, EXAMPLE)) as agent:
        states = []
        for thinking in (0, 0.5):
            await agent.json("game_launch", seed=7)
            await agent.json("game_play", steps=[{"call": "start"}])
            await trio.sleep(thinking)
            steps = [{"hold": "right", "frames": 30}]
            states.append(await agent.json("game_play", steps=steps, select=["player", "drops"]))
            await agent.json("game_stop")
        assert states[0] == states[1]
        assert (states[0]["frame"], states[0]["state"]["player"]["x"]) == (30, pytest.approx(320 + 130))


async def test_an_odd_folder_is_read_as_its_own_and_nothing_is_written(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    for name in ("HOME", "APPDATA", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
    main = """\ufeff-- saved on Windows\r
        function love.load(args)
          love.filesystem.write("save", "x")
          facts = { love.filesystem.getSource(), love.filesystem.getIdentity(), love.filesystem.read("save"), #args,
            love.graphics.getWidth(), love.physics == nil, love.filesystem.getDirectoryItems(""), require("other") }
        end"""
    conf = "function love.conf(t) t.identity = 'mine' t.window.width = 320 t.modules.physics = false end"
    root = write_game(tmp_path / "My Games" / "Spél 日本", main, conf=conf, other="return 'é'")
    async with connect(configure(tmp_path, root)) as agent:
        await agent.json("game_launch")
        files = ["conf.lua", "main.lua", "other.lua"]
        assert await read(agent, "facts") == [root.as_posix(), "mine", "x", 0, 320, True, [*files, "save"], "é"]
    assert sorted(path.name for path in root.iterdir()) == files
    assert not list(home.iterdir())


async def test_state_is_globals_and_file_locals_without_code(tmp_path):
    main = """
        local Enemy, lg, hp = require("enemy"), love.graphics, 3
        Library = { _VERSION = "1", helper = function() end }
        boss, body = Enemy.new(), love.physics.newBody(love.physics.newWorld(), 5, 6, "dynamic")
        function love.update() Enemy.new() shown = hp .. lg.getWidth() end
        setmetatable(_G, { __index = function(_, name) error("undeclared " .. name) end })
        string.format, table.sort, table.concat, type = nil"""
    enemy = """
        local Enemy, made = {}, 0
        Enemy.__index = Enemy
        function Enemy.new()
          made = made + 1
          local secret = made
          return setmetatable({ hp = 9, class = Enemy, tell = function() return secret end }, Enemy)
        end
        return Enemy"""
    async with playing(tmp_path, main, enemy=enemy) as agent:
        body = {"x": 5, "y": 6, "angle": 0, "vx": 0, "vy": 0}
        wanted = {"hp": 3, "boss": {"hp": 9}, "body": body, "locals": {"enemy": {"made": 1}}}
        assert (await agent.json("game_look"))["outline"] == wanted
        sets = [{"set": path, "value": 40} for path in ("hp", "locals.enemy.made", "body.x")]
        played = await agent.json("game_play", steps=[*sets, {"wait": 1}], select=["shown", "locals.enemy.made"])
        assert played["state"] == {"shown": "40800", "locals.enemy.made": 41}
        assert played["changed"]["body.x"] == [5, 40]


COUNTING = """
    updates, presses, held = 0, 0, false
    local function update() updates = updates + 1 if held and not was then presses = presses + 1 end was = held end
    local function hear(name) if name:find("^key") then held = name == "keypressed" end end
"""
LOOPS = {
    "callbacks replaced in load": """function love.load() love.update = update
        love.keypressed = function() hear("keypressed") end
        love.keyreleased = function() hear("keyreleased") end end""",
    "polling": 'function love.update() held = love.keyboard.isScancodeDown("b", "a") update() end',
    "own events": "function love.run() return function() for n in love.event.poll() do hear(n) end update() end end",
    "endless loop with a limiter": """function love.run() while true do
        local began = love.timer.getTime()
        for name in love.event.poll() do hear(name) end
        update() love.graphics.present()
        while love.timer.getTime() - began < 1 / 100 do end end end""",
}


@pytest.mark.parametrize("loop", LOOPS)
async def test_any_main_loop_sees_each_press(tmp_path, loop):
    async with playing(tmp_path, COUNTING + LOOPS[loop]) as agent:
        played = await agent.json("game_play", steps=[{"press": "a"}] * 3, select=["updates", "presses"])
        assert (played["frame"], played["state"]) == (5, {"updates": 5, "presses": 3})


async def test_presses_need_no_gap_where_no_release_can_be_missed(tmp_path):
    async with playing(tmp_path, "count = 0 function love.keypressed() count = count + 1 end") as agent:
        played = await agent.json("game_play", steps=[{"press": "space"}] * 100)
        assert (played["frame"], played["changed"]) == (100, {"count": [0, 100]})


async def test_a_game_may_restart_itself_and_keeps_its_saves(tmp_path):
    main = """boots = (tonumber((love.filesystem.read("boots"))) or 0) + 1 love.filesystem.write("boots", boots)
        function love.keypressed() love.event.quit("restart") end"""
    async with playing(tmp_path, main) as agent:
        assert (await agent.json("game_play", steps=[{"press": "r"}]))["changed"] == {"boots": [1, 2]}


async def test_the_picture_is_the_frame_where_play_stopped(tmp_path):
    # As in immediate-mode GUIs, drawing uses up what the update queued.
    main = """n, queued = 0, {}
        function love.update() n = n + 1 queued = { n } end
        function love.draw()
          love.graphics.print("shadowed", 301, 201) love.graphics.print({ { 1, 0, 0 }, "shad", "owed" }, 300, 200)
          love.graphics.print("off screen", -500, 0)
          for _, number in ipairs(queued) do
            love.graphics.translate(0, 200) love.graphics.print(number)
            love.graphics.rectangle("fill", number, 50, 1, 1)
          end
          queued = {}
        end"""
    async with playing(tmp_path, main) as agent:
        for steps, number in [
            ([{"wait": 50}, {"expect": "n > 0"}], 50),
            ([{"until": "n == 70", "frames": 99}], 70),
            ([{"until": "n == 0", "frames": 20}, {"wait": 5}], 90),
        ]:
            await agent.call("game_play", steps=steps)
            result = await agent.call("game_look", screen=True, screenshot=True)
            assert f'"{number}  shadowed"' in text_of(result)
            assert picture_in(result).getpixel((number, 250)) == (255, 255, 255)


async def test_a_click_aimed_from_a_4k_picture_lands(tmp_path):
    main = """function love.draw() love.graphics.rectangle("fill", 3000, 1800, 20, 20) end
        function love.mousepressed(x, y) hit = x >= 3000 and x < 3020 and y >= 1800 and y < 1820 end"""
    conf = "function love.conf(t) t.window.width, t.window.height = 3840, 2160 end"
    async with playing(tmp_path, main, conf=conf) as agent:
        picture = picture_in(await agent.call("game_look", screenshot=True))
        assert max(picture.size) < 2000
        left, top, right, bottom = picture.getbbox()
        await agent.json("game_play", steps=[{"click": [(left + right) // 2, (top + bottom) // 2]}])
        assert await read(agent, "hit") is True


async def test_a_crowded_noisy_game_gives_small_replies(tmp_path):
    main = """entities, n = {}, 0
        for id = 1, 10000 do entities[id] = { id = id, x = 0, world = entities, image = love.graphics.getFont() } end
        function love.update()
          n = n + 1
          for _, entity in ipairs(entities) do entity.x = entity.x + 1 end
          print("error in frame " .. n .. (" no such sprite"):rep(20))
        end"""
    async with playing(tmp_path, main) as agent:
        played = await agent.text("game_play", steps=[{"wait": 300}])
        outline, logs = await agent.text("game_look"), await agent.text("game_look", logs=True)
        assert max(len(text.encode()) for text in (played, outline, logs)) <= 10_240
        assert "logs_left_out" in played
        assert "$rest" in outline
        assert "error in frame 300" in await agent.text("game_look", logs=3)
        assert await read(agent, "entities[9999].x") == 300


def test_guessed_inputs_leave_out_libraries_and_comments(tmp_path):
    write_game(tmp_path / "Lib", 'keys = { "q" }')
    main = 'if key == "up" then end -- key "x"\nlove.keyboard.isDown(\'a\', "up")\nname = "b"\ninput = { "key:f1" }'
    main += '\nkeys = {\n  jump = "s",\n}\ngrade = "c"'
    game = GameConfig(name="game", engine="love", root=write_game(tmp_path, main))
    assert ENGINE.guess_inputs(game) == ["up", "a", "f1", "s"]


async def test_the_screen_has_text_objects_where_they_are_drawn(tmp_path):
    main = """
      local g = love.graphics
      local title, menu, gone = g.newText(g.getFont(), "Old"), g.newText(g.getFont()), g.newText(g.getFont(), "Gone")
      title:set({ { 1, 0, 0 }, "Ca", { 0, 1, 0 }, "ve" })
      menu:add("Quit", 0, 80)
      menu:addf("Start", 200, "right", love.math.newTransform(0, 0))
      gone:clear()
      function love.draw()
        g.draw(menu, 0, 50) g.print("Level 1", 0, 90) g.draw(title, love.math.newTransform(9, 9))
        g.draw(gone) g.draw(title, 9, 300, 0, 2, 2, 0, 200)
      end
    """
    async with playing(tmp_path, main) as agent:
        reply = await agent.json("game_play", steps=[{"wait": 3}], screen=True)
        assert reply["screen"] == "Cave\nStart\nLevel 1\nQuit"


async def test_a_game_that_cannot_draw_before_its_first_update_says_so_and_goes_on(tmp_path):
    main = "function love.update() x = 5 end function love.draw() love.graphics.print(x + 1) end"
    async with playing(tmp_path, main) as agent:
        error = await agent.error("game_look", screenshot=True)
        assert (error["code"], "Play one frame" in error["message"]) == ("no-picture", True)
        assert (await agent.json("game_play", steps=[{"wait": 1}], screen=True))["screen"] == "6"


async def test_links_and_the_clipboard_stay_inside_the_game(tmp_path):
    main = """function love.keypressed()
      love.system.openURL("nothing:here")
      love.system.setClipboardText("code") pasted = love.system.getClipboardText()
    end"""
    async with playing(tmp_path, main) as agent:
        reply = await agent.json("game_play", steps=[{"press": "a"}])
        assert "open nothing:here" in reply["logs"][0]
        assert reply["changed"] == {"pasted": [None, "code"]}


async def test_a_game_that_uses_real_time_is_not_called_exact(tmp_path):
    main = """
      local uses = {
        a = function() love.thread.newThread("local a\\n") end,
        b = function() require("socket").udp():close() require("enet").host_create():destroy() end,
        c = function() love.audio.newQueueableSource(8000, 8, 1) end,
      }
      function love.keypressed(key) uses[key]() end
    """
    async with playing(tmp_path, main) as agent:
        assert (await agent.wait_for())["exact"]
        assert "uses a thread" in await agent.text("game_play", steps=[{"press": key} for key in "abca"])
        status = await agent.wait_for()
        assert (status["exact"], status["inexact"]) == (False, ["a thread", "the network", "queued audio"])
        (tmp_path / "late.playtest.json").write_text('{"version": 1, "steps": [{"wait": 5}, {"press": "a"}]}')
        assert (await agent.json("game_replay", path="late.playtest.json"))["exact"] is False
        assert "not exact" in await agent.text("game_explore", actions=["c"], seconds=1)


async def test_a_path_keeps_naming_the_same_thing(tmp_path):
    main = """
      units, slots, rebuilt, score, lives = { "hero", "orc", "boss" }, { [2] = "key" }, { "a", "b" }, "global", 3
      local score, lives = "local", 9
      function love.keypressed()
        units[1], slots[1], rebuilt, shown = nil, "map", { [2] = "b" }, score
        later = love.filesystem.load("other.lua")
      end
      love.keyreleased = coroutine.wrap(function()
        love.draw = function() return lives end
        while true do coroutine.yield() end
      end)
    """
    paths = ["units[2]", "slots[2]", "rebuilt[1]", "score", "globals.score"]
    async with playing(tmp_path, main, other="") as agent:
        before = (await agent.json("game_look", select=paths))["state"]
        assert list(before.values()) == ["boss", "key", "b", "local", "global"]
        assert await read(agent, "lives") == 3
        assert (await agent.json("game_play", steps=[{"press": "a"}] * 2, select=paths))["state"] == before
        assert (await read(agent, "units"), await read(agent, "len(units)")) == ({"1": "orc", "2": "boss"}, 2)
        assert (await read(agent, "lives"), await read(agent, "locals.main.lives")) == (3, 9)


async def test_the_client_needs_nothing_that_a_game_may_replace(tmp_path):
    main = """
      local ffi = require("ffi")
      local Vector = ffi.metatype("struct { double x; }", { __eq = function(a, b) return a.x == b.x end })
      odd = { Vector(1), setmetatable({}, { __tostring = error, __metatable = 1, __eq = error }), [Vector(2)] = 1 }
      list, vector, count = { Vector(1) }, Vector(3), 0
      local draw, say, open, rawset = love.graphics.print, print, io.open, rawset
      function love.keypressed() count = count + 1 say("pressed") open("note", "w"):close() end
      function love.draw() draw("count " .. count) end
      getmetatable("").__index, package.path = nil, ""
      for _, library in ipairs({ string, table, math, os, io, debug, coroutine }) do
        for name in pairs(library) do library[name] = nil end
      end
      setmetatable(_G, { __index = error, __newindex = error })
      for _, name in ipairs({ "pairs", "next", "type", "select", "unpack", "pcall", "require", "tostring" }) do
        rawset(_G, name, 1)
      end"""
    async with playing(tmp_path, main) as agent:
        played = await agent.json("game_play", steps=[{"press": "a"}, {"expect": "len(list) == 1"}], screen=True)
        assert (played["changed"], played["screen"]) == ({"count": [0, 1]}, "count 1")
        assert (await read(agent, "odd"), await read(agent, "type")) == ({"1": "<cdata>", "2": [], "$more": 1}, 1)


async def test_headless_has_cursors_and_a_least_window_size(tmp_path):
    main = """
      love.mouse.setCursor(love.mouse.newCursor(love.image.newImageData(2, 2)))
      love.mouse.setCursor(love.mouse.getSystemCursor("hand"))
      love.window.setMode(100, 100, { minwidth = 300, minheight = 200 })
      love.graphics.setBackgroundColor(0, 0, 1)
      assert(love.window.getFullscreenModes()[1].width == 1920)
      seen = { love.mouse.getCursor():getType(), love.graphics.getDimensions() }"""
    async with playing(tmp_path, main) as agent:
        picture = picture_in(await agent.call("game_play", steps=[{"wait": 1}], screenshot=True))
        assert (await read(agent, "seen"), picture.getcolors()) == (["hand", 300, 200], [(60000, (0, 0, 255))])


async def test_a_folder_with_one_archive_is_a_game(tmp_path):
    with zipfile.ZipFile(tmp_path / "Hop.love", "w") as archive:
        archive.writestr("main.lua", 'hops = 0 function love.keypressed(key) hops = key == "up" and 1 end')
    async with connect(configure(tmp_path, tmp_path)) as agent:
        assert (await agent.json("game_launch"))["inputs"] == ["up"]
        assert (await agent.json("game_play", steps=[{"press": "up"}]))["changed"] == {"hops": [0, 1]}
        await agent.json("game_stop")
        (tmp_path / "old.love").touch()
        assert "Hop.love, old.love" in (await agent.error("game_launch"))["message"]
