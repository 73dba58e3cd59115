-- Game time. Every clock that a game can read moves by one `DT` a frame, and stands still between frames.
local blame = require("adapter.blame")
local engine = require("adapter.engine")
local socket = require("socket")

local DT = 1 / 60
local YEAR_2020, TWELVE_YEARS = 1577836800, 378691200
-- A game that reads a clock this often in one frame is waiting for it to move, so from then on it does.
local PATIENCE, CREEP = 10000, 1e-5

local clock = { DT = DT }
local time = { frames = 0, late = 0, waited = 0, reads = 0, uptime = 0, epoch = 0 }
clock.time = time

-- The seed picks the starting time, so that a game which seeds itself from a clock still follows the seed.
function clock.start(seed)
  time.frames, time.late, time.waited, time.reads = 0, 0, 0, 0
  time.uptime, time.epoch = 1 + seed % 65521 / 1024, YEAR_2020 + seed % TWELVE_YEARS
end

-- Waiting uses up the rest of the frame, so a frame limiter adds no time.
function clock.next_frame()
  if time.waited > DT then time.late = time.late + time.waited - DT end
  time.frames, time.waited, time.reads = time.frames + 1, 0, 0
end

local function elapsed()
  time.reads = time.reads + 1
  if time.reads > PATIENCE then time.waited = time.waited + CREEP end
  return time.frames * DT + time.late + time.waited
end

local function uptime() return time.uptime + elapsed() end
local function date() return time.epoch + elapsed() end
local function step() return DT end

local function sleep(seconds)
  time.waited = time.waited + math.max(blame.number("sleep", seconds), 0)
end

engine.patch("timer", function(timer)
  timer.step, timer.getDelta, timer.getAverageDelta, timer.getTime, timer.sleep = step, step, step, uptime, sleep
  function timer.getFPS() return 60 end
end)

function clock.install()
  _G.os.clock, socket.gettime, socket.sleep = uptime, date, sleep
  function _G.os.time(parts)
    if parts then return os.time(parts) end
    return math.floor(date())
  end
  function _G.os.date(format, moment) return os.date(format or "%c", moment or math.floor(date())) end
end

return clock
