"""The plugin, in real pytest runs of small projects."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playbridge.playtest.pytest_plugin.player import open_player
from playbridge.playtest.runner import Runner
from playbridge.playtest.session.project import Project
from playbridge.protocol.errors import Failure
from report.projects import GOLD, TO_DEBT, playtest, roguelike

DOCS = Path(__file__).parents[2] / "docs/testing.md"
TRIO_MODE = ("-p", "pytest_trio.plugin", "-o", "trio_mode=true")


def run_pytest(folder, *arguments):
    """What each test that ran has to say: nothing, if it passed."""
    plugins = ["-p", "playbridge.playtest.pytest_plugin.__init__", "-p", "no:cacheprovider"]
    argv = [sys.executable, "-m", "pytest", *arguments, *plugins, "--junit-xml=results.xml"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(argv, cwd=folder, env=env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True)
    assert done.returncode in (0, 1), done.stdout.decode() + done.stderr.decode()
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    return {f"{case.get('classname')}.{case.get('name')}": "".join(case.itertext()) for case in cases}


def test_playtests_and_the_manuals_tests_run_on_two_workers(tmp_path):
    playtest(roguelike(tmp_path), "start", [{"press": "return"}, {"expect": "depth == 1"}])
    playtest(tmp_path, "debt", TO_DEBT, invariants=[GOLD])
    playtest(tmp_path, "broken", [{"jump": 1}])
    examples = re.findall(r"```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "test_game.py").write_text("\n".join(examples), encoding="utf-8")
    said = run_pytest(tmp_path, "-p", "xdist.plugin", "-n2", "--playbridge-seeds=1-2", *TRIO_MODE)
    assert "player.gold = -3" in said.pop("playtests.debt.playtest.json.replay")
    assert "steps[0]" in said.pop("playtests.broken.playtest.json.replay")
    for seed in (1, 2):
        text = said.pop(f"test_game.test_gold_is_never_negative[seed{seed}]")
        assert (tmp_path / re.search(r"invariant: .* \((playtests/.*)\)", text)[1]).is_file()
    assert said == {"playtests.start.playtest.json.replay": "", "test_game.test_the_first_coin": ""}


def test_it_leaves_other_projects_alone(tmp_path):
    fixture = "import pytest\n@pytest.fixture\ndef game(): return {!r}\n"
    check = "def test_it(game): assert game == {!r}\n"
    (tmp_path / "chess.py").write_text(fixture.format("a plugin's"))
    (tmp_path / "test_plugins.py").write_text(check.format("a plugin's"))
    (tmp_path / "own").mkdir()
    (tmp_path / "own/conftest.py").write_text(fixture.format("its own"))
    (tmp_path / "own/test_own.py").write_text(check.format("its own"))
    light = "import sys\ndef test_it(): assert not {'trio', 'msgspec', 'anyio', 'mcp'} & sys.modules.keys()"
    (tmp_path / "test_weight.py").write_text(light)
    assert [*run_pytest(tmp_path, "-p", "chess").values()] == ["", "", ""]


@pytest.fixture
def player(tmp_path):
    with open_player(Runner(Project(roguelike(tmp_path)), chosen=False)) as player:
        yield player


def test_each_launch_is_fresh_and_follows_its_seed(player):
    def enemies(seed):
        player.launch(seed=seed)
        assert player.play({"press": "return"}) == 1
        return player.look("enemies")

    assert enemies(1) == enemies(1) != enemies(2)
    assert player.screen().startswith("floor 1")
    assert player.screenshot().width == 352


def test_failures_name_their_cause(player):
    with pytest.raises(Failure, match=r"game\.launch"):
        player.look()
    with pytest.raises(Failure, match="no game 'cave'"):
        player.launch("cave")
    player.launch()
    with pytest.raises(Failure, match="Did you mean gold"):
        player.look("player.gol")
    with pytest.raises(Failure, match=r"steps\[1\]"):
        player.play({"press": "return"}, {"jump": 1})
    with pytest.raises(Failure, match=r"player\.gold = -3") as raised:
        player.play(*TO_DEBT, invariants=GOLD)
    assert (raised.value.code, player.look("player.gold")) == ("invariant-broken", -3)


def test_a_missed_goal_fails_unless_unchecked(player):
    options = {"goal": "depth == 9", "actions": ["space", {"wait": 2}], "seconds": 0.1}
    assert player.explore(check=False, **options).goal_reached is False
    with pytest.raises(pytest.fail.Exception, match="goal was not reached"):
        player.explore(**options)
