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

-- LuaJIT compiles a loop over its own `next` specially, and in LÖVE 11.4 such a loop may end early or never
-- (LuaJIT issue 827 is one case). Any other function turns that off, here and in the game's loops.
local builtin_next = next
function private.next(source, key) return builtin_next(source, key) end
function private.pairs(source) return private.next, source, nil end

function private.require(name)
  if not find(name, "^playbridge%.") and not find(name, "^adapter%.") then return game_require(name) end
  modules[name] = modules[name] or private.setfenv(compile(name), private)()
  return modules[name]
end

return private.require
