"""The tools, through an MCP client."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playbridge.clients.python.paths import resolve
from playbridge.protocol.codec import encode
from playbridge.protocol.errors import Failure
from playbridge.tools.rpg import state as states
from rpg.table import WORLD, Table, table
from support import connect, text_of


async def test_each_reply_names_the_next_step(tmp_path):
    async with table(tmp_path) as game:

        async def expect(reply, tool):
            assert f'Next: {tool} {{"gameId":"{game.id}"' in reply
            assert (await game.get())["next"].startswith(tool)

        assert (await game.get())["next"].startswith("progressStory")
        for _ in range(2):  # the second round must not fall back on the first one's choice
            await expect(await game.text("progressStory", progress="A troll."), "promptUserActions")
            prompt = await game.text("promptUserActions", options=["Fight", "Run"])
            await expect(prompt, "selectAction")
            assert "A troll.\n\n1. Fight\n2. Run" in prompt
            await expect(await game.choose("Run", 1), "updateGame")
            await expect(await game.set("characters[0].hp", 10), "progressStory")


async def test_the_whole_state_can_be_read_back(tmp_path):
    async with table(tmp_path, json.dumps(WORLD)) as game:
        await game.text("progressStory", progress="Dawn.")
        await game.set("gold", "5")
        await game.set("curse", None)
        assert (await game.get())["state"] == WORLD | {"story": {"progress": "Dawn."}, "gold": "5", "curse": None}
        assert (await game.get(fieldSelector="game.characters.1.hp"))["value"] == 14


async def test_a_large_state_is_read_in_parts_and_never_shortened(tmp_path):
    log = [f"entry {number}" for number in range(9000)]
    async with table(tmp_path, {"log": log}) as game:
        failure = await game.agent.failure("getGame", gameId=game.id)
        assert (failure["code"], failure["phase"]) == ("too-large", "narrate")
        assert failure["outline"]["state"]["log"][0] == "entry 0"
        assert (await game.get(fieldSelector="log[3000:6000]"))["value"] == log[3000:6000]


@pytest.mark.parametrize(
    ("start", "path", "expected"),
    [
        ({}, "game.party[0].hp", {"party": [{"hp": 1}]}),
        ({}, "party.0..hp", {"party": [{"hp": 1}]}),
        ({}, "flags[a.b]", {"flags": {"a.b": 1}}),
        ({}, 'flags["a]b"]', {"flags": {"a]b": 1}}),
        ({}, "동료.Sir Bob.hit-points", {"동료": {"Sir Bob": {"hit-points": 1}}}),
        ({"slots": [0]}, "slots[3]", {"slots": [0, None, None, 1]}),
        ({"years": {}}, "years[2024]", {"years": {"2024": 1}}),
        ({"game": {"mode": 0}}, "game.mode", {"game": {"mode": 1}}),
        ({"gold": 0}, "state.gold", {"gold": 1}),
        ({"state": {}}, "state.gold", {"state": {"gold": 1}}),
        ({}, "__proto__.world", {"__proto__": {"world": 1}}),
        ({}, "constructor.__class__", {"constructor": {"__class__": 1}}),
    ],
)
async def test_paths(tmp_path, start, path, expected):
    async with table(tmp_path, start) as game:
        await game.set(path, 1)
        assert (await game.get())["state"] == expected


async def test_bad_paths_change_nothing(tmp_path):
    codes = {
        "title.length": "bad-path",
        "nothing.x": "bad-path",
        "characters.length": "bad-path",
        "characters[-1]": "bad-path",
        "inventory[]": "bad-path",
        "characters[ ].hp": "bad-path",
        "world[location": "bad-path",
        "..": "bad-path",
        "inventory[4000000000]": "bad-index",
        "new.deep[" + "9" * 400 + "]": "bad-index",
        "a." * 101: "too-deep",
    }
    async with table(tmp_path, WORLD | {"nothing": None}) as game:
        assert {path: await game.refused("updateGame", fieldSelector=path, value=1) for path in codes} == codes


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab0"), inner),
    max_leaves=4,
)


@given(st.lists(st.tuples(st.lists(st.sampled_from('ab"é03'), min_size=1, max_size=4), values), max_size=8))
def test_a_set_value_is_there_and_the_size_is_tracked_exactly(edits):
    state, size = {}, 2
    for path, value in edits:
        trial = json.loads(encode(state))
        try:
            spelt, _, size = states.put(trial, path, value, size)
        except Failure:
            continue
        state = trial
        assert (resolve(state, spelt), size) == (value, len(encode(state)))


async def test_deltas_gather_between_prompts(tmp_path):
    async with table(tmp_path) as game:
        await game.set("characters[0].hp", 7)
        await game.set("inventory", [{"name": "Rope"}, {"name": "Key"}])
        await game.set("game.characters.0.hp", 4.1)
        await game.set("characters[1].hp", 1)
        await game.set("characters[1].hp", 14)
        assert "already had that value" in await game.set("title", WORLD["title"])
        await game.set("world.location", "Cave")
        await game.set("lit", True)
        await game.set("characters[2]", {"name": "Cy"})
        expected = [
            "Aria › hp (characters[0].hp): 10 → 4.1 (-5.9)",
            "inventory (inventory): 1 added",
            'world › location (world.location): "Toll bridge" → "Cave"',
            "lit (lit): now true",
            "characters (characters[2]): added Cy",
        ]
        assert (await game.get())["pendingDeltas"] == expected
        assert "\n- ".join(["Changes:", *expected]) + "\n\n" in await game.offer()
        assert "Changes:" not in await game.offer()


async def test_only_an_offered_choice_counts_and_only_once(tmp_path):
    async with table(tmp_path) as game:

        async def refused(option, index, **more):
            return await game.refused("selectAction", selectedOption=option, selectedIndex=index, **more)

        assert await refused("Run", 1) == "no-story"
        await game.text("progressStory", progress="A troll.")
        assert await refused("Run", 1) == "no-prompt"
        for options in (["a"], list("abcdef"), ["a", " "]):
            assert await game.refused("promptUserActions", options=options) == "bad-argument"
        await game.offer()
        assert {await refused("Fly", 1), await refused("Run", 0), await refused("Run", 10**12)} == {"not-offered"}
        assert (await game.choose("Run", 1)).startswith("Chosen: Run")
        assert (await game.choose("run ", 1)).startswith("Already chosen: Run")
        assert await refused("Fight", 0) == "no-prompt"
        await game.offer()
        assert await refused("Run", 1, turn=1) == "stale-prompt"
        await game.text("progressStory", progress="The player did something else.")
        assert await refused("Run", 1) == "no-prompt"
        assert (await game.get())["decisions"] == 1


async def test_the_last_ten_choices_are_kept_and_all_are_counted(tmp_path):
    async with table(tmp_path) as game:
        for turn in range(12):
            await game.offer(f"Left {turn}", "Right", story=f"Fork {turn}")
            reply = await game.choose(f"Left {turn}", 0)
        assert "Last choices:\n- Left 9\n- Left 10\n- Left 11\n" in reply
        assert [each["situation"] for each in (await game.get())["history"]] == [f"Fork {n}" for n in range(2, 12)]
        assert "Decisions: 12" in await game.text("selectRestart")


async def test_game_over_needs_a_reason_and_is_final(tmp_path):
    async with table(tmp_path) as game:
        dying = {"fieldSelector": "characters[0].hp", "value": 0}
        assert await game.refused("updateGame", **dying, isGameOver=True) == "bad-argument"
        assert "was ignored" in await game.set("gold", 1, gameOverReason="Not yet")
        await game.offer()
        assert "Game over: Eaten" in await game.text("updateGame", **dying, isGameOver=True, gameOverReason="Eaten")
        calls = {
            "updateGame": dying,
            "progressStory": {"progress": "And yet"},
            "promptUserActions": {"options": ["a", "b"]},
            "selectAction": {"selectedOption": "Run", "selectedIndex": 1},
        }
        assert {await game.refused(tool, **arguments) for tool, arguments in calls.items()} == {"game-over"}


async def test_the_state_cannot_reach_the_servers_records(tmp_path):
    async with table(tmp_path) as game:
        await game.offer()
        await game.choose("Run", 1)
        await game.offer()
        for key in ("_gameHistory", "_currentOptions", "_pendingDeltas", "lastStoryProgress", "selectedAction"):
            await game.set(key, None)
        read = await game.get()
        assert (read["options"], len(read["history"]), len(read["pendingDeltas"])) == (["Fight", "Run"], 1, 5)
        assert read["lastStoryProgress"] == "A troll bars the way."


async def test_narration_does_not_overwrite_a_story_that_is_text(tmp_path):
    async with table(tmp_path, {"story": "Once"}) as game:
        assert "A troll bars the way." in await game.offer()
        assert (await game.get())["state"] == {"story": "Once"}


async def test_the_options_survive_a_long_narration(tmp_path):
    async with table(tmp_path) as game:
        text = await game.offer(story="긴 이야기. " * 2000)
        assert len(text.encode()) < 10_000 and "1. Fight\n2. Run" in text and game.id in text


async def test_a_state_must_be_an_object_and_a_game_must_exist(tmp_path):
    async with connect(tmp_path, ["rpg"]) as agent:
        for state in ("5", 5, [], "{broken"):
            assert (await agent.failure("createGame", initialStateInJson=state))["code"] == "bad-argument"
        assert (await agent.json("listGames"))["total"] == 0
        failure = await agent.failure("getGame", gameId="../x")
        assert (failure["error"], failure["tool"]) == ("Game with id ../x not found", "getGame")


async def test_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(states, "MAX_STATE", 1000)
    async with table(tmp_path) as game:
        await game.set("a", "x" * 600)
        assert await game.refused("updateGame", fieldSelector="b", value="x" * 600) == "too-large"
        assert "too-large" in text_of(await game.agent.call("createGame", initialStateInJson={"a": "x" * 1000}))
        await game.set("a", "y" * 600)


async def test_no_argument_is_logged(tmp_path, capsys):
    async with connect(tmp_path, ["rpg"]) as agent:
        await (await Table.create(agent)).offer()
    logged = capsys.readouterr().err
    assert "promptUserActions" in logged and "troll" not in logged and "Aria" not in logged
