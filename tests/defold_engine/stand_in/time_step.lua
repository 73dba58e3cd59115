-- engine.cpp, CalcTimeStep. Where the engine would wait for a frame cap, this clock jumps, and a little too far.
setfenv(1, require("own"))
local files = require("files")

local time_step = { frequency = files.number("display.update_frequency", 0) }

local MAX = files.number("engine.max_time_step", 1 / 30)
local last, remainder = nil, 0

function time_step.start() last = socket.gettime() end

-- The frame's dt, and the real time that is left over.
function time_step.next()
  local now = socket.gettime()
  local real = math.max(now - last, 2e-6)
  last = now
  if time_step.frequency == 0 then return math.min(real, MAX), 0 end
  local dt = math.max(1 / time_step.frequency, math.min(real, MAX))
  remainder = math.max(remainder + math.min(real, MAX) - dt, now % 1e-3)
  return dt, remainder
end

return time_step
