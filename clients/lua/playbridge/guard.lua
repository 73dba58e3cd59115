--[[
Keeps a launched game from leaving a mark outside itself. Call `install` once in each Lua state, after the link is open
and before any of the game's code runs. It needs LuaJIT's ffi.

  guard.install({
    socket = socket,          LuaSocket, if the engine has it
    on_hold = function(what)  Optional: in place of adding to `guard.held_back`
    on_inexact = function(what)      Optional: the game has used something that differs between runs
  })

It reads the launch settings from the environment, and does nothing without PLAYBRIDGE_SCRATCH. Afterwards:

  guard.held_back             The list for the greeting.
  guard.hold(what)            Adds to it, for what the adapter holds back itself.
  guard.reset()               Forgets what the game has written, for a restart.
  guard.confine(folders)      On Linux, has the kernel refuse writes outside the scratch layer, the saves and `folders`.

An engine's own functions for files and HTTP go through playbridge.guard.files and playbridge.guard.network.
]]
setfenv(1, require("playbridge.builtins"))
local commands = require("playbridge.guard.commands")
local files = require("playbridge.guard.files")
local landlock = require("playbridge.guard.landlock")
local native = require("playbridge.guard.native")
local network = require("playbridge.guard.network")
local stdlib = require("playbridge.guard.stdlib")

local guard = { held_back = {} }

-- Of each kind, so that a game which writes many files does not hide that it also posts scores.
local MAX_HELD = 6
local known, counts = {}, {}
local scratch, saves = os.getenv("PLAYBRIDGE_SCRATCH"), os.getenv("PLAYBRIDGE_SAVES")
local allows_commands = os.getenv("PLAYBRIDGE_ALLOW_COMMANDS") == "1"

function guard.hold(what)
  local kind = string.match(what, "^%S*")
  if known[what] or counts[kind] == MAX_HELD then return end
  known[what], counts[kind] = true, (counts[kind] or 0) + 1
  table.insert(guard.held_back, what)
end

function guard.install(options)
  if not scratch then return end
  local hold, inexact = options.on_hold or guard.hold, options.on_inexact or function() end
  files.open(scratch, saves, hold, inexact)
  commands.configure(allows_commands, hold, inexact)
  network.configure(os.getenv("PLAYBRIDGE_ISOLATED") == "1", os.getenv("PLAYBRIDGE_ALLOW_ORIGINS") or "", hold)
  stdlib.install()
  native.install(hold, inexact)
  network.install(options.socket)
end

guard.reset = files.reset

function guard.confine(folders)
  -- Programs that the game starts would inherit the limit.
  if scratch and not allows_commands then return landlock.confine({ scratch, saves or scratch, unpack(folders) }) end
end

return guard
