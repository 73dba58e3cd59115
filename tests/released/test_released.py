"""Each folder here holds what that release stored, made by its own tools. All of it must open whole."""

import json
import shutil
from pathlib import Path

import pytest
from playbridge.bridge.sharing.claims import user_home
from support import connect, need_program
from web.browser import need_browser

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/playbridge.toml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def project(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "project")


async def test_the_config_names_the_same_games_and_toolsets(project):
    async with connect(project, None) as agent:
        games = (await agent.json("game_status"))["games"]
        assert {game["name"]: game["engine"] for game in games} == {
            "love": "love",
            "canvas": "web",
            "roguelike": "fake",
        }
        assert {"game_play", "createGame"} <= agent.hub.tools.keys()


@pytest.mark.parametrize("name", ["love", "canvas", "roguelike"])
async def test_a_recording_passes_and_still_notices_a_change(project, name):
    {"love": lambda: need_program("love"), "canvas": need_browser}.get(name, str)()
    path = project / "playtests" / f"{name}.playtest.json"
    async with connect(project) as agent:
        assert (await agent.json("game_replay", path=name))["passed"]
        playtest = json.loads(path.read_bytes())
        state = playtest["checkpoints"][-1]["state"]
        state[next(key for key, value in state.items() if type(value) in (int, float))] += 7
        path.write_text(json.dumps(playtest))
        assert (await agent.error("game_replay", path=name))["code"] == "diverged"


async def test_a_finding_still_fails(project):
    async with connect(project) as agent:
        assert (await agent.error("game_replay", path="invariant-b35374"))["code"] == "invariant-broken"


async def test_an_rpg_reads_as_it_did(project):
    shutil.copy(project / "rpg.sqlite3", user_home())
    stored = json.loads((project / "rpg.json").read_bytes())
    async with connect(project, ["rpg"]) as agent:
        assert await agent.json("getGame", gameId=stored["gameId"]) == stored
