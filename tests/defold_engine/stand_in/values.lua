-- The engine's own types, all userdata: hashes, URLs and vectors.
setfenv(1, require("own"))
local values = { is_debug = true }

local fields = setmetatable({}, { __mode = "k" })

local function class(methods)
  local model = newproxy(true)
  local metatable = getmetatable(model)
  function metatable.__index(value, name) return fields[value][name] end
  function metatable.__newindex(value, name, item) fields[value][name] = item end
  for name, method in pairs(methods) do metatable[name] = method end
  return function(contents)
    local value = newproxy(model)
    fields[value] = contents
    return value
  end
end
values.class = class

function values.text(id) return id and fields[id].text end

local function shown(id) return values.is_debug and values.text(id) or "<unknown>" end

local new_hash, hashes = class({ __tostring = function(id) return "hash: [" .. shown(id) .. "]" end }), {}

function _G.hash(text)
  if type(text) ~= "string" then return text end
  hashes[text] = hashes[text] or new_hash({ text = text })
  return hashes[text]
end

function _G.hash_to_hex(id)
  return values.text(id):gsub(".", function(letter) return ("%02x"):format(letter:byte()) end) .. "00"
end

values.url = class({ __tostring = function(url)
  local fragment = url.fragment and "#" .. shown(url.fragment) or ""
  return ("url: [%s:%s%s]"):format(shown(url.socket), shown(url.path), fragment)
end })

local function vector_class(arithmetic)
  local new = class(arithmetic)
  return function(x, y, z, w)
    if type(x) == "userdata" then x, y, z, w = x.x, x.y, x.z, x.w end
    return new({ x = x or 0, y = y or 0, z = z or 0, w = w })
  end
end

_G.vmath = {
  vector4 = vector_class({}),
  quat = vector_class({}),
  length = function(v) return math.sqrt(v.x ^ 2 + v.y ^ 2 + v.z ^ 2) end,
  vector3 = vector_class({
    __add = function(a, b) return vmath.vector3(a.x + b.x, a.y + b.y, a.z + b.z) end,
    __sub = function(a, b) return a + b * -1 end,
    __mul = function(a, factor) return vmath.vector3(a.x * factor, a.y * factor, a.z * factor) end,
  }),
}

return values
