-- The host that talks to playbridge itself: it listens, or in an HTML5 build, which cannot, dials.
local Client = require("playbridge.client")
local clock = require("playbridge.defold.clock")
local devices = require("playbridge.defold.devices")
local Link = require("playbridge.link")
local menus = require("playbridge.defold.menus")
local scripts = require("playbridge.defold.scripts")
local world = require("playbridge.defold.world")

local wire = {}

local NATIVE_PORT, HTML5_PORT = 17890, 17891
local DIGITS = {}
for digit in ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):gmatch(".") do
  DIGITS[#DIGITS + 1] = digit
end

local function base64(bytes)
  return (bytes:gsub("..?.?", function(group)
    local a, b, c = group:byte(1, 3)
    local bits, digits = a * 65536 + (b or 0) * 256 + (c or 0), ""
    for place = 3, 3 - #group, -1 do digits = digits .. DIGITS[math.floor(bits / 64 ^ place) % 64 + 1] end
    return digits .. ("="):rep(3 - #group)
  end))
end

local function setting(name)
  return os.getenv("PLAYBRIDGE_" .. name:upper()) or sys.get_config_string("playbridge." .. name)
end

local function keep_saves_in(folder)
  function sys.get_save_file(application, name)
    return folder .. "/" .. (application .. "-" .. name):gsub("[/\\]", "-")
  end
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
      size = { devices.size() }, dt = seed and clock.dt }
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
    { launch = setting("launch"), password = setting("password"), paused = paused })
  local host = { seed = seed }

  function host.log(level, text) client:log(level, text) end
  function host.close() client:close() end

  function host.before_frame()
    if has_run then client:stepped() end
    has_run = true
    while not is_quitting and not client:advance(can_block and 0.05 or 0) and can_block do end
  end

  if seed then
    math.randomseed(seed)
    clock.take_over(seed)
  end
  if setting("saves") then keep_saves_in(setting("saves")) end
  return host
end

return wire
