"""From a failed run to a playtest: confirm it in a fresh game, keep it, shrink it, and confirm it again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import trio
from msgspec import Struct

from ...bridge.game import BUDGET
from ...bridge.sharing.claims import Claim, key_of
from ...bridge.system.files import inside
from ...protocol.errors import Failure
from ...protocol.steps import Step
from .. import file
from ..file import Playtest
from ..replay import Progress, replay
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
        if (confirmed := await self._afresh(steps, BUDGET)) is None:
            return None
        # On disk from here on, so that it outlives a cancelled or killed exploration.
        saved = await self._save(path, name, confirmed, minimal=False, replace=False)
        first, shrinker = (self.fault, self._frame), Shrinker(confirmed, self._shrinking)
        with trio.move_on_after(seconds) as limit:
            await shrinker.run(marks)
        if await self._repeats(shrinker.best) and await self._afresh(shrinker.best) is not None:
            saved = await self._save(path, name, shrinker.best, minimal=not limit.cancelled_caught, replace=True)
            return self._finding(name, saved)
        self.fault, self._frame = first
        if shrinker.best != confirmed and await self._repeats(confirmed):
            return self._finding(name, saved)
        await trio.Path(path).unlink(missing_ok=True)
        return None

    @property
    def _name(self) -> str:
        digest = hashlib.sha256(f"{self.sandbox.config.name} {self.fault.identity}".encode()).hexdigest()
        return f"{self.fault.kind}-{digest[:6]}"

    @property
    def _conditions(self) -> list[str]:
        return [*self.invariants, *([unreached(self.goal)] if self.goal and self.fault.kind == "goal" else [])]

    async def _place(self) -> tuple[str, Path, Playtest | None]:
        """A free name for the playtest; or one that has this fault already, with what it holds."""
        for number in count(1):
            name = file.path_for(self._name + (f"-{number}" if number > 1 else ""))
            if not (path := inside(self.sandbox.games.project.folder, name)).exists():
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

    async def _afresh(self, steps: list[Step], silence: float | None = None) -> list[Step] | None:
        """As much of the steps as a newly launched game takes to show the fault, if it does."""
        sandbox, conditions = self.sandbox, self._conditions
        playtest = Playtest(game=sandbox.config.name, seed=sandbox.seed, invariants=conditions, steps=steps)
        run = await replay(sandbox.games, playtest, build=False, silence=silence or sandbox.silence)
        if not run.fault or not self._is_it(fault_of(run.fault, conditions, self.goal)):
            return None
        self._frame = run.frame or 0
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

    async def _save(self, path: Path, name: str, steps: list[Step], *, minimal: bool, replace: bool) -> Playtest:
        playtest = Playtest(
            note=f"Found by exploring: {self.fault.message}.{'' if minimal else _UNSHRUNK}",
            game=self.sandbox.config.name,
            seed=self.sandbox.seed,
            invariants=list(self.invariants),
            steps=await self._with_goal(steps) if self.fault.kind == "goal" else steps,
        )
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(partial(file.save, path, playtest, name, replace=replace))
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
        return Finding(self.fault.kind, self.fault.message, len(steps), frames, name, minimal, known)


def _as_far_as(steps: list[Step], failed: int, frames: int) -> list[Step]:
    """The steps up to the one that failed, and that one cut to the frames that it ran, if those are known."""
    ran = steps[: failed + 1]
    # One more, since a client may not count the frame that threw.
    return [*ran[:-1], with_frames(ran[-1], frames + 1)] if ran and 0 < frames < frames_of(ran[-1]) else ran
