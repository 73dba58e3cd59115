from contextlib import asynccontextmanager

import pytest
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import World, websocket_game
from playbridge.fakes.faults import canned

TOOL = "particle_emitter_config"


@pytest.fixture
def live(serve):
    @asynccontextmanager
    async def open_world(**options):
        port, world = free_port(), World()
        async with serve(EMPTYSOCK_BRIDGE_PORT=port) as agent, websocket_game(world, port, fps=None, **options):
            await agent.wait_for("live")
            yield agent, world.scene.emitters["sparks"].state["options"]

    return open_world


async def test_a_change_reaches_the_emitter_and_keeps_the_other_axis(live):
    async with live() as (agent, options):
        assert await agent.json(TOOL, emitterId="sparks") == {"emitterId": "sparks", "config": options}
        config = {"emissionRate": 0, "velocity": {"x": {"min": 1, "max": 2}}}
        found = await agent.json(TOOL, emitterId="sparks", config=config)
        assert found == {"emitterId": "sparks", "updated": True, "config": options}
        assert options["emissionRate"] == 0
        assert options["velocity"] == {"x": {"min": 1, "max": 2}, "y": {"min": -100, "max": -50}}
        for same in (config, {}):
            assert (await agent.json(TOOL, emitterId="sparks", config=same))["updated"] is False
        assert "mounts" in (await agent.json(TOOL, emitterId="sparks", config={"texture": "a.png"}))["note"]


async def test_a_bad_change_changes_nothing(live):
    async with live() as (agent, options):
        del options["blendMode"]
        before = dict(options)
        for config, code in [
            ({"lifetime": {"min": 2, "max": 1}}, "bad-argument"),
            ({"velocity": {"y": {"min": 2, "max": 1}}}, "bad-argument"),
            ({"emissionRate": -1}, "bad-argument"),
            ({"emisionRate": 1}, "bad-argument"),
            ({"emissionRate": 1, "blendMode": "add"}, "unsupported"),
        ]:
            assert (await agent.error(TOOL, emitterId="sparks", config=config))["code"] == code
        error = await agent.error(TOOL, emitterId="fog", config={"emissionRate": 1})
        assert error["code"] == "not-found" and "sparks" in error["message"]
        assert options == before


async def test_a_game_that_ignores_the_change_is_found_out(live):
    unmoved = canned({"ok": True, "data": {"config": {"emissionRate": 20}}})
    async with live(classic=True, faults=[unmoved, unmoved]) as (agent, _):
        assert (await agent.error(TOOL, emitterId="sparks", config={"emissionRate": 1}))["code"] == "not-applied"


async def test_it_says_so_with_no_game_or_a_classic_one(serve, live):
    async with serve() as agent:
        assert (await agent.error(TOOL, emitterId="sparks"))["code"] == "no-live-instance"
    async with live(classic=True) as (agent, _):
        assert (await agent.error(TOOL, emitterId="sparks", config={"emissionRate": 1}))["code"] == "unsupported"
