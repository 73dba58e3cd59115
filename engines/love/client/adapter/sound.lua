-- Sounds last their length in game time, because games ask whether one has ended and act on the answer.
local blame = require("adapter.blame")
local clock = require("adapter.clock")
local engine = require("adapter.engine")

local sound = {}

-- For each source that has been used: its `position` in seconds, and while it plays the frame `since` which it has.
local cues = setmetatable({}, { __mode = "k" })
-- LÖVE keeps a playing source alive, so the collector must not decide when it is forgotten.
local playing, serial, muted = {}, 0, false
local Source = {}

-- A source's cue, brought up to this frame. Queued audio has no length to go by, and so has no cue.
local function cue_of(source)
  local cue = cues[source]
  if not cue then
    if blame.call("getType", Source.getType, source) == "queue" then return nil end
    cue = { position = 0, length = Source.getDuration(source) }
    cues[source] = cue
  end
  if cue.since then
    local position = cue.position + (clock.time.frames - cue.since) * clock.DT * cue.pitch
    if cue.length <= 0 or position < cue.length then return cue, position end
    if cue.loops then return cue, position % cue.length end
    cue.position, cue.since, playing[source] = 0, nil, nil
  end
  return cue, cue.position
end

local function sources_playing()
  local sources = {}
  for source in pairs(playing) do
    if cue_of(source).since then sources[#sources + 1] = source end
  end
  table.sort(sources, function(a, b) return playing[a] < playing[b] end)
  return sources
end

-- What each method does to a cue, after LÖVE's own has run.
local CHANGES = {
  pause = function(cue) cue.since = nil end,
  stop = function(cue) cue.position, cue.since = 0, nil end,
  setPitch = function() end,
  setLooping = function() end,
  play = function(cue, source)
    if cue.since then return end
    serial = serial + 1
    cue.since, playing[source] = true, serial
    if serial % 256 == 0 then sources_playing() end -- lets go of those that have ended
  end,
  seek = function(cue, source, position, unit)
    cue.position = unit == "samples" and position * cue.length / Source.getDuration(source, unit) or position
  end,
}

local function patch_method(methods, name, change)
  methods[name] = function(source, ...)
    if muted then return true end
    local result = blame.call(name, Source[name], source, ...)
    local cue, position = cue_of(source)
    if not cue then return result end
    cue.position, cue.since = position, cue.since and clock.time.frames
    cue.pitch, cue.loops = Source.getPitch(source), Source.isLooping(source)
    change(cue, source, ...)
    if cue.since then cue.since = clock.time.frames else playing[source] = nil end
    return name == "play" or nil
  end
end

engine.patch("audio", function(audio)
  local methods = debug.getregistry().Source
  for name, method in pairs(methods) do Source[name] = method end
  for name, change in pairs(CHANGES) do patch_method(methods, name, change) end

  function methods.isPlaying(source)
    local cue = cue_of(source)
    if cue then return cue.since ~= nil end
    return Source.isPlaying(source)
  end

  function methods.tell(source, unit)
    local cue, position = cue_of(source)
    if not cue then return Source.tell(source, unit) end
    return unit == "samples" and math.floor(position / cue.length * Source.getDuration(source, unit)) or position
  end

  for _, name in ipairs({ "play", "pause", "stop" }) do
    local method, native = methods[name], audio[name]
    audio[name] = function(...)
      local first = ...
      local everything = first == nil and name ~= "play"
      if first == nil and not everything then return native(...) end -- LÖVE's own error
      local sources = everything and sources_playing() or type(first) == "table" and first or { ... }
      for _, source in ipairs(sources) do method(source) end
      if everything and not muted then native() end
      return name == "play" or name == "pause" and everything and sources or nil
    end
  end

  function audio.getActiveSourceCount() return #sources_playing() end
end)

engine.on_reboot("audio", function(audio)
  playing, serial = {}, 0
  audio.stop()
  audio.setVolume(1)
  audio.setPosition(0, 0, 0)
  audio.setVelocity(0, 0, 0)
  audio.setOrientation(0, 0, -1, 0, 1, 0)
  audio.setDopplerScale(1)
  audio.setDistanceModel("inverseclamped")
  for _, effect in ipairs(audio.getActiveEffects()) do audio.setEffect(effect, false) end
end)

-- No sound starts or stops until the returned function is called.
function sound.suspend()
  muted = true
  return function() muted = false end
end

return sound
