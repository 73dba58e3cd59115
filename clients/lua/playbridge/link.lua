-- Lines of JSON over LuaSocket, listening or dialling. No connection can make the game wait.
setfenv(1, require("playbridge.builtins"))
local json = require("playbridge.json")

local Link, Peer = {}, {}
Link.__index, Peer.__index = Link, Peer

local HOST = "127.0.0.1"
local MAX_LINE, MAX_BACKLOG, CHUNK = 8 * 2 ^ 20, 2 ^ 20, 2 ^ 18
local MAX_PEERS, MAX_INBOX = 32, 256
local LINE_SECONDS, STALL_SECONDS, REDIAL_SECONDS = 5, 30, 0.4

-- Closing only marks the peer, which the next `Link:poll` reports.
function Peer:close()
  if not self.closed then self.socket:close() end
  self.closed = true
end

function Peer:flush()
  while self.outbox[1] and not self.closed do
    local line = self.outbox[1]
    local sent, problem, partly = self.socket:send(line, self.offset + 1)
    local reached = sent or partly or self.offset
    if reached > self.offset then self.stalled = nil end
    self.backlog, self.offset = self.backlog - (reached - self.offset), reached
    if problem and problem ~= "timeout" then return self:close() end
    if reached < #line then return end
    self.offset = 0
    table.remove(self.outbox, 1)
  end
  if self.finished then self:close() end
end

function Peer:send(message)
  local line = json.encode(message) .. "\n"
  self.outbox[#self.outbox + 1], self.backlog = line, self.backlog + #line
  self:flush()
end

-- Sends a last message, then hangs up.
function Peer:finish(message)
  self.finished = true
  self:send(message)
end

-- Whether it may be given more. One that does not read is served no further, so its replies cannot pile up.
function Peer:ready()
  return not self.closed and not self.finished and self.backlog < MAX_BACKLOG
end

function Peer:wants_input()
  return not self.closed and not self.ended and #self.inbox < MAX_INBOX
end

function Peer:receive(deliver)
  local whole, problem, partial = self.socket:receive(CHUNK)
  local data, start = whole or partial or "", 1
  while start <= #data do
    local stop = string.find(data, "\n", start, true)
    local part = string.sub(data, start, (stop or 0) - 1)
    self.parts[#self.parts + 1], self.size = part, self.size + #part
    if self.size > MAX_LINE then return self:close() end
    if not stop then break end
    local message = json.decode(table.concat(self.parts))
    if not json.is_object(message) then return self:close() end
    self.parts, self.size, self.heard, start = {}, 0, true, stop + 1
    deliver(self, message)
    if self.closed then return end
  end
  if problem and problem ~= "timeout" then
    -- A one-shot caller, such as netcat, may close its sending half and still wait for the answer.
    self.ended = true
    if self.greeted or not self.heard then self:close() end
  end
end

local function new(socket)
  return setmetatable({ tcp = socket.tcp, select = socket.select, sleep = socket.sleep, now = socket.gettime,
    peers = {} }, Link)
end

-- A link that accepts connections, or nil and the reason.
function Link.listen(socket, port)
  local server, problem = socket.tcp()
  if not server then return nil, problem end
  -- On Windows this option would let two games share the port; elsewhere it only frees the port of an ended game.
  if string.sub(package.config, 1, 1) == "/" then server:setoption("reuseaddr", true) end
  local ok
  ok, problem = server:bind(HOST, port)
  if ok then ok, problem = server:listen(MAX_PEERS) end
  if not ok then
    server:close()
    return nil, "cannot listen on port " .. port .. ": " .. tostring(problem)
  end
  server:settimeout(0)
  local link = new(socket)
  link.server = server
  return link
end

-- A link that keeps one connection to playbridge, and dials again when it is lost.
function Link.dial(socket, port)
  local link = new(socket)
  link.port, link.next_dial = port, 0
  return link
end

function Link:add(connection, now)
  connection:settimeout(0)
  pcall(connection.setoption, connection, "tcp-nodelay", true)
  local peer = { socket = connection, since = now, parts = {}, size = 0, inbox = {}, outbox = {}, offset = 0,
    backlog = 0 }
  self.peers[#self.peers + 1] = setmetatable(peer, Peer)
  return peer
end

-- Makes room for a newcomer at the cost of the oldest connection, one that has not greeted if there is any.
function Link:evict()
  for _, peer in ipairs(self.peers) do
    if not peer.greeted then return peer:close() end
  end
  self.peers[1]:close()
end

function Link:connect(now, events)
  if self.server then
    local connection = self.server:accept()
    if not connection then return end
    if #self.peers >= MAX_PEERS then self:evict() end
    self:add(connection, now)
  elseif self.port and not self.peers[1] and now >= self.next_dial then
    self.next_dial = now + REDIAL_SECONDS
    local connection = self.tcp()
    if not connection then return end
    connection:settimeout(0)
    local ok, problem = connection:connect(HOST, self.port)
    if not ok and problem ~= "timeout" then return connection:close() end
    events.dialled(self:add(connection, now))
  end
end

-- Moves what can be moved at once, and calls `events.dialled(peer)`, `.message(peer, message)` and `.closed(peer)`.
function Link:poll(now, events)
  self:connect(now, events)
  for index = #self.peers, 1, -1 do
    local peer = self.peers[index]
    if peer.outbox[1] then
      peer.stalled = peer.stalled or now
      peer:flush()
    end
    if peer:wants_input() then peer:receive(events.message) end
    local silent = self.server and not peer.heard and now - peer.since > LINE_SECONDS
    if silent or peer.stalled and now - peer.stalled > STALL_SECONDS then peer:close() end
    if peer.closed then events.closed(table.remove(self.peers, index)) end
  end
end

-- Sleeps until there is something to poll for, or for this long.
function Link:wait(seconds)
  local readers, writers = { self.server }, {}
  for _, peer in ipairs(self.peers) do
    if peer.closed then return end
    if peer:wants_input() then readers[#readers + 1] = peer.socket end
    if peer.outbox[1] then writers[#writers + 1] = peer.socket end
  end
  if readers[1] or writers[1] then self.select(readers, writers, seconds) else self.sleep(seconds) end
end

-- Closes for good, after at most `seconds` spent on what is still unsent.
function Link:close(seconds)
  local deadline = self.now() + seconds
  for _, peer in ipairs(self.peers) do
    while peer.outbox[1] and not peer.closed and self.now() < deadline do
      self.select({}, { peer.socket }, 0.05)
      peer:flush()
    end
    peer:close()
  end
  if self.server then self.server:close() end
  self.server, self.port = nil, nil
end

return Link
