"""The adapter in an HTML5 build: as the guest of the browser client, and alone."""

import json
import subprocess

import trio
from defold_engine.rig import CONTRACT, STAND_IN, copy_project, running
from playbridge.bridge.links.connection import LineConnection
from playbridge.bridge.system import loopback
from playbridge.engines.base import detect
from support import need_program


async def test_a_page_with_the_browser_client_gets_state_input_and_commands(tmp_path):
    root = copy_project(CONTRACT, tmp_path / "game")
    argv = [need_program("node"), STAND_IN / "page.mjs"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, encoding="utf-8") as page:
        try:
            async with running(need_program("lua5.1"), root, {"stand_in.page": int(page.stdout.readline())}):
                with trio.fail_after(20):
                    seen = json.loads(await trio.to_thread.run_sync(page.stdout.readline, abandon_on_cancel=True))
        finally:
            page.kill()
    assert "contract failure" in seen.pop("failure")
    assert ["contract crash" in error for error in seen.pop("errors")] == [True]
    assert seen == {
        "inputs": ["left", "space", "letter", "touch"],
        "commands": ["arm", "echo", "fail", "say", "store"],
        "screen": "contract @60,45",
        "echo": {"text": 'é "\\\n'},
        "left": {"frames": 3, "presses": 1},
        "stored": False,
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
