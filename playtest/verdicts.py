"""Judges a playtest: passed, failed, changed or stale."""

from collections.abc import Sequence
from typing import Any

import trio

from ..protocol.codec import dumps
from ..protocol.diff import ABSENT
from ..protocol.errors import Failure
from ..protocol.paths import format_path, parse_path
from ..protocol.snapshot import snapshot
from .file import Playtest, parse_ignored
from .places import place_of, staleness
from .readers import CheckpointReader, PlaceReader, ScheduledReader, named_by
from .recording import pictures
from .recording.compare import UNKNOWN, Comparison, Difference, checked_differences
from .recording.format import Recording
from .recording.series import named_series
from .replay import Moment, OnMoment, Progress, Reader, Run, quiet, replay, where
from .session.games import Games

_SHOWN_DIFFERENCES = 10
_UPDATE = "If that is as it should be, accept it with `playbridge test --update`."


async def judge(
    games: Games,
    playtest: Playtest,
    *,
    observer: OnMoment | None = None,
    build: bool = True,
    progress: Progress = quiet,
) -> Run:
    """Replay a playtest. A failed step outranks staleness, and that a difference, which never stops the run."""
    place, recording = place_of(playtest), playtest.recording
    reader = Reader()
    if recording:
        reader = ScheduledReader(playtest, recording.every, len(recording.frames) + recording.quit, recording.frames)
    elif playtest.start or playtest.checkpoints:
        reader = CheckpointReader(playtest)
    elif place:
        checked = named_by(playtest.conditions)
        reader = PlaceReader(
            place.steps, place.frames, [path for path in map(parse_path, place.paths) if path in checked]
        )
    run = await replay(games, playtest, reader=reader, observer=observer, build=build, progress=progress)
    if run.failure:
        return run
    if isinstance(reader, ScheduledReader) and recording:
        run.failure = await trio.to_thread.run_sync(_against_recording, playtest, recording, reader, run)
    elif isinstance(reader, CheckpointReader):
        run.failure = _against_checkpoints(playtest, reader, run)
    elif isinstance(reader, PlaceReader) and place:
        run.failure = await staleness(games, playtest, place, reader)
    if not run.failure and run.pictures:
        run.failure = await trio.to_thread.run_sync(_against_pictures, playtest, run)
    return run


def _against_recording(playtest: Playtest, recording: Recording, reader: ScheduledReader, run: Run) -> Failure | None:
    samples = reader.samples[: recording.samples]
    if run.quit and len(reader.ends) < len(recording.frames):
        return _early_end(playtest, run)
    for path, series in named_series(samples).items():
        course = recording.checked.get(text := format_path(path))
        had_it = isinstance(course, str) or any(each != {} for each in (course or {}).values())
        if had_it and not series.distinct and len(samples) == recording.samples:
            message = f"A check reads {text}, which the recording had and this run never has, so it checks nothing."
            return Failure("stale", message, "Bring the check up to date, or remove it.")
    found = [*checked_differences(recording, samples)]
    found += Comparison(recording, samples, {*map(parse_ignored, playtest.ignore)}).differences()
    if found:
        # A digest places a difference only roughly, and never too early.
        first = min(each.at for each in found)
        found = sorted(
            (each for each in found if each.at == first), key=lambda each: (each.recorded is UNKNOWN, each.depth)
        )
        return _diverged(playtest, reader.taken[first][1], len(recording.frames) + recording.quit, found)
    if reader.late:
        moment, frame = reader.late
        what = f"the step ended on frame {frame} in the recording"
    elif run.quit != recording.quit or (run.quit and run.frame != recording.quit_on):
        moment = run.moments[-1]
        what = f"the game quit on frame {recording.quit_on} in the recording" if recording.quit else "the game quit"
    elif len(reader.samples) != recording.samples:
        moment, what = run.moments[-1], "the steps are not those that were recorded"
    else:
        return None
    return _diverged(playtest, moment, len(recording.frames) + recording.quit, [], what)


def _against_checkpoints(playtest: Playtest, reader: CheckpointReader, run: Run) -> Failure | None:
    if run.quit and len(playtest.checkpoints) >= sum(step.acts for step in playtest.steps):
        return _early_end(playtest, run)
    if not reader.left:
        return None
    moment, frame = reader.left
    what = f"the step ended on frame {frame} in the recording"
    return _diverged(playtest, moment, len(playtest.checkpoints), reader.differences, what)


def _early_end(playtest: Playtest, run: Run) -> Failure:
    step = run.moments[-1].step
    message = f"{where(playtest.steps, step)}: the game quit, and did not when it was recorded."
    return Failure("game-quit", message, "Fix the game and replay.", step=step, frame=run.frame)


def _against_pictures(playtest: Playtest, run: Run) -> Failure | None:
    for name, (index, picture) in run.pictures.items():
        kept = playtest.pictures.get(name)
        if what := pictures.unlike(kept, picture) if kept is not None else "no picture has been kept for it":
            frame = run.moments[index + 1].frame
            hint = f"See the screen with `playbridge report`. {_UPDATE}"
            message = f"{where(playtest.steps, index)}, frame {frame}: {what}."
            return Failure("diverged", message, hint, step=index, frame=frame, picture=name)
    return None


def _diverged(
    playtest: Playtest, moment: Moment, recorded_steps: int, found: Sequence[Difference], what: str = ""
) -> Failure:
    details: dict[str, Any] = {"step": moment.step, "frame": moment.frame}
    if found:
        first, shown = found[0], {each.path: each for each in reversed(found)}
        what = f"{first.path} is {_word(first.now)}, and was {_word(first.recorded)} in the recording"
        if first.recorded is UNKNOWN or first.now is UNKNOWN:
            what = f"{first.path} differs from the recording" + (
                f", and is {_word(first.now)}" * (first.now is not UNKNOWN)
            )
        paths = [*dict.fromkeys(each.path for each in found)]
        details["path"] = first.path
        details["differences"] = {path: _sides(shown[path]) for path in paths[:_SHOWN_DIFFERENCES]}
        if left := len(paths[_SHOWN_DIFFERENCES:]):
            details["differences_left_out"] = left
    hint = f"Every check held. {_UPDATE} A path under ignore in the file is not compared."
    if sum(step.acts for step in playtest.steps) != recorded_steps:
        hint = f"Steps were added or removed since it was recorded. {_UPDATE}"
    return Failure("diverged", f"{where(playtest.steps, moment.step)}, frame {moment.frame}: {what}.", hint, **details)


def _shown(value: Any) -> Any:
    if value is UNKNOWN:
        return "<not kept>"
    return "<list or object>" if isinstance(value, tuple) else snapshot(value, 10, text=200)


def _word(value: Any) -> str:
    return "absent" if value is ABSENT else "a list or object" if isinstance(value, tuple) else dumps(_shown(value))


def _sides(difference: Difference) -> dict[str, Any]:
    sides = {"recorded": difference.recorded, "now": difference.now}
    return {side: _shown(value) for side, value in sides.items() if value is not ABSENT}
