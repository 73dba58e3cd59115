"""Turns play into a playtest, once fresh runs have shown that it repeats."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import trio
from msgspec import structs

from ..bridge.config import GameConfig
from ..protocol.codec import is_number
from ..protocol.conditions import parse_condition
from ..protocol.errors import Failure
from ..protocol.steps import Step
from .file import VERSION, Playtest, parse_ignored
from .places import locate
from .readers import ScheduledReader
from .recording import pictures
from .recording.format import make
from .recording.samples import Sample, Sampler, Schedule
from .recording.screen import ON_SCREEN
from .recording.series import Pattern, Series, format_pattern, named_series, pattern_of, series_of, under
from .replay import Moment, Progress, Reader, Run, quiet, replay, where
from .session.driver import EXACT, Driver, drive
from .session.games import Games

# Many clocks count whole seconds, and would read the same in two runs that start closer together than this.
CLOCK_GAP = 1.05
_DAY = 86_400
_NAMED_PATHS = 5
_REPEAT = "Draw random numbers from the engine's own generator, and time from frames; see docs/playtests.md."


@dataclass
class Recorded:
    playtest: Playtest
    # A fresh run of it, which may have failed.
    run: Run
    # The checks that were false in play, each as `where` gives it.
    false_checks: list[str] = field(default_factory=list[str])


class _Ending(Reader):
    """Samples the end of a run, or its launch if it gets no further."""

    def __init__(self, playtest: Playtest) -> None:
        self.sample: Sample | None = None
        self._count = sum(step.acts for step in playtest.steps)

    async def read(self, driver: Driver, number: int, moment: Moment, *, inside: bool) -> None:
        if number in (0, self._count - 1, self._count):
            self.sample = await Sampler().take(driver)


async def record(
    games: Games,
    config: GameConfig,
    invariants: Sequence[str] = (),
    progress: Progress = quiet,
    *,
    keep_false_checks: bool = True,
) -> Recorded:
    """All play since the game's launch as a playtest."""
    for text in invariants:
        parse_condition(text)
    game, live = await games.game(config), None
    journal = await game.journal()
    with suppress(Failure):  # a game that has ended is still worth recording
        async with drive(game, "game_record", changes=False) as driver:
            live, journal = await Sampler().take(driver), await game.journal()
    status, obstacle = await game.status(), journal.obstacle
    if status.hello and (lacking := [name for name in (*EXACT, "state") if name not in status.hello.capabilities]):
        obstacle = obstacle or f"the game lacks the capability {' and '.join(lacking)}"
    if obstacle or status.seed is None:
        message = f"This run cannot be replayed: {obstacle or 'its seed is unknown'}."
        raise Failure("not-reproducible", message, "Start a fresh, paused run with game_launch, and play it by steps.")
    playtest = Playtest(game=config.name, seed=status.seed, invariants=list(invariants), steps=journal.steps)
    first = await _first_take(games, playtest, live, progress)
    run, steps = first.run, playtest.steps
    if live and run.failure and run.failure.code == "link-lost":
        raise Failure("not-reproducible", f"A fresh run went another way. {run.failure.message}", _REPEAT)
    false = [each.step for each in run.false_checks]
    if run.quit and run.fault and steps[run.fault.step].until:
        false.append(run.fault.step)
    if live and not run.failure and not run.quit and (unlike := await _unlike_live(games, playtest, first, live)):
        message = f"A fresh run of the same steps ends otherwise than the live game, at {unlike}."
        raise Failure(
            "not-reproducible", message, f"If the game's files changed since launch, launch and play again. {_REPEAT}"
        )
    # An `until` that is at once given more frames was only too short.
    told = [
        index
        for index in false
        if not (steps[index].until and steps[index + 1 :] and steps[index + 1].until == steps[index].until)
    ]
    if dropped := set(false) - set(told if keep_false_checks else ()):
        playtest.steps = [
            Step(wait=step.most_frames) if index in dropped else step
            for index, step in enumerate(steps)
            if step.until or index not in dropped
        ]
        first = await _first_take(games, playtest, live, progress)
    recorded = await _finish(games, playtest, first, progress)
    recorded.false_checks = [where(steps, index) for index in told]
    return recorded


async def record_again(games: Games, playtest: Playtest, run: Run, progress: Progress = quiet) -> Recorded:
    """A playtest whose `run` was judged changed, as the game plays it now. With no recording, only pictures."""
    if playtest.recording or playtest.start or playtest.checkpoints:
        bare = structs.replace(playtest, version=VERSION, start={}, checkpoints=[], recording=None, failed_at=None)
        return await _finish(games, bare, await _first_take(games, bare, None, progress), progress)
    again = await replay(games, playtest, build=False, progress=progress)
    return Recorded(
        structs.replace(playtest, pictures=await trio.to_thread.run_sync(_steady_pictures, playtest, run, again)), again
    )


@dataclass
class _Take:
    """One fresh run, with its samples."""

    run: Run
    reader: ScheduledReader
    every: Schedule
    # The time by which it had been launched.
    launched: float
    # A second, once something has needed it.
    second: _Take | None = None


async def _take(games: Games, playtest: Playtest, every: Schedule, progress: Progress) -> _Take:
    launched = list[float]()

    async def note_launch(run: Run, driver: Driver | None) -> None:
        launched.append(trio.current_time())

    reader = ScheduledReader(playtest, every, sum(step.acts for step in playtest.steps))
    run = await replay(
        games, playtest, reader=reader, observer=note_launch, lenient=True, build=False, progress=progress
    )
    return _Take(run, reader, every, launched[0])


async def _first_take(games: Games, playtest: Playtest, end: Sample | None, progress: Progress) -> _Take:
    """`end` tells how long the run is and how large its state, which decide how often it is read."""
    frames = end and end.frame
    if not end:
        reader = _Ending(playtest)
        frames, end = (await replay(games, playtest, reader=reader, lenient=True, build=False)).frame, reader.sample
    every = Schedule.fitting(sum(step.acts for step in playtest.steps), frames or 0, end.cost if end else 0)
    take = await _take(games, playtest, every, progress)
    if (failure := take.run.failure) and failure.code in ("no-path", "bad-type", "bad-step"):
        raise failure
    return take


async def _second_take(games: Games, playtest: Playtest, first: _Take, progress: Progress = quiet) -> _Take:
    if not first.second:
        await trio.sleep_until(first.launched + CLOCK_GAP)
        first.second = second = await _take(games, playtest, first.every, progress)
        paces = [
            ([each.frame for each in run.moments], [each.step for each in run.false_checks])
            for run in (first.run, second.run)
        ]
        if second.run.failure or paces[0] != paces[1]:
            why = second.run.failure.message if second.run.failure else "Their frames or their checks differ."
            raise Failure("not-reproducible", f"Two fresh runs went different ways. {why}", _REPEAT)
    return first.second


async def _unlike_live(games: Games, playtest: Playtest, first: _Take, live: Sample) -> str:
    """The paths at which the live game differs from two fresh ones that agree there."""
    second = await _second_take(games, playtest, first)

    def unlike() -> list[str]:
        volatile = _volatile(first.reader.samples[-1:], second.reader.samples[-1:]) | {
            pattern_of(path) for path in (*live.cut, (ON_SCREEN,))
        }
        return [
            format_pattern(pattern)
            for pattern, series in series_of([first.reader.samples[-1], live]).items()
            # Not by index: how a Lua table is numbered depends on when it was first looked at.
            if Counter(series.samples[0].values()) != Counter(series.samples[1].values())
            and not under(pattern, volatile)
        ]

    paths = await trio.to_thread.run_sync(unlike)
    return ", ".join(paths[:_NAMED_PATHS]) or ("frame" if live.frame != first.run.frame else "")


async def _finish(games: Games, playtest: Playtest, first: _Take, progress: Progress) -> Recorded:
    """A playtest that fails gets no recording, since one made of a faulty game would differ once the game is fixed."""
    if first.run.failure or first.run.false_checks:
        run = await replay(games, playtest, build=False, progress=progress) if first.run.false_checks else first.run
        if not run.failure:
            raise Failure(
                "not-reproducible", "Two fresh runs went different ways: a check was false in only one.", _REPEAT
            )
        kept = {name: pictures.as_png(picture) for name, (_, picture) in run.pictures.items()}
        return Recorded(structs.replace(playtest, failed_at=await locate(games, playtest, run), pictures=kept), run)
    second = await _second_take(games, playtest, first, progress)
    return Recorded(await trio.to_thread.run_sync(partial(_with_recording, playtest, first, second)), first.run)


def _with_recording(playtest: Playtest, first: _Take, second: _Take) -> Playtest:
    """Less whatever differs from run to run."""
    reader = first.reader
    # Those inside a step in which the game quit have no end to be counted from.
    count = sum(number <= len(reader.ends) for number, _ in reader.taken)
    samples = reader.samples[:count]
    given = {*map(parse_ignored, playtest.ignore)}
    unsteady = _volatile(samples, second.reader.samples[:count])
    unsteady |= {pattern_of(path) for sample in samples for path in sample.cut}
    unsteady = {
        pattern for pattern in unsteady if not under(pattern, given) and not (pattern and under(pattern[:-1], unsteady))
    }
    recording = make(samples, first.every, reader.ends, given | unsteady, quit=first.run.quit)
    recording.quit_on = (first.run.frame or 0) if first.run.quit else 0
    kept = _steady_pictures(playtest, first.run, second.run)
    ignore = sorted({*playtest.ignore, *map(format_pattern, unsteady)})
    # A game that is left alone may be meant to stay as it is.
    has_state = samples[0].root.entries.keys() != {ON_SCREEN}
    idle = has_state and not unsteady and all(step.wait is not None for step in playtest.steps)
    if not (recording.changed or playtest.conditions or kept or recording.quit or idle):
        cause = (
            f"all that changed differs from run to run ({', '.join(ignore[:_NAMED_PATHS])})"
            if unsteady
            else "play changed nothing in the state"
        )
        hint = "Add an expect or a picture step. If game_look does not show the game's data, expose it to playbridge."
        raise Failure("nothing-to-compare", f"This recording would compare nothing: {cause}.", hint)
    return structs.replace(playtest, ignore=ignore, recording=recording, pictures=kept)


def _steady_pictures(playtest: Playtest, first: Run, second: Run) -> dict[str, bytes]:
    """The pictures to keep. One that the screen still looks like stays, so that its file does not change."""
    kept: dict[str, bytes] = {}
    for name, (index, picture) in first.pictures.items():
        if name in second.pictures and (what := pictures.unlike(pictures.as_png(picture), second.pictures[name][1])):
            message = f"{where(playtest.steps, index)}: two fresh runs look different: {what}."
            raise Failure("not-reproducible", message, _REPEAT)
        old = playtest.pictures.get(name)
        kept[name] = old if old and not pictures.unlike(old, picture) else pictures.as_png(picture)
    return kept


def _volatile(one: Sequence[Sample], other: Sequence[Sample]) -> set[Pattern]:
    """What differs between two runs, or shows the time."""
    first = series_of(one)
    second = series_of(other, first)
    found = {*_clocks([*first.values()])}
    for pattern in first.keys() | second.keys():
        if pattern not in first or pattern not in second:  # a key that the game makes up
            found.add(pattern[:-1] or pattern)
        elif first[pattern].fingerprint != second[pattern].fingerprint:
            found.add(pattern)
    named, again = named_series(one), named_series(other)
    found |= {pattern_of(path) for path, series in named.items() if series.fingerprint != again[path].fingerprint}
    return found


def _clocks(found: Sequence[Series]) -> Iterator[Pattern]:
    """The paths that show today's date or time, which two runs may agree on and next week's run will not."""
    now, local = time.time(), datetime.now()
    shown = {
        moment.strftime(form)
        for moment in (local, datetime.now(UTC))
        for form in ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%b %d %Y", "%d %b %Y")
    }
    dated = re.compile("|".join([*map(re.escape, shown), rf"\b{local:%H:%M}\b"]))
    for series in found:
        for value in series.distinct:
            is_now = (
                is_number(value) and value > _DAY and any(abs(value / unit - now) < _DAY for unit in (1, 1e3, 1e6, 1e9))
            )
            if is_now or (isinstance(value, str) and dated.search(value)):
                yield series.pattern
                break
