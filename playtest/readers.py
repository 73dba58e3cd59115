"""The ways that a game is read while it is replayed."""

from collections.abc import Iterable
from contextlib import suppress

from ..protocol.conditions import parse_condition, paths_in
from ..protocol.errors import Failure
from ..protocol.messages import Hello, Watch
from ..protocol.paths import Path
from .checkpoints import Expectation, format_fact, parse_fact
from .file import Playtest
from .recording.compare import Difference
from .recording.samples import Sample, Sampler, Schedule
from .recording.screen import ON_SCREEN, ScreenNumbers
from .replay import Moment, Reader
from .session.driver import Driver

# Wider than version 1 recorded, so that fields which a game has gained push no recorded one out of view.
_COMPARED = Watch([()], 4000, 200)


def named_by(conditions: Iterable[str]) -> list[Path]:
    return [*dict.fromkeys(path for text in conditions for path in paths_in(parse_condition(text)))]


class ScheduledReader(Reader):
    """Takes the samples of a recording. Given the `recorded` end of each step, it stops when the run leaves them."""

    def __init__(self, playtest: Playtest, every: Schedule, count: int, recorded: list[int] | None = None) -> None:
        self.samples: list[Sample] = []
        # For each sample, the number of its step, and that step's index and frame then.
        self.taken: list[tuple[int, Moment]] = []
        self.ends: list[int] = []
        # The first step to end on another frame, and the frame that was recorded.
        self.late: tuple[Moment, int] | None = None
        self._sampler = Sampler(named_by(playtest.conditions))
        self._screen = ScreenNumbers()
        self._every, self._count, self._recorded = every, count, recorded

    def _follows(self, number: int) -> bool:
        return not self.late and number <= (self._count if self._recorded is None else len(self._recorded))

    def stops(self, number: int, start: int, end: int) -> Iterable[int]:
        if not self._follows(number):
            return ()
        return self._every.inside(start, end if self._recorded is None else min(end, self._recorded[number - 1]))

    async def read(self, driver: Driver, number: int, moment: Moment, *, inside: bool) -> None:
        if not self._follows(number):
            return
        if number and not inside:
            self.ends.append(moment.frame or 0)
            if self._recorded and moment.frame != self._recorded[number - 1]:
                self.late = moment, self._recorded[number - 1]
                return
        if inside or self._every.after(number, self._count):
            self.samples.append(sample := await self._sampler.take(driver))
            # At launch, most games have drawn nothing.
            shown = self._screen.read(await driver.screen_if_any() if number else "")
            sample.root.entries.setdefault(ON_SCREEN, shown)
            self.taken.append((number, Moment(moment.step, moment.frame or 0)))


class PlaceReader(Reader):
    """Samples the launch and one later moment, and notes which of some paths the run ever has."""

    def __init__(self, steps: int, frames: int, paths: Iterable[Path] = ()) -> None:
        self.samples: list[Sample] = []
        self.never_seen = list(paths)
        self.hello: Hello | None = None
        self._steps, self._frames = steps, frames
        self._sampler = Sampler()

    def stops(self, number: int, start: int, end: int) -> Iterable[int]:
        return [start + self._frames] if number == self._steps + 1 and 0 < self._frames < end - start else ()

    async def read(self, driver: Driver, number: int, moment: Moment, *, inside: bool) -> None:
        self.hello = driver.hello
        if not driver.can("state"):
            return
        there = inside or number == self._steps + bool(self._frames)
        if not number or (there and len(self.samples) == 1):
            self.samples.append(await self._sampler.take(driver))
        if self.never_seen:
            readings = (await driver.look(Watch(self.never_seen, 0))).values
            self.never_seen = [path for path, each in zip(self.never_seen, readings, strict=True) if each.missing]


class CheckpointReader(Reader):
    """Holds a run to a version 1 recording, up to the first checkpoint that differs."""

    def __init__(self, playtest: Playtest) -> None:
        self.differences: list[Difference] = []
        # Where the run left the recording, and the frame that was recorded for that step.
        self.left: tuple[Moment, int] | None = None
        self._playtest = playtest
        ignore = list[str]()
        for text in playtest.ignore:
            with suppress(Failure):  # a pattern means nothing here
                ignore.append(format_fact(parse_fact(text)))
        self._expected = Expectation(playtest.start, ignore)

    async def read(self, driver: Driver, number: int, moment: Moment, *, inside: bool) -> None:
        checkpoints = self._playtest.checkpoints
        if self.left or number > len(checkpoints) or not (number or self._playtest.start):
            return
        state = (await driver.look(_COMPARED)).values[0].value
        if number:
            self._expected.advance(checkpoints[number - 1])
            found, frame = self._expected.differences(state), checkpoints[number - 1].frame
        else:
            found, frame = self._expected.differences_at_launch(state), 0
        if found or moment.frame not in (None, frame):
            self.differences = [Difference(0, format_fact(path), recorded, now) for path, recorded, now in found]
            self.left = moment, frame
