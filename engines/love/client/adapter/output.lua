-- What the game prints and writes, among which may be errors that it has caught. This runs in its threads too.
local blame = require("adapter.blame")
local caught = require("playbridge.caught")

local output = {}

local file_methods = getmetatable(io.stdout).__index
local write = file_methods.write
local log

-- Writes a line to a stream, unwatched.
function output.write_line(stream, text)
  write(stream, text, "\n")
end

-- For text that goes to the window or to a file.
function output.check(text)
  if type(text) == "table" then
    for index = 1, #text do
      if type(text[index]) == "string" then output.check(text[index]) end -- between its colours
    end
  end
  if caught.is_crash_report(text) then log("error", blame.tidy(text)) end
end

local function check_written(file, ...)
  local parts = { ... }
  for index = 1, select("#", ...) do
    if type(parts[index]) ~= "string" and type(parts[index]) ~= "number" then return end
  end
  local text = table.concat(parts)
  if file ~= io.stdout and file ~= io.stderr then return output.check(text) end
  local level, report = caught.level(text)
  if level == "error" then log(level, blame.tidy(report)) end
end

-- `on_line(level, text)` gets what is printed, and errors that are written.
function output.install(on_line)
  log = on_line
  caught.install()
  local to_text = _G.tostring
  function _G.print(...)
    local parts = {}
    for index = 1, select("#", ...) do parts[index] = to_text((select(index, ...))) end
    local level, text = caught.level(blame.call("print", table.concat, parts, "\t"))
    log(level, level == "info" and text or blame.tidy(text))
  end
  function _G.io.write(...)
    check_written(io.output(), ...)
    return io.write(...)
  end
  function file_methods.write(...)
    check_written(...)
    return write(...)
  end
end

function output.patch_filesystem(module)
  for _, name in ipairs({ "write", "append" }) do
    local original = module[name]
    module[name] = function(...)
      output.check((select(2, ...)))
      return original(...)
    end
  end
end

return output
