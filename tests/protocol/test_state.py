import copy
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playbridge.clients.python.paths import resolve
from playbridge.protocol.codec import Lines, encode
from playbridge.protocol.diff import ABSENT, diff
from playbridge.protocol.errors import Failure
from playbridge.protocol.keys import standard_key
from playbridge.protocol.paths import format_path, parse_path, select
from playbridge.protocol.snapshot import omitted, snapshot
from playbridge.tools.server.reply import shrink

scalars = st.none() | st.booleans() | st.integers(-5, 5) | st.text(max_size=3)
trees = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1", max_size=2), inner))


@given(st.lists(st.text() | st.integers(0, 10**12), max_size=6))
def test_a_path_survives_formatting(path):
    assert parse_path(format_path(path)) == tuple(path)


@given(st.text("ab.[]0:'\"\\ -é", max_size=12))
def test_any_path_is_refused_or_round_trips(text):
    with suppress(Failure):
        assert parse_path(format_path(parse_path(text))) == parse_path(text)


def test_selecting():
    state = {"party": [{"hp": 1}, {"hp": 2}], "name": "Ada", "flags": {"a.b": 1, "c": 2}}
    assert select(state, "party[1].hp") == select(state, "party.1.hp") == 2
    assert select(state, "flags['a.b']") == 1
    assert [select(state, part) for part in ("party[1:]", "name[:2]", "flags[1:5]")] == [[{"hp": 2}], "Ad", {"c": 2}]
    for text, hint in [("Party", "Did you mean party"), ("party[2]", "list of 2"), ("name.x", "plain value")]:
        with pytest.raises(Failure, match=hint):
            select(state, text)


def test_a_snapshot_is_breadth_first_and_counts_what_it_leaves_out():
    state = {"z": 1, "many": list(range(100)), "nan": float("nan")}
    state["self"] = state
    assert snapshot(state, 6, 10, at=()) == {"many": [0, 1, {"$rest": 98}], "nan": "NaN", "self": {"$same": []}, "z": 1}


@given(st.lists(trees), st.integers(0, 9), st.integers(0, 9))
def test_shortening_twice_still_counts_every_item(items, first, second):
    short = snapshot(snapshot(items, first), second)
    assert len(short) - bool(omitted(short)) + omitted(short) == len(items)


@given(trees, st.integers(30, 300))
def test_shrinking_fits(value, size):
    assert len(encode(shrink({"value": value}, size))) <= size


@given(trees, trees)
def test_a_diff_names_real_differences_and_misses_none(old, new):
    changes = list(diff(old, new))
    for path, before, after in changes:
        assert before is ABSENT or resolve(old, path) == before
        assert after is ABSENT or resolve(new, path) == after
    canonical = [encode(each).replace(b"{}", b"[]") for each in (old, new)]
    assert changes or sorted(canonical[0]) == sorted(canonical[1])
    assert list(diff(old, copy.deepcopy(old))) == []


def test_what_a_snapshot_left_out_is_not_a_change():
    assert list(diff({"a": 1, "$more": 1}, {"a": 2, "b": 5})) == [(("a",), 1, 2)]
    assert list(diff([1, 2, 3], [1, {"$rest": 2}])) == []
    assert list(diff([1, True], [1, 1, 4])) == [((1,), True, 1), ((2,), ABSENT, 4)]


@given(st.lists(st.binary(max_size=8)))
def test_lines_do_not_depend_on_how_bytes_arrive(chunks):
    lines = Lines()
    found = [line for chunk in chunks for line in lines.feed(chunk)]
    assert [*found, lines.partial] == b"".join(chunks).split(b"\n")


def test_an_endless_line_is_refused():
    lines = Lines(10)
    lines.feed(b"123456")
    with pytest.raises(Failure, match="over 10 bytes"):
        lines.feed(b"78901")


def test_key_spellings():
    spellings = {"Enter": "return", "ArrowLeft": "left", "KeyA": "a", "KEY_SPACE": "space", "ShiftRight": "rshift"}
    spellings |= {"Digit1": "1", "Numpad0": "kp0", " ": "space", "key": None, "jump": None}
    assert {name: standard_key(name) for name in spellings} == spellings
