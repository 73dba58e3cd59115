import itertools
import json
import random
import subprocess
from functools import partial

import psutil
import pytest
import trio
from playbridge.fakes import Game, Roguelike, command
from playbridge.playtest.explore import findings, sandbox
from support import PLAYBRIDGE, connect, need_program, write_config

# Searches that should succeed get far longer than they need, and stop at the first finding.
ONE = {"seconds": 40, "stop_after": 1, "seed": 1}


class Lock(Game):
    """Thirty keys in order, among a clock and a drifting speck."""

    inputs = ("1", "2", "3", "4")
    polls = False
    code = "".join(random.Random(0).choices(("1234", "1324", "2143", "2413", "1243"), k=8))[:30]

    def load(self):
        return {"pins": 0, "age": 0, "speck": {"x": 0.0, "y": 0.0}}

    def update(self):
        self.state["age"] += 1
        self.state["speck"] = {"x": self.random.random(), "y": self.random.random()}

    def key_down(self, key):
        self.state["pins"] = self.state["pins"] + 1 if self.code[self.state["pins"]] == key else 0
        if self.state["pins"] == len(self.code):
            raise ValueError("the vault is empty")


class Runner(Game):
    inputs = ("left", "right")

    def load(self):
        return {"x": 0, "running": False}

    def update(self):
        # Between walls, since in an endless world the search may run one way for as long as a test lasts.
        self.state["x"] = max(-100, min(100, self.state["x"] + ("right" in self.held) - ("left" in self.held)))
        self.state["running"] = bool(self.held)


class Buttons(Game):
    inputs = ("a", "b", "q")
    polls = False

    def load(self):
        return {"last": ""}

    def key_down(self, key):
        self.state["last"] = key
        if key == "q":
            self.quit()


async def test_a_finding_is_minimal_fails_every_time_and_passes_once_fixed(workshop):
    async with connect(workshop.with_game(Roguelike)) as agent:
        (finding,) = (await agent.json("game_explore", invariants=["player.gold >= 0"], **ONE))["findings"]
        saved = workshop.read(finding["playtest"])
        assert (finding["kind"], finding["steps"]) == ("invariant", len(saved["steps"]))
        for _ in range(20):
            assert (await agent.error("game_replay", path=finding["playtest"]))["code"] == "invariant-broken"
        again = await agent.json("game_explore", invariants=["player.gold >= 0"], **ONE | {"seed": 2})
        assert [(each["playtest"], each["known"]) for each in again["findings"]] == [(finding["playtest"], True)]
        for at in range(len(saved["steps"])):
            workshop.write("less", **saved | {"steps": saved["steps"][:at] + saved["steps"][at + 1 :]})
            result = await agent.call("game_replay", path="less")
            assert "invariant-broken" not in result.content[0].text
        workshop.rules = partial(Roguelike, bug=False)
        assert (await agent.json("game_replay", path=finding["playtest"]))["passed"]


async def test_a_deep_bug_is_found_and_shrunk_to_its_thirty_keys(workshop):
    async with connect(workshop.with_game(Lock)) as agent:
        (finding,) = (await agent.json("game_explore", **ONE))["findings"]
    assert finding["message"].startswith("ValueError: the vault is empty (test_explore.py:")
    assert workshop.read(finding["playtest"])["steps"] == [{"press": key} for key in Lock.code]


async def test_progress_is_noticed_deep_in_a_state_too_large_to_read_whole(workshop):
    class Buried(Lock):
        code = Lock.code[:16]

        def load(self):
            self.lock = {"pins": 0}
            return {"art": [[0] * 60 for _ in range(20)], "world": {"vault": {"door": self.lock}}}

        def update(self):
            pass

        def key_down(self, key):
            self.lock["pins"] = self.lock["pins"] + 1 if self.code[self.lock["pins"]] == key else 0
            assert self.lock["pins"] < len(self.code)

    async with connect(workshop.with_game(Buried)) as agent:
        reply = await agent.json("game_explore", **ONE)
    assert (reply["findings"][0]["steps"], reply["covered"]["varied"]) == (16, ["world.vault.door.pins"])


async def test_an_invariant_that_breaks_for_one_frame_is_caught_and_shrunk_in_frames(workshop):
    async with connect(workshop.with_game(Runner)) as agent:
        (finding,) = (await agent.json("game_explore", invariants=["x != 77"], **ONE))["findings"]
    assert workshop.read(finding["playtest"])["steps"] == [{"hold": "right", "frames": 77}]


@pytest.mark.parametrize("goal", ["x == -50", "x == 0", "x == 9 and running"])
async def test_the_way_to_a_goal_is_a_playtest_that_passes(workshop, goal):
    async with connect(workshop.with_game(Runner)) as agent:
        reply = await agent.json("game_explore", goal=goal, **ONE)
        (finding,) = reply["findings"]
        assert (reply["goal_reached"], finding["kind"]) == (True, "goal")
        assert workshop.read(finding["playtest"])["steps"][-1] == {"expect": goal}
        assert (await agent.json("game_replay", path=finding["playtest"]))["passed"]


async def test_distinct_bugs_are_distinct_findings_and_no_other_file_is_lost(workshop):
    class Brittle(Buttons):
        def key_down(self, key):
            if key == "a":
                raise KeyError(self.random.random())
            raise IndexError

    async with connect(workshop.with_game(Brittle)) as agent:
        first = (await agent.json("game_explore", seconds=0.3))["findings"]
        assert sorted(each["message"].partition("Error")[0] for each in first) == ["Index", "Key"]
        (mine := workshop.folder / first[0]["playtest"]).write_text("my notes")
        second = (await agent.json("game_explore", seconds=40, stop_after=2))["findings"]
    assert mine.read_text() == "my notes"
    assert {each["playtest"] for each in second} == {first[1]["playtest"], first[0]["playtest"].replace(".p", "-2.p")}


async def test_explorations_side_by_side_share_one_finding(workshop):
    found = []

    async def explore(seed):
        reply = await agent.json("game_explore", invariants=["x < 30"], **ONE | {"seed": seed})
        found.extend(reply["findings"])

    async with connect(workshop.with_game(Runner)) as agent, trio.open_nursery() as nursery:
        for seed in range(3):
            nursery.start_soon(explore, seed)
    assert sorted(each.get("known", False) for each in found) == [False, True, True]
    assert len(workshop.saved()) == 1


async def test_with_nothing_found_it_says_what_it_covered_and_quitting_is_no_bug(workshop):
    async with connect(workshop.with_game(Buttons)) as agent:
        reply = await agent.json("game_explore", seconds=1, goal="last == 'z'", seed=1)
    assert (reply["findings"], reply["goal_reached"], reply.get("flaky")) == ([], False, None)
    covered = reply["covered"]
    assert (covered["states"], covered["actions"], covered["varied"]) == (3, ["a", "b", "q"], ["last"])
    assert covered["frames"] > 0 < covered["runs"]
    assert workshop.saved() == []


async def test_a_path_that_appears_later_gets_the_right_guard_and_one_that_never_does_is_named(workshop):
    async with connect(workshop.with_game(Buttons)) as agent:
        assert (
            "write: not exists(boss.hp) or" in (await agent.error("game_explore", invariants=["boss.hp > 0"]))["next"]
        )
        assert "write: exists(boss.hp) and" in (await agent.error("game_explore", goal="boss.hp == 0"))["next"]
        reply = await agent.json("game_explore", seconds=0.2, invariants=["not exists(lats) or last != 'a'"])
    assert reply["notes"][-1] == "No run had lats, so nothing about that was checked."


async def test_a_finding_counts_the_frames_that_its_replay_takes(workshop):
    class Thrice(Game):
        inputs = ("a",)

        def load(self):
            return {"presses": 0}

        def key_down(self, key):
            self.state["presses"] += 1

    async with connect(workshop.with_game(Thrice)) as agent:
        (finding,) = (await agent.json("game_explore", invariants=["presses < 3"], **ONE))["findings"]
        assert finding["frames"] == (await agent.error("game_replay", path=finding["playtest"]))["frame"] == 5


async def test_a_fault_that_does_not_repeat_is_flaky_and_is_not_saved(workshop):
    runs = itertools.count()

    class Fickle(Buttons):
        inputs = ("a",)

        def load(self):
            self.cursed = next(runs) % 4 != 3
            return super().load()

        def key_down(self, key):
            if self.cursed:
                raise ValueError("a race")

    async with connect(workshop.with_game(Fickle)) as agent:
        reply = await agent.json("game_explore", seconds=1)
    assert (reply["findings"], [each["kind"] for each in reply["flaky"]]) == ([], ["error"])
    assert workshop.saved() == []


async def test_a_game_that_hides_its_state_is_steered_by_its_screen_without_restart(workshop):
    class Hidden(Lock):
        code = Lock.code[:14]
        withheld_capabilities = ("state", "restart")

        def screen(self):
            return "*" * self.state["pins"]

    async with connect(workshop.with_game(Hidden)) as agent:
        (finding,) = (await agent.json("game_explore", **ONE))["findings"]
    assert finding["steps"] == 14


async def test_it_clicks_unless_it_is_given_actions(workshop):
    class Panel(Buttons):
        size = (400, 300)

        def click(self, button):
            self.state["armed"] = self.state.get("armed") or (self.pointer[0] > 360 and self.pointer[1] < 40)

        @command
        def cheat(self, word):
            self.state["last"] = word

    async with connect(workshop.with_game(Panel)) as agent:
        (clicked,) = (await agent.json("game_explore", goal="exists(armed) and armed", **ONE))["findings"]
        cheat = {"call": "cheat", "args": {"word": "xyzzy"}}
        for spelling in (cheat, json.dumps(cheat)):
            reply = await agent.json("game_explore", actions=["KeyA", spelling], invariants=["len(last) < 2"], **ONE)
            assert workshop.read(reply["findings"][0]["playtest"])["steps"] == [cheat]
            assert reply["covered"]["actions"][0] == "a"
    assert [*workshop.read(clicked["playtest"])["steps"][0]] == ["click"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"actions": ["left", "rihgt"]}, "bad-step", "actions[1]"),
        ({"actions": [{"hold": "left"}]}, "bad-step", "actions[0]: hold needs frames"),
        ({"actions": [{"expect": "x > 0"}]}, "bad-step", "actions[0]: a check is no action"),
        ({"actions": ['{"hold": ']}, "bad-step", "is not a step"),
        ({"invariants": ["xx >= 0"]}, "no-path", "At launch: xx names nothing"),
        ({"invariants": ["exists(boss) and boss.hp > 0"]}, "invariant-broken", "At launch"),
        ({"goal": "won"}, "no-path", "won names nothing (won)"),
        ({"goal": "x >"}, "bad-condition", "x >"),
        ({"seconds": 0}, "bad-argument", "seconds"),
    ],
)
async def test_a_mistake_in_the_arguments_is_an_error_and_no_finding(workshop, arguments, code, words):
    async with connect(workshop.with_game(Runner)) as agent:
        error = await agent.error("game_explore", **arguments)
    assert error["code"] == code
    assert words in error["message"]
    assert workshop.saved() == []


@pytest.mark.parametrize("how", ["crash", "hang"])
async def test_a_crash_and_a_hang_are_found_and_shrunk(workshop, monkeypatch, how):
    monkeypatch.setattr(sandbox, "SUSPICION", 1)
    monkeypatch.setattr(findings, "BUDGET", 1)
    monkeypatch.setattr(findings, "REPEATS", 1)
    async with connect(workshop.with_process(how)) as agent:
        (finding,) = (await agent.json("game_explore", actions=[{"press": "a"}, {"press": "b"}], **ONE))["findings"]
    assert finding["kind"] == how
    assert workshop.read(finding["playtest"])["steps"] == [{"press": "a"}, {"press": "b"}]


async def test_a_process_that_exits_cleanly_is_no_bug(workshop):
    async with connect(workshop.with_process("quit")) as agent:
        reply = await agent.json("game_explore", seconds=1, seed=1)
    assert (reply["findings"], reply.get("flaky")) == ([], None)
    assert reply["covered"]["runs"] > 0


def games_in(folder):
    return [each for each in psutil.process_iter(["cmdline"]) if str(folder) in (each.info["cmdline"] or ())]


async def eventually(condition):
    with trio.fail_after(30):
        while not condition():
            await trio.sleep(0.02)


@pytest.mark.parametrize("end", ["cancel", "kill"])
async def test_an_exploration_that_is_ended_keeps_what_it_confirmed_and_leaves_no_process(workshop, end):
    folder = workshop.with_process("stall", workshop.folder)
    config = folder / "playbridge.toml"
    config.write_text(config.read_text().replace('engine = "toy"', 'engine = "fake"'))
    async with connect(folder) as agent:
        async with trio.open_nursery() as nursery:
            if end == "cancel":
                nursery.start_soon(partial(agent.call, "game_explore", **ONE))
            else:
                process = await nursery.start(
                    partial(trio.run_process, [*PLAYBRIDGE, "explore"], cwd=folder, check=False)
                )
            await eventually(lambda: workshop.saved() and games_in(folder))
            process.kill() if end == "kill" else nursery.cancel_scope.cancel()
        await eventually(lambda: not games_in(folder))
    (path,) = workshop.saved()
    assert "trapped" in workshop.read(path)["note"]
    assert workshop.read(path)["steps"][-1].get("press", "b") == "b"


def test_the_command_exits_by_what_it_found(tmp_path):
    def explore(*arguments):
        argv = [*PLAYBRIDGE, "explore", "--seed", "1", "--stop-after", "1", *arguments]
        return subprocess.run(argv, cwd=write_config(tmp_path, cave={"engine": "fake"}), capture_output=True, text=True)

    found = explore("--invariant", "depth == 0")
    assert found.returncode == 1
    assert found.stdout.startswith("invariant: depth == 0 is false: depth is 1\n  playtests/invariant-")
    reached = explore("--goal", "depth == 1", "--json")
    assert (reached.returncode, json.loads(reached.stdout)["goal_reached"]) == (0, True)
    misspelt = explore("--invariant", "dept == 0")
    assert (misspelt.returncode, "Did you mean depth?" in misspelt.stderr) == (2, True)


LOVE = """
local presses = 0
function love.keypressed(key)
  love.filesystem.write("progress", "lost")
  presses = key == "x" and presses + 1 or key == "z" and 0 or presses
end
function love.update() if presses == 3 then error("three in a row") end end
"""
PAGE = """<script>
let presses = 0;
addEventListener("keydown", ({ code }) => (presses = code === "KeyX" ? presses + 1 : code === "KeyZ" ? 0 : presses));
(function frame() { if (presses === 3) throw new Error("three in a row"); requestAnimationFrame(frame); })();
</script>"""


@pytest.mark.parametrize(("program", "name", "source"), [("love", "main.lua", LOVE), ("chromium", "index.html", PAGE)])
async def test_real_engines(tmp_path, monkeypatch, program, name, source):
    need_program(program, f"/usr/games/{program}")
    monkeypatch.setattr("playbridge.tools.server.jobs.PATIENCE", 170)  # a busy machine would make it a job
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "saves"))
    (folder := tmp_path / "game").mkdir()
    (folder / name).write_text(source)
    async with connect(folder) as agent:
        (finding,) = (await agent.json("game_explore", **ONE))["findings"]
        assert (finding["kind"], finding["steps"]) == ("error", 3)
        assert "three in a row" in (await agent.error("game_replay", path=finding["playtest"]))["message"]
    assert not list(tmp_path.rglob("progress"))
