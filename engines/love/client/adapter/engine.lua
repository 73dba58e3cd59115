-- Boots the game with LÖVE's own boot code, any number of times in one process.
local caught = require("playbridge.caught")
local Checkpoint = require("adapter.checkpoint")
local ffi = require("ffi")
local guard = require("playbridge.guard")
local outside = require("adapter.outside")

local engine = {
  -- LÖVE's modules as they were before we or the game changed them, by name, once the game has asked for them.
  native = {},
  -- Everything that exists before the game's first line runs.
  baseline = Checkpoint.new(),
  -- False once the game has done something that a new boot would not undo.
  can_reboot = true,
  files_loaded = 0,
}

local root, saves = arg[2], arg[3]
local patches, resets = {}, {}
local registry = debug.getregistry()

-- `patch(module, native)` changes a module of LÖVE when it is first loaded.
function engine.patch(name, patch)
  patches[name] = patches[name] or {}
  table.insert(patches[name], patch)
end

-- `reset(native)` undoes what a game may have done to a module's inner state.
function engine.on_reboot(name, reset)
  resets[name] = reset
end

-- Wraps a function whose effect outlives a boot.
function engine.lasting(original)
  return function(...)
    engine.can_reboot = false
    return original(...)
  end
end

local function open_module(name, open)
  local could_reboot = engine.can_reboot
  local module, native = open("love." .. name), {}
  engine.can_reboot = could_reboot
  for key, value in pairs(module) do native[key] = value end
  engine.native[name] = native
  for _, patch in ipairs(patches[name] or {}) do patch(module, native) end
  return module
end

local function intercept_module(name)
  local open, module = package.preload["love." .. name], nil
  package.preload["love." .. name] = function()
    if not module then
      module = open_module(name, open)
      engine.baseline:add(module)
      for key, methods in pairs(registry) do
        if type(key) == "string" and type(methods) == "table" and rawget(methods, "typeOf") then
          engine.baseline:add(methods)
        end
      end
    end
    love[name] = module
    return module
  end
end

local function intercept_loaders()
  for index = 2, #package.loaders do
    local search = package.loaders[index]
    package.loaders[index] = function(name)
      local found = search(name)
      if type(found) == "function" then
        engine.files_loaded = engine.files_loaded + 1
        if debug.getinfo(found, "S").what == "C" then engine.can_reboot = false end
      end
      return found
    end
  end
end

-- LÖVE takes one source folder for as long as its filesystem module lives, and mounts no folder outside it. So the
-- module is let go and made anew, which gives the game its true source and leaves no mount of an earlier boot.
local function reopen_filesystem()
  love._modules.filesystem, love.filesystem = nil, nil
  -- Compiled traces hold on to objects of the last boot, and a finalizer may free more for the second pass.
  jit.flush()
  collectgarbage()
  collectgarbage()
  local loaders = package.loaders
  package.loaders = {}
  package.loaded["love.filesystem"] = open_module("filesystem", package.preload["love.filesystem"])
  package.loaders = loaders
  assert(love.filesystem.getSource() == "", "This version of LÖVE is not supported: playbridge needs LÖVE 11.")
end

local function slashed(path)
  return string.gsub(path .. "/", "[/\\]+", "/")
end

engine.patch("filesystem", function(files, native)
  function files.load(...)
    engine.files_loaded = engine.files_loaded + 1
    return native.load(...)
  end
end)

engine.patch("filesystem", outside.patch_filesystem)

engine.on_reboot("physics", function(physics) physics.setMeter(30) end)

-- Call once, when all our changes to the globals are made.
function engine.prepare()
  -- A sandboxed LÖVE, such as a Flatpak, overrides the variables that move its saves.
  if string.find(slashed(love.filesystem.getAppdataDirectory()), slashed(saves), 1, true) ~= 1 then
    error("This LÖVE ignores the save folder given to it, and would touch your own saves. Use another build.", 0)
  end
  arg[1], arg[2], arg[3], love.arg.options.game.arg[1] = root, nil, nil, root
  -- A console of its own would take the game's output away from playbridge.
  love._openConsole = nil
  ffi.cdef, ffi.metatype = engine.lasting(ffi.cdef), engine.lasting(ffi.metatype)
  for name in string.gmatch("audio event font graphics image joystick keyboard math mouse physics sound system thread "
    .. "timer touch video window", "%S+") do
    intercept_module(name)
  end
  intercept_loaders()
  engine.baseline.seen[love._modules] = true -- it keeps modules alive, so it is never put back
  engine.baseline:add(_G):add(getmetatable(""))
end

-- Leaves no trace of the last boot but its window and, if asked, its saves.
function engine.clean(keep_saves)
  engine.baseline:restore()
  for name, reset in pairs(resets) do
    if engine.native[name] then reset(engine.native[name]) end
  end
  debug.sethook()
  collectgarbage("restart")
  reopen_filesystem()
  if not keep_saves then guard.reset() end
end

-- Runs conf.lua and main.lua.
function engine.boot()
  love.boot()
  caught.reset() -- of what LÖVE itself has tried
  -- Its notices are drawn over the game, and fade by the wall clock.
  love.setDeprecationOutput(false)
  love.init()
end

return engine
