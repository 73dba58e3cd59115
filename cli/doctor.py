"""`playbridge doctor`."""

import argparse
import shutil
import tempfile
from pathlib import Path

import trio

from ..bridge.config import GameConfig
from ..bridge.game import Game, Status
from ..bridge.sharing.claims import user_home
from ..bridge.system.ports import listener_on
from ..engines.base import engine_named
from ..playtest.session.driver import is_exact, probe
from ..playtest.session.games import Games, open_games
from ..playtest.session.project import Project
from ..protocol.errors import Failure
from ..tools.server.shell import server_claim
from ..tools.toolsets import choose_toolsets
from .options import add_project, add_toolsets
lazy from ..tools.painter import app as painter
lazy from ..tools.toolkit import checkup

PING_BUDGET = 2.0
# Why a game may be absent with nothing amiss.
_NOT_RUNNING = ("no-live-instance", "game-exited", "starting", "busy")

# Something that is in order, or a fault with its fix.
Finding = str | Failure


def configure(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add_toolsets(parser)


def _home() -> Finding:
    home = user_home()
    try:
        home.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        message = f"Servers cannot share games, since {home} is unusable: {error.strerror}."
        return Failure("cannot-write", message, "Set PLAYBRIDGE_HOME to a folder of your own, in every client.")
    return f"games are shared through {home}"


async def _server(project: Project) -> Finding:
    own, background = (server_claim(user_home(), project.folder, background=each) for each in (False, True))
    if not (owner := await own.visit() or await background.visit()):
        return "no server is running"
    owner.hang_up()
    return owner.gone or f"{owner} is serving"


def _launching(config: GameConfig) -> list[Finding]:
    if not config.root.is_dir():
        return [Failure("not-found", f"The folder {config.root} does not exist.", "Correct `root` in the config.")]
    faults: list[Finding] = [
        Failure("not-found", f"The script {script} does not exist.", "Correct its path in the config.")
        for script in (config.run_script, config.test_script)
        if script and not script.is_file()
    ]
    if config.run:
        program = config.run[0]
        if not shutil.which(program if Path(program).name == program else config.root / program):
            faults.append(Failure("cannot-start", f"There is no program {program}.", "Install it, or correct `run`."))
    else:
        faults += engine_named(config.engine).check(config)
    advice = None if config.run else engine_named(config.engine).editor_advice(config)
    return faults or [f"only its editor starts it. {advice}" if advice else "nothing is missing for a launch"]


def _describe(status: Status) -> str:
    if not (hello := status.hello):
        return f"a classic game is on port {status.port}; `playbridge init` adds pausing and stepping"
    exact = "exact" if is_exact(hello) and status.seed is not None else "not exact"
    return f"running on port {status.port}, {exact}, with: {', '.join(hello.capabilities)}"


async def _connection(game: Game) -> Finding:
    status, failure = await probe(game, "doctor", PING_BUDGET)
    if failure and failure.code in ("bad-reply", "timeout", "link-lost"):
        holder = await listener_on(status.port)
        who = f"Process {holder[0]} ({holder[1]})" if holder else "Something"
        message = f"{who} listens on port {status.port}, but does not answer as a game: {failure.message}"
        return Failure("port-taken", message, "If it is the game, unfreeze it; if not, choose another port.")
    if status.state == "live":
        return _describe(status)
    problem = Failure.from_json(status.problem or {"code": "no-live-instance"})
    if problem.code not in _NOT_RUNNING or problem.details.get("refused"):
        return problem
    return f"nothing is on port {status.port}" if problem.code == "no-live-instance" else problem.message


async def _game(games: Games, entry: GameConfig | Failure, findings: list[Finding]) -> None:
    if isinstance(entry, Failure):
        findings.append(entry)
        return
    if games.can_launch(entry):
        findings += await trio.to_thread.run_sync(_launching, entry)
    game = await games.find(entry)
    findings.append(await _connection(game) if game else "not running")


async def _painter(games: Games) -> Finding:
    try:
        return await painter.examine(games)
    except Failure as failure:
        return failure


def _toolkit(project: Project) -> list[Finding]:
    return list(checkup.examine(project))


async def _examine(project: Project, asked: list[str] | None) -> dict[str, list[Finding]]:
    general: list[Finding] = [*project.config.problems]
    toolsets: list[str] = []
    try:
        toolsets = choose_toolsets(project, asked)
        general.append(f"toolsets: {', '.join(toolsets)}")
    except Failure as failure:
        general.append(failure)
    general += [_home(), await _server(project)]
    report = {f"Project {project.folder}": general}
    async with open_games(project, toolsets=toolsets, guest=True) as games:
        entries = await games.entries()
        async with trio.open_nursery() as nursery:
            for name, entry in entries.items():
                title = f"Game {name}" + (f" ({entry.engine})" if isinstance(entry, GameConfig) else "")
                nursery.start_soon(_game, games, entry, report.setdefault(title, []))
        if "play" in toolsets and not (project.config.games or project.config.problems):
            previews = [await games.game(each) for each in entries.values() if isinstance(each, GameConfig)]
            if "live" not in [(await preview.status()).state for preview in previews]:
                hint = "Run this in the game's folder, pass --project, or list the game in playbridge.toml."
                general.append(Failure("no-game", "No game was found.", hint))
        if "painter" in toolsets:
            report["Painter"] = [await _painter(games)]
    if "toolkit" in toolsets:
        report["Toolkit"] = await trio.to_thread.run_sync(_toolkit, project)
    return report


def run(options: argparse.Namespace) -> int:
    faults = 0
    for title, findings in trio.run(_examine, Project(options.project), options.toolsets).items():
        print(title)
        for finding in findings:
            if isinstance(finding, Failure):
                faults += 1
                print(f"  FAULT  {finding.message}\n         {finding.hint}")
            else:
                print(f"  ok     {finding}")
    print(f"\n{faults or 'No'} fault{'' if faults == 1 else 's'}.")
    return int(bool(faults))
