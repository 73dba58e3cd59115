"""The EmptySock adapter on the stand-in engine."""

from web.browser import EXAMPLES, copy, install, launched, play

HERO = {"entityId": 1, "component": "Transform"}


async def test_every_query_and_a_change_of_scene(tmp_path):
    install(copy(EXAMPLES / "emptysock", tmp_path), None, "emptysock")
    async with launched(tmp_path, ("play", "emptysock")) as agent:

        async def ask(kind, **fields):
            reply = await agent.json("game_play", steps=[{"call": "emptysock", "args": {"kind": kind, **fields}}])
            return next(iter(reply.get("results", {}).values()), None)

        async def refusal(kind, **fields):
            return str(await agent.error("game_play", steps=[{"call": "emptysock", "args": {"kind": kind, **fields}}]))

        def point(x, y):
            return {"x": x, "y": y}

        assert agent.launch_reply["inputs"] == ["left", "right", "call"]
        assert [entity["name"] for entity in await ask("listEntities")] == ["hero", "rock", "door"]
        assert (await ask("entityInfo", entityId=2))["components"] == ["Meta", "Transform", "PhysicsBody"]
        assert (await ask("setComponent", patch={"y": 5}, **HERO))["y"] == (await ask("getComponent", **HERO))["y"] == 5
        assert (await ask("createEntity", tag="rock", components=["Transform", "Wings"]))["skipped"] == ["Wings"]
        # Before the scene's first frame, the engine would call the ray's path clear.
        assert "Run one frame" in await refusal("raycast2d", origin=point(0, 120), direction=point(1, 0))
        await play(agent, {"wait": 1})
        assert await ask("raycast2d", origin=point(0, 0), direction=point(1, 0)) is None
        assert (await ask("raycast2d", origin=point(0, 120), direction=point(1, 0)))["toi"] == 280
        assert await ask("overlapCircle2d", center=point(300, 100), radius=1) == [2]
        assert (await ask("bodyState2d", entityId=2))["type"] == "static"
        assert await ask("actorList") == ["guard"]
        assert await ask("actorSendMessage", actorId="guard", message={"type": "HI"}) == {
            "actorId": "guard",
            "queued": True,
        }
        assert await ask("actorBroadcast", message={"type": "ALL"}) == {"delivered": 1}
        assert await ask("actorInboxSize", actorId="guard") == 2
        assert "The guard hears ALL" in await agent.text("game_play", steps=[{"wait": 1}])
        assert await ask("navmeshFindPath", to=point(900, 1), **{"from": point(1, 1)}) == [point(1, 1), point(640, 1)]
        assert await ask("navmeshNearestNode", point=point(-5, 5)) == point(0, 5)

        # What is written to a body reaches the simulation, or is refused.
        rock = "entities.rock.PhysicsBody"
        moves = [{"set": f"{rock}.position.y", "value": 7}, {"set": f"{rock}.velocity", "value": point(60, 0)}]
        (body,) = await play(agent, *moves, {"wait": 10}, select=[rock])
        assert (round(body["position"]["x"]), body["position"]["y"], "bodyHandle" in body) == (310, 7, False)
        body = {"entityId": 2, "component": "PhysicsBody"}
        assert "first frame" in await refusal("setComponent", patch={"radius": 1}, **body)
        assert "valid position" in await refusal("setComponent", patch={"position": {"x": 1}}, **body)

        velocity = {"x": {"min": 1, "max": 2}}
        await ask("particleConfig", emitterId="sparks", config={"velocity": velocity})
        assert "hang" in await refusal(
            "particleConfig", emitterId="sparks", config={"maxParticles": 1, "emissionRate": -1}
        )
        config = (await ask("particleConfig", emitterId="sparks"))["config"]
        assert (config["velocity"], config["maxParticles"]) == (velocity | {"y": {"min": -100, "max": -50}}, 500)
        assert "Known emitters: sparks" in await refusal("particleConfig", emitterId="smoke")
        assert "valid direction" in await refusal("raycast2d", origin=point(0, 0))

        assert (await agent.error("scene_entity_info", sceneId="main", entityId="99"))["code"] == "not-found"
        assert list((await play(agent, select=["entities"]))[0]) == ["4", "door", "hero", "rock"]
        assert "The guard hears HELP" in await agent.text("game_play", steps=[{"press": "call"}, {"wait": 1}])
        await play(agent, {"down": "right"}, {"until": "exists(entities.bat)"})
        entities = (await agent.json("scene_list_entities", sceneId="main"))["entities"]
        assert [(entity["name"], entity["x"]) for entity in entities] == [("hero", 40), ("bat", 300)]


SWARM = """import { Game, Transform } from "@emptysock/engine";
const game = new Game(), seen = { order: [], fired: 0 };
playbridge.expose("seen", seen);
let scene, count = 0;
const hatch = () => scene.spawn().add(Transform, { x: ++count });
game.input.setActions({ fire: [{ kind: "key", code: "KeyA", char: "a" }] });
game.loadScene({
  onLoad(loaded) { scene = loaded; hatch(); hatch() },
  onUpdate() {
    const entities = [];
    scene.each(Transform, (_, entity) => entities.push(entity));
    seen.order = entities.map((entity) => entity.get(Transform).x);
    scene.destroy(entities[0]);
    seen.fired += game.input.isDown("fire");
    if (seen.fired === 2) game.input.setActions({ fire: [{ kind: "key", code: "Space" }] });
    if (seen.fired === 4) game.input.setActions({});
  },
});
requestAnimationFrame(function frame() { hatch(); game.update(1 / 60); requestAnimationFrame(frame) });
"""


async def test_looking_alters_no_run_and_an_action_follows_its_binding(tmp_path):
    (copy(EXAMPLES / "emptysock", tmp_path) / "game.js").write_text(SWARM)
    install(tmp_path, None, "emptysock")
    async with launched(tmp_path, ("play", "emptysock")) as agent:
        await play(agent, {"wait": 1})
        assert len((await agent.json("scene_list_entities", sceneId="main"))["entities"]) == 2
        assert await play(agent, {"wait": 1}, select=["seen.order"]) == [[4, 2, 3]]

        assert await play(agent, {"down": "fire"}, {"wait": 9}, select=["seen.fired"]) == [4]
        await play(agent, {"up": "fire"})
        assert "fire" in str(await agent.error("game_play", steps=[{"press": "fire"}]))

        # One slot is used again in every frame.
        await play(agent, {"wait": 150})
        made = (await agent.json("scene_create_entity", sceneId="m", tag="late"))["entityId"]
        assert made < 0
        assert (await agent.json("scene_entity_info", sceneId="m", entityId=made))["name"] == "late"
