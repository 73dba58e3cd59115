"""Ends process trees, also when playbridge itself is killed.

Each child gets a variable of its own in its environment, which its descendants inherit even if they detach. That mark,
parentage and (on POSIX) the session find a whole tree on any system. Run as a program, this module is a watchdog: it
reads which trees and scratch folders exist, and removes those that are left when its input closes.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from typing import Any

import psutil

GRACE = 2.0

if sys.platform == "win32":
    DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    DETACHED: dict[str, Any] = {"start_new_session": True}


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _tree(mark: str, leader: int | None) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            in_session = sys.platform != "win32" and os.getsid(pid) == leader
            if process not in found and (in_session or mark in process.environ()):
                found.update((process, *process.children(recursive=True)))
    return set(filter(_running, found))


def end_processes(processes: set[psutil.Process]) -> None:
    """Ask these to end, wait, and kill those that stay. Blocks."""
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                end(process)
        deadline = time.monotonic() + GRACE
        # Polling, because `psutil.wait_procs` would take the exit code from whoever started the process.
        while (processes := set(filter(_running, processes))) and time.monotonic() < deadline:
            time.sleep(0.005)


def end_tree(mark: str, leader: int | None) -> None:
    """End every process of one child's tree. Blocks."""
    for _ in range(5):  # a dying process may start another
        if not (processes := _tree(mark, leader)):
            return
        end_processes(processes)


@cache
def _watchdog() -> subprocess.Popen[Any]:
    argv, null = [sys.executable, "-P", __file__], subprocess.DEVNULL
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=null, stderr=null, bufsize=0, **DETACHED)


def _tell(*message: object) -> None:
    with suppress(OSError):  # someone ended the watchdog; we still clean up ourselves
        if pipe := _watchdog().stdin:
            pipe.write(json.dumps(message).encode() + b"\n")


def watch_tree(mark: str, leader: int | None = None) -> None:
    _tell("tree", mark, leader)


def watch_folder(folder: str) -> None:
    _tell("folder", folder, None)


def forget(mark_or_folder: str) -> None:
    _tell("forget", mark_or_folder, None)


def _main() -> None:
    watched: dict[str, tuple[str, int | None]] = {}
    for line in sys.stdin.buffer:
        kind, name, leader = json.loads(line)
        watched[name] = kind, leader
        if kind == "forget":
            del watched[name]
    for name, (kind, leader) in watched.items():
        if kind == "tree":
            end_tree(name, leader)
    for name, (kind, _) in watched.items():
        if kind == "folder":
            shutil.rmtree(name, ignore_errors=True)


if __name__ == "__main__":
    _main()
