-- Sends the C functions that a game calls through the ffi, as nativefs does, through the guard.
setfenv(1, require("playbridge.builtins"))
local commands = require("playbridge.guard.commands")
local files = require("playbridge.guard.files")
local network = require("playbridge.guard.network")
local system = require("playbridge.guard.system")

local native = {}

local ffi = system.ffi
local hold, inexact

-- For each C function, `guard(original, ...)`. An adapter may add its engine's.
native.GUARDS = {}

local function guard(names, handler)
  for name in string.gmatch(names, "%S+") do native.GUARDS[name] = handler end
end

local function text(argument)
  return argument == nil and "" or type(argument) == "string" and argument or ffi.string(argument)
end
native.text = text

local function status(ok, _, code)
  if not ok then ffi.errno(code) end
  return ok and 0 or -1
end

local function null(code)
  ffi.errno(code)
  return ffi.cast("void *", 0)
end

guard("fopen fopen64 freopen _wfopen", function(original, name, mode, ...)
  local path, _, code = files.for_mode(text(name), text(mode))
  return path and original(path, mode, ...) or null(code)
end)

local function open(original, name, flags, ...)
  -- O_WRONLY and O_RDWR are the low two bits everywhere. O_CREAT is not the same on any two systems.
  local creates = ({ Linux = 0x40, Windows = 0x100 })[ffi.os] or 0x200
  local number = tonumber(flags)
  if number % 4 == 0 and number % (2 * creates) < creates then
    return original(files.for_reading(text(name)), flags, ...)
  end
  local path, _, code = files.for_writing(text(name), true)
  return path and original(path, flags, ...) or status(nil, nil, code)
end
guard("open open64 _open _wopen", open)

guard("creat truncate chmod utime utimes", function(original, name, ...)
  local path, _, code = files.for_writing(text(name), true)
  return path and original(path, ...) or status(nil, nil, code)
end)

guard("access _access _waccess stat stat64 lstat opendir chdir _chdir _wchdir GetFileAttributesA GetFileAttributesW",
  function(original, name, ...) return original(files.for_reading(text(name)), ...) end)

local function change(act, posix_names, windows_names)
  guard(posix_names, function(_, ...) return status(act(...)) end)
  guard(windows_names, function(_, ...) return act(...) and 1 or 0 end)
end
change(function(name) return files.remove(text(name)) end,
  "remove unlink rmdir _unlink _rmdir _wremove _wunlink _wrmdir",
  "DeleteFileA DeleteFileW RemoveDirectoryA RemoveDirectoryW")
change(function(name) return files.make_folder(text(name)) end, "mkdir _mkdir _wmkdir",
  "CreateDirectoryA CreateDirectoryW")
change(function(from, to) return files.rename(text(from), text(to)) end, "rename _wrename",
  "MoveFileA MoveFileW MoveFileExA MoveFileExW")
change(function(from, to) return files.copy(text(from), text(to)) end, "link symlink", "CopyFileA CopyFileW")

guard("CreateFileA CreateFileW", function(original, name, access, share, security, disposition, ...)
  local GENERIC_READ, OPEN_EXISTING = 2 ^ 31, 3
  local reads = tonumber(access) % GENERIC_READ == 0 and disposition == OPEN_EXISTING
  local path = files.for_mode(text(name), reads and "r" or "a") or ""
  return original(path, access, share, security, disposition, ...)
end)

guard("system _wsystem popen _popen _wpopen", function(original, line, ...)
  if line == nil then return original(line, ...) end
  return original(commands.vet(text(line), ... and text(...)), ...)
end)

-- With what each gives when it fails. ShellExecute and WinExec say that they worked.
for names, result in pairs({ ["fork vfork execl execlp execv execve execvp kill"] = -1,
  ["posix_spawn posix_spawnp"] = 1, ["CreateProcessA CreateProcessW"] = 0,
  ["ShellExecuteA ShellExecuteW WinExec"] = 33, SDL_OpenURL = 0 }) do
  for name in string.gmatch(names, "%S+") do
    guard(name, function(original, ...) return commands.permit(name) and original(...) or result end)
  end
end

local CURLE_COULDNT_CONNECT = 7
for name, result in pairs({ connect = -1, sendto = -1, curl_easy_perform = CURLE_COULDNT_CONNECT,
  curl_multi_perform = 1 }) do
  guard(name, function(original, ...)
    inexact("the network")
    if not network.is_isolated then return original(...) end
    hold("call " .. name)
    return result
  end)
end

for name in string.gmatch("time clock clock_gettime gettimeofday mach_absolute_time GetTickCount GetTickCount64 "
  .. "QueryPerformanceCounter GetSystemTimeAsFileTime SDL_GetTicks SDL_GetPerformanceCounter rand random drand48 "
  .. "getrandom getentropy arc4random getpid", "%S+") do
  guard(name, function(original, ...)
    inexact("the C function " .. name)
    return original(...)
  end)
end

local function with_narrow_text(handler)
  local C, UTF8 = ffi.C, 65001
  ffi.cdef([[
    int __stdcall playbridge_widen(unsigned, unsigned, const char *, int, void *, int) asm("MultiByteToWideChar");
    int __stdcall playbridge_narrow(unsigned, unsigned, const void *, int, char *, int, void *, void *)
      asm("WideCharToMultiByte");
  ]])
  local function convert(arguments, one)
    for index = 1, 2 do arguments[index] = one(arguments[index]) or arguments[index] end
    return unpack(arguments, 1, arguments.count)
  end
  local function narrow(value)
    if type(value) ~= "cdata" or not string.find(tostring(ffi.typeof(value)), "short") then return nil end
    local buffer = ffi.new("char[32768]")
    C.playbridge_narrow(UTF8, 0, value, -1, buffer, 32767, nil, nil)
    return ffi.string(buffer)
  end
  local function widen(value)
    if type(value) ~= "string" then return nil end
    local buffer = ffi.new("wchar_t[?]", #value + 1)
    C.playbridge_widen(UTF8, 0, value, #value, buffer, #value)
    return buffer
  end
  return function(original, ...)
    local function call(...) return original(convert({ count = select("#", ...), ... }, widen)) end
    return handler(call, convert({ count = select("#", ...), ... }, narrow))
  end
end

local function guard_library(library)
  local functions = setmetatable({}, { __index = function(known, name)
    local value, handler = library[name], native.GUARDS[name]
    if type(value) ~= "cdata" or not string.find(tostring(ffi.typeof(value)), "%(%)>$") then return value end
    if handler and (string.find(name, "^_w") or string.find(name, "W$")) then handler = with_narrow_text(handler) end
    known[name] = handler and function(...) return handler(value, ...) end or value
    return known[name]
  end })
  local guarded = newproxy(true)
  getmetatable(guarded).__index = functions
  getmetatable(guarded).__newindex = function(_, name, value) library[name] = value end
  return guarded
end

function native.install(on_hold, on_inexact)
  hold, inexact = on_hold, on_inexact
  local for_game = package.loaded.ffi
  for_game.C = guard_library(ffi.C)
  function for_game.load(...) return guard_library(ffi.load(...)) end
end

return native
