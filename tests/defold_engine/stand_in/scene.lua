-- Collections, game objects, scripts and messages.
setfenv(1, require("own"))
local files = require("files")
local log = require("log")
local values = require("values")

local scene = { VERSION = "1.12.0" }

local now = socket.gettime
local INSTANCE = 3700146495
local CALLBACKS = { "init", "final", "update", "fixed_update", "late_update", "on_message", "on_input", "on_reload" }
local registry, loaded, worlds, queue, component_of = debug.getregistry(), {}, {}, {}, {}

local function keep(value)
  registry[#registry + 1] = value
  return #registry
end

local new_self = values.class({
  __index = function(self, name) return registry[component_of[self].data][name] end,
  __newindex = function(self, name, value) registry[component_of[self].data][name] = value end,
  __get_instance_data_table_ref = function(self) return component_of[self].data end,
})

local function current() return assert(component_of[_G[INSTANCE]], "no script is running") end

-- comp_script.cpp and script.cpp: an error is logged, given to the handler, and fails the phase of the frame.
local has_failed = false

local function run(component, callback, ...)
  local arguments, before = { ... }, _G[INSTANCE]
  _G[INSTANCE] = component.self
  local ok, result = xpcall(function() return callback(component.self, unpack(arguments)) end, function(problem)
    local traceback = debug.traceback()
    log("ERROR", "SCRIPT", tostring(problem) .. "\n" .. traceback)
    local handler = rawget(debug, "__error_handler")
    if handler then handler("lua", problem, traceback) end
  end)
  _G[INSTANCE], has_failed = before, has_failed or not ok
  return result
end

local function call(component, name, ...)
  local callback = component.callbacks and registry[component.callbacks[name]]
  return callback and run(component, callback, ...)
end

-- A callback that will run as the script that is running now.
function scene.bind(callback)
  local component = current()
  return function(...) return run(component, callback, ...) end
end

-- Gives each callback's place in the registry.
function scene.load_script(path)
  if not loaded[path] then
    loaded[path] = {}
    files.lua(path)()
    for _, name in ipairs(CALLBACKS) do loaded[path][name] = keep(_G[name] or false) end
    for _, name in ipairs(CALLBACKS) do _G[name] = nil end
  end
  return loaded[path]
end

local function create(world, id, prototype, position)
  local object = { world = world, id = id, position = vmath.vector3(position), components = {} }
  for index, entry in ipairs(files.message(prototype).components) do
    local kind = entry.component:match("%.([%w_]+)$")
    local component = { object = object, id = entry.id, kind = kind, enabled = kind ~= "collectionproxy" }
    component.file = kind ~= "script" and files.message(entry.component) or { script = entry.component }
    if component.file.script then
      component.self, component.data = new_self({}), keep({})
      component.callbacks, component_of[component.self] = scene.load_script(component.file.script), component
    end
    object.components[index] = component
  end
  world.objects[#world.objects + 1], world.objects[id] = object, object
  return object
end

local function components(world, kind)
  local found = {}
  for _, object in ipairs(world.objects) do
    for _, component in ipairs(object.components) do
      if not object.is_gone and (not kind or component.kind == kind) then found[#found + 1] = component end
    end
  end
  return found
end

local function call_all(list, ...)
  for _, component in ipairs(list) do
    if component.enabled or ... == "final" then call(component, ...) end
  end
end

function scene.load(path)
  local collection = files.message(path)
  local world = { name = collection.name, objects = {}, spawned = {}, count = 0, focus = {}, timers = {} }
  worlds[world.name] = world
  table.sort(collection.instances, function(a, b) return a.id < b.id end) -- as bob and the editor do
  for _, instance in ipairs(collection.instances) do create(world, "/" .. instance.id, instance.prototype) end
  return world
end

function scene.start(world)
  if not world.is_started then call_all(components(world), "init") end
  world.is_started = true
end

function scene.finish(world)
  for _, proxy in ipairs(components(world, "collectionproxy")) do
    if proxy.world then scene.finish(proxy.world) end
  end
  call_all(components(world), "final")
  worlds[world.name] = nil
end

local function url_of(component)
  local object = component.object
  return values.url({ socket = hash(object.world.name), path = hash(object.id), fragment = hash(component.id) })
end

local function receive(component, name, letter)
  local function reply(text) queue[#queue + 1] = { to = letter.from, name = text, from = url_of(component) } end
  if name:find("_input_focus$") then
    component.object.world.focus[component.object] = name == "acquire_input_focus" or nil
    return
  end
  if name == "enable" or name == "disable" then component.enabled = name == "enable" or component.kind == "script" end
  if component.kind ~= "collectionproxy" then
    call(component, "on_message", hash(name), letter.body or {}, letter.from)
  elseif name == "async_load" and now() % 1e-3 < 9e-4 then -- a thread takes its own time
    scene.late = letter
  elseif name == "load" or name == "async_load" then
    component.world = scene.load(component.file.collection)
    reply("proxy_loaded")
  elseif name == "init" or name == "enable" then
    scene.start(component.world)
  elseif name == "set_time_step" then
    component.factor = letter.body.factor
  elseif name == "unload" then
    scene.finish(component.world)
    component.world, component.enabled = nil, false
    reply("proxy_unloaded")
  end
end

function scene.dispatch()
  while queue[1] do
    local letter = table.remove(queue, 1)
    local world = worlds[values.text(letter.to.socket)]
    local object = world and world.objects[values.text(letter.to.path)]
    if not object then -- gameobject.cpp, DispatchMessagesFunction
      log("ERROR", "GAMEOBJECT", ("Instance '%s' could not be found when dispatching message '%s'"):format(
        values.text(letter.to.path), letter.name))
      has_failed = true
    end
    for _, component in ipairs(object and object.components or {}) do
      local id = values.text(letter.to.fragment)
      if not id or id == component.id then receive(component, letter.name, letter) end
    end
  end
end

-- gameobject.cpp, DispatchInput, and comp_collection_proxy.cpp: a collection gets input through its proxy's object.
function scene.real_input(world, action_id, action)
  for object in pairs(world.focus) do
    for _, component in ipairs(object.components) do
      if component.world and component.enabled then scene.real_input(component.world, action_id, action) end
      call(component, "on_input", action_id, action)
    end
  end
end

local FIXED_FREQUENCY = files.number("engine.fixed_update_frequency", 60)

-- gameobject.cpp, Update, in 1.12: fixed steps start from the real time that is left over, and a phase that fails skips
-- those after it. comp_collection_proxy.cpp: a proxy multiplies both kinds of step.
local function update(world, dt, scale, remainder)
  local fixed_dt, left_over = scale / FIXED_FREQUENCY, (world.left_over or 0) / scale
  local time = (world.left_over or remainder * scale) + dt
  local steps = math.floor(time / fixed_dt)
  world.left_over, has_failed = time - steps * fixed_dt, false
  for _ = 1, steps do
    call_all(components(world, "script"), "fixed_update", fixed_dt)
    if world == scene.main or world.name == "main" then scene.dispatch() end
    if has_failed then return end
  end
  local has_inner_failed = false
  for _, proxy in ipairs(components(world, "collectionproxy")) do
    local factor = proxy.factor or 1
    if proxy.enabled then update(proxy.world, dt * factor, scale * factor, left_over) end
    has_inner_failed = has_inner_failed or has_failed
  end
  has_failed = has_inner_failed
  local timers = world.timers
  world.timers = {}
  for _, timer in ipairs(timers) do timer() end
  for _, kind in ipairs({ "script", "gui" }) do
    call_all(components(world, kind), "update", dt)
    if world == scene.main or world.name == "main" then scene.dispatch() end
  end
  if not has_failed then call_all(components(world, "script"), "late_update", dt) end
end

function scene.frame(dt, remainder)
  queue[#queue + 1], scene.late = scene.late, nil
  update(scene.main, dt, 1, remainder)
  for _, world in pairs(worlds) do
    while world.spawned[1] do call_all(table.remove(world.spawned, 1).components, "init") end
    for _, object in ipairs(world.objects) do
      if object.is_deleted and not object.is_gone then call_all(object.components, "final") end
      object.is_gone = object.is_deleted
    end
  end
end

_G.msg = {}

function msg.url(text, path)
  local component = component_of[_G[INSTANCE]]
  if not component then return values.url({}) end -- as at a script's top level
  local url = url_of(component)
  if path then url.path, url.fragment = path, nil end
  if not text or text == "#" then return url end
  local socket, id, fragment = text:match("^([^:]*):([^#]*)#?(.*)")
  if not socket then id, fragment = text:match("^([^#]*)#?(.*)") end
  url.socket, url.fragment = hash(socket) or url.socket, fragment ~= "" and hash(fragment) or nil
  if id ~= "" and id ~= "." then url.path = hash(id) end
  return url
end

function msg.post(receiver, name, body)
  local to = type(receiver) == "string" and msg.url(receiver) or receiver
  queue[#queue + 1] = { to = to, name = values.text(hash(name)), body = body, from = url_of(current()) }
end

local function running(kind)
  return current().kind == kind and current() or error("this function needs a " .. kind .. " script", 3)
end

_G.go = {
  get_position = function(id)
    local object = running("script").object
    return vmath.vector3((id and object.world.objects[id] or object).position)
  end,
  set_position = function(position) running("script").object.position = vmath.vector3(position) end,
  delete = function() running("script").object.is_deleted = true end,
  set = function() end,
}

_G.timer = { delay = function(_, _, callback) table.insert(current().object.world.timers, scene.bind(callback)) end }

_G.factory = {
  create = function(name, position)
    local world = running("script").object.world
    for _, component in ipairs(current().object.components) do
      if "#" .. component.id == name then
        world.count = world.count + 1
        table.insert(world.spawned, create(world, "/instance" .. world.count, component.file.prototype, position))
      end
    end
  end,
}

_G.gui = {
  get_tree = function()
    local nodes = {}
    for _, node in ipairs(running("gui").file.nodes) do nodes[hash(node.id)] = node end
    return nodes
  end,
  get_node = function(id) return gui.get_tree()[hash(id)] end,
  get_text = function(node) return running("gui") and node.text end,
  set_text = function(node, text) node.text = running("gui") and text end,
  is_enabled = function(node) return node.enabled ~= "false" end,
  get_screen_position = function(node)
    return vmath.vector3(node.position[1].x, node.position[1].y, 0) * scene.DENSITY
  end,
  pick_node = function(node, x, y)
    local at, size = node.position[1], node.size[1]
    return running("gui") and math.abs(x - at.x) <= size.x / 2 and math.abs(y - at.y) <= size.y / 2
  end,
}

-- Window pixels for each unit of the project's display.
scene.DENSITY = 2

return scene
