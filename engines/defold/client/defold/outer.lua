-- In a launch, the engine starts with a collection of playbridge's, and runs the game through a proxy that multiplies
-- time. That gives a fixed step at any speed. This starts the proxy, and hides the arrangement from the game.
-- luacheck: globals window
setfenv(1, require("playbridge.builtins"))
local outer = {}

local config_string, post = sys.get_config_string, msg.post
local FREQUENCY = tonumber(config_string("playbridge.frequency", ""))
local FACTOR = sys.get_config_int("playbridge.factor", 1)
local PROXIES = { "playbridge_outer:/outer#first", "playbridge_outer:/outer#game" }
local set_render_enabled = sys.set_render_enabled or function() end -- from 1.12

-- Seconds in a frame, or nil if the engine was started in some other way.
outer.dt = FREQUENCY and 1 / FREQUENCY

local function post_to_proxies(...)
  for _, proxy in ipairs(PROXIES) do post(proxy, ...) end
end

-- The engine's first frame has no set length, so the game is initialised before it and enabled after it.
function outer.load()
  post_to_proxies("load")
  post_to_proxies("init")
  post_to_proxies("set_time_step", { factor = FACTOR, mode = 0 })
  set_render_enabled(false)
end

function outer.enable()
  post_to_proxies("enable")
end

local has_begun, is_heard = false, false

function outer.begin_frame()
  if not has_begun then set_render_enabled(true) end
  has_begun = true
end

-- Real keys reach the game only while the outer object has focus.
function outer.hear_real_input(hears)
  if hears ~= is_heard then
    post("playbridge_outer:/outer", hears and "acquire_input_focus" or "release_input_focus")
  end
  is_heard = hears
end

local function show_own_settings()
  for _, name in ipairs({ "get_config", "get_config_string", "get_config_int", "get_config_number" }) do
    local get = sys[name]
    sys[name] = get and function(key, ...)
      local own = type(key) == "string" and "playbridge.own_" .. string.gsub(key, "%.", "_")
      return get(own and config_string(own) and own or key, ...)
    end
  end
end

-- A frame cap would be multiplied too, and an engine that is throttled waits for real input.
local function keep_pace()
  local function ignore() end
  sys.set_update_frequency, sys.set_vsync_swap_interval = ignore, ignore
  sys.set_engine_throttle = sys.set_engine_throttle and ignore
  local ignored = {}
  for _, name in ipairs({ "set_update_frequency", "set_vsync" }) do ignored[name], ignored[hash(name)] = true, true end
  local send = msg.post
  function msg.post(receiver, message_id, ...)
    if ignored[message_id] and string.find(tostring(receiver), "@system:", 1, true) then return end
    return send(receiver, message_id, ...)
  end
end

-- The render script is outside every collection. The engine keeps its callbacks in the registry.
local function multiply_render_time()
  local registry = debug.getregistry()
  for key, callback in next, registry do
    if type(callback) == "function" and string.find(debug.getinfo(callback, "S").source, "%.render_script$") then
      registry[key] = function(self, dt, ...) return callback(self, type(dt) == "number" and dt * FACTOR or dt, ...) end
    end
  end
end

-- Games pause when their window loses focus, which is no part of a run.
local function hide_focus_changes()
  local set_listener = window.set_listener
  function window.set_listener(listener)
    if type(listener) ~= "function" then return set_listener(listener) end
    set_listener(function(self, event, ...)
      if is_heard or event == window.WINDOW_EVENT_RESIZED then return listener(self, event, ...) end
    end)
  end
end

function outer.install()
  show_own_settings()
  keep_pace()
  multiply_render_time()
  hide_focus_changes()
end

return outer
