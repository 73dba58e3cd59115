"""How soon the explorer finds planted bugs, beside uniform random play, and whether what it saves holds up.

The explorer is given the game and, where a bug throws no error, one invariant. By default this takes a sample;
`--seeds 20 --games all --replays 20` is the whole benchmark.
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import trio
from harness import HERE, row, table
from msgspec import structs
from playbridge.bridge.config import GameConfig
from playbridge.playtest import file
from playbridge.playtest.explore import explore
from playbridge.playtest.explore.faults import fault_of
from playbridge.playtest.explore.sandbox import open_sandbox
from playbridge.playtest.replay import replay
from playbridge.playtest.session.games import open_games
from playbridge.playtest.session.project import Project
from playbridge.protocol.steps import Step

SECONDS = 30
# On a deep bug, random play gets this many times the frames that the explorer took with that seed; else as many.
HANDICAP = 10
RANDOM_RUN = 1000


@dataclass
class Bug:
    name: str
    kind: str
    # Whether it takes 30 or more ordered actions.
    deep: bool = False
    invariants: tuple[str, ...] = ()
    # Whether the length of a key press matters, so that random play should hold keys too.
    holds: bool = False
    # A key that only quits. Random play is spared it, while the explorer has to learn that.
    quit_key: str | None = None


BUGS = (
    Bug("fake-shop", "invariant", invariants=("player.gold >= 0",)),
    Bug("fake-options", "hang"),
    Bug("fake-vault", "error", deep=True),
    Bug("fake-crypt", "crash", deep=True),
    Bug("love-pause", "error", holds=True),
    Bug("love-cliffs", "invariant", invariants=("player.x <= 1700",), holds=True),
    Bug("love-alchemy", "error", deep=True, quit_key="escape"),
    Bug("love-mine", "error", deep=True),
    Bug("web-market", "error"),
    Bug("web-crates", "invariant", invariants=("delivered <= 1",)),
    Bug("web-riddles", "error", deep=True),
)
SAMPLE = "fake-shop,fake-vault,love-mine"


def project_for(bug, folder, *, fixed=False):
    source, (engine, _, game) = HERE / "explore_games", bug.name.partition("-")
    root = Path(folder, "fixed" if fixed else "planted")
    shutil.copytree(source if engine == "fake" else source / bug.name, root)
    for path in [*root.glob("*.py"), *root.glob("*.lua"), *root.glob("*.js")] if fixed else ():
        path.write_text(path.read_text().replace("BUG = true", "BUG = false").replace("BUG = True", "BUG = False"))
    how = {"engine": "tcp", "run": (sys.executable, "fake.py", game)} if engine == "fake" else {"engine": engine}
    return Project(root, extra=[GameConfig(name=bug.name, root=root, **how)])


async def play_at_random(games, config, bug, seed, actions, allowance):
    """The frames after which uniform random play met a fault, or None if it had not within the allowance."""
    rng, actions = random.Random(seed), [action for action in actions if action != bug.quit_key]

    def step():
        if (action := rng.choice(actions)) == "click":
            return Step(click=[rng.randrange(int(length)) for length in sandbox.hello.size])
        return Step(hold=action, frames=rng.randint(1, 30)) if bug.holds else Step(press=action)

    async with open_sandbox(games, config, seed) as sandbox:
        while sandbox.frames < allowance:
            await sandbox.reset()
            for _ in range(RANDOM_RUN // 50):
                failure = (await sandbox.play([step() for _ in range(50)], bug.invariants)).failure
                if failure and fault_of(failure, bug.invariants, None):
                    return sandbox.frames if sandbox.frames <= allowance else None
                if failure or sandbox.frames >= allowance:
                    break
    return None


async def audit(games, bug, playtest, replays, folder):
    """How many replays fail, how many single steps the bug can do without, and whether the fixed game passes."""

    async def shows_bug(steps):
        fault = (await replay(games, structs.replace(playtest, steps=steps))).fault
        found = fault and fault_of(fault, bug.invariants, None)
        return bool(found and found.kind == bug.kind)

    steps = playtest.steps
    failed = sum([await shows_bug(steps) for _ in range(replays)])
    spare = sum([await shows_bug(steps[:index] + steps[index + 1 :]) for index in range(len(steps))])
    async with open_games(project_for(bug, folder, fixed=True), guest=True) as fixed:
        passes = not (await replay(fixed, playtest)).failure
    return f"{failed} of {replays}", spare, "passes" if passes else "FAILS"


async def measure(bug, options):
    results, walls, lucky, audited = [], [], [], None
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            async with open_games(project_for(bug, folder), guest=True) as games:
                config, began = await games.config(None), time.perf_counter()
                result = await explore(
                    games, config, invariants=bug.invariants, seconds=SECONDS, seed=seed, stop_after=1
                )
                wall, covered = time.perf_counter() - began, result.covered
                if not (result.findings and result.findings[0].kind == bug.kind):
                    continue
                results.append(result)
                walls.append(wall)
                allowance = covered.frames * (HANDICAP if bug.deep else 1)
                lucky.append(await play_at_random(games, config, bug, seed, covered.actions, allowance))
                if options.replays and not audited:
                    playtest = file.load(games.project.folder / result.findings[0].playtest)
                    audited = await audit(games, bug, playtest, options.replays, folder)
    cells = [bug.name + " (deep)" * bug.deep, bug.kind, f"{len(results)} of {options.seeds}"]
    if results:
        seconds = [result.covered.seconds for result in results]
        frames, steps = zip(*((each.covered.frames, each.findings[0].steps) for each in results), strict=True)
        by_chance = [each for each in lucky if each is not None]
        median = f", median {statistics.median_low(by_chance):,} frames" if by_chance else ""
        cells += [f"{statistics.median(seconds):.1f} / {max(seconds):.1f}", f"{statistics.median(walls):.1f}"]
        cells += [f"{statistics.median_low(frames):,}", f"{len(by_chance)} of {len(lucky)}{median}"]
        cells += [statistics.median_low(steps), sum(each.findings[0].minimal for each in results)]
    row(*cells)
    return audited


async def run(options):
    names = options.games.split(",")
    bugs = [bug for bug in BUGS if {"all", bug.name, bug.name.partition("-")[0]} & set(names)]
    table(
        f"Planted bugs, {SECONDS} s of search for each seed (medians)",
        *("Game", "Bug", "Found", "Search s, median / worst", "With launch and shrinking, s", "Frames"),
        *(f"Random play in as many frames (deep: {HANDICAP}x)", "Steps saved", "Fully shrunk"),
    )
    audits = [(bug, await measure(bug, options)) for bug in bugs]
    if options.replays:
        table("The first finding of each, in fresh launches", "Game", "Replays that fail", "Removable steps", "Fixed")
        for bug, audited in audits:
            row(bug.name, *audited or ("not found",))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", default=SAMPLE, help="names, engines (fake, love, web) or all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--replays", type=int, default=0, help="replay each game's first finding so many times")
    trio.run(run, parser.parse_args())


if __name__ == "__main__":
    main()
