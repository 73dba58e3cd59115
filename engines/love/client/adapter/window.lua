-- A window that is alike on every machine: never full screen, never resized by hand, never waiting for the display.
local blame = require("adapter.blame")
local engine = require("adapter.engine")
local json = require("playbridge.json")
local output = require("adapter.output")

local window = { headless = os.getenv("PLAYBRIDGE_HEADLESS") == "1" }

local clipboard = ""

local function yes() return true end

-- The desktop is as large as SDL makes it with no display, on a monitor that has the usual modes.
local DESKTOP_WIDTH, DESKTOP_HEIGHT = 1024, 768
local MODES = "1920x1080 1680x1050 1600x900 1440x900 1366x768 1280x1024 1280x800 1280x720 1024x768 800x600 640x480"

-- A size of 0 stands for the desktop's.
local function at_least(size, least, desktop)
  return math.max(size == 0 and desktop or size, tonumber(least) or 1)
end

local function describe_desktop(module)
  function module.getDesktopDimensions() return DESKTOP_WIDTH, DESKTOP_HEIGHT end
  function module.getDisplayCount() return 1 end
  function module.getFullscreenModes()
    local modes = {}
    for width, height in string.gmatch(MODES, "(%d+)x(%d+)") do
      modes[#modes + 1] = { width = tonumber(width), height = tonumber(height) }
    end
    return modes
  end
end

-- `changed()` is called when the window has lost its contents, and `warn(text)` in place of a message box.
function window.install(changed, warn)
  -- The user's clipboard stays the user's.
  engine.patch("system", function(system)
    function system.setClipboardText(text) clipboard = text .. "" end
    function system.getClipboardText() return clipboard end
  end)
  engine.on_reboot("system", function() clipboard = "" end)

  engine.patch("window", function(module, native)
    local current
    describe_desktop(module)

    local function with_our_flags(name)
      local set = native[name]
      return function(width, height, given)
        if type(width) == "table" then given, width, height = width, native.getMode() end
        local flags = {}
        for flag, value in pairs(given or {}) do flags[flag] = value end
        -- A desktop would make such a window larger. With none, only the picture would grow, and be full of garbage.
        local old = name == "updateMode" and select(3, native.getMode()) or {}
        width = at_least(blame.number(name, width), flags.minwidth or old.minwidth, DESKTOP_WIDTH)
        height = at_least(blame.number(name, height, 2), flags.minheight or old.minheight, DESKTOP_HEIGHT)
        flags.fullscreen, flags.resizable, flags.vsync, flags.refreshrate = false, false, 0, nil
        -- Making a window is most of the cost of a boot, so one that is already right is kept.
        local wanted = json.encode({ width = width, height = height, flags = flags })
        if wanted == current and native.isOpen() then return true end
        local ok = blame.call(name, set, width, height, flags)
        current = ok and set == native.setMode and wanted
        -- Only SDL on Linux can draw with no window at all.
        if window.headless and jit.os ~= "Linux" then native.minimize() end
        changed()
        return ok
      end
    end

    module.setMode, module.updateMode = with_our_flags("setMode"), with_our_flags("updateMode")
    module.setFullscreen, module.setVSync, module.maximize = yes, yes, yes
    module.hasFocus, module.hasMouseFocus, module.isVisible = yes, yes, yes

    function module.getMode()
      local width, height, flags = native.getMode()
      flags.refreshrate = 60
      return width, height, flags
    end

    function module.showMessageBox(title, message, buttons)
      output.check(message)
      warn(tostring(title) .. ": " .. tostring(message))
      return type(buttons) ~= "table" or buttons.enterbutton or 1
    end
  end)
end

return window
