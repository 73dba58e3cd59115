-- The play commands. Each is `function(client, query, answer, peer)`, and calls `answer(data)` or
-- `answer(nil, message, code)` once, now or later.
setfenv(1, require("playbridge.builtins"))
local condition = require("playbridge.condition")
local json = require("playbridge.json")
local numbering = require("playbridge.numbering")

local queries = {}

local function require_that(ok, message)
  if not ok then error({ code = "bad-request", message = message }) end
end

local function require_capability(client, name)
  if not client:abilities().has[name] then
    error({ code = "unsupported", message = "This game lacks the capability " .. name .. "." })
  end
end

local function all(list, is_valid)
  if not json.is_list(list) then return false end
  for _, item in ipairs(list) do
    if not is_valid(item) then return false end
  end
  return true
end

local function is_text(value) return type(value) == "string" end

local function drop_nulls(object)
  for key, value in next, object do
    if value == json.null then object[key] = nil end
  end
end

local function check_selection(selection)
  require_that(json.is_object(selection), "watch must be an object")
  drop_nulls(selection)
  require_that(all(selection.paths, condition.is_path), "paths must be a list of paths")
  for _, bound in ipairs({ "limit", "width" }) do
    require_that(selection[bound] == nil or json.is_integer(selection[bound], 0), bound .. " must be a whole number")
  end
end

local function checked_seed(query)
  require_that(json.is_integer(query.seed, 0, 2 ^ 31 - 1), "seed must be an integer from 0 to 2^31 - 1")
  return query.seed
end

function queries.look(client, query, answer)
  check_selection(query)
  answer({ frame = client.frame, paused = client.paused, values = client.state:readings(query) })
end

function queries.play(client, query, answer, peer)
  drop_nulls(query)
  require_that(json.is_list(query.steps), "steps must be a list")
  require_that(query.paused == nil or type(query.paused) == "boolean", "paused must be true or false")
  require_that(query.invariants == nil or all(query.invariants, json.is_list), "invariants must be conditions")
  require_that(query.expected_errors == nil or all(query.expected_errors, is_text), "expected_errors must be texts")
  if query.watch ~= nil then check_selection(query.watch) end
  if query.paused then require_capability(client, "pause") end
  if query.playtest_version == 1 then numbering.is_version_1 = true end
  client:begin(peer, query, answer)
end

function queries.screen(client, _, answer)
  require_capability(client, "screen")
  answer({ text = client.adapter.screen() })
end

function queries.targets(client, _, answer)
  require_capability(client, "targets")
  answer({ targets = client.adapter.targets(json.list()) })
end

function queries.screenshot(client, _, answer)
  require_capability(client, "screenshot")
  client.adapter.screenshot(function(image, problem) answer(image and { image = image }, problem) end)
end

function queries.seed(client, query, answer)
  require_capability(client, "seed")
  client.adapter.seed(checked_seed(query))
  answer({})
end

function queries.restart(client, query, answer)
  require_capability(client, "restart")
  local seed = checked_seed(query)
  client:reset()
  client.adapter.restart(seed)
  answer(not client.halted and {} or nil, client.halted)
end

function queries.quit(client, _, answer)
  if not client.adapter.quit then return answer(nil, "This game cannot exit.", "unsupported") end
  answer({})
  client:close()
  client.adapter.quit()
end

return queries
