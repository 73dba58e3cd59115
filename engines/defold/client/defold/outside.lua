-- Sends the engine's own ways out of a launched game through the guard, which covers Lua's.
-- luacheck: read_globals timer
setfenv(1, require("playbridge.builtins"))
local files = require("playbridge.guard.files")
local guard = require("playbridge.guard")
local network = require("playbridge.guard.network")

local outside = {}

local function for_writing(path)
  local target, problem = files.for_writing(path)
  return target or error(problem, 0)
end

-- Gives `library[name]` another path as its first argument.
local function redirect(library, name, place)
  local original = library and library[name]
  if not original then return end
  library[name] = function(path, ...) return original(type(path) == "string" and place(path) or path, ...) end
end

local function guard_files(saves)
  function sys.get_save_file(application, name)
    return saves .. "/" .. string.gsub(application .. "-" .. name, "[/\\]", "-")
  end
  redirect(sys, "save", for_writing)
  for _, name in ipairs({ "load", "exists", "load_buffer", "load_buffer_async" }) do
    redirect(sys, name, files.for_reading)
  end
  local crash = rawget(_G, "crash")
  if crash then crash.set_file_path(saves .. "/_crash") end
  redirect(crash, "set_file_path", for_writing)
  local post, START_RECORD = msg.post, hash("start_record")
  function msg.post(receiver, message_id, ...)
    local is_recording = message_id == "start_record" or message_id == START_RECORD
    if not is_recording or not string.find(tostring(receiver), "@system:", 1, true) then
      return post(receiver, message_id, ...)
    end
    guard.hold("record " .. tostring((...) and (...).file_name))
  end
end

-- As a server would, in a later frame and to the script that asked.
local function answer_later(callback, ...)
  local arguments = { ... }
  if callback then timer.delay(0, false, function(self) callback(self, unpack(arguments)) end) end
end

local function guard_http(http, on_inexact)
  -- The engine goes on using the text of a path without holding it.
  local request, paths = http.request, {} -- luacheck: ignore 241
  function http.request(url, method, callback, headers, data, options)
    if type(url) == "string" and type(method) == "string" and not network.permit(method, url) then
      return answer_later(callback, hash("http_response"), { status = 503, response = "", headers = {}, url = url })
    end
    on_inexact("the network")
    local path = type(options) == "table" and options.path
    if not path then return request(url, method, callback, headers, data, options) end
    local redirected = {}
    for name, value in next, options do redirected[name] = value end
    redirected.path = for_writing(path)
    paths[redirected.path] = true
    return request(url, method, callback, headers, data, redirected)
  end
end

-- Two much used extensions: defold-websocket and defold-clipboard.
local function guard_extensions(websocket, clipboard, on_inexact)
  if websocket then
    local connect, unconnected = websocket.connect, setmetatable({}, { __mode = "k" })
    function websocket.connect(url, parameters, callback)
      if network.permit("CONNECT", url) then
        on_inexact("the network")
        return connect(url, parameters, callback)
      end
      local connection = newproxy()
      unconnected[connection] = true
      answer_later(callback, connection, { event = websocket.EVENT_ERROR, message = "503 Service Unavailable" })
      return connection
    end
    for _, name in ipairs({ "send", "disconnect" }) do
      local original = websocket[name]
      websocket[name] = function(connection, ...)
        if not unconnected[connection] then return original(connection, ...) end
      end
    end
  end
  if clipboard then
    local copied = ""
    function clipboard.copy(text) copied = text end
    function clipboard.paste() return copied end
  end
end

-- A sound ends in real time, however fast the frames go.
local function watch_sounds(sound, on_inexact)
  local play = sound.play
  function sound.play(...)
    if type((select(3, ...))) == "function" then on_inexact("a sound's callback") end
    return play(...)
  end
end

-- Drivers for graphics and sound write to devices, and keep caches of compiled shaders.
local function confine()
  local cache = os.getenv("XDG_CACHE_HOME") or (os.getenv("HOME") or "") .. "/.cache"
  guard.confine({ "/dev", "/proc", cache .. "/mesa_shader_cache", cache .. "/mesa_shader_cache_db", cache .. "/nvidia",
    os.getenv("XDG_RUNTIME_DIR") })
end

-- `on_inexact(what)` is told of each use of something that differs between runs.
function outside.install(on_inexact)
  if not os.getenv("PLAYBRIDGE_SCRATCH") then return end
  guard.install({ socket = socket, on_inexact = on_inexact })
  guard_files(os.getenv("PLAYBRIDGE_SAVES"))
  if rawget(_G, "http") then guard_http(_G.http, on_inexact) end
  guard_extensions(rawget(_G, "websocket"), rawget(_G, "clipboard"), on_inexact)
  if rawget(_G, "sound") then watch_sounds(_G.sound, on_inexact) end
  function sys.open_url(url)
    guard.hold("open " .. url)
    return true
  end
  confine()
end

return outside
