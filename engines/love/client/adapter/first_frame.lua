-- No player can press a key before the first frame, so a handler may rely on what the first update or draw has made.
--
-- Running that frame before every early input would shift each run that starts with one. So the input is tried at once.
-- Only if that fails is it undone, and given again after a frame.
local Checkpoint = require("adapter.checkpoint")
local loop = require("adapter.loop")

local first_frame = {}

-- While an input is on trial: the lines logged, as `{ level, text }`.
local lines

-- True if the line is kept for later, since what printed it may be undone.
function first_frame.defers(level, text)
  if lines then lines[#lines + 1] = { level, text } end
  return lines ~= nil
end

local function attempt(act)
  lines = {}
  local ok, problem = pcall(act)
  local result = { lines = lines, ending = loop.ending() }
  lines = nil
  if not ok then error(problem, 0) end
  result.failed = result.ending and result.ending.error
  for _, line in ipairs(result.lines) do result.failed = result.failed or line[1] == "error" end
  return result
end

-- Calls `deliver()`. `roots` lead to all of the game's state. Gives the lines to log, and whether a frame has run.
function first_frame.try(deliver, run_frame, roots)
  local before = Checkpoint.new():add(roots)
  local early = attempt(deliver)
  if not early.failed or not loop.iterate then return early.lines, false end
  local after = Checkpoint.new():add(roots)
  before:restore()
  loop.revive()
  local late = attempt(function()
    run_frame()
    deliver()
  end)
  if not late.failed then return late.lines, true end
  after:restore()
  loop.revive(early.ending)
  return early.lines, false
end

return first_frame
