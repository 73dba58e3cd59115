-- Starfall: catch the stars, dodge the rocks. It is an ordinary LÖVE game, and runs with `love examples/love`.
local WIDTH, HEIGHT, GROUND = 640, 480, 440
local SPEED, JUMP, GRAVITY = 260, 420, 1200
local START = { x = 240, y = 280, width = 160, height = 48 }

local scene, score, best = "title", 0, 0
local player = { x = WIDTH / 2, y = GROUND, vy = 0, lives = 3, jumps = 0 }
local drops, next_drop = {}, 0
local big, small

local function start()
  scene, score, drops, next_drop = "play", 0, {}, 0
  player.x, player.y, player.vy, player.lives, player.jumps = WIDTH / 2, GROUND, 0, 3, 0
end

local function finish()
  scene, best = "over", math.max(best, score)
  love.filesystem.write("best", tostring(best))
  print("game over with " .. score)
end

local function move_player(dt)
  local direction = (love.keyboard.isDown("right") and 1 or 0) - (love.keyboard.isDown("left") and 1 or 0)
  player.x = math.max(20, math.min(WIDTH - 20, player.x + direction * SPEED * dt))
  player.vy = player.vy + GRAVITY * dt
  player.y = math.max(40, player.y + player.vy * dt)
  if player.y >= GROUND then player.y, player.vy = GROUND, 0 end
end

local function move_drops(dt)
  next_drop = next_drop - dt
  if next_drop <= 0 then
    next_drop = 0.4
    local kind = love.math.random() < 0.75 and "star" or "rock"
    table.insert(drops, { kind = kind, x = love.math.random(20, WIDTH - 20), y = -10, speed = 120 + 4 * score })
  end
  for index = #drops, 1, -1 do
    local drop = drops[index]
    drop.y = drop.y + drop.speed * dt
    local caught = math.abs(drop.x - player.x) < 30 and math.abs(drop.y - (player.y - 10)) < 20
    if caught and drop.kind == "star" then score = score + 1 end
    if caught and drop.kind == "rock" then player.lives = player.lives - 1 end
    if caught or drop.y > GROUND then table.remove(drops, index) end
  end
end

function love.load()
  love.math.setRandomSeed(os.time())
  best = tonumber((love.filesystem.read("best"))) or 0
  big, small = love.graphics.newFont(48), love.graphics.newFont(18)
  love.graphics.setBackgroundColor(0.06, 0.07, 0.16)
  -- Optional: playbridge needs no line in a game, but this lets an agent skip the title with {"call": "start"}.
  if playbridge then playbridge.command("start", start) end
end

function love.update(dt)
  if scene ~= "play" then return end
  move_player(dt)
  move_drops(dt)
  if player.lives <= 0 then finish() end
end

function love.keypressed(key)
  if key == "return" and scene ~= "play" then start() end
  if key == "space" and scene == "play" then player.vy, player.jumps = -JUMP, player.jumps + 1 end
end

function love.mousepressed(x, y)
  local on_button = x >= START.x and x < START.x + START.width and y >= START.y and y < START.y + START.height
  if on_button and scene ~= "play" then start() end
end

local function draw_menu()
  love.graphics.setColor(1, 0.85, 0.3)
  love.graphics.rectangle("fill", START.x, START.y, START.width, START.height, 8)
  love.graphics.setFont(big)
  love.graphics.printf(scene == "title" and "Starfall" or "Game over", 0, 130, WIDTH, "center")
  love.graphics.setFont(small)
  love.graphics.printf("Score " .. score .. "   Best " .. best, 0, 210, WIDTH, "center")
  love.graphics.printf("Return starts, arrows move, space jumps", 0, 370, WIDTH, "center")
  love.graphics.setColor(0.06, 0.07, 0.16)
  love.graphics.printf("Start", START.x, START.y + 13, START.width, "center")
end

local function draw_play()
  love.graphics.setColor(0.15, 0.3, 0.25)
  love.graphics.rectangle("fill", 0, GROUND, WIDTH, HEIGHT - GROUND)
  for _, drop in ipairs(drops) do
    if drop.kind == "star" then love.graphics.setColor(1, 0.85, 0.3) else love.graphics.setColor(0.6, 0.3, 0.3) end
    love.graphics.circle("fill", drop.x, drop.y, drop.kind == "star" and 8 or 13)
  end
  love.graphics.setColor(0.5, 0.8, 1)
  love.graphics.rectangle("fill", player.x - 20, player.y - 20, 40, 20, 4)
  love.graphics.setFont(small)
  love.graphics.print("Score " .. score, 12, 10)
  love.graphics.printf("Lives " .. player.lives, 0, 10, WIDTH - 12, "right")
end

function love.draw()
  if scene == "play" then draw_play() else draw_menu() end
end
