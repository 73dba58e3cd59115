-- The host for an HTML5 build whose page has playbridge's browser client, which owns the link, time, keys and pictures.
-- JavaScript calls Lua through the engine's interaction listener, which runs at once, also between frames.
-- luacheck: globals html5
setfenv(1, require("playbridge.builtins"))
local devices = require("playbridge.defold.devices")
local game = require("playbridge.game")
local json = require("playbridge.json")
local menus = require("playbridge.defold.menus")
local scripts = require("playbridge.defold.scripts")
local text = require("playbridge.text")
local world = require("playbridge.defold.world")

local page = {}

local LIMIT, WIDTH = 1e6, 1e6

local GUEST = [[
globalThis.playbridgeDefold = (() => {
  let request = null, reply = null, state = null;
  function ask(kind, fields) {
    const box = Module.canvas.getBoundingClientRect();
    request = JSON.stringify({ kind, ...fields, box: [box.left, box.top, box.width, box.height] });
    Module.__defold_interaction_listener();
    if (reply.problem) throw Object.assign(new Error(reply.problem), { stack: "" });
    return reply.result;
  }
  function change(kind, fields) {
    state = null;
    return ask(kind, fields);
  }
  // Puts back what the snapshot folded, so that every path and condition means what it would in Lua.
  function unfold(root, value) {
    for (const [key, item] of Object.entries(value)) {
      if (item?.$same) value[key] = item.$same.reduce((found, segment) => found?.[segment], root);
      else if (item && typeof item === "object") unfold(root, item);
    }
    return value;
  }
  const hooks = {
    engine: "defold",
    lacks: ["wheel", "touch", "gamepad", "targets"],
    state: () => (state ??= ((root) => unfold(root, root))(ask("state"))),
    screen: () => ask("screen"),
    inputs: () => ask("inputs"),
    commands: () => ask("commands"),
    input: (name, down) => void change("input", { name, down }),
    text: (text) => void change("text", { text }),
    seed: (seed) => void change("seed", { seed }),
    call: (name, args) => change("call", { name, args }),
    set: (path, value) => void change("set", { path, value }),
  };
  let isGuest = false;
  return {
    take() {
      const taken = request ?? "";
      request = null;
      return taken;
    },
    answer(text) {
      reply = JSON.parse(text);
    },
    beginFrame() {
      state = null;
      if (!isGuest) playbridge.guest(hooks);
      isGuest = true;
    },
    uncaught(text) {
      // The engine's loader would take this for a crash of the engine.
      const loaders = globalThis.onerror;
      globalThis.onerror = null;
      reportError(Object.assign(new Error(text), { stack: "" }));
      globalThis.onerror = loaders;
    },
  };
})(); ""]]

local REQUESTS = {}

function REQUESTS.state() return world.state:read({}, LIMIT, WIDTH).value end
function REQUESTS.screen() return menus.screen() end
function REQUESTS.inputs() return json.list(devices.bound.actions) end
function REQUESTS.input(request) devices.key(request.name, request.down) end
function REQUESTS.seed(request) math.randomseed(request.seed) end

function REQUESTS.text(request)
  for character in text.characters(request.text) do devices.text(character) end
end

function REQUESTS.commands()
  local names = json.list()
  for name in next, game.commands do names[#names + 1] = name end
  table.sort(names)
  return names
end

function REQUESTS.call(request)
  local result = game.commands[request.name](json.plain(request.args) or {})
  if result ~= nil then return world.state:snapshot(result, LIMIT, WIDTH) end
end

function REQUESTS.set(request)
  local failure = world.state:set(request.path, request.value)
  if failure then error(failure.message or "The path names nothing.", 0) end
end

-- Gives the host, if there is such a page.
function page.open()
  if not rawget(_G, "html5") or html5.run("String(globalThis.playbridge?.active)") ~= "true" then return nil end
  html5.run(GUEST)
  local host, box = { seed = tonumber(html5.run("String(playbridge.seed)")) }, { 0, 0, 0, 0 }
  local is_muted = not sys.get_engine_info().is_debug

  -- The browser client's pointer is on the page, not the canvas.
  function devices.place(screen_x, screen_y)
    local width, height = window.get_size()
    return box[1] + screen_x / width * box[3], box[2] + (1 - screen_y / height) * box[4]
  end

  function host.log(level, line)
    if level == "uncaught" then
      html5.run("playbridgeDefold.uncaught(" .. json.encode(line) .. "); ''")
    elseif is_muted or level == "error" then
      html5.run("console." .. level .. "(" .. json.encode(line) .. "); ''")
    end
  end

  function host.close() end

  function host.before_frame() html5.run("playbridgeDefold.beginFrame(); ''") end

  -- The engine has room for one listener, so the game's own is called from ours.
  local set_listener, games_listener, games_self = html5.set_interaction_listener, nil, nil
  function html5.set_interaction_listener(listener) games_listener, games_self = listener, scripts.current() end

  local function on_interaction()
    local taken = html5.run("playbridgeDefold.take()")
    if taken == "" then return games_listener and scripts.run_as(games_self, games_listener, games_self) end
    local request = json.decode(taken)
    box = request.box
    local ok, result = xpcall(function() return REQUESTS[request.kind](request) end, debug.traceback)
    local reply = ok and { result = result } or { problem = tostring(result) }
    html5.run("playbridgeDefold.answer(" .. json.encode(json.encode(reply)) .. "); ''")
  end

  function host.init() set_listener(on_interaction) end

  if host.seed then math.randomseed(host.seed) end
  return host
end

return page
