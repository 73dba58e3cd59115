-- Finds a game's state: its globals, the locals of main.lua beside them, and those of other files under `locals`.
local Checkpoint = require("adapter.checkpoint")
local engine = require("adapter.engine")
local State = require("playbridge.state")

local world = {}

local next, rawget, type = next, rawget, type
-- For each file, its locals by name, as a function that shares each and the index of that upvalue.
local main, files = {}, {}

-- The functions of each file that no other one contains, whose upvalues are the file's own locals.
local function outermost_functions(roots)
  local by_file, seen = {}, {}
  for _, root in ipairs(roots) do
    Checkpoint.walk(root, seen, function(value)
      if type(value) ~= "function" or engine.baseline.seen[value] then return end
      local source, first, last = Checkpoint.source_of(value)
      local file = string.match(source, "^@(.*)%.lua$")
      if not file then return end
      by_file[file] = by_file[file] or {}
      table.insert(by_file[file], { fn = value, first = first, last = last })
    end)
  end
  for file, functions in next, by_file do
    table.sort(functions, function(a, b) return a.first < b.first or a.first == b.first and a.last > b.last end)
    local kept = {}
    for _, found in ipairs(functions) do
      local outer = kept[#kept]
      local inside = outer and found.last <= outer.last and (found.first > outer.first or found.last < outer.last)
      if not inside and found.first > 0 then kept[#kept + 1] = found end
    end
    by_file[file] = kept
  end
  return by_file
end

local function locals_of(functions)
  local locals = {}
  for _, found in ipairs(functions) do
    for index = 1, debug.getinfo(found.fn, "u").nups do
      local name, id = debug.getupvalue(found.fn, index), debug.upvalueid(found.fn, index)
      local known = locals[name]
      if not known then
        locals[name] = { fn = found.fn, index = index, id = id, line = found.first }
      elseif known.id ~= id and known.line == found.first then
        known.ambiguous = true -- one of many closures made from the same text
      end
    end
  end
  for name, known in next, locals do
    if known.ambiguous or name == "" then locals[name] = nil end
  end
  return locals
end

-- Call when the game has loaded more code. `roots` lead to all of its functions.
function world.scan(roots)
  main, files = {}, {}
  for file, functions in next, outermost_functions(roots) do
    local locals = locals_of(functions)
    if file == "main" then main = locals else files[string.gsub(file, "[^%w_]", "_")] = locals end
  end
end

-- Metamethods, links to classes, and the tables of Lua and LÖVE are no part of a game's state.
function world.hides(key, value)
  if type(key) == "string" and string.byte(key, 1) == 95 and string.byte(key, 2) == 95 then return true end
  if type(value) ~= "table" then return false end
  return engine.baseline.seen[value] == true or rawget(value, "__instanceDict") ~= nil
    or (key == "super" or key == "class") and rawget(value, "__index") ~= nil
end

-- Whether a table is a class or a library: it holds functions, and no data but notes such as `_VERSION`.
local function is_code(value, depth)
  if type(value) ~= "table" or depth == 0 or rawget(value, 1) ~= nil then return false end
  local has_code = false
  for key, item in next, value do
    local is_note = type(key) == "string" and type(item) == "string" and string.find(key, "^_")
    if not (type(item) == "function" or is_note or world.hides(key, item) or is_code(item, depth - 1)) then
      return false
    end
    has_code = true
  end
  return has_code
end

local function get_local(found)
  if found then return (select(2, debug.getupvalue(found.fn, found.index))) end
end

local function is_state(name, value)
  return type(value) ~= "nil" and type(value) ~= "function" and not world.hides(name, value) and not is_code(value, 2)
end

local function names_in(locals)
  local names = {}
  for name, found in next, locals do
    if is_state(name, get_local(found)) then names[#names + 1] = name end
  end
  return names
end

local other_files = State.view({
  names = function()
    local names = {}
    for file, locals in next, files do
      if names_in(locals)[1] then names[#names + 1] = file end
    end
    return names
  end,
  get = function(file)
    local locals = files[file]
    return locals and State.view({
      names = function() return names_in(locals) end,
      get = function(name) return get_local(locals[name]) end,
      set = function(name, value) debug.setupvalue(locals[name].fn, locals[name].index, value) end,
    })
  end,
})

local function get_global(name)
  local value = rawget(_G, name)
  if not rawequal(value, engine.baseline.tables[_G][name]) then return value end
end

world.root = State.view({
  names = function()
    local names = names_in(main)
    for name in next, _G do
      if type(name) == "string" and not main[name] and is_state(name, get_global(name)) then
        names[#names + 1] = name
      end
    end
    if not main.locals and get_global("locals") == nil and other_files.names()[1] then names[#names + 1] = "locals" end
    return names
  end,
  get = function(name)
    if main[name] then return get_local(main[name]) end
    local value = get_global(name)
    if name == "locals" and type(value) == "nil" then return other_files end
    return value
  end,
  set = function(name, value)
    if main[name] then debug.setupvalue(main[name].fn, main[name].index, value) else rawset(_G, name, value) end
  end,
})

local BODY = { "x", "y", "angle", "vx", "vy" }

local function body_view(body)
  local vx, vy = body:getLinearVelocity()
  local fields = { x = body:getX(), y = body:getY(), angle = body:getAngle(), vx = vx, vy = vy }
  return State.view({
    names = function() return BODY end,
    get = function(name) return fields[name] end,
    set = function(name, value)
      fields[name] = type(value) == "number" and value or error("a body takes only numbers", 0)
      body:setPosition(fields.x, fields.y)
      body:setAngle(fields.angle)
      body:setLinearVelocity(fields.vx, fields.vy)
      body:setAwake(true)
    end,
  })
end

function world.convert(value)
  -- Reading inside cdata could follow a bad pointer, so only its numbers are shown.
  if type(value) == "cdata" then return tonumber(value) end
  local methods = debug.getmetatable(value)
  if not engine.baseline.seen[methods] or not rawget(methods, "typeOf") then return nil end
  local kind = value:type()
  return kind == "Body" and not value:isDestroyed() and body_view(value) or "<" .. kind .. ">"
end

return world
