import cmath
import itertools
import random

import pytest
from playbridge.fakes import World
from playbridge.fakes.physics import Body
from playbridge.protocol.errors import Failure

HERO, WALL, FLOOR, BALL, COIN, GUARD, GHOST, UNNAMED, EMPTY = 1, 2, 3, 4, 5, 16777222, 7, 8, 9


@pytest.fixture
def world():
    return World()


def at(x, y):
    return {"x": x, "y": y}


def ask(world, kind, **fields):
    return world.query({"kind": kind, **fields})


def run(world, frames):
    for _ in range(frames):
        world.frame += 1
        world.update()


def test_the_list_has_the_engines_quirks(world):
    listed = {entity["entityId"]: entity for entity in ask(world, "listEntities")}
    assert list(listed) == [HERO, WALL, FLOOR, BALL, COIN, GUARD, GHOST, UNNAMED]
    assert listed[GHOST]["active"] is False
    assert listed[UNNAMED] == {"entityId": UNNAMED, "components": ["Transform"], "x": 320, "y": 180, "rotation": 0}
    assert ask(world, "entityInfo", entityId=EMPTY) == {"entityId": EMPTY, "components": []}
    assert len(ask(World(entities=10_000), "listEntities")) == 10_000


@pytest.mark.parametrize(
    ("options", "query", "code"),
    [
        ({}, {"kind": "entityInfo", "entityId": 6}, "not-found"),
        ({}, {"kind": "getComponent", "entityId": 99, "component": "Nope"}, "unknown-component"),
        ({}, {"kind": "setComponent", "entityId": WALL, "component": "Health", "patch": {}}, "not-found"),
        ({}, {"kind": "bodyState2d", "entityId": GHOST}, "not-found"),
        ({}, {"kind": "actorInboxSize", "actorId": "nobody"}, "not-found"),
        ({}, {"kind": "particleConfig", "emitterId": "rain"}, "not-found"),
        ({}, {"kind": "raycast2d", "origin": at(0, 0)}, "bad-request"),
        ({"physics": False}, {"kind": "bodyState2d", "entityId": 99}, "no-physics-world"),
        ({"actors": False}, {"kind": "actorList"}, "no-actor-system"),
        ({"navmesh": False}, {"kind": "navmeshNearestNode", "point": at(0, 0)}, "no-navmesh"),
    ],
)
def test_errors(options, query, code):
    world = World(**options)
    run(world, 1)
    for world.scene_loaded, expected in ((True, code), (False, "no-live-instance")):
        with pytest.raises(Failure) as caught:
            world.query(query)
        assert caught.value.code == expected


def test_a_created_entity_has_defaults_and_a_body_from_the_next_step(world):
    created = ask(world, "createEntity", tag="crate", components=["PhysicsBody", "Nope"])
    assert created == {"entityId": 10, "tag": "crate", "components": ["PhysicsBody"], "skipped": ["Nope"]}
    patch = {"type": "static", "position": at(50, 50), "typo": 1}
    assert ask(world, "setComponent", entityId=10, component="PhysicsBody", patch=patch)["typo"] == 1
    assert ask(world, "overlapCircle2d", center=at(50, 50), radius=1) == []
    run(world, 1)
    ask(world, "setComponent", entityId=10, component="PhysicsBody", patch={"position": at(0, 0)})
    run(world, 1)
    assert ask(world, "overlapCircle2d", center=at(50, 50), radius=1) == [10]
    assert world.state["entities"]["crate"]["PhysicsBody"]["position"] == at(50, 50)


def test_the_lower_id_holds_a_name(world):
    entities = world.state["entities"]
    assert ask(world, "createEntity", tag="guard")["entityId"] == entities["guard"]["entityId"] == 10
    assert entities[str(GUARD)]["Meta"]["name"] == "guard"
    ask(world, "setComponent", entityId=10, component="Meta", patch={"name": "hero"})
    assert [entities[name]["entityId"] for name in ("hero", "10", "guard")] == [HERO, 10, GUARD]


@pytest.mark.parametrize(
    ("origin", "direction", "fields", "hit"),
    [
        ((200, 100), (1, 0), {}, (WALL, (290, 100), (-1, 0), 90)),
        ((200, 100), (10, 0), {"maxToi": 10}, (WALL, (290, 100), (-1, 0), 9)),
        ((200, 100), (1, 0), {"maxToi": 89}, None),
        ((200, 100), (0, 0), {}, None),
        ((200, 100), (-1, 0), {}, (COIN, (168, 100), (1, 0), 32)),
        ((300, 100), (1, 0), {}, (WALL, (300, 100), (0, 0), 0)),
        ((300, 100), (1, 0), {"solid": False}, (WALL, (310, 100), (-1, 0), 10)),
    ],
)
def test_raycasts(world, origin, direction, fields, hit):
    expected = hit and {"entityId": hit[0], "point": at(*hit[1]), "normal": at(*hit[2]), "toi": hit[3]}
    assert ask(world, "raycast2d", origin=at(*origin), direction=at(*direction), **fields) == expected


def test_a_cast_agrees_with_walking_along_the_ray():
    rng = random.Random(1)
    for shape in [{"radius": 7}, {"half": 9 + 3j}] * 50:
        body = Body("static", 2 - 1j, 0, rng.uniform(0, 7), False, 0, **shape)
        origin = cmath.rect(20, rng.uniform(0, 7))
        direction = -origin * cmath.rect(0.1, rng.uniform(-0.6, 0.6))
        walked = next((step / 20 for step in range(400) if body.gap(origin + direction * step / 20) <= 0), None)
        hit = body.cast(origin, direction, solid=True)
        assert (hit and hit[0]) == (walked and pytest.approx(walked, abs=0.05))
        assert not hit or body.gap(origin + direction * hit[0] + hit[1]) == pytest.approx(1)


def test_a_path_goes_round_the_wall(world):
    route = ask(world, "navmeshFindPath", **{"from": at(275, 15), "to": at(335, 15)})
    assert (route[0], route[-1], len(route)) == (at(270, 10), at(330, 10), 24)
    assert all(abs(a["x"] - b["x"]) + abs(a["y"] - b["y"]) == 20 for a, b in itertools.pairwise(route))
    assert not any(WALL in ask(world, "overlapCircle2d", center=point, radius=0) for point in route)
    assert ask(world, "navmeshFindPath", **{"from": at(15, 15), "to": at(300, 100)}) is None
    assert ask(world, "navmeshNearestNode", point=at(295, 95)) == at(270, 90)


def test_inboxes_fill_quietly_and_drain_each_frame(world):
    assert ask(world, "actorBroadcast", message={"type": "HIT", "amount": 4}) == {"delivered": 2}
    for _ in range(1001):
        assert ask(world, "actorSendMessage", actorId="director", message={"type": "PING"})["queued"]
    assert ask(world, "actorInboxSize", actorId="director") == 1000
    run(world, 1)
    assert ask(world, "actorInboxSize", actorId="director") == 0
    assert ask(world, "getComponent", entityId=GUARD, component="Health")["hp"] == 6


def test_an_emitter_follows_its_options(world):
    config = {"emissionRate": 600, "maxParticles": 30}
    assert ask(world, "particleConfig", emitterId="sparks", config=config)["config"]["shape"] == "point"
    run(world, 10)
    assert world.state["emitters"]["sparks"]["activeCount"] == 30
    ask(world, "particleConfig", emitterId="sparks", config={"emissionRate": 0})
    run(world, 100)
    assert world.state["emitters"]["sparks"]["activeCount"] == 0


def test_the_hero_collects_the_coin_and_stops_at_the_wall_while_the_ball_comes_to_rest(world):
    world.held.add("right")
    run(world, 1000)
    assert (world.state["entities"]["hero"]["Transform"]["x"], world.state["score"]) == (280, 1)
    assert "coin" not in world.state["entities"]
    assert ask(world, "bodyState2d", entityId=HERO)["position"] == at(280, 100)
    assert ask(world, "bodyState2d", entityId=BALL)["position"]["y"] == pytest.approx(328, abs=1)
    assert ask(world, "createEntity")["entityId"] == COIN + 2**24
