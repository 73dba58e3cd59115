-- What a game can learn of the machine, made alike on all. The launcher sets the time zone.
local clock = require("adapter.clock")
local engine = require("adapter.engine")
local inexact = require("adapter.inexact")

local machine = {}

local LANGUAGE = { LANG = "en_US.UTF-8", LANGUAGE = false, LC_ALL = false, LC_MESSAGES = false, LC_CTYPE = false }

engine.patch("system", function(system)
  function system.getPowerInfo() return "nobattery" end
end)

engine.patch("audio", function(audio)
  function audio.getRecordingDevices() return {} end
end)

-- A save bears the time at which it was really written.
engine.patch("filesystem", function(module, native)
  local get_info = module.getInfo
  local function with_game_time(name, info)
    if info and info.modtime and native.getRealDirectory(name) ~= native.getSource() then
      info.modtime = clock.time.epoch
    end
    return info
  end
  function module.getInfo(name, ...)
    if type(name) ~= "string" then return get_info(name, ...) end
    return with_game_time(name, get_info(name, ...))
  end
end)

-- Particles draw on a generator of LÖVE's that nothing can seed, so only a new process repeats them.
local has_particles, had_particles = false, false

engine.patch("graphics", function(graphics, native)
  function graphics.newParticleSystem(...)
    has_particles = true
    return native.newParticleSystem(...)
  end
  local methods = debug.getregistry().ParticleSystem
  local count, lifetime = methods.getCount, methods.getParticleLifetime
  function methods.getCount(system)
    local ok, shortest, longest = pcall(lifetime, system)
    if ok and shortest ~= longest then
      engine.can_reboot = false
      if had_particles then inexact.note("the count of particles, after a restart") end
    end
    return count(system)
  end
end)

function machine.reset()
  had_particles = has_particles
  os.setlocale("C")
end

function machine.install()
  function _G.os.getenv(...)
    if LANGUAGE[... or false] == nil then return os.getenv(...) end
    return LANGUAGE[...] or nil
  end
  function _G.os.setlocale(locale, ...) return os.setlocale(locale == "" and "C" or locale, ...) end
end

return machine
