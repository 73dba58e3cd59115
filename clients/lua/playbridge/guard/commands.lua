-- Decides what becomes of a shell command.
--
-- Lua cannot list or make a folder, so games ask the shell. Commands that only read are run, those that only change
-- files are carried out in the scratch layer, and any other succeeds without running.
setfenv(1, require("playbridge.builtins"))
local files = require("playbridge.guard.files")
local system = require("playbridge.guard.system")

local commands = {}

local find, gsub, match, sub = string.find, string.gsub, string.match, string.sub
local WINDOWS = system.is_windows
local is_allowed, hold, inexact

local function set_of(names)
  local set = {}
  for name in string.gmatch(names, "%S+") do set[name] = true end
  return set
end

local READERS = set_of("[ basename cat cd cut dir dirname echo exit false find findstr getconf grep head ls nproc "
  .. "printf pwd readlink realpath sort stat tail test tr true type uname ver wc where which whoami")
local GIT_READERS = set_of("describe log rev-list rev-parse")
-- The options with which one of those would write or start a program.
local WRITING_OPTIONS = { find = { "^%-delete", "^%-exec", "^%-ok", "^%-fprint", "^%-fls" },
  sort = { "^%-%a*o", "^%-%-[oc]", "^/[oO]" }, git = { "^%-%-out" } }

local function quote(path)
  return WINDOWS and '"' .. gsub(path, "/", "\\") .. '"' or "'" .. gsub(path, "'", [['\'']]) .. "'"
end

-- The word that starts at `at`, as the program gets it, and where it ends.
local function read_word(line, at)
  local word = ""
  while true do
    local part, stop = match(line, '^"([^"]*)"()', at)
    if not part and not WINDOWS then part, stop = match(line, "^'([^']*)'()", at) end
    if not part and not WINDOWS then part, stop = match(line, "^\\(.)()", at) end
    if not part then part, stop = match(line, WINDOWS and '^([^%s"|&<>()^]+)()' or "^([^%s\"'\\|&;<>()]+)()", at) end
    if not part then return word, at end
    word, at = word .. part, stop
  end
end

local function expand(word)
  if WINDOWS then return (gsub(word, "%%([%w_]+)%%", os.getenv)) end
  return (gsub(gsub(word, "^~/", "$HOME/"), "%${?([%w_]+)}?", os.getenv))
end

-- The simple commands of a line. Each is its words, with `raw` for how they were written, `output` and `appends` for a
-- redirection, and `joint` for the operator after it. nil for a line that needs more of the shell than that.
local function parse(line)
  if find(line, "[`\n]") or find(line, "$(", 1, true) or not WINDOWS and find(line, '\\"', 1, true) then return nil end
  local parts, at = { { raw = {} } }, match(line, "^%s*()")
  while at <= #line do
    local part = parts[#parts]
    local joint = match(line, "^&&", at) or match(line, "^||?", at) or match(line, WINDOWS and "^&" or "^;", at)
    local silence = match(line, "^%d?>&%d", at) or match(line, WINDOWS and "^%d?>%s*[nN][uU][lL]%f[%s&|%z]"
      or "^%d?>%s*/dev/null%f[%s&|;%z]", at)
    local arrow = match(line, "^>>?%s*", at)
    if joint then
      part.joint, parts[#parts + 1], at = joint, { raw = {} }, at + #joint
    elseif silence then
      part.silence, at = (part.silence or "") .. " " .. silence, at + #silence
    else
      local start = at + #(arrow or "")
      local word, stop = read_word(line, start)
      if stop == start or find(word, "^%d$") and sub(line, stop, stop) == ">" then return nil end
      if arrow then
        part.output, part.appends = expand(word), find(arrow, ">>") ~= nil
      else
        part[#part + 1], part.raw[#part + 1] = expand(word), sub(line, start, stop - 1)
      end
      at = stop
    end
    at = match(line, "^%s*()", at)
  end
  if not parts[#parts][1] then parts[#parts] = nil end
  return parts
end

local function only_reads(part)
  for _, pattern in ipairs(WRITING_OPTIONS[part[1]] or {}) do
    for _, word in ipairs(part) do
      if find(word, pattern) then return false end
    end
  end
  return READERS[part[1]] or part[1] == "git" and GIT_READERS[part[2]] or part[1] == "command" and part[2] == "-v"
    or part[1] == "date" and not WINDOWS and (#part == 1 or #part == 2 and find(part[2], "^%+"))
end

local function options_and_names(part)
  local options, names = "", {}
  for index = 2, #part do
    local option = match(part[index], WINDOWS and "^/(%a)$" or "^%-(.*)")
    if option then options = options .. option else names[#names + 1] = part[index] end
  end
  return options, names
end

local function each(change)
  return function(options, names)
    local ok = true
    for _, name in ipairs(names) do ok = change(name, options) and ok end
    return ok
  end
end

local function into_last(move)
  return function(options, names)
    local target = table.remove(names)
    return target and each(function(name)
      return move(name, files.kind(target) == "folder" and target .. "/" .. match(name, "([^/\\]*)[/\\]*$") or target)
    end)(options, names)
  end
end

local CHANGERS = {
  mkdir = each(function(name, options) return files.make_folder(name, WINDOWS or find(options, "p")) end),
  rm = each(function(name, options) return files.remove(name, find(options, "[rRsS]")) or find(options, "f") end),
  touch = each(function(name)
    local path = files.for_writing(name, true)
    local file = path and io.open(path, "ab")
    return file and file:close()
  end),
  cp = into_last(files.copy),
  mv = into_last(files.rename),
}
for alias, name in pairs({ md = "mkdir", rmdir = "rm", rd = "rm", del = "rm", copy = "cp", move = "mv" }) do
  CHANGERS[alias] = CHANGERS[name]
end

-- A command that prints a plain listing of one folder as the game has left it, if that is what `part` asks for.
local function listing(part)
  local options, names = options_and_names(part)
  local is_plain = part[1] == "ls" and find(options, "^[1aAp]*$") or part[1] == "dir" and find(options, "^[bB]$")
  local folder = names[1] or "."
  if not is_plain or names[2] or files.kind(folder) ~= "folder" then return nil end
  local slash = find(options, "p") and "/" or ""
  local text = find(options, "a") and "." .. slash .. "\n.." .. slash .. "\n" or ""
  for _, name in ipairs(files.list(folder)) do
    if WINDOWS or find(options, "[aA]") or not find(name, "^%.") then
      text = text .. name .. (files.kind(folder .. "/" .. name) == "folder" and slash or "") .. "\n"
    end
  end
  local path = files.temporary()
  system.write(path, text)
  return (WINDOWS and "type " or "cat ") .. quote(path)
end

local function reading(part)
  if part[1] == "date" then inexact("the date command") end
  local words = {}
  for index, word in ipairs(part) do
    local path = index > 1 and part[1] ~= "echo" and files.for_reading(word) or word
    words[index] = path == word and part.raw[index] or quote(path)
  end
  return table.concat(words, " ")
end

local function exit(ok)
  return ok and "(exit 0)" or "(exit 1)"
end

local function rewrite(parts)
  local line, has_moved = "", false
  for _, part in ipairs(parts) do
    local change = CHANGERS[part[1]]
    local text = change and exit(change(options_and_names(part))) or not has_moved and listing(part) or reading(part)
    local output = part.output and files.for_writing(part.output, part.appends)
    if part.output then text = output and text .. (part.appends and " >> " or " > ") .. quote(output) or exit(false) end
    line = line .. text .. (part.silence or "") .. " " .. (part.joint or "") .. " "
    has_moved = has_moved or part[1] == "cd"
  end
  return line
end

function commands.configure(allowed, on_hold, on_inexact)
  is_allowed, hold, inexact = allowed, on_hold, on_inexact
end

-- Whether a program may be started. If not, that is noted.
function commands.permit(line)
  if is_allowed then inexact("another program") else hold("run " .. sub(line, 1, 200)) end
  return is_allowed
end

-- The line to give the shell in place of this one. `mode` is that of `popen`.
function commands.vet(line, mode)
  local parts = not is_allowed and parse(line)
  for _, part in ipairs(parts or {}) do
    if not CHANGERS[part[1]] and not only_reads(part) then parts = nil end
  end
  if parts then return rewrite(parts) end
  if commands.permit(line) then return line end
  -- Writing to a program that has ended would kill the game.
  return mode == "w" and (WINDOWS and "more > nul" or "cat > /dev/null") or exit(true)
end

return commands
