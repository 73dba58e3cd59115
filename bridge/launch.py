"""What an engine is handed in order to start one game."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import trio

from ..protocol.errors import excerpt
from .config import GameConfig
from .logs import Output
from .secrets import Secrets
from .system.process import run_command

MAX_HELD_BACK = 20

Handler = Callable[[dict[str, Any]], Awaitable[Any]]


@dataclass(kw_only=True)
class Launch:
    game: GameConfig
    seed: int
    paused: bool
    headless: bool
    # False asks an engine with a build step to reuse the last build.
    build: bool
    # This launch's own port. If the engine's games dial in, we are already listening on it.
    port: int
    token: str
    # An empty folder, removed when the game has ended.
    scratch: Path
    # What the game and its build have printed. It stays readable after they end.
    output: Output
    # Tells the waiting caller what is going on, such as "building".
    progress: Callable[[str], None]
    # Queries that the launcher answers in the game's place, by kind; each kind counts as a capability.
    handlers: dict[str, Handler] = field(default_factory=dict[str, Handler])
    # When the game's process was started, by trio's clock. Building does not count against the time to boot.
    started: float | None = None
    exit_code: int | None = None
    # A game that listens must ask this of each connection.
    password: str = ""
    # In a replay or an exploration, only reads may go to origins that `game.allow_origins` does not name.
    isolated: bool = False
    held_back: dict[str, None] = field(default_factory=dict[str, None])
    # Told of each new entry of those.
    on_held_back: Callable[[str], None] = lambda what: None
    secrets: Secrets = field(default_factory=Secrets)
    pid: int | None = None

    def hold_back(self, what: str) -> None:
        """Note something that the run was kept from doing, such as `POST https://scores.example`."""
        if (what := excerpt(self.secrets.hide(what))) not in self.held_back and len(self.held_back) < MAX_HELD_BACK:
            self.held_back[what] = None
            self.on_held_back(what)

    @property
    def settings(self) -> dict[str, str]:
        """The launch settings of PROTOCOL.md."""
        return {
            "PLAYBRIDGE_PORT": str(self.port),
            "PLAYBRIDGE_LAUNCH": self.token,
            "PLAYBRIDGE_PASSWORD": self.password,
            "PLAYBRIDGE_ISOLATED": str(int(self.isolated)),
            "PLAYBRIDGE_ALLOW_ORIGINS": " ".join(self.game.allow_origins),
            "PLAYBRIDGE_ALLOW_COMMANDS": str(int(self.game.allow_commands)),
            "PLAYBRIDGE_SCRATCH": str(self.scratch / "files"),
            "PLAYBRIDGE_SEED": str(self.seed),
            "PLAYBRIDGE_PAUSED": str(int(self.paused)),
            "PLAYBRIDGE_HEADLESS": str(int(self.headless)),
            "PLAYBRIDGE_SAVES": str(self.scratch / "saves"),
        }

    async def run_game(
        self, argv: Sequence[str | Path], env: Mapping[str, str] | None = None, stdin: int = DEVNULL, **options: Any
    ) -> None:
        """Run the game's process in its root until it ends, with the launch settings and `env` added to ours."""
        self.started = trio.current_time()
        env = {**self.secrets.placeholders(self.game.allow_secrets), **self.settings, **(env or {})}
        self.exit_code = await run_command(
            argv, self.game.root, self.output, env=env, stdin=stdin, started=partial(setattr, self, "pid"), **options
        )
