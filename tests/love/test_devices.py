"""Repeats, double clicks, touch, the gamepad and labels, as a LÖVE game gets them."""

from love.games import playing, read

LOGGER = """
seen = {}
for name in string.gmatch("keypressed mousepressed mousereleased touchpressed touchmoved touchreleased wheelmoved "
  .. "joystickadded gamepadpressed joystickpressed gamepadaxis", "%S+") do
  love[name] = function(...)
    local words = { name }
    for _, value in ipairs({ ... }) do words[#words + 1] = type(value) ~= "userdata" and tostring(value) or nil end
    seen[#seen + 1] = table.concat(words, " ")
  end
end
playbridge.command("clear", function() seen = {} end)
playbridge.command("repeat", function() love.keyboard.setKeyRepeat(true) end)
"""


async def test_each_device_sends_what_a_real_one_would(tmp_path):
    async with playing(tmp_path, LOGGER) as agent:

        async def seen(*steps):
            await agent.json("game_play", steps=[{"call": "clear"}, {"wait": 40}, *steps])
            return await read(agent, "seen")

        assert await seen({"hold": "a", "frames": 33}) == ["keypressed a a false"]
        repeats = ["keypressed a a false", "keypressed a a true", "keypressed a a true"]
        assert await seen({"call": "repeat"}, {"hold": "a", "frames": 33}, {"wait": 9}) == repeats
        assert await seen({"hold": "lshift", "frames": 40}) == ["keypressed lshift lshift false"]

        clicks = await seen({"click": [9, 9]}, {"click": [11, 9]}, {"click": [99, 9]}, {"wait": 40}, {"click": [99, 9]})
        assert [line[-1] for line in clicks] == [*"11221111"]
        assert await seen({"wheel": -2}) == ["wheelmoved 0 -2"]
        assert await seen({"drag": [10, 10], "to": [30, 10], "frames": 1, "touch": True}) == [
            "mousepressed 10 10 1 true 1",
            "touchpressed 10 10 0 0 1",
            "touchmoved 30 10 20 0 1",
            "mousereleased 30 10 1 true 1",
            "touchreleased 30 10 0 0 1",
        ]
        assert await seen({"press": "pad.b"}, {"axis": "lefty", "value": -1}) == [
            "joystickadded",
            "gamepadpressed b",
            "joystickpressed 2",
            "gamepadaxis lefty -1",
        ]


async def test_a_game_that_takes_its_gamepad_and_touches_into_tables(tmp_path):
    main = """
      local pad = love.joystick.getJoysticks()[1]
      x, touches, count = 0, {}, 0
      function love.touchpressed(id) touches[id] = true end
      function love.update()
        x, count = x + pad:getAxis(1), 0
        for id in pairs(touches) do count = count + (pcall(love.touch.getPosition, id) and 1 or 0) end
      end
    """
    async with playing(tmp_path, main, {"gamepad": True}) as agent:
        steps = [{"axis": "leftx", "value": 0.5}, {"wait": 3}, {"click": [5, 5], "touch": True}]
        assert (await agent.json("game_play", steps=steps, select=["x", "count"]))["state"] == {"x": 2, "count": 1}


async def test_labels_are_where_their_text_lands_in_the_window(tmp_path):
    main = """
      local g = love.graphics
      local font, small, large, unused = g.getFont(), g.newCanvas(200, 150), g.newCanvas(400, 300), g.newCanvas()
      local function middle(text, x, y, scale)
        return { x + font:getWidth(text) * scale / 2, y + font:getHeight() * scale / 2 }
      end
      places = { Start = middle("Start", 120, 80, 4), Big = middle("Big", 0, 500, 3),
        ["Quit game"] = middle("Quit game", 600, 300 + font:getHeight(), 1), Go = middle("Go", 600, 300, 1),
        Centred = { 400, font:getHeight() / 2 } }
      function love.draw()
        unused:renderTo(function() g.print("Hidden") end)
        small:renderTo(function() g.print("Start", 20, 20) end)
        large:renderTo(function() g.draw(small, 0, 0, 0, 2) end)
        g.draw(large, 40, 0, 0, 2)
        g.print("Big", 0, 500, 0, 3)
        g.print("Go\\nQuit game", 600, 300)
        g.printf("Centred", 0, 0, 800, "center")
      end
      function love.mousepressed(x, y) clicked = { x, y } end
    """
    async with playing(tmp_path, main) as agent:
        places = await read(agent, "places")
        targets = (await agent.json("game_look", targets=True))["targets"]
        assert {label: place for label, *place in targets} == {
            label: [round(x), round(y)] for label, (x, y) in places.items()
        }
        await agent.json("game_play", steps=[{"wait": 5}, {"click": "start"}])
        assert await read(agent, "clicked") == places["Start"]
