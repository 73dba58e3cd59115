-- One `play` query, as a machine that stops whenever it needs a frame. It uses no coroutine, so the game's handlers
-- run on the thread that they expect.
setfenv(1, require("playbridge.builtins"))
local condition = require("playbridge.condition")
local game = require("playbridge.game")
local json = require("playbridge.json")
local text = require("playbridge.text")

local Play = {}
Play.__index = Play

local RESULT_ENTRIES = 100000

-- A primitive lists the types of its fields. `run(play, primitive, frames)` is called before its first frame and after
-- each, with the number of frames so far, and returns true to get another.
local OPS = {}

local function op(name, fields, run)
  -- None has more than two fields. A loop over them would keep LuaJIT from compiling the step.
  local first, first_kind = next(fields)
  local second, second_kind = next(fields, first)
  local function fits(given)
    return type(given[first]) == first_kind and (not second or type(given[second]) == second_kind)
  end
  OPS[name] = { fits = fits, run = run }
end

local KEY = { key = "string" }
op("down", KEY, function(play, given) play:change(given.key, true) end)
op("up", KEY, function(play, given) play:change(given.key, false) end)
op("gap", KEY, function(play, given) return play.client.input:needs_gap(given.key, play.client.frame) end)
op("wait", { frames = "number" }, function(_, given, frames) return frames < given.frames end)
op("wheel", { notches = "number" }, function(play, given) play.client.adapter.wheel(given.notches) end)

op("move", { x = "number", y = "number" }, function(play, given)
  play.client.adapter[given.touch == true and "move_finger" or "move"](given.x, given.y)
end)

op("axis", { axis = "string", value = "number" }, function(play, given)
  play.client.input:set_axis(given.axis, given.value)
end)

op("type", { text = "string" }, function(play, given)
  for character in text.characters(given.text) do play.client.adapter.text(character) end
end)

op("until", { that = "table", frames = "number" }, function(play, given, frames)
  local met, failure = condition.check(given.that, play.client.state, frames >= given.frames and "until-expired")
  play:fail(failure)
  return not met
end)

op("expect", { that = "table" }, function(play, given)
  play:fail(select(2, condition.check(given.that, play.client.state, "expect-failed")))
end)

op("set", { path = "table" }, function(play, given) play:fail(play.client.state:set(given.path, given.value)) end)

op("call", { name = "string" }, function(play, given)
  local command = game.commands[given.name]
  if not command then return play:fail({ code = "bad-step", message = "There is no command " .. given.name }) end
  play:keep(command(json.plain(given.args) or {}))
end)

local function is_primitive(given)
  local found = type(given) == "table" and OPS[given.op]
  return found and found.fits(given)
end

local function primitives_of(step)
  return json.is_list(step) and step or { step }
end

-- `query` has the right shape, apart from its steps. `done(reply)` is for the client to call.
function Play.new(client, peer, query, done)
  -- `step` is the primitives of the step under way, `at` the one that is running, and `frames` those that it has had.
  local play = setmetatable({ client = client, peer = peer, done = done, steps = query.steps, watch = query.watch,
    invariants = query.invariants or {}, finished = json.list(), step = primitives_of(query.steps[1]), at = 1,
    frames = 0, start = client.frame, plain_input = query.plain_input == true }, Play)
  client.logs.expected = query.expected_errors or {}
  if query.paused ~= nil then client.paused = query.paused end
  if client.halted and query.steps[1] then play:fail({ code = "game-error", message = client.halted }) end
  play.before = play.watch and client.state:readings(play.watch)
  return play
end

-- The first failure stands.
function Play:fail(failure)
  if failure and not self.failure then self.failure, failure.step = failure, #self.finished end
end

function Play:keep(result)
  if type(result) ~= "nil" and self.result == nil then
    self.result = self.client.state:snapshot(result, RESULT_ENTRIES, RESULT_ENTRIES)
  end
end

function Play:change(name, down)
  self:keep(self.client.input:change(name, down, self.client.frame))
end

function Play:check_errors()
  local message = self.client.logs:take_error()
  if message then self:fail({ code = "game-error", message = message }) end
end

function Play:check()
  self:check_errors()
  for index = 1, #self.invariants do
    if self.failure then return end
    local _, failure = condition.check(self.invariants[index], self.client.state, "invariant-broken")
    if failure then failure.invariant = index - 1 end
    self:fail(failure)
  end
end

local function proceed(self)
  if self.frames > 0 then self:check() end
  while self.at <= #self.step and not self.failure do
    local given = self.step[self.at]
    if self.frames == 0 and not is_primitive(given) then
      return self:fail({ code = "bad-step", message = text.cut(json.encode(given), 80) .. " is no primitive." })
    end
    if OPS[given.op].run(self, given, self.frames) then return true end
    self.at, self.frames = self.at + 1, 0
  end
  self:check()
  if self.failure then return end
  local values = self.watch and self.watch.each == true and self.client.state:readings(self.watch) or nil
  self.finished[#self.finished + 1] = { frame = self.client.frame, result = self.result, values = values }
  self.step, self.at, self.result = primitives_of(self.steps[#self.finished + 1]), 1, nil
end

local INPUTS = { down = true, up = true, gap = true, move = true, wheel = true, axis = true, type = true }

-- Whether these primitives run a frame before anything could end the play, or nil if they are only inputs.
local function leads_to_a_frame(step, first)
  for index = first, #step do
    local given = step[index]
    if not is_primitive(given) then return false end
    if not INPUTS[given.op] then return given.op == "wait" and given.frames > 0 end
  end
end

-- Asked late in a frame that `frames` already counts: whether another is to follow, so that nobody will see this one.
function Play:will_go_on()
  local given = self.step[self.at]
  if given.op == "until" then
    local ok, met, failure = pcall(condition.check, given.that, self.client.state)
    if not met or not ok then return not failure and self.frames < given.frames end
  elseif given.op == "wait" and self.frames < given.frames then
    return true
  end
  local verdict = leads_to_a_frame(self.step, self.at + 1)
  if verdict ~= nil then return verdict end
  return leads_to_a_frame(primitives_of(self.steps[#self.finished + 2]), 1) or false
end

function Play:is_over()
  return self.failure ~= nil or #self.finished == #self.steps
end

local current
local function proceed_current() return proceed(current) end

local function trace(problem)
  return debug.traceback(text.of(problem), 2)
end

-- Goes on with the current step. True if it needs a frame, after which the client adds one to `frames`.
function Play:proceed()
  -- The xpcall of Lua 5.1 passes no arguments, and a closure for each frame would keep LuaJIT from compiling the loop.
  current = self
  local ok, result = xpcall(proceed_current, trace)
  if not ok then self:fail({ code = "game-error", message = result }) end
  return result and not self.failure
end

function Play:reply()
  -- A step that failed still releases what it pressed.
  for index = self.at, #self.step do
    local given = self.step[index]
    if is_primitive(given) and given.op == "up" then pcall(self.change, self, given.key, false) end
  end
  local client = self.client
  return { start = self.start, frame = client.frame, paused = client.paused, steps = self.finished,
    failure = self.failure, before = self.before, after = self.watch and client.state:readings(self.watch) }
end

return Play
