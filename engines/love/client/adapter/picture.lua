-- What the window shows, and how frames that nobody will see are made cheap.
--
-- The game's drawing code runs once in every frame, since it may change state. In a frame that another will follow
-- at once, calls that would only put pixels on the window are skipped, unless LÖVE might refuse their arguments.
-- A finished frame waits in the back buffer, so looking at it runs no game code.
local engine = require("adapter.engine")
local loop = require("adapter.loop")
local output = require("adapter.output")
local targets = require("adapter.targets")
local words = require("adapter.words")

local picture = {
  -- Set by the host: whether the frame now being drawn may be looked at.
  is_wanted = nil,
}

-- LÖVE's vertex buffers grow until a frame is presented.
local MAX_UNPRESENTED = 32
local MAX_PLAIN_TEXTS = 256
local MODES = { fill = true, line = true }
local select, type = select, type

local graphics
local skipping, drew, uses_canvases, game_captures, unpresented = nil, false, false, false, 0
-- The last frame: whether it is in the back buffer, its pixels once read from there, and its text.
local waiting, pixels, shown_words, new_words = false, nil, nil, {}
local drawables = setmetatable({}, { __mode = "k" })

local function skips()
  if uses_canvases and graphics.getCanvas() then return false end
  if skipping == nil then skipping = unpresented < MAX_UNPRESENTED and not game_captures and not picture.is_wanted() end
  return skipping
end

local function numbers(a, b, c)
  return type(a) == "number" and type(b) == "number" and type(c) == "number"
end

-- Whether each is a number or nil. This runs for every shape of every frame, hence no loop and no `...`.
local function optional(a, b, c, d, e, f, g, h, i)
  if a ~= nil and type(a) ~= "number" or b ~= nil and type(b) ~= "number" then return false end
  return c == nil and d == nil and e == nil and f == nil and g == nil and h == nil and i == nil
    or optional(c, d, e, f, g, h, i)
end

local function is_a(kind, object)
  if type(object) ~= "userdata" then return false end
  if not drawables[object] and getmetatable(object) and object.typeOf then drawables[object] = object:type() end
  return drawables[object] == kind
end

-- LuaJIT cannot compile a pattern, and a game prints much the same text in every frame.
local plain_texts, plain_count = {}, 0

local function is_plain(text)
  if type(text) == "number" or plain_texts[text] then return true end
  if type(text) ~= "string" or string.find(text, "[\128-\255]") then return false end
  if plain_count == MAX_PLAIN_TEXTS then plain_texts, plain_count = {}, 0 end
  plain_texts[text], plain_count = true, plain_count + 1
  return true
end

local ALIGNMENTS = { left = true, center = true, right = true }

local function is_sure_box(mode, x, y, width, height, a, b, c)
  return MODES[mode] and numbers(x, y, width) and type(height) == "number" and optional(a, b, c)
end

-- For each call that draws: whether LÖVE is sure to accept these arguments.
local SURE = {
  clear = function(...) return select("#", ...) == 0 or numbers(...) and optional(select(4, ...)) end,
  rectangle = is_sure_box,
  ellipse = is_sure_box,
  circle = function(mode, x, y, radius, segments)
    return MODES[mode] and numbers(x, y, radius) and (segments == nil or type(segments) == "number")
  end,
  line = function(x, ...) return select("#", ...) == 3 and type(x) == "number" and numbers(...) end,
  print = function(text, ...) return is_plain(text) and optional(...) end,
  printf = function(text, x, y, limit, align, ...)
    return is_plain(text) and numbers(x, y, limit) and (align == nil or ALIGNMENTS[align]) and optional(...)
  end,
  draw = function(object, quad, ...)
    if is_a("Image", object) or is_a("Canvas", object) then
      if quad == nil then return select("#", ...) == 0 end -- LÖVE takes a nil before more arguments for a lost quad
      return (type(quad) == "number" or is_a("Quad", quad)) and optional(...)
    end
    return (is_a("SpriteBatch", object) or is_a("Text", object) or is_a("ParticleSystem", object))
      and optional(quad, ...)
  end,
}
for _, name in ipairs({ "arc", "points", "polygon", "drawInstanced", "drawLayer" }) do SURE[name] = function() end end

local function present()
  graphics.present()
  waiting, unpresented, game_captures = false, 0, false
end

local function end_frame()
  if not skips() and (game_captures or graphics.getCanvas()) then
    present()
    skipping = true
  end
  waiting, pixels, shown_words = not skipping, nil, not skipping and new_words or nil
  if drew then unpresented = unpresented + 1 end
  if new_words[1] or shown_words then new_words = {} end
  skipping, drew = nil, false
  loop.presented()
end

local function patch_drawing(module, name, is_sure)
  local native, is_text = graphics[name], string.find(name, "^print")
  module[name] = function(...)
    if is_text then output.check((...)) end
    if skips() and is_sure(...) then return end
    drew = true
    if is_text then pcall(words.note, new_words, graphics, name == "printf", ...) end
    if name == "draw" and is_a("Text", (...)) then pcall(words.note_object, new_words, graphics, ...) end
    if name == "draw" and new_words[1] and is_a("Canvas", (...)) then
      pcall(words.note_canvas, new_words, graphics, ...)
    end
    return native(...)
  end
end

engine.patch("graphics", function(module, native)
  graphics = native
  for name, is_sure in pairs(SURE) do patch_drawing(module, name, is_sure) end
  for _, kind in ipairs({ "Image", "Canvas", "Quad", "SpriteBatch", "Text", "ParticleSystem" }) do
    local methods = debug.getregistry()[kind]
    local release = methods.release
    function methods.release(object)
      drawables[object] = "released"
      return release(object)
    end
  end
  words.watch_texts(module, debug.getregistry().Text)
  module.present = end_frame
  function module.newCanvas(...)
    uses_canvases = true
    return native.newCanvas(...)
  end
  function module.captureScreenshot(...)
    game_captures = true
    return native.captureScreenshot(...)
  end
end)

local function is_open()
  return graphics ~= nil and graphics.isActive()
end

-- An error may have left the game in the middle of drawing.
local function unwind()
  for _ = 1, graphics.getStackDepth() do graphics.pop() end
  graphics.setCanvas()
end

function picture.forget()
  waiting, pixels, shown_words = false, nil, nil
end

engine.on_reboot("graphics", function()
  if not is_open() then return end
  unwind()
  graphics.reset()
  graphics.setDefaultFilter("linear", "linear", 1)
  if waiting or drew or unpresented > 0 then present() end
  picture.forget()
  skipping, drew, uses_canvases, new_words = nil, false, false, {}
end)

-- Puts a waiting frame on the window. Its pixels cannot be had after that, unless they are kept.
function picture.show(keep)
  if not waiting or not is_open() then return end
  local canvas = graphics.getCanvas()
  if canvas then graphics.setCanvas() end
  if keep then graphics.captureScreenshot(function(data) pixels = data end) end
  present()
  if canvas then graphics.setCanvas(canvas) end
  return true
end

-- Draws a frame outside the game's loop. `harmlessly(draw)` runs it, undoes its effects, and gives its error.
function picture.redraw(harmlessly, halted)
  if not is_open() then return "The game has no window." end
  if not love.draw and not halted then return "The game has not drawn this frame. Play one frame, then look again." end
  if halted then unwind() end
  local depth, kept_words = graphics.getStackDepth(), new_words
  graphics.push("all")
  graphics.setCanvas()
  graphics.origin()
  graphics.clear(graphics.getBackgroundColor())
  skipping, new_words = false, {}
  local problem = love.draw and harmlessly(love.draw)
  for _ = depth + 1, graphics.getStackDepth() do graphics.pop() end
  shown_words, new_words, waiting, skipping = new_words, kept_words, true, nil
  if problem and not halted then
    picture.forget()
    return "The game cannot draw before its next update (" .. problem .. "). Play one frame, then look again."
  end
  picture.show(true)
end

function picture.text()
  return shown_words and words.read(shown_words)
end

function picture.targets()
  return shown_words and targets.list(shown_words, graphics.getDimensions())
end

function picture.pixels()
  picture.show(true)
  return pixels
end

function picture.size()
  return is_open() and { graphics.getDimensions() } or nil
end

return picture
