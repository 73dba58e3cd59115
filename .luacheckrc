std = "lua51"
max_line_length = 120
exclude_files = { ".venv/**", "**/node_modules/**", "build/**" }

local love = { std = "luajit+love", read_globals = { "playbridge" } }
files["examples/love"] = love
files["tests/love"], files["tests/clients"] = love, love
files["benchmarks/explore_games"], files["tests/released"] = love, love
-- The adapter's job is to stand in for parts of LÖVE and of the standard library.
files["engines/love"] = { std = "luajit", globals = { "love", "arg", "math", "os", "package" } }

-- Defold's API, which the adapter partly wraps, and the callbacks that its scripts define as globals.
local defold = {
  globals = { "init", "final", "update", "fixed_update", "late_update", "on_message", "on_input", "msg", "os", "socket",
    "sys" },
  read_globals = { "factory", "go", "gui", "hash", "hash_to_hex", "html5", "pprint", "types", "vmath", "window" },
}
files["engines/defold"], files["examples/defold"], files["tests/defold_engine"] = defold, defold, defold
include_files = { "**/*.lua", "**/*.script", "**/*.gui_script" }
