-- What Lua's library lacks for working with real folders, through LuaJIT's ffi.
setfenv(1, require("playbridge.builtins"))

-- Not by `require`, which Defold's build would look for among the project's files.
local ffi = package.loaded.ffi or package.preload.ffi and package.preload.ffi()
local system = { is_windows = string.sub(package.config, 1, 1) == "\\" }
if not ffi then return system end

-- A copy, because the game's own is about to be guarded.
system.ffi = {}
for name, value in pairs(ffi) do system.ffi[name] = value end
ffi = system.ffi

local C, MAX_PATH = ffi.C, 4096
local buffer = ffi.new("char[?]", MAX_PATH)

-- Under names of our own, since the game may declare the same functions with other types.
if system.is_windows then
  ffi.cdef([[
    int playbridge_mkdir(const char *) asm("_mkdir");
    int playbridge_rmdir(const char *) asm("_rmdir");
    char *playbridge_fullpath(char *, const char *, size_t) asm("_fullpath");
    intptr_t __stdcall playbridge_find_first(const char *, void *) asm("FindFirstFileA");
    int __stdcall playbridge_find_next(intptr_t, void *) asm("FindNextFileA");
    int __stdcall playbridge_find_close(intptr_t) asm("FindClose");
  ]])
else
  ffi.cdef([[
    int playbridge_mkdir(const char *, int) asm("mkdir");
    int playbridge_rmdir(const char *) asm("rmdir");
    char *playbridge_realpath(const char *, char *) asm("realpath");
    void *playbridge_opendir(const char *) asm("opendir");
    char *playbridge_readdir(void *) asm("readdir");
    int playbridge_closedir(void *) asm("closedir");
  ]])
end

-- Where the name starts in WIN32_FIND_DATAA, or in `struct dirent`.
local NAME_OFFSET = system.is_windows and 44 or ffi.os == "OSX" and (ffi.arch == "x64" and 8 or 21)
  or ffi.abi("64bit") and 19 or 11
local EACCES, EISDIR = 13, 21

-- "file", "folder" or nil.
function system.kind(path)
  local file, _, code = io.open(path, "rb")
  if not file then return code == EACCES and (system.is_windows and "folder" or "file") or nil end
  _, _, code = file:read(0)
  file:close()
  return code == EISDIR and "folder" or "file"
end

-- The absolute path with forward slashes and no links. Except on Windows, nil unless it exists.
function system.resolve(path)
  if system.is_windows then
    return C.playbridge_fullpath(buffer, path, MAX_PATH) ~= nil and string.gsub(ffi.string(buffer), "\\", "/") or nil
  end
  return C.playbridge_realpath(path, buffer) ~= nil and ffi.string(buffer) or nil
end

function system.make_folders(path)
  if system.kind(path) then return end
  local parent = string.match(path, "^(.+)/")
  if parent then system.make_folders(parent) end
  if system.is_windows then C.playbridge_mkdir(path) else C.playbridge_mkdir(path, tonumber("700", 8)) end
end

-- The names in a folder, in no order.
function system.list(path)
  local names = {}
  local function add(entry)
    local name = ffi.string(entry + NAME_OFFSET)
    if name ~= "." and name ~= ".." then names[#names + 1] = name end
  end
  if system.is_windows then
    local search = C.playbridge_find_first(path .. "/*", buffer)
    if search == -1 then return names end
    repeat add(buffer) until C.playbridge_find_next(search, buffer) == 0
    C.playbridge_find_close(search)
    return names
  end
  local folder = C.playbridge_opendir(path)
  if folder == nil then return names end
  local entry = C.playbridge_readdir(folder)
  while entry ~= nil do
    add(entry)
    entry = C.playbridge_readdir(folder)
  end
  C.playbridge_closedir(folder)
  return names
end

-- Removing comes before looking inside, so a link is removed and never followed.
function system.remove_all(path)
  if os.remove(path) or C.playbridge_rmdir(path) == 0 then return end
  system.empty(path)
  C.playbridge_rmdir(path)
end

function system.empty(folder)
  for _, name in ipairs(system.list(folder)) do system.remove_all(folder .. "/" .. name) end
end

-- Writes a file that holds this text, or else what the open file `content` has left.
function system.write(path, content)
  local file = assert(io.open(path, "wb"))
  if type(content) == "string" then
    file:write(content)
  else
    for block in function() return content:read(2 ^ 20) end do file:write(block) end
  end
  file:close()
end

return system
