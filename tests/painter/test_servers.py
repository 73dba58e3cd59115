"""Several servers, and several agents of one, with one tab."""

import json
import os
import subprocess

import psutil
import trio
import trio.testing
from mcp import Client
from mcp_types import Implementation
from painter.studio import holding, make_map, open_tab, serve, studio
from playbridge.bridge.system import loopback
from playbridge.bridge.system.ports import Binder
from playbridge.cli.main import main
from playbridge.fakes.painter import painter_tab
from playbridge.tools.painter.link.broker import Broker
from playbridge.tools.painter.link.queries import Grant, Grants, WatchGrants
from playbridge.tools.painter.link.tab import Tab
from playbridge.tools.server.http import serve_http
from playbridge.tools.server.mcp_server import build_server
from support import PLAYBRIDGE, Agent, Background, server_env, spawn


def named(name):
    return {"client_info": Implementation(name=name, version="1")}


async def until_listed(tab, *names):
    with trio.fail_after(20):
        while sorted(each["name"] for each in (await tab.http.get("/status")).json()["agents"]) != list(names):
            await trio.sleep(0.01)


async def test_when_the_owner_is_killed_nothing_is_resent_and_its_map_goes_on_saving(tmp_path, port, nursery):
    make_map(tmp_path / "map")
    async with (
        spawn(tmp_path, "--toolsets", "painter", env={"GWP_MCP_PORT": port}, **named("owner")) as owner,
        serve(tmp_path, port, **named("b")) as second,
        serve(tmp_path, port, **named("c")) as third,
        open_tab(port) as tab,
    ):
        await owner.json("open_map", path="map")
        await third.json("get_map_info")
        tab.tools["undo"] = holding(release := trio.Event())
        edit = Background(nursery, second.error("undo", steps=1))
        while (await tab.event("call"))["tool"] != "undo":
            pass
        await until_listed(tab, "b", "c", "owner")
        psutil.Process(loopback.owner_of(port)).kill()
        assert ((await edit)["code"], (await edit)["sent"]) == ("owner-lost", "possibly-applied")
        await tab.event("hello")
        assert tab.access
        assert (await tab.file("write", "layers/notes.json", b"saved")).is_success
        await until_listed(tab, "b", "c")

        # The page now answers the dead owner's call, which must not pass for the answer to this one.
        tab.tools["undo"] = holding(later := trio.Event())
        edit = Background(nursery, third.json("undo", steps=2))
        await tab.event("call")
        release.set()
        await second.json("get_map_info")
        later.set()
        assert await edit == {"steps": 2}
    assert [each["args"] for each in tab.calls if each["tool"] == "undo"] == [{"steps": 1}, {"steps": 2}]
    assert (tmp_path / "map/layers/notes.json").read_text() == "saved"


async def test_an_owner_that_never_knew_the_map_learns_it_and_greets_again(nursery):
    broker, tab = Broker(1, Binder(), guest=False), Tab("s", "http://localhost", 1, "")
    grant = Grant("map", origin=tab.origin)
    nursery.start_soon(broker.admit, tab)
    greetings = []
    for known in (None, Grants(), Grants(5, (grant,)), Grants(4)):
        if known:
            nursery.start_soon(broker.answer, WatchGrants(known))
        await trio.testing.wait_all_tasks_blocked()
        greetings.append(tab.frames.statistics().current_buffer_used)
    assert greetings == [0, 1, 2, 2]
    assert broker.granted(tab, "map") == grant


async def test_a_map_outlives_the_server_that_opened_it_but_not_the_last(tmp_path, port):
    make_map(tmp_path / "map")
    async with serve(tmp_path, port), open_tab(port) as tab:
        async with serve(tmp_path, port, **named("b")) as second:
            await second.json("open_map", path="map")
            await until_listed(tab, "b")
        await until_listed(tab)
        assert (await tab.file("stat", "metadata.json")).status_code == 200
    async with serve(tmp_path, port), open_tab(port) as later:
        assert (await later.file("stat", "metadata.json", root=tab.root)).status_code == 403


async def test_an_agent_on_http_is_listed_once_until_it_falls_silent(tmp_path, port, clock):
    listeners = await loopback.listen(0)
    url = f"http://127.0.0.1:{loopback.port_of(listeners[0])}/mcp"
    async with serve(tmp_path, port) as local, open_tab(port) as tab, trio.open_nursery() as nursery:
        nursery.start_soon(serve_http, build_server(local.hub), listeners)
        for mode in ("legacy", "legacy", "2026-07-28"):
            async with Client(url, mode=mode, **named("remote")) as client:
                await client.list_tools()
                await Agent(client).json("get_map_info")
        (listed,) = (await tab.http.get("/status")).json()["agents"]
        assert (listed["name"], listed["transport"]) == ("remote", "http")
        clock.jump(601)
        await until_listed(tab)
        nursery.cancel_scope.cancel()


async def test_a_shell_command_opens_a_map_only_through_a_lasting_server(tmp_path, port):
    async def open_map():
        argv = [*PLAYBRIDGE, "call", "--toolsets", "painter", "open_map", '{"path":"map","browser":false}']
        env = os.environ | server_env({"GWP_MCP_PORT": port})
        ended = await trio.run_process(
            argv, cwd=tmp_path, env=env, check=False, capture_stdout=True, stderr=subprocess.DEVNULL
        )
        return json.loads(ended.stdout)

    root = make_map(tmp_path / "map")
    async with painter_tab(port) as tab:
        assert (await open_map())["error"]["code"] == "no-server"
        await tab.event("hello")
        async with serve(tmp_path, port):
            await tab.event("hello")
            assert (await open_map())["opened"] == str(root)
            assert (await tab.file("stat", "metadata.json")).status_code == 200


async def test_doctor_checks_the_options_and_the_port_and_leaves_the_tab_alone(tmp_path, port, capsys):
    async def doctor(setting=f"port = {port}"):
        (tmp_path / "playbridge.toml").write_text(f'toolsets = ["painter"]\n[painter]\n{setting}')
        code = await trio.to_thread.run_sync(main, ["doctor", "--project", str(tmp_path)])
        return code, " ".join(capsys.readouterr().out.partition("Painter\n")[2].split())

    assert await doctor() == (0, f"ok no tab is connected to port {port} No faults.")
    async with studio(tmp_path, port) as (agent, _):
        assert await doctor() == (0, f"ok a tab is connected to port {port} No faults.")
        assert await agent.json("undo", steps=2) == {"steps": 2}
    listeners = await loopback.listen(port)
    code, said = await doctor()
    for listener in listeners:
        await listener.aclose()
    assert code == 1 and f"Process {os.getpid()} " in said
    code, said = await doctor("prot = 1")
    assert code == 1 and "unknown key 'prot'" in said
