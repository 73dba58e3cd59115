"""A game leaves no mark outside itself, and cannot tell."""

import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from love.games import greeted, running, write_game

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The games here use a POSIX shell and C library.")

PRESS = {"op": "press", "key": "a"}
HELPERS = """
    local function read(name)
      local file = io.open(name)
      return file and { file:read("*a"), file:close() } or { false }
    end
    local function write(name, text, mode)
      local file = assert(io.open(name, mode or "w"))
      file:write(text) file:close()
    end
    local function output(command) return io.popen(command):read("*a") end
"""


def contents(folder: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def game_with_files(tmp_path: Path, main: str) -> Path:
    root = write_game(tmp_path / "game", HELPERS + main)
    (root / "levels").mkdir()
    for name in ("one", "two"):
        (root / "levels" / name).write_text(name)
    (tmp_path / "save").write_text("40 hours")
    return root


async def test_files_are_written_to_a_layer_that_a_restart_empties(tmp_path):
    main = """
      first = { read("levels/one")[1], read("../save")[1], read("made.lua")[1] }
      function love.keypressed()
        local lfs, source = love.filesystem, love.filesystem.getSource()
        write(source .. "/levels/one", "+", "a") write("made.lua", "return 7")
        io.output("out") io.write("line\\n") io.close()
        assert(os.rename("../save", "../save.old")) assert(os.remove("levels/two"))
        local temporary = os.tmpname() write(temporary, "t")
        seen = {
          appended = read("levels/../levels/one")[1], by_love = lfs.read("levels/one"), line = io.lines("out")(),
          loaded = { dofile("made.lua"), loadfile("made.lua")(), (require("made")) }, temporary = read(temporary)[1],
          moved = { read("../save")[1], read("../save.old")[1] }, items = lfs.getDirectoryItems("levels"),
          gone = lfs.getInfo("levels/two") == nil, exists = os.rename("levels", "levels"),
          no_folder = select(2, io.open("none/x", "w")), full = select(2, os.remove("levels")),
        }
        lfs.setIdentity("../../../escape") assert(lfs.write("x", "y"))
      end"""
    root = game_with_files(tmp_path, main)
    before = contents(tmp_path)
    async with running(root) as port:
        wire = await greeted(port)
        for _ in range(2):
            assert wire.value("first") == ["one", "40 hours", False]
            assert "failure" not in wire.play(PRESS)
            assert wire.value("seen") == {
                "appended": "one+",
                "by_love": "one+",
                "line": "line",
                "loaded": [7, 7, 7],
                "temporary": "t",
                "moved": [False, "40 hours"],
                "items": ["one"],
                "gone": True,
                "exists": True,
                "no_folder": "none/x: No such file or directory",
                "full": "levels: Directory not empty",
            }
            wire.data("restart", seed=1)
        assert {f"write {root}/made.lua", f"remove {tmp_path}/save"} <= {*wire.hello["held_back"]}
    assert contents(tmp_path) == before


async def test_commands_read_or_change_the_layer_and_others_do_not_run(tmp_path):
    main = """function love.keypressed()
        os.execute("mkdir -p 'new/deep er' 2>/dev/null") write("new/deep er/a", "a")
        os.execute("cp levels/one new && rm -rf levels; echo hi > note")
        os.execute("sed -i s/4/5/ ../save") os.execute("find .. -name save -delete") os.execute("ls $(rm ../save)")
        local pipe = io.popen("tee piped", "w") pipe:write("x") pipe:close()
        seen = { output("ls"), output('ls -1 "new"'), output("cat new/one note | wc -c"), read("../save")[1] }
      end"""
    root = game_with_files(tmp_path, main)
    before = contents(tmp_path)
    async with running(root) as port:
        wire = await greeted(port)
        assert "failure" not in wire.play(PRESS)
        assert [text.strip() for text in wire.value("seen")] == ["main.lua\nnew\nnote", "deep er\none", "6", "40 hours"]
        assert "run sed -i s/4/5/ ../save" in wire.hello["held_back"]
    assert contents(tmp_path) == before
    async with running(write_game(tmp_path / "trusted", 'os.execute("touch ran")'), allow_commands=True) as port:
        assert (await greeted(port)).hello["inexact"] == ["another program"]
    assert (tmp_path / "trusted" / "ran").exists()


async def test_the_ffi_and_threads_use_the_same_layer(tmp_path):
    main = """
      local ffi = require("ffi")
      ffi.cdef[[ void *fopen(const char *, const char *); int fputs(const char *, void *); int fclose(void *);
        int mkdir(const char *, int); int unlink(const char *); int system(const char *); enum { SEVEN = 7 };
        int hidden(const char *) asm("unlink"); ]]
      function love.keypressed()
        local C, lfs = ffi.C, love.filesystem
        assert(C.mkdir("../mods", 493) == 0 and C.unlink("../save") == 0 and C.SEVEN == 7)
        local file = C.fopen("../mods/a", "wb") C.fputs("by C", file) C.fclose(file)
        C.system("sh -c 'touch ran'")
        local thread = love.thread.newThread([[
          local file = io.open(..., "a") file:write(" and a thread") file:close()
          os.remove("levels/one") os.execute("sh -c 'touch threaded'")]])
        thread:start("../mods/a") thread:wait()
        seen = { output("ls .."), read("../mods/a")[1], lfs.getDirectoryItems("levels") }
      end
      function love.mousepressed() refused = ffi.C.hidden("../save") end"""
    root = game_with_files(tmp_path, main)
    before = contents(tmp_path)
    async with running(root) as port:
        wire = await greeted(port)
        assert "failure" not in wire.play(PRESS)
        assert wire.value("seen") == ["game\nmods\n", "by C and a thread", ["two"]]
        assert "run sh -c 'touch threaded'" in wire.hello["held_back"]
        if has_landlock():
            wire.play({"op": "press", "key": "mouse.left"})
            assert wire.value("refused") == -1
    assert contents(tmp_path) == before


def has_landlock() -> bool:
    import ctypes

    return sys.platform == "linux" and ctypes.CDLL(None).syscall(444, 0, 0, 1) > 0


@pytest.fixture
def server():
    """An HTTP server whose `heard` has each request's method."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.heard.append(self.command)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nnews")

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("is_named", [False, True])
async def test_only_reads_reach_a_server_that_the_config_does_not_name(tmp_path, server, is_named):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        url, udp_port = f"http://127.0.0.1:{server.server_port}", udp.getsockname()[1]
        main = f"""
          local socket, http, enet = require("socket"), require("socket.http"), require("enet")
          local thread = love.thread.newThread('require("socket.http").request(..., "score=2")\\n')
          thread:start("{url}") thread:wait()
          seen = {{ (http.request("{url}")), (select(2, assert(http.request("{url}", "score=1")))) }}
          assert(socket.udp4():sendto("score", "127.0.0.1", {udp_port}))
          local host = enet.host_create() host:connect("127.0.0.1:{udp_port}") host:service(0)
          local own = assert(socket.bind("127.0.0.1", 0))
          assert(socket.connect("127.0.0.1", (select(2, own:getsockname())))):send("itself\\n")
          seen[3] = own:accept():receive()"""
        origins = (url, f"udp://127.0.0.1:{udp_port}") if is_named else ()
        async with running(write_game(tmp_path, main), isolated=True, allow_origins=origins) as port:
            wire = await greeted(port)
            assert wire.value("seen") == ["news", 200 if is_named else 503, "itself"]
        if is_named:
            assert (server.heard, udp.recv(99), "held_back" in wire.hello) == (["POST", "GET", "POST"], b"score", False)
        else:
            assert server.heard == ["GET"]
            assert wire.hello["held_back"] == [f"POST {url}", f"send udp://127.0.0.1:{udp_port}"]
            with pytest.raises(BlockingIOError):
                udp.recv(99)
