"""The one process runner. A *command* ends with all that it started; a *launch script* may leave an engine behind."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import trio

from ...protocol.errors import Failure
from .tasks import nursery_without_groups
lazy from . import reaper

Argv = Sequence[str | Path]


class Sink(Protocol):
    def feed(self, data: bytes | bytearray) -> None: ...


@dataclass
class Child:
    process: trio.Process
    # Set this to let the process and its descendants outlive the block, and playbridge.
    keep: bool = False


def script_argv(script: Path) -> list[str]:
    """How to start a user's script, by its kind."""
    if not script.is_file():
        raise Failure("not-found", f"The script {script} does not exist.", "Correct its path in the config.")
    kind = script.suffix.lower()
    if kind == ".ps1":
        if not shutil.which("pwsh") and shutil.which("powershell"):
            # Without -File, Windows PowerShell takes the path for source code.
            return ["powershell", "-NoProfile", "-File", str(script)]
        return ["pwsh", "-NoProfile", str(script)]
    if kind in (".py", ".sh") and not _starts_itself(script):
        return [sys.executable if kind == ".py" else shutil.which("bash", path=os.defpath) or "bash", str(script)]
    return [str(script)]


def _starts_itself(script: Path) -> bool:
    """The system finds no interpreter for a `#!` line that was saved with CRLF."""
    if sys.platform == "win32" or not os.access(script, os.R_OK | os.X_OK):
        return False
    with script.open("rb") as file:
        line = file.readline(1024)
    return line.startswith(b"#!") and not line.endswith(b"\r\n")


@asynccontextmanager
async def open_child(argv: Argv, cwd: Path, env: Mapping[str, str], **streams: Any) -> AsyncGenerator[Child]:
    """Start a process, with exactly this environment, whose whole tree ends when the block does."""

    if not cwd.is_dir():
        raise Failure("not-found", f"The folder {cwd} does not exist.", "Correct `root` in the config.")
    mark = f"PLAYBRIDGE_CHILD_{os.urandom(8).hex().upper()}"
    reaper.watch_tree(mark)
    child = None
    try:
        try:
            with trio.CancelScope(shield=True):
                options: dict[str, Any] = {"stdin": subprocess.DEVNULL, **streams, **reaper.DETACHED}
                child = Child(await trio.lowlevel.open_process(argv, cwd=cwd, env={**env, mark: "1"}, **options))
        except (OSError, ValueError) as error:
            cause = (
                "it is not on PATH" if isinstance(error, FileNotFoundError) and not Path(argv[0]).is_file() else error
            )
            hint = "Install it, or give its full path. MCP clients often start servers with a short PATH."
            raise Failure("cannot-start", f"Cannot start {argv[0]}: {cause}.", hint) from error
        assert child
        reaper.watch_tree(mark, child.process.pid)
        yield child
    finally:
        if child and not child.keep:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(reaper.end_tree, mark, child.process.pid)
                await child.process.wait()
        reaper.forget(mark)


async def _drain(stream: trio.abc.ReceiveStream, sink: Sink, scope: trio.CancelScope) -> None:
    async with stream:
        with scope:
            async for data in stream:
                sink.feed(data)


async def run_command(
    argv: Argv,
    cwd: Path,
    output: Sink,
    *,
    errors: Sink | None = None,
    env: Mapping[str, str] | None = None,
    inherit_env: bool = True,
    stdin: int = subprocess.DEVNULL,
    started: Callable[[int], None] = lambda pid: None,
    **options: Any,
) -> int:
    """Run a process to its end, end its leftovers, and return its exit code (negative for a signal).

    Both streams go to `output` unless `errors` is given. Cancel this to stop it; its last words still arrive.
    `options` are those of `subprocess.Popen`.
    """
    environment = {**(os.environ if inherit_env else {}), **(env or {})}
    streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE if errors else subprocess.STDOUT}
    drains: list[trio.CancelScope] = []
    async with nursery_without_groups() as nursery:
        try:
            async with open_child(argv, cwd, environment, **streams, **options) as child:
                started(child.process.pid)
                for stream, sink in ((child.process.stdout, output), (child.process.stderr, errors)):
                    if stream and sink:
                        drains.append(trio.CancelScope(shield=True))
                        nursery.start_soon(_drain, stream, sink, drains[-1])
                return await child.process.wait()
        finally:
            for scope in drains:  # the pipes close with the tree, unless something escaped it
                scope.deadline = trio.current_time() + 1


async def follow_launch_script(
    argv: Argv, cwd: Path, output: Sink, env: Mapping[str, str], task_status: trio.TaskStatus[Child]
) -> None:
    """Start a script and feed `output` until cancelled. Then its tree ends, unless the child was told to `keep`.

    It prints into a nameless file: an engine that inherited a pipe would die of it once we had gone.
    """
    descriptor, name = tempfile.mkstemp(prefix="playbridge-")
    os.close(descriptor)
    path = Path(name)
    try:
        with path.open("ab") as writer, path.open("rb+", buffering=0) as reader:
            with suppress(OSError):  # Windows cannot remove a file that is open
                path.unlink()
            async with open_child(argv, cwd, {**os.environ, **env}, stdout=writer, stderr=writer) as child:
                task_status.started(child)
                while True:
                    while data := reader.read(1 << 20):
                        output.feed(data)
                        await trio.lowlevel.checkpoint()
                    # An inherited handle appends on POSIX only; Windows would keep writing at its old offset.
                    if reader.tell() > 16 << 20 and sys.platform != "win32":
                        reader.truncate(reader.seek(0))
                    await trio.sleep(0.02)
    finally:
        with suppress(OSError):
            path.unlink()
