-- Changes a module that the game may load later, whichever searcher finds it.
setfenv(1, require("playbridge.builtins"))

local modules = {}
local changes

local function with_changes(search)
  return function(name)
    local open = search(name)
    local list = type(open) == "function" and changes[string.match(name, "[^./]*$")]
    if not list then return open end
    return function(...)
      local module = open(...)
      -- A game's own module may have the same name and another shape.
      for _, change in ipairs(type(module) == "table" and list or {}) do pcall(change, module) end
      return module
    end
  end
end

-- `change(module)` is called for a module with this name, in any folder.
function modules.on_load(name, change)
  if not changes then
    changes = {}
    for index, search in ipairs(package.loaders) do package.loaders[index] = with_changes(search) end
  end
  changes[name] = changes[name] or {}
  table.insert(changes[name], change)
end

return modules
