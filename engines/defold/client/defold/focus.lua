-- Who gets input. Lua can neither feed the engine's input stacks nor read them, so this follows the messages that
-- shape them, and hands an action down in the same order.
setfenv(1, require("playbridge.builtins"))
local scripts = require("playbridge.defold.scripts")
local values = require("playbridge.defold.values")

-- `bootstrap` is the key of the collection that the engine starts with.
local focus = {}

-- For each collection: the `stack` of objects with focus, the `scripts` and `proxies` of each object, how many scripts
-- it has, the latest `switches` by enable and disable, and the `proxy` that loaded it.
local worlds, order = {}, {}
-- Proxies that have been told to start their collection, in this frame and the one before.
local starting, started = {}, {}
local switch_count = 0

local function world_of(key)
  if not worlds[key] then
    worlds[key] = { key = key, stack = {}, scripts = {}, proxies = {}, switches = {}, count = 0 }
    order[#order + 1] = worlds[key]
  end
  return worlds[key]
end

local function remove(list, item)
  for index = #list, 1, -1 do
    if list[index] == item then return table.remove(list, index) end
  end
end

local function append(lists, key, item)
  lists[key] = lists[key] or {}
  table.insert(lists[key], item)
end

local function is_enabled(part)
  local switches = world_of(part.world).switches
  local whole, own = switches[part.object] or 0, switches[part.component] or 0
  return (math.abs(whole) > math.abs(own) and whole or own) >= 0
end

-- Whether a script's component is enabled, and so is each proxy above it.
function focus.is_shown(part)
  local proxy = world_of(part.world).proxy
  return is_enabled(part) and (not proxy or focus.is_shown(proxy))
end

function focus.arrived(script)
  local world = world_of(script.world)
  local is_new = world.count == 0 and world.key ~= focus.bootstrap
  local proxy = is_new and (table.remove(started, 1) or table.remove(starting, 1))
  if proxy and proxy.world ~= world.key then world.proxy, proxy.loads = proxy, world end
  world.count = world.count + 1
  append(world.scripts, script.object, script)
end

function focus.left(script)
  local world = world_of(script.world)
  local siblings = world.scripts[script.object]
  remove(siblings, script)
  world.count, world.switches[script.component] = world.count - 1, nil
  if not siblings[1] then
    -- The engine gives the id to a later object.
    world.scripts[script.object], world.proxies[script.object], world.switches[script.object] = nil, nil, nil
    remove(world.stack, script.object)
  end
  if world.count == 0 and world.key ~= focus.bootstrap then
    if world.proxy then world.proxy.loads = nil end
    worlds[world.key] = nil
    remove(order, world)
  end
end

function focus.next_frame()
  if starting[1] or started[1] then started, starting = starting, {} end
end

local function proxy_at(world, object, component)
  for _, proxy in ipairs(world.proxies[object] or {}) do
    if proxy.component == component then return proxy end
  end
end

local function switch(world, key, sign)
  switch_count = switch_count + 1
  world.switches[key] = sign * switch_count
end

local MESSAGES = {}

function MESSAGES.release_input_focus(world, object) remove(world.stack, object) end
function MESSAGES.disable(world, object, component) switch(world, component or object, -1) end

function MESSAGES.acquire_input_focus(world, object)
  remove(world.stack, object)
  table.insert(world.stack, object)
end

function MESSAGES.load(world, object, component)
  if not component then return end
  if not proxy_at(world, object, component) then
    append(world.proxies, object, { world = world.key, object = object, component = component })
  end
  proxy_at(world, object, component).is_started = false
  switch(world, component, -1)
end

MESSAGES.async_load = MESSAGES.load

function MESSAGES.init(world, object, component)
  local proxy = proxy_at(world, object, component)
  if proxy and not proxy.is_started then proxy.is_started, starting[#starting + 1] = true, proxy end
end

function MESSAGES.enable(world, object, component)
  switch(world, component or object, 1)
  MESSAGES.init(world, object, component)
end

local function deliver(world, action_id, action)
  local stack = { unpack(world.stack) }
  for index = #stack, 1, -1 do
    local consumed = false
    for _, script in ipairs({ unpack(world.scripts[stack[index]] or {}) }) do
      local on_input = script.file.callbacks.on_input
      if on_input and (not script.file.is_gui or is_enabled(script)) then
        local copy = {}
        for field, value in next, action do copy[field] = value end
        consumed = scripts.run_as(script.self, on_input, script.self, action_id, copy) == true or consumed
      end
    end
    for _, proxy in ipairs(world.proxies[stack[index]] or {}) do
      consumed = proxy.loads and is_enabled(proxy) and deliver(proxy.loads, action_id, action) or consumed
    end
    if consumed then return true end
  end
  return false
end

function focus.deliver(action_id, action)
  -- A collection that was loaded in some other way than by messages is taken to have focus.
  for index = #order, 1, -1 do
    local world = order[index]
    if not world.proxy and world.key ~= focus.bootstrap and deliver(world, action_id, action) then return end
  end
  deliver(world_of(focus.bootstrap), action_id, action)
end

local function follow(message, receiver)
  local world, object, component = scripts.address(values.url(receiver))
  MESSAGES[message](world_of(world), object, component)
end

-- With `is_seeded`, collections load at once: a background load would end on a different frame in each run.
function focus.install(is_seeded)
  local post, followed = msg.post, {}
  for name in next, MESSAGES do followed[name], followed[hash(name)] = name, name end
  function msg.post(receiver, message_id, ...)
    local message = followed[message_id]
    if not message then return post(receiver, message_id, ...) end
    post(receiver, is_seeded and message == "async_load" and "load" or message_id, ...)
    pcall(follow, message, receiver) -- the render script may post from where no URL resolves
  end
end

return focus
