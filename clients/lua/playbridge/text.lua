-- UTF-8, which Lua 5.1 knows nothing of.
setfenv(1, require("playbridge.builtins"))
local text = {}

local CHARACTER = "[^\128-\191][\128-\191]*"
local REPLACEMENT = "\239\191\189"

-- The length of the well-formed sequence that starts `run`, by table 3-7 of the Unicode standard, or 0.
local function sequence_length(run)
  local lead, second = string.byte(run, 1, 2)
  local length = lead >= 0xF0 and 4 or lead >= 0xE0 and 3 or 2
  if lead < 0xC2 or lead > 0xF4 or #run < length then return 0 end
  local low = lead == 0xE0 and 0xA0 or lead == 0xF0 and 0x90 or 0x80
  local high = lead == 0xED and 0x9F or lead == 0xF4 and 0x8F or 0xBF
  return second >= low and second <= high and length or 0
end

local function repair(run)
  local length = sequence_length(run)
  if length < #run then return string.sub(run, 1, length) .. string.rep(REPLACEMENT, #run - length) end
end

-- The string with U+FFFD for each byte that is not UTF-8.
function text.clean(bytes)
  if not string.find(bytes, "[\128-\255]") then return bytes end
  return (string.gsub(bytes, "[\128-\255][\128-\191]*", repair))
end

-- Any value as text, whatever its `__tostring` does.
function text.of(value)
  local ok, result = pcall(tostring, value)
  return ok and type(result) == "string" and result or "<" .. type(value) .. ">"
end

function text.characters(bytes)
  return string.gmatch(text.clean(bytes), CHARACTER)
end

function text.length(bytes)
  return select(2, string.gsub(text.clean(bytes), "[^\128-\191]", ""))
end

-- At most `count` characters, then an ellipsis if there were more.
function text.cut(bytes, count)
  if #bytes <= count then return bytes end
  local start = text.clean(string.sub(bytes, 1, 4 * count + 4))
  for position in string.gmatch(start, "()[^\128-\191]") do
    if count == 0 then return string.sub(start, 1, position - 1) .. "…" end
    count = count - 1
  end
  return start
end

function text.from_code_point(code)
  if code < 0x80 then return string.char(code) end
  local tail, room = "", 0x40
  repeat
    tail = string.char(0x80 + code % 0x40) .. tail
    code, room = math.floor(code / 0x40), room / 2
  until code < room
  return string.char(0x100 - 2 * room + code) .. tail
end

return text
