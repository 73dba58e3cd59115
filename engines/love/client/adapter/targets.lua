-- Where in the window each text of a frame is, once the canvases that it was printed on have been drawn there.
local targets = {}

-- Each line of a text on its own, since a menu may be printed at once. A text that wraps stays whole.
local function boxes_of(item)
  local lines, boxes, width = {}, {}, item.right - item.x
  for line in string.gmatch(item.text .. "\n", "(.-)\n") do lines[#lines + 1] = line end
  local whole = #lines ~= item.lines or #lines == 1
  for index, line in ipairs(whole and { item.text } or lines) do
    local ok, share = pcall(function() return item.font:getWidth(line) / item.font:getWidth(item.text) end)
    local own = not whole and ok and width * share or width
    local height = item.height * (whole and item.lines or 1)
    boxes[index] = { label = line, x = item.x + (width - own) * item.lean + own / 2,
      y = item.y + (index - 0.5) * height, width = math.abs(own), height = height }
  end
  return boxes
end

-- By canvas, the last of the copies that lead from it to the window, as one.
local function ways_to_window(copies)
  local ways = {}
  for index = #copies, 1, -1 do
    local copy = copies[index]
    local rest = not copy.onto and { x = 0, y = 0, scale_x = 1, scale_y = 1 } or ways[copy.onto]
    if rest and not ways[copy.from] then
      ways[copy.from] = { x = rest.x + copy.x * rest.scale_x, y = rest.y + copy.y * rest.scale_y,
        scale_x = copy.scale_x * rest.scale_x, scale_y = copy.scale_y * rest.scale_y }
    end
  end
  return ways
end

function targets.list(found, width, height)
  local ways, list = ways_to_window(found.copies or {}), {}
  for _, item in ipairs(found) do
    local way = item.canvas and ways[item.canvas]
    for _, box in ipairs((way or not item.canvas) and boxes_of(item) or {}) do
      if way then
        box.x, box.y = way.x + box.x * way.scale_x, way.y + box.y * way.scale_y
        box.width, box.height = math.abs(box.width * way.scale_x), math.abs(box.height * way.scale_y)
      end
      if box.x >= 0 and box.x < width and box.y >= 0 and box.y < height then list[#list + 1] = box end
    end
  end
  return list
end

return targets
