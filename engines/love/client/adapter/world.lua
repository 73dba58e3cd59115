-- Finds a game's state: its globals, the locals of main.lua beside them, and those of other files under `locals`.
local Checkpoint = require("adapter.checkpoint")
local engine = require("adapter.engine")
local numbering = require("playbridge.numbering")
local State = require("playbridge.state")

local world = {}

local next, rawget, type = next, rawget, type
-- For each file, its locals by name, as a function that shares each and the index of that upvalue.
local main, files = nil, {}
-- Whether each name at the root is a "local" or a "global". Once it has been one, it never becomes the other.
local owners, views = {}, {}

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

-- Of two locals with one name, the one in `old` wins, and else the first.
local function locals_of(functions, old)
  local locals = {}
  for _, found in ipairs(functions) do
    for index = 1, debug.getinfo(found.fn, "u").nups do
      local name, id = debug.getupvalue(found.fn, index), debug.upvalueid(found.fn, index)
      local known = locals[name]
      if not known or known.id ~= id and known.line ~= found.first and old[name] and old[name].id == id then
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

local function get_global(name)
  local value = rawget(_G, name)
  if rawequal(value, engine.baseline.tables[_G][name]) then return nil end
  return value
end

function world.reset()
  main, files, owners, views = nil, {}, {}, {}
end

-- Call when the game has loaded more code. `roots` lead to all of its functions.
function world.scan(roots)
  local by_file, paths, old_main, old_files = outermost_functions(roots), {}, main, files
  for path in next, by_file do paths[#paths + 1] = path end
  table.sort(paths)
  main, files = {}, {}
  for name, found in next, locals_of(by_file.main or {}, old_main or {}) do
    owners[name] = owners[name] or old_main and type(get_global(name)) ~= "nil" and "global" or "local"
    if owners[name] == "local" then
      main[name] = found
    else
      files.main = files.main or {}
      files.main[name] = found
    end
  end
  for _, path in ipairs(paths) do
    -- `a/b.lua` and `a_b.lua` would share a name, which stays with the first to have it.
    local name = string.gsub(path, "[^%w_]", "_")
    while (owners["@" .. name] or path) ~= path do name = name .. "_" end
    owners["@" .. name] = path
    if path ~= "main" then files[name] = locals_of(by_file[path], old_files[name] or {}) end
  end
end

-- Metamethods, links to classes, and the tables of Lua and LÖVE are no part of a game's state.
function world.hides(key, value)
  if type(key) == "string" and string.byte(key, 1) == 95 and string.byte(key, 2) == 95 then
    return type(value) ~= "number" or numbering.is_version_1
  end
  if type(value) ~= "table" then return false end
  return engine.baseline.seen[value] == true or rawget(value, "__instanceDict") ~= nil
    or (key == "super" or key == "class") and rawget(value, "__index") ~= nil
end

-- Whether a table is a class or a library: it holds functions, and no data but notes such as `_VERSION`.
local function is_code(value, depth)
  if type(value) ~= "table" or depth == 0 or type(rawget(value, 1)) ~= "nil" then return false end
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
  if not found then return nil end
  return (select(2, debug.getupvalue(found.fn, found.index)))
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
    if not files[file] then return nil end
    views[file] = views[file] or State.view({
      names = function() return names_in(files[file]) end,
      get = function(name) return get_local(files[file][name]) end,
      set = function(name, value) debug.setupvalue(files[file][name].fn, files[file][name].index, value) end,
    })
    return views[file]
  end,
})

-- It lists only those that a local of main.lua hides.
local globals = State.view({
  names = function()
    local names = {}
    for name, found in next, main do
      local value = get_global(name)
      local is_alias = type(value) == "table" and rawequal(value, get_local(found))
      if is_state(name, value) and not is_alias then names[#names + 1] = name end
    end
    return names
  end,
  get = get_global,
  set = function(name, value) rawset(_G, name, value) end,
})

local function is_free(name)
  return owners[name] ~= "local" and type(get_global(name)) == "nil"
end

world.root = State.view({
  names = function()
    local names = names_in(main)
    for name in next, _G do
      if type(name) == "string" and owners[name] ~= "local" and is_state(name, get_global(name)) then
        names[#names + 1] = name
      end
    end
    if is_free("locals") and other_files.names()[1] then names[#names + 1] = "locals" end
    if is_free("globals") and not numbering.is_version_1 and globals.names()[1] then names[#names + 1] = "globals" end
    return names
  end,
  get = function(name)
    if owners[name] == "local" then return get_local(main[name]) end
    local value = get_global(name)
    if type(value) ~= "nil" then return value end
    if name == "locals" then return other_files elseif name == "globals" then return globals end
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

function world.convert(value, for_recording)
  -- Reading inside cdata could follow a bad pointer, so only its numbers are shown.
  if type(value) == "cdata" then return tonumber(value) end
  local methods = debug.getmetatable(value)
  if not engine.baseline.seen[methods] or not rawget(methods, "typeOf") then return nil end
  local kind = value:type()
  if kind == "World" and for_recording and not value:isDestroyed() then return { bodies = value:getBodies() } end
  return kind == "Body" and not value:isDestroyed() and body_view(value) or "<" .. kind .. ">"
end

return world
