"""What a report tells of a run. However long the run, it has a bounded number of scenes, each of bounded size."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from heapq import nsmallest
from typing import Any

import msgspec
import trio
from msgspec import Struct

from ...bridge.config import GameConfig
from ...bridge.logs import MAX_LINE
from ...engines.base import engine_named
from ...protocol.codec import dumps, is_object
from ...protocol.diff import ABSENT, diff
from ...protocol.errors import Failure, excerpt
from ...protocol.messages import LogLine, Watch
from ...protocol.paths import Path, format_path
from ...protocol.snapshot import is_partial, snapshot
from ...protocol.steps import Step
from ..checkpoints import LENGTH, Facts, facts_of, parse_fact
from ..file import Playtest
from ..readers import named_by
from ..replay import Progress, Run, Verdict, game_of, quiet
from ..session.driver import Driver
from ..session.games import Games
from ..verdicts import judge
from .numbers import MAX_PLOTS, Numbers, Plot
from .shots import Shot, Shots

MAX_SCENES = 1000
# Of a longer run, so many at the end are all shown, since that is where a failure has its cause.
LAST_SCENES = 200
# Changes, and log lines: for one scene, and shared out among all but the last.
_SCENE_ROWS, _PAGE_ROWS = 100, 8000
_LOG_LENGTH = 400
_LIMIT, _WIDTH = 5000, 1000
_COMPANIONS = {"hold": " ×{}", "until": " (up to {} frames)", "set": " = {}"}


class Change(Struct, array_like=True):
    path: str
    # As JSON text; `None` for absent.
    old: str | None
    new: str | None


class Scene(Struct, omit_defaults=True):
    """The game after a step, or at launch."""

    step: int | None
    # The frames on which the step began and ended.
    start: int | None
    frame: int | None
    op: str
    detail: str
    changes: list[Change] = []
    more_changes: int = 0
    logs: list[LogLine] = []
    more_logs: int = 0
    # `unread` if the game gave no state, and `partial` if it had more than could be compared.
    state: str = ""
    shot: Shot | None = None


class Report(Struct, kw_only=True):
    name: str
    note: str
    game: str
    seed: int
    exact: bool
    invariants: list[str]
    steps: int
    steps_run: int
    frame: int | None
    verdict: Verdict
    failure: dict[str, Any] | None
    # The index of the scene that the failure is about.
    failed_scene: int
    held_back: list[str]
    scenes: list[Scene]
    plots: list[Plot]
    pictures: list[str]
    output: list[str]


async def build_report(
    games: Games, playtest: Playtest, name: str, plots: Sequence[str] = (), progress: Progress = quiet
) -> Report:
    """Replay a playtest in a fresh game. `plots` are paths, or `len(PATH)`."""
    asked = [*dict.fromkeys(map(parse_fact, plots))]
    if len(asked) > MAX_PLOTS:
        raise Failure("too-large", f"There are {len(asked)} plots; the limit is {MAX_PLOTS}.", "Ask for fewer.")
    watcher = _Builder(await game_of(games, playtest), playtest, asked)
    run = await judge(games, playtest, observer=watcher.observe, progress=progress)
    progress("writing the page")
    return await trio.to_thread.run_sync(watcher.story, name, run)


def _both_ways(paths: Iterable[Path]) -> list[Path]:
    """A condition may use a path as a number, or take its length."""
    return [each for path in paths for each in (path, (*path, LENGTH))]


def _text(value: Any) -> str | None:
    return None if value is ABSENT else excerpt(dumps(snapshot(value, 12, text=100)), 120)


def _caption(step: Step | None) -> tuple[str, str]:
    """A step in words, such as `hold` and `right ×30`."""
    if step is None:
        return "launch", ""
    fields: dict[str, Any] = msgspec.to_builtins(step)
    subject = fields.pop(op := step.op)
    detail = subject if isinstance(subject, str) and op != "text" else dumps(subject)
    for key, value in fields.items():  # a step has at most one more
        detail += _COMPANIONS.get(op, " {}").format(value if key == "button" else dumps(value))
    return op, excerpt(detail, 160)


class _Builder:
    def __init__(self, config: GameConfig, playtest: Playtest, asked: list[Path]) -> None:
        self._playtest, self._asked = playtest, asked
        named = named_by(playtest.conditions)
        # Read by themselves, since a large state may not fit in a snapshot of its root.
        self._singled = [*(path[:-1] if path[-1:] == (LENGTH,) else path for path in asked), *named[:MAX_PLOTS]]
        self._numbers = Numbers([*asked, *_both_ways(named[:MAX_PLOTS])])
        self._shots = Shots(engine_named(config.engine))
        self._scenes: list[Scene] = []
        self._state: Any = {}

    async def observe(self, run: Run, driver: Driver | None) -> None:
        moment, steps, index = run.moments[-1], self._playtest.steps, len(self._scenes)
        step = None if moment.step is None else steps[moment.step] if steps else Step(wait=0)
        start = self._scenes[-1].frame if index else moment.frame
        scene = Scene(moment.step, start, moment.frame, *_caption(step), state="unread")
        scene.logs, scene.more_logs = moment.logs[-_SCENE_ROWS:], max(0, len(moment.logs) - _SCENE_ROWS)
        self._scenes.append(scene)
        if driver:
            await self._shots.take(
                index, driver, last=bool(run.failure or (step and step.picture)) or index >= len(steps)
            )
            with suppress(Failure):  # whether the game still works is for the replay to judge
                await self._read(index, driver)

    async def _read(self, index: int, driver: Driver) -> None:
        scene, (root, *singled) = (
            self._scenes[index],
            (await driver.look(Watch([(), *self._singled], _LIMIT, _WIDTH))).values,
        )
        facts: Facts = facts_of(root.value)
        for path, reading in zip(self._singled, singled, strict=True):
            if not reading.missing:
                facts |= {(*path, *rest): value for rest, value in facts_of(snapshot(reading.value, 0)).items()}
        self._numbers.read(index, facts)
        changes = [*diff(self._state, root.value)]
        shallowest = nsmallest(_SCENE_ROWS, changes, key=lambda change: len(change[0]))
        scene.changes = [Change(excerpt(format_path(at), 120), _text(old), _text(new)) for at, old, new in shallowest]
        scene.more_changes = len(changes) - len(shallowest)
        scene.state, self._state = "partial" if is_partial(root.value) else "", root.value

    def story(self, name: str, run: Run) -> Report:
        """Blocks."""
        playtest, (shots, pictures) = self._playtest, self._shots.develop()
        count = len(self._scenes)
        # A power of two, like the shots's, so that each scene with a picture is among those shown.
        stride = 1 << ((count - 1) // (MAX_SCENES - LAST_SCENES)).bit_length() if count > MAX_SCENES else 1
        step = run.failure.details.get("step", count - 2) if run.failure else count - 2
        failed = 0 if step is None else step + 1
        shown = [
            index for index in range(count) if index % stride == 0 or index >= count - LAST_SCENES or index == failed
        ]
        for before, index in zip([-1, *shown], shown, strict=False):
            self._scenes[index].shot = shots.get(index)
            room = (_SCENE_ROWS, MAX_LINE) if index == count - 1 else (_PAGE_ROWS // len(shown), _LOG_LENGTH)
            _trim(self._scenes[before + 1 : index + 1], *room)
        involved = _both_ways(each.path for each in run.fault.values) if run.fault else []
        if run.failure and "path" in run.failure.details:
            with suppress(Failure):  # a game's key may be too long for a path
                involved.append(parse_fact(run.failure.details["path"]))
        readings = [None if self._scenes[index].state == "unread" else index for index in shown]
        return Report(
            name=name,
            note=excerpt(playtest.note, 1000),
            game=run.game,
            seed=playtest.seed,
            exact=run.exact,
            invariants=[excerpt(text) for text in playtest.invariants[:100]],
            steps=len(playtest.steps),
            steps_run=min(count - 1, len(playtest.steps)),
            frame=run.frame,
            verdict=run.verdict,
            failure=run.failure and _failure(run.failure),
            failed_scene=shown.index(failed),
            held_back=run.held_back,
            scenes=[self._scenes[index] for index in shown],
            plots=self._numbers.plots(self._asked, involved, readings),
            pictures=pictures,
            output=[excerpt(line, 1000) for line in run.output] if run.failure else [],
        )


def _trim(scenes: Sequence[Scene], rows: int, length: int) -> None:
    """Fit the last of these scenes in so many rows. The others are not shown, so it takes over their logs."""
    scene = scenes[-1]
    scene.more_changes += len(scene.changes[rows:])
    scene.changes = scene.changes[:rows]
    kept = deque((line for each in scenes for line in each.logs), maxlen=min(rows, _SCENE_ROWS))
    scene.more_logs = sum(len(each.logs) + each.more_logs for each in scenes) - len(kept)
    scene.logs = [msgspec.structs.replace(line, text=excerpt(line.text, length)) for line in kept]


def _failure(failure: Failure) -> dict[str, Any]:
    return {"code": failure.code, "message": failure.message, "hint": failure.hint, "facts": evidence(failure)}


def evidence(failure: Failure) -> list[str]:
    """A line for each value that a failed playtest involved."""
    values, differences = failure.details.get("values"), failure.details.get("differences")
    lines = [f"{path} = {_text(value)}" for path, value in values.items()] if is_object(values) else []
    for path, pair in differences.items() if is_object(differences) else ():
        now, recorded = (_text(pair[side]) if side in pair else "absent" for side in ("now", "recorded"))
        lines.append(f"{path} = {now}, recorded as {recorded}")
    return [excerpt(line, 400) for line in lines]
