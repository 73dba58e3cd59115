"""What a recording notices and what it lets pass, on states alone."""

import copy
import io

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from playbridge.playtest import file
from playbridge.playtest.own_data import own_data
from playbridge.playtest.recording import pictures
from playbridge.playtest.recording.compare import Comparison
from playbridge.playtest.recording.format import make
from playbridge.playtest.recording.samples import Sample, Schedule
from playbridge.playtest.session.pictures import Picture
from playbridge.protocol.snapshot import snapshot


def sampled(states):
    return [Sample(own_data(snapshot(state, 10**6, 10**6, at=()))[0], [], {}, 0) for state in states]


def written(states):
    recording = make(sampled(states), Schedule(1, 5), [], (), quit=False)
    return file.render(file.Playtest(steps=[], recording=recording))


def differences(recorded, actual):
    recording = file.parse(written(recorded), "a").recording
    return sorted({each.path for each in Comparison(recording, sampled(actual), ()).differences()})


def course(edit=lambda state, time: None):
    states = []
    for time in range(4):
        player = {"x": 10 * time, "hp": 3, "jump": 700, "grounded": time != 2}
        shots = [{"x": 5 * (time - born), "damage": 2, "kind": "arrow"} for born in range(1, time + 1)]
        state = {"GRAVITY": 9.8, "left": time // 2, "right": 0, "player": player, "shots": shots, "bag": []}
        state |= {"result": {"winner": 1}} if time == 3 else {}
        edit(state, time)
        states.append(state)
    return states


def rename(holder, old, new):
    holder[new] = holder.pop(old)


@pytest.mark.parametrize(
    "edit",
    [
        lambda s, t: rename(s["player"], "grounded", "onFloor"),
        lambda s, t: rename(s["player"], "jump", "leap"),
        lambda s, t: rename(s, "player", "hero"),
        lambda s, t: [rename(shot, "x", "px") for shot in s["shots"]],
        lambda s, t: [rename(shot, "x", "px") for shot in s["shots"][1:]],
        lambda s, t: s.update(locals={"hero": {"player": s.pop("player")}}),
        lambda s, t: s.update(focus=s["player"]),
        lambda s, t: s["player"].update(mana=3, age=t),
        lambda s, t: [shot.update(unused=0) for shot in s["shots"]],
        lambda s, t: [shot.update(damage=3) for shot in s["shots"]],
        lambda s, t: s.update(GRAVITY=10) or s["player"].update(jump=720),
        lambda s, t: s["player"].update(x=10 * t + 1e-12),
        lambda s, t: s.update(locals={"lib_timer": {"ticks": t} if t else {}}),
    ],
)
def test_what_passes(edit):
    assert differences(course(), course(edit)) == []


@pytest.mark.parametrize(
    ("edit", "paths"),
    [
        (lambda s, t: s["player"].update(x=11 * t), ["player.x"]),
        (lambda s, t: s["player"].update(hp=3 - t // 3), ["player.hp"]),
        (lambda s, t: s.update(left=0, right=t // 2), ["left", "right"]),
        (lambda s, t: t and s["player"].update(dead=True), ["player.dead"]),
        (lambda s, t: t and s.update(bag={"sword": 1}), ["bag.sword"]),
        (lambda s, t: s["player"].pop("hp"), ["player.hp"]),
        (lambda s, t: s.update(GRAVITY=float("nan")), ["GRAVITY"]),
        (lambda s, t: s.update(GRAVITY="9.8"), ["GRAVITY"]),
        (lambda s, t: s["player"].update(mana=float("nan") if t else 1), ["player.mana"]),
        (lambda s, t: s.get("result", {}).update(winner=2), ["result.winner"]),
        (lambda s, t: [shot.update(kind="bolt") for shot in s["shots"]], ["shots[0].kind"]),
        (lambda s, t: s["player"].update(px=s["player"].pop("x") + t), ["player.x"]),
    ],
)
def test_what_counts(edit, paths):
    assert differences(course(), course(edit)) == paths


def test_a_scene_that_is_filled_late_may_gain_a_field():
    def run(**more):
        return [{"time": 0, "menu": {}}, {"time": 1, "menu": {"logo": "<Image>"} | more}]

    assert differences(run(), run(unused=0)) == []


def test_an_object_that_takes_anothers_place_may_have_a_new_field():
    def run(identity, **more):
        return [{"current": {"$identity": 1, "score": 0}}, {"current": {"$identity": identity, "score": 1} | more}]

    assert differences(run(2), run(2, unused=0)) == []
    assert differences(run(1), run(1, dead=True)) == ["current.dead"]


def test_a_minifier_may_deal_its_names_afresh():
    def build(names, speed=1):
        return [{"bundle": dict(zip(names, (t * speed, 3, {"x": -t}, t > 1), strict=True))} for t in range(4)]

    assert differences(build("etno"), build("tnoe")) == []
    assert differences(build("etno"), build("tnoe", speed=2)) != []


def test_a_large_state_makes_a_small_file_and_hides_nothing():
    def world(dug=None, drift=0):
        states = []
        for time in range(10):
            dust = [{"x": index * time + drift * (index == 199 and time == 7)} for index in range(200)]
            art = {f"sheet{index}": {"width": index + (dug == "art" and time == 9)} for index in range(1100)}
            states.append(
                {"dust": dust, "art": art, "map": [int(dug == "map" and time > 5 and at == 900) for at in range(999)]}
            )
        return states

    plain = world()
    assert len(written(plain)) < 1500
    assert differences(plain, world(drift=1)) == ["dust[*].x"]
    assert differences(plain, world("map")) == ["map[900]"]
    assert "art.sheet7.width" in differences(plain, world("art"))


def test_of_phaser_only_the_games_own_fields_are_kept():
    """The field names are those of Phaser 3.90."""
    game = {"isBooted": True, "loop": {"frame": 9}, "textures": {"list": {}}, "input": {"time": 9}, "best": 4}
    scene = {"game": game, "textures": game["textures"], "time": {"now": 9}, "score": 1, "keys": game["input"]}
    body = {"velocity": {"x": 3}, "blocked": {}, "touching": {}, "allowGravity": True, "_dx": 1}
    sprite = {"renderFlags": 15, "cameraFilter": 0, "_eventsCount": 2, "scene": scene, "x": 5, "_hp": 3, "body": body}
    scene |= {"sys": {"settings": {}, "scene": scene, "config": "main"}, "hero": sprite}
    scene["id"] = "0f8fad5b-d9cb-469f-a165-70867728950e"
    game["scene"] = {"keys": {"main": scene}, "scenes": [scene], "_pending": []}
    assert msgspec.json.decode(written([{"game": game}]))["recording"]["still"] == {
        "game": {"best": 4},
        "game.scene.keys.main": {"score": 1},
        "game.scene.keys.main.hero": {"_hp": 3},
        "game.scene.keys.main.sys": {"settings": [0]},
    }


scalars = st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from([0.5, "", "x", "NaN"])
keys = st.sampled_from(["aaa", "bbb", "ccc", "0", "*", "odd key"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner), max_leaves=10)


@settings(max_examples=50)
@given(st.lists(st.dictionaries(keys, values), min_size=1, max_size=5))
def test_any_run_agrees_with_its_recording_even_under_other_names(states):
    def renamed(value):
        if isinstance(value, dict):
            return {"zzz" if key == "aaa" else key: renamed(each) for key, each in value.items()}
        return [*map(renamed, value)] if isinstance(value, list) else value

    assert differences(states, copy.deepcopy(states)) == []
    assert differences(states, renamed(states)) == []


def scene(*, smooth=1, hero=(70, 90, 70), text="Score 8"):
    image = Image.new("RGB", (160 * smooth, 120 * smooth), (30, 40, 50))
    draw = ImageDraw.Draw(image)
    draw.ellipse([side * smooth for side in (20, 20, 70, 60)], fill="white")
    draw.polygon([side * smooth for side in (90, 100, 150, 80, 120, 20)], fill="orange")
    draw.rectangle([10 * smooth, 100 * smooth, 14 * smooth - 1, 104 * smooth - 1], fill=hero)
    image.reduce(smooth).save(buffer := io.BytesIO(), "png")
    return Picture(buffer.getvalue(), "image/png", 160, 120, text)


def test_a_picture_allows_for_smoothed_edges_and_not_for_a_small_dim_character():
    assert scene() != scene(smooth=4)
    kept = pictures.as_png(scene())
    assert pictures.unlike(kept, scene(smooth=4)) is None
    assert 'reads "Score 6", and read "Score 8"' in pictures.unlike(kept, scene(smooth=4, text="Score 6"))
    assert "between [10, 100] and [14, 104]" in pictures.unlike(kept, scene(smooth=4, hero=(30, 40, 50)))
    assert "not a readable picture" in pictures.unlike(b"version https://git-lfs", scene())
