-- The classic one-request commands, answered through the play commands.
setfenv(1, require("playbridge.builtins"))
local game = require("playbridge.game")
local json = require("playbridge.json")
local queries = require("playbridge.queries")

local classic = {}

local BUILT_IN = {}

-- A classic caller has no playbridge to check its key for it. The standard names, as patterns:
local KEYS = [=[ ^[%l%d%-=%[%]\;',./`]$ ^kp%d$ ^f[1-9]$ ^f1[012]$ ^[lr]shift$ ^[lr]ctrl$ ^[lr]alt$ ^[lr]gui$ ]=]
local NAMED_KEYS = " space return escape tab backspace delete insert home end pageup pagedown up down left right"
  .. " capslock kpenter "

local function is_key(name, abilities)
  for _, input in ipairs(abilities.inputs or {}) do
    if input == name then return true end
  end
  if not abilities.has.keys or type(name) ~= "string" or string.find(name, "%s") then return false end
  for pattern in string.gmatch(KEYS, "%S+") do
    if string.find(name, pattern) then return true end
  end
  return string.find(NAMED_KEYS, " " .. name .. " ", 1, true) ~= nil
end

local function play_one(client, step, answer, peer)
  client:begin(peer, { steps = { step }, expected_errors = client.logs.expected }, function(played)
    if played.failure then return answer(nil, played.failure.message or played.failure.code) end
    local result = played.steps[1].result
    local reply = json.is_object(result) and result or { result = result }
    if reply.ok == nil and reply.error == nil then reply.ok = true end
    answer(reply)
  end)
end

function BUILT_IN.ping(client, _, answer)
  answer({ ok = true, frame = client.frame })
end

function BUILT_IN.state(client, _, answer)
  answer(client.state:read({}, 2000, 100).value)
end

function BUILT_IN.screen(client, request, answer)
  queries.screen(client, request, function(screen) answer({ frame = screen.text }) end)
end

function BUILT_IN.log(client, request, answer)
  answer({ lines = client.logs:tail(json.is_integer(request.tail, 1) and request.tail or math.huge) })
end

function BUILT_IN.input(client, request, answer, peer)
  local key = request.trigger
  if not is_key(key, client:abilities()) then
    return answer(nil, json.encode(key) .. " is no key or input of this game")
  end
  local step = { { op = "gap", key = key }, { op = "down", key = key }, { op = "wait", frames = 1 },
    { op = "up", key = key } }
  play_one(client, step, answer, peer)
end

function BUILT_IN.quit(client, request, answer)
  queries.quit(client, request, function(done, problem) answer(done and { ok = true }, problem) end)
end

-- Has the shape of a query's handler.
function classic.run(client, request, answer, peer)
  local name = request.cmd
  if BUILT_IN[name] then return BUILT_IN[name](client, request, answer, peer) end
  if not game.commands[name] then return answer(nil, "unknown cmd " .. json.encode(name)) end
  request.cmd = nil
  play_one(client, { op = "call", name = name, args = request }, answer, peer)
end

return classic
