-- What the game's GUI scenes show, and where to click on it.
setfenv(1, require("playbridge.builtins"))
local devices = require("playbridge.defold.devices")
local focus = require("playbridge.defold.focus")
local scripts = require("playbridge.defold.scripts")

local menus = {}

local function read_nodes()
  local nodes = {}
  for id, node in next, gui.get_tree(nil) do
    local at = gui.get_screen_position(node)
    local x, y = devices.place(at.x, at.y)
    local has_text, text = pcall(gui.get_text, node)
    nodes[#nodes + 1] = { id = id, x = math.floor(x + 0.5), y = math.floor(y + 0.5),
      enabled = gui.is_enabled(node, true), text = has_text and text ~= "" and text or nil }
  end
  return nodes
end

-- A { id, x, y, enabled, text } for each node of a GUI script's scene, in no order. The place is that of its pivot.
function menus.nodes(script)
  return scripts.run_as(script.self, read_nodes)
end

-- The texts in view, a line for each, from the top of the window.
function menus.screen()
  local lines = {}
  for _, script in ipairs(scripts.running) do
    for _, node in ipairs(script.file.is_gui and focus.is_shown(script) and menus.nodes(script) or {}) do
      if node.enabled and node.text then lines[#lines + 1] = node end
    end
  end
  table.sort(lines, function(a, b)
    if a.y ~= b.y then return a.y < b.y end
    return a.x < b.x or a.x == b.x and a.text < b.text
  end)
  for index, node in ipairs(lines) do lines[index] = string.format("%s @%d,%d", node.text, node.x, node.y) end
  return table.concat(lines, "\n")
end

return menus
