-- The engine's own types, as plain data and back.
setfenv(1, require("playbridge.builtins"))
local State = require("playbridge.state")

local values = {}

-- Types are told by their metatables, because an app manifest can leave the `types` module out of the engine.
local type_of = debug.getmetatable
local HASH, URL = type_of(hash("")), type_of(msg.url())
local VECTORS = {
  [type_of(vmath.vector3())] = { copy = vmath.vector3, axes = { "x", "y", "z" } },
  [type_of(vmath.vector4())] = { copy = vmath.vector4, axes = { "x", "y", "z", "w" } },
  [type_of(vmath.quat())] = { copy = vmath.quat, axes = { "x", "y", "z", "w" } },
}

-- The receiver of a message, which may be given as text or a game object's id.
function values.url(receiver)
  if type(receiver) == "string" then return msg.url(receiver) end
  return type_of(receiver) == URL and receiver or msg.url(nil, receiver, nil)
end

-- The text of a hash or URL. A release engine keeps none, and gives `<unknown:NUMBER>`, or in old versions no number.
function values.name(id)
  local text = string.match(tostring(id), "%[(.*)%]")
  return text == "<unknown>" and "<unknown:" .. hash_to_hex(id) .. ">" or text
end

-- `changed(vector)` is for a vector that is a copy of the engine's.
function values.vector(vector, changed)
  local axes = VECTORS[type_of(vector)].axes
  return State.view({
    names = function() return axes end,
    get = function(axis)
      for _, known in ipairs(axes) do
        if axis == known then return vector[axis] end
      end
    end,
    set = function(axis, number)
      vector[axis] = type(number) == "number" and number or error("a vector holds only numbers", 0)
      if changed then changed(vector) end
    end,
  })
end

function values.convert(value)
  if type_of(value) == HASH or type_of(value) == URL then return values.name(value) end
  if VECTORS[type_of(value)] then return values.vector(value) end
end

-- The name of a hash that is a table's key, if it leads back to that hash.
function values.name_key(key)
  local name = type_of(key) == HASH and values.name(key)
  return name and hash(name) == key and name or nil
end

-- A value from a `set` step, in the type of the one that it replaces.
function values.like(old, new)
  if type(old) ~= "userdata" then return new end
  if type_of(old) == HASH and type(new) == "string" then return hash(new) end
  local kind = VECTORS[type_of(old)]
  if not kind or type(new) ~= "table" then error("it is an engine object, which this value cannot stand for", 0) end
  local vector = kind.copy(old)
  for axis, number in next, new do vector[axis] = number end
  return vector
end

return values
