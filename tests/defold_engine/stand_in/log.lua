-- log.cpp: a debug engine prints each line at once, and flushes it to the log file if there is one.
setfenv(1, require("own"))
local files = require("files")
local values = require("values")

local log, file = {}, nil

function log.open_file()
  local folder = files.number("project.write_log", 0) ~= 0 and files.settings["project.log_dir"]
  file = folder and io.open(folder .. "/log.txt", "wb")
end

return setmetatable(log, { __call = function(_, level, domain, text)
  for _, stream in ipairs(values.is_debug and { io.stderr, file or nil } or {}) do
    stream:write(level, ":", domain, ": ", text, "\n")
    stream:flush()
  end
end })
