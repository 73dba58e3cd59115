-- Started as `love THIS_FOLDER GAME SAVES_FOLDER`. Loads the client, which then boots the game in its place.

-- This folder is out of reach once the game has booted, and its threads need the client too.
local sources = {}
local function read(path)
  sources[path] = sources[path] or assert(love.filesystem.read(path))
  return sources[path]
end

local client_require = assert(loadstring(read("loader.lua"), "@adapter/loader.lua"))(read)
local builtins, default_run = client_require("playbridge.builtins"), love.run
builtins.client_sources = sources

local function report(problem)
  builtins.io.stderr:write(builtins.debug.traceback(builtins.tostring(problem), 2), "\n")
  return 1
end

function love.run()
  love.run, love.conf, package.loaded.conf, package.loaded.main = default_run, nil, nil, nil
  -- LÖVE's own handler would show an error of ours in a window, and wait there for ever.
  return function()
    return (builtins.select(2, xpcall(function() return client_require("adapter.host")() end, report)))
  end
end
