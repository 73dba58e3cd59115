"""Every error ends a play, and slowness is no error."""

import sys

import pytest
import trio
from playbridge.bridge import launcher
from playbridge.fakes import Game, tcp_game
from support import Background, connect, eventually, write_config

SLOW = """
import os, pathlib, time, trio
from playbridge.fakes import Game, serve_tcp

class Slow(Game):
    def key_down(self, key):
        pathlib.Path("began").touch()
        while not os.path.exists("enough"):
            key == "b" or time.sleep(0.1)

trio.run(lambda: serve_tcp(Slow(), int(os.environ["PLAYBRIDGE_PORT"]), paused=True))
"""


class Logging(Game):
    def load(self):
        self.print("no level file", "error")
        return {"hp": 3}

    def key_down(self, key):
        self.state["hp"] -= 1
        self.print(f"no sound for {key}", "error")


async def test_a_logged_error_ends_a_play_unless_the_config_names_it(tmp_path):
    async with tcp_game(Logging(), paused=True) as fake:
        (tmp_path / "playbridge.toml").write_text(f'engine = "fake"\nport = {fake.port}\nexpected_errors = ["for a"]')
        async with connect(tmp_path) as agent:
            assert "no level file" in (await agent.error("game_play", steps=[{"wait": 5}]))["message"]
            failed = await agent.failure("game_play", steps=[{"press": "a"}, {"press": "b"}, {"wait": 9}])
            assert (failed["error"]["code"], failed["error"]["step"], failed["frame"]) == ("game-error", 1, 3)
            assert (await agent.json("game_play", steps=[{"wait": 1}]))["frame"] == 4


async def test_a_games_keys_beside_a_list_of_games_are_refused(tmp_path):
    (tmp_path / "playbridge.toml").write_text('url = "http://localhost:5173"\n[games.cave]\nengine = "fake"')
    async with connect(tmp_path) as agent:
        assert "url stands at the top" in (await agent.error("game_launch"))["message"]


async def test_frames_that_go_on_slowly_outlast_the_deadline(tmp_path, clock):
    class Crawling(Game):
        def update(self):
            if self.frame % 10 == 0:
                clock.jump(5)

    async with (
        tcp_game(Crawling(), fps=40) as fake,
        connect(write_config(tmp_path, game={"engine": "fake", "port": fake.port})) as agent,
    ):
        await agent.json("game_play", paused=True)
        began = trio.current_time()
        await agent.json("game_play", steps=[{"wait": 45}], paused=False)
        assert trio.current_time() - began > 8 + 45 / 5


@pytest.mark.parametrize(("key", "allowance", "outcome"), [("b", 20, None), ("b", 0, "timeout"), ("a", 20, "timeout")])
async def test_a_silent_game_is_hung_once_it_idles_or_has_used_its_time(
    tmp_path, clock, nursery, monkeypatch, key, allowance, outcome
):
    monkeypatch.setattr(launcher, "SLOW_FRAME", allowance)
    samples, sample = [], launcher.activity_of
    monkeypatch.setattr(launcher, "activity_of", lambda pid: samples.append(pid) or sample(pid))
    async with connect(write_config(tmp_path, game={"engine": "tcp", "run": [sys.executable, "-c", SLOW]})) as agent:
        await agent.json("game_launch")
        call = Background(nursery, (agent.error if outcome else agent.json)("game_play", steps=[{"press": key}]))
        await eventually((tmp_path / "began").exists)
        clock.jump(9)
        if not outcome:
            await eventually(lambda: len(samples) > 4)
            (tmp_path / "enough").touch()
        assert (await call).get("code") == outcome


async def test_exploring_a_game_that_fails_at_launch_ends_there(tmp_path):
    source = SLOW.replace(
        "class Slow(Game):", 'class Slow(Game):\n    def load(self): return self.print("no level", "error") or {}'
    )
    async with connect(write_config(tmp_path, game={"engine": "tcp", "run": [sys.executable, "-c", source]})) as agent:
        found = await agent.json("game_explore", actions=[{"wait": 1}], seconds=600, seed=1)
    assert [(each["message"], each["steps"]) for each in found["findings"]] == [("no level", 0)]
    assert "fails with no input" in found["notes"][0]
