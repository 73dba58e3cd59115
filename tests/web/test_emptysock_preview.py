"""Games in the stand-in IDE's preview, built by the real one's rules."""

import trio
from pytest import approx
from web.browser import EXAMPLES, copy, picture_of, play
from web.ide import MAIN, STARTED_GAMES, ide_for, template

OPEN_SOCKETS = "sockets.filter((socket) => socket.readyState <= WebSocket.OPEN).length"
NEWEST_GAME = "[...frames[0].EmptySockEngine.Game.instances].at(-1)"
HERO_X = "entities.hero.Transform.x"
PLAYER_X = "entities.Player.Transform.x"


async def test_a_template_with_no_entry_module_is_played_through_reloads_and_restarts(tmp_path):
    async with ide_for(template(tmp_path), "src/main.ts") as (ide, agent):

        async def moved(*steps, **options):
            before, after = (await agent.json("game_play", steps=list(steps), **options))["changed"][PLAYER_X]
            return after - before

        assert not await ide.open()
        await agent.wait_for()

        # The game goes on under the frame cap, and the first step after a pause is one whole frame.
        await ide.tab.run("cap.value = 20; cap.onchange({ target: cap })")
        await play(agent, {"down": "run"})
        await ide.until(f"{NEWEST_GAME}.lifecycle.scene.entities.get(1).components.get('Transform').x > 115")
        assert await moved({"wait": 1}, paused=True) == approx(1)

        # A hot reload runs the edited code, in which the key is still down.
        scene = tmp_path / "src/scenes/GameScene.ts"
        scene.write_text(scene.read_text().replace("* 60", "* 120"))
        await ide.hot_reload()
        assert await moved({"wait": 10}) == approx(20)
        await play(agent, {"up": "run"})
        assert await play(agent, {"wait": 5}, select=[PLAYER_X]) == [approx(120)]

        await ide.play_again()
        await agent.wait_for()
        assert (await agent.json("game_look"))["frame"] == 0
        assert await moved({"hold": "run", "frames": 3}) == approx(6)

        # A WebGPU canvas reads as blank once its frame has been shown.
        await ide.tab.run(f"{NEWEST_GAME}._renderer.canvas.getContext('2d').reset()")
        assert picture_of(await agent.call("game_look", screenshot=True)).getpixel((100, 50)) == (0xF0, 0xEA, 0xD2)

        await ide.tab.run("debug.checked = false; play.click()")
        await ide.until(f"{STARTED_GAMES} === 1")
        assert await ide.tab.run("frames[0].playbridge.active") is False


async def test_an_entry_module_with_imports_of_its_own_is_played_from_the_root(tmp_path):
    async with ide_for(template(tmp_path, MAIN), "playbridge.play.ts") as (ide, agent):
        assert not await ide.open()
        await agent.wait_for()
        await agent.json("game_play", steps=[], paused=True)
        assert await play(agent, {"hold": "run", "frames": 5}, select=[PLAYER_X]) == [approx(105)]


async def test_twenty_hot_reloads_during_calls(tmp_path):
    async with ide_for(copy(EXAMPLES / "emptysock", tmp_path)) as (ide, agent):
        assert not await ide.open()
        await agent.wait_for()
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
            for _ in range(20):
                await ide.hot_reload()
            reloaded.set()
        assert await ide.tab.run(f"[{STARTED_GAMES}, sockets.length, {OPEN_SOCKETS}]") == [22, 1, 1]
        # Input reaches the newest game, and only one loop drives it.
        assert await play(agent, {"hold": "right", "frames": 60}, select=[HERO_X]) == [approx(220)]
        await ide.tab.run(f"{NEWEST_GAME}.lifecycle = null")
        assert (await agent.error("scene_list_entities", sceneId="main"))["code"] == "no-live-instance"


async def test_two_tabs_never_evict_each_other_in_a_loop(tmp_path):
    async with ide_for(copy(EXAMPLES / "emptysock", tmp_path)) as (ide, agent):
        assert not await ide.open()
        await agent.wait_for()
        await ide.tab.run("void (window.second = open(location.href))")
        await ide.until(f"second.frames[0] && second.eval('{STARTED_GAMES}') === 2 && !{OPEN_SOCKETS}")
        await agent.wait_for()
        await play(agent, {"set": "entities.hero.Transform.y", "value": 2})
        await trio.sleep(1.2)  # several redials' worth, even for a background tab
        assert await ide.tab.run("sockets.length") == 1
        assert await play(agent, select=["entities.hero.Transform.y"]) == [2]

        # A hot reload is the user's way of choosing the first tab again.
        await ide.hot_reload()
        with trio.fail_after(30):
            while "200" not in (await agent.call("game_look", select=["entities.hero.Transform.y"])).content[0].text:
                await trio.sleep(0.01)
        assert await ide.tab.run(f"[sockets.length, {OPEN_SOCKETS}]") == [2, 1]
