import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playbridge.playtest import file
from playbridge.playtest.checkpoints import Checkpoint, Expectation, facts_of, format_fact
from playbridge.protocol.errors import Failure
from playbridge.protocol.snapshot import snapshot

# Every later release must open this, and mean the same by it.
VERSION_1 = b"""{
  "version": 1,
  "note": "The first coin",
  "game": "cave",
  "seed": 7,
  "invariants": [
    "player.hp > 0"
  ],
  "steps": [
    {"hold": "right", "frames": 30},
    {"expect": "score == 1"},
    {"set": "player.name", "value": null}
  ],
  "ignore": [
    "clock"
  ],
  "start": {
    "len(coins)": 1,
    "coins[0].x": 60.5,
    "score": 0
  },
  "checkpoints": [
    {"frame": 30, "state": {"len(coins)": 0, "score": 1}, "gone": ["coins[0]"]},
    {"frame": 30, "unseen": ["score"]}
  ]
}
"""


def test_version_1_is_read_and_written_back_byte_for_byte():
    playtest = file.parse(VERSION_1, "a")
    assert (playtest.seed, playtest.steps[0].frames, playtest.checkpoints[0].gone) == (7, 30, ["coins[0]"])
    assert file.render(playtest) == VERSION_1


@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf" + VERSION_1, VERSION_1.replace(b"\n", b"\r\n"), VERSION_1.decode().encode("utf-16")]
)
def test_a_file_reads_the_same_however_an_editor_saved_it(data):
    assert file.render(file.parse(data, "a")) == VERSION_1


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"version": 3, "scenes": []}, "newer-playtest", ["version 3", "Update playbridge"]),
        ({"version": "1"}, "bad-playtest", ["version", '"1"']),
        ({"steps": [{"wait": 1}, {"pres": "a"}]}, "bad-playtest", ["steps[1]", "'pres'", "Did you mean press"]),
        ({"steps": [{"wait": 1}, {"hold": "a"}]}, "bad-playtest", ["steps[1]", "hold needs frames"]),
        ({"steps": [{"wait": "long"}]}, "bad-playtest", ["steps[0]", "wait", "int"]),
        ({"steps": ["space"]}, "bad-playtest", ["steps[0]", "object"]),
        ({"steps": [{"expect": "hp >"}]}, "bad-playtest", ["steps[0]", "hp >"]),
        ({"invariants": ["true", "hp = 1"]}, "bad-playtest", ["invariants[1]", "hp = 1"]),
        ({"invariant": ["hp > 0"]}, "bad-playtest", ["'invariant'", "Did you mean invariants"]),
        ({"steps": [{"picture": "../up"}]}, "bad-playtest", ["steps[0]", "picture"]),
        ({"pictures": {}}, "bad-playtest", ["'pictures'"]),
        ({"recording": {"samples": 1}}, "bad-playtest", ["recording", "every"]),
        ({"seed": -1}, "bad-playtest", ["seed"]),
        ({"checkpoints": [{"frame": 1, "state": {"a b": 1}}]}, "bad-playtest", ["checkpoints[0]", "'a b'"]),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(fields, code, words):
    with pytest.raises(Failure) as caught:
        file.parse(json.dumps({"version": 1, "steps": []} | fields).encode(), "boss.playtest.json")
    assert caught.value.code == code
    assert [word for word in ["boss.playtest.json", *words] if word not in str(caught.value)] == []


def test_a_merge_conflict_is_named_by_its_line():
    with pytest.raises(Failure, match="line 10, column 1"):
        file.parse(VERSION_1.replace(b'    {"hold"', b'<<<<<<< HEAD\n    {"hold"'), "a")


@pytest.mark.parametrize("name", ["../up", "a/b", "a\\b", ".hidden", "NUL", "con.x", "a:b", "a\n"])
def test_a_name_stays_one_portable_file(name):
    with pytest.raises(Failure, match="cannot name a playtest"):
        file.path_for(name)


scalars = st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from([0.5, "", "x"])
keys = st.sampled_from(["a", "b", "c", "0", "odd key"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner), max_leaves=10)
runs = st.lists(st.dictionaries(keys, values), min_size=1, max_size=5)


def compare(recorded, actual):
    """The differences at each step from a version 1 recording."""
    found, before = [], {}
    for old, new in zip(recorded, actual, strict=True):
        expected = Expectation({format_fact(path): value for path, value in facts_of(old).items()})
        expected.advance(
            Checkpoint(
                0,
                gone=[
                    format_fact((key,)) for key in before if key not in old and "$more" not in old and key != "$more"
                ],
            )
        )
        before = old
        found.append([format_fact(path) for path, *_ in expected.differences(new)])
    return found


@given(runs, st.integers(0, 12), st.integers(0, 12))
def test_a_run_agrees_with_its_recording_however_either_was_cut_and_whatever_it_gained(states, limit, other):
    recorded = [snapshot(state, limit, 3, at=()) for state in states]
    actual = [snapshot(state | {"_gained": [1, 2]}, other, 3, at=()) for state in states]
    assert not any(compare(recorded, actual))


def test_a_new_alias_does_not_hide_or_move_what_it_points_to():
    def state(hp):
        return snapshot({"focus": (player := {"hp": hp}), "player": player}, at=())

    assert compare([{"player": {"hp": 9}}] * 2, [state(9), state(8)]) == [[], ["player.hp"]]


@pytest.mark.parametrize(
    ("recorded", "actual", "paths"),
    [
        ([{"hp": 9}, {"hp": 9}], [{"hp": 9}, {"hp": 8}], ["hp"]),
        ([{"foes": [1]}], [{"foes": [1, 1]}], ["len(foes)"]),
        ([{"coin": {"x": 1}}, {}], [{"coin": {"x": 1}}] * 2, ["coin"]),
        ([{"open": True}], [{"open": 1}], ["open"]),
        ([{"id": 10**12}], [{"id": 10**12 + 1}], ["id"]),
        ([{"x": 0.3}], [{"x": 0.1 + 0.2}], []),
        ([{"bag": []}], [{"bag": {}}], []),
    ],
)
def test_what_counts_as_a_difference(recorded, actual, paths):
    assert compare(recorded, actual)[-1] == paths
