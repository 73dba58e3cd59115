-- `pairs` and `next` in an order that is the same in every run. LuaJIT's own depends on addresses and on a hash seed
-- that it draws at each start.
local collector = require("adapter.collector")
local inexact = require("adapter.inexact")
local key_order = require("adapter.key_order")
local KeyQueue = require("adapter.key_queue")

local order = {}

-- Starting a loop takes a pass over the table. One that has cost this many keys in one frame, in loops that were not
-- run to their end, gets a queue.
local MAX_WASTE, SMALL = 100000, 16
local next, rawget, type = next, rawget, type
-- For their complaints about an argument that is no table.
local builtin_pairs, builtin_next = _G.pairs, _G.next
-- By table: its keys in order, the route that `next` is on, and its queue.
local routes, walks, queues
-- By table, for this frame: the keys passed over, whether its last loop is unfinished, and that it has only numbers.
local waste, unfinished, numeric
-- The keys passed over in this frame, in all tables. Most frames are too short to be worth counting by table.
local passed = 0

local function weak(mode)
  return setmetatable({}, { __mode = mode })
end

local function forget_frame()
  waste, unfinished, numeric = weak("k"), weak("k"), weak("k")
end

local function forget_tables()
  routes, walks, queues = weak("kv"), weak("kv"), weak("k")
  forget_frame()
end

function order.reset()
  key_order.reset()
  passed = 0
  forget_tables()
end

local function has_only_numbers(source)
  local count = 0
  for key in next, source do
    if type(key) ~= "number" then return false end
    count = count + 1
  end
  return true, count
end

function order.next_frame()
  key_order.next_frame()
  local was_short = passed <= MAX_WASTE
  passed = 0
  if was_short then return end
  for source in next, numeric do
    if not has_only_numbers(source) then inexact.note("a large list that gains other keys") end
  end
  forget_frame()
end

-- Returns a function that undoes what loops do from now on.
function order.suspend()
  local resume, kept = key_order.suspend(), { queues, waste, unfinished, numeric, passed }
  forget_tables()
  return function()
    resume()
    forget_tables()
    queues, waste, unfinished, numeric, passed = unpack(kept)
  end
end

local function has_cost_too_much(source, count)
  passed = passed + count
  if count <= SMALL or passed <= MAX_WASTE then return false end
  waste[source] = (waste[source] or 0) + count
  return waste[source] > MAX_WASTE
end

-- A table's keys in order, and the place of each. `extra` is a key that may have been removed during a walk.
local function new_route(source, extra)
  local route = { source = source, places = {} }
  for key in next, source do route[#route + 1] = key end
  if type(extra) ~= "nil" and type(rawget(source, extra)) == "nil" then route[#route + 1] = extra end
  key_order.sort(route, source)
  for place = 1, #route do route.places[route[place]] = place end
  return route
end

local function route_of(source)
  local route, count = routes[source], 0
  if route then
    for key in next, source do count = count + (route.places[key] and 1 or math.huge) end
  end
  -- A route with spare keys would visit one that comes back during the loop, but only until the collector drops it.
  if not route or count ~= #route then
    route = new_route(source)
    routes[source] = route
  end
  return route
end

local function follow(route, key)
  for place = type(key) == "nil" and 1 or route.places[key] + 1, #route do
    local value = rawget(route.source, route[place])
    if type(value) ~= "nil" then return route[place], value end
  end
  if passed > MAX_WASTE then unfinished[route.source] = nil end
  return nil
end

local function first_key(source)
  if type(rawget(source, 0)) ~= "nil" then return 0, 0 end
  if type(rawget(source, 1)) ~= "nil" then return 1, 0 end
  key_order.meet(source)
  local first, count = nil, 0
  for key in next, source do
    if count == 0 or key_order.before(key, first) then first = key end
    count = count + 1
  end
  return first, count
end

local function ordered_next(source, key)
  if type(source) ~= "table" then return builtin_next(source) end
  local queue = queues[source]
  if queue and queue:knows(key) then return queue:next(source, key) end
  if type(key) == "nil" then
    collector.before_loop(source)
    local first, count = first_key(source)
    walks[source] = nil
    if has_cost_too_much(source, count) then queues[source] = KeyQueue.new() end
    if type(first) == "nil" then return nil end
    return first, rawget(source, first)
  end
  local route = walks[source]
  if not route or not route.places[key] then
    route = type(rawget(source, key)) == "nil" and new_route(source, key) or route_of(source)
    walks[source] = route
  end
  return follow(route, key)
end

local function ordered_pairs(source)
  if type(source) ~= "table" then return builtin_pairs(source) end
  collector.before_loop(source)
  if passed > MAX_WASTE and numeric[source] then return next, source, nil end
  -- Numbers hash alike in every run.
  local only_numbers, count = has_only_numbers(source)
  if only_numbers then
    if has_cost_too_much(source, count) then numeric[source] = true end
    return next, source, nil
  end
  if queues[source] then return ordered_next, source, nil end
  local route = route_of(source)
  if passed <= MAX_WASTE then
    passed = passed + #route
  elseif #route > SMALL then
    if unfinished[source] and has_cost_too_much(source, #route) then queues[source] = KeyQueue.new() end
    unfinished[source] = true
  end
  return follow, route, nil
end

function order.install()
  _G.pairs, _G.next = ordered_pairs, ordered_next
end

return order
