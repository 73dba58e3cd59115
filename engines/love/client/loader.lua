-- Gives the client modules and globals of its own, so that the game neither sees it nor breaks it by changing them.
-- Takes `read(path)` for the client's files, and returns its `require`.
local read = ...
local modules, game_require, load, gsub, find = {}, require, loadstring, string.gsub, string.find

local function compile(name)
  local path = gsub(name, "%.", "/") .. ".lua"
  return assert(load(read(path), "@" .. path))
end

local private = compile("playbridge.builtins")()
modules["playbridge.builtins"] = private

function private.require(name)
  if not find(name, "^playbridge%.") and not find(name, "^adapter%.") then return game_require(name) end
  modules[name] = modules[name] or private.setfenv(compile(name), private)()
  return modules[name]
end

return private.require
