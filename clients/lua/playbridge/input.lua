-- Which keys and buttons are down, so that each change reaches the game once and all can be released.
setfenv(1, require("playbridge.builtins"))
local Input = {}
Input.__index = Input

function Input.new(adapter)
  return setmetatable({ adapter = adapter, down = {}, axes = {}, released = {} }, Input)
end

local BUTTONS = { ["mouse.left"] = "left", ["mouse.right"] = "right", ["mouse.middle"] = "middle" }

-- The adapter's function for this name, and the name in its terms.
local function device_of(name)
  if BUTTONS[name] then return "button", BUTTONS[name] end
  if name == "touch.finger" then return "finger", name end
  if string.sub(name, 1, 4) == "pad." then return "pad", string.sub(name, 5) end
  return "key", name
end

-- Gives what the game's handler gave.
function Input:change(name, down, frame)
  if (self.down[name] or false) == down then return nil end
  self.down[name] = down or nil
  if not down then self.released[name] = frame end
  local device, bare = device_of(name)
  return self.adapter[device](bare, down)
end

function Input:set_axis(name, value)
  if (self.axes[name] or 0) == value then return end
  self.axes[name] = value
  self.adapter.axis(name, value)
end

-- Whether a frame must pass before this can go down again.
function Input:needs_gap(name, frame)
  if self.down[name] or self.released[name] ~= frame then return false end
  return not self.adapter.may_miss_release or self.adapter.may_miss_release(device_of(name))
end

local function sorted_names(set)
  local names = {}
  for name in next, set do names[#names + 1] = name end
  table.sort(names)
  return names
end

function Input:release_all(frame)
  for _, name in ipairs(sorted_names(self.down)) do pcall(self.change, self, name, false, frame) end
  for _, name in ipairs(sorted_names(self.axes)) do pcall(self.set_axis, self, name, 0) end
end

return Input
