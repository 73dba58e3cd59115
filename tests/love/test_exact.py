"""The contract, and that the same seed and steps give the same state."""

from love.games import HERE, greeted, running, write_game
from playbridge.playtest.contract import assert_contract

STEPS = [{"op": "wait", "frames": 20}, {"op": "hold", "key": "right", "frames": 30}, {"op": "press", "key": "space"}]


async def test_contract():
    async with running(HERE / "contract") as port:
        outcomes = await assert_contract(dial=port)
    assert {"restart", "screenshot", "seed"} <= {each.name for each in outcomes if each.status == "passed"}


async def test_twenty_fresh_runs_agree_however_they_are_watched():
    states = []
    for run in range(20):
        async with running(HERE / "unruly") as port:
            wire = await greeted(port)
            for batch in [[step] for step in STEPS] if run % 2 else [STEPS]:
                if run % 4 == 1:
                    wire.data("screenshot")
                    wire.data("screen")
                wire.play(*batch)
            states.append(wire.value())
    assert all(state == states[0] for state in states)
    assert (states[0]["seen"]["drawn"], states[0]["seen"]["beeps"]) == (51, 9)


async def test_restart_is_a_fresh_launch():
    async with running(HERE / "unruly", seed=1) as first, running(HERE / "unruly", seed=2) as second:
        used, fresh = await greeted(first), await greeted(second)
        used.play(*STEPS, {"op": "down", "key": "right"})
        fresh.play(*STEPS)
        assert used.value("seen", "mix") != fresh.value("seen", "mix")
        for _ in range(3):
            used.data("restart", seed=2)
            assert used.play(*STEPS)["frame"] == 51
            assert used.value() == fresh.value()
            assert used.data("screenshot") == fresh.data("screenshot")
        assert used.value("seen", "found") == [False, False, False, False, 1, 30, 1]


async def test_restart_is_withdrawn_once_it_could_not_be_fresh(tmp_path):
    main = 'function love.keypressed() require("ffi").cdef("struct point { int x; };") end'
    async with running(write_game(tmp_path, main)) as port:
        wire = await greeted(port)
        assert "restart" in wire.hello["capabilities"]
        wire.play({"op": "press", "key": "a"})
        assert "restart" not in wire.hello["capabilities"]
        assert wire.ask("restart", seed=1)["error"]["code"] == "unsupported"


async def test_a_dropped_link_releases_keys(tmp_path):
    main = "function love.keypressed() held = true end function love.keyreleased() held = false end"
    async with running(write_game(tmp_path, main)) as port:
        wire = await greeted(port)
        wire.play({"op": "down", "key": "a"})
        assert wire.value("held") is True
        wire.close()
        looked = (await greeted(port)).data("look", paths=[["held"]])
        assert (looked["values"], looked["paused"]) == ([{"value": False}], True)


async def test_skipped_drawing_throws_exactly_when_real_drawing_does(tmp_path):
    main = """
        local lg = love.graphics
        local image = lg.newImage(love.image.newImageData(1, 1))
        local odd = { 1, 2, "fill", "left", "a\\255", true, {}, image, lg.newQuad(0, 0, 1, 1, 1, 1), lg.getFont() }
        local calls = { clear = { 0, 0, 0, 1 }, rectangle = { "fill", 1, 1, 1, 1, 1, 1 },
          circle = { "line", 1, 1, 1, 5 },
          ellipse = { "fill", 1, 1, 1, 1 }, line = { 1, 1, 2, 2 }, print = { "a", 1, 1, 0 }, draw = { image, 1, 1, 0 },
          printf = { "a", 1, 1, 9, "left", 0 } }
        frames = {}
        function love.draw()
          local thrown = {}
          for name, usual in pairs(calls) do
            for at = 1, #usual + 1 do
              for choice = 0, #odd do
                local args = { unpack(usual) }
                args[at] = odd[choice]
                if not pcall(lg[name], unpack(args, 1, math.max(at, #usual))) then
                  table.insert(thrown, name .. at .. "=" .. choice)
                end
              end
              if not pcall(lg[name], unpack(usual, 1, at - 1)) then table.insert(thrown, name .. at) end
            end
          end
          table.insert(frames, table.concat(thrown, " "))
        end"""
    async with running(write_game(tmp_path, main)) as port:
        wire = await greeted(port)
        wire.play({"op": "wait", "frames": 2})
        skipped, real = (set(frame.split()) for frame in wire.value("frames"))
        assert skipped == real
        assert len(real) > 200


async def test_addresses_garbage_equal_keys_and_the_time_zone_are_pinned(tmp_path, monkeypatch):
    main = """
        seen, units, set = { os.date("%H %Z"), os.getenv("LANG"), tostring({}), ("%p %s"):format({}, print) }, {}, {}
        for id = 1, 30 do units[id] = { hp = 1 } set[units[id]] = true end
        local turn = 0
        for unit in pairs(set) do turn = turn + 1 unit.hp = turn end
        local cache = setmetatable({}, { __mode = "v" })
        frames, finalized, kept = 0, 0, 0
        function love.update()
          frames = frames + 1
          cache["k" .. frames] = { ("x"):rep(5000) .. frames }
          getmetatable(newproxy(true)).__gc = function() finalized = finalized + 1 end
          for _ in pairs(cache) do kept = kept + 1 end
        end"""
    states = []
    for zone, language, looks in (("UTC", "C", 1), ("Asia/Tokyo", "ja_JP.UTF-8", 70)):
        monkeypatch.setenv("TZ", zone)
        monkeypatch.setenv("LANG", language)
        async with running(write_game(tmp_path, main)) as port:
            wire = await greeted(port)
            for _ in range(looks):
                wire.value()
                wire.play({"op": "wait", "frames": 700 // looks})
            states.append(wire.value())
            assert "inexact" not in wire.hello
    assert states[0] == states[1]
    assert states[0]["finalized"] > 0


async def test_draining_a_set_takes_linear_work_and_misses_no_key(tmp_path):
    main = """
        local function drain(first)
          local set, taken, work = {}, 0, 0
          for i = 1, 20000 do set["k" .. i] = true end
          jit.off() debug.sethook(function() work = work + 1 end, "", 10000)
          while first(set) do
            taken = taken + 1
            set[first(set)] = nil
            if taken % 2 == 0 and taken <= 2000 then set["a" .. taken] = true end
            if taken == 5000 then
              walked = 0
              for key in next, set do walked = walked + (next(set) and 1) end
            end
          end
          debug.sethook()
          return { taken, walked, work < 5000 }
        end
        seen = { drain(next), drain(function(set) for key in pairs(set) do return key end end) }"""
    async with running(write_game(tmp_path, main)) as port:
        assert (await greeted(port)).value("seen") == [[21000, 16000, True]] * 2
