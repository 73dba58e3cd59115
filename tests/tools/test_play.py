import base64
import io
import json
import sys

import pytest
import trio
from PIL import Image
from playbridge.engines.fake import FakeRoguelike
from playbridge.fakes import ContractGame, Game, World, faults
from playbridge.fakes.faults import canned
from support import Background, connect, eventually, write_config


@pytest.fixture
def project(tmp_path):
    return write_config(tmp_path, cave={"engine": "fake"})


async def test_launch_play_look_and_stop(project, clock):
    async with connect(project) as agent:
        assert "game_launch" in (await agent.error("game_look"))["next"]
        launched = await agent.json("game_launch", seed=1)
        assert (launched["frame"], launched["exact"], launched["outline"]["mode"]) == (0, True, "title")
        assert (await agent.error("game_launch"))["code"] == "already-running"
        clock.jump(20)
        steps = [{"press": "Enter"}, {"hold": "right", "frames": 1}, {"wait": 5}, {"set": "player.hp", "value": 1}]
        played = await agent.json("game_play", steps=steps, select=["player.hp", "enemies[1:9]"], screen=True)
        assert (played["frame"], played["changed"]["player.x"], played["state"]["player.hp"]) == (7, [2, 3], 1)
        assert [enemy["name"] for enemy in played["state"]["enemies[1:9]"]] == ["rat"]
        assert played["logs"] == ["You reach floor 1.", "You find 5 gold."] and "hp 1/10" in played["screen"]
        assert await agent.json("game_play", steps=[]) == {"frame": 7, "changed": {}, "errors": [], "logs": []}
        assert await agent.json("game_look", select=["mode"]) == {"frame": 7, "paused": True, "state": {"mode": "map"}}
        assert (await agent.json("game_stop"))["stopped"] and not (await agent.json("game_stop"))["stopped"]
        assert (await agent.json("game_look", logs=True))["logs"][-1] == "You find 5 gold."


@pytest.mark.parametrize(
    ("step", "code", "words", "frame"),
    [
        ({"expect": "player.hp < 5"}, "expect-failed", '"values": {"player.hp": 10}', 1),
        ({"until": "mode == 'shop'", "frames": 9}, "until-expired", '"values": {"mode": "map"}', 10),
        ({"until": "player.hpp > 1"}, "no-path", "Did you mean hp", 1),
        ({"set": "player.hq", "value": 1}, "no-path", "player.hq names nothing", 1),
        ({"expect": "mode > 1"}, "bad-type", "needs numbers", 1),
    ],
)
async def test_a_failed_step_is_named_with_its_values_and_what_was_applied(project, step, code, words, frame):
    async with connect(project) as agent:
        await agent.json("game_launch", seed=1)
        failure = await agent.failure("game_play", steps=[{"press": "return"}, step, {"press": "right"}])
        assert (failure["error"]["code"], failure["error"]["step"], failure["applied"]) == (code, 1, 1)
        assert words in json.dumps(failure) and failure["frame"] == frame and "player.x" not in failure["changed"]


async def test_a_bad_step_stops_the_call_before_any_has_run(project):
    cases = [
        ({"press": "retrun"}, "return"),
        ({"call": "strat"}, "start"),
        ({"click": [1, 1]}, "capability pointer"),
        ({"hold": "left"}, "needs frames"),
        ({"press": "left", "frames": 3}, "Use hold"),
        ({"press": "left", "wait": 3}, "both press and wait"),
        ({"pres": "left"}, 'did you mean \\"press'),
        ({}, "no action"),
        ({"expect": "hp = 1"}, "steps[1]"),
        ({"wait": 10**9}, "steps[1].wait"),
    ]
    async with connect(project) as agent:
        await agent.json("game_launch")
        for step, words in cases:
            assert words in json.dumps(await agent.error("game_play", steps=[{"press": "return"}, step]))
        assert (await agent.json("game_look"))["frame"] == 0


async def test_a_classic_game_allows_what_its_commands_do(bridge):
    async with bridge() as (agent, fake):
        steps = [{"call": "start"}, {"press": "right"}, {"expect": "player.x == 3"}]
        played = await agent.json("game_play", steps=steps, screen=True, select=["player.gold"])
        assert (played["frame"], played["changed"]["mode"], played["state"]) == (
            None,
            ["title", "map"],
            {"player.gold": 10},
        )
        assert (await agent.failure("game_play", steps=[{"press": "left"}, {"call": "fly"}]))["applied"] == 1
        for arguments in ({"steps": [{"press": "up"}, {"wait": 1}]}, {"steps": [], "paused": True}):
            error = await agent.error("game_play", **arguments)
            assert error["code"] == "unsupported" and "playbridge init" in error["next"]
        assert {"cmd": "input", "trigger": "up", "playbridge": 1} not in fake.requests
        assert (await agent.json("game_look", logs=1)) == {"logs": ["You find 5 gold."]}
        assert (await agent.json("game_stop"))["stopped"] and fake.game.quitting


@pytest.mark.parametrize("classic", [True, False])
async def test_entities_appear_by_name(preview, classic):
    async with preview(classic=classic) as (agent, _):
        steps = [{"set": "entities.guard.Transform.x", "value": 7}, {"expect": "entities.guard.Transform.x == 7"}]
        await agent.json("game_play", steps=steps)
        assert (await agent.json("scene_list_entities", name="guard"))["entities"][0]["x"] == 7
        assert (await agent.error("game_stop"))["code"] == "not-ours"


async def test_a_cancelled_hold_releases_its_key(bridge, nursery):
    async with bridge(classic=False, fps=60, game=ContractGame()) as (agent, fake):
        hold = Background(nursery, agent.call("game_play", steps=[{"down": "a"}, {"hold": "right", "frames": 10**6}]))
        await eventually(lambda: fake.game.held == {"a", "right"})
        hold.scope.cancel()
        await agent.json("game_play", steps=[{"wait": 1}])
        assert not fake.game.held


async def test_stopping_interrupts_a_long_call(project, nursery):
    async with connect(project) as agent:
        await agent.json("game_launch", paused=False)
        wait = Background(nursery, agent.error("game_play", steps=[{"wait": 10**6}]))
        while (await agent.json("game_status"))["games"][0].get("busy_with") != "game_play":
            await trio.lowlevel.checkpoint()
        assert (await agent.json("game_stop"))["stopped"]
        assert "was stopped" in (await wait)["message"]


async def test_a_huge_noisy_game_gets_small_replies_that_say_what_is_missing(preview):
    class Noisy(World):
        def update(self, *arguments):
            super().update(*arguments)
            self.log.add(f"no texture at frame {self.frame} " + "x" * 300, "warn", self.frame)

    async with preview(classic=False, paused=True, game=Noisy(entities=10_000)) as (agent, _):
        text = await agent.text("game_play", steps=[{"wait": 300}], select=["entities"])
        played = json.loads(text)
        assert len(text.encode()) < 10_000 and played["logs"] and "game_look" in played["logs_left_out"]
        assert played["state"]["entities"]["$more"] > 9000 and "changed_left_out" in played
        for arguments in ({}, {"logs": True}):
            assert len((await agent.text("game_look", **arguments)).encode()) < 10_000


async def test_a_large_state_is_cut_as_valid_json_and_the_rest_can_be_read(bridge):
    state = {"hp": 3, "mobs": [{"id": number, "tags": ["a", "b"]} for number in range(10_000)], "last": "kept"}
    async with bridge(canned(state)) as (agent, _):
        text = await agent.text("defold_state")
        cut = json.loads(text)
        assert len(text) < 10_000 and (cut["hp"], cut["last"], cut["mobs"][0]) == (3, "kept", state["mobs"][0])
        assert len(cut["mobs"]) - 1 + cut["mobs"][-1]["$rest"] == 10_000
        job = cut["$cut"].split('"')[3]
        assert await agent.json("game_status", job=job, part="mobs[9998:]") == {"value": state["mobs"][9998:]}


async def test_a_click_aimed_from_a_shrunken_screenshot_lands(bridge):
    class Wide(ContractGame):
        size = (3840, 2160)

    async with bridge(classic=False, paused=True, game=Wide()) as (agent, fake):
        block = (await agent.call("game_look", screenshot=True)).content[0]
        assert Image.open(io.BytesIO(base64.b64decode(block.data))).size == (1568, 882)
        await agent.json("game_play", steps=[{"click": [784, 441]}])
        click = fake.requests[-1]["query"]["steps"][0][0]
        assert (click["x"], click["y"]) == pytest.approx((1920, 1080))


async def test_a_game_that_dies_or_never_starts_is_explained(tmp_path):
    dies = [sys.executable, "-c", "print('loading'); raise SystemExit('no level 1')"]
    write_config(
        tmp_path,
        a={"engine": "tcp", "run": dies},
        b={"engine": "websocket", "run": ["no-such-engine"]},
        c={"engine": "tcp"},
    )
    async with connect(tmp_path) as agent:
        assert "no command to launch c" in (await agent.error("game_launch", game="c"))["message"]
        error = await agent.error("game_launch", game="a")
        assert (error["code"], error["exit_code"], sorted(error["output"])) == (
            "game-exited",
            1,
            ["loading", "no level 1"],
        )
        assert "no level 1" in (await agent.json("game_look", game="a", logs=True))["logs"]
        assert "no-such-engine: it is not on PATH" in (await agent.error("game_launch", game="b"))["message"]


async def test_sent_speaks_of_the_steps_and_not_of_the_reads_around_them(bridge, preview):
    async with bridge(faults.hang_up()) as (agent, fake):
        assert (await agent.error("game_play", steps=[{"press": "return"}]))["sent"] == "never"
        assert [request["cmd"] for request in fake.requests] == ["state"]
    async with preview() as (agent, _):
        failed = await agent.failure("game_play", steps=[{"set": "entities.hero.Transform.x", "value": 1}], screen=True)
        assert (failed["applied"], failed["error"]["code"], "sent" in failed["error"]) == (1, "unsupported", False)


async def test_steps_are_not_repeated_on_a_game_that_greets_part_way(bridge):
    hello = canned({"hello": {"playbridge": 1, "capabilities": ["play"]}})
    async with bridge(None, None, hello) as (agent, _):
        error = await agent.error("game_play", steps=[{"press": "return"}, {"press": "left"}])
        assert (error["code"], error["steps_finished"], "sent" in error) == ("link-lost", 1, False)


@pytest.mark.parametrize("classic", [True, False])
async def test_a_condition_over_all_entities_sees_their_components(preview, classic):
    async with preview(classic=classic) as (agent, _):
        conditions = ["exists(e.Transform.x)", "'Transform' in e", "exists(e.Meta) and e.Meta.name == 'hero'"]
        await agent.json("game_play", steps=[{"expect": f"any({each} for e in entities)"} for each in conditions])


async def test_the_first_items_of_an_empty_list_are_none(bridge):
    async with bridge(*[canned({"bag": [], "foes": {}, "hp": 1})] * 4) as (agent, _):
        looked = await agent.json("game_look", select=["bag[0:5]", "foes[:5]"])
        assert looked["state"] == {"bag[0:5]": [], "foes[:5]": []}
        for path in ("bag[0]", "bag[0].hits[0:5]", "hp[0:5]"):
            assert (await agent.error("game_look", select=[path]))["code"] == "no-path"


async def test_an_outline_puts_what_changes_before_assets_and_constants(bridge):
    state = {
        "art": {"quads": ["<Quad>"] * 108, "font": "<Font>"},
        "bundle": {"a": 1},
        "hero": {"LIMITS": [1, 2], "x": 1 / 3, "look": "<Image>"},
        "score": 1234567,
    }
    async with bridge(canned(state)) as (agent, _):
        outline = (await agent.json("game_look"))["outline"]
    hero = {"x": 0.333333, "LIMITS": [{"$rest": 2}], "look": "<Image>"}
    assert json.dumps(outline) == json.dumps(
        {"score": 1234567, "hero": hero, "art": {"$more": 2}, "bundle": {"$more": 1}}
    )


async def test_a_launch_that_cannot_be_prepared_fails_alone(project, monkeypatch):
    async with connect(project) as agent:
        with monkeypatch.context() as patch:
            patch.setattr("tempfile.tempdir", str(project / "gone"))
            assert "FileNotFoundError" in (await agent.error("game_launch"))["message"]
        assert (await agent.json("game_launch"))["frame"] == 0


async def test_a_game_reads_as_exited_while_its_process_is_still_ending(project, nursery, monkeypatch):
    run, ending, ended = FakeRoguelike.run, trio.Event(), trio.Event()

    async def linger(engine, launch):
        try:
            await run(engine, launch)
        finally:
            ending.set()
            with trio.CancelScope(shield=True):
                await ended.wait()

    monkeypatch.setattr(FakeRoguelike, "run", linger)
    async with connect(project, ["play", "defold"]) as agent:
        await agent.json("game_launch", seed=1)
        await agent.json("game_play", steps=[{"press": "return"}])
        stop = Background(nursery, agent.json("game_stop"))
        await ending.wait()
        try:
            assert (await agent.json("game_status"))["games"][0]["state"] == "exited"
            assert await agent.text("defold_log") == "You reach floor 1."
            again = Background(nursery, agent.json("game_launch", seed=2))
            await trio.testing.wait_all_tasks_blocked()
        finally:
            ended.set()
        assert (await stop)["stopped"] and (await again)["seed"] == 2


async def test_the_only_game_is_explained_if_its_entry_is_broken(tmp_path):
    async with connect(write_config(tmp_path, mine={"run": ["game"]}), ["play", "emptysock"]) as agent:
        assert '"tcp" or "websocket"' in (await agent.error("game_launch"))["next"]


async def test_changes_are_rounded_unless_selected_or_lost_by_it(bridge):
    before = {"bundle": {"fps": 1}, "a": {"timer": 1 / 3, "x": 1 / 3, "drift": 1 / 3}}
    after = {"bundle": {"fps": 2}, "a": {"timer": 2 / 3, "x": 2 / 3, "drift": 1 / 3 + 1e-9, "target": None}}
    states = iter([before, after])

    class Drifting(Game):
        def load(self):
            return next(states)

        def update(self):
            self.state |= next(states)

    async with bridge(game=Drifting(), classic=False, paused=True) as (agent, _):
        changed = (await agent.json("game_play", steps=[{"wait": 1}], select=["a.x"]))["changed"]
    assert list(changed.items()) == [
        ("a.x", [1 / 3, 2 / 3]),
        ("a.drift", [1 / 3, 1 / 3 + 1e-9]),
        ("a.timer", [0.333333, 0.666667]),
        ("bundle.fps", [1, 2]),
    ]


async def test_invariants_pausing_alone_and_paths_that_start_alike(bridge):
    class Drifting(ContractGame):
        def load(self):
            return {"a": {"x": 0.0, "xspeed": 0.0}}

        def update(self):
            self.state["a"] = {name: value + 1 / 3 for name, value in self.state["a"].items()}

    async with bridge(classic=False, game=Drifting()) as (agent, _):
        for paused in (False, True):
            await agent.json("game_play", paused=paused)
            assert (await agent.wait_for("live"))["paused"] is paused
            assert (await agent.json("game_look"))["paused"] is paused
        changed = (await agent.json("game_play", steps=[{"wait": 1}], select=["a.x"]))["changed"]
        assert changed == {"a.x": [0, 1 / 3], "a.xspeed": [0, 0.333333]}
        failed = await agent.failure("game_play", steps=[{"wait": 9}], invariants=["a.x < 1"])
        assert (failed["error"]["code"], failed["frame"]) == ("invariant-broken", 3)
        assert (await agent.error("game_play", invariants=["a.x < 1"]))["code"] == "invariant-broken"


@pytest.mark.parametrize("classic", [False, True])
async def test_select_takes_every_item_and_expressions(bridge, classic):
    class Cave(ContractGame):
        def load(self):
            rat = {"hp": 2, "bag": [{"n": 1}, {"n": 2}]}
            rooms = {"a b": {"gold": 1}, "[*]": {"gold": 5}}
            return {
                "mobs": [rat, {"bag": []}, {"hp": 7}],
                "rooms": rooms,
                "dust": [*range(3000)],
                "hp": 4,
                "pair": [rat, rat],
            }

    wanted = {
        "mobs[*].hp": [2, None, 7],
        "mobs[*].bag[*].n": [[1, 2], [], None],
        "rooms[*].gold": {"[*]": 5, "a b": 1},
        'rooms["[*]"].gold': 5,
        "len(dust)": 3000,
        "hp * 2 - len(rooms)": 6,
        "exists(boss) and boss.hp > 0": False,
        "all(each.hp == 2 for each in pair)": True,
    }
    async with bridge(classic=classic, game=Cave()) as (agent, _):
        if classic:  # its reply has the second rat as a reference, which is data to us
            del wanted["all(each.hp == 2 for each in pair)"]
        assert (await agent.json("game_look", select=[*wanted]))["state"] == wanted
        assert (await agent.json("game_play", select=[*wanted]))["state"] == wanted
        assert (await agent.json("game_look", select=["dust[*]"]))["state"]["dust[*]"][-1] == {"$rest": 2000}
        for text, code, hint in [
            ("mobs[*].hpp", "no-path", "hp"),
            ("hp[*]", "no-path", "plain value"),
            ("len(mob)", "no-path", "mobs"),
            ("hp + rooms", "bad-type", "parts"),
            ("len(", "bad-condition", "Write it like"),
            ("hp..", "bad-path", "enemies[0].hp"),
        ]:
            error = await agent.error("game_look", select=[text])
            assert (error["code"], hint in error["next"]) == (code, True), text
