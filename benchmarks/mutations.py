"""Does a recording catch the edits that change its run's gameplay, and pass those that change nothing?

    uv run --group mutations python benchmarks/mutations.py GAMES

GAMES is a folder in which you have put the games of `mutations_games.toml`, each as OWNER+NAME at its commit. They are
other people's code with random edits, so run this with no network. `mutations_edits.py` makes the mutants, and
`mutations_oracle.py` labels them. Labels are cached, so a second run costs one recording for each game and one replay
for each counted mutant. Labelling a browser game needs `terser`.
"""

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
import platformdirs
from harness import HERE, PLAYBRIDGE, Server, row, table
from mutations_game import Copy, Game, Mutant, Unusable, edited, scratch_copy
from mutations_oracle import Oracle, Run
lazy from mutations_edits import Program

SEED = 13
WANTED = {"gameplay": 15, "neutral": 13}
MOST_TRIES = 150
# The exit code of `playbridge test` that is right for each counted label.
RIGHT_EXIT = {"gameplay": 1, "neutral": 0}
LABELS = ["gameplay", "neutral", "crash", "cosmetic", "equivalent", "discarded"]

type Verdicts = list[tuple[Mutant, int]]


class Labels(msgspec.Struct):
    original: Run
    mutants: list[Mutant] = []
    complete: bool = False


def say(*parts: object) -> None:
    print(*parts, file=sys.stderr, flush=True)


def cache_file(cache: Path, name: str, copy: Copy) -> Path:
    digest = hashlib.sha256(msgspec.json.encode([copy.game, copy.sources, SEED, WANTED])).hexdigest()
    return cache / f"{name}-{digest[:12]}.json"


def save(labels: Labels, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(f".{os.getpid()}.part")
    partial.write_bytes(msgspec.json.encode(labels))
    partial.replace(file)


def check_original(oracle: Oracle, original: Run) -> None:
    if oracle.original() != original:
        raise Unusable(f"{oracle.game.repo} does not repeat, so its mutants cannot be labelled.")
    for expression, values in zip(oracle.game.gameplay, zip(*original.values, strict=True), strict=True):
        if set(values) <= {"absent", "nil", "undefined"}:
            raise Unusable(f"{oracle.game.repo} never has a value for {expression}")


def label(oracle: Oracle, labels: Labels | None, file: Path) -> Labels:
    """Label mutants in their seeded order until there are enough. It goes on from where an earlier run stopped."""
    if not labels:
        labels = Labels(oracle.original())
        check_original(oracle, labels.original)
    program = Program(oracle.copy.sources, oracle.copy.other_text(), oracle.game.is_lua)
    program.keep_reached(oracle.reached_blocks(program.coverage_edits()))

    def try_until(wanted: str, count: int, mutants: Iterable[Mutant]) -> None:
        for mutant, _ in zip(mutants, range(MOST_TRIES), strict=False):
            if sum(known.label == wanted for known in labels.mutants) >= count:
                return
            if any(known.edits == mutant.edits for known in labels.mutants):
                continue
            mutant.label, mutant.evidence = oracle.compare(mutant, labels.original)
            if wanted == "neutral":
                mutant.label = "neutral" if mutant.label == "equivalent" else "discarded"
            labels.mutants.append(mutant)
            save(labels, file)
            say(f"  {mutant.label:10} {mutant.operator}: {mutant.description}")

    neutral = list(program.neutral_edits(SEED))
    try_until("neutral", WANTED["neutral"], neutral)
    neutral += [] if oracle.game.is_lua else [oracle.minify()]
    # An operator whose edits were all discarded gets a few more tries, so that no kind goes unmeasured.
    for operator in dict.fromkeys(mutant.operator for mutant in neutral):
        counted = [known.operator for known in labels.mutants if known.label == "neutral"]
        if operator not in counted:
            try_until("neutral", len(counted) + 1, [mutant for mutant in neutral if mutant.operator == operator][:6])
    try_until("gameplay", WANTED["gameplay"], program.behaviour_edits(SEED))
    labels.complete = True
    save(labels, file)
    return labels


def record(copy: Copy, server: Server, playbridge: list[str]) -> str | None:
    """Record the unedited game. Returns why that gave no playtest that passes, if it did not."""
    copy.write(copy.sources)
    try:
        server.call("game_launch", seed=copy.game.seed, headless=True)
        server.call("game_play", steps=copy.game.steps)
        reply = server.json("game_record", name="run")
        while "job" in reply and not any(copy.root.glob("playtests/*.json")):
            reply = server.json("game_status", job=reply["job"])
        server.call("game_stop")
    except RuntimeError as error:
        return str(error)
    result = replay(copy, playbridge)
    return result.stdout if result.returncode else None


def replay(copy: Copy, playbridge: list[str]) -> subprocess.CompletedProcess[str]:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    return subprocess.run([*playbridge, "test"], cwd=copy.root, env=os.environ | copy.env, check=False, **pipes)


def measure(name: str, copy: Copy, options: argparse.Namespace) -> tuple[Labels, Verdicts]:
    file = cache_file(options.cache, name, copy)
    labels = msgspec.json.decode(file.read_bytes(), type=Labels) if file.exists() else None
    with Server([*options.playbridge, "serve"], copy.root, copy.env) as server:
        oracle = Oracle(copy, server, options.terser)
        if labels and oracle.original().values != labels.original.values:
            raise Unusable(f"This playbridge plays {name} differently from the one that labelled it. Delete {file}.")
        if not labels or not labels.complete:
            labels = label(oracle, labels, file)
        oracle.stop()
        if options.label_only:
            return labels, []
        refusal = record(copy, server, options.playbridge)
    judged = [mutant for mutant in labels.mutants if mutant.label in {*RIGHT_EXIT, *options.also}]
    judged = [mutant for mutant in judged if options.match in f"{mutant.operator}: {mutant.description}"]
    if refusal:
        say(f"  No recording, so every mutant counts as misjudged: {refusal}")
        return labels, [(mutant, 2) for mutant in judged]
    verdicts: Verdicts = []
    for mutant in judged:
        copy.write(edited(copy.sources, mutant.edits))
        result = replay(copy, options.playbridge)
        verdicts.append((mutant, result.returncode))
        wrong = result.returncode != RIGHT_EXIT.get(mutant.label, result.returncode)
        if wrong or options.verbose:
            say(f"  {'WRONG' if wrong else 'ok'} {mutant.label}, {mutant.operator}: {mutant.description}")
            say(f"    oracle: {mutant.evidence or 'no value differs'}")
            say(f"    exit {result.returncode}: {' '.join(result.stdout.split())[:400]}")
    return labels, verdicts


def share(verdicts: Verdicts, label: str) -> str:
    """How many neutral mutants passed; of any other label, how many did not."""
    codes = [code for mutant, code in verdicts if mutant.label == label]
    count = sum(code == RIGHT_EXIT[label] if label in RIGHT_EXIT else code != 0 for code in codes)
    return f"{count} of {len(codes)} ({count / len(codes):.0%})" if codes else ""


def report(results: dict[str, tuple[Labels, Verdicts]], also: list[str]) -> None:
    table("The oracle's labels", "Game", *LABELS)
    for name, (labels, _) in results.items():
        counts = Counter(mutant.label for mutant in labels.mutants)
        row(name, *(counts[label] for label in LABELS))
    everything = [verdict for _, verdicts in results.values() for verdict in verdicts]
    if not everything:
        return
    columns = ["Silent gameplay edits caught", "Neutral edits passed", *(f"{label}: failed" for label in also)]
    by_game = {name: verdicts for name, (_, verdicts) in results.items()} | {"All": everything}
    by_operator: dict[str, Verdicts] = {}
    for mutant, code in everything:
        by_operator.setdefault(mutant.operator, []).append((mutant, code))
    for heading, groups in (("Game", by_game), ("Operator", by_operator)):
        table(f"Replays, by {heading.lower()}", heading, *columns)
        for name, verdicts in groups.items():
            row(name, *(share(verdicts, label) for label in (*RIGHT_EXIT, *also)))


def command(text: str) -> list[str]:
    """With its program's path made absolute, since it runs in the game's folder."""
    program, *arguments = shlex.split(text, posix=os.name == "posix")
    return [str(Path(program).absolute()) if Path(program).is_file() else program, *arguments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("games", type=Path, metavar="GAMES")
    add(
        "--playbridge", type=command, default=PLAYBRIDGE, metavar="COMMAND", help="the one to judge (default: this one)"
    )
    add("--list", type=Path, default=HERE / "mutations_games.toml", metavar="FILE", help="the games' entries")
    add("--only", action="append", metavar="GAME", help="an entry's name; may be repeated")
    add("--match", default="", metavar="TEXT", help="replay only mutants with this in their description")
    add("--also", action="append", default=[], choices=LABELS[2:5], help="replay these too, and report them apart")
    add("--cache", type=Path, default=platformdirs.user_cache_path("playbridge") / "mutations", metavar="DIR")
    add("--label-only", action="store_true", help="fill the cache, and replay nothing")
    add("--terser", default="terser", metavar="PROGRAM")
    add("--verbose", action="store_true", help="show every replay, not only the wrong ones")
    options = parser.parse_args()
    games = msgspec.convert(tomllib.loads(options.list.read_text(encoding="utf-8")), dict[str, Game])
    if unknown := set(options.only or ()) - set(games):
        parser.error(f"{options.list} has no {', '.join(sorted(unknown))}. It has {', '.join(games)}.")
    results: dict[str, tuple[Labels, Verdicts]] = {}
    for name in options.only or games:
        say(name)
        try:
            with scratch_copy(games[name], options.games) as copy:
                results[name] = measure(name, copy, options)
        except Unusable as error:
            say(f"  {error}")
    report(results, options.also)
    if missing := [name for name in options.only or games if name not in results]:
        sys.exit(f"Not measured, and left out of these tables: {', '.join(missing)}")


if __name__ == "__main__":
    main()
