"""What the tools send to the page, what they refuse, and what they make of its results."""

# Keyword arguments keep the long tables readable.
# ruff: noqa: C408

import base64
import io
import json
import re

import pytest
from jsonschema import Draft202012Validator
from painter.studio import answering, serve, studio
from PIL import Image
from playbridge.fakes.painter import Refusal
from support import text_of

ZONE = {"zone": "village"}
NOTE = {"comment": "why"}
REGIONS = [
    {"area": "view"},
    {"rect": [0, 0, 9.5, 9]},
    {"circle": [1, 2, 3]},
    {"polygon": [[0, 0], [1, 0], [0, 1]]},
    {"zone": "village", "layer": "districts"},
    {"near": "roads", "distance": 4, "min": 10},
    {"near": [1, 2]},
    {"near": {"not": "village"}},
    {"items": "selection"},
    {"items": {"layer": "houses", "ids": [1]}},
    {"height": {"min": 0}, "slope": {"max": 20}},
    {"slope": {"min": 5}},
    {"layer": "ground", "class": ["sand", 2]},
    {"layer": "trees", "min": 10, "max": 90},
    {"point": [1, 2], "radius": 3},
    {"any": [ZONE, "selection"]},
]
# For each tool that the page computes: its required arguments, then all the others.
CALLS = {
    "get_map_info": ({}, {}),
    "get_user_context": ({}, {}),
    "render_map": (
        {},
        dict(region=ZONE, layers=["a"], size=128, grid=False, labels=False, highlight=ZONE, format="png"),
    ),
    "describe_region": (dict(region={"all": REGIONS}), dict(list_items=0)),
    "read_layer": (dict(layer="a"), dict(region=ZONE, resolution=4)),
    "find_items": (
        {},
        dict(layer="a", region=ZONE, kind=["oak"], props={"hp": None}, near=[1, 2], max_distance=3.5)
        | dict(measure=["slope"], limit=2000, offset=0),
    ),
    "analyze_items": (dict(layer="a"), dict(region=ZONE, kind=["oak"], min_distance=1, cluster_distance=2, gaps=0)),
    "find_spots": (
        dict(metric="far_from"),
        dict(region=ZONE, layers=["a"], radius=1, min_area=2, limit=50, min_separation=3),
    ),
    "analyze_walkability": (
        {},
        dict(region=ZONE, max_slope=30, blocking=[], start=[0, 0], check=["a"], narrow_width=1),
    ),
    "find_route": (
        {"from": {"point": [0, 0]}, "to": {"item": {"layer": "a", "id": 3}}},
        dict(
            max_slope=30,
            blocking=["a"],
            prefer=["b"],
            avoid=[{"layer": "c", "distance": 2, "min": 9}, {"region": ZONE}],
        )
        | dict(add_to={"layer": "d", "kind": "trail", "width": 2, "props": {}}, **NOTE),
    ),
    "find_crossing": ({}, dict(region=ZONE, water=["a"], bank=0, width=1, max_length=9, near=[0, 0], limit=10)),
    "check_change": ({}, dict(id=1, items={"layer": "a"}, images=False, size=256, layers=["a"])),
    "add_items": (dict(layer="a", items=[{"kind": "Spél 日本\n", "a": [0, 0], "b": [1, 1], "zone": "x"}]), NOTE),
    "update_items": (dict(layer="a", items=[{"id": 1, "props": {"hp": None}, "yaw": None, "move": [1, 0]}]), NOTE),
    "delete_items": (dict(layer="a", ids=[0]), dict(region=ZONE, kind=["oak"], **NOTE)),
    "scatter_items": (
        dict(layer="a", region=ZONE),
        dict(kind="oak", kinds=[{"kind": "elm", "weight": 2, "props": {}, "w": 1, "d": 1}], spacing=1, count=5)
        | dict(density={"layer": "b", "invert": False}, keep_away=[{"layer": "c", "distance": 1}], yaw=0, seed=0)
        | dict(groups={"size": [2, 3], "radius": 1}, props={"a": 1}, random_props={"hp": [1, 3]}, dry_run=False)
        | NOTE,
    ),
    "paint_layer": (
        dict(layer="a", region=ZONE, value="60"),
        dict(mode="set", feather=0, noise={"amount": 1, "scale": 2, "seed": 3}, strength=100, **NOTE),
    ),
    "edit_terrain": (
        dict(op="slope"),
        dict(region=ZONE, layer="a", amount=-1, height=0, radius=1, scale=1, feather=0, strength=0, seed=1, **NOTE)
        | {"from": {"point": [0, 0], "height": 2}, "to": ZONE},
    ),
    "create_layer": (
        dict(name="A", type="mask"),
        dict(group="G", note="", color="#00ff00", classes=[{"name": "c"}], style="link", marker="cross", size=1)
        | dict(label="{kind}", width=1, dash=False, **NOTE),
    ),
    "update_layer": (
        dict(layer="a"),
        dict(name="B", note="", group="G", color="#00FF00", label="", visible=False, opacity=0, width=1, **NOTE)
        | dict(add_classes=[{"name": "c", "color": "#000000"}], rename_classes={"c": "d"}),
    ),
    "show_on_map": (dict(items={"layer": "a", "ids": [1]}), dict(message="here", select=False)),
    "begin_change": (dict(title="T"), dict(description="D")),
    "end_change": ({}, dict(summary="S", title="T", ignore_problems="R", wait=0)),
    "wait_for_review": ({}, dict(id=1, wait=110)),
    "undo": ({}, dict(steps=50)),
}


async def test_the_page_gets_exactly_what_the_agent_gave(tmp_path, port):
    async with studio(tmp_path, port) as (agent, tab):
        schemas = {tool.name: tool.input_schema for tool in (await agent.client.list_tools()).tools}
        assert schemas.keys() - CALLS.keys() == {"game_status", "open_map", "create_map", "get_project_path"}
        for tool, (required, optional) in CALLS.items():
            for given in (required, required | optional):
                Draft202012Validator(schemas[tool]).validate(given)
                await agent.json(tool, **given)
                assert (tab.calls[-1]["tool"], tab.calls[-1]["args"]) == (tool, given)


async def test_listing_and_resources_need_no_tab(tmp_path, port):
    def check(schema):
        assert isinstance(schema["type"], str)
        assert not schema.keys() & {"$ref", "$defs", "anyOf", "oneOf", "allOf", "prefixItems", "default"}
        if schema["type"] == "array":
            check(schema["items"])
        for part in schema.get("properties", {}).values():
            check(part)

    async with serve(tmp_path, port) as agent:
        tools = (await agent.client.list_tools()).tools
        texts = [
            (await agent.client.read_resource(f"gwp://{name}")).contents[0] for name in ("skill", "project-format")
        ]
    assert len(tools) == 1 + 28
    for tool in tools:
        check(tool.input_schema)
        assert 20 < len(tool.description) < 2000
    overwriting = {"delete_items", "undo", "update_items", "paint_layer", "edit_terrain", "update_layer"}
    assert {tool.name for tool in tools if tool.annotations.destructive_hint} == overwriting
    assert [each.mime_type for each in texts] == ["text/markdown"] * 2
    named = set(re.findall(r"`([a-z]+_[a-z_]+)`", texts[0].text)) - {"changes_requested"}
    assert named <= {tool.name for tool in tools}


async def test_arguments_as_clients_bend_them(tmp_path, port):
    async with studio(tmp_path, port) as (agent, _):
        bent = dict(layer="a", region=json.dumps(ZONE), yaw="90", count="3", dry_run="true", seed=None)
        sent = await agent.json("scatter_items", task_progress="x", **bent)
        assert sent == dict(layer="a", region=ZONE, yaw=90, count=3, dry_run=True)
        assert (await agent.json("scatter_items", layer="a", region="village", yaw="random"))["yaw"] == "random"
        assert (await agent.json("paint_layer", layer="a", region=ZONE, value=60))["value"] == 60


def nested(depth):
    return {"not": nested(depth - 1)} if depth else ZONE


BAD = [
    ("render_map", dict(size=5000), "size"),
    ("render_map", dict(highlight={"rect": [1, 2]}), "highlight.rect"),
    ("read_layer", {}, "layer"),
    ("find_items", dict(regoin=ZONE), 'did you mean "region"'),
    ("describe_region", dict(region={}), "must be a region"),
    ("describe_region", dict(region='{"zone":'), "truncated"),
    ("describe_region", dict(region={"circel": [0, 0, 1]}), "Did you mean circle"),
    ("describe_region", dict(region={"all": [{"area": "all"}]}), "region.all[0].area"),
    ("describe_region", dict(region=nested(13)), "12 deep"),
    ("paint_layer", dict(layer="a", value=1, region={"layer": "b", "clas": "c"}), "region.clas"),
    ("paint_layer", dict(layer="a", value=101, region=ZONE), "value"),
    ("delete_items", dict(layer="a", region={"area": "map", "zone": "x"}), "combine forms with `all`"),
    ("delete_items", dict(layer="a"), "Give `ids`"),
    ("delete_items", dict(layer="a", region={"height": {}}), "Give `min` or `max`"),
    ("delete_items", dict(layer="a", region={"near": {"layer": "b"}, "class": "c"}), "unless `near` names a layer"),
    ("show_on_map", dict(items={"layer": "a", "ids": []}, select=True), "items.ids"),
    ("delete_items", dict(layer="a", ids=[], kind=["oak"]), "ids"),
    ("delete_items", dict(layer="a", kind=["oak"], where=ZONE), '"where"'),
    ("add_items", dict(layer="a", items=[{"x": 1, "z": 1, "yaw": "north"}]), "items[0].yaw"),
    ("add_items", dict(layer="a", items=[{}] * 5001), "5000"),
    ("update_items", dict(layer="a", items=[{"turn": 90}]), "id"),
    ("scatter_items", dict(layer="a", region=ZONE, yaw="nan"), "yaw"),
    ("find_route", {"from": ZONE, "to": {"item": {"layer": "a"}}}, "to.item"),
    ("find_route", {"from": ZONE, "to": ZONE, "avoid": [{"distance": 1}]}, "avoid[0]"),
    ("edit_terrain", {"op": "slope", "from": {"point": [0, 0], "height": "high"}}, "from.height"),
    ("show_on_map", dict(region=ZONE, point=[0, 0]), "one of"),
    ("create_map", dict(path="new", root="/"), '"root"'),
    ("create_map", dict(path="new", name="x"), '"name"'),
]


async def test_bad_arguments_never_reach_the_page(tmp_path, port):
    async with studio(tmp_path, port) as (agent, tab):
        for tool, given, named in BAD:
            error = await agent.error(tool, **given)
            assert (error["code"], error["sent"]) == ("bad-argument", "never"), error
            assert named in error["message"], error
        assert not tab.calls
        await agent.json("describe_region", region=nested(12))


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({"data": {"added": 1}}, '{"added":1}'),
        ({"text": "A view"}, "A view"),
        ({"text": "A view", "data": {"ok": True}}, '{"text":"A view","ok":true}'),
        ({"text": "A view", "data": {"text": "Gate"}}, '{"text":"A view","data":{"text":"Gate"}}'),
        ({"data": [0]}, '{"data":[0]}'),
        ({}, "Done."),
        (None, "Done."),
    ],
)
async def test_results(tmp_path, port, result, text):
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["get_map_info"] = answering(result)
        assert await agent.text("get_map_info") == text


async def test_pictures_are_image_blocks_of_a_size_that_clients_take(tmp_path, port):
    def picture(size, kind):
        Image.new("RGB", size, "teal").save(buffer := io.BytesIO(), kind)
        return base64.b64encode(buffer.getvalue()).decode()

    small = picture((64, 32), "jpeg")
    images = [{"data": small, "mimeType": "image/jpeg"}, {"data": picture((2400, 100), "png")}]
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["check_change"] = answering({"text": "Before and after", "images": images})
        result = await agent.call("check_change")
        tab.tools["check_change"] = answering({"images": [{"data": "*"}]})
        assert (await agent.error("check_change"))["code"] == "bad-reply"
    before, after = (block for block in result.content if block.type == "image")
    assert (before.data, before.mime_type, text_of(result)) == (small, "image/jpeg", "Before and after")
    assert Image.open(io.BytesIO(base64.b64decode(after.data))).width < 2000


async def test_a_long_result_is_cut_but_keeps_the_review(tmp_path, port):
    data = {"ids": list(range(5000)), "proposal": {"id": 1, "status": "rejected"}}
    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["undo"] = answering({"data": data})
        text = await agent.text("undo")
    assert len(text) < 10_000
    assert json.loads(text)["proposal"] == data["proposal"]


async def test_the_pages_refusal_is_an_error(tmp_path, port):
    async def refuse(args):
        raise Refusal('No layer "a".')

    async with studio(tmp_path, port) as (agent, tab):
        tab.tools["read_layer"] = refuse
        error = await agent.error("read_layer", layer="a")
    assert (error["code"], error["message"]) == ("app-error", 'No layer "a".')


@pytest.mark.parametrize(
    ("table", "env", "named"),
    [
        ("[painter]\nprot = 1", {}, "Did you mean port"),
        ('[painter]\napp_url = "file:///app"', {}, "app_url"),
        ("[painter\nroots = []", {}, "line 1"),
        ("", {"GWP_APP_URL": "painter.example"}, "GWP_APP_URL"),
    ],
)
async def test_bad_options_disable_only_the_painter(tmp_path, port, table, env, named):
    (tmp_path / "playbridge.toml").write_text(table)
    async with serve(tmp_path, port, env) as agent:
        await agent.client.list_tools()
        assert named in str(await agent.error("get_map_info"))
        assert (await agent.json("game_status"))["games"] == []
