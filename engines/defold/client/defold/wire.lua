-- The host that talks to playbridge itself: it listens, or in an HTML5 build, which cannot, dials.
setfenv(1, require("playbridge.builtins"))
local Client = require("playbridge.client")
local clock = require("playbridge.defold.clock")
local devices = require("playbridge.defold.devices")
local guard = require("playbridge.guard")
local Link = require("playbridge.link")
local menus = require("playbridge.defold.menus")
local outer = require("playbridge.defold.outer")
local outside = require("playbridge.defold.outside")
local scripts = require("playbridge.defold.scripts")
local system = require("playbridge.guard.system")
local world = require("playbridge.defold.world")

local wire = {}

local NATIVE_PORT, HTML5_PORT = 17890, 17891
local DIGITS = {}
for digit in string.gmatch("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", ".") do
  DIGITS[#DIGITS + 1] = digit
end

local function base64(bytes)
  return (string.gsub(bytes, "..?.?", function(group)
    local a, b, c = string.byte(group, 1, 3)
    local bits, digits = a * 65536 + (b or 0) * 256 + (c or 0), ""
    for place = 3, 3 - #group, -1 do digits = digits .. DIGITS[math.floor(bits / 64 ^ place) % 64 + 1] end
    return digits .. string.rep("=", 3 - #group)
  end))
end

local function setting(name)
  return os.getenv("PLAYBRIDGE_" .. string.upper(name)) or sys.get_config_string("playbridge." .. name)
end

-- After five seconds Windows would put a faded copy over a paused game's window, and offer to close it.
local function keep_own_window()
  local ffi = system.is_windows and system.ffi
  if not ffi then return end
  ffi.cdef("void __stdcall DisableProcessWindowsGhosting(void);")
  ffi.load("user32").DisableProcessWindowsGhosting()
end

-- Gives the host, or nil and the reason.
function wire.open()
  if not rawget(_G, "socket") then return nil, "this engine has no LuaSocket" end
  -- A page's only thread cannot be held up, and Lua has no other way to stop the whole engine.
  local can_block = rawget(_G, "html5") == nil
  local port = tonumber(setting("port") or can_block and NATIVE_PORT or HTML5_PORT)
  if not port then return nil, "playbridge.port is not a number" end
  local link, problem = (can_block and Link.listen or Link.dial)(socket, port)
  if not link then
    -- Nobody could play a launched game now, and its exit tells playbridge so at once.
    if setting("launch") then sys.exit(1) end
    return nil, problem
  end

  local seed, is_quitting, has_run = tonumber(setting("seed") or ""), false, false
  local inexact = {}
  local camera = rawget(_G, "screenshot") -- the defold-screenshot extension
  local adapter = setmetatable({ screen = menus.screen, key = devices.key, button = devices.button, move = devices.move,
    text = devices.text, seed = math.randomseed }, { __index = world })

  function adapter.greeting()
    local can_call, capabilities = scripts.can_call(), { "state", "play", "set", "logs", "errors" }
    local function offer(name, holds) capabilities[#capabilities + 1] = holds and name or nil end
    offer("keys", can_call)
    offer("pointer", can_call)
    offer("screen", can_call)
    offer("text", can_call and devices.bound.text[1])
    offer("pause", can_block)
    offer("fixed_dt", can_block and seed and clock.dt)
    offer("seed", seed)
    offer("screenshot", camera and setting("headless") ~= "1")
    return { engine = "defold", capabilities = capabilities, inputs = can_call and devices.bound.actions or nil,
      size = { devices.size() }, dt = seed and clock.dt, inexact = inexact, held_back = guard.held_back }
  end

  function adapter.screenshot(done) done(base64((camera.png()))) end

  if can_block then
    function adapter.quit()
      is_quitting = true
      sys.exit(0)
    end
  end

  local paused = can_block and setting("paused") == "1"
  local client = Client.new(adapter, link,
    { launch = setting("launch"), password = os.getenv("PLAYBRIDGE_PASSWORD"), paused = paused })
  local host = { seed = seed }

  function host.log(level, text) client:log(level, text) end
  function host.close() client:close() end

  -- The outer collection runs frames as fast as it can, so a game that is not paused is kept to real time here.
  local due = 0
  local function keep_real_time()
    local now = link.now()
    due = math.min(math.max(due + outer.dt, now), now + outer.dt)
    if due > now then link.sleep(due - now) end
  end

  function host.before_frame()
    if has_run then client:stepped() end
    has_run = true
    while not is_quitting and not client:advance(can_block and 0.05 or 0) and can_block do end
    if not outer.dt then return end
    outer.hear_real_input(not client.paused and not client.play)
    if not client.paused then keep_real_time() end
  end

  if seed then
    math.randomseed(seed)
    clock.take_over(seed)
  end
  keep_own_window()
  outside.install(function(what)
    for _, known in ipairs(inexact) do
      if known == what then return end
    end
    inexact[#inexact + 1] = what
  end)
  return host
end

return wire
