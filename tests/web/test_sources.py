"""Where a page comes from: a bundler's project, an engine's export, or a site."""

import gzip
import json
import os
import socket
import sys
from pathlib import Path

import psutil
import pytest
from playbridge.bridge.config import GameConfig
from playbridge.engines.base import detect, engine_named
from playbridge.engines.web.dev_server import find_dev_server
from support import connect, eventually, is_gone, write_config
from web.browser import launched, need_browser, page, play
from web.server import Server

VITE = Path(__file__).with_name("bundler") / "node_modules" / "vite"
MAIN = """interface Hero {
  hp: number;
}

const hero: Hero = { hp: 3 };
addEventListener("keydown", (event: KeyboardEvent) => {
  hero.hp--;
  if (event.key === "b") throw new Error("boom");
});
"""


def project(folder, **scripts):
    (folder / "package.json").write_text("\ufeff" + json.dumps({"scripts": scripts}), encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("node log.js dev & vite --config 'my vite/dev.mjs'", ("vite", ["--config", "my vite/dev.mjs"], {})),
        ("cross-env MODE=dev webpack serve --open", ("webpack", ["serve", "--open"], {"MODE": "dev"})),
        ('concurrently "tsc -w" "vite dev"', ("vite", ["dev"], {})),
        ("tsc && vite build", None),
        ("vitest", None),
        ("webpack --watch", None),
        ("echo 'unclosed", None),
    ],
)
def test_only_the_servers_own_command_is_taken_from_a_script(tmp_path, script, found):
    server = find_dev_server(project(tmp_path, dev=script))
    assert (server and (server.package, server.arguments, server.env)) == found
    assert detect(tmp_path) == (found and "web")


def test_a_project_without_its_packages_is_not_taken_for_a_broken_game(tmp_path):
    need_browser()
    game = GameConfig(name="game", engine="web", root=project(tmp_path, dev="vite"))
    page(tmp_path, body='<script type="module" src="/main.js"></script>')
    (tmp_path / "main.js").write_text('// import "this";\nimport "./a.js";\n')
    assert engine_named("web").check(game) == []
    (tmp_path / "main.js").write_text('import "./a.js";\nimport {\n  Game,\n} from "phaser";\n')
    (problem,) = engine_named("web").check(game)
    assert (problem.code, "phaser" in problem.message, "npm install" in problem.hint) == ("needs-build", True, True)


async def test_a_vite_project_is_served_for_as_long_as_its_launch_and_may_be_edited_meanwhile(tmp_path):
    if not VITE.is_dir():
        advice = "run: npm install --prefix tests/web/bundler --no-package-lock"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/vite").symlink_to(VITE)
    (tmp_path / "main.ts").write_text(MAIN)
    page(project(tmp_path, dev="vite --open --port 1"), body='<script type="module" src="/main.ts"></script>')
    async with launched(tmp_path) as agent:
        assert (agent.launch_reply["outline"], agent.launch_reply["exact"]) == ({"hero": {"hp": 3}}, True)
        (vite,) = [child for child in psutil.Process().children() if "--strictPort" in child.cmdline()]
        with socket.create_connection(("127.0.0.1", int(vite.cmdline()[-2])), timeout=30) as direct:
            direct.sendall(b"GET /main.ts HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert direct.recv(99) == b""

        assert "/main.ts:8:" in (await agent.error("game_play", steps=[{"press": "b"}]))["message"]

        (tmp_path / "main.ts").write_text(MAIN.replace("hp: 3", "hp: 9"))
        output = (await agent.hub.games.game(await agent.hub.games.config(None))).launch.output
        await eventually(lambda: "page reload" in str(output.tail(20)))
        assert await play(agent, {"press": "x"}, select=["hero.hp"]) == [1]
        await agent.json("game_stop")
        assert is_gone(vite.pid)

        (tmp_path / "vite.config.js").write_text("throw new Error('bad config')")
        error = await agent.error("game_launch", headless=True)
        assert (error["code"], "bad config" in str(error["output"])) == ("build-failed", True)


async def test_an_export_gets_its_compressed_files_unpacked_and_shared_memory(tmp_path):
    packed = {"engine.js.gz": b"var booted = true", "only.txt.gz": b"plain", "level.json.gz": b"{}"}
    for name, data in (packed | {"game.wasm.gz": b"\0asm\1\0\0\0"}).items():
        (tmp_path / name).write_bytes(gzip.compress(data))
    # Brotli can hold a short text as it is, between a header and an end mark.
    (tmp_path / "game.data.br").write_bytes(b"\x8b\x01\x80data\x03")
    script = """
      var found = { memory: crossOriginIsolated && new SharedArrayBuffer(4).byteLength };
      const read = async (name) => (await fetch(name)).text();
      WebAssembly.instantiateStreaming(fetch("game.wasm.gz")).then(() => (found.wasm = true));
      read("only.txt").then((text) => (found.only = text));
      read("game.data.br").then((text) => (found.data = text));
      read("level.json.gz").then((text) => (found.level = text.charCodeAt(0)));
    """
    async with launched(page(tmp_path, script, '<script src="engine.js.gz"></script>')) as agent:
        found = {"memory": 4, "wasm": True, "only": "plain", "data": "data", "level": 0x1F}
        assert await play(agent, {"wait": 1}, select=["booted", "found"]) == [True, found]


async def test_a_url_that_is_not_the_game_fails_the_launch(tmp_path, nursery):
    need_browser()
    server = await nursery.start(Server().run)
    server.files = {"/gone": (404, "<h1>Not found</h1>"), "/moved": (302, server.other_url)}
    write_config(tmp_path, gone={"url": f"{server.url}/gone"}, moved={"url": f"{server.url}/moved"})
    async with connect(tmp_path) as agent:
        assert "HTTP 404" in (await agent.error("game_launch", game="gone", headless=True))["message"]
        assert server.other_url in (await agent.error("game_launch", game="moved", headless=True))["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="it starts the browser through a script")
async def test_a_public_site_can_reach_playbridge_and_nothing_else_on_this_machine(tmp_path, nursery):
    site, private = await nursery.start(Server().run), await nursery.start(Server().run)
    script = f"var read; fetch('{private.url}').then(() => (read = true), () => (read = false))"
    site.files["/"] = 200, f"<script>{script}</script>"
    # The browser is told to take the site's port for a public address.
    (browser := tmp_path / "browser").write_text(f"""#!{sys.executable}
import os, sys
more = ",{site.url.removeprefix("http://")}=public"
os.execv({need_browser()!r}, [word + more * word.startswith("--ip-address-space") for word in sys.argv])
""")
    browser.chmod(0o755)
    async with launched(write_config(tmp_path, game={"url": site.url, "executable": browser})) as agent:
        assert await play(agent, {"wait": 1}, select=["read"]) == [False]
