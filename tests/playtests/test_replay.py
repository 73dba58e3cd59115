import itertools
import shutil
import time
from datetime import date
from pathlib import Path

import pytest
from playbridge.fakes import Game, Roguelike
from playbridge.playtest.file import Playtest
from playbridge.playtest.replay import replay
from playbridge.playtest.session.games import open_games
from playbridge.playtest.session.project import Project
from playbridge.protocol.steps import Step
from support import connect, need_program

WALK = [{"hold": "right", "frames": 10}, {"expect": "x > 0"}, {"wait": 5}, {"hold": "right", "frames": 10}]
SHOPPING = [{"press": key} for key in ("return", "right", "right", "up", "return", "return")]


class Walker(Game):
    inputs = ("right", "q")
    wall = 1000

    def load(self):
        return {"x": 0, "luck": self.random.random()}

    def update(self):
        self.state["x"] = min(self.wall, self.state["x"] + ("right" in self.held))
        if "q" in self.held:
            self.quit()


class Gambler(Walker):
    def update(self):
        super().update()
        self.state["luck"] = self.random.random()


async def recorded(agent, steps=WALK, name="walk", **options):
    await agent.json("game_stop")
    await agent.json("game_launch", seed=5)
    await agent.call("game_play", steps=steps)
    return await agent.call("game_record", name=name, **options)


async def test_a_recording_passes_until_the_game_changes_and_then_names_step_frame_and_path(workshop):
    async with connect(workshop.with_game(Walker)) as agent:
        assert not (await recorded(agent)).is_error
        assert workshop.read("playtests/walk.playtest.json")["steps"] == WALK
        assert (await agent.json("game_replay", path="playtests/walk.playtest.json"))["passed"]
        workshop.rules = type("Walled", (Walker,), {"wall": 15})
        error = await agent.error("game_replay", path="walk")
        assert (error["code"], error["step"], error["frame"], error["path"]) == ("diverged", 3, 25, "x")
        assert "x is 15, and was 20" in error["message"]
        assert (await agent.json("game_look", select=["x"]))["state"] == {"x": 20}


async def test_an_edited_constant_fails_no_recording_unless_play_changes_it(workshop):
    class Labelled(Walker):
        labels, scribbles = ("Play", "How to play"), False

        def load(self):
            return super().load() | {"MENU": list(self.labels)}

        def update(self):
            super().update()
            self.state["MENU"][0] += "!" * self.scribbles

    async with connect(workshop.with_game(Labelled)) as agent:
        await recorded(agent)
        Labelled.labels = ("Start",)
        assert (await agent.json("game_replay", path="walk"))["passed"]
        Labelled.scribbles = True
        assert (await agent.error("game_replay", path="walk"))["path"] == "MENU[0]"
        assert (await agent.error("game_replay", path="wlak"))["next"] == "Did you mean walk?"


async def test_clocks_and_gained_fields_fail_no_recording(workshop):
    class Clocked(Walker):
        days = 0

        def load(self):
            today = date.fromordinal(date.today().toordinal() + self.days)
            hour = (int(time.time()) // 3600 + 24 * self.days) * 3600
            return super().load() | {"today": f"Saved {today}", "hour": hour} | ({"mana": 3} if self.days else {})

        def update(self):
            super().update()
            self.state["stopwatch"] = time.perf_counter_ns()

    async with connect(workshop.with_game(Clocked)) as agent:
        await recorded(agent)
        assert workshop.read("playtests/walk.playtest.json")["ignore"] == ["hour", "stopwatch", "today"]
        Clocked.days = 9
        assert (await agent.json("game_replay", path="walk"))["passed"]


async def test_a_recording_is_stable_and_replaces_nothing_unasked(workshop):
    async with connect(workshop.with_game(Walker)) as agent:
        await recorded(agent)
        (path,) = workshop.saved()
        first = path.read_bytes()
        assert not (await recorded(agent)).is_error
        assert (await recorded(agent, WALK[:1])).is_error
        assert path.read_bytes() == first
        assert not (await recorded(agent, WALK[:1], replace=True)).is_error
        assert len(workshop.read(path)["steps"]) == 1
        for foreign in ('{"my": "notes"}', '{"version": 3}'):
            path.write_text(foreign)
            assert (await agent.error("game_record", name="walk", replace=True))["code"] == "exists"
            assert path.read_text() == foreign


async def test_a_run_that_cannot_repeat_is_not_saved(workshop):
    launches = itertools.count()

    class Moody(Walker):
        def load(self):
            return super().load() | {"first": next(launches) == 0}

    async with connect(workshop.with_game(Moody)) as agent:
        await agent.json("game_launch")
        error = await agent.error("game_record", name="a")
        assert error["code"] == "not-reproducible"
        assert "at first" in error["message"]
        await agent.json("game_play", steps=[], paused=False)
        assert "real time" in (await agent.error("game_record", name="a"))["message"]
    assert workshop.saved() == []


async def test_a_recording_of_a_bug_fails_until_it_is_fixed(workshop):
    async with connect(workshop.with_game(Roguelike)) as agent:
        result = await recorded(agent, SHOPPING, invariants=["player.gold >= 0"])
        assert "fails_until_mended" in result.content[0].text
        error = await agent.error("game_replay", path="walk")
        assert (error["code"], error["step"], error["values"]) == ("invariant-broken", 5, {"player.gold": -3})
        workshop.rules = lambda seed: Roguelike(seed, bug=False)
        assert (await agent.json("game_replay", path="walk"))["passed"]


async def test_editing_a_recording(workshop):
    async with connect(workshop.with_game(Gambler)) as agent:
        await recorded(agent)
        old = workshop.read("playtests/walk.playtest.json")
        workshop.write("checked", **old | {"steps": [{"expect": "x == 0"}, *WALK, {"wait": 1}]})
        assert (await agent.json("game_replay", path="checked"))["passed"]
        workshop.write("cut", **old | {"steps": [WALK[0], WALK[3]]})
        error = await agent.error("game_replay", path="cut")
        assert error["step"] == 1
        assert "added or removed" in error["next"]
        workshop.write("reseeded", **old | {"seed": 6})
        assert (await agent.error("game_replay", path="reseeded"))["message"].startswith("At launch, frame 0: luck is")
        workshop.write("excused", **old | {"seed": 6, "ignore": ["luck"]})
        assert (await agent.json("game_replay", path="excused"))["passed"]


@pytest.mark.parametrize(
    ("fields", "code", "step", "frame"),
    [
        ({"steps": [{"wait": 2}, {"expect": "x == 1"}]}, "expect-failed", 1, 2),
        ({"steps": [{"hold": "right", "frames": 50}], "invariants": ["x != 7"]}, "invariant-broken", 0, 7),
        ({"steps": [], "invariants": ["x > 0"]}, "invariant-broken", 0, 0),
        ({"steps": [{"wait": 2}, {"press": "rigth"}]}, "bad-step", 1, 2),
        ({"steps": [{"wait": 2}, {"click": [1, 1]}]}, "bad-step", 1, 2),
        ({"steps": [{"press": "q"}, {"wait": 1}]}, "game-quit", 0, 1),
        ({"steps": [{"down": "q"}, {"until": "x > 0"}]}, "game-quit", 1, 1),
        ({"steps": [{"down": "q"}, {"wait": 9}]}, "game-quit", 1, 1),
    ],
)
async def test_a_hand_written_playtest_fails_at_its_step(workshop, fields, code, step, frame):
    workshop.write("hand", **fields)
    async with connect(workshop.with_game(Walker)) as agent:
        error = await agent.error("game_replay", path="hand")
    assert (error["code"], error["step"], error["frame"]) == (code, step, frame)


async def test_a_playtest_may_end_by_quitting(workshop):
    async with connect(workshop.with_game(Walker)) as agent:
        assert not (await recorded(agent, [*WALK, {"press": "q"}])).is_error
        reply = await agent.json("game_replay", path="walk")
    assert (reply["passed"], reply["quit"]) == (True, True)


async def test_paths_stay_in_the_project(workshop):
    workshop.write("boss", steps=[])
    async with connect(workshop.with_game(Walker)) as agent:
        assert (await agent.error("game_replay", path="../x.playtest.json"))["code"] == "outside-root"
        assert (await agent.error("game_replay", path="bos"))["next"] == "Did you mean boss?"


@pytest.mark.parametrize(("how", "code"), [("crash", "game-exited"), ("hang", "timeout")])
async def test_a_crash_or_a_hang_is_pinned_to_its_step(workshop, how, code):
    playtest = Playtest(steps=[Step(press=key) for key in "cabc"])
    async with open_games(Project(workshop.with_process(how)), guest=True) as games:
        run = await replay(games, playtest, silence=1.5)
    assert (run.failure.code, run.failure.details["step"]) == (code, 2)
    assert ("out of memory" in run.output) == (how == "crash")


async def test_a_recording_of_a_love_game_replays_in_a_checkout_of_another_name(tmp_path):
    need_program("love", "/usr/games/love")
    shutil.copytree(Path(__file__).parents[2] / "examples/love", tmp_path / "mine")
    async with connect(tmp_path / "mine") as agent:
        await agent.json("game_launch", seed=1, headless=True)
        await agent.json("game_play", steps=[{"press": "return"}, {"hold": "right", "frames": 90}])
        assert "not_compared" not in await agent.json("game_record", name="run")
    async with connect((tmp_path / "mine").rename(tmp_path / "theirs")) as agent:
        assert (await agent.json("game_replay", path="run"))["frame"] == 91


async def test_a_lua_table_with_tables_for_keys_is_followed_by_its_fields_and_its_size(tmp_path):
    need_program("love", "/usr/games/love")
    source = "world = {turns = 0} function love.keypressed() world[{}] = true; world.turns = world.turns + 1 end"
    (tmp_path / "main.lua").write_text(source)
    async with connect(tmp_path) as agent:
        await agent.json("game_launch", headless=True)
        await agent.json("game_play", steps=[{"press": "a"}])
        assert "not_compared" not in await agent.json("game_record", name="run")
        (tmp_path / "main.lua").write_text(source.replace("world[{}] = true", "").replace("() ;", "()"))
        assert (await agent.error("game_replay", path="run"))["path"] == "len(world)"
