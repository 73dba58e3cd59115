import json
from contextlib import suppress
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playbridge.clients.python.conditions import check
from playbridge.protocol.conditions import parse_condition
from playbridge.protocol.errors import Failure

VECTORS = json.loads(files("playbridge.protocol").joinpath("vectors.json").read_text(encoding="utf-8"))


def verdict(text):
    held, failure = check(parse_condition(text), VECTORS["state"], None)
    return failure["code"] if failure else held


def test_every_vector_parses_to_its_tree_and_gives_its_result():
    for case in VECTORS["cases"]:
        assert parse_condition(case["text"]) == case["tree"]
        assert verdict(case["text"]) == case["result"], case["text"]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("a === 1 && !b || c !== null", "a == 1 and not b or c != None"),
        ("a ~= nil", "a != null"),
        ("1 < a <= 3", "1 < a and a <= 3"),
        ("a or b and c", "a or (b and c)"),
        ("1 - 2 - 3 * 4 < a", "((1 - 2) - (3 * 4)) < a"),
        ("a == 'it\\'s'", 'a == "it\'s"'),
        ("hero.class == 1", "hero['class'] == 1.0"),
    ],
)
def test_spellings_and_precedence(text, same):
    assert parse_condition(text) == parse_condition(same)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the end"),
        ("hp = 3", "'= 3'"),
        ("(hp > 3", "')'"),
        ("lenght(a) > 1", "no function"),
        ("exists(1)", "takes a path"),
        ("a[-1] > 0", "operator"),
        ("a > 1e999", "too large"),
        ("(" * 500 + "a" + ")" * 500, "nests"),
        ("a" + " + a" * 400, "too many"),
        ("1 < (" * 40 + "a" + ") < 1" * 40, "too many"),
        ("a" * 3000, "longer"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_condition_names_its_fault(text, cause):
    with pytest.raises(Failure) as raised:
        parse_condition(text)
    assert raised.value.code == "bad-condition"
    assert cause in raised.value.message


def test_a_false_condition_reports_the_values_it_read():
    _, failure = check(parse_condition("hp > 9 or player.x > 0"), VECTORS["state"], "expect-failed")
    assert [(each["path"], each["value"]) for each in failure["values"]] == [(("hp",), 7), (("player", "x"), -3)]


WORDS = (
    "hp enemies player scene [0] .hp ( ) [ ] , len all any exists for e in not and or + - / % < == 0 1.5 'a' \\ \" null"
)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=2), max_size=12), st.sampled_from(["", " "]))
def test_any_text_is_refused_or_evaluates(words, gap):
    with suppress(Failure):
        assert verdict(gap.join(words)) in (True, False, "no-path", "bad-type")
