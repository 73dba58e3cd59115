-- The game of test_differential.py, for the Lua core.
local world = { updates = 0, events = {}, data = 0 }
local BUTTONS = { "left", "right" }

local function note(event) table.insert(world.events, event .. "@" .. world.updates) end

function love.keypressed(key) note("+" .. key) end
function love.keyreleased(key) note("-" .. key) end
function love.mousepressed(x, y, button) note(("+%s %d,%d"):format(BUTTONS[button], x, y)) end
function love.mousereleased(_, _, button) note("-" .. BUTTONS[button]) end
function love.textinput(text) note(text) end
function love.update() world.updates = world.updates + 1 end

playbridge.command("echo", function(args) return args end)
playbridge.command("load", function(args) world.data, world.events = args.data, { "load" } end)
playbridge.command("fail", function() error("on purpose") end)
