-- Weak tables and finalizers show when garbage is collected, which depends on much besides the game. From the moment
-- that a game could tell, it is collected at fixed frames only.
local inexact = require("adapter.inexact")

local collector = {}

local FRAMES_BETWEEN, USUAL_PAUSE = 600, 200
-- Past this much garbage, Lua collects by itself after all.
local SPARE_KILOBYTES = 2 ^ 19
-- What a game is told that it uses. The true amount includes the client's.
local KILOBYTES_IN_USE = 8192
local is_pinned, frames = false, 0
local canary = setmetatable({}, { __mode = "v" })
local rawget, type = rawget, type

local function collect()
  -- Compiled traces hold on to objects, and which there are depends on what playbridge has looked at.
  jit.flush()
  collectgarbage("setpause", 100 + 100 * SPARE_KILOBYTES / collectgarbage("count"))
  collectgarbage()
  -- The pause counts from what survived, which only now is known.
  collectgarbage("setpause", 100 + 100 * SPARE_KILOBYTES / collectgarbage("count"))
  collectgarbage()
  canary[1] = {}
end

function collector.pin()
  if is_pinned then return end
  is_pinned = true
  collect()
end

function collector.reset()
  is_pinned, frames = false, 0
  collectgarbage("setpause", USUAL_PAUSE)
end

function collector.next_frame()
  frames = frames + 1
  if not is_pinned then return end
  if not canary[1] then inexact.note("weak tables or finalizers, with much garbage") end
  if frames % FRAMES_BETWEEN == 0 then collect() end
end

-- Weak keys show only to a loop. Class libraries loop over theirs while the game loads, when all are still in use.
function collector.before_loop(source)
  local metatable = getmetatable(source)
  if metatable and frames > 0 and rawget(metatable, "__mode") then collector.pin() end
end

function collector.install()
  function _G.setmetatable(...)
    local _, metatable = ...
    local mode = type(metatable) == "table" and rawget(metatable, "__mode")
    if mode and mode ~= "k" then collector.pin() end
    return setmetatable(...)
  end
  function _G.newproxy(...)
    if ... then collector.pin() end
    return newproxy(...)
  end
  function _G.gcinfo() return KILOBYTES_IN_USE end
  function _G.collectgarbage(option, ...)
    if option == "count" then return KILOBYTES_IN_USE end
    if is_pinned and (option == nil or option == "collect") then
      collect()
      return 0
    end
    if is_pinned then return option == "step" or option == "isrunning" or 0 end
    return collectgarbage(option, ...)
  end
end

return collector
