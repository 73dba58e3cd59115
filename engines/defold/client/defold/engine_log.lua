-- The errors that the engine only prints, such as a message to no object or a full buffer. Lua gets no call for them,
-- but can read the log file that a launch, or the editor, has the engine write.
setfenv(1, require("playbridge.builtins"))
local outer = require("playbridge.defold.outer")

local engine_log = {}

-- The engine writes no more than this.
local MAX_SIZE = 32 * 2 ^ 20
-- What it says before the game loads is about this machine's devices and ports, except in these domains.
local EARLY = { SCRIPT = true, RENDER = true, RESOURCE = true }
local file, log
local size = 0

-- The errors since the last call, each with its further lines.
local function read()
  local errors, current = {}, nil
  file:seek("cur") -- or else some systems stay at the old end
  local text = file:read("*a") or ""
  for line in string.gmatch(text, "[^\r\n]+") do
    local level, domain = string.match(line, "^(%u+):([%w_]+): ")
    if level then
      current = (level == "ERROR" or level == "FATAL") and { line, domain = domain } or nil
      errors[#errors + 1] = current
    elseif current then
      current[#current + 1] = line
    end
  end
  if size < MAX_SIZE and size + #text >= MAX_SIZE then
    errors[#errors + 1] = { "The engine's log is full, so its errors can no longer be seen." }
  end
  size = size + #text
  return errors
end

-- Logs the new errors, but for one that is being reported in another way.
function engine_log.pass_on(reported)
  if not file then return end
  for _, lines in ipairs(read()) do
    local text = table.concat(lines, "\n")
    if not reported or not string.find(text, string.match(reported, "[^\r\n]*"), 1, true) then
      -- Sounds last their real time, so quick steps pile them up as no player could.
      log(outer.dt and string.find(text, "sound.max_sound_instances", 1, true) and "warn" or "error", text)
    end
  end
end

function engine_log.open(on_error)
  local folder = sys.get_config_string("project.log_dir", "")
  log, file = on_error, folder ~= "" and sys.get_config_int("project.write_log", 0) ~= 0
    and io.open(folder .. "/log.txt", "rb")
  for _, lines in ipairs(file and read() or {}) do
    if EARLY[lines.domain] then log("error", table.concat(lines, "\n")) end
  end
end

return engine_log
