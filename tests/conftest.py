import sys
import traceback
from pathlib import Path

import pytest
import trio
from hypothesis import settings

pytest.register_assert_rewrite("support")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keeps each test's owner files and stores apart from other tests' and from the user's."""
    monkeypatch.setenv("PLAYBRIDGE_HOME", str(tmp_path_factory.mktemp("home")))


ROOT = Path(__file__).parent.parent
TREE_WORK = {"os.walk", "pathlib.Path.glob", "pathlib.Path.rglob", "shutil.copytree", "shutil.rmtree"}
blocking_calls = []


def note_tree_work(event, _):
    if event in TREE_WORK and trio.lowlevel.in_trio_task():
        places = [Path(frame.filename) for frame in traceback.extract_stack()[:-1]]
        ours = [path for path in places if path.is_relative_to(ROOT) and ".venv" not in path.parts]
        if ours and not any(path.is_relative_to(ROOT / "tests") for path in ours):
            blocking_calls.append(f"{event} in {ours[-1]}")


sys.addaudithook(note_tree_work)


@pytest.fixture(autouse=True)
def no_tree_work_on_the_event_loop():
    """A folder may be vast, and every game's calls would wait for it."""
    blocking_calls.clear()
    yield
    assert blocking_calls == []


@pytest.fixture
def clock(mock_clock):
    """Runs at the real rate, since sockets and processes do, and lets a test `jump` over a timeout."""
    mock_clock.rate = 1
    return mock_clock
