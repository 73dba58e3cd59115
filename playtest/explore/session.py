"""One exploration from start to end: its time, its findings, and what it covered."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

import msgspec
import trio
from msgspec import Struct

from ...bridge.config import GameConfig
from ...bridge.game import BUDGET
from ...engines.base import engine_named
from ...protocol.codec import dumps
from ...protocol.compiler import capabilities_for, unknown_name
from ...protocol.conditions import parse_condition
from ...protocol.errors import Failure, excerpt
from ...protocol.keys import standard_key
from ...protocol.paths import format_path
from ...protocol.steps import Step
from ..replay import Progress, quiet
from ..session.driver import to_wire
from ..session.games import MAX_SEED, Games
from ..session.outcome import explain
from ..session.pictures import picture_size
from .faults import Fault, Kind, fault_of, unreached
from .findings import Case, Finding
from .moves import COMMON_KEYS, Moves
from .sandbox import Sandbox, open_sandbox
from .search import RunFailed, Search

SECONDS = 20.0
MAX_SECONDS = 86_400
MAX_FINDINGS = 10
MAX_ACTIONS = 200
# Shrinking may take this long in all, or as long as the search if that is longer.
SHRINKING_SECONDS = 120.0
_CONFIRMATIONS = 3
_GUESSED_KEYS = 24
_SHOWN_PATHS = 20


class Flaky(Struct):
    """A fault that was seen, but did not repeat."""

    kind: Kind
    message: str
    seen: int


class Coverage(Struct):
    seconds: float = 0
    frames: int = 0
    runs: int = 0
    # Different states, leaving aside clocks and whatever moves by itself.
    states: int = 0
    actions: list[str] = []
    # Paths that the actions changed.
    varied: list[str] = []


class Exploration(Struct, omit_defaults=True):
    findings: list[Finding]
    game: str
    seed: int
    covered: Coverage
    flaky: list[Flaky] = []
    goal_reached: bool | None = None
    notes: list[str] = []
    # What the runs were kept from doing outside themselves.
    held_back: list[str] = []

    @property
    def clean(self) -> bool:
        """Whether no fault was met, flaky ones included, and any goal was reached."""
        return all(each.kind == "goal" for each in self.findings) and not self.flaky and self.goal_reached is not False


async def explore(
    games: Games,
    config: GameConfig,
    *,
    actions: Sequence[str | Step] = (),
    invariants: Sequence[str] = (),
    goal: str | None = None,
    seconds: float = SECONDS,
    seed: int | None = None,
    stop_after: int = MAX_FINDINGS,
    progress: Progress = quiet,
    found: Callable[[Finding], None] | None = None,
) -> Exploration:
    """Search for `seconds`, not counting launch, confirming and shrinking, or until there are `stop_after` findings.

    `seed` is both the game's and the search's. Each finding is on disk before `found` hears of it.
    """
    for text in (*invariants, *filter(None, [goal])):
        parse_condition(text)
    _check_actions(actions)
    seed = random.randint(0, MAX_SEED) if seed is None else seed
    async with open_sandbox(games, config, seed, progress) as sandbox:
        session = _Session(sandbox, list(invariants), goal, progress, found)
        await session.prepare(actions)
        try:
            await session.run(seconds, stop_after)
        except Failure as failure:
            if session.result.findings:
                failure.context["findings"] = session.result.findings
            raise
        return session.result


def parse_action(action: str | Step) -> str | Step:
    """A key's name as it is, and a step that was given as JSON text as a step."""
    if not isinstance(action, str) or not action.lstrip().startswith("{"):
        return action
    try:
        return msgspec.json.decode(action, type=Step)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = 'Write it like {"hold": "right", "frames": 30}.'
        raise Failure("bad-step", f"The action {excerpt(action, 80)} is not a step: {error}.", hint) from None


def _check_actions(actions: Sequence[str | Step]) -> None:
    if len(actions) > MAX_ACTIONS:
        raise Failure("too-large", f"There are {len(actions)} actions; the limit is {MAX_ACTIONS}.", "Give fewer.")
    for index, action in enumerate(actions):
        try:
            if isinstance(action, Step) and (action.to_wire()["op"] == "until" or not action.acts):
                raise Failure("bad-step", "a check is no action", "Give it as an invariant or the goal.")
        except Failure as failure:
            raise failure.at(f"actions[{index}]", sent="never") from None


async def default_keys(sandbox: Sandbox) -> list[str]:
    """The game's own inputs; else the keys that its files mention; else the usual ones."""
    if sandbox.hello.inputs or not sandbox.can("keys"):
        return list(sandbox.hello.inputs[:MAX_ACTIONS])
    guessed = await trio.to_thread.run_sync(engine_named(sandbox.config.engine).guess_inputs, sandbox.config)
    return guessed[:_GUESSED_KEYS] or list(COMMON_KEYS)


class _Session:
    search: Search

    def __init__(
        self,
        sandbox: Sandbox,
        invariants: list[str],
        goal: str | None,
        progress: Progress,
        found: Callable[[Finding], None] | None,
    ) -> None:
        self.result = Exploration(
            [], sandbox.config.name, sandbox.seed, Coverage(), goal_reached=False if goal else None
        )
        self._sandbox = sandbox
        self._invariants = invariants
        self._goal = goal
        self._progress = progress
        self._found = found
        self._settled: set[Fault] = set()
        self._unconfirmed: Counter[Fault] = Counter()
        self._shrinking_left = SHRINKING_SECONDS

    async def prepare(self, given: Sequence[str | Step]) -> None:
        sandbox, hello = self._sandbox, self._sandbox.hello
        named = [
            each if not isinstance(each, str) or each in hello.inputs else standard_key(each) or each for each in given
        ]
        actions = named or await default_keys(sandbox)
        size = picture_size(hello.size) if hello.size and sandbox.can("pointer") and not given else None
        if not actions and not size:
            raise Failure("no-actions", f"{sandbox.config.name} names no inputs, and takes no keys.", "Give `actions`.")
        conditions = [*self._invariants, *([unreached(self._goal)] if self._goal else [])]
        await self._try_out([Step(press=each) if isinstance(each, str) else each for each in actions], conditions)
        rng = random.Random(sandbox.seed)
        self.search = Search(sandbox, Moves(actions, size, rng), conditions, rng)
        await self.search.begin()
        shown = [each if isinstance(each, str) else dumps(each) for each in actions]
        self.result.covered.actions = shown + ["click"] * bool(size)

    async def _try_out(self, steps: list[Step], conditions: list[str]) -> None:
        """Refuse a misspelt key, command or path now."""
        sandbox = self._sandbox
        if steps:  # fails if the game lacks a step's capability
            async with sandbox.driver() as driver:
                await driver.need(*capabilities_for(to_wire(steps)))
        if failure := unknown_name(to_wire(steps), sandbox.hello):
            raise explain(failure, steps, sandbox.hello, where=f"actions[{failure.step}] {dumps(steps[failure.step])}")
        for text in conditions:
            await sandbox.reset()
            failure = (await sandbox.play([Step(wait=1)], [text])).failure
            goal = self._goal if self._goal and text == unreached(self._goal) else None
            broken = failure and failure.code == "invariant-broken" and not goal
            if failure and (broken or failure.code in ("no-path", "bad-type")):
                refusal = explain(failure, [], sandbox.hello, [goal or text], goal=bool(goal), where="At launch")
                if broken:
                    refusal.hint = "No run can get past it. For what appears later, write: not exists(path) or …"
                raise refusal
        await sandbox.reset()

    async def run(self, seconds: float, stop_after: int) -> None:
        sandbox, covered, findings = self._sandbox, self.result.covered, self.result.findings
        self._shrinking_left = max(SHRINKING_SECONDS, seconds)
        while covered.seconds < seconds and len(findings) < stop_after:
            began, frames, runs, failed = trio.current_time(), sandbox.frames, sandbox.runs, None
            # The round is told when to stop. It is cut off only once a hang has had the time to show.
            deadline = began + seconds - covered.seconds
            with trio.move_on_at(deadline + sandbox.silence + 0.5):
                try:
                    await self.search.run_round(deadline)
                except RunFailed as caught:
                    failed = caught
            covered.seconds += trio.current_time() - began
            covered.frames += sandbox.frames - frames
            covered.runs += sandbox.runs - runs
            counts = f"{self.search.archive.states:,} states, {covered.frames:,} frames, {len(findings)} found"
            self._progress(f"exploring, {covered.seconds:.0f} of {seconds:g} s: {counts}")
            if failed:
                await self._look_into(failed)
            if findings and not findings[-1].steps and findings[-1].kind != "goal":
                self.result.notes.append(
                    "The game fails with no input, so no run gets further. Fix that, and explore again."
                )
                break
        await self._sum_up()

    async def _look_into(self, failed: RunFailed) -> None:
        sandbox, search = self._sandbox, self.search
        if not (fault := fault_of(failed.fault, search.invariants, self._goal)):
            if failed.fault.code in ("game-quit", "link-lost"):
                self._note("In some runs the game quit or reloaded by itself, with no error.")
            else:
                self._note(
                    str(explain(failed.fault, [], sandbox.hello, search.invariants, where="Some runs ended early"))
                )
            return
        if fault in self._settled:
            return
        if self._unconfirmed[fault] >= _CONFIRMATIONS:
            self._unconfirmed[fault] += 1
            return
        began = trio.current_time()
        search.interrupt()
        case = Case(sandbox, fault, self._invariants, self._goal, self._progress)
        finding = await case.pursue(failed.steps, failed.marks, max(0, self._shrinking_left))
        self._shrinking_left -= trio.current_time() - began
        if not finding:
            if fault.kind == "hang" and sandbox.silence < BUDGET:
                self._note(f"A frame took over {sandbox.silence:g} s, but the game went on when that was tried again.")
                sandbox.silence = BUDGET
            else:
                self._unconfirmed[fault] += 1
            return
        self._settled.add(fault)
        self._unconfirmed.pop(fault, None)
        self.result.findings.append(finding)
        if fault.kind == "goal":
            self.result.goal_reached = True
            search.invariants = self._invariants
        if self._found:
            self._found(finding)

    async def _sum_up(self) -> None:
        result, archive = self.result, self.search.archive
        await archive.review(random.Random(0), redraw=False)
        result.covered.seconds = round(result.covered.seconds, 1)
        result.covered.states = archive.states
        result.covered.varied = archive.varied()[:_SHOWN_PATHS]
        result.flaky = [Flaky(each.kind, each.message, seen) for each, seen in self._unconfirmed.items()][:MAX_FINDINGS]
        result.held_back = await self._sandbox.held_back()
        if not result.findings and (unseen := self.search.observer.never_seen):
            result.notes.append(f"No run had {', '.join(map(format_path, unseen))}, so nothing about that was checked.")
        if not self._sandbox.exact:
            result.notes.append("The game's runs are not exact, so a finding may not repeat.")
        if not result.covered.varied and not result.findings:
            result.notes.append(
                "No action changed anything that can be seen. Give `actions`, or expose more of the state."
            )

    def _note(self, text: str) -> None:
        """Of something met on the way. What is said of the whole exploration is never left out."""
        if text not in self.result.notes and len(self.result.notes) < 5:
            self.result.notes.append(text)
