"""Finding and running playtest files, for `playbridge test`, `playbridge report` and the pytest plugin."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio

from ..bridge.config import GameConfig
from ..protocol.errors import Failure
from . import file
from .record import record_again
from .replay import Progress, Run, game_of, quiet
from .report import evidence
from .session.games import Games, open_games
from .session.outcome import log_text
from .session.project import Project
from .verdicts import judge

LOG_LINES = 10


def shown(path: Path) -> str:
    """From the current folder where that is shorter, so that it can be pasted into another command."""
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def project_of(path: Path, usual: Project, *, chosen: bool) -> Project:
    """The project whose `playtests` folder holds this file, unless the user has `chosen` one or that has no game."""
    folders = (each.parent for each in path.absolute().parents if each.name.lower() == file.FOLDER and each.is_dir())
    if chosen or not (folder := next(folders, None)):
        return usual
    own = Project(folder)
    return own if own.config.games or own.config.problems else usual


@dataclass
class TestResult:
    path: Path
    seconds: float = 0
    # `None` if the playtest could not be run.
    run: Run | None = None
    failure: Failure | None = None
    # How it had changed, if it was recorded afresh.
    accepted: Failure | None = None

    @property
    def outcome(self) -> str:
        """Its verdict, or `updated`, or `error`."""
        return "error" if not self.run else "updated" if self.accepted else self.run.verdict

    @property
    def held_back(self) -> list[str]:
        return [f"held back: {what}" for what in self.run.held_back] if self.run else []

    @property
    def explanation(self) -> list[str]:
        """The lines that say why it did not pass."""
        if not (failure := self.failure):
            return []
        logs = [line for moment in self.run.moments for line in moment.logs] if self.run else []
        logged = [log_text(line, 200) for line in logs if line.level != "uncaught"][-LOG_LINES:]
        crashed = self.run and failure.code == "game-exited"
        output = self.run.output if self.run and crashed else failure.details.get("output", [])
        return [
            *failure.message.splitlines(),
            *(f"  {line}" for line in evidence(failure)),
            *(f"  log: {line}" for line in logged),
            *(f"  output: {line}" for line in output),
            *filter(None, [failure.hint]),
        ]


class Runner:
    """Replays playtests one by one, each in a fresh game, and builds each game once."""

    def __init__(self, project: Project, *, chosen: bool) -> None:
        self.project = project
        self._chosen = chosen
        self._built: set[tuple[Path, str]] = set()

    def run(self, path: Path, progress: Progress = quiet, *, update: bool = False) -> TestResult:
        """With `update`, a playtest that has only changed is recorded afresh."""
        result, began = TestResult(path), time.monotonic()
        try:
            trio.run(self._judge, result, update, progress)
        except Failure as failure:
            result.run, result.failure = None, failure
        result.seconds = time.monotonic() - began
        return result

    async def _judge(self, result: TestResult, update: bool, progress: Progress) -> None:
        path = result.path
        playtest = await trio.to_thread.run_sync(file.open_in, self.project.folder, path, shown(path))
        async with open_games(project_of(path, self.project, chosen=self._chosen), guest=True) as games:
            with self.building(games, await game_of(games, playtest)) as build:
                run = await judge(games, playtest, build=build, progress=progress)
            if update and run.verdict == "changed":
                fresh = await record_again(games, playtest, run, progress)
                if not fresh.run.failure:
                    # Through a link, the file that it leads to is the one to change.
                    save = partial(file.save, path.resolve(), fresh.playtest, shown(path), replace=playtest)
                    await trio.to_thread.run_sync(save)
                    result.accepted = run.failure
                run = fresh.run
            result.run, result.failure = run, run.failure

    @contextmanager
    def building(self, games: Games, config: GameConfig) -> Generator[bool]:
        """Whether a launch in this block must build the game."""
        key = games.project.folder, config.name
        yield key not in self._built
        self._built.add(key)
