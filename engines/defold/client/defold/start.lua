-- Starts the client as this module loads, which is before the game's scripts do, and gives client.script its callbacks.
setfenv(1, require("playbridge.builtins"))
local clock = require("playbridge.defold.clock")
local devices = require("playbridge.defold.devices")
local engine_log = require("playbridge.defold.engine_log")
local focus = require("playbridge.defold.focus")
local outer = require("playbridge.defold.outer")
local page = require("playbridge.defold.page")
local report = require("playbridge.defold.report")
local scripts = require("playbridge.defold.scripts")
local wire = require("playbridge.defold.wire")
local world = require("playbridge.defold.world")

local engine = sys.get_engine_info()
if not engine.is_debug and sys.get_config_int("playbridge.release", 0) ~= 1 then return false end

-- A host is whatever connects the game to playbridge. It has `log`, `before_frame` and `close`, and may have `seed` and
-- `init`.
local host, problem = page.open()
if not host then host, problem = wire.open() end
if not host then
  print("playbridge is off: " .. problem)
  return false
end

local major, minor = string.match(engine.version, "(%d+)%.(%d+)")
-- 1.12 moved fixed updates to the start of the frame.
local IS_NEW_ORDER = major * 1000 + minor >= 1012
local FIXED_FREQUENCY = sys.get_config_int("engine.fixed_update_frequency", 60)
local CAP = sys.get_config_int("display.update_frequency", 0)
local LONGEST_FRAME = math.max(sys.get_config_number("engine.max_time_step", 0.5), CAP > 0 and 1 / CAP or 0)

local self_of_client, between_frames, fixed_steps, last_dt = nil, true, 0, 0

local function begin_frame()
  if not between_frames or not self_of_client then return end
  between_frames = false
  engine_log.pass_on()
  scripts.run_as(self_of_client, host.before_frame)
  local ok, failure = pcall(devices.repeat_held)
  if not ok then host.log("uncaught", failure) end
end

local function end_frame(dt)
  between_frames, fixed_steps = true, 0
  clock.pass(dt)
  focus.next_frame()
  scripts.check_hook()
end

local function close()
  engine_log.pass_on()
  host.close()
end

-- What this script does, by its component's id. The game's main collection has `client`; a launch adds the others.
local client, first, around = {}, {}, {}
local ROLES = { [hash("first")] = first, [hash("outer")] = around }

function client.init(self)
  self_of_client = self
  focus.bootstrap = scripts.address(msg.url())
  scripts.find_instance_key(self)
  if host.init then host.init() end
end

-- With no outer collection, nothing marks the start of a frame, and proxies are updated before the main collection,
-- where this script is first. So a frame starts at the first of these calls to follow this script's update.
local function before_update(script, callback)
  if callback == "fixed_update" and IS_NEW_ORDER or script.world ~= focus.bootstrap then begin_frame() end
end

if not outer.dt then
  client.final = close

  function client.fixed_update(_, dt)
    if not IS_NEW_ORDER then return end
    -- In 1.12 an error in a fixed update skips the rest of the frame. Only the number of steps tells that it has ended.
    if fixed_steps >= math.max(LONGEST_FRAME, last_dt) * FIXED_FREQUENCY - 0.01 then end_frame(dt) end
    fixed_steps = fixed_steps + 1
    begin_frame()
  end

  function client.update(_, dt)
    begin_frame()
    last_dt = dt
    end_frame(dt)
  end
end

function first.update(_, dt)
  outer.begin_frame()
  begin_frame()
  end_frame(dt)
end

around.init, around.final = outer.load, close

function around.update()
  around.update = nil
  -- The engine has said why the game's collection did not load.
  if self_of_client then outer.enable() else sys.exit(1) end
end

local start, role_of = {}, {}
for _, callback in ipairs({ "init", "final", "update", "fixed_update" }) do
  start[callback] = function(self, dt)
    role_of[self] = role_of[self] or ROLES[msg.url().fragment] or client
    if role_of[self][callback] then role_of[self][callback](self, dt) end
  end
end

world.install()
report.install(host.log)
devices.install()
if outer.dt then outer.install() end
focus.install(host.seed ~= nil)
scripts.install({ arrived = focus.arrived, left = focus.left, updating = not outer.dt and before_update or nil,
  warn = report.warn })
return start
