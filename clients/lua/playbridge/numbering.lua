-- How the whole-number keys of each table are written in paths.
--
-- A list counts from 0, and any other table by Lua's own keys. But a table of units by id is a list only until one
-- dies, and `units[2]` must not then come to name another. So a table keeps the numbering that it was first seen with,
-- and passes it on to a table that takes its place.
setfenv(1, require("playbridge.builtins"))

local numbering = {
  -- Version 1 playtests were recorded with each table numbered by what it held at that moment.
  is_version_1 = false,
}

local type = type
local shifts, places

function numbering.reset()
  shifts, places = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
  numbering.is_version_1 = false
end
numbering.reset()

-- What to add to a number in a path to get this table's key. `natural` is the answer that its contents suggest.
function numbering.shift(source, natural)
  if numbering.is_version_1 then return natural or 0 end
  if not shifts[source] and natural then shifts[source] = natural end
  return shifts[source] or 0
end

-- Call before reading the table that `holder` has under `key`.
function numbering.inherit(holder, key, source)
  local known = places[holder]
  if known and known[key] and not shifts[source] then shifts[source] = known[key] end
end

-- Call after. Only a name counts as a place, since the items of a list move along it.
function numbering.note(holder, key, source)
  if not shifts[source] or type(key) ~= "string" then return end
  places[holder] = places[holder] or {}
  places[holder][key] = shifts[source]
end

return numbering
