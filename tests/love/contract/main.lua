-- The contract game of docs/fakes.md.
local function counter() return { frames = 0, presses = 0 } end

local contract = { updates = 0, dt = 0, random = love.math.random(), x = 0, y = 0, text = "", stored = 0,
  keys = { left = counter(), space = counter(), a = counter() }, button = counter(),
  touch = counter(), pad = counter(), wheel = 0, axis = 0,
  odd = { nan = 0 / 0, inf = 1 / 0, fn = print } }
contract.odd.loop = contract.odd
local was_down, armed = {}, false

local function count(counts, is_down)
  if is_down then
    counts.frames, counts.presses = counts.frames + 1, counts.presses + (was_down[counts] and 0 or 1)
  end
  was_down[counts] = is_down
end

function love.update(dt)
  if armed then error("contract crash") end
  contract.updates, contract.dt, contract.random = contract.updates + 1, dt, love.math.random()
  contract.x, contract.y = love.mouse.getPosition()
  for _, key in ipairs({ "left", "space", "a" }) do count(contract.keys[key], love.keyboard.isDown(key)) end
  count(contract.button, love.mouse.isDown(1))
  count(contract.touch, love.touch.getTouches()[1] ~= nil)
  local pad = love.joystick.getJoysticks()[1]
  count(contract.pad, pad and pad:isGamepadDown("a"))
  contract.axis = pad and pad:getGamepadAxis("leftx") or 0
end

function love.textinput(text) contract.text = contract.text .. text end
function love.wheelmoved(_, y) contract.wheel = contract.wheel + y end
function love.draw() love.graphics.print("contract") end

playbridge.command("echo", function(args) return args end)
playbridge.command("store", function(args) contract.stored = args.value end)
playbridge.command("say", function(args) print(args.text) end)
playbridge.command("fail", function() error("contract failure") end)
playbridge.command("arm", function() armed = true end)
