"""What `playbridge report` puts in a page."""

import pytest
from playbridge.playtest.report import shots
from playbridge.playtest.report.story import LAST_SCENES, MAX_SCENES
from report.projects import GOLD, TO_DEBT, command, own_game, playtest, roguelike, story_in


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(roguelike(tmp_path))


def report(folder, steps, *options, **fields):
    playtest(folder, "run", steps, **fields)
    assert command("report", "run", *options) == 0
    return story_in(folder / "run.report.html")


def opened(story):
    return {plot["path"]: plot["values"] for plot in story["plots"] if plot["open"]}


def test_a_finding_is_told_up_to_its_failure(tmp_path, capsys):
    story = report(tmp_path, [*TO_DEBT, {"wait": 5}], invariants=[GOLD])
    assert capsys.readouterr().out.startswith("Failed: steps[5]")
    assert (story["steps_run"], story["steps"], story["failure"]["facts"]) == (6, 7, ["player.gold = -3"])
    assert [scene["frame"] for scene in story["scenes"]] == [*range(7)]
    last = story["scenes"][-1]
    assert ["player.gold", "5", "-3"] in last["changes"]
    assert ["player.bag[1]", None, '"potion"'] in last["changes"]
    assert [line["text"] for line in last["logs"]] == ["You buy a potion for 8 gold."]
    assert "gold -3" in last["shot"]["screen"]
    assert next(iter(opened(story).items())) == ("player.gold", [5, 5, 10, 10, 10, 5, -3])


def test_chosen_plots_are_the_open_ones(tmp_path):
    story = report(tmp_path, TO_DEBT, "--plot", "len(player.bag)", "--plot", "enemies[0].hp", "--plot", "player.hp")
    plots = opened(story)
    assert story["failure"] is None
    assert [*plots] == ["len(player.bag)", "enemies[0].hp", "player.hp"]
    assert (plots["len(player.bag)"], plots["player.hp"]) == ([0, 0, 0, 0, 0, 1, 2], [10] * 7)
    assert [value is None for value in plots["enemies[0].hp"]] == [True] + [False] * 6


@pytest.mark.parametrize(
    ("path", "words"), [("player.gol", "Did you mean player.gold"), ("mode", "never a number"), ("a b", "not a path")]
)
def test_a_plot_of_no_number_is_refused(tmp_path, capsys, path, words):
    assert command("report", playtest(tmp_path, "run", TO_DEBT), "--plot", path, "-o", "page.html") == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()


def test_only_a_report_is_replaced(tmp_path):
    path = playtest(tmp_path, "run", [])
    (tmp_path / "index.html").write_text("<!doctype html>a game")
    assert [command("report", path, "-o", name) for name in ("index.html", "playtests", "a", "a")] == [2, 2, 0, 0]
    assert (tmp_path / "index.html").read_text() == "<!doctype html>a game"


def test_a_crash_leaves_its_output_and_claims_no_state(tmp_path):
    story = report(own_game(tmp_path, "Parrot"), [{"call": "say", "args": {"text": "n"}}, {"call": "die"}])
    assert (story["failure"]["code"], story["output"]) == ("game-exited", ["last words"])
    assert story["scenes"][-1]["state"] == "unread"
    assert "shot" not in story["scenes"][-1]
    assert opened(story) == {"n": [None, 1, None]}


def test_a_long_run_keeps_its_end_and_an_even_spread(tmp_path, monkeypatch):
    monkeypatch.setattr(shots, "MAX_SHOTS", 8)
    story = report(tmp_path, [{"press": "return"}, *[{"press": "space"}] * 1100], "--plot", "turns")
    steps = [scene["step"] for scene in story["scenes"]]
    assert MAX_SCENES / 2 < len(steps) <= MAX_SCENES
    assert steps[:3] == [None, 1, 3]
    assert steps[-LAST_SCENES:] == [*range(1101 - LAST_SCENES, 1101)]
    assert opened(story)["turns"] == [0, *steps[1:]]
    assert [scene["step"] for scene in story["scenes"] if "shot" in scene] == [None, 255, 511, 767, 1023, 1100]
    assert story["scenes"][1]["logs"][0]["text"] == "You reach floor 1."


def test_pictures_fit_their_budget_and_a_plot_reaches_beyond_the_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(shots, "PICTURES_BYTES", 30_000)
    story = report(own_game(tmp_path, "Static"), [{"wait": 2}] * 4, "--plot", "z.score")
    assert len(story["pictures"]) == 5
    assert sum(map(len, story["pictures"])) < 30_000 * 4 / 3 + 200
    assert opened(story) == {"z.score": [0, 2, 4, 6, 8]}
    assert story["scenes"][-1]["state"] == "partial"
