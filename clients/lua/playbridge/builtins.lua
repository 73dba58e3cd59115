-- The client's own globals: Lua's, as they were before the game could replace any. Each module runs with these.
--
-- String methods are looked up in the game's `string` table, so the client writes `string.find(s)`, never `s:find()`.
local function copy(source)
  local target = {}
  for key, value in pairs(source) do target[key] = value end
  return target
end

local builtins = copy(_G)
for _, library in ipairs({ "coroutine", "debug", "io", "math", "os", "string", "table" }) do
  builtins[library] = _G[library] and copy(_G[library])
end
-- A game may lock a metatable away, or fake one.
builtins.getmetatable = debug.getmetatable

-- LuaJIT compiles a loop over its own `next` specially, and such a loop may end early or never (LuaJIT issues 827 and
-- 1510). Even a compiled call of it loses a key now and then, so no loop of ours that calls it is compiled.
local next = next
function builtins.next(source, key) return next(source, key) end
if builtins.jit then builtins.jit.off(builtins.next) end
function builtins.pairs(source) return builtins.next, source, nil end

return builtins
