-- Keeps the client out of a game's errors, so that they name the line that they would name without it.
local text = require("playbridge.text")

local blame = {}

local find, gsub, match = string.find, string.gsub, string.match

local function is_ours(place)
  return find(place, "^adapter/") or find(place, "^playbridge/")
end

-- Throws from the game's innermost line.
function blame.throw(message)
  for level = 2, math.huge do
    local info = debug.getinfo(level, "Sl")
    if not info or info.currentline > 0 and not is_ours(info.short_src) then error(message, info and level or 0) end
  end
end

local function relay(name, ok, ...)
  if ok then return ... end
  blame.throw((gsub(text.of((...)), "to '%?'", "to '" .. name .. "'", 1)))
end

-- Calls LÖVE's function of this name for the game. A tail call does as well, where one can be made.
function blame.call(name, native, ...)
  return relay(name, pcall(native, ...))
end

-- An argument that LÖVE's function of this name would take as a number.
function blame.number(name, value, position)
  local complaint = "bad argument #%d to '%s' (number expected, got %s)"
  return tonumber(value) or blame.throw(string.format(complaint, position or 1, name, type(value)))
end

-- An error's text without the client's frames.
function blame.tidy(report)
  local message, stack = match(report, "^(.-)\nstack traceback:(.*)$")
  if not message then return report end
  local place
  stack = gsub(stack, "\n\t([^\n]*)", function(frame)
    if is_ours(frame) then return "" end
    place = place or match(frame, "^(.-%.lua:%d+): ")
  end)
  if place and is_ours(message) then message = place .. match(message, "^.-:%d+(.*)$") end
  return message .. "\nstack traceback:" .. stack
end

return blame
