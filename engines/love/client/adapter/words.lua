-- The text of one frame, gathered from `print`, `printf` and Text objects, and put in reading order.
local blame = require("adapter.blame")
local output = require("adapter.output")

local words = {}

local function plain(text)
  if type(text) ~= "table" then return text .. "" end
  local parts = {}
  for _, part in ipairs(text) do
    if type(part) ~= "table" then parts[#parts + 1] = tostring(part) end
  end
  return table.concat(parts)
end

-- Adds what `graphics.print(text, ...)` draws to the list `found`; or `printf`, if `wraps`.
function words.note(found, graphics, wraps, text, ...)
  local font, at = graphics.getFont(), { ... }
  if type(at[1]) == "userdata" and at[1]:typeOf("Font") then font = table.remove(at, 1) end
  local x, y, limit, align = unpack(at, 1, 4)
  local scale_x, scale_y, origin_x, origin_y = unpack(at, wraps and 6 or 4, 9)
  if type(x) == "userdata" then limit, align, x, y = y, limit, x:transformPoint(0, 0) end
  scale_x, scale_y, text = scale_x or 1, scale_y or scale_x or 1, plain(text)
  local width, lines = font:getWidth(text), select(2, string.gsub(text, "\n", "")) + 1
  -- The share of its spare room that a line has on its left.
  local lean = wraps and (align == "center" and 0.5 or align == "right" and 1) or 0
  if wraps then
    local wrapped
    width, wrapped = font:getWrap(text, limit)
    origin_x, lines = (origin_x or 0) - (limit - width) * lean, #wrapped
  end
  x, y = (x or 0) - (origin_x or 0) * scale_x, (y or 0) - (origin_y or 0) * scale_y
  local left, top = graphics.transformPoint(x, y)
  local right, base = graphics.transformPoint(x + width * scale_x, y + font:getHeight() * scale_y)
  local target_width, target_height = graphics.getDimensions()
  local outside = not graphics.getCanvas() and (math.max(left, right) < 0 or math.min(left, right) > target_width
    or top + math.abs(base - top) * lines < 0 or math.min(top, base) > target_height)
  local is_finite = (left + top + right + base) * 0 == 0
  if string.find(text, "%S") and select(4, graphics.getColor()) > 0 and not outside and is_finite then
    local height = math.abs(base - top)
    found[#found + 1] = { text = text, x = left, y = top, right = right, height = height, serial = #found,
      lines = lines, lean = lean, font = font, canvas = graphics.getCanvas() }
  end
end

-- For each Text object, what it holds, as arguments for `words.note`.
local contents = setmetatable({}, { __mode = "k" })

-- LÖVE has no way to read a Text object, so this follows what is put into each.
function words.watch_texts(module, methods)
  local function add(object, wraps, text, limit, align, x, y)
    local at = type(x) == "userdata" and { x, limit, align } or { x or 0, y or 0, limit, align }
    output.check(text)
    table.insert(contents[object], { wraps = wraps, text = plain(text), at = at })
  end
  local function follow(name, note)
    local native = methods[name]
    methods[name] = function(object, ...)
      local index = blame.call(name, native, object, ...)
      if string.find(name, "^add") == nil then contents[object] = {} end
      if note then pcall(note, object, ...) end
      return index
    end
  end
  local function note_plain(object, text, x, y) add(object, false, text, nil, nil, x, y) end
  local function note_wrapped(object, ...) add(object, true, ...) end
  follow("set", note_plain)
  follow("add", note_plain)
  follow("setf", note_wrapped)
  follow("addf", note_wrapped)
  follow("clear")
  local new_text = module.newText
  function module.newText(font, text)
    local object = blame.call("newText", new_text, font, text)
    contents[object] = {}
    if text then note_plain(object, text) end
    return object
  end
end

-- Runs `act` in the coordinates of something that is drawn with these arguments.
local function inside(graphics, act, x, y, angle, scale_x, scale_y, origin_x, origin_y)
  graphics.push()
  pcall(function()
    if type(x) == "userdata" then
      graphics.applyTransform(x)
    else
      graphics.translate(x or 0, y or 0)
      graphics.rotate(angle or 0)
      graphics.scale(scale_x or 1, scale_y or scale_x or 1)
      graphics.translate(-(origin_x or 0), -(origin_y or 0))
    end
    act()
  end)
  graphics.pop()
end

-- Adds what `graphics.draw(object, ...)` draws to the list `found`, for a Text object.
function words.note_object(found, graphics, object, ...)
  inside(graphics, function()
    for _, part in ipairs(contents[object]) do
      words.note(found, graphics, part.wraps, part.text, object:getFont(), unpack(part.at, 1, 4))
    end
  end, ...)
end

-- Notes under `found.copies` where `graphics.draw(canvas, ...)` puts the canvas's text.
function words.note_canvas(found, graphics, canvas, ...)
  local quad, left, top = ..., 0, 0
  local is_cut = type(quad) == "userdata" and quad:typeOf("Quad")
  if is_cut then left, top = quad:getViewport() end
  inside(graphics, function()
    local x, y = graphics.transformPoint(-left, -top)
    local right, base = graphics.transformPoint(1 - left, 1 - top)
    found.copies = found.copies or {}
    table.insert(found.copies,
      { from = canvas, onto = graphics.getCanvas(), x = x, y = y, scale_x = right - x, scale_y = base - y })
  end, select(is_cut and 2 or 1, ...))
end

local function by(field)
  return function(a, b)
    if a[field] ~= b[field] then return a[field] < b[field] end
    return a.serial < b.serial
  end
end

-- Some games print a letter at a time, so the gap decides what goes between two pieces.
local function join(row)
  local parts, last_x, last = {}, {}, nil
  table.sort(row, by("x"))
  for _, item in ipairs(row) do
    if item.x - (last_x[item.text] or -math.huge) > math.min(item.height / 4, (item.right - item.x) / 2) then
      local gap = last and math.abs(item.x - last.right) / item.height or 0
      parts[#parts + 1], last = (gap < 0.15 and "" or gap < 1 and " " or "  ") .. item.text, item
    end
    last_x[item.text] = item.x -- a copy close behind is a shadow or an outline
  end
  return table.concat(parts)
end

function words.read(found)
  local rows = {}
  table.sort(found, by("y"))
  for _, item in ipairs(found) do
    local row = rows[#rows]
    if row and item.y - row[1].y <= row[1].height / 2 then row[#row + 1] = item else rows[#rows + 1] = { item } end
  end
  for index, row in ipairs(rows) do rows[index] = join(row) end
  return table.concat(rows, "\n")
end

return words
