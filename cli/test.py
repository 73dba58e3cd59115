"""`playbridge test`."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..bridge.system.files import write_atomic
from ..playtest.file import locate
from ..playtest.filenames import FOLDER, SUFFIX, is_playtest, name_of
from ..playtest.runner import Runner, TestResult, shown
from ..playtest.session.project import Project
from ..protocol.errors import Failure, printable
from .console import Console
from .options import add_project
from .output import check_output


def configure(parser: argparse.ArgumentParser) -> None:
    summary = f"playtests, their names, or folders of them (default: the project's {FOLDER}/)"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=summary)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    add_project(parser)
    parser.epilog = "Exits with 0 if all passed, 1 if any failed, and 2 if any could not run or none was found."


def _playtests_in(folder: Path) -> Iterator[Path]:
    """A folder that cannot be read is an error, or its playtests would seem to have passed."""

    def refuse(error: OSError) -> None:
        raise Failure("bad-file", f"Cannot read {error.filename}: {error.strerror}.", "Check the path.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        yield from filter(is_playtest, (Path(parent, name) for name in names))


def _collect(paths: Sequence[Path]) -> list[Path]:
    """Each playtest once. A folder that has none stands for itself, and becomes an error."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = sorted(_playtests_in(path)) if path.is_dir() else []
        for each in inside or [path]:
            found.setdefault(each.absolute(), each)
    return list(found.values())


def _outcome(result: TestResult) -> str:
    return "ERROR" if not result.run else "FAIL" if result.failure else "PASS"


def _lines(result: TestResult) -> list[str]:
    facts = ""
    if run := result.run:
        frame = "" if run.frame is None else f"frame {run.frame:,}, "
        facts = f"  ({frame}{result.seconds:.1f} s{'' if run.exact else ', not exact'})"
    return [f"{_outcome(result):5} {shown(result.path)}{facts}", *(f"      {line}" for line in result.explanation)]


def _junit(results: Sequence[TestResult]) -> bytes:
    counts = Counter(map(_outcome, results))
    totals = {"tests": str(len(results)), "failures": str(counts["FAIL"]), "errors": str(counts["ERROR"])}
    totals["time"] = f"{sum(result.seconds for result in results):.3f}"
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name="playbridge")
    # XML cannot hold control characters, even escaped.
    for result in results:
        where = {"name": name_of(result.path), "classname": shown(result.path.parent), "file": shown(result.path)}
        case = SubElement(suite, "testcase", {key: printable(text) for key, text in where.items()})
        case.set("time", f"{result.seconds:.3f}")
        if result.failure:
            lines, tag = [*map(printable, result.explanation)], "failure" if result.run else "error"
            SubElement(case, tag, type=printable(result.failure.code), message=lines[0]).text = "\n".join(lines)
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
            if path.is_dir() or not (options.paths or is_playtest(path)):
                message = f"No *{SUFFIX} file was found in {shown(path)}."
                result = TestResult(path, failure=Failure("not-found", message, "Record one with game_record."))
            else:
                doing = f"{name_of(path)} ({number} of {len(paths)}): "
                result = runner.run(path, lambda message, doing=doing: console.progress(doing + message))
            results.append(result)
            console.say(*_lines(result))
        counts = Counter(map(_outcome, results))
        words = {"PASS": "passed", "FAIL": "failed", "ERROR": "could not run"}
        summary = ", ".join(f"{counts[outcome]} {word}" for outcome, word in words.items() if counts[outcome])
        console.say("", f"{summary} in {sum(result.seconds for result in results):.1f} s")
        if counts["FAIL"]:
            console.say("To see a failure step by step: playbridge report PLAYTEST")
    if options.junit:
        write_atomic(options.junit, _junit(results))
    return 2 if counts["ERROR"] else int(bool(counts["FAIL"]))
