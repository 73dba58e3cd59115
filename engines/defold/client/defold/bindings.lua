-- The game's input binding, read from the compiled file that the engine itself uses, so it is never out of date.
setfenv(1, require("playbridge.builtins"))
local bindings = {}

-- The standard key names by their number in the engine's input_ddf.proto. A run of names starts at each index.
local KEY_RUNS = {
  [0] = "space", [6] = "'", [11] = ", - . / 0 1 2 3 4 5 6 7 8 9", [26] = ";", [28] = "=",
  [32] = "a b c d e f g h i j k l m n o p q r s t u v w x y z [ \\ ]", [63] = "`",
  [68] = "escape f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 up down left right lshift rshift lctrl rctrl lalt ralt tab",
  [92] = "return backspace insert delete pageup pagedown home end kp0 kp1 kp2 kp3 kp4 kp5 kp6 kp7 kp8 kp9",
  [116] = "kpenter", [118] = "capslock", [121] = "lgui rgui",
}
local KEYS = {}
for number, run in next, KEY_RUNS do
  for name in string.gmatch(run, "%S+") do KEYS[number], number = name, number + 1 end
end
-- MOUSE_BUTTON_1 to 3 are the engine's other names for left, right and middle.
local BUTTONS = { [2] = "left", [3] = "middle", [4] = "right", [5] = "left", [6] = "right", [7] = "middle" }
local KEY, MOUSE, GAMEPAD, TEXT = 1, 2, 3, 5

-- Iterates over the numbers and values of a protobuf message whose fields are all integers or bytes.
local function fields(bytes)
  local position = 1
  local function varint()
    local value, scale = 0, 1
    repeat
      local byte = string.byte(bytes, position)
      value, scale, position = value + byte % 128 * scale, scale * 128, position + 1
    until byte < 128
    return value
  end
  return function()
    if position > #bytes then return nil end
    local tag, value = varint(), varint()
    if tag % 8 == 2 then value, position = string.sub(bytes, position, position + value - 1), position + value end
    return math.floor(tag / 8), value
  end
end

local function add(lists, name, action)
  if not name then return end
  lists[name] = lists[name] or {}
  table.insert(lists[name], action)
end

-- `actions` lists all that can be pressed, `is_action` is the set of them, and `is_pointing` those of the mouse.
-- `key` and `button` give the actions of each by its name, and `text` lists those of typing.
function bindings.read()
  local bound = { actions = {}, is_action = {}, is_pointing = {}, key = {}, button = {}, text = {} }
  local path = sys.get_config_string("input.game_binding", "/input/game.input_bindingc")
  for kind, bytes in fields(sys.load_resource(path) or "") do
    local trigger = { 0, "" }
    for number, value in fields(bytes) do trigger[number] = value end
    local input, action = trigger[1], trigger[2]
    if kind == KEY then add(bound.key, KEYS[input], action) end
    if kind == MOUSE then add(bound.button, BUTTONS[input], action) end
    if kind == MOUSE then bound.is_pointing[action] = true end
    if kind == TEXT and input == 0 then table.insert(bound.text, action) end
    if kind <= GAMEPAD and action ~= "" and not bound.is_action[action] then
      bound.is_action[action], bound.actions[#bound.actions + 1] = true, action
    end
  end
  return bound
end

return bindings
