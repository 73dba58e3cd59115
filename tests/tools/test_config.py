import json
import os
import sys

import pytest
from playbridge.fakes import Roguelike, tcp_game
from playbridge.playtest.session.project import Project
from playbridge.protocol.errors import Failure
from playbridge.tools.toolsets import choose_toolsets
from support import connect, write_config


async def seed_of(agent, **project):
    """Which of the two games answers."""
    return (await agent.json("defold_state", **project))["player"]["gold"]


def marked(gold):
    game = Roguelike()
    game.state["player"]["gold"] = gold
    return tcp_game(game, classic=True, fps=None)


async def test_each_call_reaches_the_game_intended_and_the_default_stays_put(tmp_path, register):
    async with marked(1) as one, marked(2) as two:
        a, b = {"port": one.port}, {"port": two.port, "notes": "ignored"}
        async with connect(tmp_path, ["defold"], register(a=a, b=b) | {"MCP_DEFOLD_DEFAULT": "b"}) as agent:
            assert await seed_of(agent) == 2
        async with connect(tmp_path, ["play", "defold"], register(a=a, b=b)) as agent:
            assert [await seed_of(agent), await seed_of(agent, project="b")] == [1, 2]
            assert (await agent.error("game_look"))["next"] == "Set `game` to one of: a, b."
            for name in ("c", "toString", "__proto__"):
                error = await agent.error("defold_state", project=name)
                assert error["message"] == f"unknown project '{name}'. Registered: a, b"
            register(b=b, a=a)
            assert await seed_of(agent) == 1
            register(b=b)
            assert "unknown project 'a'" in (await agent.error("defold_state"))["message"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "missing required field `port`"),
        ({"port": 65536}, "<= 65535"),
        ({"port": "17890"}, "Expected `int`"),
        ({"port": 9, "root": ""}, "root"),
        ({"port": 9, "testScript": 7}, "testScript"),
    ],
)
async def test_a_bad_entry_disables_only_itself(tmp_path, register, entry, cause):
    async with marked(1) as fake, connect(tmp_path, ["defold"], register(bad=entry, ok={"port": fake.port})) as agent:
        assert cause in (await agent.error("defold_state"))["message"]
        assert await seed_of(agent, project="ok") == 1
        assert [game["state"] for game in (await agent.json("game_status"))["games"]] == ["disabled", "live"]


async def test_a_broken_registry_fails_before_any_dial_and_a_repair_applies_at_once(tmp_path, register):
    path = tmp_path / "registry.json"
    async with marked(1) as fake, connect(tmp_path, ["defold"], {"MCP_DEFOLD_PROJECTS": path}) as agent:
        assert "registry.json does not exist" in (await agent.error("defold_state"))["message"]
        for text, cause in [('{\n"a": }', "registry.json, line 2"), ("[1]", "games by name"), ("{}", "games by name")]:
            path.write_text(text)
            assert cause in (await agent.error("defold_state"))["message"]
            assert path.read_text() == text
        register(a={"port": fake.port}, b={"port": fake.port})
        assert f"a and b share port {fake.port}" in (await agent.error("defold_state"))["message"]
        assert fake.total_connections == 0
        register(a={"port": fake.port})
        assert await seed_of(agent) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_read_alike_however_they_were_saved(tmp_path, encoding, newline):
    folder = tmp_path / "My Games" / "Spél 日本"
    folder.mkdir(parents=True)
    saved = {"encoding": encoding, "newline": newline}
    (folder / "playbridge.toml").write_text('[games."grötte"]\nengine = "Defold"\nroot = "日本"\nport = 5\n', **saved)
    registry = json.dumps(
        {"höhle": {"root": str(folder), "port": 6, "runScript": "é/run.sh"}}, indent=1, ensure_ascii=False
    )
    (folder / "projects.json").write_text(registry, **saved)
    first, second = Project(folder, {}).config.usable
    assert (first.name, first.engine, first.root, first.port) == ("grötte", "defold", folder / "日本", 5)
    assert (second.name, second.port, second.run_script) == ("höhle", 6, folder / "é" / "run.sh")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b"[games.a]\nengine = love\n", ["playbridge.toml", "line 2"]),
        (b'[games.a]\n\nroot = "caf\xe9"\n', ["playbridge.toml, line 3", "not UTF-8"]),
        (b'[games.a]\nengin = "love"\n', ["[games.a]", "Did you mean engine"]),
        (b'[games.a]\nengine = "lvoe"\n', ["no engine 'lvoe'", "love"]),
        (b'[games.a]\nengine = "love"\nrun = "make run"\n', ["Expected `array", "run"]),
        (b"[games.a]\n", ["no known engine"]),
        (b"#" * 2_000_000, ["limit"]),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_broken_config_is_explained(tmp_path, text, words):
    (tmp_path / "playbridge.toml").write_bytes(text)
    async with connect(tmp_path) as agent:
        error = json.dumps(await agent.error("game_look"))
    assert all(word in error for word in words), error


@pytest.mark.parametrize(
    ("marker", "env", "expected"),
    [
        (None, {}, ["play", "emptysock"]),
        ("game.project", {}, ["play", "defold"]),
        ("main.lua", {}, ["play"]),
        (None, {"MCP_DEFOLD_PROJECTS": "absent.json"}, ["play", "defold"]),
        ("game.project", {"SAVE_BASE_DIR": "saves"}, ["play", "defold", "emptysock"]),
    ],
)
def test_toolsets_follow_the_folder_and_the_variables(tmp_path, marker, env, expected):
    if marker:
        (tmp_path / marker).touch()
    assert choose_toolsets(Project(tmp_path, env)) == expected


def test_toolsets_can_be_chosen(tmp_path):
    (tmp_path / "playbridge.toml").write_text('toolsets = ["rpg"]')
    assert choose_toolsets(Project(tmp_path, {})) == ["rpg"]
    assert choose_toolsets(Project(tmp_path, {}), ["Play"]) == ["play"]
    with pytest.raises(Failure, match="Did you mean painter"):
        choose_toolsets(Project(tmp_path, {}), ["paint"])


def test_the_usual_port_goes_only_to_a_game_that_is_alone_there(tmp_path):
    write_config(tmp_path, a={"engine": "defold"}, b={"engine": "defold"}, c={"engine": "emptysock"})
    assert [game.port for game in Project(tmp_path, {"EMPTYSOCK_BRIDGE_PORT": "-1"}).config.usable] == [
        None,
        None,
        7777,
    ]


async def test_a_port_may_be_written_as_a_float(tmp_path, register):
    async with marked(1) as fake, connect(tmp_path, ["defold"], register(cave={"port": float(fake.port)})) as agent:
        assert await seed_of(agent) == 1


def test_many_entries_on_one_port_get_a_short_message(tmp_path, register):
    named = register(**{f"game{number}": {"port": 9} for number in range(1000)})
    (message,) = {failure.message for failure in Project(tmp_path, named).config.games.values()}
    assert message.startswith("game0 and game1") and message.endswith("… share port 9.") and len(message) < 300


def test_an_empty_registry_variable_is_as_good_as_none(tmp_path):
    assert Project(tmp_path, {"MCP_DEFOLD_PROJECTS": ""}).config.problems == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep file names in Unicode")
async def test_a_folder_whose_name_is_not_utf8_works(tmp_path):
    (folder := tmp_path / os.fsdecode(b"Sp\xe9l")).mkdir()
    async with connect(folder) as agent:
        assert (await agent.error("game_look"))["message"].endswith("Sp\ufffdl.")
    (folder / "main.lua").touch()
    async with connect(folder) as agent:
        assert (await agent.json("game_status", game="Sp?l"))["games"][0]["engine"] == "love"
