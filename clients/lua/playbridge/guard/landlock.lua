-- Has Linux refuse the writes that Lua cannot see, such as those of a C module. See landlock(7).
setfenv(1, require("playbridge.builtins"))
local system = require("playbridge.guard.system")

local landlock = {}

local ffi = system.ffi
local CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
local ASK_VERSION, PATH_BENEATH, PR_SET_NO_NEW_PRIVS, O_PATH = 1, 1, 38, 0x200000
-- Writing, removing and making files of every kind; from version 2 also moving them, and from 3 truncating them.
local WRITES = { 0x1ff2, 0x3ff2, 0x7ff2 }

-- Limits this thread, and those that it starts, to writing under these folders. False where the system cannot.
function landlock.confine(folders)
  if ffi.os ~= "Linux" or not ffi.abi("64bit") then return false end
  ffi.cdef([[
    long playbridge_syscall(long, long, long, long, long) asm("syscall");
    int playbridge_prctl(int, long, long, long, long) asm("prctl");
    int playbridge_open(const char *, int) asm("open");
    int playbridge_close(int) asm("close");
  ]])
  local C = ffi.C
  local version = tonumber(C.playbridge_syscall(CREATE_RULESET, 0, 0, ASK_VERSION, 0))
  if version < 1 then return false end
  -- As a ruleset's attributes this is the rights alone. A rule has a folder's descriptor after them.
  local rule = ffi.new("struct __attribute__((packed)) { uint64_t rights; int32_t folder; }")
  local address = ffi.cast("long", ffi.cast("void *", rule))
  rule.rights = WRITES[math.min(version, #WRITES)]
  local ruleset = C.playbridge_syscall(CREATE_RULESET, address, 8, 0, 0)
  if ruleset < 0 then return false end
  for _, folder in ipairs(folders) do
    rule.folder = C.playbridge_open(folder, O_PATH)
    if rule.folder >= 0 then
      C.playbridge_syscall(ADD_RULE, ruleset, PATH_BENEATH, address, 0)
      C.playbridge_close(rule.folder)
    end
  end
  C.playbridge_prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
  local ok = C.playbridge_syscall(RESTRICT_SELF, ruleset, 0, 0, 0) == 0
  C.playbridge_close(ruleset)
  return ok
end

return landlock
