-- JSON for the wire. Engines' own codecs round numbers, lose nulls and confuse empty lists with empty objects.
setfenv(1, require("playbridge.builtins"))
local text = require("playbridge.text")

local json = {}

local MAX_DEPTH = 200
local LIST = {}
local byte, concat, find, format, match, sub = string.byte, table.concat, string.find, string.format, string.match,
  string.sub
local next, type = next, type

-- Stands for null. It is no table, so that nothing takes it for a container.
function json.null() end

-- Marks a table as a list. Only one that may be empty needs it.
function json.list(items)
  return setmetatable(items or {}, LIST)
end

function json.is_list(value)
  return type(value) == "table" and (getmetatable(value) == LIST or value[1] ~= nil)
end

function json.is_object(value)
  return type(value) == "table" and not json.is_list(value)
end

function json.is_integer(value, least, most)
  return type(value) == "number" and value % 1 == 0 and value >= least and value <= (most or 2 ^ 53)
end

-- A decoded value as a game would have written it, with nil for null.
function json.plain(value)
  if value == json.null then return nil end
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, item in next, value do copy[key] = json.plain(item) end
  return copy
end

-- Short text that reads back as exactly this finite number.
function json.number(value)
  if value % 1 == 0 and value > -2 ^ 53 and value < 2 ^ 53 then return value == 0 and "0" or format("%.0f", value) end
  local digits = format("%.15g", value)
  return tonumber(digits) == value and digits or format("%.17g", value)
end

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n" }
for code = 0, 31 do
  ESCAPES[string.char(code)] = ESCAPES[string.char(code)] or format("\\u%04x", code)
end

local function quote(value)
  if find(value, '^[ !#-Z^-~]*$') then return '"' .. value .. '"' end
  return '"' .. string.gsub(text.clean(value), '[%z\1-\31"\\]', ESCAPES) .. '"'
end

local function write(value, out, size)
  local kind = type(value)
  if kind == "string" then
    out[size + 1] = quote(value)
  elseif kind == "number" and value - value == 0 then
    out[size + 1] = json.number(value)
  elseif kind == "boolean" then
    out[size + 1] = value and "true" or "false"
  elseif kind ~= "table" then
    out[size + 1] = "null"
  elseif json.is_list(value) then
    for index = 1, #value do
      out[size + 1] = index == 1 and "[" or ","
      size = write(value[index], out, size + 1)
    end
    out[size + 1] = #value == 0 and "[]" or "]"
  else
    local keys = {}
    for key in next, value do keys[#keys + 1] = key end
    table.sort(keys)
    for index = 1, #keys do
      out[size + 1] = (index == 1 and "{" or ",") .. quote(keys[index]) .. ":"
      size = write(value[keys[index]], out, size + 1)
    end
    out[size + 1] = #keys == 0 and "{}" or "}"
  end
  return size + 1
end

-- Encodes a tree of our own making, with keys sorted. A game's values go through `State:snapshot` first.
function json.encode(value)
  local out = {}
  write(value, out, 0)
  return concat(out)
end

local UNESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local WORDS = { ["true"] = true, ["false"] = false, null = json.null }

local function refuse(what, position)
  error(format("%s at byte %d", what, position), 0)
end

local function skip(source, position)
  if (byte(source, position) or 0) > 32 then return position end
  return match(source, "^[ \t\r\n]*()", position)
end

local function read_escape(source, position)
  local simple = UNESCAPES[sub(source, position + 1, position + 1)]
  if simple then return simple, position + 2 end
  local code = tonumber(match(source, "^\\u(%x%x%x%x)", position) or refuse("bad escape", position), 16)
  local low = code >= 0xD800 and code < 0xDC00 and match(source, "^\\u([dD][c-fC-F]%x%x)", position + 6)
  if low then
    return text.from_code_point(0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00), position + 12
  end
  return text.from_code_point(code >= 0xD800 and code < 0xE000 and 0xFFFD or code), position + 6
end

local function read_string(source, position)
  if byte(source, position) ~= 34 then refuse("expected a string", position) end
  local parts
  position = position + 1
  -- Most strings are short and plain. LuaJIT compiles this loop, and cannot compile a pattern.
  for stop = position, position + 16 do
    local code = byte(source, stop) or 0
    if code == 34 then return sub(source, position, stop - 1), stop + 1 end
    if code < 32 or code == 92 then break end
  end
  while true do
    local part, stop = match(source, '^([^%z\1-\31"\\]*)()', position)
    local code = byte(source, stop)
    if code == 34 then return parts and concat(parts) .. part or part, stop + 1 end
    if code ~= 92 then refuse("unfinished string", stop) end
    parts = parts or {}
    parts[#parts + 1] = part
    parts[#parts + 1], position = read_escape(source, stop)
  end
end

local function read_scalar(source, position)
  -- Most are counts, which need no pattern either.
  local count = 0
  for stop = position, position + 9 do
    local code = byte(source, stop) or 0
    if count > 0 and (code == 44 or code == 93 or code == 125) then return count, stop end
    if code < (count > 0 and 48 or 49) or code > 57 then break end
    count = count * 10 + code - 48
  end
  local word, stop = match(source, "^(%l+)()", position)
  if WORDS[word] ~= nil then return WORDS[word], stop end
  stop = match(source, "^-?0()", position) or match(source, "^-?%d+()", position) or refuse("no value", position)
  stop = match(source, "^%.%d+()", stop) or stop
  stop = match(source, "^[eE][-+]?%d+()", stop) or stop
  local number = tonumber(sub(source, position, stop - 1))
  if not number or number - number ~= 0 then refuse("number out of range", position) end
  return number, stop
end

local function read(source, position, depth)
  position = skip(source, position)
  local opener = byte(source, position)
  if opener == 34 then return read_string(source, position) end
  if opener ~= 91 and opener ~= 123 then return read_scalar(source, position) end
  if depth == MAX_DEPTH then refuse("nested too deeply", position) end
  local is_list, closer = opener == 91, opener + 2
  local container, key = is_list and json.list() or {}, 0
  position = skip(source, position + 1)
  if byte(source, position) == closer then return container, position + 1 end
  while true do
    if is_list then
      key = key + 1
    else
      key, position = read_string(source, skip(source, position))
      position = skip(source, position)
      if byte(source, position) ~= 58 then refuse("expected a colon", position) end
      position = position + 1
    end
    container[key], position = read(source, position, depth + 1)
    position = skip(source, position)
    local code = byte(source, position)
    if code == closer then return container, position + 1 end
    if code ~= 44 then refuse("expected a comma", position) end
    position = position + 1
  end
end

-- The value, or nil and what is wrong. It never throws.
function json.decode(source)
  local ok, value, position = pcall(read, source, 1, 0)
  if not ok then return nil, value end
  if skip(source, position) <= #source then return nil, format("more text at byte %d", position) end
  return value
end

return json
