"""What the explorer reads after each move: the top of the state, whatever deeper down has proved to change, and for
a game that shows little else, the screen."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...protocol.errors import Failure
from ...protocol.messages import Reading, Watch
from ...protocol.paths import Path, format_path
from ...protocol.snapshot import is_partial
from ..checkpoints import LENGTH, Facts, facts_of
from ..session.driver import Driver
from .features import flatten
from .sandbox import Sandbox

# A game's globals may number hundreds, and the ones that matter can come last.
_LIMIT, _WIDTH = 1000, 400
_SURVEY = Watch([()], 12_000, 400)
_MAX_PATHS = 150
_PATHS_A_SURVEY = 25
_SCREEN_LINES = 60
# A `play` reads the state twice. Past this many features, a second request costs less than a second reading.
_HEAVY = 150


class Observer:
    def __init__(self, sandbox: Sandbox, paths: Sequence[Path]) -> None:
        """`paths` are read however deep they lie."""
        self.watch = Watch([(), *paths], _LIMIT, _WIDTH) if sandbox.can("state") else None
        self.reads_screen = not self.watch and sandbox.can("screen")
        self.never_seen = dict.fromkeys(paths)
        self._sandbox = sandbox
        self._heavy = False
        self._top: Any = None
        self._surveyed: Facts = {}

    def watch_for(self, moves: int) -> Watch | None:
        """What a `play` of so many moves should read."""
        if self.watch and moves > 1:
            return Watch(self.watch.paths, _LIMIT, _WIDTH, each=True)
        return None if self._heavy else self.watch

    async def read(self, readings: list[Reading] | None = None) -> dict[str, Hashable]:
        """The features now, from the `readings` of a `play` if it made any."""
        watch, screen = self.watch, ""
        if self.reads_screen or (watch and not readings):
            async with self._sandbox.driver() as driver:
                if watch and not readings:
                    readings = (await driver.look(watch)).values
                screen = await _screen_of(driver) if self.reads_screen else ""
        found: dict[str, Hashable] = {}
        if watch and readings:
            self._top = readings[0].value
            found = flatten(self._top)
            for path, reading in zip(watch.paths[1:], readings[1:], strict=False):
                if not reading.missing:
                    self.never_seen.pop(path, None)
                if not (reading.missing or isinstance(reading.value, dict | list)):
                    found[format_path(path)] = reading.value
        self._heavy = len(found) > _HEAVY
        lines = enumerate(screen.splitlines()[:_SCREEN_LINES], 1)
        return found | {f"screen line {number}": line for number, line in lines}

    async def survey(self) -> None:
        """In a state too large to read whole each time, start watching what has changed since the last survey."""
        if not self.watch or len(self.watch.paths) >= _MAX_PATHS or not is_partial(self._top):
            return
        async with self._sandbox.driver() as driver:
            old, self._surveyed = self._surveyed, facts_of((await driver.look(_SURVEY)).values[0].value)
        shown = facts_of(self._top).keys() | self.watch.paths
        changed = [path for path, value in self._surveyed.items() if old.get(path, value) != value]
        hidden = [path for path in changed if path not in shown and path[-1] != LENGTH]
        # The late items of lists are the likeliest to be particles and tiles.
        hidden.sort(key=lambda path: sum(1 if isinstance(part, str) else 2 + part for part in path))
        self.watch.paths += hidden[:_PATHS_A_SURVEY]


async def _screen_of(driver: Driver) -> str:
    """Blank for a frame that the game has not drawn."""
    try:
        return await driver.screen()
    except Failure as failure:
        if failure.code != "no-picture":
            raise
        return ""
