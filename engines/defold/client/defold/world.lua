-- Finds a game's state: the instances of each script, the scripts' file-level locals, modules and globals.
-- The module is the part of an adapter that playbridge.state reads.
setfenv(1, require("playbridge.builtins"))
local menus = require("playbridge.defold.menus")
local scripts = require("playbridge.defold.scripts")
local State = require("playbridge.state")
local values = require("playbridge.defold.values")

local world = { convert = values.convert, name_key = values.name_key, key_named = hash }

-- The globals and modules that are not the game's.
local stock_globals, stock_modules = {}, {}

local function identifier(text)
  return (string.gsub(text, "[^%w_]", "_"))
end

local function sorted_names(map)
  local names = {}
  for name in next, map do
    if type(name) == "string" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

-- A view of what `find()` gives at each read.
local function found(find, set)
  return State.view({
    names = function() return sorted_names(find()) end,
    get = function(name) return find()[name] end,
    set = set,
  })
end

local function nodes_of(script)
  local by_id = {}
  for _, node in ipairs(menus.nodes(script)) do
    local id = values.name(node.id)
    by_id[id], node.id = found(function() return node end), nil
  end
  return found(function() return by_id end)
end

local function instance_view(script)
  local self = script.self
  -- `self` is userdata. The editor's debugger finds its fields in the same way.
  local fields = debug.getregistry()[debug.getmetatable(self).__get_instance_data_table_ref(self)]
  local extra = script.file.is_gui and "nodes" or "position"
  local function get_position() return scripts.run_as(self, go.get_position) end
  local function set_position(position) scripts.run_as(self, go.set_position, position) end
  return State.view({
    names = function()
      local names = sorted_names(fields)
      for _, name in ipairs({ extra, "url" }) do
        if fields[name] == nil then names[#names + 1] = name end
      end
      return names
    end,
    get = function(name)
      if fields[name] ~= nil then return fields[name] end
      if name == "url" then return script.url end
      if name ~= extra then return nil end
      return script.file.is_gui and nodes_of(script) or values.vector(get_position(), set_position)
    end,
    set = function(name, value)
      if fields[name] ~= nil then
        fields[name] = values.like(fields[name], value)
      elseif name == "position" then
        set_position(values.like(get_position(), value))
      else
        error("it belongs to the engine", 0)
      end
    end,
  })
end

-- Each script file by its name: `player` for /main/player.script, and `hud_gui` for /main/hud.gui_script.
local named, named_count = {}, 0

local function files_by_name()
  for index = named_count + 1, #scripts.files do
    local file = scripts.files[index]
    local path = string.gsub(string.gsub(file.path, "%.script$", ""), "%.gui_script$", "_gui")
    local name = identifier(string.match(path, "[^/]*$"))
    named[(named[name] or name == "locals" or name == "modules") and identifier(path) or name] = file
  end
  named_count = #scripts.files
  return named
end

local function instances_of(file)
  local views = {}
  for _, script in ipairs(scripts.running) do
    if script.file == file then
      script.view = script.view or instance_view(script)
      views[#views + 1] = script.view
    end
  end
  return views
end

-- Calls `visit(name, value, holder, index)` for each file-level local that a script's functions use.
local function each_local(file, visit)
  local seen, modules = {}, {}
  for _, module in next, package.loaded do modules[module] = true end
  local function search(holder)
    if seen[holder] or string.sub(debug.getinfo(holder, "S").source, -#file.path) ~= file.path then return end
    seen[holder] = true
    for index = 1, debug.getinfo(holder, "u").nups do
      local name, value = debug.getupvalue(holder, index)
      if type(value) == "function" then
        search(value)
      elseif type(value) ~= "table" or not modules[value] then
        visit(name, value, holder, index)
      end
    end
  end
  for _, name in ipairs(sorted_names(file.callbacks)) do search(file.callbacks[name]) end
end

local function locals_of(file)
  local locals = {}
  each_local(file, function(name, value) locals[name] = value end)
  return locals
end

local locals = found(function()
  local views = {}
  for name, file in next, files_by_name() do
    views[name] = next(locals_of(file)) and found(function() return locals_of(file) end, function(wanted, new)
      each_local(file, function(known, old, holder, index)
        if known == wanted then debug.setupvalue(holder, index, values.like(old, new)) end
      end)
    end)
  end
  return views
end)

local function holds_data(value)
  if type(value) ~= "table" then return type(value) ~= "function" end
  for key, item in next, value do
    if type(item) ~= "function" and key ~= "__index" then return true end
  end
  return next(value) == nil
end

local modules = found(function()
  local tables = {}
  for name, module in next, package.loaded do
    local is_games = not stock_modules[name] and not string.find(name, "^playbridge%.")
    if is_games and type(module) == "table" and holds_data(module) then tables[identifier(name)] = module end
  end
  return tables
end)

local function global(name)
  local value = rawget(_G, name)
  if not stock_globals[name] and holds_data(value) then return value end
end

local GROUPS = { locals = locals, modules = modules }

world.root = State.view({
  names = function()
    local names = {}
    for name in next, files_by_name() do names[name] = true end
    for name, group in next, GROUPS do names[name] = group.names()[1] end
    for name in next, _G do
      if type(name) == "string" and global(name) ~= nil then names[name] = true end
    end
    return sorted_names(names)
  end,
  get = function(name)
    local file = files_by_name()[name]
    return file and instances_of(file) or GROUPS[name] or global(name)
  end,
  set = function(name, value)
    if files_by_name()[name] or GROUPS[name] then error("it belongs to the engine", 0) end
    rawset(_G, name, values.like(global(name), value))
  end,
})

function world.hides(key)
  return key == "__index"
end

function world.install()
  for name in next, _G do stock_globals[name] = true end
  for name in next, package.loaded do stock_modules[name] = true end
end

world.state = State.new(world)

return world
