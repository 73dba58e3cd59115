-- Keys, pointer and text, as the actions that the engine would make of them.
setfenv(1, require("playbridge.builtins"))
local bindings = require("playbridge.defold.bindings")
local clock = require("playbridge.defold.clock")
local focus = require("playbridge.defold.focus")

local devices = {}

local WIDTH, HEIGHT = sys.get_config_int("display.width", 960), sys.get_config_int("display.height", 640)
local REPEAT_DELAY = sys.get_config_number("input.repeat_delay", 0.5)
local REPEAT_INTERVAL = sys.get_config_number("input.repeat_interval", 0.2)

-- Each action that is down, in the order of pressing: its `name`, how many `holders` it has, and when it `repeats`.
local held = {}
local pointer = { x = 0, y = 0, screen_x = 0, screen_y = 0 }

function devices.install()
  devices.bound = bindings.read()
end

-- The window in pointer units, which are as wide as the project's display whatever the screen's density.
function devices.size()
  local width, height = window.get_size()
  return WIDTH, width > 0 and math.floor(height * WIDTH / width + 0.5) or HEIGHT
end

-- Where a pixel of the window, counted from the bottom left, is in pointer units.
function devices.place(screen_x, screen_y)
  local width, height = window.get_size()
  return screen_x * WIDTH / width, (height - screen_y) * WIDTH / width
end

-- Only movement and the mouse's own actions say where the pointer is.
local function send(name, action, is_pointing)
  if is_pointing then
    for field, value in next, pointer do action[field] = value end
    for _, field in ipairs({ "dx", "dy", "screen_dx", "screen_dy" }) do action[field] = action[field] or 0 end
  end
  focus.deliver(name and hash(name), action)
end

local function change(name, down, is_pointing)
  local index = 1
  while held[index] and held[index].name ~= name do index = index + 1 end
  local action = held[index] or { name = name, holders = 0, is_new = true, repeats = clock.elapsed + REPEAT_DELAY }
  held[index], action.holders, action.is_pointing = action, action.holders + (down and 1 or -1), is_pointing
  if action.holders <= 0 then table.remove(held, index) end
  if action.holders == (down and 1 or 0) then
    send(name, { value = down and 1 or 0, pressed = down, released = not down, repeated = down }, is_pointing)
  end
end

-- An error in one handler must not leave the other actions of the same key as they were.
local function change_all(names, down, is_pointing)
  local failure
  for _, name in ipairs(names or {}) do
    local ok, problem = pcall(change, name, down, is_pointing)
    failure = failure or not ok and problem
  end
  if failure then error(failure, 0) end
end

function devices.key(name, down)
  local bound = devices.bound
  change_all(bound.is_action[name] and { name } or bound.key[name], down, bound.is_pointing[name])
end

function devices.button(name, down)
  change_all(devices.bound.button[name], down, true)
end

function devices.move(x, y)
  local width, height = window.get_size()
  local screen_x, screen_y = x * width / WIDTH, height - y * width / WIDTH
  local from = pointer
  pointer = { x = x, y = screen_y * HEIGHT / height, screen_x = screen_x, screen_y = screen_y }
  send(nil, { dx = pointer.x - from.x, dy = pointer.y - from.y, screen_dx = screen_x - from.screen_x,
    screen_dy = screen_y - from.screen_y }, true)
end

function devices.text(character)
  for _, name in ipairs(devices.bound.text) do send(name, { text = character }) end
end

-- The engine reports a held action in every frame. The press itself stands for the first of them.
function devices.repeat_held()
  for _, action in ipairs(held) do
    local repeated = clock.elapsed >= action.repeats
    if repeated then action.repeats = action.repeats + REPEAT_INTERVAL end
    if action.is_new then
      action.is_new = false
    else
      send(action.name, { value = 1, pressed = false, released = false, repeated = repeated }, action.is_pointing)
    end
  end
end

return devices
