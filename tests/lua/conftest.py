import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from support import need_program

CORE = Path(__file__).parents[2] / "clients" / "lua"


@pytest.fixture(params=["luajit", "lua5.1"])
def lua(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.setenv("LUA_PATH", f"{CORE}{os.sep}?.lua;;")
    return need_program(request.param)


@pytest.fixture
def start(lua: str) -> Iterator[Callable[..., int]]:
    """Starts engine.lua on a state, and gives the port that it listens on."""
    started: list[subprocess.Popen[bytes]] = []

    def start(state: str = "{}", dial: int | None = None) -> int:
        argv = [lua, str(Path(__file__).with_name("engine.lua")), state, *([str(dial)] if dial else [])]
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE))
        line = started[-1].stdout.readline()
        return dial or int(line.split()[0])

    yield start
    for process in started:
        process.kill()
        process.communicate()
