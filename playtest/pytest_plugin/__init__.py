"""The pytest plugin. Every pytest run loads it wherever playbridge is installed, so it imports the rest only on use."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..filenames import is_playtest
from . import deferred

_RUNNER = pytest.StashKey["deferred.Runner"]()
_MAX_SEEDS = 10_000


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("playbridge")
    for name, metavar, summary in (
        ("project", "DIR", "the game's folder (default: rootdir)"),
        ("seeds", "FIRST-LAST", "the values of the playbridge_seed fixture (default: 1-4)"),
    ):
        group.addoption(f"--playbridge-{name}", metavar=metavar, help=summary)
        parser.addini(f"playbridge_{name}", summary)


def _runner(config: pytest.Config) -> deferred.Runner:
    if _RUNNER not in config.stash:
        option, ini = config.getoption("playbridge_project"), config.getini("playbridge_project")
        folder = config.invocation_params.dir / option if option else config.rootpath / ini
        config.stash[_RUNNER] = deferred.Runner(deferred.Project(folder), chosen=bool(option or ini))
    return config.stash[_RUNNER]


class PlaytestItem(pytest.Item):
    # pytest-trio reads this of every item.
    obj = None

    def runtest(self) -> None:
        result = _runner(self.config).run(self.path)
        self.user_properties.append(("verdict", result.outcome))
        if result.held_back:
            self.add_report_section("call", "playbridge", "\n".join(map(deferred.printable, result.held_back)))
        if result.failure:
            text = "\n".join(map(deferred.printable, result.explanation))
            pytest.fail(f"{result.outcome}: {text}" if result.outcome in ("changed", "stale") else text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


class PlaytestFile(pytest.File):
    """The file is read when it runs, so that a broken one fails alone and does not stop the collection."""

    def collect(self) -> Iterator[pytest.Item]:
        yield PlaytestItem.from_parent(self, name="replay")  # pyright: ignore[reportUnknownMemberType]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return PlaytestFile.from_parent(parent, path=file_path) if is_playtest(file_path) else None  # pyright: ignore[reportUnknownMemberType]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test for each seed, which pytest-xdist then spreads like any others."""
    if "playbridge_seed" in metafunc.fixturenames:
        given = metafunc.config.getoption("playbridge_seeds") or metafunc.config.getini("playbridge_seeds") or "1-4"
        match = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", given)
        seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(seeds) <= _MAX_SEEDS:
            pytest.fail(
                f"playbridge seeds: {given!r} is not a seed, or a range of up to {_MAX_SEEDS:,} like 1-20.", False
            )
        metafunc.parametrize("playbridge_seed", seeds, ids="seed{}".format)


@pytest.fixture
def playbridge_game(request: pytest.FixtureRequest) -> Iterator[Any]:
    """Launches, plays and explores the project's game. What it launches is this test's alone, and ends with it."""

    with deferred.open_player(_runner(request.config)) as player:
        yield player


@pytest.fixture
def game(request: pytest.FixtureRequest) -> Any:
    """`playbridge_game`, unless the project or another plugin has a fixture of this name."""
    try:
        return request.getfixturevalue("game")
    except pytest.FixtureLookupError as error:
        if error.argname != "game":
            raise
    return request.getfixturevalue("playbridge_game")
