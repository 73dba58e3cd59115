"""The server that `playbridge call` leaves running, so that a game which it launches outlasts the command."""

import subprocess
import sys
from pathlib import Path

import trio

from ..bridge.sharing.claims import key_of, user_home
from ..bridge.sharing.relay import Owner
from ..protocol.errors import Failure
from ..tools.server.hub import Hub
from ..tools.server.shell import server_claim
lazy from ..bridge.system import reaper

# How long it stays with nobody using it: while a game of its own is running, and otherwise.
IDLE_WITH_GAME, IDLE = 15 * 60.0, 30.0
START_TIMEOUT = 60.0


async def start(folder: Path, toolsets: list[str] | None) -> Owner:
    """A new server for the project, or the one that another command has started meanwhile."""
    log = user_home() / f"{key_of('background', folder)}.log"
    argv = [sys.executable, "-P", "-m", __package__ or "", "serve", "--background", "--project", str(folder)]
    argv += [] if toolsets is None else ["--toolsets", ",".join(toolsets)]
    try:
        log.parent.mkdir(0o700, parents=True, exist_ok=True)
        with log.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            server = await trio.lowlevel.open_process(argv, **streams, **reaper.DETACHED)
    except OSError as error:
        hint = "Set PLAYBRIDGE_HOME to a folder of your own."
        raise Failure("cannot-start", f"Cannot start a server to keep the game: {error}.", hint) from None
    with trio.move_on_after(START_TIMEOUT):
        claim = server_claim(user_home(), folder, background=True)
        while server.poll() is None:
            if owner := await claim.visit():
                return owner
            await trio.sleep(0.01)
    raise Failure("cannot-start", "The server that was to keep the game did not start.", f"Read {log}.")


async def until_idle(hub: Hub) -> None:
    while (left := (IDLE_WITH_GAME if hub.games.running else IDLE) - hub.idle_seconds) > 0:
        await trio.sleep(min(left, IDLE))
