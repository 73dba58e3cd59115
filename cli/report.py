"""`playbridge report`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import trio

from ..bridge.secrets import Secrets
from ..bridge.system.files import write_atomic
from ..playtest import file
from ..playtest.filenames import name_of
from ..playtest.replay import Progress
from ..playtest.report import GENERATOR, Report, build_report, render
from ..playtest.runner import project_of, shown
from ..playtest.session.games import open_games
from ..playtest.session.project import Project
from .console import Console
from .options import add_project
from .output import check_output

SUFFIX = ".report.html"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("playtest", type=Path, metavar="PLAYTEST", help="its path or name")
    add("-o", "--output", type=Path, metavar="FILE", help=f"the page (default: NAME{SUFFIX} in this folder)")
    add("--plot", action="append", default=[], metavar="PATH", help="a number, or len(PATH); may be repeated")
    add_project(parser)
    parser.epilog = "Exits with 0 once the page is written, whether the playtest passed or not."


async def write_report(project: Project, path: Path, output: Path, plots: Sequence[str], progress: Progress) -> Report:
    playtest = await trio.to_thread.run_sync(file.open_in, project.folder, path, shown(path))
    check_output(output, GENERATOR, "a report")
    async with open_games(project, guest=True) as games:
        story = await build_report(games, playtest, name_of(path), plots, progress)
    write_atomic(output, Secrets().hide_bytes(render(story)))
    return story


def run(options: argparse.Namespace) -> int:
    usual = Project(options.project)
    path = file.locate(options.playtest, usual.folder, Path())
    project, output = (
        project_of(path, usual, chosen=bool(options.project)),
        options.output or Path(name_of(path) + SUFFIX),
    )
    with Console() as console:
        story = trio.run(write_report, project, path, output, options.plot, console.progress)
        why = f": {story.failure['message'].splitlines()[0]}" if story.failure else "."
        console.say(
            story.verdict.capitalize() + why, *(f"Held back: {what}" for what in story.held_back), f"Wrote {output}"
        )
    return 0
