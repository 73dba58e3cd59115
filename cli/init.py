"""`playbridge init`."""

import argparse

from ..engines.base import engine_named
from ..playtest.session.project import Project
from ..protocol.errors import Failure
from .options import add_project


def configure(parser: argparse.ArgumentParser) -> None:
    add_project(parser)


def run(options: argparse.Namespace) -> int:
    project = Project(options.project)
    config = project.config
    problems = [*config.problems, *(entry for entry in config.games.values() if isinstance(entry, Failure))]
    if not config.games and not problems:
        raise Failure("no-game", f"No game was found in {project.folder}.", "Run this in the game's folder.")
    for game in config.usable:
        try:
            changes = engine_named(game.engine).install(game)
        except Failure as failure:
            problems.append(failure)
            continue
        print(f"{game.name} ({game.engine}):", *(changes or ["nothing to change"]), sep="\n  ")
    for problem in problems:
        print(f"Not done: {problem}")
    return int(bool(problems))
