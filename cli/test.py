"""`playbridge test`."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..bridge.secrets import Secrets
from ..bridge.system.files import write_atomic
from ..playtest.file import locate
from ..playtest.filenames import FOLDER, SUFFIX, is_playtest, name_of
from ..playtest.runner import Runner, TestResult, shown
from ..playtest.session.project import Project
from ..protocol.errors import Failure, printable
from .console import Console
from .options import add_project
from .output import check_output

# For each outcome, its label and its word in the summary.
_WORDS = {
    "passed": ("PASS", "passed"),
    "updated": ("UPDATED", "updated"),
    "failed": ("FAIL", "failed"),
    "changed": ("CHANGED", "changed"),
    "stale": ("STALE", "stale"),
    "error": ("ERROR", "could not run"),
}
_NOT_PASSED = ("failed", "changed", "stale")


def configure(parser: argparse.ArgumentParser) -> None:
    summary = f"playtests, their names, or folders of them (default: the project's {FOLDER}/)"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=summary)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    summary = "record each changed playtest afresh from its own steps; one that failed or is stale is left as it is"
    parser.add_argument("--update", action="store_true", help=summary)
    add_project(parser)
    parser.epilog = "Exits with 1 if any failed, changed or is stale, and 2 if any could not run or none was found."


def _playtests_in(folder: Path) -> Iterator[Path]:
    """A folder that cannot be read is an error, or its playtests would seem to have passed."""

    def refuse(error: OSError) -> None:
        raise Failure("bad-file", f"Cannot read {error.filename}: {error.strerror}.", "Check the path.")

    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # links may form a loop
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        # A link that leads nowhere may have been a folder of playtests.
        yield from (path for path in paths if is_playtest(path) or not path.exists())


def _collect(paths: Sequence[Path]) -> list[Path]:
    """Each playtest once. A folder that has none stands for itself, and becomes an error."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = sorted(_playtests_in(path)) if path.is_dir() else []
        for each in inside or [path]:
            found.setdefault(each.absolute(), each)
    return list(found.values())


def _lines(result: TestResult) -> list[str]:
    facts = ""
    if run := result.run:
        frame = "" if run.frame is None else f"frame {run.frame:,}, "
        facts = f"  ({frame}{result.seconds:.1f} s{'' if run.exact else ', not exact'})"
    lines = [*result.explanation, *([result.accepted.message] if result.accepted else []), *result.held_back]
    return [f"{_WORDS[result.outcome][0]:5} {shown(result.path)}{facts}", *(f"      {line}" for line in lines)]


def _junit(results: Sequence[TestResult]) -> bytes:
    counts = Counter(result.outcome for result in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(sum(counts[each] for each in _NOT_PASSED)),
        "errors": str(counts["error"]),
    }
    totals["time"] = f"{sum(result.seconds for result in results):.3f}"
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name="playbridge")
    # XML cannot hold control characters, even escaped.
    for result in results:
        where = {"name": name_of(result.path), "classname": shown(result.path.parent), "file": shown(result.path)}
        case = SubElement(suite, "testcase", {key: printable(text) for key, text in where.items()})
        case.set("time", f"{result.seconds:.3f}")
        if result.run:
            case.set("status", result.outcome)
        if result.failure:
            lines, tag = [*map(printable, result.explanation)], "failure" if result.run else "error"
            message = f"{result.outcome}: {lines[0]}" if result.outcome in ("changed", "stale") else lines[0]
            SubElement(case, tag, type=printable(result.failure.code), message=message).text = "\n".join(lines)
        if result.held_back:
            SubElement(case, "system-out").text = "\n".join(map(printable, result.held_back))
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"


def run(options: argparse.Namespace) -> int:
    project, results = Project(options.project), list[TestResult]()
    if options.junit:
        check_output(options.junit, b"<testsuite", "JUnit XML")
    runner = Runner(project, chosen=bool(options.project))
    paths = _collect(
        [locate(path, project.folder, Path(), folders=True) for path in options.paths] or [project.folder / FOLDER]
    )
    with Console() as console:
        for number, path in enumerate(paths, 1):
            if path.is_dir() or not (options.paths or is_playtest(path) or path.is_symlink()):
                message = f"No *{SUFFIX} file was found in {shown(path)}."
                result = TestResult(path, failure=Failure("not-found", message, "Record one with game_record."))
            else:
                doing = f"{name_of(path)} ({number} of {len(paths)}): "
                result = runner.run(
                    path, lambda message, doing=doing: console.progress(doing + message), update=options.update
                )
            results.append(result)
            console.say(*_lines(result))
        counts = Counter(result.outcome for result in results)
        summary = ", ".join(f"{counts[outcome]} {word}" for outcome, (_, word) in _WORDS.items() if counts[outcome])
        console.say("", f"{summary} in {sum(result.seconds for result in results):.1f} s")
        if counts["failed"] or counts["changed"]:
            console.say("To see a failure step by step: playbridge report PLAYTEST")
    if options.junit:
        write_atomic(options.junit, Secrets().hide_bytes(_junit(results)))
    return 2 if counts["error"] else int(any(counts[each] for each in _NOT_PASSED))
