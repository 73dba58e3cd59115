-- Tells an error that the game has caught and reported from ordinary output.
--
-- Its look alone does not say: loggers start every line with `file.lua:12:`. So this remembers what `pcall`, `xpcall`
-- and `coroutine.resume` have caught. An error that is caught and never reported is the game's own affair.
setfenv(1, require("playbridge.builtins"))

local caught = {}

local find, lower, match, type = string.find, string.lower, string.match, type
local KEPT, DISTINCTIVE = 8, 12
local PLACE = "[%w_]%.[%a_]+:%d+: "
-- How Lua words a fault in the code itself.
local FAULTS = { "attempt to %a", "bad argument #", "stack overflow", "assertion failed!", "index is nil",
  "index is NaN", "'for' %a+ .-must be a number", "not enough memory", " near '" }
-- A game that tries for an optional library, file or server may say that it found none.
local ABSENCES = { "module '.-' not found", "does not exist", "no such file", "could not open", "cannot open",
  "not found", "cannot load module", "connection refused" }
-- But a picture, a sound or a font is one of the game's own.
local ASSETS = { "%.png%f[%W]", "%.jpe?g%f[%W]", "%.ogg%f[%W]", "%.wav%f[%W]", "%.mp3%f[%W]", "%.[ot]tf%f[%W]" }
-- What may stand before a logger's level: a date and a time.
local STAMP = "^[%d%s:%.%-/%[%]]-"

-- The newest distinct messages, the one that no line has followed yet, and the one that an xpcall's handler has now.
local messages, newest, handled = {}, nil, nil
-- For each message, the part that a report would repeat: its first line, without the place if enough is left.
local parts = {}
local has_place = false

local function has_any(text, patterns)
  for _, pattern in ipairs(patterns) do
    if find(text, pattern) then return true end
  end
  return false
end

local function is_fault(text) return has_any(text, FAULTS) end

local function is_absence(text)
  return has_any(lower(text), ABSENCES) and not is_fault(text) and not has_any(lower(text), ASSETS)
end

local function has_traceback(text) return find(text, "stack traceback:", 1, true) ~= nil end

local function remember(problem)
  if type(problem) == "table" then
    local metatable = getmetatable(problem)
    local message = rawget(problem, "message") or rawget(problem, "msg")
    problem = message or metatable and rawget(metatable, "__tostring") and select(2, pcall(tostring, problem))
  end
  if type(problem) ~= "string" or problem == "" then return nil end
  newest = problem
  if not parts[problem] then
    local line = match(problem, "^%s*([^\n]*)")
    local bare = match(line, ":%d+: (.+)") or line
    messages[#messages + 1], parts[problem] = problem, #bare >= DISTINCTIVE and bare or line
    if #messages > KEPT then parts[table.remove(messages, 1)] = nil end
    has_place = has_place or find(problem, PLACE) ~= nil
  end
  return problem
end

-- The caught error that this text repeats, with or without its place.
local function repeated_in(text)
  for index = #messages, 1, -1 do
    local message = messages[index]
    local part = parts[message]
    if (#part >= DISTINCTIVE or message == newest and part ~= "") and find(text, part, 1, true) then return message end
  end
end

-- The level of a line that the game printed, and the text to log.
function caught.level(text)
  local message = repeated_in(text)
  local cause = message or handled
  newest = nil
  if cause and (not is_absence(cause) or has_traceback(text)) then
    -- Such as "An error occurred", from a handler that then draws the error.
    return "error", message and text or text .. "\n" .. cause
  end
  if cause then return "warn", text end
  local line = match(text, "^%s*([^\n]*)")
  if find(line, PLACE) and is_fault(match(line, PLACE .. "(.*)")) then return "error", text end
  if find(line, '"%]:%d+: .* near \'') then return "error", text end -- a syntax error that `load` gave back
  if has_traceback(text) then return (find(line, PLACE) or find(lower(line), "error")) and "error" or "warn", text end
  line = string.gsub(line, "\27%[[%d;]*m", "")
  local tag = match(line, STAMP .. "%[(%u+)") or match(line, STAMP .. "(%u+):")
  return (tag == "ERROR" or tag == "FATAL") and not is_absence(text) and "error" or "info", text
end

-- Whether text that the game draws or saves reports a crash. Less is enough in print, which no player sees.
function caught.is_crash_report(text)
  local message = has_place and type(text) == "string" and #text >= DISTINCTIVE and repeated_in(text)
  return message and find(message, PLACE) and (is_fault(message) or has_traceback(text)) or false
end

function caught.reset()
  messages, parts, newest, handled, has_place = {}, {}, nil, nil, false
end

local function note(ok, ...)
  if not ok then remember((...)) end
  return ok, ...
end

local function leave_handler(ok, ...)
  if not ok then handled = nil end
  return ok, ...
end

function caught.install()
  function _G.pcall(...) return note(pcall(...)) end
  function _G.coroutine.resume(...) return note(coroutine.resume(...)) end

  local wrappers = setmetatable({}, { __mode = "kv" })
  local function wrap(handler)
    -- A tail call, so that the handler finds the stack as it expects.
    wrappers[handler] = function(problem)
      handled = remember(problem)
      return handler(problem)
    end
    return wrappers[handler]
  end
  function _G.xpcall(body, handler, ...)
    if type(handler) ~= "function" then return xpcall(body, handler, ...) end
    return leave_handler(xpcall(body, wrappers[handler] or wrap(handler), ...))
  end
end

return caught
