"""Turns play into a playtest, once fresh runs have shown that it repeats."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import trio
from msgspec import structs

from ..bridge.config import GameConfig
from ..protocol.codec import is_number
from ..protocol.conditions import parse_condition
from ..protocol.diff import ABSENT, diff
from ..protocol.errors import Failure
from ..protocol.paths import Path, format_path
from .checkpoints import Recorder, agree, facts_of, within
from .file import Playtest
from .replay import RECORDED, Moment, Progress, Run, quiet, replay
from .session.driver import EXACT, drive
from .session.games import Games

# Many clocks count whole seconds, and would read the same in two runs that start closer together than this.
CLOCK_GAP = 1.05
_DAY = 86_400
_NAMED_PATHS = 5
_REPEAT = "Draw random numbers from the engine's own generator, and time from frames; see docs/playtests.md."


async def record(
    games: Games, config: GameConfig, invariants: Sequence[str] = (), progress: Progress = quiet
) -> tuple[Playtest, Run]:
    """All play since the game's launch as a playtest, and a fresh run of it, which may have failed."""
    for text in invariants:
        parse_condition(text)
    game, live = await games.game(config), None
    with suppress(Failure):  # a game that has ended is still worth recording
        async with drive(game, "game_record", changes=False) as driver:
            looked, journal = await driver.look(RECORDED), await game.journal()
            live = Moment(None, looked.frame, state=looked.values[0].value), journal
    journal, status = live[1] if live else await game.journal(), await game.status()
    obstacle = journal.obstacle
    if status.hello and (lacking := [name for name in EXACT if name not in status.hello.capabilities]):
        obstacle = obstacle or f"the game lacks the capability {' and '.join(lacking)}"
    if obstacle or status.seed is None:
        message = f"This run cannot be replayed: {obstacle or 'its seed is unknown'}."
        raise Failure("not-reproducible", message, "Start a fresh, paused run with game_launch, and play it by steps.")
    playtest = Playtest(game=config.name, seed=status.seed, invariants=list(invariants), steps=journal.steps)
    return await add_checkpoints(games, playtest, live=live[0] if live else None, build=False, progress=progress)


async def add_checkpoints(
    games: Games, playtest: Playtest, *, live: Moment | None = None, build: bool = True, progress: Progress = quiet
) -> tuple[Playtest, Run]:
    """The playtest with a new recording of its state, less whatever differs from run to run, and one of those runs.

    `live` is how the run that gave the steps ended. A playtest that fails gets no recording, since one made of a
    faulty game would go on failing once the game is fixed.
    """
    bare = structs.replace(playtest, start={}, checkpoints=[])
    first = await replay(games, bare, states=True, build=build, progress=progress)
    if first.failure:
        if first.failure.code in ("no-path", "bad-type", "bad-step"):
            raise first.failure
        if first.failure.code in ("expect-failed", "until-expired", "link-lost") and live:
            raise Failure("not-reproducible", f"A fresh run went another way. {first.failure.message}", _REPEAT)
        return bare, first
    await trio.sleep(CLOCK_GAP)
    second = await replay(games, bare, states=True, build=False, progress=progress)
    if second.failure or [each.frame for each in first.moments] != [each.frame for each in second.moments]:
        why = second.failure.message if second.failure else "Their steps took different numbers of frames."
        raise Failure("not-reproducible", f"Two fresh runs went different ways. {why}", _REPEAT)
    volatile = {path for a, b in zip(first.moments, second.moments, strict=True) for path in _unlike(a.state, b.state)}
    volatile |= {path for moment in first.moments for path in _clocks(moment.state)}
    if live and not first.quit:
        _check_against(live, first.moments[-1], volatile)
    volatile = {path for path in volatile if not (path and within(path[:-1], volatile))}
    recorder = Recorder(volatile)
    start, *after = first.moments[:-1] if first.quit else first.moments
    bare.ignore = sorted({*playtest.ignore, *map(format_path, volatile)})
    bare.start = recorder.take(0, start.state).state
    moved = (moment for moment, step in zip(after, bare.steps, strict=False) if step.expect is None)
    bare.checkpoints = [recorder.take(moment.frame or 0, moment.state) for moment in moved]
    return bare, first


def _unlike(one: Any, other: Any) -> Iterator[Path]:
    """The paths at which two snapshots differ. A list whose length differs counts as a whole."""
    for path, old, new in diff(one, other):
        if not agree(old, new):
            yield path[:-1] if (old is ABSENT or new is ABSENT) and isinstance(path[-1], int) else path


def _clocks(state: Any) -> Iterator[Path]:
    """The paths that show today's date or time, which two runs may agree on and next week's run will not."""
    now, local = time.time(), datetime.now()
    shown = {
        moment.strftime(form)
        for moment in (local, datetime.now(UTC))
        for form in ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%b %d %Y", "%d %b %Y")
    }
    dated = re.compile("|".join([*map(re.escape, shown), rf"\b{local:%H:%M}\b"]))
    for path, value in facts_of(state).items():
        if isinstance(value, str) and dated.search(value):
            yield path
        if is_number(value) and any(abs(value / unit - now) < _DAY for unit in (1, 1e3, 1e6, 1e9)):
            yield path


def _check_against(live: Moment, fresh: Moment, volatile: set[Path]) -> None:
    unlike = [path for path in _unlike(live.state, fresh.state) if not within(path, volatile)]
    if unlike or live.frame != fresh.frame:
        names = map(format_path, unlike[:_NAMED_PATHS])
        message = f"A fresh run of the same steps ends otherwise than the live game, at {', '.join(names) or 'frame'}."
        hint = "If the game's files changed since launch, launch and play again. " + _REPEAT
        raise Failure("not-reproducible", message, hint)
