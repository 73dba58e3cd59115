-- The keyboard, mouse and touch screen that the game sees, which only playbridge moves.
local blame = require("adapter.blame")
local clock = require("adapter.clock")
local engine = require("adapter.engine")
local loop = require("adapter.loop")

local BUTTONS = { left = 1, right = 2, middle = 3 }
-- In frames: how soon a click counts on from the last, and when and how often a held key repeats.
local CLICK_FRAMES, REPEAT_AFTER, REPEAT_EVERY = 30, 30, 2
local CLICK_DISTANCE = 4
local MODIFIERS = { shift = true, ctrl = true, alt = true, gui = true }
-- LÖVE names a touch by a light userdata, and this is the one way to get such a value in Lua.
local FINGER = debug.upvalueid(function() return BUTTONS end, 1)

local devices = {
  -- Set by the host: whether keys must not repeat, nor clicks count up.
  is_plain = nil,
}
-- `down` and `polled` hold key names and button numbers.
local now = {}
devices.now = now

function devices.reset()
  now.down, now.polled, now.x, now.y, now.cursor = {}, {}, 0, 0, nil
  now.clicks, now.finger, now.repeating = {}, { x = 0, y = 0 }, nil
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

engine.patch("touch", function(touch)
  local function finger(id)
    return now.finger.down and id == FINGER and now.finger or blame.throw("Invalid active touch ID")
  end
  function touch.getTouches() return { now.finger.down and FINGER or nil } end
  function touch.getPosition(id) return finger(id).x, now.finger.y end
  function touch.getPressure(id) return finger(id) and 1 end
end)

function devices.key(name, down)
  now.down[name] = down
  if down and not MODIFIERS[string.sub(name, 2)] then
    now.repeating = { name = name, due = clock.time.frames + REPEAT_AFTER }
  elseif now.repeating and now.repeating.name == name then
    now.repeating = nil
  end
  if down then loop.deliver("keypressed", name, name, false) else loop.deliver("keyreleased", name, name) end
end

function devices.next_frame()
  local key = now.repeating
  if not key or clock.time.frames <= key.due then return end
  key.due = key.due + REPEAT_EVERY
  local keyboard = engine.native.keyboard
  if keyboard and keyboard.hasKeyRepeat() and not devices.is_plain() then
    loop.deliver("keypressed", key.name, key.name, true)
  end
end

local function move_mouse(x, y, is_touch)
  local dx, dy = x - now.x, y - now.y
  now.x, now.y = x, y
  if dx ~= 0 or dy ~= 0 then loop.deliver("mousemoved", x, y, dx, dy, is_touch) end
end

local function change_button(button, down, is_touch)
  local last = now.clicks[button]
  if down then
    local follows = last and clock.time.frames - last.frame <= CLICK_FRAMES and not devices.is_plain()
      and math.max(math.abs(now.x - last.x), math.abs(now.y - last.y)) <= CLICK_DISTANCE
    last = { x = now.x, y = now.y, frame = clock.time.frames, count = follows and last.count + 1 or 1 }
  end
  now.down[button], now.clicks[button] = down, last
  loop.deliver(down and "mousepressed" or "mousereleased", now.x, now.y, button, is_touch, last and last.count or 1)
end

function devices.move(x, y) move_mouse(x, y, false) end
function devices.button(name, down) change_button(BUTTONS[name], down, false) end
function devices.wheel(notches) loop.deliver("wheelmoved", 0, notches) end

-- A finger also works the mouse, as SDL has it.
function devices.move_finger(x, y)
  local finger = now.finger
  local dx, dy = x - finger.x, y - finger.y
  finger.x, finger.y = x, y
  if not finger.down or dx == 0 and dy == 0 then return end
  move_mouse(x, y, true)
  loop.deliver("touchmoved", FINGER, x, y, dx, dy, 1)
end

function devices.finger(_, down)
  local finger = now.finger
  finger.down = down
  move_mouse(finger.x, finger.y, true)
  change_button(BUTTONS.left, down, true)
  loop.deliver(down and "touchpressed" or "touchreleased", FINGER, finger.x, finger.y, 0, 0, 1)
end

function devices.text(character)
  loop.deliver("textinput", character)
end

-- A game that hears of releases may keep its own table of held keys, and poll that.
function devices.may_miss_release(device, name)
  if device ~= "key" and device ~= "button" then return true end
  local event = device == "key" and "keyreleased" or "mousereleased"
  local handler = love.handlers and rawget(love.handlers, event)
  return loop.is_custom or now.polled[device == "key" and name or BUTTONS[name]] or love[event] ~= nil
    or not handler or debug.getinfo(handler, "S").source ~= debug.getinfo(love.createhandlers, "S").source
end

return devices
