-- Passes on what the game prints, and the errors that the engine catches.
setfenv(1, require("playbridge.builtins"))
local caught = require("playbridge.caught")
local engine_log = require("playbridge.defold.engine_log")
local json = require("playbridge.json")
local outer = require("playbridge.defold.outer")
local world = require("playbridge.defold.world")

local report = {}

local function joined(describe, ...)
  local parts = {}
  for index = 1, select("#", ...) do parts[index] = describe((select(index, ...))) end
  return table.concat(parts, "\t")
end

local function pretty(value)
  return type(value) == "table" and json.encode(world.state:snapshot(value, 200, 50)) or tostring(value)
end

function report.install(log)
  engine_log.open(log)
  caught.install()

  function report.warn(text)
    print("playbridge: " .. text)
    log("warn", text)
  end

  function _G.print(...)
    local text = joined(tostring, ...)
    log(caught.level(text))
    -- Straight to the output, so that the game's lines do not fill the engine's log.
    if outer.dt then io.stderr:write("DEBUG:SCRIPT: ", text, "\n") else print(text) end
  end

  function _G.pprint(...)
    log(caught.level(joined(pretty, ...)))
    return pprint(...)
  end

  -- The engine has room for one handler, so the game's own is called from this one.
  local games_handler = rawget(debug, "__error_handler")
  sys.set_error_handler(function(source, message, traceback)
    engine_log.pass_on(tostring(message))
    log("uncaught", tostring(message) .. "\n" .. tostring(traceback))
    if games_handler then games_handler(source, message, traceback) end
  end)
  function sys.set_error_handler(handler) games_handler = handler end
end

return report
