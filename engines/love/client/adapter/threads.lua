-- The game's threads, as the main one sees them.
local engine = require("adapter.engine")
local thread_state = require("adapter.thread_state")

local threads = {}

local now, sleep = require("socket").gettime, require("socket").sleep
-- How long a play's end waits for a thread that has just been started, or just been sent something.
local AFTER_START, AFTER_MESSAGE = 0.25, 0.05
local channel, is_running
local started, busy_until = setmetatable({}, { __mode = "k" }), 0

local function gives_work(methods, name, seconds)
  local original = methods[name]
  methods[name] = function(object, ...)
    busy_until = math.max(busy_until, now() + seconds)
    if name == "start" then started[object] = true end
    return original(object, ...)
  end
end

engine.patch("thread", function(module, native)
  local registry = debug.getregistry()
  channel, is_running = native.getChannel(thread_state.CHANNEL), registry.Thread.isRunning
  thread_state.watch_threads(module, engine.lasting(native.newThread))
  module.getChannel = engine.lasting(native.getChannel)
  gives_work(registry.Thread, "start", AFTER_START)
  gives_work(registry.Channel, "push", AFTER_MESSAGE)
  gives_work(registry.Channel, "supply", AFTER_MESSAGE)
end)

local function any_running()
  for thread in pairs(started) do
    local alive, running = pcall(is_running, thread)
    if running or not alive then return true end
  end
end

-- Stepped frames take almost no time, so a play could be over before a thread has got as far as its error.
function threads.catch_up()
  if busy_until == 0 then return false end
  while now() < busy_until and (any_running() or not next(started)) do sleep(0.002) end
  busy_until = 0
  return true
end

-- Calls `hear(kind, text)` for each thing that threads have told.
function threads.listen(hear)
  while channel and channel:getCount() > 0 do hear(unpack(channel:pop())) end
end

return threads
