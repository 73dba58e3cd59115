-- Sends the files and commands of Lua's own library, and of LuaFileSystem, through the guard.
setfenv(1, require("playbridge.builtins"))
local commands = require("playbridge.guard.commands")
local files = require("playbridge.guard.files")
local modules = require("playbridge.guard.modules")

local stdlib = {}

local function is_name(value)
  return type(value) == "string" or type(value) == "number"
end

local function open(name, mode)
  if not is_name(name) or mode ~= nil and type(mode) ~= "string" then return io.open(name, mode) end
  local path, message, code = files.for_mode(name .. "", mode or "r")
  if not path then return nil, message, code end
  local file
  file, message, code = io.open(path, mode or "r")
  if file then return file end
  return nil, name .. string.sub(message, #path + 1), code
end

local function with_path(original, mode)
  return function(...)
    if not is_name((...)) then return original(...) end
    local path, message = files.for_mode((...) .. "", mode)
    if not path then error(message, 2) end
    return original(path, select(2, ...))
  end
end

local function load_file(name, ...)
  if type(name) ~= "string" or files.for_reading(name) == name then return loadfile(name, ...) end
  local file, message = open(name, "rb")
  if not file then return nil, "cannot open " .. message end
  local source = file:read("*a")
  file:close()
  return load(source or "", "@" .. name, ...)
end

local function with_written_modules(search)
  return function(name)
    for template in string.gmatch(package.path, "[^;]+") do
      local path = string.gsub(template, "%?", { ["?"] = string.gsub(name, "%.", "/") })
      if files.for_reading(path) ~= path then
        return files.kind(path) and assert(load_file(path)) or "\n\tno file '" .. path .. "'"
      end
      if files.kind(path) then break end
    end
    return search(name)
  end
end

local function guard_lfs(lfs)
  local attributes, dir = lfs.attributes, lfs.dir
  function lfs.mkdir(name) return files.make_folder(name) end
  function lfs.rmdir(name) return files.remove(name) end
  function lfs.attributes(name, ...) return attributes(files.for_reading(name), ...) end
  function lfs.dir(name)
    if files.kind(name) ~= "folder" then return dir(files.for_reading(name)) end
    local names = files.list(name)
    table.insert(names, 1, "..")
    table.insert(names, 1, ".")
    return function() return table.remove(names, 1) end
  end
  lfs.touch = with_path(lfs.touch, "r+")
end

function stdlib.install()
  local game_io, game_os = _G.io, _G.os
  game_io.open, _G.loadfile = open, load_file
  game_io.lines, game_io.input = with_path(io.lines, "r"), with_path(io.input, "r")
  game_io.output = with_path(io.output, "w")
  game_os.tmpname = files.temporary
  function game_io.tmpfile() return io.open(files.temporary(), "w+b") end

  function _G.dofile(name)
    local chunk, message = load_file(name)
    if not chunk then error(message, 0) end
    return chunk()
  end

  function game_os.remove(name)
    if not is_name(name) then return os.remove(name) end
    return files.remove(name .. "")
  end

  function game_os.rename(from, to)
    if not is_name(from) or not is_name(to) then return os.rename(from, to) end
    return files.rename(from .. "", to .. "")
  end

  function game_os.execute(command)
    if type(command) ~= "string" then return os.execute() end
    return os.execute(commands.vet(command))
  end

  function game_io.popen(command, mode)
    return io.popen(type(command) == "string" and commands.vet(command, mode) or command, mode or "r")
  end

  -- Lua's searcher of `package.path` comes before its two for C. An engine puts its own before them, or has no others.
  local at = #package.loaders - 2
  if at >= 2 then package.loaders[at] = with_written_modules(package.loaders[at]) end
  modules.on_load("lfs", guard_lfs)
end

return stdlib
