-- The one gamepad that the game can see. It is plugged in at its first use, since some games ignore keys once it is.
local blame = require("adapter.blame")
local engine = require("adapter.engine")
local loop = require("adapter.loop")

-- The names in order, and the number of each.
local function numbered(names)
  local list = {}
  for name in string.gmatch(names, "%S+") do
    table.insert(list, name)
    list[name] = #list
  end
  return list
end

local BUTTONS = numbered("a b x y back guide start leftstick rightstick leftshoulder rightshoulder "
  .. "dpup dpdown dpleft dpright")
local AXES = numbered("leftx lefty rightx righty triggerleft triggerright")

local gamepad = {}
local now = {}
gamepad.now = now

local methods = {}
for name, values in pairs({ type = { "Joystick" }, getName = { "Gamepad" }, getID = { 1, 0 }, getConnectedIndex = { 1 },
  getGUID = { string.rep("0", 32) }, getDeviceInfo = { 0, 0, 0 }, isConnected = { true }, isGamepad = { true },
  getAxisCount = { #AXES }, getButtonCount = { #BUTTONS }, getHatCount = { 0 }, getHat = { "" }, release = { true },
  isVibrationSupported = { false }, setVibration = { false }, getVibration = { 0, 0 },
  getGamepadMappingString = {} }) do
  methods[name] = function() return unpack(values) end
end

local function any_down(is_down, name, ...)
  if type(name) == "table" then return any_down(is_down, unpack(name)) end
  return name ~= nil and (is_down(name) or any_down(is_down, ...))
end

local function number_of(names, name, kind)
  return names[name] or blame.throw("Invalid gamepad " .. kind .. ": " .. tostring(name))
end

local function is_number_down(number) return now.down[number] == true end
local function is_name_down(name) return is_number_down(number_of(BUTTONS, name, "button")) end

function methods.typeOf(_, name) return name == "Joystick" or name == "Object" end
function methods.isDown(_, ...) return any_down(is_number_down, ...) end
function methods.isGamepadDown(_, ...) return any_down(is_name_down, ...) end
function methods.getAxis(_, number) return now.axes[number] or 0 end
function methods.getAxes() return unpack(now.axes) end
function methods.getGamepadAxis(_, name) return now.axes[number_of(AXES, name, "axis")] end

function methods.getGamepadMapping(_, name)
  if AXES[name] then return "axis", AXES[name] end
  return "button", number_of(BUTTONS, name, "button")
end

local pad = newproxy(true)
getmetatable(pad).__index = methods

engine.patch("joystick", function(joystick)
  function joystick.getJoysticks() return { now.plugged and pad or nil } end
  function joystick.getJoystickCount() return now.plugged and 1 or 0 end
end)

function gamepad.reset(plugged)
  now.plugged, now.announced, now.down, now.axes = plugged, false, {}, { 0, 0, 0, 0, 0, 0 }
end

function gamepad.plug_in()
  if now.announced then return end
  now.plugged, now.announced = true, true
  loop.deliver("joystickadded", pad)
end

function gamepad.pad(name, down)
  gamepad.plug_in()
  now.down[BUTTONS[name]] = down
  loop.deliver(down and "gamepadpressed" or "gamepadreleased", pad, name)
  loop.deliver(down and "joystickpressed" or "joystickreleased", pad, BUTTONS[name])
end

function gamepad.axis(name, value)
  gamepad.plug_in()
  now.axes[AXES[name]] = value
  loop.deliver("gamepadaxis", pad, name, value)
  loop.deliver("joystickaxis", pad, AXES[name], value)
end

return gamepad
