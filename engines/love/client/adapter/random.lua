-- Seeds both of the game's generators. They stay the engine's own, so a level with a fixed seed is the same level.
local engine = require("adapter.engine")

local random = {}
local draw, randomseed, last_seed = math.random, math.randomseed, 0

function random.seed(seed)
  last_seed = seed
  math.randomseed(seed)
  if engine.native.math then engine.native.math.setRandomSeed(seed) end
end

engine.patch("math", function(_, native) native.setRandomSeed(last_seed) end)

-- Keeps `math.random`, whose state cannot be saved, out of the game's reach until the returned function is called.
function random.suspend()
  local count = 0
  randomseed = function() end
  draw = function(low, high)
    count = count + 1
    local fraction = count * 0.6180339887498949 % 1
    if not low then return fraction end
    if not high then low, high = 1, low end
    return low + math.floor(fraction * (high - low + 1))
  end
  return function() draw, randomseed = math.random, math.randomseed end
end

function random.install()
  function _G.math.random(...) return draw(...) end
  function _G.math.randomseed(...) return randomseed(...) end
end

return random
