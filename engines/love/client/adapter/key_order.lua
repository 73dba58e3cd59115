-- An order for table keys that is the same in every run.
--
-- Indexes come first, then other numbers, strings, booleans and objects. Objects go by when they were first met as a
-- key, those met together by their contents, and those with equal contents by where else the game keeps them.
local Checkpoint = require("adapter.checkpoint")
local inexact = require("adapter.inexact")
local loop = require("adapter.loop")

local key_order = {}

local RANKS = { number = 2, string = 3, boolean = 4 }
local INDEX, OBJECT = 1, 5
-- How many values may be searched to tell equal objects apart: at first, and then for each frame.
local SEARCH_BUDGET, SEARCH_PER_FRAME = 1000000, 2000
local next, rawget, type = next, rawget, type
local serials, last_serial, budget

function key_order.reset()
  serials, last_serial, budget = setmetatable({}, { __mode = "k" }), 0, SEARCH_BUDGET
end

function key_order.next_frame()
  budget = budget + SEARCH_PER_FRAME
end

-- Returns a function that forgets the objects met from now on.
function key_order.suspend()
  local mark, left = last_serial, budget
  return function()
    for object, serial in next, serials do
      if serial > mark then serials[object] = nil end
    end
    last_serial, budget = mark, left
  end
end

local function rank(key)
  if type(key) == "number" and key >= 0 and key % 1 == 0 then return INDEX end
  return RANKS[type(key)] or OBJECT
end

-- Objects must have been met.
local function before(a, b)
  local left, right = rank(a), rank(b)
  if left ~= right then return left < right end
  if left == OBJECT then return serials[a] < serials[b] end
  if left == RANKS.boolean then return b and not a end
  return a < b
end
key_order.before = before

local function describe(value, depth)
  if RANKS[type(value)] then return tostring(value) end
  if type(value) == "userdata" and depth > 0 then
    local placed, x, y = pcall(function() return (value.getBody and value:getBody() or value):getPosition() end)
    if placed then return tostring(x) .. "," .. tostring(y) end
  end
  if type(value) == "function" then return tostring(debug.getinfo(value, "S").linedefined) end
  if type(value) ~= "table" or depth == 0 then return type(value) end
  local parts = {}
  for key, item in next, value do
    if #parts == 64 then return "large" end
    parts[#parts + 1] = describe(key, 0) .. "=" .. describe(item, depth - 1)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

-- Calls `visit(child)` for what a table or a function of the game holds, in a fixed order.
local function each_child(value, visit)
  if type(value) == "function" and Checkpoint.source_of(value) then
    for index = 1, debug.getinfo(value, "u").nups do visit((select(2, debug.getupvalue(value, index)))) end
  elseif type(value) == "table" then
    local keys = {}
    for key in next, value do
      if RANKS[type(key)] or serials[key] then keys[#keys + 1] = key end
    end
    table.sort(keys, before)
    for _, key in ipairs(keys) do
      visit(key)
      visit(rawget(value, key))
    end
  end
end

-- Searches breadth first from `roots`, and calls `visit(value, is_new)` until that returns true or the budget is spent.
local function search(roots, visit)
  local seen, is_done = {}, false
  local function reach(value)
    budget = budget - 1
    local is_new = not RANKS[type(value)] and type(value) ~= "nil" and not seen[value]
    if is_new then seen[value], roots[#roots + 1] = true, value end
    is_done = visit(value, is_new) or is_done
  end
  for _, value in ipairs(roots) do
    if is_done then return end
    if budget < 0 then return inexact.note("many table keys with equal contents") end
    each_child(value, reach)
  end
end

-- Adds to the looks of objects that have the same. Those that stay alike are so in every way that a loop could show.
local function tell_apart(twins, source, looks)
  local is_twin, left = {}, #twins
  for _, twin in ipairs(twins) do is_twin[twin] = true end
  search({ { _G, loop.iterate } }, function(value, is_new)
    if not is_new or not is_twin[value] then return false end
    looks[value], is_twin[value], left = string.format("%s\0%09d", looks[value], #twins - left), nil, left - 1
    return left == 0
  end)
  for twin in next, left > 1 and is_twin or {} do
    local parts = { looks[twin], "\1" }
    search({ { twin, rawget(source, twin) } }, function(value)
      parts[#parts + 1] = describe(value, type(value) == "userdata" and 1 or 0)
      return #parts > 1000
    end)
    looks[twin] = table.concat(parts, ",")
  end
end

-- Gives the objects among a table's keys their places.
function key_order.meet(source)
  local new
  for key in next, source do
    if not RANKS[type(key)] and not serials[key] then
      new = new or {}
      new[#new + 1] = key
    end
  end
  if not new then return end
  if #new > 1 then
    local looks, counts, twins = {}, {}, {}
    for _, key in ipairs(new) do
      local look = describe(key, 2) .. describe(rawget(source, key), 2)
      looks[key], counts[look] = look, (counts[look] or 0) + 1
    end
    for _, key in ipairs(new) do
      if counts[looks[key]] > 1 then twins[#twins + 1] = key end
    end
    if #twins > 0 then tell_apart(twins, source, looks) end
    table.sort(new, function(a, b) return looks[a] < looks[b] end)
  end
  for _, key in ipairs(new) do
    last_serial = last_serial + 1
    serials[key] = last_serial
  end
end

-- Sorts some keys of a table.
function key_order.sort(keys, source)
  local only_strings = true
  for index = 1, #keys do only_strings = only_strings and type(keys[index]) == "string" end
  if not only_strings then key_order.meet(source) end
  table.sort(keys, not only_strings and before or nil)
end

return key_order
