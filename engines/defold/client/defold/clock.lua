-- Game time, and whether its step is fixed.
setfenv(1, require("playbridge.builtins"))
local outer = require("playbridge.defold.outer")

local clock = { elapsed = 0, dt = outer.dt }

local JANUARY_2025 = 1735689600
-- A script that has read a clock this often in one frame is waiting for it in a loop.
local MAX_READS = 10000
local reads = 0

function clock.pass(dt)
  clock.elapsed, reads = clock.elapsed + dt, 0
  if clock.dt and math.abs(dt / clock.dt - 1) > 1e-6 then clock.dt = nil end
end

-- Makes Lua's clocks follow game time. Games seed themselves from the date, so the seed picks the date.
function clock.take_over(seed)
  local date, time, midnight, waited = os.date, os.time, JANUARY_2025 + seed % 1e7, 0
  local function uptime()
    reads = reads + 1
    if reads > MAX_READS then waited = waited + 1e-5 end
    return seed % 1000 / 1000 + clock.elapsed + waited
  end
  _G.os.clock = uptime
  function socket.gettime() return midnight + uptime() end
  function _G.os.time(fields) return fields and time(fields) or math.floor(midnight + uptime()) end
  function _G.os.date(format, moment) return date(format or "%c", moment or math.floor(midnight + uptime())) end
end

return clock
