-- The newest lines that the game printed, and which of them playbridge has yet to get.
setfenv(1, require("playbridge.builtins"))
local json = require("playbridge.json")
local text = require("playbridge.text")

local Logs = {}
Logs.__index = Logs

local KEPT, MAX_TEXT, MAX_ERRORS = 200, 4000, 1000

function Logs.new()
  return setmetatable({ lines = {}, last = 0, sent = 0, dropped = 0, errors = {}, expected = {} }, Logs)
end

function Logs:is_expected(message)
  for _, part in ipairs(self.expected) do
    if string.find(message, part, 1, true) then return true end
  end
end

-- The first error that no play has reported, which forgets them all. Past MAX_ERRORS one may have been lost.
function Logs:take_error()
  local errors = self.errors
  if not errors[1] then return nil end
  self.errors = {}
  for index, message in ipairs(errors) do
    if index > MAX_ERRORS or not self:is_expected(message) then return message end
  end
end

function Logs:add(level, message, frame)
  message = text.cut(message, MAX_TEXT)
  local errors = self.errors
  if (level == "error" or level == "uncaught") and #errors <= MAX_ERRORS and not errors[message]
    and not self:is_expected(message) then
    errors[#errors + 1], errors[message] = message, true
  end
  local line = self.lines[self.last]
  if self.last > self.sent and line.text == message and line.level == level then
    line.count = line.count + 1
    return
  end
  self.last = self.last + 1
  self.lines[self.last] = { level = level, text = message, frame = frame, count = 1 }
  local oldest = self.last - KEPT
  if oldest > self.sent then self.sent, self.dropped = oldest, self.dropped + self.lines[oldest].count end
  self.lines[oldest] = nil
end

function Logs:waiting()
  return self.last > self.sent
end

-- The unsent lines, and how many were dropped before them.
function Logs:take()
  local lines, dropped = json.list(), self.dropped
  for index = self.sent + 1, self.last do lines[#lines + 1] = self.lines[index] end
  self.sent, self.dropped = self.last, 0
  return lines, dropped
end

function Logs:tail(count)
  local lines = json.list()
  for index = math.max(1, self.last - math.min(count, KEPT) + 1), self.last do
    local line = self.lines[index]
    lines[#lines + 1] = line.count > 1 and line.text .. " (x" .. line.count .. ")" or line.text
  end
  return lines
end

return Logs
