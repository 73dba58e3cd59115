-- Runs the game's own `love.run` in a coroutine, and holds it still inside `love.event.poll`.
--
-- Every main loop polls before it updates, whether it returns a function or never returns. Held there, it can be
-- handed events one at a time, and treats them as it would real ones. Ending the poll lets one frame run.
local blame = require("adapter.blame")
local engine = require("adapter.engine")
local text = require("playbridge.text")

local loop = {
  -- The function that `love.run` returned, if it has.
  iterate = nil,
  -- Whether the game replaced `love.run`.
  is_custom = false,
}

-- Real devices would make runs differ, so their events never reach the game.
local DEVICE_EVENTS = { "^key", "^text", "^mouse", "^wheel", "^touch", "^joystick", "^gamepad", "^focus$", "^visible$",
  "^resize$", "dropped$", "^displayrotated$", "^lowmemory$" }
local HELD, default_run = {}, love.run
local thread, queue, head, tail, must_hold, ending

local function push(...)
  tail = tail + 1
  queue[tail] = { count = select("#", ...), ... }
  return true
end

local function next_event()
  while head > tail do
    if not must_hold or coroutine.running() ~= thread then return nil end
    coroutine.yield(HELD)
  end
  local event = queue[head]
  queue[head], head = nil, head + 1
  return unpack(event, 1, event.count)
end

local function clear()
  queue, head, tail = {}, 1, 0
end

engine.patch("event", function(event)
  event.push, event.clear, event.wait = push, clear, next_event
  function event.pump() end
  function event.poll() return next_event end
  function event.quit(status) return push("quit", status) end
end)

-- A loop that never returns shows the end of its frame by presenting it.
function loop.presented()
  if loop.is_custom and not loop.iterate then must_hold = true end
end

local function iterate()
  while loop.iterate do
    must_hold = true
    local status = loop.iterate()
    if status then return status end
    -- This turn of the loop did not poll, so events wait in the queue for one that does.
    while must_hold do coroutine.yield(HELD) end
  end
end

local function run()
  engine.boot()
  loop.is_custom, must_hold = love.run ~= default_run, true
  loop.iterate = love.run()
  return iterate()
end

local function resume()
  if ending or coroutine.status(thread) ~= "suspended" then return end -- os.exit releases keys from inside the game
  local ok, result
  repeat ok, result = coroutine.resume(thread) until result == HELD or coroutine.status(thread) == "dead"
  if not ok then
    ending = { error = blame.tidy(debug.traceback(thread, text.of(result))) }
  elseif result ~= HELD then
    ending = { status = result or 0 }
  end
end

function loop.discard()
  thread, loop.iterate, loop.is_custom, must_hold, ending = nil, nil, false, false, nil
  clear()
end

-- Loads the game, up to its first poll.
function loop.start()
  thread = coroutine.create(run)
  resume()
end

-- Takes a loop up again at the start of a turn, after an error, or leaves it with this ending.
function loop.revive(old_ending)
  thread, ending = coroutine.create(iterate), old_ending
  clear()
  resume()
end

function loop.run_frame()
  must_hold = false
  resume()
end

function loop.deliver(...)
  push(...)
  resume()
end

-- Returns a function that drops the events pushed from now on.
function loop.suspend()
  local mark = tail
  return function() tail = math.min(tail, mark) end
end

-- Nothing while the game goes on; then `{ error = traceback }` or `{ status = what love.run gave }`.
function loop.ending()
  return ending
end

local function is_from_device(name)
  for _, pattern in ipairs(DEVICE_EVENTS) do
    if string.find(name, pattern) then return true end
  end
end

-- Keeps the window responsive, and passes on what threads have pushed. True if the user closed the window.
function loop.pump(on_thread_error)
  local event, closed = engine.native.event, false
  if not event then return false end
  event.pump()
  for name, a, b, c, d, e, f in event.poll_i do
    if name == "quit" then
      closed = true
    elseif not is_from_device(name) then
      if name == "threaderror" then on_thread_error(blame.tidy(b)) end
      push(name, a, b, c, d, e, f)
    end
  end
  return closed
end

return loop
