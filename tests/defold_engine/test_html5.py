"""The adapter in an HTML5 build: as the guest of the browser client, and alone."""

import json
import os

import pytest
import trio
from defold_engine.rig import CONTRACT, STAND_IN, copy_project, running
from playbridge.bridge.config import GameConfig
from playbridge.bridge.links.connection import LineConnection
from playbridge.bridge.system import loopback
from playbridge.engines.base import detect
from playbridge.engines.defold_html5 import ENGINE
from support import need_program

# engine.cpp has this text only in a release engine.
RELEASE = b"Unable to load project\0"


async def test_a_page_with_the_browser_client_gets_state_input_and_commands_with_no_frame(tmp_path):
    listens = """local start = init
    function init(self) start(self) html5.set_interaction_listener(function() clicks = (clicks or 0) + 1 end) end"""
    root = copy_project(CONTRACT, tmp_path / "game", game_script=listens)
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with listener, running(need_program("lua5.1"), root, {"stand_in.page": loopback.port_of(listener)}):
        with trio.fail_after(60):
            async with await listener.accept() as stream:
                os.set_blocking(engine := stream.socket.fileno(), True)
                argv = [need_program("node"), STAND_IN / "page.mjs"]
                page = await trio.run_process(argv, stdin=engine, stdout=engine, capture_stderr=True, check=False)
    assert page.returncode == 0, page.stderr
    seen = json.loads(page.stderr)
    assert "contract failure" in seen.pop("failure")
    assert ["contract crash" in error for error in seen.pop("errors")] == [True]
    assert seen == {
        "inputs": ["left", "space", "letter", "touch"],
        "commands": ["arm", "echo", "fail", "say", "store"],
        "screen": "contract @60,45",
        "echo": {"text": 'é "\\\n'},
        "left": {"frames": 3, "presses": 1},
        "stored": False,
        "text": "é 🙂",
        "updates": 1,
        "clicks": 1,
        "isLoop": True,
    }


async def test_alone_in_a_page_it_dials_and_cannot_pause(tmp_path):
    async def bare_page(stream):
        async for _ in stream:
            await stream.send_all(b"undefined\n")

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with listener, trio.open_nursery() as nursery:
        (page,) = await nursery.start(
            lambda task_status: trio.serve_tcp(bare_page, 0, host="127.0.0.1", task_status=task_status)
        )
        config = {"stand_in.page": loopback.port_of(page), "playbridge.port": loopback.port_of(listener)}
        async with running(need_program("lua5.1"), copy_project(CONTRACT, tmp_path / "game"), config):
            with trio.fail_after(20):
                async with await listener.accept() as stream:
                    hello = json.loads(await LineConnection(stream).receive())["hello"]
            nursery.cancel_scope.cancel()
    assert "play" in hello["capabilities"]
    assert "pause" not in hello["capabilities"]


def test_only_a_bundle_with_the_client_is_awaited(tmp_path):
    (tmp_path / "index.html").touch()
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/game0.projectc").write_text("[project]\n")
    assert detect(tmp_path) == "web"
    (tmp_path / "archive/game0.projectc").write_text("[project]\n[playbridge]\nrelease = 0\n")
    assert detect(tmp_path) == "defold_html5"


@pytest.mark.parametrize(
    ("engine", "opts_in", "codes"),
    [(RELEASE, 0, ["no-client"]), (RELEASE, 1, []), (b"Unable to load builtin connect project\0", 0, [])],
)
def test_a_release_bundle_is_refused_before_any_browser_starts(tmp_path, engine, opts_in, codes):
    (tmp_path / "index.html").touch()
    (tmp_path / "Cave.wasm").write_bytes(b"\0asm...Unable to load project file: '%s' (%d)\0" + engine)
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive/game0.projectc").write_text(f"[playbridge]\nrelease = {opts_in}\n")
    problems = ENGINE.check(GameConfig(name="cave", engine="defold_html5", root=tmp_path))
    assert [problem.code for problem in problems if "release" in problem.message] == codes
