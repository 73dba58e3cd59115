"""The LÖVE example through playbridge, beside the baseline on a classic 60 fps bridge and beside LÖVE alone."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from harness import HERE, baseline, fake, median_ms, ours, registry, row, table, time_ms

EXAMPLE = HERE.parent / "examples" / "love"
FRAMES = 3600

# Appended to the example's main.lua, where its locals are in reach. Each loop starts a new game.
BARE = """
function love.run()
  love.load()
  love.window.setVSync(0)
  local function events() love.event.pump() for _ in love.event.poll() do end love.timer.step() end
  local function draw() love.graphics.origin() love.graphics.clear() love.draw() love.graphics.present() end
  for _, frame in ipairs({
    function() events() love.update(1 / 60) draw() end,
    function() events() love.update(1 / 60) end,
    function() love.update(1 / 60) end,
  }) do
    start()
    player.lives = 1000
    local began = love.timer.getTime()
    for _ = 1, FRAMES do frame() end
    print((love.timer.getTime() - began) * 1000)
  end
  return function() return 0 end
end
"""

# What the core costs a running game in each frame, with playbridge connected and silent.
IDLE = """
package.path = os.getenv("CORE") .. "/?.lua;" .. package.path
local socket = require("socket")
local link = assert(require("playbridge.link").listen(socket, 0))
local adapter = { greeting = function() return { engine = "idle", capabilities = { "state" } } end }
local client = require("playbridge.client").new(adapter, link)
local peer = assert(socket.connect("127.0.0.1", (select(2, link.server:getsockname()))))
peer:send('{"cmd":"ping","playbridge":1}\\n')
local began = socket.gettime()
for _ = 1, 100000 do client:advance() client:stepped() end
assert(peer:receive():find("hello"))
print((socket.gettime() - began) / 100)
function love.run() end
"""


def run_love(folder, main):
    """The numbers that the example prints with this in place of its main.lua."""
    game = shutil.copytree(EXAMPLE, Path(folder, "bare"), dirs_exist_ok=True)
    (game / "main.lua").write_text("love.errorhandler = print\n" + main, encoding="utf-8")
    env = {"SDL_VIDEODRIVER": "offscreen", "ALSOFT_DRIVERS": "null", "XDG_DATA_HOME": folder}
    env = os.environ | env | {"CORE": str(HERE.parent / "clients" / "lua")}
    return list(map(float, subprocess.run(["love", game], env=env, capture_output=True, timeout=60).stdout.split()))


def begin(server):
    server.call("game_play", steps=[{"call": "start"}, {"set": "player.lives", "value": 1000}], paused=True)


def against_baseline(server, folder):
    table("LÖVE beside a classic 60 fps bridge", "Work", "Baseline, ms", "playbridge, ms", "Times faster")
    presses = [{"press": "space"}] * 100
    with fake("roguelike", "--classic") as port, baseline(registry(folder, port)) as relay:
        slow_presses = time_ms(lambda: relay.call("defold_input", triggers=["space"] * 100))
        slow_read = median_ms(lambda: relay.call("defold_state"), runs=20)
    for work, slow, call, runs in [
        ("100 presses, paused", slow_presses, lambda: server.call("game_play", steps=presses), 20),
        ("100 presses, real time", slow_presses, lambda: server.call("game_play", steps=presses, paused=False), 1),
        ("Read one value, paused", slow_read, lambda: server.call("game_look", select=["score"]), 200),
        ("Read the whole state, paused", slow_read, lambda: server.call("game_look"), 200),
    ]:
        begin(server)
        server.call("game_play", steps=[{"wait": 300}])
        fast = median_ms(call, runs=runs)
        row(work, slow, fast, slow / fast)


def against_bare_engine(server, folder):
    times = []
    for _ in range(9):
        begin(server)
        # The condition never holds, so every frame runs and the call ends as `until-expired`.
        call = {"name": "game_play", "arguments": {"steps": [{"until": "player.lives < 0", "frames": FRAMES}]}}
        began = time.perf_counter()
        reply = server.request("tools/call", call)
        times.append((time.perf_counter() - began) * 1000)
        assert "until-expired" in reply["content"][0]["text"]
    through_us = statistics.median(times)
    source = (EXAMPLE / "main.lua").read_text(encoding="utf-8") + BARE.replace("FRAMES", str(FRAMES))
    bare = map(statistics.median, zip(*(run_love(folder, source) for _ in range(3)), strict=True))
    table(f"{FRAMES:,} frames of the LÖVE example", "Run by", "ms", "Frames a second", "playbridge's rate over this")
    row("One `game_play` under an `until`", through_us, FRAMES / through_us * 1000, 1.0)
    names = ("LÖVE alone, no vsync", "LÖVE alone, no drawing", "`love.update` alone in a loop")
    for name, taken in zip(names, bare, strict=True):
        row(name, taken, FRAMES / taken * 1000, taken / through_us)


def costs(server, folder):
    table("Costs on LÖVE", "What", "Figure")
    row("Idle client, ms a frame", f"{run_love(folder, IDLE)[0]:.4f}")
    begin(server)
    (game,) = [child for child in psutil.Process(server.process.pid).children() if child.name().startswith("love")]
    row("Paused game, % of one core", game.cpu_percent(3))
    row("Screenshot, ms", median_ms(lambda: server.call("game_play", steps=[{"wait": 1}], screenshot=True), runs=10))

    def launch():
        server.call("game_stop")
        server.call("game_launch", seed=1, headless=True)

    row("Stop and launch, ms", median_ms(launch, runs=5))


def main():
    with tempfile.TemporaryDirectory() as folder, ours(cwd=EXAMPLE) as server:
        server.call("game_launch", seed=1, headless=True)
        for benchmark in (against_baseline, against_bare_engine, costs):
            benchmark(server, folder)


if __name__ == "__main__":
    main()
