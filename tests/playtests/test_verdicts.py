"""The four verdicts, from play to exit code."""

import json
from xml.etree import ElementTree

import pytest
import trio
from playbridge.cli.main import main
from playbridge.clients.python import play
from playbridge.fakes import Game
from playbridge.fakes.picture import Canvas
from playbridge.playtest import file
from playbridge.protocol.errors import Failure
from support import connect


def edited(rules, **changes):
    return type("Edited", (rules,), changes)


class Jumper(Game):
    inputs = ("space",)
    size = (64, 64)
    power, visible = 10, True

    def load(self):
        return {"y": 0, "vy": 0, "won": False, "power": self.power}

    def key_down(self, key):
        self.state["vy"] = self.state["power"]

    def update(self):
        state = self.state
        state["y"], state["vy"] = (
            (state["y"] + state["vy"], state["vy"] - 1) if state["y"] + state["vy"] > 0 else (0, 0)
        )
        state["won"] |= state["y"] > 9

    def screenshot(self):
        canvas = Canvas(self.size)
        if self.visible:
            canvas.draw.rectangle((30, 30, 32, 32), "white")
        return canvas.png()


class Shop(Game):
    """`right` walks to a shop, where `b` buys whatever the purse holds."""

    inputs = ("right", "b", "return")
    distance, name, title, fixed, throws = 2, "player", False, False, False

    def load(self):
        return {self.name: {"gold": 5, "x": 0}, "started": not self.title}

    def key_down(self, key):
        player = self.state[self.name]
        if not self.state["started"]:
            self.state["started"] = key == "return"
        elif key == "right":
            player["x"] += self.stride
        elif key == "b" and player["x"] >= self.distance and not self.fixed:
            if self.throws:
                raise ValueError("no change in the till")
            player["gold"] -= 8

    stride = 1


async def record(agent, steps, **options):
    await agent.json("game_stop")
    await agent.json("game_launch", seed=5)
    for step in steps:
        await agent.call("game_play", steps=[step])
    return await agent.call("game_record", name="run", replace=True, **options)


async def verdict(agent, path="run"):
    return json.loads((await agent.call("game_replay", path=path)).content[0].text)["verdict"]


async def command(workshop, *arguments):
    return await trio.to_thread.run_sync(main, [*map(str, arguments), "--project", str(workshop.folder)])


async def test_update_accepts_a_change_and_never_a_failure(workshop, capsys):
    async with connect(workshop.with_game(Jumper)) as agent:
        # The jump is over by the end of the wait, so only its middle tells of the power.
        await record(agent, [{"down": "space"}, {"wait": 60}, {"expect": "won"}])
        (path,) = workshop.saved()
        workshop.rules = edited(Jumper, power=11)
        reply = await agent.failure("game_replay", path="run")
    assert (reply["verdict"], reply["error"]["code"], reply["frame"]) == ("changed", "diverged", 60)
    assert (reply["error"]["step"], reply["error"]["frame"]) == (0, 0)
    assert await command(workshop, "test", "--junit", workshop.folder / "r.xml") == 1
    assert ElementTree.parse(workshop.folder / "r.xml").find("*/testcase").get("status") == "changed"
    assert await command(workshop, "report", "run", "-o", workshop.folder / "r.html") == 0
    assert [await command(workshop, "test", *flags) for flags in (["--update"], [])] == [0, 0]
    accepted, workshop.rules = path.read_bytes(), edited(Jumper, power=2)
    assert await command(workshop, "test", "--update") == 1
    assert path.read_bytes() == accepted
    labels = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:1].isupper()]
    assert [label for label in labels if label.isupper() or ":" in label] == [
        "CHANGED",
        "Changed:",
        "UPDATED",
        "PASS",
        "FAIL",
    ]


async def test_what_moves_only_in_the_middle_of_a_step_is_followed(workshop):
    class Hopper(Jumper):
        def key_down(self, key):
            self.wants = True

        def update(self):
            if vars(self).pop("wants", False):
                super().key_down("space")
            super().update()

    async with connect(workshop.with_game(Hopper)) as agent:
        for steps in ([{"hold": "space", "frames": 60}], [{"down": "space"}, {"until": "won and y == 0 and vy == 0"}]):
            workshop.rules = Hopper
            await record(agent, steps)
            assert await verdict(agent) == "passed"
            workshop.rules = edited(Hopper, power=11)
            assert (await agent.error("game_replay", path="run"))["frame"] == 5


async def test_a_false_check_is_kept_unless_it_is_dropped_or_a_slip(workshop):
    steps = [{"press": "right"}, {"expect": "player.glod > 0"}, {"press": "right"}, {"press": "b"}]
    steps += [{"expect": "player.gold >= 0"}, {"press": "right"}]
    async with connect(workshop.with_game(Shop)) as agent:
        reply = json.loads((await record(agent, steps)).content[0].text)
        assert reply["failed_checks_kept"] == ['steps[3] {"expect":"player.gold >= 0"}']
        assert '"drop"' in reply["next"]
        await agent.json("game_record", name="asked", failed_checks="drop")
        assert [await verdict(agent), await verdict(agent, "asked")] == ["failed", "passed"]
        workshop.rules = edited(Shop, fixed=True)
        assert await verdict(agent) == "passed"
        workshop.rules = edited(Shop, title=True)
        assert await verdict(agent) == "stale"


@pytest.mark.parametrize("throws", [False, True])
@pytest.mark.parametrize("distance", [0, 2])
async def test_a_finding_passes_when_fixed_and_is_stale_when_only_out_of_reach(workshop, throws, distance):
    rules = edited(Shop, throws=throws, distance=distance)
    async with connect(workshop.with_game(rules)) as agent:
        guarded = ["not exists(player) or player.gold >= 0"]
        (finding,) = (await agent.json("game_explore", invariants=guarded, seed=1, stop_after=1))["findings"]
        (path,) = workshop.saved()
        cases = [({}, "failed"), ({"fixed": True}, "passed"), ({"title": True}, "stale")]
        cases += [({"name": "hero"}, "failed" if throws else "stale")]
        cases += [({"stride": 0.5}, "stale")] * bool(distance) + [({"fixed": True, "name": "hero"}, "passed")] * throws
        for changes, expected in cases:
            workshop.rules = edited(rules, **changes)
            assert await verdict(agent, finding["playtest"]) == expected, changes
        old = workshop.read(path) | {"version": 1}
        del old["failed_at"]
        workshop.write("old", **old)
        for changes, expected in cases[:4]:
            workshop.rules = edited(rules, **changes)
            assert await verdict(agent, "old") == expected, changes
    before, workshop.rules = path.read_bytes(), edited(rules, title=True)
    assert await command(workshop, "test", path, "--update") == 1
    assert path.read_bytes() == before


async def test_a_finding_that_cannot_be_written_is_in_the_reply(workshop, monkeypatch):
    def refuse(path, data):
        raise Failure("cannot-write", "The disk is full.")

    monkeypatch.setattr(file, "write_atomic", refuse)
    async with connect(workshop.with_game(edited(Shop, throws=True))) as agent:
        (finding,) = (await agent.json("game_explore", seed=1, stop_after=1))["findings"]
        assert finding["not_saved"] == "The disk is full."
        workshop.write("by-hand", **finding["contents"])
        assert "no change in the till" in (await agent.error("game_replay", path="by-hand"))["message"]


async def test_pictures_are_kept_and_compared(workshop):
    async with connect(workshop.with_game(Jumper)) as agent:
        await record(agent, [{"picture": "Hero"}, {"wait": 1}, {"picture": "hero"}])
        kept = sorted((workshop.folder / "playtests/run.pictures").iterdir())
        assert [path.name for path in kept] == ["hero.png", "hero~2.png"]
        assert await verdict(agent) == "passed"
        workshop.rules = edited(Jumper, visible=False)
        assert "9 pixels differ" in (await agent.error("game_replay", path="run"))["message"]
        hand = workshop.write("hand", steps=[{"picture": "empty"}])
        written = hand.read_bytes()
        assert "no picture has been kept" in (await agent.error("game_replay", path="hand"))["message"]
    assert [await command(workshop, "test", *flags) for flags in (["--update"], [])] == [0, 0]
    assert hand.read_bytes() == written


async def test_a_recording_of_nothing_is_refused(workshop):
    async with connect(workshop.with_game(edited(Jumper, key_down=lambda self, key: None))) as agent:
        assert "nothing-to-compare" in (await record(agent, [{"press": "space"}])).content[0].text
    assert workshop.saved() == []


async def test_a_large_map_is_followed_to_its_far_corner(workshop):
    class Digger(Game):
        inputs, corner = ("d",), 139

        def load(self):
            return {"map": [[0] * 140 for _ in range(140)], "z": {"y": {"digs": 0}}}

        def key_down(self, key):
            self.state["z"]["y"]["digs"] += 1
            self.state["map"][139][self.corner] = 1

    async with connect(workshop.with_game(Digger)) as agent:
        await record(agent, [{"press": "d"}])
        assert workshop.saved()[0].stat().st_size < 1000
        workshop.rules = edited(Digger, corner=138)
        assert (await agent.error("game_replay", path="run"))["path"] == "map[*][*]"


async def test_an_error_that_an_older_client_only_logs_fails_the_run(workshop, monkeypatch):
    run = play.Play.__init__

    def heedless(self, adapter, controls, query):
        run(self, adapter, controls, query | {"expected_errors": [""]})

    monkeypatch.setattr(play.Play, "__init__", heedless)
    workshop.write("run", steps=[{"wait": 1}, {"press": "space"}])
    noisy = edited(Jumper, key_down=lambda self, key: self.print("no such sound", "error"))
    async with connect(workshop.with_game(noisy)) as agent:
        error = await agent.error("game_replay", path="run")
    assert (error["code"], error["step"]) == ("game-error", 1)


async def test_linked_folders_are_searched_once_and_a_broken_link_is_an_error(workshop):
    workshop.with_game(Jumper)
    folder = workshop.write("good", steps=[]).parent
    (more := workshop.folder / "more").mkdir()
    (folder / "shared").symlink_to(more)
    (more / "loop").symlink_to(folder)
    assert await command(workshop, "test") == 0
    workshop.write("bad", steps=[{"expect": "won"}]).rename(more / "bad.playtest.json")
    assert await command(workshop, "test") == 1
    more.rename(workshop.folder / "moved")
    assert await command(workshop, "test") == 2
