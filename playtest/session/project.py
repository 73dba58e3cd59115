"""The user's project: which games it has, from its files, its folder and the replaced servers' variables."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from msgspec import structs

from ...bridge import config
from ...bridge.config import Config, GameConfig
from ...engines.base import detect, engine_named
from ...protocol.errors import Failure


class Project:
    def __init__(
        self, folder: Path | None = None, env: Mapping[str, str] = os.environ, extra: Sequence[GameConfig] = ()
    ) -> None:
        """`extra` games, such as the demo's, stand in place of the folder's own."""
        self.env = env
        self.folder = Path(folder or env.get("GAMEFRAME_PROJECT") or env.get("CLAUDE_PROJECT_DIR") or ".").resolve()
        if not self.folder.is_dir():
            raise Failure("not-found", f"The project folder {self.folder} does not exist.", "Correct --project.")
        self._extra = extra
        self._registry = Path(env.get("MCP_DEFOLD_PROJECTS") or self.folder / config.REGISTRY).absolute()
        # The folder itself is among them, so that a game which appears in it is detected.
        self._files = (str(self.folder / config.TOML), str(self._registry), str(self.folder))
        self._read: tuple[object, Config] | None = None

    @property
    def config(self) -> Config:
        return (self._read or self.refresh())[1]

    def refresh(self) -> tuple[object, Config]:
        """Read the files again if they have changed. Each tool call starts with this."""
        version = [*map(_version, self._files)]
        if not self._read or self._read[0] != version:
            self._read = version, self._load()
        return self._read

    def _load(self) -> Config:
        if self._extra:
            return Config({game.name: game for game in self._extra})
        named = self.env.get("MCP_DEFOLD_PROJECTS")
        found = config.load(self.folder, self._registry if named or self._registry.exists() else None, detect)
        configured = (
            found.usable or config.name_of_folder(self.folder) in found.games or "games" in found.settings or named
        )
        if not configured and (engine := detect(self.folder)):
            name = config.name_of_folder(self.folder)
            found.games[name] = GameConfig(name=name, engine=engine, root=self.folder)
        for game in found.usable:
            try:
                engine_named(game.engine)
            except Failure as failure:
                found.games[game.name] = failure
        self._give_default_ports(found)
        return found

    def _give_default_ports(self, found: Config) -> None:
        """A game without a port is looked for on its engine's usual one, unless another game could be there."""
        games = found.usable
        ports = [game.port or engine_named(game.engine).usual_port(self.env) for game in games]
        users = Counter(ports)
        for game, port in zip(games, ports, strict=True):
            if not game.port and users[port] == 1:
                found.games[game.name] = structs.replace(game, port=port, usual_port=True)


def _version(path: str) -> object:
    """Something that changes whenever the file does."""
    if not os.access(path, os.F_OK):
        return None
    with suppress(OSError):
        found = os.stat(path)  # noqa: PTH116  (each call makes this, and pathlib doubles its cost)
        # Two edits within one tick of the file clock look alike, so a fresh file is known by its contents.
        fresh = abs(time.time() - found.st_mtime) < 2 and found.st_size <= config.MAX_FILE and S_ISREG(found.st_mode)
        return found.st_mtime_ns, found.st_size, found.st_ino, fresh and Path(path).read_bytes()
    return None
