-- The entries of a table whose keys are tables, as in a set of entities, in an order that no address decides.
setfenv(1, require("playbridge.builtins"))

local MOST_FIELDS = 64

local function is_small(source)
  local count = 0
  for _ in next, source do
    count = count + 1
    if count > MOST_FIELDS then return false end
  end
  return true
end

-- Adds a value's plain parts to `words`, and gives the sum of its numbers, which a rename leaves as it is.
local function weigh(value, name, depth, words)
  local kind, sum = type(value), 0
  if kind == "number" or kind == "string" or kind == "boolean" then
    words[#words + 1] = name .. "=" .. tostring(value)
    -- Whole numbers add up alike in any order.
    return kind == "number" and math.abs(value) < 1e9 and math.floor(value * 1024) or 0
  end
  if kind ~= "table" or depth == 0 or not is_small(value) then return 0 end
  for key, field in next, value do
    local is_named = type(key) == "string" or type(key) == "number"
    if is_named then sum = sum + weigh(field, name .. "." .. key, depth - 1, words) end
  end
  return sum
end

local function comes_first(one, other)
  if one.sum ~= other.sum then return one.sum < other.sum end
  return one.words < other.words
end

-- A list of `{ key, value }` under those names. What a weak table holds is up to the collector, so it has none.
return function(source)
  local metatable, found = debug.getmetatable(source), {}
  if metatable and rawget(metatable, "__mode") then return found end
  for key, value in next, source do
    if type(key) == "table" then
      local words = {}
      local sum = weigh(key, "key", 2, words) + weigh(value, "value", 2, words)
      table.sort(words)
      found[#found + 1] = { sum = sum, words = table.concat(words, " "), entry = { key = key, value = value } }
    end
  end
  table.sort(found, comes_first)
  for index, each in ipairs(found) do found[index] = each.entry end
  return found
end
