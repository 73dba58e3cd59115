import json
import sys
from pathlib import Path

import pytest
from playbridge.engines.base import engines
from playbridge.engines.fake import FakeRoguelike
from playbridge.fakes import serve_tcp
from playbridge.playtest import record
from support import write_config


class Workshop:
    """A project with one game, whose rules a test may swap between launches, as an edit to its code would."""

    def __init__(self, folder):
        self.folder = folder
        self.rules = None

    def with_game(self, rules):
        self.rules = rules
        return write_config(self.folder, toy={"engine": "toy"})

    def with_process(self, *arguments):
        argv = [sys.executable, str(Path(__file__).parent / "process_game.py"), *map(str, arguments)]
        return write_config(self.folder, toy={"engine": "toy", "run": argv})

    def write(self, name, **fields):
        path = self.folder / "playtests" / f"{name}.playtest.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"version": 1, **fields}))
        return path

    def read(self, path):
        return json.loads((self.folder / path).read_bytes())

    def saved(self):
        return sorted(self.folder.glob("playtests/*.playtest.json"))


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    workshop = Workshop(tmp_path)

    class Toy(FakeRoguelike):
        async def run(self, launch):
            await serve_tcp(workshop.rules(launch.seed), launch.port, paused=launch.paused, launch=launch.token)
            launch.exit_code = 0

    monkeypatch.setitem(engines(), "toy", Toy())
    monkeypatch.setattr(record, "CLOCK_GAP", 0)
    return workshop
