"""`playbridge explore`."""

import argparse
import json
from collections.abc import Callable
from functools import partial

import msgspec
import trio

from ..playtest.explore import MAX_FINDINGS, MAX_SECONDS, SECONDS, Exploration, Finding, explore, parse_action
from ..playtest.session.games import MAX_SEED, open_games
from ..playtest.session.project import Project
from .console import Console
from .options import add_project


def _between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return value

    return number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("game", nargs="?", help="needed if the project has several")
    add("--invariant", action="append", default=[], metavar="CONDITION", help="must always hold; may be repeated")
    add("--goal", metavar="CONDITION", help="look for a way to make this hold")
    add("--action", action="append", default=[], metavar="KEY|STEP", help="play only these; may be repeated")
    add("--seconds", type=_between(float, 0.1, MAX_SECONDS), default=SECONDS, help="search time (default: %(default)g)")
    add("--seed", type=_between(int, 0, MAX_SEED), help="for the game and the search (default: random)")
    add("--stop-after", type=_between(int, 1, 100), default=MAX_FINDINGS, metavar="N", help="stop at N findings")
    add("--json", action="store_true", help="print game_explore's reply")
    add_project(parser)
    parser.epilog = "Exits with 1 if it met a fault or did not reach the goal, and with 2 if it could not explore."


def _announce(console: Console, finding: Finding) -> None:
    remark = ", saved before" if finding.known else "" if finding.minimal else ", not fully shrunk"
    size = f"{finding.steps} steps, {finding.frames} frames{remark}"
    console.say(f"{finding.kind}: {finding.message}")
    if finding.not_saved:
        console.say(f"  Not saved. {finding.not_saved} The playtest ({size}) is:", f"  {json.dumps(finding.contents)}")
    else:
        console.say(f"  {finding.playtest} ({size})")


async def _explore(options: argparse.Namespace, console: Console) -> Exploration:
    async with open_games(Project(options.project), guest=True) as games:
        return await explore(
            games,
            await games.config(options.game),
            actions=[*map(parse_action, options.action)],
            invariants=options.invariant,
            goal=options.goal,
            seconds=options.seconds,
            seed=options.seed,
            stop_after=options.stop_after,
            progress=console.progress,
            found=None if options.json else partial(_announce, console),
        )


def _summary(result: Exploration) -> list[str]:
    covered = result.covered
    return [
        *(f"flaky {each.kind}, seen {each.seen} times: {each.message}" for each in result.flaky),
        *(["Nothing was found."] if not result.findings and not result.flaky else []),
        *(["The goal was not reached."] if result.goal_reached is False else []),
        f"Explored {result.game} with seed {result.seed} for {covered.seconds:g} s: "
        f"{covered.states:,} states in {covered.runs:,} runs and {covered.frames:,} frames.",
        f"Actions: {' '.join(covered.actions)}",
        *([f"They changed: {', '.join(covered.varied)}"] if covered.varied else []),
        *([f"Held back: {'; '.join(result.held_back)}"] if result.held_back else []),
        *result.notes,
    ]


def run(options: argparse.Namespace) -> int:
    with Console() as console:
        result = trio.run(_explore, options, console)
        console.say(*[json.dumps(msgspec.to_builtins(result))] if options.json else _summary(result))
    return int(not result.clean)
