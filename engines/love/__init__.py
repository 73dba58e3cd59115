"""LÖVE 11. The game runs unmodified: `client/` is started in its place, and boots it from its own folder."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
lazy import zipfile
lazy import zlib

import trio

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...clients import LUA
from ...protocol.errors import Failure
from ...protocol.keys import KEYS
from ..base import Engine

_HERE = Path(__file__).parent
# The variable from which LÖVE works out where saves go.
_SAVES_VARIABLE = {"win32": "APPDATA", "darwin": "HOME"}.get(sys.platform, "XDG_DATA_HOME")
_LIBRARY_FOLDERS = {"lib", "libs", "libraries", "vendor", "deps", "external", "thirdparty", "3rdparty", "node_modules"}
_ABOUT_KEYS = re.compile(r"key|isdown|scancode|press|bind|control|input|\bk\s*==", re.IGNORECASE)
_QUOTED = re.compile(r"""(["'])(?:key:|sc:)?([^"'\s]{1,10})\1""")
_MAX_SOURCE = 1 << 20


def _lines_about_keys(source: str) -> Iterator[str]:
    """Those that speak of keys, and those of a table that such a line opens."""
    depth = 0
    for line in (line.partition("--")[0] for line in source.splitlines()):
        if depth or _ABOUT_KEYS.search(line):
            depth = max(0, depth + line.count("{") - line.count("}"))
            yield line


def _usual_places() -> list[Path]:
    """Where installers put LÖVE. MCP clients often start servers with a PATH that lacks them."""
    if sys.platform == "win32":
        programs = (os.environ.get(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)"))
        folders = [Path(folder, "LOVE") for folder in programs if folder]
        return [*folders, Path("C:/Program Files/LOVE"), Path.home() / "scoop/apps/love/current"]
    apps = [folder / "Applications/love.app/Contents/MacOS" for folder in (Path("/"), Path.home())]
    return [*apps, *map(Path, ("/usr/bin", "/usr/local/bin", "/usr/games", "/opt/homebrew/bin"))]


def find_love(game: GameConfig) -> str:
    wanted = game.executable or "love"
    if wanted.endswith(".app"):
        wanted += "/Contents/MacOS/love"
    if found := shutil.which(wanted) or shutil.which(wanted, path=os.pathsep.join(map(str, _usual_places()))):
        return found
    raise Failure(
        "engine-missing",
        f"LÖVE was not found at {wanted}." if game.executable else "LÖVE is not on PATH or in its usual places.",
        f"Install LÖVE 11 from love2d.org, or set `executable` under [games.{game.name}] in playbridge.toml.",
    )


def _assemble(client: Path) -> None:
    """Put the adapter and the core in one folder for LÖVE to start. The installed files may be read-only."""
    for part in (_HERE / "client", LUA):
        for source in part.rglob("*.lua"):
            target = client / source.relative_to(part)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def _games_in(root: Path) -> list[Path]:
    """What LÖVE could start: the folder itself, or else the archives in it."""
    if (root / "main.lua").is_file():
        return [root]
    with suppress(OSError):
        return sorted(path for path in root.iterdir() if path.suffix.lower() == ".love" and path.is_file())
    return []


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _LIBRARY_FOLDERS


def _sources(game: Path) -> Iterator[bytes]:
    """The game's own Lua files. Those of its libraries are left out."""
    if zipfile.is_zipfile(game):
        with zipfile.ZipFile(game) as archive:
            for entry in archive.infolist():
                *folders, name = entry.filename.split("/")
                if name.endswith(".lua") and all(map(_is_own, folders)) and entry.file_size <= _MAX_SOURCE:
                    yield archive.read(entry)
    for folder, folders, files in os.walk(game):
        folders[:] = sorted(filter(_is_own, folders))
        for path in (Path(folder, name) for name in sorted(files) if name.endswith(".lua")):
            if path.is_file() and path.stat().st_size <= _MAX_SOURCE:
                yield path.read_bytes()


class Love(Engine):
    def detect(self, root: Path) -> bool:
        return bool(_games_in(root))

    def check(self, game: GameConfig) -> list[Failure]:
        problems: list[Failure] = []
        found = _games_in(game.root)
        if not found:
            message = f"{game.root} has no main.lua and no .love file."
            problems.append(Failure("not-found", message, "Correct `root` in the config."))
        elif len(found) > 1:
            message = f"{game.root} holds several games: {', '.join(path.name for path in found)}."
            problems.append(Failure("bad-config", message, "Put the one to play in a folder of its own."))
        try:
            find_love(game)
        except Failure as failure:
            problems.append(failure)
        return problems

    async def run(self, launch: Launch) -> None:
        for problem in await trio.to_thread.run_sync(self.check, launch.game):
            raise problem
        client, saves = launch.scratch / "client", Path(launch.settings["PLAYBRIDGE_SAVES"])
        await trio.to_thread.run_sync(_assemble, client)
        saves.mkdir(exist_ok=True)
        inputs = await trio.to_thread.run_sync(self.guess_inputs, launch.game, abandon_on_cancel=True)
        # SDL would turn SIGTERM into a quit event, which a game may ignore.
        env = {_SAVES_VARIABLE: str(saves), "PLAYBRIDGE_INPUTS": " ".join(inputs), "SDL_NO_SIGNAL_HANDLERS": "1"}
        # In the form that Windows reads too.
        env["TZ"] = "UTC0"
        if launch.game.gamepad:
            env["PLAYBRIDGE_GAMEPAD"] = "1"
        if launch.headless:
            env |= {"PLAYBRIDGE_HEADLESS": "1", "ALSOFT_DRIVERS": "null"}
            if sys.platform == "linux":
                env["SDL_VIDEODRIVER"] = "offscreen"
        (game,) = await trio.to_thread.run_sync(_games_in, launch.game.root.absolute())
        await launch.run_game([find_love(launch.game), client, game, saves], env)

    def guess_inputs(self, game: GameConfig) -> list[str]:
        """Key names quoted on lines that speak of keys, the most mentioned first. Libraries list them all."""
        mentions: Counter[str] = Counter()
        # LÖVE says what is wrong with a damaged archive.
        with suppress(zipfile.BadZipFile, zlib.error):
            for source in chain.from_iterable(map(_sources, _games_in(game.root))):
                for line in _lines_about_keys(source.decode(errors="replace")):
                    mentions.update(name for _, name in _QUOTED.findall(line) if name in KEYS)
        return [name for name, _ in mentions.most_common()]


ENGINE = Love()
