"""Games in the user's own tab, with the client installed."""

import trio
from playbridge.bridge.system.loopback import free_port
from support import connect, write_config
from web.browser import EXAMPLES, copy, install, page, picture_of, play, users_tab

GAME = """
  const gl = document.querySelector("canvas").getContext("webgl"), game = { updates: 0, ticks: 0, hit: null };
  playbridge.expose("game", game);
  document.querySelector("canvas").onclick = (event) => { game.hit = [event.offsetX, event.offsetY] };
  setInterval(() => game.ticks++, 50);
  gl.clearColor(1, 0, 0, 1); gl.clear(gl.COLOR_BUFFER_BIT);
  (function update() { game.updates++; requestAnimationFrame(update) })();
"""
TARGET = '<canvas style="position:fixed;left:3000px;top:1800px;width:40px;height:40px"></canvas>'


def attachable(folder, script=GAME, body="<canvas></canvas>"):
    install(page(folder, script, body), port := free_port())
    return write_config(folder, game={"engine": "web", "port": port})


async def test_a_click_aimed_from_a_picture_of_a_4k_window_lands(tmp_path):
    async with users_tab(attachable(tmp_path, body=TARGET)) as tab, connect(tmp_path) as agent:
        size = {"width": 3840, "height": 2160, "deviceScaleFactor": 1, "mobile": False}
        await tab.devtools.call("Emulation.setDeviceMetricsOverride", **size)
        await tab.go()
        await agent.wait_for()
        result = await agent.call("game_look", screenshot=True)
        picture = picture_of(result)
        assert max(picture.size) < 2000
        assert len(result.model_dump_json()) < 1_000_000
        left, top, right, bottom = picture.getchannel("G").point(lambda green: green < 99).getbbox()
        (hit,) = await play(agent, {"click": [(left + right) / 2, (top + bottom) / 2]}, select=["game.hit"])
        assert all(abs(offset - 20) <= 3 for offset in hit)


async def test_a_hidden_tab_is_stepped_and_resumes_when_the_server_has_gone(tmp_path):
    async with users_tab(attachable(tmp_path)) as tab:
        await tab.go()
        await tab.devtools.call("Emulation.setFocusEmulationEnabled", enabled=False)
        await tab.run("void open('about:blank')")
        while not await tab.run("document.hidden"):
            await trio.sleep(0.01)
        async with connect(tmp_path) as agent:
            await agent.wait_for()
            for paused in (False, True):
                changed = (await agent.json("game_play", steps=[{"wait": 600}], paused=paused))["changed"]
                assert changed["game.updates"][1] - changed["game.updates"][0] == 600
                assert 200 <= changed["game.ticks"][1] - changed["game.ticks"][0] < 260
        # The game's own timers run again.
        assert await tab.run("new Promise((resolve) => setTimeout(resolve, 1, true))")


async def test_a_page_that_goes_away_during_a_wait_works_when_it_returns(tmp_path):
    async with users_tab(attachable(tmp_path)) as tab, connect(tmp_path) as agent:
        await tab.go()
        await agent.wait_for()
        async with trio.open_nursery() as nursery:

            async def leave():
                while await tab.run("game.updates") < 2000:
                    await trio.sleep(0.01)
                await tab.go("about:blank")

            nursery.start_soon(leave)
            error = await agent.error("game_play", steps=[{"wait": 1_000_000}], paused=True)
        assert (error["code"], error["sent"]) == ("link-lost", "possibly-applied")
        assert (await agent.error("game_look"))["sent"] == "never"
        await tab.go()
        await agent.wait_for()
        assert await play(agent, {"click": [5, 6]}, select=["game.hit"]) == [[5, 6]]


async def test_the_client_is_inert_outside_development_unless_the_page_opts_in(tmp_path):
    probe = "[playbridge.active, String(setTimeout).includes('native'), String(Math.random).includes('native')]"
    async with users_tab(attachable(tmp_path)) as tab:
        await tab.go((tmp_path / "index.html").as_uri())
        assert await tab.run(probe) == [False, True, True]
        source = "playbridgeSettings = { inRelease: true }"
        await tab.devtools.call("Page.addScriptToEvaluateOnNewDocument", source=source)
        await tab.go((tmp_path / "index.html").as_uri())
        assert await tab.run(probe) == [True, False, False]


COUNT_SOCKETS = """
  top.sockets ??= [];
  WebSocket = class extends WebSocket { constructor(url) { super(url); top.sockets.push(this) } };
"""
OPEN_SOCKETS = "sockets.filter((socket) => socket.readyState <= WebSocket.OPEN).length"


async def open_preview(tab, agent):
    await tab.devtools.call("Page.addScriptToEvaluateOnNewDocument", source=COUNT_SOCKETS)
    await tab.go("ide/")
    await agent.wait_for()


def preview_project(folder):
    install(copy(EXAMPLES / "emptysock", folder), port := free_port(), "emptysock")
    return write_config(folder, meadow={"engine": "emptysock", "port": port}), {"EMPTYSOCK_BRIDGE_PORT": port}


async def test_twenty_hot_reloads_during_calls(tmp_path):
    folder, env = preview_project(tmp_path)
    games = "frames[0].EmptySockEngine.Game.instances.size"
    async with users_tab(folder) as tab, connect(folder, ("play", "emptysock"), env) as agent:
        await open_preview(tab, agent)
        await agent.json("game_play", steps=[], paused=True)
        reloaded = trio.Event()

        async def list_entities():
            while not reloaded.is_set():
                entities = (await agent.json("scene_list_entities", sceneId="main"))["entities"]
                assert [entity["name"] for entity in entities] == ["hero", "rock", "door"]

        async def keep_playing():
            while not reloaded.is_set():
                assert await play(agent, {"wait": 50}, select=["entities.door.Transform.x"]) == [560]

        async with trio.open_nursery() as nursery:
            nursery.start_soon(list_entities)
            nursery.start_soon(keep_playing)
            for count in range(2, 22):
                await tab.run("document.getElementById('reload').click()")
                while await tab.run(games) < count:
                    await trio.sleep(0.005)
            reloaded.set()
        assert await tab.run(f"[{games}, sockets.length, {OPEN_SOCKETS}]") == [21, 1, 1]
        # Input reaches the newest game, and only one loop drives it.
        (x,) = await play(agent, {"hold": "right", "frames": 60}, select=["entities.hero.Transform.x"])
        assert round(x) == 220
        await tab.run("[...frames[0].EmptySockEngine.Game.instances].at(-1).lifecycle = null")
        assert (await agent.error("scene_list_entities", sceneId="main"))["code"] == "no-live-instance"


async def test_two_tabs_never_evict_each_other_in_a_loop(tmp_path):
    folder, env = preview_project(tmp_path)
    async with users_tab(folder) as tab, connect(folder, ("play", "emptysock"), env) as agent:
        await open_preview(tab, agent)
        await play(agent, {"set": "entities.hero.Transform.y", "value": 1})
        await tab.run("void (window.second = open(location.href))")
        while await tab.run(OPEN_SOCKETS):
            await trio.sleep(0.01)
        await agent.wait_for()
        await play(agent, {"set": "entities.hero.Transform.y", "value": 2})
        await trio.sleep(1.2)  # several redials' worth, even for a background tab
        assert await tab.run("sockets.length") == 1
        assert await play(agent, select=["entities.hero.Transform.y"]) == [2]

        # A hot reload is the user's way of choosing the first tab again.
        await tab.run("document.getElementById('reload').click()")
        while (await agent.call("game_look", select=["entities.hero.Transform.y"])).content[0].text.count("200") == 0:
            await trio.sleep(0.01)
        assert await tab.run(f"[sockets.length, {OPEN_SOCKETS}]") == [2, 1]


async def test_a_release_build_from_the_ide_is_inert(tmp_path):
    async with users_tab(preview_project(tmp_path)[0]) as tab:
        for is_debug in (True, False):
            source = f"DEBUG = {str(is_debug).lower()}"
            await tab.devtools.call("Page.addScriptToEvaluateOnNewDocument", source=source)
            await tab.go()
            assert await tab.run("[playbridge.active, EmptySockEngine.Game.instances.size]") == [is_debug, 1]
