--[[
The client side of PROTOCOL.md for any engine that runs Lua 5.1 and LuaSocket. It owns no loop: an adapter drives it.

  local link = assert(Link.listen(socket, port))      -- or Link.dial(socket, port); see playbridge.link
  local client = Client.new(adapter, link, { launch = token, password = text, paused = true })      -- all optional

Once the game has loaded, and between every two of its updates:

  client:advance(seconds)  Serves the link and runs steps. True if the next update must run. False if the game is paused
                           or halted and nothing asked for a frame, after waiting at most `seconds` (0) for a request.
  client:stepped()         Says that the update has run.

So an adapter that is called once a frame does this, where it may block:

  if ran then client:stepped() end
  repeat ran = client:advance(0.05) until ran

and where it may not, calls `advance()` once and stops the game's time for as long as that is false.

It also tells the client what happens:

  client:log(level, text)  "info" or "warn"; or "error" or "uncaught", which end a play as game-error.
  client:halt(text)        An uncaught error after which no update can run.
  client:close()           The game is about to exit. Ends a play as game-quit, and frees the port.

and may read `client.frame`, `client.paused`, `client.halted`, and `client.play`, which is set during a play.
An adapter that calls `stepped` just before the update may ask `client.play:will_go_on()` whether to skip rendering.

The adapter is a table of plain functions. Only `greeting` and `key` are required, and others for the capability named.
A handler that throws ends its step or query with game-error.

  greeting()               { engine, capabilities, inputs, size, dt, inexact, held_back } as they are now. Asked often.
  key(name, down)          Called for changes only. What it returns is the step's result.
  move(x, y), button(name, down)      `pointer`. The name is "left", "right" or "middle".
  wheel(notches)           `wheel`
  move_finger(x, y), finger(_, down)  `touch`
  pad(name, down), axis(name, value)  `gamepad`. The name has no "pad." before it.
  text(character)          `text`
  may_miss_release(device, name)      False to leave out the gap frame of a press. The device is its function's name.
  root                     The state, behind what the game exposes: a table, or a view (see State.view).
  convert(value, for_recording)       Userdata or cdata as a scalar, label, table or view. nil gives "<userdata>".
  hides(key, value)        True for an entry of an object that is no part of the state.
  name_key(key), key_named(name)      The name of a userdata key, or nil; and the key that a name would stand for.
  screen()                 `screen`: the text.
  targets(list)            `targets`: adds them to the list, and returns it.
  screenshot(done)         `screenshot`: calls done(base64) or done(nil, reason), now or in a later frame.
  seed(seed), restart(seed)           `seed`, `restart`
  before_reply()           A last chance to log an error as part of the play that is ending.
  quit()                   Ends the game. Without it, the query is unsupported.

The game's own two calls, `expose` and `command`, are in playbridge.game.
]]
setfenv(1, require("playbridge.builtins"))
local classic = require("playbridge.classic")
local game = require("playbridge.game")
local Input = require("playbridge.input")
local json = require("playbridge.json")
local Logs = require("playbridge.logs")
local numbering = require("playbridge.numbering")
local Play = require("playbridge.play")
local queries = require("playbridge.queries")
local State = require("playbridge.state")

local Client = {}
Client.__index = Client

local POLL_SECONDS, TICK_SECONDS = 0.005, 0.1
-- What another connection may ask while a play is under way.
local HARMLESS = { look = true, screen = true, screenshot = true, targets = true, ping = true, state = true, log = true,
  quit = true }

function Client.new(adapter, link, settings)
  settings = settings or {}
  local self = setmetatable({ adapter = adapter, link = link, launch = settings.launch, frame = 0,
    password = settings.password ~= "" and settings.password or nil,
    paused = settings.paused or false, state = State.new(adapter), input = Input.new(adapter), logs = Logs.new(),
    polled = 0, ticked = 0 }, Client)
  self.events = {
    dialled = function(peer) self:greet(peer) end,
    message = function(peer, message) self:receive(peer, message) end,
    closed = function(peer) self:lose(peer) end,
  }
  return self
end

-- The adapter's inputs, and its capabilities as the set `has`.
function Client:abilities()
  local greeting, has = self.adapter.greeting(), {}
  for _, name in ipairs(greeting.capabilities) do has[name] = true end
  return { has = has, inputs = greeting.inputs }
end

function Client:greet(peer)
  local given, commands = self.adapter.greeting(), {}
  for name in next, game.commands do commands[#commands + 1] = name end
  table.sort(commands)
  local hello = { playbridge = 1, primitives = true, engine = given.engine, capabilities = given.capabilities,
    size = given.size, dt = given.dt, launch = self.launch, paused = self.paused,
    inputs = given.inputs and given.inputs[1] and given.inputs,
    commands = commands[1] and commands, inexact = given.inexact and given.inexact[1] and given.inexact,
    held_back = given.held_back and given.held_back[1] and given.held_back }
  local encoded = json.encode(hello)
  if encoded ~= peer.greeted then
    peer.greeted = encoded
    peer:send({ hello = hello })
  end
end

-- Sends what has changed: the greeting, log lines and, if `progress` is set, how far the play has got.
function Client:tick(progress)
  local tick
  for _, peer in ipairs(self.link.peers) do
    -- A dialled connection may be refused yet, so log lines wait until something has come from it.
    if peer.greeted and peer.heard and peer:ready() then
      self:greet(peer)
      if not tick and (progress or self.logs:waiting()) then
        tick = { event = "tick", frame = self.frame, step = self.play and #self.play.finished }
        tick.logs, tick.dropped = self.logs:take()
      end
      if tick then peer:send(tick) end
    end
  end
end

function Client:log(level, text)
  self.logs:add(level, text, self.frame)
  if self.play then self.play:check_errors() end
end

function Client:halt(text)
  if self.halted then return end
  self.halted = text
  if self.play then self.play:fail({ code = "game-error", message = text }) end
  self:log("uncaught", text)
end

-- Back to frame 0, for a game that is about to load again.
function Client:reset()
  self.frame, self.paused, self.halted, self.input = 0, true, nil, Input.new(self.adapter)
  game.exposed, game.commands = {}, {}
  self.logs:take_error()
  numbering.reset()
end

function Client:begin(peer, query, done)
  self.play = Play.new(self, peer, query, done)
  self.play.id = peer.answering
  if query.cancelled then self:cancel() end
end

function Client:finish()
  local play = self.play
  if self.adapter.before_reply then pcall(self.adapter.before_reply) end
  local ok, reply = pcall(play.reply, play)
  self.play = nil
  if ok then play.done(reply) else play.done(nil, tostring(reply)) end
end

function Client:cancel()
  self.play:fail({ code = "cancelled" })
  self.input:release_all(self.frame)
  self:finish()
end

function Client:close()
  if self.play then
    self.play:fail({ code = "game-quit" })
    self:finish()
  end
  self:tick()
  self.link:close(1)
end

function Client:receive(peer, message)
  if self.password and self.link.server and not peer.admitted then
    if message.password ~= self.password then return peer:close() end
    peer.admitted, message.password = true, nil
  end
  if message.event == "replaced" and not self.link.server then return self.link:close(0) end
  if type(message.cancel) ~= "string" or not peer.greeted then
    peer.inbox[#peer.inbox + 1] = message
  elseif self.play and self.play.peer == peer and self.play.id == message.cancel then
    self:cancel()
  else
    for _, waiting in ipairs(peer.inbox) do
      if waiting.id == message.cancel and json.is_object(waiting.query) then waiting.query.cancelled = true end
    end
  end
end

function Client:lose(lost)
  if self.play and self.play.peer == lost then self:cancel() end
  if not lost.greeted then return end
  for _, peer in ipairs(self.link.peers) do
    if peer.greeted then return end
  end
  self.input:release_all(self.frame)
  if not self.launch then self.paused = false end
end

-- Runs a handler, and sees that its peer gets one answer whatever happens.
function Client:run(handler, peer, request, id)
  local answered = false
  local function answer(data, message, code)
    if answered then return end
    answered, peer.answering = true, nil
    if not peer.greeted then return peer:finish(data or { error = message }) end
    self:tick()
    local problem = not data and { code = code or "game-error", message = message } or nil
    peer:send({ id = id, result = { ok = data ~= nil, data = data, error = problem } })
  end
  peer.answering = id or true
  local ok, problem = pcall(handler, self, request, answer, peer)
  if ok then return end
  if type(problem) == "table" and problem.code then return answer(nil, problem.message, problem.code) end
  answer(nil, tostring(problem))
end

local function unknown(_, query, answer)
  if not json.is_object(query) then return answer(nil, "query must be an object", "bad-request") end
  answer(nil, "There is no query " .. json.encode(query.kind) .. ".", "unsupported")
end

-- Takes up a peer's next message, unless it must wait. True if it did.
function Client:serve(peer)
  local message = peer.inbox[1]
  if not message or peer.answering or not peer:ready() then return false end
  local kind = json.is_object(message.query) and message.query.kind
  local greets = message.playbridge == 1
  if self.play and not greets and not HARMLESS[kind or message.cmd] then return false end
  table.remove(peer.inbox, 1)
  if greets then
    peer.greeted = true
    self:greet(peer)
  elseif not peer.greeted then
    self:run(classic.run, peer, message)
  elseif type(message.id) == "string" then
    self:run(queries[kind] or unknown, peer, message.query, message.id)
  end
  return true
end

-- True if a message was taken up, so that more may be waiting.
function Client:poll(now)
  self.polled = now
  self.link:poll(now, self.events)
  local served = false
  for _, peer in ipairs(self.link.peers) do
    if peer.ended and peer.greeted then peer:close() end
    served = self:serve(peer) or served
  end
  if math.abs(now - self.ticked) >= TICK_SECONDS then
    self.ticked = now
    self:tick(self.play ~= nil)
  end
  return served
end

function Client:advance(seconds)
  local clock = self.link.now
  local now = clock()
  local began = now
  while true do
    local play = self.play
    local served = (not play or math.abs(now - self.polled) >= POLL_SECONDS) and self:poll(now)
    play = self.play
    if play then
      if not play:is_over() and play:proceed() then return true end
      if self.play and play:is_over() then self:finish() end -- a handler may have closed the client
    elseif not served or math.abs(now - began) >= POLL_SECONDS then
      -- The time limit keeps a stream of requests from starving the game and its window.
      if not self.paused and not self.halted then return true end
      if served or not seconds or seconds <= 0 then return false end
      self.link:wait(math.min(seconds, TICK_SECONDS))
      seconds, began = 0, clock()
    end
    now = clock()
  end
end

function Client:stepped()
  self.frame = self.frame + 1
  if self.play then self.play.frames = self.play.frames + 1 end
end

return Client
