"""From a failed run to a playtest: confirm it in a fresh game, keep it, shrink it, and confirm it again."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import trio
from msgspec import Struct, structs

from ...bridge.game import BUDGET
from ...bridge.sharing.claims import Claim, key_of
from ...bridge.system.files import inside
from ...protocol.errors import Failure
from ...protocol.steps import Step
from .. import file
from ..file import Playtest
from ..places import FOUND_NOTE, locate
from ..recording.format import Place
from ..replay import Progress, Run, is_detected, replay
from .faults import Fault, Kind, fault_of, unreached
from .sandbox import Sandbox
from .shrink import Shrinker, frames_of, with_frames

# A fault that strikes one run in two gets through so many runs once in a thousand times.
REPEATS = 8
# Ticks come ten times a second. Each run that hangs costs this long, and shrinking needs many.
SHRINKING_SILENCE = 0.6
_UNSHRUNK = " Not fully shrunk."


class Finding(Struct, omit_defaults=True):
    kind: Kind
    message: str
    steps: int
    frames: int
    # From the project's folder.
    playtest: str
    # False if shrinking ran out of time, or what it made did not repeat.
    minimal: bool = True
    # Whether an earlier exploration had already saved it.
    known: bool = False
    # If its file could not be written: why, and what to put in it.
    not_saved: str | None = None
    contents: Any = None


@dataclass
class Case:
    """One fault, on its way to becoming a finding."""

    sandbox: Sandbox
    fault: Fault
    invariants: Sequence[str]
    goal: str | None
    progress: Progress
    # The frame on which the fault showed in the latest fresh run. Repeated presses take more frames than they name.
    _frame: int = 0
    # That run, and why the playtest could not be written.
    _run: Run | None = None
    _unsaved: Failure | None = None
    _written: bool = False

    async def pursue(self, steps: list[Step], marks: Sequence[int | None], seconds: float) -> Finding | None:
        """The finding, saved as a playtest; `None` if it does not repeat. Shrinking may take `seconds`."""
        self.progress(f"confirming: {self.fault.message}")
        # Of explorations that run side by side and meet one fault, the first saves it and the others find it saved.
        claim = Claim(self.sandbox.games.home, key_of("finding", self.sandbox.games.project.folder, self._name))
        while not claim.acquire():
            await trio.sleep(0.1)
        try:
            return await self._pursue(steps, marks, seconds)
        finally:
            claim.release()

    async def _pursue(self, steps: list[Step], marks: Sequence[int | None], seconds: float) -> Finding | None:
        name, path, known = await self._place()
        if known:
            return self._finding(name, known, known=True)
        if (confirmed := await self._afresh(steps)) is None:
            return None
        # On disk from here on, so that it outlives a cancelled or killed exploration.
        await self._save(path, name, confirmed, minimal=False)
        first, shrinker = (self.fault, self._frame, self._run), Shrinker(confirmed, self._shrinking)
        with trio.move_on_after(seconds) as limit:
            await shrinker.run(marks)
        if await self._repeats(shrinker.best) and await self._afresh(shrinker.best) is not None:
            steps, minimal = shrinker.best, not limit.cancelled_caught
        elif shrinker.best != confirmed and await self._repeats(confirmed):
            (self.fault, self._frame, self._run), steps, minimal = first, confirmed, False
        else:
            if self._written:
                await trio.Path(path).unlink(missing_ok=True)
            return None
        saved = await self._save(path, name, steps, minimal=minimal, place=await self._locate(steps))
        return self._finding(name, saved)

    async def _locate(self, steps: list[Step]) -> Place | None:
        if self.fault.kind == "goal" or not self._run:
            return None
        return await locate(self.sandbox.games, self._playtest(steps), self._run)

    def _playtest(self, steps: list[Step]) -> Playtest:
        return Playtest(game=self.sandbox.config.name, seed=self.sandbox.seed, invariants=self._conditions, steps=steps)

    @property
    def _name(self) -> str:
        # A game that was found without config is named after its folder, which differs between checkouts.
        game = "" if is_detected(self.sandbox.games.project) else self.sandbox.config.name
        digest = hashlib.sha256(f"{game} {self.fault.identity}".encode()).hexdigest()
        return f"{self.fault.kind}-{digest[:6]}"

    @property
    def _conditions(self) -> list[str]:
        return [*self.invariants, *([unreached(self.goal)] if self.goal and self.fault.kind == "goal" else [])]

    async def _place(self) -> tuple[str, Path, Playtest | None]:
        """A free name for the playtest; or one that has this fault already, with what it holds."""
        for number in count(1):
            name = file.path_for(self._name + (f"-{number}" if number > 1 else ""))
            if not os.path.lexists(path := self.sandbox.games.project.folder / name):
                return name, path, None
            try:
                old = await trio.to_thread.run_sync(file.load, path, name)
                if not old.note.endswith(_UNSHRUNK) and await self._shows_it(old):
                    return name, path, old
            except Failure:
                continue
        raise AssertionError

    async def _shows_it(self, playtest: Playtest) -> bool:
        run = await replay(self.sandbox.games, playtest, build=False)
        self._frame = run.frame or 0
        if self.fault.kind == "goal":
            return not run.failure and playtest.steps[-1:] == [Step(expect=self.goal)]
        return self._is_it(run.fault and fault_of(run.fault, playtest.invariants, None))

    def _is_it(self, fault: Fault | None) -> bool:
        if fault and fault == self.fault:
            self.fault = fault  # for its message, which has this run's values
        return fault == self.fault

    async def _afresh(self, steps: list[Step]) -> list[Step] | None:
        """As much of the steps as a newly launched game takes to show the fault, if it does."""
        sandbox, conditions = self.sandbox, self._conditions
        run = await replay(sandbox.games, self._playtest(steps), build=False, silence=BUDGET)
        if not run.fault or not self._is_it(fault_of(run.fault, conditions, self.goal)):
            return None
        self._frame, self._run = run.frame or 0, run
        return _as_far_as(steps, run.fault.step, (run.frame or 0) - (run.moments[-2].frame or 0))

    async def _again(self, steps: list[Step], silence: float | None = None) -> list[Step] | None:
        """As `_afresh`, but in the sandbox's game, which is much faster."""
        await self.sandbox.reset()
        played = await self.sandbox.play(steps or [Step(wait=0)], self._conditions, silence=silence)
        if not played.failure or fault_of(played.failure, self._conditions, self.goal) != self.fault:
            return None
        if played.frame is None:
            return steps
        began = played.steps[-1].frame if played.steps else played.start
        return _as_far_as(steps, played.failure.step, played.frame - (began or 0))

    async def _shrinking(self, steps: list[Step]) -> list[Step] | None:
        ran = await self._again(steps, SHRINKING_SILENCE if self.fault.kind == "hang" else None)
        if ran is not None:
            self.progress(f"shrinking, now {len(ran)} steps: {self.fault.message}")
        return ran

    async def _repeats(self, steps: list[Step]) -> bool:
        for _ in range(1 if self.fault.kind == "hang" else REPEATS):
            if await self._again(steps) is None:
                return False
        return True

    async def _save(
        self, path: Path, name: str, steps: list[Step], *, minimal: bool, place: Place | None = None
    ) -> Playtest:
        """Write the playtest, over the one that this case wrote before. A finding outlives a failure to write."""
        playtest = Playtest(
            note=f"{FOUND_NOTE}{self.fault.message}.{'' if minimal else _UNSHRUNK}",
            game=self.sandbox.config.name,
            seed=self.sandbox.seed,
            invariants=list(self.invariants),
            steps=await self._with_goal(steps) if self.fault.kind == "goal" else steps,
            failed_at=place,
        )
        try:
            inside(self.sandbox.games.project.folder, name)
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(partial(file.save, path, playtest, name, replace=self._written))
            self._written, self._unsaved = True, None
        except Failure as failure:
            self._unsaved = failure
        return playtest

    async def _with_goal(self, steps: list[Step]) -> list[Step]:
        """Steps that end by checking the goal. One that holds only while a key is down needs the key left down."""
        check = Step(expect=self.goal)
        await self.sandbox.reset()
        if not steps or not (await self.sandbox.play([*steps, check], self.invariants)).failure:
            return [*steps, check]
        *rest, last = steps
        key = last.hold or last.press
        return [*rest, *[Step(down=key)] * bool(key), Step(until=self.goal, frames=frames_of(last) + 1), check]

    def _finding(self, name: str, playtest: Playtest, *, known: bool = False) -> Finding:
        steps, minimal = playtest.steps, not playtest.note.endswith(_UNSHRUNK)
        frames = max(self._frame, sum(map(frames_of, steps)))
        finding = Finding(self.fault.kind, self.fault.message, len(steps), frames, name, minimal, known)
        if self._unsaved:
            return structs.replace(finding, not_saved=str(self._unsaved), contents=json.loads(file.render(playtest)))
        return finding


def _as_far_as(steps: list[Step], failed: int, frames: int) -> list[Step]:
    """The steps up to the one that failed, and that one cut to the frames that it ran, if those are known."""
    ran = steps[: failed + 1]
    # One more, since a client may not count the frame that threw.
    return [*ran[:-1], with_frames(ran[-1], frames + 1)] if ran and 0 < frames < frames_of(ran[-1]) else ran
