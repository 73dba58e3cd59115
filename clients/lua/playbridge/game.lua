-- What a game itself calls. It opens nothing, so these lines can stay in a release build.
setfenv(1, require("playbridge.builtins"))
local game = { exposed = {}, commands = {} }

-- Shows a value in the state under this name. A function is called at each read. nil withdraws the name.
function game.expose(name, value)
  assert(type(name) == "string", "expose needs a name")
  game.exposed[name] = value
end

-- Lets a `call` step run `handler(args)`, whose return value is the step's result. nil withdraws the name.
function game.command(name, handler)
  assert(type(name) == "string", "command needs a name")
  game.commands[name] = handler
end

return game
