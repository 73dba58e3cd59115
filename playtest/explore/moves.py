"""What the explorer can do, and what it has learnt about which of that is worth doing."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from ...protocol.codec import dumps
from ...protocol.steps import Step

COMMON_KEYS = ("left", "right", "up", "down", "space", "return", "escape", "w", "a", "s", "d", "z", "x")
# What one step costs besides its frames, in frames: a request, a snapshot, and reading that.
STEP_COST = 8

# Strides across and down the window that spread any number of points evenly (from the plastic number).
_STRIDES = (0.7548776662466927, 0.5698402909980532)
_GOOD_POINTS = 64
# So many clicks that change nothing suggest a game played by keys alone.
_FAIR_TRIAL = 40
# The gain from a move that leads to nothing new, but does something.
_ANY_CHANGE = 0.02
# How many frames a key is held, and whether a second key is held with it.
_STYLES = ((1, False), (4, False), (12, False), (40, False), (10, True), (30, True))
_WAITS = (1, 10, 40)


@dataclass(eq=False)
class Merit:
    """What something has yielded for its cost, lately."""

    gain: float = 1.0
    cost: float = 100.0

    def add(self, gain: float, cost: float) -> None:
        self.gain = self.gain * 0.995 + min(gain, 1.0)
        self.cost = self.cost * 0.995 + cost


@dataclass(eq=False)
class Control:
    """A key, a step that the user gave, the pointer, or waiting."""

    bit: int
    key: str | None = None
    step: Step | None = None
    pointer: bool = False
    merit: Merit = field(default_factory=Merit)
    uses: int = 0
    # How often it ended the run, as a quit key does.
    endings: int = 0


@dataclass(eq=False)
class Move:
    """Steps that leave no key down. Equal moves are one object."""

    steps: tuple[Step, ...]
    control: Control
    style: Merit | None
    cost: int
    # The control that this counts as a try of; none for two keys at once.
    bit: int

    @property
    def frames(self) -> int:
        return self.cost - STEP_COST

    @property
    def idle(self) -> bool:
        return self.steps[0].wait is not None


class Moves:
    def __init__(self, actions: Sequence[str | Step], size: tuple[int, int] | None, random: Random) -> None:
        """With `size`, it clicks too."""
        self._random = random
        self._size = size
        self.controls = [
            Control(1 << index, key=action) if isinstance(action, str) else Control(1 << index, step=action)
            for index, action in enumerate(actions)
        ]
        self._keys = [control for control in self.controls if control.key]
        if size:
            self.controls.append(Control(1 << len(self.controls), pointer=True))
        if self._keys:
            self.controls.append(Control(1 << len(self.controls)))
        # False once the game has proved to go by turns, so that a long move does no more than a short one.
        self.timed = True
        self._keys_work = False
        # The latest moves that broke new ground.
        self._proven: deque[Move] = deque(maxlen=40)
        self._points = random.randrange(1000)
        self._styles = {style: Merit(cost=10 * (STEP_COST + style[0])) for style in _STYLES}
        self._waits = {(frames, False): Merit(cost=10 * (STEP_COST + frames)) for frames in _WAITS}
        # One point for each change that a click has made, which comes to about one for each button.
        self._good_points: dict[int, list[float]] = {}
        self._known: dict[str, Move] = {}

    @property
    def everything(self) -> int:
        """The bits of the controls that are worth a try in every cell. The others are still picked now and then."""
        every = (1 << len(self.controls)) - 1
        if self.timed or not self._keys_work:
            return every
        *_, pointer, waiting = self.controls
        deaf = pointer.pointer and pointer.uses > _FAIR_TRIAL and not self._good_points
        return every - waiting.bit - deaf * pointer.bit

    def pick(self, among: int | None = None) -> Move | None:
        """A move of one of the controls whose bits are set, or `None` if all of those tend to end the run."""
        controls = [each for each in self.controls if among is None or (each.bit & among and self._dares(each))]
        if not controls:
            return None
        if self.timed and len(controls) == len(self.controls) and self._proven and self._random.random() < 0.5:
            return self._random.choice(self._proven)
        return self._make(self._one_of(controls))

    def learn(self, move: Move, gain: float, change: int | None) -> None:
        """`change` stands for the states before and after, if they differ."""
        self._keys_work |= change is not None and move.control.key is not None
        gain += 0 if change is None else _ANY_CHANGE
        if gain >= 1:
            self._proven.append(move)
        move.control.uses += 1
        move.control.merit.add(gain, STEP_COST)
        if move.style:
            move.style.add(gain, move.cost)
        if change is not None and isinstance(point := move.steps[0].click, list):
            self._good_points[change] = point
            if len(self._good_points) > _GOOD_POINTS:
                del self._good_points[next(iter(self._good_points))]

    def ended(self, move: Move) -> None:
        move.control.uses += 1
        move.control.endings += 1

    def _safety(self, control: Control) -> float:
        return (1 - control.endings / (control.uses + 1)) ** 3

    def _dares(self, control: Control) -> bool:
        return not control.endings or self._random.random() < self._safety(control)

    def _one_of(self, controls: Sequence[Control]) -> Control:
        """Mostly the fruitful ones. A floor keeps in play the key that matters in one place only."""
        rates = [each.merit.gain / each.merit.cost for each in controls]
        floor = max(rates) / len(self.controls) or 1
        weights = [(floor + rate) * self._safety(each) for rate, each in zip(rates, controls, strict=True)]
        if pointers := [index for index, each in enumerate(controls) if each.pointer]:
            # The pointer stands for a whole screen of controls, and has the game to itself while no key does anything.
            weights[pointers[0]] += sum(weights) * (2 if not self._keys_work else 0 if self.timed else 0.1)
        return self._random.choices(controls, weights)[0]

    def _style(self, styles: dict[tuple[int, bool], Merit]) -> tuple[tuple[int, bool], Merit]:
        rates = [merit.gain / merit.cost for merit in styles.values()]
        best = max(rates) or 1
        weights = [0.5 + rate / best for rate in rates] if self.timed else [1, *[0.004] * (len(rates) - 1)]
        return self._random.choices([*styles.items()], weights)[0]

    def _make(self, control: Control) -> Move:
        style, bit = None, control.bit
        if control.step:
            steps = [control.step]
        elif control.pointer:
            steps = [Step(click=self._point())]
        elif not control.key:
            (frames, _), style = self._style(self._waits)
            steps = [Step(wait=frames)]
        else:
            (frames, chord), style = self._style(self._styles)
            steps = [Step(press=control.key) if frames == 1 else Step(hold=control.key, frames=frames)]
            others = [each for each in self._keys if each is not control and self._safety(each) > 0.5] if chord else []
            if others:
                other = self._one_of(others).key
                steps, bit = [Step(down=other), *steps, Step(up=other)], 0
        if not (move := self._known.get(name := dumps(steps))):
            cost = STEP_COST + sum(step.most_frames for step in steps)
            move = self._known[name] = Move(tuple(steps), control, style, cost, bit)
        return move

    def _point(self) -> list[float]:
        assert self._size
        if self._random.random() < min(0.5, len(self._good_points) / 10):
            return self._random.choice([*self._good_points.values()])
        self._points += 1
        return [int(self._points * stride % 1 * length) for length, stride in zip(self._size, _STRIDES, strict=True)]
