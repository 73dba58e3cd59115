-- Prepares the fresh Lua state of one of the game's threads. What it has to tell goes over a channel to the main one.
local builtins = require("playbridge.builtins")
local guard = require("playbridge.guard")
local output = require("adapter.output")
local outside = require("adapter.outside")

local thread_state = { CHANNEL = "playbridge" }

function thread_state.prepare()
  local channel = love.thread.getChannel(thread_state.CHANNEL)
  local told = {}
  local function tell(kind, text)
    if not told[text] then channel:push({ kind, text }) end
    told[text] = true
  end
  local function hold(what) tell("held", what) end

  guard.install({ socket = require("socket"), on_hold = hold })
  output.install(function(level, text)
    if level == "error" then tell(level, text) else output.write_line(io.stdout, text) end
  end)
  local native = {}
  for name, value in pairs(love.filesystem) do native[name] = value end
  outside.patch_filesystem(love.filesystem, native)
  local open_system = package.preload["love.system"]
  package.preload["love.system"] = function(...)
    local module = open_system(...)
    outside.patch_system(module, hold)
    return module
  end
  thread_state.watch_threads(love.thread, love.thread.newThread)
end

-- The code of a thread as LÖVE would read it, and its name in errors.
local function code_of(given)
  if type(given) == "string" and (#given >= 1024 or string.find(given, "\n")) then return given, "@string" end
  if type(given) == "string" or given:typeOf("File") then given = love.filesystem.newFileData(given) end
  return given:getString(), given:typeOf("FileData") and "@" .. given:getFilename() or "Thread code"
end

-- Has each new thread run `prepare` before its own code.
function thread_state.watch_threads(module, new_thread)
  local new_file_data = love.filesystem.newFileData
  function module.newThread(given)
    local ok, code, name = pcall(code_of, given)
    if not ok then return new_thread(given) end -- LÖVE's own error
    local lines = { "local sources = {" }
    for path, source in pairs(builtins.client_sources) do
      lines[#lines + 1] = string.format("[%q] = %q,", path, source)
    end
    lines[#lines + 1] = string.format([[}
      local require = loadstring(sources["loader.lua"], "@adapter/loader.lua")(function(path) return sources[path] end)
      require("playbridge.builtins").client_sources = sources
      local main, problem = loadstring(%q, %q)
      if not main then error(problem, 0) end
      require("adapter.thread_state").prepare()
      return main(...)]], code, name)
    return new_thread(new_file_data(table.concat(lines, "\n"), "adapter/thread.lua"))
  end
end

return thread_state
