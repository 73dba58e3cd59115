"""A launch leaves no mark outside itself, and its clock and language are the same on every machine."""

import os
import sys
from contextlib import asynccontextmanager

import pytest
from playbridge.playtest.session.driver import drive
from playbridge.protocol.messages import Watch
from playbridge.protocol.steps import Step
from support import connect, eventually, write_config
from web.browser import launched, need_browser, page, play
from web.server import Server

WRITE = """
  function write(url) {
    fetch(url, { method: "post" }).then((reply) => reply.json()).then(({ rank }) => rank.toFixed());
    fetch(new Request(url, { method: "DELETE" }));
    const socket = new WebSocket(url.replace("http", "ws"));
    socket.onerror = socket.onclose = () => { throw new Error("lost") };
    if (globalThis.XMLHttpRequest) {
      const request = new XMLHttpRequest();
      request.open("PUT", url);
      request.onloadend = () => JSON.parse(request.responseText);
      request.send();
    }
    navigator.sendBeacon?.(url);
    return fetch(url);
  }
"""


@asynccontextmanager
async def replaying(folder):
    """A run as replays and explorations have it: a function that plays steps, and the list of what was held back."""
    need_browser()
    async with connect(folder) as agent, agent.hub.games.scratch(await agent.hub.games.config(None), seed=1) as game:

        async def run(*steps, restart=False):
            async with drive(game, "test", changes=True) as driver:
                if restart:
                    await driver.restart(1)
                assert (await driver.play([Step(**step) for step in steps], watch=Watch([]))).failure is None
                assert not (restart and driver.hello.inexact)

        yield run, game.launch.held_back


async def test_a_replay_only_reads_from_servers_that_the_config_does_not_name(tmp_path, nursery):
    other, named = await nursery.start(Server().run), await nursery.start(Server().run)
    url = other.url
    named.files["/redirect"] = 307, f"{url}/redirected"
    other.files["/frame"] = 200, f"<script>{WRITE}; write('{url}/far-frame')</script>"
    for kind in ("worker", "shared", "service"):
        (tmp_path / f"{kind}.js").write_text(f"{WRITE}; write('{url}/{kind}')")
    body = f"""
      <iframe name="box"></iframe><iframe src="{other.other_url}/frame"></iframe>
      <form method="post" action="{url}/form" target="box"></form>
      <form method="post" action="{url}/tab" target="_blank"></form>
      <a href="#top" ping="{url}/ping"></a>
    """
    script = f"""{WRITE}
      onpagehide = () => {{ write("{url}/leaving"); fetch("{url}/leaving", {{ method: "POST", keepalive: true }}) }};
      onkeydown = ({{ key }}) => {{
        if (key === "r") return location.reload();
        new Worker("worker.js"); new SharedWorker("shared.js"); navigator.serviceWorker.register("service.js");
        const blank = document.body.appendChild(document.createElement("iframe")).contentWindow;
        blank.fetch("{url}/blank", {{ method: "PATCH" }}); new blank.WebSocket("{url}/blank");
        const boxed = Object.assign(document.createElement("iframe"), {{ sandbox: "allow-scripts" }});
        boxed.srcdoc = `<script>new WebSocket("{url}/boxed-socket"); new Image().src = "{url}/sandboxed"</` + "script>";
        document.body.append(boxed);
        for (const form of document.forms) form.submit();
        document.links[0].click();
        new WebTransport("{url.replace("http", "https")}").ready.then(alert);
        const peer = new RTCPeerConnection(); peer.createDataChannel("moves"); peer.setLocalDescription();
        fetch("{named.url}/redirect", {{ method: "POST" }}).catch(() => {{}});
        write("{url}/page");
      }};
    """
    write_config(page(tmp_path, script, body), game={"allow_origins": [named.url]})
    async with replaying(tmp_path) as (run, held_back):
        await run({"press": "s"}, {"wait": 5})
        await other.wait_for("/page", "/worker", "/shared", "/service", "/far-frame", "/sandboxed")
        await run({"wait": 5})
    assert {method for method, _ in other.requests} == {"GET"}
    assert ("GET", "/boxed-socket") not in other.requests
    assert ("POST", "/redirect") in named.requests
    assert set(held_back) >= {
        *(f"{verb} {url}" for verb in ("POST", "PUT", "DELETE", "PATCH")),
        f"WebSocket {url.replace('http', 'ws')}",
        f"WebTransport {url.replace('http', 'https')}",
        "WebRTC",
    }


async def test_a_games_own_server_is_written_to_in_live_play_only(tmp_path, nursery):
    server = await nursery.start(Server().run)
    server.files["/"] = 200, "<script>onkeydown = ({ key }) => fetch(key, { method: 'PUT' })</script>"
    write_config(tmp_path, game={"url": server.url})
    async with replaying(tmp_path) as (run, held_back):
        await run({"press": "a"}, {"wait": 5}, restart=True)
    assert list(held_back) == [f"PUT {server.url}"]
    async with launched(tmp_path) as agent:
        await play(agent, {"press": "b"}, {"wait": 1})
    assert {path for method, path in server.requests if method == "PUT"} == {"/b"}


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the home folder and other programs as Linux does")
async def test_any_launch_leaves_the_machine_as_it_was_and_ignores_its_time_zone(tmp_path, nursery, monkeypatch):
    server = await nursery.start(Server().run)
    game, home, temp, programs = (tmp_path / name for name in ("game", "home", "a-long-name" * 6, "bin"))
    for folder in (game, home, temp, programs):
        folder.mkdir()
    for name in ("xdg-open", "xdg-email"):
        (programs / name).write_text(f"#!/bin/sh\ntouch '{home}/opened'")
        (programs / name).chmod(0o755)
    path = f"{programs}:{os.environ['PATH']}"
    for name, value in {"HOME": home, "TMPDIR": temp, "PATH": path, "TZ": "Asia/Tokyo", "LANGUAGE": "de"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("tempfile.tempdir", str(temp))
    script = f"""
      var place = [new Date(0).getHours(), (1234.5).toLocaleString(), navigator.language], pasted;
      const click = (fields, tag = "a") => Object.assign(document.createElement(tag), fields).click();
      onkeydown = async () => {{
        click({{ href: URL.createObjectURL(new Blob(["1"])), download: "save.json" }});
        click({{ href: "{server.other_url}/tab", target: "_blank" }});
        click({{ href: "mailto:me@example.invalid" }});
        click({{ href: "mailto:me@example.invalid", target: "_blank" }});
        open("{server.url}/share").document.write("Thanks");
        print();
        showSaveFilePicker();
        await navigator.clipboard.writeText("score");
        pasted = await navigator.clipboard.readText();
      }};
    """
    async with launched(page(game, script)) as agent:
        assert await play(agent, {"press": "s"}, {"wait": 5}, select=["place", "pasted"]) == [
            [0, "1,234.5", "en-US"],
            "score",
        ]
        held_back = (await agent.hub.games.game(await agent.hub.games.config(None))).launch.held_back
        await eventually(lambda: "download save.json" in held_back)
        assert set(held_back) >= {
            f"pop-up {server.url}",
            "link mailto:",
            "printing",
            "file picker",
            "copying to the clipboard",
        }
    assert (server.requests, list(home.iterdir()), list(temp.iterdir())) == (set(), [], [])
