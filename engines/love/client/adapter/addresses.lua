-- Addresses in text, as in `tostring({})`, which games use as ids and as seeds. Here they are serial numbers.
local addresses = {}

local HAS_ADDRESS = { table = true, ["function"] = true, thread = true, userdata = true }
local FIRST, STEP = 0x40000000, 0x28
local select, type = select, type
local numbers, last

function addresses.reset()
  numbers, last = setmetatable({}, { __mode = "k" }), FIRST
end

-- Returns a function that forgets the numbers given from now on.
function addresses.suspend()
  local mark = last
  return function()
    for object, number in next, numbers do
      if number > mark then numbers[object] = nil end
    end
    last = mark
  end
end

local function address(object)
  if not numbers[object] then last, numbers[object] = last + STEP, last + STEP end
  return string.format("0x%08x", numbers[object])
end

local function to_text(...)
  local value = ...
  if not HAS_ADDRESS[type(value)] then return tostring(...) end
  local metatable, text = getmetatable(value), tostring(value)
  local is_own = type(value) == "table" and metatable and rawget(metatable, "__tostring")
  local kind = not is_own and type(text) == "string" and string.match(text, "^([%w{}]+: )0x%x+$")
  return kind and kind .. address(value) or text
end

local function has_object(first, ...)
  return HAS_ADDRESS[type(first)] or select("#", ...) > 0 and has_object(...)
end

local function format(pattern, ...)
  if not has_object(...) or type(pattern) ~= "string" then return string.format(pattern, ...) end
  local values, index = { ... }, 0
  pattern = string.gsub(pattern, "(%%[-+ #%d.]*)(.)", function(flags, letter)
    if letter == "%" then return nil end
    index = index + 1
    if not HAS_ADDRESS[type(values[index])] or letter ~= "p" and letter ~= "s" then return nil end
    values[index] = (letter == "p" and address or to_text)(values[index])
    return flags .. "s"
  end)
  return string.format(pattern, unpack(values, 1, select("#", ...)))
end

function addresses.install()
  addresses.reset()
  _G.tostring, _G.string.format = to_text, format
end

return addresses
