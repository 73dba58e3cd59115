-- Lua values seen as the protocol's tree: paths, snapshots and `set`.
--
-- A table whose keys are 1 to n is a list, and so is an empty one. Any other table is an object, whose number and
-- boolean keys go by their text, or as playbridge.numbering says. Tables are read raw, so looking runs
-- none of the game's metamethods.
setfenv(1, require("playbridge.builtins"))
local game = require("playbridge.game")
local json = require("playbridge.json")
local numbering = require("playbridge.numbering")
local table_keys = require("playbridge.table_keys")
local text = require("playbridge.text")

local State = {}
State.__index = State

local MAX_KEYS, MAX_NAMES, MAX_LEVELS, MAX_TEXT, MAX_NAME = 5000, 200, 100, 10000, 1000
local MARKERS = { ["$more"] = true, ["$rest"] = true, ["$same"] = true }
local LONG_LIST = 256
local VIEW = {}
local getmetatable, next, rawequal, rawget, type = getmetatable, next, rawequal, rawget, type

-- An object that is no table: `names()` lists its keys, `get(name)` reads one, and `set(name, value)`, if there is
-- one, replaces it or throws the reason why not.
function State.view(methods)
  return setmetatable(methods, VIEW)
end

local function is_view(value)
  return rawequal(getmetatable(value), VIEW)
end

local function table_view(source)
  return {
    names = function()
      local names = {}
      for name in next, source do names[#names + 1] = name end
      return names
    end,
    get = function(name) return rawget(source, name) end,
    set = function(name, value) rawset(source, name, value) end,
  }
end

-- What the game exposed, in front of what the adapter found.
local function root_view(found)
  found = is_view(found) and found or table_view(found)
  return State.view({
    names = function()
      local names = table_view(game.exposed).names()
      for _, name in ipairs(found.names()) do
        if type(game.exposed[name]) == "nil" then names[#names + 1] = name end
      end
      return names
    end,
    get = function(name)
      local value = game.exposed[name]
      if type(value) == "nil" then return found.get(name) end
      if type(value) ~= "function" then return value end
      local ok, result = pcall(value)
      if not ok then return "<error: " .. text.of(result) .. ">" end
      return type(result) == "nil" and json.null or result
    end,
    set = function(name, value)
      if type(game.exposed[name]) ~= "nil" or not found.set then error("it is exposed for reading only", 0) end
      found.set(name, value)
    end,
  })
end

function State.new(adapter)
  return setmetatable({ root = root_view(adapter.root or {}), convert = adapter.convert, hides = adapter.hides,
    name_key = adapter.name_key, key_named = adapter.key_named }, State)
end

-- n, if a table's keys are 1 to n.
local function sequence_length(container)
  if type(rawget(container, 1)) == "nil" then return type(next(container)) == "nil" and 0 or nil end
  local length = #container
  -- A condition asks every frame, so a long list is not walked: `next` visits a table's other keys after its items.
  if length > LONG_LIST and rawequal(next(container), 1) and type(rawget(container, length - 1)) ~= "nil"
    and rawequal(next(container, length - 1), length) and type(next(container, length)) == "nil" then
    return length
  end
  local count = 0
  for key in next, container do
    if type(key) ~= "number" or key < 1 or key > length or key % 1 ~= 0 then return nil end
    count = count + 1
  end
  return count == length and length or nil
end

-- The length of a list, or nil for an object.
function State.list_length(container)
  local length = not is_view(container) and sequence_length(container) or nil
  if length and length > 0 and numbering.shift(container, 1) == 0 then return nil end
  return length
end

-- A Lua value as a scalar, a container or `json.null`.
function State:value(raw, for_recording)
  local kind = type(raw)
  if kind == "number" or kind == "string" or kind == "table" or kind == "boolean" then return raw end
  if kind == "nil" or kind == "function" then return json.null end
  if self.convert then
    local ok, value = pcall(self.convert, raw, for_recording)
    if ok and value ~= nil then return value end
  end
  return "<" .. kind .. ">"
end

function State:shows(key, raw)
  if type(raw) == "function" then return raw == json.null end
  return type(raw) ~= "nil" and not (self.hides and self.hides(key, raw))
end

-- The name under which a path reaches this key, if there is one.
local function name_of(key)
  local kind = type(key)
  if kind == "string" then
    return #key <= MAX_NAME and not MARKERS[key] and text.clean(key) == key and key or nil
  end
  if kind == "boolean" then return tostring(key) end
  return kind == "number" and key - key == 0 and json.number(key) or nil
end

local function key_of(object, name)
  if type(rawget(object, name)) ~= "nil" then return name end
  if name == "true" or name == "false" then return name == "true" end
  local number = tonumber(name)
  if not number or name_of(number) ~= name then return name end
  if number % 1 ~= 0 then return number end
  return number + numbering.shift(object, type(rawget(object, number)) ~= "nil" and 0 or nil)
end

-- Calls `visit(key, raw)` for an object's entries, in no order, until it returns true.
function State:each(object, visit)
  if is_view(object) then
    for _, name in ipairs(object.names()) do
      local raw = object.get(name)
      if self:shows(name, raw) and visit(name, raw) then return end
    end
  else
    for key, raw in next, object do
      if self:shows(key, raw) and visit(key, raw) then return end
    end
  end
end

-- An object's names in order, its raw values by name, and its number of entries, which counts unnamed ones too.
function State:entries(object, most)
  local names, values, count = {}, {}, 0
  self:each(object, function(key, raw)
    count = count + 1
    if type(key) == "number" and key % 1 == 0 then key = key - numbering.shift(object, 0) end
    local name = name_of(type(key) == "userdata" and self.name_key and self.name_key(key) or key)
    if name and (name == key or type(rawget(object, name)) == "nil") then
      names[#names + 1], values[name] = name, raw
    end
    return most and count > most
  end)
  table.sort(names)
  return names, values, count
end

-- The value under one segment and its Lua key, or nil.
function State:child(container, segment)
  if type(container) ~= "table" then return nil end
  local name = type(segment) == "number" and json.number(segment) or segment
  local key, raw
  if is_view(container) then
    key, raw = name, container.get(name)
  else
    -- The first byte spares most names the pattern, which LuaJIT cannot compile.
    local length = (string.byte(name, 1) or 0) <= 57 and string.find(name, "^%d+$") and State.list_length(container)
    if length then
      key = tonumber(name) + 1
      if key > length then return nil end
      return self:value(rawget(container, key)), key
    end
    key = key_of(container, name)
    if self.key_named and type(rawget(container, key)) == "nil" then key = self.key_named(name) end
    raw = rawget(container, key)
  end
  if self:shows(key, raw) then return self:value(raw), key end
end

function State:missing(container, depth)
  if type(container) ~= "table" then return { depth = depth } end
  local length = State.list_length(container)
  if length then return { depth = depth, length = length } end
  local names = self:entries(container, MAX_KEYS)
  return { depth = depth, names = json.list({ unpack(names, 1, math.min(#names, MAX_NAMES)) }) }
end

-- Follows `path[first..last]` down from `value`. Gives the value there, its holder and its key; or nil, where it
-- stopped and at what index.
function State:follow(value, path, first, last)
  local holder, key
  for index = first, last do
    local child, child_key = self:child(value, path[index])
    if holder then numbering.note(holder, key, value) end
    if child == nil then return nil, value, index end
    holder, key, value = value, child_key, child
    if type(value) == "table" then numbering.inherit(holder, key, value) end
  end
  return value, holder, key
end

local function path_of(place, base)
  if not place.parent then return json.list({ unpack(base) }) end
  local path = path_of(place.parent, base)
  path[#path + 1] = place.segment
  return path
end

-- A number for each table that a recording has met, by which it tells a new object from an old one.
local identities, identified = setmetatable({}, { __mode = "k" }), 0

local function identity_of(source)
  if not identities[source] then identified, identities[source] = identified + 1, identified + 1 end
  return identities[source]
end

-- A bounded copy, ready for `json.encode`, of the value found at the path `base`.
-- A recording asks to `identify` tables, and then also gets entries that no path reaches, as `#1`, `#2` and so on.
function State:snapshot(root, limit, width, base, identify)
  local queue, seen = {}, {}
  base = base or {}

  local function copy(raw, parent, segment)
    local value = self:value(raw, identify)
    local kind = type(value)
    if kind == "string" then return text.cut(value, MAX_TEXT) end
    if kind == "number" and value - value ~= 0 then
      return value ~= value and "NaN" or value > 0 and "Infinity" or "-Infinity"
    end
    if kind ~= "table" then return value end
    if seen[value] then return { ["$same"] = path_of(seen[value], base) } end
    local level = parent and parent.level + 1 or #base
    local place = { source = value, target = {}, parent = parent, segment = segment, level = level }
    seen[value], queue[#queue + 1] = place, place
    return place.target
  end

  local result = copy(root)
  for _, place in ipairs(queue) do
    local source, target = place.source, place.target
    local room = place.level < MAX_LEVELS and math.min(limit, width) or 0
    local holder, key = place.parent and place.parent.source, place.segment
    numbering.inherit(holder, key, source)
    local length = State.list_length(source)
    local shown
    if length then
      shown = math.min(length, room)
      for index = 1, shown do target[index] = copy(rawget(source, index), place, index - 1) end
      if length > shown then target[shown + 1] = { ["$rest"] = length - shown } end
      json.list(target)
    else
      local names, values, count = self:entries(source, MAX_KEYS)
      if identify and count > #names and count <= MAX_KEYS and not is_view(source) then
        for index, entry in ipairs(table_keys(source)) do
          names[#names + 1], values["#" .. index] = "#" .. index, entry
        end
      end
      shown = count > MAX_KEYS and 0 or math.min(#names, room)
      for index = 1, shown do target[names[index]] = copy(values[names[index]], place, names[index]) end
      if count > shown then target["$more"] = count - shown end
      if identify and not is_view(source) then target["$identity"] = identity_of(source) end
    end
    numbering.note(holder, key, source)
    limit = limit - shown
  end
  return result
end

-- The protocol's reading of one path.
function State:read(path, limit, width, identify)
  local value, container, index = self:follow(self.root, path, 1, #path)
  if value == nil then return { missing = self:missing(container, index - 1) } end
  local reading = { value = self:snapshot(value, limit, width, path, identify) }
  if container then numbering.note(container, index, value) end
  return reading
end

-- Readings for a checked `{paths, limit, width}`.
function State:readings(selection)
  local readings = json.list()
  for index, path in ipairs(selection.paths) do
    readings[index] = self:read(path, selection.limit or 2000, selection.width or 100, selection.identities == true)
  end
  return readings
end

-- Replaces a value with a decoded one. Gives nothing, or the step's failure.
function State:set(path, value)
  local old, container, index = self:follow(self.root, path, 1, #path)
  if old == nil then return { code = "no-path", path = path, missing = self:missing(container, index - 1) } end
  local ok, reason = pcall(function()
    if #path == 0 then error("it is the whole state", 0) end
    local holder = self:follow(self.root, path, 1, #path - 1)
    local _, key = self:child(holder, path[#path])
    if is_view(holder) then
      if not holder.set then error("it belongs to the engine", 0) end
      return holder.set(key, json.plain(value))
    end
    if not rawequal(holder, (self:follow(self.root, path, 1, #path - 1))) then
      error("it is in a copy that is made at each read", 0)
    end
    if value == json.null and State.list_length(holder) then error("a Lua list cannot hold null", 0) end
    rawset(holder, key, json.plain(value))
  end)
  if not ok then return { code = "bad-step", message = "This value cannot be set: " .. tostring(reason) .. "." } end
end

return State
