-- Evaluates condition trees.
setfenv(1, require("playbridge.builtins"))
local json = require("playbridge.json")
local State = require("playbridge.state")
local text = require("playbridge.text")

local condition = {}

local NODES = {}
local type = type

local function bad_type(message)
  error({ code = "bad-type", message = message })
end

local function evaluate(node, state, bound)
  return NODES[node[1]](node, state, bound)
end

local function holds(node, state, bound)
  local value = evaluate(node, state, bound)
  if type(value) == "table" then bad_type("a list or object is neither true nor false; use len() or exists()") end
  return value ~= false and value ~= json.null and value ~= 0 and value ~= ""
end

local function number(node, state, bound)
  local value = evaluate(node[2], state, bound)
  return type(value) == "number" and value or bad_type(node[1] .. " needs numbers")
end

local function follow(node, state, bound)
  if node[1] == "path" then return state:follow(state.root, node, 2, #node) end
  local item = bound and bound[node[2]]
  if item == nil then return nil, nil, 2 end
  return state:follow(item, node, 3, #node)
end

function NODES.value(node) return node[2] end
function NODES.null() return json.null end
function NODES.exists(node, state, bound) return follow(node[2], state, bound) ~= nil end
function NODES.abs(node, state, bound) return math.abs(number(node, state, bound)) end
function NODES.neg(node, state, bound) return -number(node, state, bound) end
NODES["not"] = function(node, state, bound) return not holds(node[2], state, bound) end
NODES["and"] = function(node, state, bound) return holds(node[2], state, bound) and holds(node[3], state, bound) end
NODES["or"] = function(node, state, bound) return holds(node[2], state, bound) or holds(node[3], state, bound) end

function NODES.path(node, state, bound)
  local value, container, index = follow(node, state, bound)
  if value ~= nil then return value end
  error({ code = "no-path", path = { unpack(node, 2) }, missing = state:missing(container, index - 2) })
end
NODES.var = NODES.path

function NODES.len(node, state, bound)
  local value = evaluate(node[2], state, bound)
  if type(value) == "string" then return text.length(value) end
  if type(value) ~= "table" then bad_type("len needs a list, object or string") end
  local count = State.list_length(value)
  if count then return count end
  count = 0
  state:each(value, function() count = count + 1 end)
  return count
end

local function divisor(value)
  return value ~= 0 and value or bad_type("division by zero")
end

for name, operate in pairs({
  ["<"] = function(a, b) return a < b end,
  ["<="] = function(a, b) return a <= b end,
  [">"] = function(a, b) return a > b end,
  [">="] = function(a, b) return a >= b end,
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / divisor(b) end,
  -- Lua's own `%` rounds in its division, where the other evaluators are exact.
  ["%"] = function(a, b)
    local rest = math.fmod(a, divisor(b))
    return rest ~= 0 and (rest < 0) ~= (b < 0) and rest + b or rest
  end,
}) do
  NODES[name] = function(node, state, bound)
    local left, right = evaluate(node[2], state, bound), evaluate(node[3], state, bound)
    if type(left) ~= "number" or type(right) ~= "number" then bad_type(name .. " needs numbers") end
    return operate(left, right)
  end
end

NODES["=="] = function(node, state, bound)
  local left, right = evaluate(node[2], state, bound), evaluate(node[3], state, bound)
  if type(left) == "table" and type(right) == "table" then
    bad_type("lists and objects cannot be compared; compare their parts")
  end
  return (left == right) == (node[1] == "==")
end
NODES["!="] = NODES["=="]

NODES["in"] = function(node, state, bound)
  local item, whole = evaluate(node[2], state, bound), evaluate(node[3], state, bound)
  local length = type(whole) == "table" and State.list_length(whole)
  if length and type(item) ~= "table" then
    for index = 1, length do
      if state:value(rawget(whole, index)) == item then return true end
    end
    return false
  end
  if type(item) == "string" and type(whole) == "table" then return state:child(whole, item) ~= nil end
  if type(item) == "string" and type(whole) == "string" then return string.find(whole, item, 1, true) ~= nil end
  bad_type("in needs a plain value and a list, or a string and an object or string")
end

-- An item that decides the answer outranks one that fails, so that the order of items never matters.
function NODES.all(node, state, bound)
  local items, wanted = evaluate(node[3], state, bound), node[1] == "any"
  if type(items) ~= "table" then bad_type(node[1] .. " needs a list or object") end
  local inner, decided, failure, failed_at = setmetatable({}, { __index = bound }), false, nil, nil
  local function visit(key, raw)
    inner[node[2]] = state:value(raw)
    local ok, result = pcall(holds, node[4], state, inner)
    if not ok and (not failure or type(key) == type(failed_at) and type(key) == "string" and key < failed_at) then
      failure, failed_at = result, key
    end
    decided = ok and result == wanted
    return decided
  end
  local length = State.list_length(items)
  for index = 1, length or 0 do
    if visit(index, rawget(items, index)) then break end
  end
  if not length then state:each(items, visit) end
  if decided then return wanted end
  if failure then error(failure, 0) end
  return not wanted
end
NODES.any = NODES.all

-- Whether this is a list of segments.
function condition.is_path(list)
  if not json.is_list(list) or #list > 1000 then return false end
  for index = 1, #list do
    if type(list[index]) ~= "string" and not json.is_integer(list[index], 0) then return false end
  end
  return true
end

local function involved(node, state, values, seen)
  if node[1] ~= "path" then
    for index = 2, #node do
      if type(node[index]) == "table" then involved(node[index], state, values, seen) end
    end
  elseif not seen[json.encode(node)] then
    seen[json.encode(node)] = true
    local path = json.list({ unpack(node, 2) })
    local reading = state:read(path, 20, 100)
    if not reading.missing then values[#values + 1] = { path = path, value = reading.value } end
  end
  return values
end

-- Whether a condition holds, and a step's failure if it could not be evaluated or, given `code`, was false.
function condition.check(tree, state, code)
  local ok, result = pcall(holds, tree, state)
  if ok and (result or not code) then return result end
  if not ok and type(result) ~= "table" then return false, { code = "bad-type", message = tostring(result) } end
  local failure = ok and { code = code } or result
  if failure.code ~= "no-path" then failure.values = involved(tree, state, json.list(), {}) end
  return false, failure
end

return condition
