"""Games in the user's own tab, with the client installed."""

import trio
from playbridge.bridge.system.loopback import free_port
from support import connect, write_config
from web.browser import install, page, picture_of, play, users_tab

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
