"""The parts that the play tools' replies share: selected state, an outline, pictures and fresh log lines."""

from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ...bridge.config import GameConfig
from ...bridge.game import Game
from ...engines.base import engine_named
from ...playtest.session.driver import Driver
from ...playtest.session.outcome import log_text, value_of
from ...playtest.session.pictures import Picture
from ...protocol.messages import Looked, Watch
from ..server.reply import shrink
from ..status import GameName
from .highlights import highlights

# Real games keep several hundred globals.
WIDTH = 1000
OUTLINE_BYTES = 3000
FRESH_LINES = 15
FRESH_ERRORS = 3


class ViewArguments(Struct, kw_only=True):
    game: GameName | None = None
    select: Annotated[
        list[str],
        Meta(
            max_length=100, description="Paths or expressions: player.hp, enemies[10:20], enemies[*].hp, len(enemies)"
        ),
    ] = []
    screen: Annotated[bool, Meta(description="Add the text on screen")] = False
    screenshot: bool = False
    targets: Annotated[bool, Meta(description="List what can be clicked by label")] = False

    @property
    def sights(self) -> bool:
        return self.screen or self.screenshot or self.targets


def moment_of(driver: Driver, looked: Looked) -> dict[str, Any]:
    return {"frame": looked.frame} | ({"paused": looked.paused} if driver.hello else {})


async def outline(driver: Driver) -> dict[str, Any]:
    looked = await driver.look(Watch([()], 2000, WIDTH))
    return moment_of(driver, looked) | {"outline": shrink(highlights(value_of((), looked.values[0])), OUTLINE_BYTES)}


async def add_sights(reply: dict[str, Any], driver: Driver, config: GameConfig, wanted: ViewArguments) -> list[Picture]:
    if wanted.screen:
        reply["screen"] = await driver.screen()
    if wanted.targets:
        reply["targets"] = [[each.label, round(each.x), round(each.y)] for each in await driver.targets()]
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
