"""What an engine folder provides, and how engines are found."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from ..bridge.config import GameConfig
from ..bridge.launch import Launch
from ..protocol.errors import Failure, suggest


class Engine(ABC):
    """One kind of game. A folder here offers an instance as `ENGINE` in its `__init__.py`.

    That file is imported at every start, so its heavy imports are `lazy`.
    """

    # Its name in `playbridge.toml`, if that is not its folder's.
    config_name: str | None = None
    # Whether the game dials our WebSocket. If not, we dial its TCP port.
    dials_in: bool = False
    # Where a game that something else started is found, when the config names no port.
    default_port: int | None = None
    # The replaced server's toolset that suits this engine's games, if any.
    toolset: str | None = None
    # Of two engines that detect one folder, the higher wins.
    precedence: int = 0
    # For an engine whose editor runs games from no folder of the user's. While `toolset` is on, its port is open even
    # if the project has no such game, and this is the advice while nothing has dialled it.
    preview_advice: str | None = None

    def usual_port(self, env: Mapping[str, str]) -> int | None:
        """`default_port`, unless the environment names another."""
        return self.default_port

    @abstractmethod
    def detect(self, root: Path) -> bool:
        """Whether this folder holds such a game."""

    @abstractmethod
    async def run(self, launch: Launch) -> None:
        """Start the game and return when it has ended. Stopping the game cancels this.

        A config with `run` never gets here: its argv is started with the launch settings in its environment.
        """

    def install(self, game: GameConfig) -> list[str]:
        """Put the client into the game, repeatably. Returns a line for each change, or each step left to the user."""
        return []

    def check(self, game: GameConfig) -> list[Failure]:
        """What would keep this game from launching, each with its fix."""
        return []

    def editor_advice(self, game: GameConfig) -> str | None:
        """How to start this game in its editor, if nothing else can start it. Blocks."""
        return None

    def own_port(self, game: GameConfig) -> int | None:
        """The port that a launch must use, for a game that cannot be told another. Blocks."""
        return None

    def guess_inputs(self, game: GameConfig) -> list[str]:
        """Keys that the game's files mention, for exploring a game that names no inputs."""
        return []

    async def capture(self, port: int) -> bytes | None:
        """A picture of the window of the game on this port, for a client that takes none. `None` if there is no way."""
        return None

    async def force_stop(self, port: int) -> str:
        """End the game on this port, which we did not launch, and say what was ended."""
        raise Failure("unsupported", "This engine's games cannot be ended by force.", "Close the game yourself.")


@cache
def engines() -> dict[str, Engine]:
    """Every engine, by its name in the config."""
    folders = (found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg)
    found: dict[str, Engine] = {name: importlib.import_module(f"{__package__}.{name}").ENGINE for name in folders}
    return {engine.config_name or name: engine for name, engine in found.items()}


def engine_named(name: str) -> Engine:
    if name not in engines():
        raise Failure("bad-config", f"There is no engine {name!r}.", suggest(name, engines()))
    return engines()[name]


def detect(root: Path) -> str | None:
    """The name of the engine whose game is in this folder."""
    ranked = sorted(engines().items(), key=lambda item: -item[1].precedence)
    return next((name for name, engine in ranked if engine.detect(root)), None)
