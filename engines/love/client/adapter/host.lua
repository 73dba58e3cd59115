-- Joins the game to the client: boots it, drives its frames, and ends the process. Returns LÖVE's main function.
local random = require("adapter.random")
local addresses = require("adapter.addresses")
local Checkpoint = require("adapter.checkpoint")
local Client = require("playbridge.client")
local clock = require("adapter.clock")
local collector = require("adapter.collector")
local devices = require("adapter.devices")
local engine = require("adapter.engine")
local first_frame = require("adapter.first_frame")
local game = require("playbridge.game")
local gamepad = require("adapter.gamepad")
local guard = require("playbridge.guard")
local inexact = require("adapter.inexact")
local Link = require("playbridge.link")
local loop = require("adapter.loop")
local machine = require("adapter.machine")
local order = require("adapter.order")
local output = require("adapter.output")
local outside = require("adapter.outside")
local picture = require("adapter.picture")
local sound = require("adapter.sound")
local text = require("playbridge.text")
local threads = require("adapter.threads")
local window = require("adapter.window")
local world = require("adapter.world")

-- How often the window's events are read, and a game that is being stepped is shown.
local PUMP_SECONDS, SHOW_SECONDS = 0.05, 0.1
local ALWAYS = "state play keys text set pause fixed_dt seed logs errors"

local function split(names)
  local list = {}
  for name in string.gmatch(names, "%S+") do list[#list + 1] = name end
  return list
end

local link = assert(Link.listen(require("socket"), assert(tonumber(os.getenv("PLAYBRIDGE_PORT")))))
local encode = love.data.encode
local adapter = { root = world.root, hides = world.hides, convert = world.convert, seed = random.seed,
  may_miss_release = devices.may_miss_release }
local client = Client.new(adapter, link,
  { launch = os.getenv("PLAYBRIDGE_LAUNCH"), password = os.getenv("PLAYBRIDGE_PASSWORD"),
    paused = os.getenv("PLAYBRIDGE_PAUSED") == "1" })
local inputs = split(os.getenv("PLAYBRIDGE_INPUTS") or "")
local starts_with_gamepad = os.getenv("PLAYBRIDGE_GAMEPAD") == "1"
local seed = tonumber(os.getenv("PLAYBRIDGE_SEED")) or 0
local has_loaded, is_redrawing, files_scanned, exit_status = false, false, nil, nil
local pumped, shown, due = 0, 0, 0

-- Until the game has loaded no tick can go out, and it may never get that far.
local function log(level, line)
  if is_redrawing or first_frame.defers(level, line) then return end
  if has_loaded or level == "error" then client:log(level, line) end
  if not has_loaded then output.write_line(io.stdout, line) end
end

local function boot(keep_saves)
  loop.discard()
  world.reset()
  game.exposed, game.commands, files_scanned = {}, {}, nil
  collector.reset()
  engine.clean(keep_saves)
  addresses.reset()
  machine.reset()
  devices.reset()
  gamepad.reset(starts_with_gamepad)
  order.reset()
  inexact.reset()
  clock.start(seed)
  random.seed(seed)
  loop.start()
  if starts_with_gamepad then gamepad.plug_in() end
end

-- Deals with whatever the game has just done: loaded code, thrown, quit, or asked to start again.
local function settle()
  local ending = loop.ending()
  if ending and ending.status == "restart" and engine.can_reboot then
    seed = math.random(0, 2 ^ 31 - 2)
    boot(true)
    ending = loop.ending()
  end
  if files_scanned ~= engine.files_loaded then
    files_scanned = engine.files_loaded
    world.scan({ _G, loop.iterate })
  end
  if not ending or exit_status then return end
  if ending.error then
    if not client.halted then picture.forget() end
    return client:halt(ending.error)
  end
  if ending.status == "restart" then log("warn", "The game asked to restart, which needs a new launch.") end
  exit_status = tonumber(ending.status) or 0
  client:close()
end

local function run_frame()
  clock.next_frame()
  order.next_frame()
  collector.next_frame()
  devices.next_frame()
  loop.run_frame()
end

local function game_roots()
  return { _G, clock.time, devices.now, gamepad.now, game, loop.iterate }
end

for _, name in ipairs(split("key button move wheel finger move_finger pad axis text")) do
  local give = devices[name] or gamepad[name]
  adapter[name] = function(a, b)
    if client.frame > 0 or loop.ending() then
      give(a, b)
    else
      local lines, has_run = first_frame.try(function() give(a, b) end, run_frame, game_roots())
      if has_run then client.frame = 1 end
      for _, line in ipairs(lines) do log(line[1], line[2]) end
    end
    settle()
  end
end

function adapter.greeting()
  local size = picture.size()
  local names = ALWAYS .. (size and " pointer wheel touch screen targets screenshot" or "")
    .. (engine.native.joystick and " gamepad" or "") .. (engine.can_reboot and " restart" or "")
  return { engine = "love", capabilities = split(names), inputs = inputs, size = size, dt = clock.DT,
    inexact = inexact.things, held_back = guard.held_back }
end

function adapter.restart(new_seed)
  seed = new_seed
  boot(false)
  settle()
end

function adapter.quit()
  exit_status = 0
end

local function harmlessly(draw)
  local before = Checkpoint.new():add(game_roots())
  local resumes = { random.suspend(), order.suspend(), loop.suspend(), sound.suspend(), addresses.suspend() }
  is_redrawing = true
  local ok, problem = pcall(draw)
  is_redrawing = false
  for _, resume in ipairs(resumes) do resume() end
  before:restore()
  return not ok and text.of(problem) or nil
end

-- No finished frame is at hand before the first update, after an error, or when a play stopped unexpectedly.
local function look(read)
  local problem = not read() and picture.redraw(harmlessly, client.halted)
  return read() or error({ code = "no-picture", message = problem or "The game's window cannot be read." })
end

function adapter.screen()
  return look(picture.text)
end

function adapter.targets(list)
  for _, target in ipairs(look(picture.targets)) do list[#list + 1] = target end
  return list
end

function adapter.screenshot(done)
  done(encode("string", "base64", look(picture.pixels):encode("png")))
end

function devices.is_plain()
  return client.play and client.play.plain_input
end

function picture.is_wanted()
  if not client.paused or not client.play or not client.play:will_go_on() then return true end
  return not window.headless and link.now() - shown > SHOW_SECONDS
end

local function install()
  io.stdout:setvbuf("no")
  clock.install()
  random.install()
  order.install()
  addresses.install()
  collector.install()
  machine.install()
  local function warn(line) log("warn", line) end
  guard.install({ socket = require("socket"), on_inexact = inexact.note })
  outside.confine()
  engine.patch("system", function(system)
    outside.patch_system(system, function(what)
      guard.hold(what)
      warn("The game was kept from doing this: " .. what)
    end)
  end)
  inexact.install(warn)
  window.install(picture.forget, warn)
  _G.playbridge = { expose = game.expose, command = game.command }
  output.install(log)
  engine.patch("filesystem", output.patch_filesystem)
  -- A main loop of the game's own may catch an error and show it on LÖVE's screen for errors.
  local show_error = love.errhand
  function love.errhand(problem)
    log("error", text.of(problem))
    return show_error(problem)
  end
  function _G.os.exit(status, ...)
    if has_loaded then
      client:close()
      os.exit(status, ...)
    end
    output.write_line(io.stderr, "The game called os.exit while it was loading.")
    os.exit(type(status) == "number" and status ~= 0 and status or 1)
  end
  engine.prepare()
end

local function hear_thread(kind, line)
  if kind == "held" then guard.hold(line) else log(kind, line) end
end

local function log_error(report) log("error", report) end

local function pump(now)
  pumped = now
  threads.listen(hear_thread)
  if not loop.pump(log_error) then return end
  if client.halted then exit_status = 1 end
  loop.deliver("quit")
  settle()
end

function adapter.before_reply()
  if threads.catch_up() and not exit_status then pump(link.now()) end
end

-- Waits for the moment of a running game's next frame. False if it is no longer to run.
local function keep_pace()
  while link.now() < due and due - link.now() <= clock.DT do
    if client.play then
      link.sleep(due - link.now())
    else
      link:wait(math.max(due - link.now(), 0))
      if not client:advance() then return false end
      if client.paused then return true end
    end
  end
  local now = link.now()
  due = (math.abs(now - due) < clock.DT and due or now) + clock.DT
  return true
end

local function turn()
  -- During a play the client has read the clock a moment ago, and a stepped frame is too short to read it twice.
  local now = client.play and client.polled or link.now()
  if math.abs(now - pumped) >= PUMP_SECONDS or not client.paused then pump(now) end
  if client:advance(PUMP_SECONDS) and (client.paused or keep_pace()) and not exit_status then
    if picture.show() then shown = now end
    client:stepped()
    run_frame()
    settle()
  elseif not window.headless then
    if client.frame == 0 and shown == 0 then pcall(look, picture.pixels) end
    picture.show(true)
    shown = now
  end
end

return function()
  install()
  boot(false)
  settle()
  if client.halted or exit_status then
    output.write_line(io.stderr, client.halted or "The game quit while it was loading.")
    return exit_status ~= 0 and exit_status or 1
  end
  has_loaded = true
  while not exit_status do turn() end
  client:close()
  return exit_status
end
