-- Stands in for the Defold engine, on a build by bob.py: `lua dmengine.lua [--config=k=v ...] BUILD/game.projectc`.
-- Settings under `stand_in` choose what kind of engine it is. Each rule names its source in defold/defold.
package.path = arg[0]:gsub("dmengine%.lua$", "?.lua;") .. package.path
_G.socket = require("socket")
-- The engine is not Lua, so a game that replaces Lua's names does not reach it.
local own = {}
for name, value in pairs(_G) do own[name] = value end
for _, library in ipairs({ "io", "math", "os", "socket", "table" }) do
  own[library] = {}
  for name, value in pairs(_G[library]) do own[library][name] = value end
end
package.loaded.own = setmetatable(own, { __index = _G })
setfenv(1, own)
local files = require("files")
local log = require("log")
local scene = require("scene")
local time_step = require("time_step")
local values = require("values")

local settings, number = files.settings, files.number

values.is_debug = settings["stand_in.variant"] ~= "release"
table.insert(package.loaders, 1, function(name) return files.lua("/" .. name:gsub("%.", "/") .. ".lua") end)

-- log.cpp, engine_service.cpp and profiler_remotery.cpp: each listens if it can, and the engine goes on if not. They
-- bind every address, and these only loopback.
local function serve(name, port)
  local server = tonumber(port) and socket.tcp4()
  if server and server:setoption("reuseaddr", true) and server:bind("127.0.0.1", port) and server:listen() then
    own[name] = server -- kept open
  elseif server then
    log("ERROR", "DLIB", "Unable to create the " .. name)
  end
end
if values.is_debug then
  serve("log server", tonumber(os.getenv("DM_LOG_PORT") or "") or 0)
  serve("engine web-server", tonumber(os.getenv("DM_SERVICE_PORT") or "") or 0)
  log.open_file()
  serve("Remotery profiler", number("profiler.remotery_port", 0))
end

function _G.print(...)
  local parts = {}
  for index = 1, select("#", ...) do parts[index] = tostring((select(index, ...))) end
  log("DEBUG", "SCRIPT", table.concat(parts, "\t"))
end
_G.pprint = _G.print

-- script_sys.cpp
_G.sys = {
  get_config_string = function(name, default) return settings[name] or default end,
  get_config_int = number,
  get_config_number = number,
  get_engine_info = function() return { version = scene.VERSION, is_debug = values.is_debug } end,
  exit = function(code) scene.exit_code = code end,
  load_resource = files.read,
  set_error_handler = function(handler) rawset(debug, "__error_handler", handler) end,
  set_update_frequency = function(frequency) time_step.frequency = frequency end,
  get_save_file = function(_, name) return (os.getenv("DM_SAVE_HOME") or os.getenv("HOME")) .. "/" .. name end,
  open_url = function(url) log("INFO", "STAND_IN", "opened " .. url) end,
  load = function(path) return (loadfile(path) or function() return {} end)() end,
  save = function(path, data)
    local file = assert(io.open(path, "w"))
    for name, value in pairs(data) do file:write(("return { %s = %s }"):format(name, value)) end
    file:close()
  end,
}

-- script_http.cpp. No server is asked.
_G.http = { request = function(url, method, callback, _, _, options)
  log("INFO", "STAND_IN", "sent " .. method .. " " .. url)
  if options and options.path then assert(io.open(options.path, "w")):close() end
  _G.timer.delay(0, false, function(self) callback(self, hash("http_response"), { status = 200 }) end)
end }

local window_listener
_G.window = {
  WINDOW_EVENT_FOCUS_LOST = 0,
  WINDOW_EVENT_RESIZED = 2,
  set_listener = function(listener) window_listener = scene.bind(listener) end,
  get_size = function()
    return number("display.width", 960) * scene.DENSITY, number("display.height", 640) * scene.DENSITY
  end,
}

if settings["stand_in.screenshot"] then
  _G.screenshot = { png = function() return files.read(settings["stand_in.screenshot"]), window.get_size() end }
end

-- script_html5_js.cpp. The page is a program that answers each line of percent-encoded JavaScript with a line. In place
-- of an answer it may ask for a frame, or call the interaction listener.
local page, interaction_listener
local function listen_to_page()
  local line = page:receive() or os.exit(0)
  if line ~= "!interaction" then return line end
  interaction_listener()
  page:send("!done\n")
  return listen_to_page()
end
if settings["stand_in.page"] then
  page = assert(socket.connect("127.0.0.1", number("stand_in.page")))
  page:setoption("tcp-nodelay", true)
  _G.html5 = {
    set_interaction_listener = function(listener) interaction_listener = scene.bind(listener) end,
    run = function(code)
      page:send(code:gsub("[%%\n]", { ["%"] = "%25", ["\n"] = "%0A" }) .. "\n")
      return listen_to_page()
    end,
  }
end

-- engine.cpp, Init and StepFrame. The render script is loaded first, and gets the engine's own dt.
local render = settings["stand_in.render"] and scene.load_script(settings["stand_in.render"])
scene.main = scene.load((settings["bootstrap.main_collection"]:gsub("c$", "")))
scene.start(scene.main)
scene.dispatch()
time_step.start()
while not scene.exit_code do
  if page then
    page:send("!idle\n")
    listen_to_page()
  end
  local dt, remainder = time_step.next()
  if settings["stand_in.person"] then -- who leans on a key, and clicks on other windows
    scene.real_input(scene.main, hash(settings["stand_in.person"]), { value = 1, pressed = true })
    if window_listener then window_listener(window.WINDOW_EVENT_FOCUS_LOST) end
  end
  scene.frame(dt, remainder)
  if render then debug.getregistry()[render.update](nil, dt) end
  if not settings["playbridge.factor"] then socket.sleep(0.001) end -- to spare the processor
end
scene.finish(scene.main)
os.exit(scene.exit_code)
