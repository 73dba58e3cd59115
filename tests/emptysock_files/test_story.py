import json
import re

import pytest
from playbridge.tools.server.reply import MAX_REPLY

SWITCH = {"kind": "switch", "index": 1, "equals": True}


def node(name, kind="dialogue", **more):
    return {"id": name, "type": kind, "text": "Héllo 日本", "x": 0, "y": 0.5} | more


def graph(nodes, *edges, start="a"):
    """Nodes as dicts or names, and edges as `(from, port, to)`."""
    return {
        "nodes": [node(each) if isinstance(each, str) else each for each in nodes],
        "edges": [{"id": f"e{n}", "from": a, "to": b, "fromPort": port} for n, (a, port, b) in enumerate(edges)],
        "startNodeId": start,
    }


def choice(*options):
    return node("a", "choice", options=list(options))


GOOD = graph(
    [
        choice("Stay", "Go") | {"optionWhens": [None, SWITCH]},
        node("b", "condition", condition=SWITCH),
        node("c", tint=3),
    ],
    ("a", 1, "b"),
    ("a", 0, "a"),
    ("b", 0, "c"),
)


@pytest.fixture
def export(serve, put):
    async def run(contents, **arguments):
        put("town/default.storyGraph.json", contents)
        async with serve() as agent:
            return await agent.json("story_graph_export", sceneId="town", **arguments)

    return run


async def test_a_graph_reads_the_same_however_it_was_saved(export, spell):
    found = await export(spell(json.dumps(GOOD, indent=2, ensure_ascii=False)))
    assert found == GOOD | {"valid": True, "errorCount": 0, "warningCount": 0, "issues": []}


@pytest.mark.parametrize(
    ("story", "valid", "issues"),
    [
        (graph("a", ("a", 0, "z"), ("y", 0, "a")), False, ["dangling-edge e0", "dangling-edge e1"]),
        (graph("ab", start="z"), False, ["missing-start"]),
        (graph("aaa"), False, ["duplicate-id a"]),
        (graph("abc", ("b", 0, "c"), ("c", 0, "b")), True, ["unreachable b", "unreachable c"]),
        (graph("ab", ("a", 0.5, "b")), False, ["bad-port a e0", "unreachable b"]),
        (graph("ab", ("a", 1, "b")), False, ["unused-port a e0", "unreachable b"]),
        (graph("abc", ("a", 0, "b"), ("a", 0, "c")), False, ["duplicate-port a e1", "unreachable c"]),
        (graph([choice("x", "y", "z"), "b"], ("a", 0, "b"), ("a", 2, "b")), False, ["port-gap a"]),
        (graph([choice("x", "y"), "b"], ("a", 0, "b")), True, ["unwired-port a"]),
        (graph([choice("x"), "b"], ("a", 0, "a"), ("a", 1, "b")), True, ["unlabelled-port a e1"]),
        (graph([choice("x")]), False, ["dead-choice a"]),
        (graph([node("a", "condition"), "b"], ("a", 0, "b")), False, ["dropped-condition a", "unreachable b"]),
        (graph([node("a", "condition", condition=SWITCH)], ("a", 1, "a")), False, ["dropped-condition a"]),
        (graph([node("a", "condition", condition=SWITCH | {"index": 0})], ("a", 0, "a")), True, ["index-clamped a"]),
    ],
)
async def test_what_would_break_at_play_time_is_reported(export, story, valid, issues):
    found = await export(story)
    named = [" ".join(each[key] for key in ("code", "nodeId", "edgeId") if key in each) for each in found["issues"]]
    assert (found["valid"], named) == (valid, issues)


async def test_failures_keep_their_texts_and_give_the_cause(serve, put):
    put("town/cut.storyGraph.json", '{\n"nodes": [')
    put("town/odd.storyGraph.json", graph([node("a", "song")]))
    async with serve() as agent:
        gone, cut, odd = [
            await agent.failure("story_graph_export", sceneId="town", graphId=name) for name in ("gone", "cut", "odd")
        ]
    assert (gone["error"], gone["sceneId"], gone["graphId"]) == ("story graph not found", "town", "gone")
    assert cut["error"] == "failed to read story graph"
    assert cut["detail"] == "town/cut.storyGraph.json, line 2, column 11: Expecting value."
    assert odd["error"] == "invalid story graph format" and "nodes[0].type" in odd["detail"]


async def test_a_drawing_keeps_text_as_text(export):
    story = graph([choice('"]|<b>', "direction TB"), node("end", text="%%\n#1;")], ("a", 0, "end"), ("a", 1, "z"))
    assert (await export(story, mermaid=True))["mermaid"].splitlines() == [
        "flowchart TD",
        'n0{{"a - Héllo 日本"}}',
        'n1["end - #37;#37; #35;1#59;"]',
        'n2(("missing z"))',
        'n0 -->|"#34;#93;#124;#60;b#62;"| n1',
        'n0 -->|"direction#32;TB"| n2',
    ]


async def test_a_long_cycle_is_checked_whole_and_read_in_parts(export):
    names = ["a", *map(str, range(5000))]
    lost = [f"lost{n}" for n in range(1500)]
    story = graph(names + lost, *((a, 0, b) for a, b in zip(names, [*names[1:], "a"], strict=True)))
    found = await export(story, mermaid=True)
    assert re.search(r'more\["6351 nodes and 4852 edges are not drawn"\]$', found.pop("mermaid"))
    assert len(json.dumps(found, separators=(",", ":"), ensure_ascii=False).encode()) <= MAX_REPLY
    assert (found["valid"], found["warningCount"], "path" in found["$cut"]) == (True, 1500, True)
    for key, total in (("nodes", 6501), ("edges", 5001), ("issues", 1500)):
        *shown, rest = found[key]
        assert len(shown) > 10 and len(shown) + rest["$rest"] == total
        assert key == "issues" or shown == story[key][: len(shown)]
    assert (await export(story, path="nodes[6000:6010]"))["value"] == story["nodes"][6000:6010]
