"""Turns what a game answered into what an agent is told."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ...protocol.codec import dumps, is_object
from ...protocol.compiler import keys_of
from ...protocol.diff import ABSENT, diff
from ...protocol.errors import Failure, excerpt, foreign_code, suggest
from ...protocol.messages import Hello, LogLine, Played, Reading, StepFailure
from ...protocol.paths import Path, format_path, no_path
from ...protocol.steps import Step

_KEPT = " game_record keeps it as a failing check, unless failed_checks is drop."
_WORDS = {
    "expect-failed": ("the expectation is false", "Compare the values with what you expected." + _KEPT),
    "until-expired": ("the condition never held", "Allow more frames, or look at why it cannot hold." + _KEPT),
    "invariant-broken": ("an invariant broke", "Look at the values; game_record keeps this run as a test."),
    "bad-type": ("the condition cannot be evaluated", "Check the types of the values."),
    "game-error": (
        "the game failed",
        "Read the message and the logs. A crashed game needs game_stop and game_launch. "
        "If it logs this on purpose, list the text under expected_errors in playbridge.toml.",
    ),
    "game-exited": ("the game crashed", "game_look with logs shows its output, and game_launch starts it again."),
    "game-quit": ("the game quit", "Start it again with game_launch."),
    "no-label": ("it cannot be found", "Wait until it shows, or give a point."),
    "which-label": ("it is not one thing", "Give the point of the one that you mean."),
    "bad-step": ("the game refuses it", "game_status lists its inputs and commands."),
}


def explain(
    failure: StepFailure,
    steps: Sequence[Step],
    hello: Hello | None,
    invariants: Sequence[str] = (),
    *,
    goal: bool = False,
    where: str | None = None,
) -> Failure:
    """A failed step as an error that names the step and the values involved.

    With `goal`, the invariant stands for a condition to reach, and not for one that must always hold.
    `where` names the place in the caller's own terms.
    """
    step = steps[failure.step] if failure.step < len(steps) else None
    what, hint = _WORDS.get(failure.code, ("it did not finish", "Look at the game before going on."))
    if failure.missing:
        missing = no_path(failure.path, failure.missing)
        path = format_path(failure.path)
        guard = f"exists({path}) and" if goal or failure.invariant is None else f"not exists({path}) or"
        what, hint = missing.clause, f"{missing.hint} If it may be absent, write: {guard} …"
    elif failure.code == "bad-step" and step and hello:
        hint = _name_hint(step, hello) or hint
    if failure.invariant is not None and 0 <= failure.invariant < len(invariants):
        what += f" ({invariants[failure.invariant]})"
    where = where or (f"steps[{failure.step}] {excerpt(dumps(step))}" if step else "After the steps")
    message = f"{where}: {what}" + (f": {excerpt(failure.message, 2500)}" if failure.message else ".")
    values = {format_path(involved.path): involved.value for involved in failure.values}
    details: dict[str, Any] = {"step": failure.step} | ({"values": values} if values else {})
    return Failure(foreign_code(failure.code), message, hint, **details)


def _name_hint(step: Step, hello: Hello) -> str | None:
    if step.call and step.call not in hello.commands:
        return f"Commands: {suggest(step.call, hello.commands)}"
    key = step.press or step.hold or step.down or step.up
    return key and suggest(key, keys_of(hello))


def value_of(path: Path, reading: Reading) -> Any:
    if reading.missing:
        raise no_path(path, reading.missing)
    return reading.value


def changes(paths: Sequence[Path], played: Played) -> dict[Path, list[Any]]:
    """`{path: [old, new]}` over the watched paths, in their order and shallow ones first. Null stands for absent."""
    found: dict[Path, list[Any]] = {}
    for path, before, after in zip(paths, played.before, played.after, strict=False):
        old, new = (ABSENT if reading.missing else reading.value for reading in (before, after))
        for place, *pair in sorted(diff(old, new, path), key=lambda change: len(change[0])):
            if (pair := [None if value is ABSENT else value for value in pair]) != [None, None]:
                found.setdefault(place, pair)
    return found


def results(steps: Sequence[Step], played: Played) -> dict[str, Any]:
    """By step: what a command returned, beyond an acknowledgement, and which inputs the game says it did not handle."""
    found: dict[str, Any] = {}
    for index, (step, done) in enumerate(zip(steps, played.steps, strict=False)):
        if step.call and done.result not in (msgspec.UNSET, None, {"ok": True}):
            found[str(index)] = done.result
        elif is_object(done.result) and done.result.get("handled") is False:
            found[str(index)] = "not handled"
    return found


def log_text(line: LogLine, length: int = 4000) -> str:
    level = "" if line.level == "info" else f"{line.level}: "
    return level + excerpt(line.text, length) + (f" (x{line.count})" if line.count > 1 else "")
