-- What the game has used that differs between runs. Once there is any, the greeting no longer promises exact runs.
local engine = require("adapter.engine")
local modules = require("playbridge.guard.modules")
local socket = require("socket")

local inexact = { things = {} }

function inexact.reset()
  inexact.things = {}
end

local warn

function inexact.note(thing)
  for _, known in ipairs(inexact.things) do
    if known == thing then return end
  end
  table.insert(inexact.things, thing)
  warn("The game uses " .. thing .. ", which differs between runs, so they are not exact.")
end

local function watch(thing, owner, ...)
  for _, name in ipairs({ ... }) do
    local original = owner[name]
    owner[name] = original and function(...)
      inexact.note(thing)
      return original(...)
    end
  end
  return owner
end

-- `on_first_use(text)` is given a line to log for each.
function inexact.install(on_first_use)
  warn = on_first_use
  engine.patch("thread", function(thread) watch("a thread", thread, "newThread") end)
  engine.patch("audio", function(audio) watch("queued audio", audio, "newQueueableSource") end)
  engine.patch("graphics", function(graphics) watch("video", graphics, "newVideo") end)
  watch("the network", socket, "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6", "connect")
  modules.on_load("https", function(https) watch("the network", https, "request") end)
  modules.on_load("enet", function(enet) watch("the network", enet, "host_create") end)
end

return inexact
