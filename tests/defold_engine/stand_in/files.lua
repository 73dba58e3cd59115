-- The build's files and settings, from the command line.
setfenv(1, require("own"))
local files = { settings = {} }

local project = assert(io.open(arg[#arg]), "the project must be the last argument")
local section
for line in project:read("*a"):gmatch("[^\r\n]+") do
  section = line:match("%[(.*)%]$") or section
  local name, value = line:match("^(%S+) = (.*)")
  if name then files.settings[section .. "." .. name] = value end
end
for _, argument in ipairs(arg) do
  local name, value = argument:match("^%-%-config=(.-)=(.*)")
  if name then files.settings[name] = value end
end

function files.number(name, default) return tonumber(files.settings[name]) or default end

-- engine.cpp, uri.cpp and resource.cpp: the project's folder is a URI, and letters before a colon are its scheme.
local uri = files.settings["resource.uri"] or arg[#arg]:match("^(.*)/game%.projectc$")
local scheme, folder = uri:match("^(%w*):(.*)")
assert((scheme or "file") == "file", "Invalid URI: " .. uri)
folder = folder or uri

function files.read(path)
  local file = io.open(folder .. path, "rb")
  if not file then return nil end
  local bytes = file:read("*a")
  file:close()
  return bytes
end

function files.lua(path)
  return assert(loadstring(assert(files.read(path .. "c"), path), "@" .. path:sub(2)))
end

-- gameobject_ddf.proto and collectionproxy_ddf.proto: the fields by number. A table is a repeated message.
local FIELDS = { collection = { "name", { name = "instances", "id", "prototype" } },
  go = { { name = "components", "id", "component" } }, collectionproxy = { "collection" } }

local function decode(bytes, fields)
  local message, at = {}, 1
  while at <= #bytes do
    local field, size, scale = fields[(bytes:byte(at) - 2) / 8], 0, 1
    repeat
      at = at + 1
      size, scale = size + bytes:byte(at) % 128 * scale, scale * 128
    until bytes:byte(at) < 128
    local data = bytes:sub(at + 1, at + size)
    if type(field) == "table" then
      message[field.name] = message[field.name] or {}
      table.insert(message[field.name], decode(data, field))
    else -- as in the text files, an id has no slash and a path no `c`
      message[field] = field == "id" and data:gsub("^/", "") or field == "name" and data or data:match("(.*)c$")
    end
    at = at + size + 1
  end
  return message
end

-- A protobuf file, binary or as text with one field a line. A block is a list under its name.
function files.message(path)
  local stack, bytes = { {} }, assert(files.read(path .. "c"), path)
  if bytes:byte() == 10 then return decode(bytes, FIELDS[path:match("%w+$")]) end
  for line in bytes:gmatch("[^\r\n]+") do
    local top, block = stack[#stack], line:match("([%w_]+) {")
    local name, value = line:match("([%w_]+): (.*)")
    if block then
      stack[#stack + 1], top[block] = {}, top[block] or {}
      table.insert(top[block], stack[#stack])
    elseif name then
      top[name] = value:match('^"(.*)"$') or tonumber(value) or value
    else
      stack[#stack] = nil
    end
  end
  return stack[1]
end

return files
