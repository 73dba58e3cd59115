"""The parts that the play tools' replies share: selected state, an outline, pictures and fresh log lines."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ...bridge.config import GameConfig
from ...bridge.game import Game
from ...engines.base import engine_named
from ...playtest.session.driver import Driver
from ...playtest.session.outcome import log_text, value_of
from ...playtest.session.pictures import Picture
from ...protocol.errors import Failure
from ...protocol.messages import Looked, Reading, Watch
from ...protocol.paths import Path, parse_selection
from ..server.reply import shrink
from ..status import GameName
from .highlights import highlights

MAX_SLICE = 100
# Real games keep several hundred globals.
WIDTH = 1000
OUTLINE_BYTES = 3000
FRESH_LINES = 15
FRESH_ERRORS = 3


class ViewArguments(Struct, kw_only=True):
    game: GameName | None = None
    select: Annotated[
        list[str], Meta(max_length=100, description="State paths: player.hp, enemies[0], enemies[10:20]")
    ] = []
    screen: Annotated[bool, Meta(description="Add the text on screen")] = False
    screenshot: bool = False


class Selection:
    """Users' paths as the paths to read. A slice stands for each of its items."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.paths: list[Path] = []
        self._spans: list[tuple[str, int, slice | None]] = []
        for text in texts:
            path, part = parse_selection(text)
            self._spans.append((text, len(self.paths), part))
            if part is None:
                self.paths.append(path)
                continue
            if part.stop is None or not 0 < part.stop - part.start <= MAX_SLICE:
                hint = f"Ask for 1 to {MAX_SLICE} items, as in [{part.start}:{part.start + 20}]."
                raise Failure("bad-path", f"The slice in {text} is open, empty or too long.", hint, sent="never")
            self.paths += [(*path, index) for index in range(part.start, part.stop)]

    def values(self, readings: Sequence[Reading]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for text, start, part in self._spans:
            if not (part and part.start == 0 and _is_empty(self.paths[start], readings[start])):
                found[text] = value_of(self.paths[start], readings[start])
            if part:
                span = readings[start : start + part.stop - part.start]
                found[text] = [reading.value for reading in span if not reading.missing]
        return found


def _is_empty(item: Path, reading: Reading) -> bool:
    """Whether an item is missing from a container with nothing in it."""
    missing = reading.missing
    return missing is not None and missing.depth == len(item) - 1 and (missing.length == 0 or missing.names == [])


def moment_of(driver: Driver, looked: Looked) -> dict[str, Any]:
    return {"frame": looked.frame} | ({"paused": looked.paused} if driver.hello else {})


async def outline(driver: Driver) -> dict[str, Any]:
    looked = await driver.look(Watch([()], 2000, WIDTH))
    return moment_of(driver, looked) | {"outline": shrink(highlights(value_of((), looked.values[0])), OUTLINE_BYTES)}


async def add_sights(reply: dict[str, Any], driver: Driver, config: GameConfig, wanted: ViewArguments) -> list[Picture]:
    if wanted.screen:
        reply["screen"] = await driver.screen()
    if not wanted.screenshot:
        return []
    picture = await driver.screenshot(engine_named(config.engine))
    reply["screenshot"] = [picture.width, picture.height]
    return [picture]


def _is_start_of(logged: str, whole: str) -> bool:
    return whole.startswith(logged.removesuffix("…"))


async def fresh_logs(game: Game, thrown: str = "") -> dict[str, Any]:
    """The first errors and the last lines that nobody has been shown.

    The error `thrown`, which the reply quotes, gets one line.
    """
    logs = await game.logs()
    errors = [
        structs.replace(line, text=line.text.partition("\n")[0]) if _is_start_of(line.text, thrown) else line
        for line in logs.lines
        if line.level in ("error", "uncaught")
    ]
    others = [line for line in logs.lines if line.level not in ("error", "uncaught")]
    reply: dict[str, Any] = {
        "errors": [log_text(line, 600) for line in errors[:FRESH_ERRORS]],
        "logs": [log_text(line, 160) for line in others[-FRESH_LINES:]],
    }
    if left := logs.lost + len(logs.lines) - len(reply["errors"]) - len(reply["logs"]):
        reply["logs_left_out"] = f"{left} lines; game_look with logs shows the latest"
    return reply
