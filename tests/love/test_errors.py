"""Errors that a game catches, and whom an error blames."""

from love.games import greeted, running, write_game

REPORTED = {
    "traceback": "xpcall(crash, function(e) print(debug.traceback(e)) end)",
    "message": "print('Oops: ' .. select(2, pcall(error, 'the boss has no room')))",
    "short": "print(select(2, pcall(error, 'boom', 0)))",
    "object": "print(select(2, pcall(error, setmetatable({}, { __tostring = function() return 'no level' end }))))",
    "stderr": "io.stderr:write('E: ', select(2, pcall(crash)), '\\n')",
    "stdout": "io.write(select(2, pcall(crash)))",
    "handler that only says so": "xpcall(crash, function() print('An error occurred') end)",
    "crash screen": "shown = select(2, pcall(crash))",
    "crash log": "love.filesystem.append('log', select(2, pcall(crash)))",
    "message box": "love.window.showMessageBox('Sorry', select(2, pcall(crash)))",
    "coloured crash screen": "shown = { { 1, 0, 0 }, (select(2, pcall(crash))) }",
    "crash as a Text": "love.graphics.newText(love.graphics.getFont(), (select(2, pcall(crash))))",
    "syntax error": "print(select(2, loadstring('x = = 1')))",
    "missing picture": "print(select(2, pcall(function() love.graphics.newImage('hero.png') end)))",
    "logger with the time first": "print('12:00:01 [ERROR] no path to the exit')",
    "bare logger": "print('ERROR: no path to the exit')",
    "coroutine": "print(coroutine.resume(coroutine.create(crash)))",
    "missing asset": "xpcall(love.graphics.newImage, function(e) print(debug.traceback(e)) end, 'no.png')",
    "logger": "print('\\27[31m[ERROR 10:00]\\27[0m main.lua:3: no path to the exit')",
}
SOUND = {
    "optional library": "print('no steam: ' .. select(2, pcall(function() require('luasteam') end)))",
    "optional file": "print(select(2, pcall(function() assert(love.filesystem.load('mod.lua')) end)))",
    "optional in a handler": "xpcall(require, function() print('no debugger') end, 'lldebugger')",
    "shout": "print('FATAL BLOW!')",
    "probe": "if not pcall(crash) then print('using the fallback') end",
    "logger": "print('[INFO 10:00] main.lua:3: 0 errors') print('main.lua:9: hp', 5)",
    "where am I": "print(debug.traceback('spawned'))",
}


def game_of(cases: dict[str, str]) -> str:
    commands = "".join(f'playbridge.command("{name}", function() {code} end)\n' for name, code in cases.items())
    return (
        commands
        + """function crash() local player; return player.x end
        function love.draw() love.graphics.print(shown or "") end"""
    )


def failure_of(wire, name: str) -> dict:
    wire.data("restart", seed=1)
    return wire.play({"op": "call", "name": name, "args": {}}, {"op": "wait", "frames": 3}).get("failure", {})


async def test_a_caught_error_counts_once_it_is_reported(tmp_path):
    sound = {f"sound {name}": code for name, code in SOUND.items()}
    async with running(write_game(tmp_path, game_of(REPORTED | sound))) as port:
        wire = await greeted(port)
        codes = {name: failure_of(wire, name).get("code") for name in REPORTED | sound}
        assert codes == dict.fromkeys(REPORTED, "game-error") | dict.fromkeys(sound)
        assert "local 'player'" in failure_of(wire, "handler that only says so")["message"]


async def test_errors_at_load_and_in_threads_count(tmp_path):
    main = """print(pcall(function() return level.name end))
        function love.threaderror() end
        local code = { a = "local a\\nerror('lost')", b = "print(pcall(function() return x.y end))\\n" }
        function love.keypressed(key) love.thread.newThread(code[key]):start() end"""
    async with running(write_game(tmp_path, main)) as port:
        wire = await greeted(port)
        assert "global 'level'" in wire.play({"op": "wait", "frames": 1})["failure"]["message"]
        for key, cause in {"a": "string:2: lost", "b": "global 'x'"}.items():
            played = wire.play({"op": "press", "key": key}, {"op": "until", "that": ["value", False], "frames": 10**9})
            assert cause in played["failure"]["message"]


async def test_an_error_in_a_wrapped_function_blames_the_game(tmp_path):
    calls = [
        "love.keyboard.isDown('nokey')",
        "love.window.setMode(9, 9, { usehighdpi = true })",
        "love.timer.sleep()",
        "love.graphics.newText(7)",
        "love.audio.play({ 1 })",
        "love.mouse.setPosition()",
        "love.mouse.getSystemCursor('claw')",
        "math.random(nil, 2)",
        "string.format('%d', {})",
        "os.time({})",
        "io.lines('none')",
        "pairs(nil)",
        "setmetatable(1, {})",
        "love.thread.newThread('none.lua')",
    ]
    main = f"local calls = {{ {', '.join(f'function() {call} end\n' for call in calls)} }}" + (
        "function love.update() calls[chosen]() end chosen = 0"
    )
    async with running(write_game(tmp_path, main)) as port:
        wire = await greeted(port)
        for line in range(1, len(calls) + 1):
            wire.data("restart", seed=1)
            played = wire.play({"op": "set", "path": ["chosen"], "value": line}, {"op": "wait", "frames": 1})
            message = played["failure"]["message"]
            assert (message.startswith(f"main.lua:{line}: "), "adapter" in message) == (True, False), message


async def test_an_input_that_needs_the_first_frame_gets_it(tmp_path):
    main = """presses = 0
        function love.draw() width = 5 end
        function love.keypressed(key)
          presses = presses + 1
          if key == "a" then area = width * 2 elseif key == "b" then print(pcall(function() return width * 2 end)) end
          if key == "c" then error("a true fault") end
        end"""
    async with running(write_game(tmp_path, main)) as port:
        wire, outcomes = await greeted(port), {}
        for key in "abcd":
            wire.data("restart", seed=1)
            played = wire.play({"op": "press", "key": key})
            outcomes[key] = (played["frame"], wire.value("presses"), "failure" in played)
        assert outcomes == {"a": (2, 1, False), "b": (2, 1, False), "c": (0, 1, True), "d": (1, 1, False)}
