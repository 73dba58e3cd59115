-- The keys of a table that the game keeps asking for its first key, as it does to drain a set.
--
-- Finding the least key takes a pass over them all. Here keys keep their places, and new ones are looked for only when
-- the known ones have run out, so that each step takes constant time on average.
local key_order = require("adapter.key_order")

local KeyQueue = {}
KeyQueue.__index = KeyQueue

local next, rawget, type = next, rawget, type

-- The queue holds no key alive, and so not the table either.
local function weak(mode)
  return setmetatable({}, { __mode = mode })
end

function KeyQueue.new()
  -- No key before `first` was in the table when last seen. `former` has the place after which each dropped key stood.
  return setmetatable({ keys = weak("v"), places = weak("k"), former = {}, first = 1, last = 0 }, KeyQueue)
end

function KeyQueue:add(key)
  self.last = self.last + 1
  self.keys[self.last], self.places[key] = key, self.last
end

function KeyQueue:drop_removed(source)
  local keys, first, last = self.keys, self.first, self.last
  self.keys, self.places, self.former, self.first, self.last = weak("v"), weak("k"), weak("k"), 1, 0
  for place = 1, last do
    local key = keys[place]
    if place >= first and type(rawget(source, key)) ~= "nil" then
      self:add(key)
    elseif type(key) ~= "nil" then
      self.former[key] = self.last
    end
  end
end

-- Adds the table's new keys. Gives the place of the first, if there is one.
function KeyQueue:extend(source)
  local new, count = {}, 0
  for key in next, source do
    count = count + 1
    if (self.places[key] or 0) < self.first then new[#new + 1] = key end
  end
  if #new == 0 then return nil end
  if self.last > 2 * count then self:drop_removed(source) end
  key_order.sort(new, source)
  for index = 1, #new do self:add(new[index]) end
  return self.last - #new + 1
end

function KeyQueue:knows(key)
  return type(key) == "nil" or (self.places[key] or self.former[key]) ~= nil
end

-- As Lua's `next`.
function KeyQueue:next(source, key)
  local is_start = type(key) == "nil"
  local place = is_start and self.first or math.max((self.places[key] or self.former[key]) + 1, self.first)
  while true do
    if place > self.last then place = self:extend(source) end
    if not place then return nil end
    local found = self.keys[place]
    local value = rawget(source, found)
    if type(value) ~= "nil" then return found, value end
    place = place + 1
    if is_start then self.first = place end
  end
end

return KeyQueue
