-- The scratch layer: the file system as the game sees it, with its own changes laid over the real one.
--
-- What it writes to /a/b is at SCRATCH/new/a/b, and SCRATCH/gone/a/b.gone says that it removed /a/b. Nothing is kept in
-- memory, so threads share the layer. Functions take the game's own paths, and fail as Lua's do: nil, message, errno.
setfenv(1, require("playbridge.builtins"))
local system = require("playbridge.guard.system")

local files = {}

local find, gsub, lower, match, sub = string.find, string.gsub, string.lower, string.match, string.sub
local ENOENT, EEXIST, EISDIR, ENOTEMPTY = 2, 17, 21, 39
local REASONS = { [ENOENT] = "No such file or directory", [EEXIST] = "File exists", [EISDIR] = "Is a directory",
  [ENOTEMPTY] = "Directory not empty" }
local STREAMS = { ["/dev/null"] = true, ["/dev/stdin"] = true, ["/dev/stdout"] = true, ["/dev/stderr"] = true,
  ["/dev/tty"] = true, nul = system.is_windows, con = system.is_windows, ["conout$"] = system.is_windows }
local RANDOM = { ["/dev/random"] = true, ["/dev/urandom"] = true, ["/proc/sys/kernel/random/uuid"] = true }
local scratch, saves, hold, inexact
local temporaries = 0

local function fail(name, code)
  return nil, name .. ": " .. REASONS[code], code
end

local function is_within(path, folder)
  return folder ~= nil and sub(path .. "/", 1, #folder + 1) == folder .. "/"
end

local function parent_of(path)
  local parent = match(path, "^(.*)/") or "."
  return (parent == "" or find(parent, "^%a:$")) and parent .. "/" or parent
end

local function absolute(name)
  local path = system.resolve(name)
  if path then return path end
  local bare = match(name, "^(.-)/*$")
  local leaf = match(bare, "[^/]*$")
  if bare == "" or bare == "." then return "/" end
  local parent = absolute(parent_of(bare))
  if leaf == "." then return parent end
  return leaf == ".." and parent_of(parent) or gsub(parent, "/$", "") .. "/" .. leaf
end

local function under(tree, path)
  if system.is_windows then path = "/" .. gsub(path, ":", "") end
  return scratch .. tree .. gsub(path, "/$", "")
end

-- The path that a place in the layer stands for. Any other stays as it is.
function files.real_path(path)
  if not is_within(path, scratch .. "/new") then return path end
  path = sub(path, #scratch + #"/new" + 1)
  return system.is_windows and gsub(path, "^/(%a)", "%1:") or path == "" and "/" or path
end

-- A name's real path, its place in the layer and its mark of removal. The game's own folders need no layer.
local function locate(name)
  if STREAMS[lower(name)] then return name, name end
  local path = files.real_path(absolute(name))
  if is_within(path, scratch) or is_within(path, saves) then return path, path end
  return path, under("/new", path), under("/gone", path) .. ".gone"
end

function files.open(folder, saves_folder, on_hold, on_inexact)
  assert(system.ffi, "playbridge needs LuaJIT's ffi to keep a game from changing real files.")
  system.make_folders((gsub(folder, "\\", "/")))
  scratch, saves, hold, inexact = absolute(folder), saves_folder and absolute(saves_folder), on_hold, on_inexact
end

function files.reset()
  if not scratch then return end
  temporaries = 0
  system.empty(scratch)
  if saves then system.empty(saves) end
end

-- A real path of our own, for what threads must share. A reset removes it.
function files.private(name)
  system.make_folders(scratch .. "/own")
  return scratch .. "/own/" .. name
end

-- A new, empty, real file.
function files.temporary()
  local path
  repeat
    temporaries = temporaries + 1
    path = files.private("lua_" .. temporaries)
  until not system.kind(path)
  system.write(path, "")
  return path
end

function files.has_removals()
  return system.kind(scratch .. "/gone") ~= nil
end

-- The path to read in place of this one.
function files.for_reading(name)
  if RANDOM[name] then inexact(name) end
  if name == "" then return name end
  local _, copy, mark = locate(name)
  if not mark then return name end
  local kind = system.kind(copy)
  return (kind == "file" or system.kind(mark) or kind and not system.kind(name)) and copy or name
end

-- "file", "folder" or nil.
function files.kind(name)
  return system.kind(files.for_reading(name))
end

-- The path to write in place of this one. With `keep`, it has the old contents.
function files.for_writing(name, keep)
  if name == "" then return fail(name, ENOENT) end
  local path, copy, mark = locate(name)
  if not mark then return copy end
  if files.kind(parent_of(path)) ~= "folder" then return fail(name, ENOENT) end
  if files.kind(path) == "folder" then return fail(name, EISDIR) end
  hold("write " .. path)
  system.make_folders(parent_of(copy))
  local old = keep and not system.kind(copy) and not system.kind(mark) and io.open(path, "rb")
  if old then
    system.write(copy, old)
    old:close()
  end
  return copy
end

-- The same, for a mode of `fopen`.
function files.for_mode(name, mode)
  if not find(mode, "[wa+]") then return files.for_reading(name) end
  if find(mode, "^r") and not files.kind(name) then return fail(name, ENOENT) end
  return files.for_writing(name, not find(mode, "^w") or find(mode, "x"))
end

-- The folder in the layer that holds what the game has written into this one.
function files.shadow(name)
  local _, copy = locate(name)
  system.make_folders(copy)
  return copy
end

-- The same, for a library that is about to write there by itself.
function files.for_folder(name)
  local path, _, mark = locate(name)
  if mark then hold("write " .. path) end
  return files.shadow(name)
end

-- The names in a folder, sorted.
function files.list(name)
  local path, copy = locate(name)
  local names, seen = {}, {}
  for _, folder in ipairs({ path, copy }) do
    for _, item in ipairs(system.list(folder)) do
      local _, item_copy, mark = locate(path .. "/" .. item)
      local is_gone = mark and system.kind(mark) and not system.kind(item_copy)
      if not seen[item] and not is_gone then names[#names + 1], seen[item] = item, true end
    end
  end
  table.sort(names)
  return names
end

function files.make_folder(name, with_parents)
  local kind, path = files.kind(name), locate(name)
  if kind == "folder" and with_parents then return true end
  if kind then return fail(name, EEXIST) end
  if with_parents and parent_of(path) ~= path then files.make_folder(parent_of(path), true) end
  local copy = files.for_writing(path)
  if not copy then return fail(name, ENOENT) end
  system.make_folders(copy)
  return true
end

function files.remove(name, with_contents)
  local kind, path, copy, mark = files.kind(name), locate(name)
  if not kind or STREAMS[lower(name)] then return fail(name, ENOENT) end
  for _, item in ipairs(kind == "folder" and files.list(path) or {}) do
    if not with_contents then return fail(name, ENOTEMPTY) end
    -- A link may lead back up the tree.
    files.remove(path .. "/" .. item, is_within(locate(path .. "/" .. item), path .. "/" .. item))
  end
  system.remove_all(copy)
  if mark and system.kind(path) then
    hold("remove " .. path)
    system.make_folders(parent_of(mark))
    system.write(mark, "")
  end
  return true
end

function files.copy(from, to)
  if files.kind(from) == "folder" then
    if is_within(locate(to), (locate(from))) or not files.make_folder(to) then return fail(from, EEXIST) end
    for _, item in ipairs(files.list(from)) do files.copy(from .. "/" .. item, to .. "/" .. item) end
    return true
  end
  if locate(from) == locate(to) then return fail(from, EEXIST) end
  local source = io.open(files.for_reading(from), "rb")
  if not source then return fail(from, ENOENT) end
  local target, _, code = files.for_writing(to)
  if target and not pcall(system.write, target, source) then target, code = nil, ENOENT end
  source:close()
  if not target then return fail(from, code) end
  return true
end

function files.rename(from, to)
  if not files.kind(from) then return fail(from, ENOENT) end
  -- Games rename a path to itself to learn whether it exists.
  if locate(from) == locate(to) then return true end
  if system.is_windows and files.kind(to) then return fail(from, EEXIST) end
  local ok, message, code = files.copy(from, to)
  if not ok then return nil, message, code end
  return files.remove(from, true)
end

return files
