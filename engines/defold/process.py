"""The Defold engine that holds a port, whoever started it. These block."""

from pathlib import Path

import psutil

from ...bridge.system.loopback import owner_of
from ...bridge.system.reaper import end_processes
from ...protocol.errors import Failure

_PROJECT = "game.projectc"


def _is_defold(process: psutil.Process) -> bool:
    """A bundled engine has the game's name, and its compiled project beside it or among a macOS app's resources."""
    folder = Path(process.exe()).parent
    return (
        process.name().startswith("dmengine")
        or "".join(process.cmdline()[-1:]).endswith(_PROJECT)
        or any((place / _PROJECT).is_file() for place in (folder, folder.parent / "Resources"))
    )


def engine_on(port: int) -> psutil.Process:
    try:
        if (pid := owner_of(port)) is None:
            raise psutil.AccessDenied
        process = psutil.Process(pid)
        if not _is_defold(process):
            message = f"Port {port} is held by {process.name()} (pid {pid}), which is not a Defold game."
            raise Failure("not-defold", message, "Close that yourself, or give the game another port.")
    except psutil.Error:
        hint = "The game has ended, or runs as another user or in a container."
        raise Failure("no-live-instance", f"No process of yours listens on port {port}.", hint) from None
    return process


def force_stop(port: int) -> str:
    process = engine_on(port)
    try:
        said, tree = f"killed {process.name()} (pid {process.pid})", {process, *process.children(recursive=True)}
    except psutil.NoSuchProcess:
        return "the game had just ended"
    end_processes(tree)
    if owner_of(port) == process.pid:
        raise Failure("cannot-stop", f"The game (pid {process.pid}) would not end.", "End it yourself.")
    return said
