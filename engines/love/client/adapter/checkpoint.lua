-- Remembers everything that can be reached from some Lua values, and can put it all back.
local Checkpoint = {}
Checkpoint.__index = Checkpoint

local OURS = { "^@adapter/", "^@playbridge/" }

-- The file that defines a function, and its first and last lines. Nothing for C functions and the client's own.
function Checkpoint.source_of(fn)
  local info = debug.getinfo(fn, "S")
  if info.what == "C" or string.find(info.source, OURS[1]) or string.find(info.source, OURS[2]) then return nil end
  return info.source, info.linedefined, info.lastlinedefined
end

-- Calls `visit(value)` for each table, userdata and game function that is reachable from `root` and not in `seen`.
function Checkpoint.walk(root, seen, visit)
  local stack, top = {}, 0
  local function reach(value)
    local kind = type(value)
    if (kind == "table" or kind == "function" or kind == "userdata") and not seen[value] then
      top = top + 1
      seen[value], stack[top] = true, value
    end
  end
  reach(root)
  while top > 0 do
    local value = stack[top]
    top = top - 1
    if type(value) == "userdata" then
      visit(value)
    elseif type(value) == "table" then
      visit(value)
      reach(debug.getmetatable(value))
      for key, item in next, value do
        reach(key)
        reach(item)
      end
    elseif Checkpoint.source_of(value) then
      visit(value)
      reach(debug.getfenv(value))
      for index = 1, debug.getinfo(value, "u").nups do reach((select(2, debug.getupvalue(value, index)))) end
    end
  end
end

function Checkpoint.new()
  return setmetatable({ seen = {}, tables = {}, metatables = {}, upvalues = {}, generators = {} }, Checkpoint)
end

function Checkpoint:add(root)
  local generator = debug.getregistry().RandomGenerator
  Checkpoint.walk(root, self.seen, function(value)
    local saved = {}
    if type(value) == "table" then
      for key, item in next, value do saved[key] = item end
      self.tables[value], self.metatables[value] = saved, debug.getmetatable(value)
    elseif type(value) == "function" then
      saved.count = debug.getinfo(value, "u").nups
      for index = 1, saved.count do saved[index] = select(2, debug.getupvalue(value, index)) end
      self.upvalues[value] = saved
    elseif generator and debug.getmetatable(value) == generator then
      local alive, state = pcall(generator.getState, value)
      self.generators[value] = alive and state or nil
    end
  end)
  return self
end

function Checkpoint:restore()
  for target, saved in next, self.tables do
    for key in next, target do
      if type(saved[key]) == "nil" then rawset(target, key, nil) end
    end
    for key, item in next, saved do rawset(target, key, item) end
    debug.setmetatable(target, self.metatables[target])
  end
  for fn, saved in next, self.upvalues do
    for index = 1, saved.count do debug.setupvalue(fn, index, saved[index]) end
  end
  for generator, state in next, self.generators do pcall(generator.setState, generator, state) end
end

return Checkpoint
