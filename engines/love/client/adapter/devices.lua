-- The keyboard and mouse that the game sees, which only playbridge moves.
local blame = require("adapter.blame")
local engine = require("adapter.engine")
local loop = require("adapter.loop")

local BUTTONS = { left = 1, right = 2, middle = 3 }

local devices = {}
-- `down` and `polled` hold key names and button numbers.
local now = {}
devices.now = now

function devices.reset()
  now.down, now.polled, now.x, now.y, now.cursor = {}, {}, 0, 0, nil
end

local function poller(native)
  local function is_down(name, ...)
    if type(name) == "table" then return is_down(unpack(name)) end
    if name == nil then return false end
    if not now.polled[name] then
      blame.call("isDown", native, name) -- throws, as the game expects, on a name that LÖVE does not know
      now.polled[name] = true
    end
    return is_down(...) or now.down[name] == true
  end
  return is_down
end

engine.patch("keyboard", function(keyboard, native)
  keyboard.isDown, keyboard.isScancodeDown = poller(native.isDown), poller(native.isScancodeDown)
end)

engine.on_reboot("keyboard", function(keyboard)
  keyboard.setKeyRepeat(false)
  keyboard.setTextInput(true)
end)

-- With no display, SDL has no cursors, and LÖVE throws at any call for one.
local function stand_in_cursors(mouse)
  local function new_cursor(kind)
    local methods = { type = function() return "Cursor" end, getType = function() return kind end,
      typeOf = function(_, name) return name == "Cursor" or name == "Object" end, release = function() return true end }
    local cursor = newproxy(true)
    getmetatable(cursor).__index = methods
    return cursor
  end
  local system = {}
  for kind in string.gmatch("arrow ibeam wait crosshair waitarrow sizenwse sizenesw sizewe sizens sizeall no hand",
    "%a+") do
    system[kind] = new_cursor(kind)
  end
  function mouse.isCursorSupported() return true end
  function mouse.getSystemCursor(kind)
    return system[kind] or blame.throw("Invalid system cursor type '" .. tostring(kind) .. "'")
  end
  function mouse.newCursor(image)
    if type(image) ~= "userdata" or not image:typeOf("ImageData") then
      blame.call("newCursor", engine.native.image.newImageData, image)
    end
    return new_cursor("image")
  end
  function mouse.setCursor(cursor)
    if cursor ~= nil and type(cursor) ~= "userdata" then
      blame.throw("bad argument #1 to 'setCursor' (Cursor expected, got " .. type(cursor) .. ")")
    end
    now.cursor = cursor
  end
  function mouse.getCursor() return now.cursor end
end

engine.patch("mouse", function(mouse, native)
  mouse.isDown = poller(native.isDown)
  if not native.isCursorSupported() then stand_in_cursors(mouse) end
  function mouse.getPosition() return now.x, now.y end
  function mouse.getX() return now.x end
  function mouse.getY() return now.y end
  function mouse.setPosition(x, y) now.x, now.y = blame.number("setPosition", x), blame.number("setPosition", y, 2) end
  function mouse.setX(x) now.x = blame.number("setX", x) end
  function mouse.setY(y) now.y = blame.number("setY", y) end
  -- The real pointer stays the user's.
  for setter, getter in pairs({ setGrabbed = "isGrabbed", setRelativeMode = "getRelativeMode" }) do
    mouse[setter] = function(on)
      now.down[getter] = on
      return true
    end
    mouse[getter] = function() return now.down[getter] == true end
  end
end)

engine.on_reboot("mouse", function(mouse)
  mouse.setVisible(true)
  pcall(mouse.setCursor)
end)

engine.patch("joystick", function(joystick)
  function joystick.getJoysticks() return {} end
  function joystick.getJoystickCount() return 0 end
end)

function devices.key(name, down)
  now.down[name] = down
  if down then loop.deliver("keypressed", name, name, false) else loop.deliver("keyreleased", name, name) end
end

function devices.move(x, y)
  local dx, dy = x - now.x, y - now.y
  now.x, now.y = x, y
  if dx ~= 0 or dy ~= 0 then loop.deliver("mousemoved", x, y, dx, dy, false) end
end

function devices.button(name, down)
  now.down[BUTTONS[name]] = down
  loop.deliver(down and "mousepressed" or "mousereleased", now.x, now.y, BUTTONS[name], false, 1)
end

function devices.text(character)
  loop.deliver("textinput", character)
end

-- A game that hears of releases may keep its own table of held keys, and poll that.
function devices.may_miss_release(device, name)
  local event = device == "key" and "keyreleased" or "mousereleased"
  local handler = love.handlers and rawget(love.handlers, event)
  return loop.is_custom or now.polled[device == "key" and name or BUTTONS[name]] or love[event] ~= nil
    or not handler or debug.getinfo(handler, "S").source ~= debug.getinfo(love.createhandlers, "S").source
end

return devices
