-- Knows each running script, and calls into it. No script needs an edit for that: the engine reads a script's callbacks
-- from the globals once its file has run, and a metatable on the globals sees them on their way.
setfenv(1, require("playbridge.builtins"))
local game = require("playbridge.game")

-- `running` holds a { self, file, url, world, object, component } for each instance, oldest first.
-- `files` holds a { path, is_gui, callbacks } for each script file, in the order of loading.
local scripts = { running = {}, files = {} }

local CALLBACKS = { init = true, final = true, update = true, fixed_update = true, late_update = true,
  on_message = true, on_input = true, on_reload = true }
local by_self, shown, hook = {}, {}, {}
local events, instance_key, loading

-- A URL as keys for its collection, its game object and, if it names one, its component.
function scripts.address(url)
  local object = url.path and hash_to_hex(url.path) or ""
  return hash_to_hex(url.socket), object, url.fragment and object .. hash_to_hex(url.fragment)
end

-- `go.*`, `gui.*` and relative URLs act on the instance that the engine keeps in a global, under a private key.
function scripts.find_instance_key(self)
  for key, value in next, _G do
    if rawequal(value, self) and type(key) ~= "string" then instance_key = key end
  end
  if not instance_key then events.warn("This engine hides the running script, so input cannot be given.") end
end

function scripts.can_call()
  return instance_key ~= nil
end

-- The `self` of the script that is running.
function scripts.current()
  return instance_key and rawget(_G, instance_key)
end

local function trace(problem)
  problem = tostring(problem)
  return string.find(problem, "stack traceback:", 1, true) and problem or debug.traceback(problem, 2)
end

-- Calls `work(...)` as if the engine had called it for this instance. Gives its first result.
function scripts.run_as(self, work, ...)
  if not instance_key then return work(...) end
  local before, arguments, count = rawget(_G, instance_key), { ... }, select("#", ...)
  rawset(_G, instance_key, self)
  local ok, result = xpcall(function() return work(unpack(arguments, 1, count)) end, trace)
  rawset(_G, instance_key, before)
  if not ok then error(result, 0) end
  return result
end

local function arrive(self, file)
  if by_self[self] then return end
  local script = { self = self, file = file, url = msg.url(), offers = {} }
  script.world, script.object, script.component = scripts.address(script.url)
  by_self[self], scripts.running[#scripts.running + 1] = script, script
  events.arrived(script)
end

local function leave(self)
  local script = by_self[self]
  if not script then return end
  by_self[self] = nil
  for index = #scripts.running, 1, -1 do
    if scripts.running[index] == script then
      table.remove(scripts.running, index)
      break
    end
  end
  for _, withdraw in next, script.offers do withdraw() end
  events.left(script)
end

local function wrap(file, name, callback)
  if name == "init" then
    return function(self, ...)
      arrive(self, file)
      if callback then return callback(self, ...) end
    end
  elseif name == "final" then
    return function(self)
      local ok, problem = true, nil
      if callback then ok, problem = pcall(scripts.run_as, self, callback, self) end
      leave(self)
      if not ok then error(problem, 0) end
    end
  elseif events.updating and (name == "update" or name == "fixed_update") then
    return function(self, dt)
      if by_self[self] then events.updating(by_self[self], name) end
      return callback(self, dt)
    end
  end
  return callback
end

local function script_path(source)
  local path = string.match(source, "^[@=]?/?(.+%.script)$") or string.match(source, "^[@=]?/?(.+%.gui_script)$")
  return path ~= "playbridge/client.script" and path or nil
end

-- The script file whose top level is running, if there is one.
local function file_being_loaded()
  for level = 3, math.huge do
    local frame = debug.getinfo(level, "S")
    if not frame then return nil end
    local path = frame.what == "main" and script_path(frame.source)
    if path then
      for _, file in ipairs(scripts.files) do
        if file.path == path then return file end
      end
      scripts.files[#scripts.files + 1] = { path = path, is_gui = string.find(path, "gui_script$") ~= nil }
      return scripts.files[#scripts.files]
    end
  end
end

hook.__index = shown

function hook.__newindex(globals, name, value)
  if not CALLBACKS[name] then return rawset(globals, name, value) end
  local file = type(value) == "function" and file_being_loaded()
  if not file then
    -- The engine clears the callbacks when it has taken them.
    shown[name], loading = nil, nil
    return rawset(globals, name, value)
  end
  if file ~= loading then
    loading, file.callbacks = file, {}
    shown.init, shown.final = wrap(file, "init"), wrap(file, "final")
  end
  file.callbacks[name], shown[name] = value, wrap(file, name, value)
end

function scripts.check_hook()
  if hook and (getmetatable(_G) ~= hook or hook.__index ~= shown) then
    hook = nil
    events.warn("The game has its own metatable on _G. Scripts that loaded after it get no input and show no state.")
  end
end

-- What a script exposes or registers runs as that script, and ends with it.
local function bind_to_script(register, offered)
  return function(name, value)
    local script = by_self[scripts.current()]
    if script and type(value) == "function" then
      local unbound = value
      value = function(...) return scripts.run_as(script.self, unbound, ...) end
    end
    register(name, value)
    if not script then return end
    script.offers[offered .. name] = function()
      if rawequal(game[offered][name], value) then register(name, nil) end
    end
  end
end

-- `listeners` are `arrived(script)`, `left(script)`, `warn(text)` and, if wanted, `updating(script, callback)`.
function scripts.install(listeners)
  events = listeners
  local early = {}
  for _, value in next, debug.getregistry() do
    local path = type(value) == "function" and script_path(debug.getinfo(value, "S").source)
    if path and not early[path] then
      early[path] = true
      events.warn(path .. " loaded before the client. Require playbridge.defold.start in its first line.")
    end
  end
  game.expose, game.command = bind_to_script(game.expose, "exposed"), bind_to_script(game.command, "commands")
  if not getmetatable(_G) then setmetatable(_G, hook) end
end

return scripts
