-- LÖVE's own ways out of the game, joined to the guard. This runs in the game's threads too.
local files = require("playbridge.guard.files")
local guard = require("playbridge.guard")
local native_guard = require("playbridge.guard.native")
local system = require("playbridge.guard.system")

local outside = {}

local GUARDS, text = native_guard.GUARDS, native_guard.text
-- Where the game has mounted each real folder through the ffi.
local mount_points = {}

-- A real folder is mounted behind its shadow in the scratch layer, so LÖVE reads what the game has written there.
function GUARDS.PHYSFS_mount(mount, name, point, append)
  name = text(name)
  if files.kind(name) ~= "folder" then return mount(files.for_reading(name), point, append) end
  mount_points[name] = string.gsub(text(point) .. "/", "^/+", "")
  if append == 0 or append == false then mount(name, point, append) end
  local result = mount(files.shadow(name), point, append)
  mount(name, point, append)
  return result
end

function GUARDS.PHYSFS_unmount(unmount, name)
  name = text(name)
  if not mount_points[name] then return unmount(files.for_reading(name)) end
  mount_points[name] = nil
  local result = unmount(files.shadow(name))
  unmount(name)
  return result
end
GUARDS.PHYSFS_removeFromSearchPath = GUARDS.PHYSFS_unmount

function GUARDS.PHYSFS_setWriteDir(set, name)
  if name == nil then return set(nil) end
  return set(files.kind(text(name)) == "folder" and files.for_folder(text(name)) or "")
end

local function hide_removed(module, native)
  local function is_removed(name)
    local folder = type(name) == "string" and files.has_removals() and native.getRealDirectory(name)
    if not folder or system.kind(folder) ~= "folder" then return false end
    return not files.kind(folder .. "/" .. string.sub(string.gsub(name, "^/", ""), #(mount_points[folder] or "") + 1))
  end
  for _, name in ipairs({ "getInfo", "exists", "isFile", "isDirectory", "read", "lines", "load" }) do
    local original = module[name]
    module[name] = original and function(...)
      if is_removed((...)) then return original((...) .. " (removed)", select(2, ...)) end
      return original(...)
    end
  end
  function module.getDirectoryItems(folder, ...)
    if type(folder) ~= "string" or not files.has_removals() then return native.getDirectoryItems(folder, ...) end
    local items = native.getDirectoryItems(folder)
    for index = #items, 1, -1 do
      if is_removed(folder .. "/" .. items[index]) then table.remove(items, index) end
    end
    return items
  end
end

-- LÖVE mounts only what is in the save folder, and not every build lets the ffi reach PhysicsFS. So for a moment the
-- save folder is this one's parent.
local function mount_first(native, folder)
  native.setIdentity("any")
  local all_saves = string.match(native.getSaveDirectory(), "^(.*)[/\\]")
  system.make_folders(all_saves)
  local parent, name = string.match(folder, "^[^/]*/(.*)/(.*)$")
  local depth = select(2, string.gsub(system.resolve(all_saves), "/", ""))
  native.setIdentity(string.rep("../", depth) .. parent)
  native.mount(name, "")
  native.setIdentity("any")
end

function outside.patch_filesystem(module, native)
  -- An identity is a path from the folder of all saves, and must not climb out of it.
  local identity
  function module.setIdentity(name, ...)
    if type(name) ~= "string" then return native.setIdentity(name, ...) end
    identity = name
    return native.setIdentity(string.gsub(name, "%.%.", "__"), ...)
  end
  function module.getIdentity() return identity or native.getIdentity() end

  function module.setSource(source)
    native.setSource(source)
    if system.kind(source) == "folder" then mount_first(native, files.shadow(source)) end
  end

  function module.getRealDirectory(...)
    local folder, problem = native.getRealDirectory(...)
    if not folder then return nil, problem end
    local source = native.getSource()
    local resolved = system.resolve(folder) or folder
    local real = files.real_path(resolved)
    return real == resolved and folder or real == system.resolve(source) and source or real
  end
  hide_removed(module, native)
end

-- Menus have links, and the explorer clicks everywhere.
function outside.patch_system(module, hold)
  function module.openURL(url)
    if type(url) ~= "string" then
      error("bad argument #1 to 'openURL' (string expected, got " .. type(url) .. ")", 2)
    end
    hold("open " .. url)
    return true
  end
end

-- Drivers for graphics and sound write to devices, and keep caches of compiled shaders.
function outside.confine()
  local cache = os.getenv("XDG_CACHE_HOME") or (os.getenv("HOME") or "") .. "/.cache"
  local folders = { "/dev", "/proc", os.getenv("XDG_RUNTIME_DIR") }
  for _, name in ipairs({ "mesa_shader_cache_db", "nvidia" }) do
    table.insert(folders, cache .. "/" .. name)
  end
  local mesa = os.getenv("MESA_SHADER_CACHE_DIR")
  table.insert(folders, mesa or cache .. "/mesa_shader_cache")
  -- Only a folder that exists can be allowed, and without its cache Mesa is slow to start.
  if jit.os == "Linux" and not os.getenv("MESA_SHADER_CACHE_DISABLE") then system.make_folders(folders[#folders]) end
  guard.confine(folders)
end

return outside
