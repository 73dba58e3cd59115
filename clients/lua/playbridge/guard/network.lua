-- In an isolated run, lets only HTTP reads go to servers that the config does not name.
--
-- The rest meets what any player may meet: a request gets status 503, and other traffic gets no answer.
setfenv(1, require("playbridge.builtins"))
local files = require("playbridge.guard.files")
local modules = require("playbridge.guard.modules")
local system = require("playbridge.guard.system")

local network = { is_isolated = false }

local find, lower, match, sub = string.find, string.lower, string.match, string.sub
local READS = { GET = true, HEAD = true, OPTIONS = true }
local PORTS = { http = 80, ws = 80, https = 443, wss = 443, ftp = 21, smtp = 25 }
local ANY_ADDRESS = { ["*"] = "127.0.0.1", ["0.0.0.0"] = "127.0.0.1", ["::"] = "::1" }
local UNAVAILABLE = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
local allowed, hold, to_ip, new_udp = {}, nil, nil, nil

local function split_url(url)
  local scheme, authority = match(lower(url), "^(%a[%w+.-]*)://([^/?#]*)")
  if not scheme then return nil end
  authority = match(authority, "[^@]*$")
  local host, port = match(authority, "^(.*):(%d+)$")
  return match(host or authority, "^%[?(.-)%]?$"), tonumber(port) or PORTS[scheme], scheme .. "://" .. authority
end

function network.configure(is_isolated, origins, on_hold)
  network.is_isolated, hold = is_isolated, on_hold
  for origin in string.gmatch(origins, "%S+") do
    local host, port = split_url(origin)
    if host then allowed[#allowed + 1] = { host = host, port = port } end
  end
end

-- A game may be its own server, in this thread or another.
local function own_port(protocol, port)
  return files.private(protocol .. "-" .. tostring(tonumber(port)))
end

local function may_write(protocol, host, port)
  host = lower(tostring(host))
  for _, origin in ipairs(allowed) do
    if not origin.port or origin.port == tonumber(port) then
      if origin.host == host then return true end
      if origin.address == nil then origin.address = to_ip and to_ip(origin.host) or false end
      if origin.address == host then return true end
    end
  end
  local is_here = host == "localhost" or host == "127.0.0.1" or host == "::1" or ANY_ADDRESS[host]
  return is_here and system.kind(own_port(protocol, port)) ~= nil
end

-- Whether an HTTP request may go out. If not, that is noted.
function network.permit(method, url)
  method = string.upper(method)
  local host, port, origin = split_url(url)
  if not network.is_isolated or READS[method] or host and may_write("tcp", host, port) then return true end
  hold(method .. " " .. (origin or "a server"))
  return false
end

local function permit_traffic(protocol, host, port)
  if may_write(protocol, host, port) then return true end
  hold("send " .. protocol .. "://" .. tostring(host) .. ":" .. tostring(port))
  return false
end

-- An object that acts as the socket `real`, but for these methods. `socket.select` takes any that has `getfd`.
local function stand_in(real, methods)
  local object = newproxy(true)
  local metatable = getmetatable(object)
  function metatable.__tostring() return tostring(real) end
  function metatable.__index(_, name)
    if not methods[name] and real[name] then methods[name] = function(_, ...) return real[name](real, ...) end end
    return methods[name]
  end
  return object
end

local function binder(protocol, real)
  return function(_, address, port)
    local ok, problem = real:setsockname(ANY_ADDRESS[address] or address, port)
    if not ok then return nil, problem end
    system.write(own_port(protocol, (select(2, real:getsockname()))), "")
    return ok
  end
end

-- Only its first bytes tell what a connection is for, so it is not made until they turn out to be an HTTP read.
local function guard_tcp(real)
  local methods, host, port, timeout = {}, nil, nil, nil
  -- The end of the headers sent so far of a read, and what is left of our answer to any other request.
  local is_connected, headers, answer = false, nil, nil

  local function connect()
    if timeout == 0 then real:settimeout(5) end
    local ok, problem = real:connect(host, port)
    real:settimeout(timeout)
    is_connected = ok ~= nil
    return ok, problem
  end

  function methods.connect(_, address, number)
    if not address or not tonumber(number) or may_write("tcp", address, number) then
      return real:connect(address, number)
    end
    host, port = address, number
    return 1
  end

  function methods.send(_, data, first, last)
    if not host then return real:send(data, first, last) end
    local part = sub(data, first or 1, last or -1)
    local method = not headers and not answer and match(part, "^(%u+) %S+ HTTP/1")
    if READS[method] then
      if not is_connected then
        local ok, problem = connect()
        if not ok then return nil, problem, (first or 1) - 1 end
      end
      headers = ""
    end
    local stop = headers and select(2, find(headers .. part, "\n\r?\n"))
    if headers and (not stop or stop == #headers + #part) then
      headers = not stop and sub(headers .. part, -2) or nil
      return real:send(data, first, last)
    end
    headers = nil
    if method then
      answer = UNAVAILABLE
      hold(method .. " http://" .. host .. (tonumber(port) == 80 and "" or ":" .. port))
    elseif not answer then
      permit_traffic("tcp", host, port)
    end
    return (first or 1) - 1 + #part
  end

  function methods.receive(_, pattern, prefix)
    if not host or is_connected and not answer then return real:receive(pattern, prefix) end
    if not answer then permit_traffic("tcp", host, port) end
    if not answer or answer == "" then return nil, not answer and timeout and "timeout" or "closed", prefix or "" end
    local size = tonumber(pattern) or find(pattern or "", "^%*a") and #answer
    local part = size and sub(answer, 1, size) or match(answer, "^[^\r]*")
    answer = sub(answer, #part + (size and 1 or 3))
    if size and #part < size then return nil, "closed", (prefix or "") .. part end
    return (prefix or "") .. part
  end

  function methods.settimeout(_, seconds, ...)
    timeout = tonumber(seconds) and tonumber(seconds) >= 0 and tonumber(seconds) or nil
    return real:settimeout(seconds, ...)
  end

  function methods.getpeername()
    if host and not is_connected then return host, tonumber(port), "inet" end
    return real:getpeername()
  end

  function methods.shutdown(_, ...) return host and not is_connected and 1 or real:shutdown(...) end

  -- LuaSec takes the descriptor away, and what it would send cannot be read.
  function methods.setfd(_, ...)
    if host then permit_traffic("tcp", host, port) end
    return real:setfd(...)
  end

  methods.bind = binder("tcp", real)
  methods.setpeername, methods.setsockname = methods.connect, methods.bind
  return stand_in(real, methods)
end

local function guard_udp(real)
  local methods, host, port = { setsockname = binder("udp", real) }, nil, nil

  function methods.setpeername(_, ...)
    host, port = ...
    return real:setpeername(...)
  end

  function methods.send(_, data)
    if port and not permit_traffic("udp", host, port) then return #tostring(data) end
    return real:send(data)
  end

  function methods.sendto(_, data, address, number)
    if address and not permit_traffic("udp", address, number) then return #tostring(data) end
    return real:sendto(data, address, number)
  end

  -- One that has sent has a port too, to which the game's own server answers.
  for _, name in ipairs({ "send", "sendto" }) do
    local send, is_noted = methods[name], false
    methods[name] = function(...)
      local sent, problem = send(...)
      local own = not is_noted and tonumber((select(2, real:getsockname())))
      if own and own > 0 then
        is_noted = true
        system.write(own_port("udp", own), "")
      end
      if sent then return sent end
      return nil, problem
    end
  end
  return stand_in(real, methods)
end

local function guard_socket(socket)
  to_ip, new_udp = socket.dns and socket.dns.toip, socket.udp
  local makers = {}
  for name, guard in pairs({ tcp = guard_tcp, tcp4 = guard_tcp, tcp6 = guard_tcp, udp = guard_udp, udp4 = guard_udp,
    udp6 = guard_udp }) do
    local make = socket[name]
    makers[name] = make and function(...)
      local real, problem = make(...)
      if not real then return nil, problem end
      return guard(real)
    end
    socket[name] = makers[name]
  end
  local connect = socket.connect
  function socket.connect(host, port, ...)
    if not host or may_write("tcp", host, port) then return connect(host, port, ...) end
    local connection = assert(makers.tcp())
    connection:connect(host, port)
    return connection
  end
end

-- A socket of ours that never answers, to stand for the servers that are held back.
local silent

local function guard_enet(enet)
  local create, is_patched = enet.host_create, false
  if not create then return end
  function enet.host_create(address, ...)
    if type(address) == "string" then address = string.gsub(address, "^[^:]*", ANY_ADDRESS) end
    local host, problem = create(address, ...)
    if not host then return nil, problem end
    if address then system.write(own_port("udp", match(host:get_socket_address(), "%d*$")), "") end
    local methods = getmetatable(host).__index
    local connect = methods.connect
    if is_patched then return host end
    is_patched = true
    function methods.connect(self, target, ...)
      local name, port = match(tostring(target), "^(.*):(%d+)$")
      if not name or permit_traffic("udp", name, port) then return connect(self, target, ...) end
      if not silent then
        silent = new_udp()
        assert(silent:setsockname("127.0.0.1", 0))
      end
      return connect(self, "127.0.0.1:" .. select(2, silent:getsockname()), ...)
    end
    return host
  end
end

-- lua-https. LuaSec's module has the same last name, and goes through LuaSocket.
local function guard_https(https)
  local request = https.request
  if not request or https.PORT then return end
  function https.request(url, ...)
    local options = type((...)) == "table" and ... or {}
    local method = options.method or options.data and "POST" or "GET"
    if type(url) ~= "string" or network.permit(method, url) then return request(url, ...) end
    return 503, "", {}
  end
end

function network.install(socket)
  if not network.is_isolated then return end
  if socket then guard_socket(socket) end
  modules.on_load("enet", guard_enet)
  modules.on_load("https", guard_https)
end

return network
