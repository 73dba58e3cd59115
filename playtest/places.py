"""Where a run failed, and whether a later run that passes got that far.

A test of a bug passes once the bug is fixed, but also once a new title screen swallows its keys. So it keeps what its
input had done to the game by the last sound moment. Where that is too little to tell, the bug is looked for afresh.
"""

import re
from collections.abc import Iterable, Sequence

import trio
from msgspec import structs

from ..bridge.config import GameConfig
from ..engines.base import engine_named
from ..protocol.codec import dumps
from ..protocol.compiler import keys_of
from ..protocol.errors import Failure, excerpt
from ..protocol.messages import Hello, StepFailure
from ..protocol.paths import format_path
from ..protocol.steps import Step
from .file import Playtest
from .readers import PlaceReader, named_by
from .recording.format import Place
from .recording.series import Pattern, Series, format_pattern, parse_pattern, series_of
from .replay import Run, game_of, replay
from .session.driver import CHECK_FAILURES
from .session.games import Games
from .session.pictures import picture_size

FOUND_NOTE = "Found by exploring: "

_MOST_VALUES = 24
# With fewer values than this to go by, a run may seem to have arrived by chance.
_ENOUGH_VALUES = 3
_SPLASH_FRAMES, _FADE_FRAMES = 180, 20
_GUESSED_KEYS = 8
_SEARCH_FRAMES = 5000
_PARTICULARS = re.compile(r"0x[0-9a-fA-F]+|-?\d+(?:\.\d+)?|'[^']*'|\"[^\"]*\"|\S+\.\w+:\d+:")
_SOURCE_PLACE = re.compile(r"( \(\S+:\d+\))?\.( Not fully shrunk\.)?$")
_HINT = "It proves nothing now. Bring its steps and checks up to date and delete any failed_at, or find the bug again."


def _identity(fault: StepFailure, playtest: Playtest) -> str:
    """What stays the same about a failure while its game is edited."""
    if fault.invariant is not None:
        return playtest.invariants[fault.invariant]
    if fault.code in CHECK_FAILURES:
        return excerpt(", ".join(f"{format_path(each.path)} is {dumps(each.value)}" for each in fault.values))
    lines = fault.message.strip().splitlines() or [""]
    return _PARTICULARS.sub("_", excerpt(lines[-1 if lines[0].startswith("Traceback") else 0]))


async def locate(games: Games, playtest: Playtest, run: Run) -> Place | None:
    """The place of a run's failure; `None` if passing is proof enough of getting there."""
    if not (fault := run.fault):
        return None
    place = Place(code=fault.code, identity=_identity(fault, playtest))
    place.paths = [format_path(each.path) for each in fault.values]
    steps = playtest.steps[: fault.step + 1]
    if fault.code in CHECK_FAILURES:
        # The bug came before the check, at the latest when its condition stopped holding.
        condition = steps[-1].expect or steps[-1].until or ""
        run = await replay(
            games, structs.replace(playtest, steps=[Step(wait=0), *steps], invariants=[condition]), build=False
        )
        if not run.fault or not run.fault.step:
            return None
        steps = steps[: run.fault.step]
    *before, last = steps or [Step(wait=0)]
    place.steps = sum(step.acts for step in before)
    if last.hold or last.wait or last.until:
        # One less, since the frame that failed may be counted.
        place.frames = max(0, (run.frame or 0) - (run.moments[-2].frame or 0) - 1)
    if place.frames:
        before += [*[Step(down=last.hold)] * bool(last.hold), Step(wait=place.frames)]
    if any(step.acts for step in before):
        place.reached = await _effects(games, structs.replace(playtest, steps=before))
    return place


async def _effects(games: Games, playtest: Playtest) -> dict[str, str]:
    """What the steps' input has changed by their end; or what time has, if they have no input."""

    async def ending(steps: list[Step], wanted: Iterable[Pattern] = ()) -> tuple[dict[Pattern, Series], Run]:
        reader, bare = (
            PlaceReader(sum(step.acts for step in steps), 0),
            structs.replace(playtest, steps=steps, invariants=[]),
        )
        run = await replay(games, bare, reader=reader, lenient=True, build=False)
        return await trio.to_thread.run_sync(series_of, reader.samples if len(reader.samples) == 2 else [], wanted), run

    found, run = await ending(playtest.steps)
    if any(map(_is_input, playtest.steps)):
        idle, _ = await ending([Step(wait=run.frame or 0)], found)
        changed = [
            each
            for pattern, each in found.items()
            if pattern not in idle or idle[pattern].states[-1] != each.states[-1]
        ]
    else:
        changed = [each for each in found.values() if each.first_change]
    if not changed:
        return {}
    again, _ = await ending(playtest.steps, found)  # to leave out clocks
    changed = [
        each for each in changed if each.pattern in again and again[each.pattern].fingerprint == each.fingerprint
    ]
    changed.sort(key=lambda series: (not series.first_change, len(series.pattern)))
    return {format_pattern(series.pattern): series.fingerprint for series in changed[:_MOST_VALUES]}


def _is_input(step: Step) -> bool:
    return step.acts and step.wait is None and step.until is None


def place_of(playtest: Playtest) -> Place | None:
    """A finding of version 1, or one whose exploration was killed, has only its note to go by."""
    if playtest.failed_at or not playtest.note.startswith(FOUND_NOTE):
        return playtest.failed_at
    told = playtest.note.removeprefix(FOUND_NOTE)
    if broken := next((text for text in playtest.invariants if told.startswith(f"{text} is false")), None):
        paths = [text for text in map(format_path, named_by([broken])) if f"{text} is " in told.removeprefix(broken)]
        return Place(code="invariant-broken", identity=broken, paths=paths)
    if playtest.steps[-1:] and playtest.steps[-1].expect:  # a way to a goal
        return None
    if told.startswith(("the game hung", "the game crashed")):
        return Place(code="timeout" if "hung" in told else "game-exited")
    return Place(code="game-error", identity=_PARTICULARS.sub("_", _SOURCE_PLACE.sub("", told)))


async def staleness(games: Games, playtest: Playtest, place: Place, reader: PlaceReader) -> Failure | None:
    """Why a run that has passed, as `reader` saw it, proves nothing."""
    if reader.never_seen:
        names = ", ".join(map(format_path, reader.never_seen))
        return Failure("stale", f"The check that failed read {names}, which this run never has.", _HINT)
    missed = await trio.to_thread.run_sync(_missed, place, reader)
    if missed and 2 * len(missed) >= len(place.reached):
        message = f"The run no longer gets to where it failed: by then it differs at {', '.join(missed[:5])}."
        return Failure("stale", message, _HINT)
    if (missed or len(place.reached) < _ENOUGH_VALUES) and reader.hello:
        return await _look_again(games, playtest, place, reader.hello)
    return None


def _missed(place: Place, reader: PlaceReader) -> list[str]:
    patterns = {text: parse_pattern(text) for text in place.reached}
    found = series_of(reader.samples, patterns.values())
    # Under any name, since one may have been changed.
    courses = {series.fingerprint for series in found.values()}
    return [
        text
        for text, kept in place.reached.items()
        if (kept != found[patterns[text]].fingerprint if patterns[text] in found else kept not in courses)
    ]


async def _look_again(games: Games, playtest: Playtest, place: Place, hello: Hello) -> Failure | None:
    """Play the steps after each input that gets past a title screen, in case that brings the same failure back."""
    steps = [step for step in playtest.steps if not step.picture]
    if not any(map(_is_input, steps)) and place.reached:
        return None
    openers = await _openers(await game_of(games, playtest), hello)
    released = [Step(up=key) for key in dict.fromkeys(step.down for step in steps) if key]
    rounds = [[opener, Step(wait=_FADE_FRAMES), *steps, *released] for opener in openers]
    most = max(3, _SEARCH_FRAMES // (_FADE_FRAMES + sum(step.most_frames for step in steps)))
    search = structs.replace(playtest, steps=[step for each in rounds[:most] for step in each])
    run = await replay(games, search, lenient=True, build=False)
    for fault in (*run.false_checks, *filter(None, [run.fault])):
        if fault.code == place.code and place.identity in ("", _identity(fault, search)):
            tried = ", ".join(map(dumps, openers[: fault.step // len(rounds[0]) + 1]))
            return Failure("stale", f"The bug is still there, but its steps now reach it only after {tried}.", _HINT)
    return None


async def _openers(config: GameConfig, hello: Hello) -> Sequence[Step]:
    guessed = hello.inputs or await trio.to_thread.run_sync(engine_named(config.engine).guess_inputs, config)
    known = keys_of(hello)
    usual = [Step(press=key) for key in ("return", "space") if key in known]
    if hello.size and "pointer" in hello.capabilities:
        usual.append(Step(click=[side // 2 for side in picture_size(hello.size)]))
    others = [key for key in guessed if key in known and key not in ("return", "space", "escape", "q", "quit")]
    return [Step(wait=_SPLASH_FRAMES), *usual, *(Step(press=key) for key in others[:_GUESSED_KEYS])]
