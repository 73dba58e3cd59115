function love.conf(t)
  t.identity = "starfall"
  t.window.title = "Starfall"
  t.window.width, t.window.height = 640, 480
end
