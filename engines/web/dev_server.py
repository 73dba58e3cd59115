"""Finds a project's dev server in its package.json, and runs it for as long as a launch."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import trio

from ...bridge.launch import Launch
from ...bridge.system.loopback import HOSTS, free_port, port_of
from ...bridge.system.peers import is_own
from ...bridge.system.process import run_command
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import is_object
from ...protocol.errors import Failure
from .project import read_source

START_TIMEOUT = 60.0
LAST_LINES = 20

# For each package, how a script starts its server, and the arguments that keep it to our port and open no browser.
_SERVERS = {
    "vite": (r"vite(?! (build|preview|optimize)\b)( |$)", ("--strictPort",)),
    "webpack": (r"webpack (serve|server|s)( |$)", ("--no-open",)),
    "webpack-dev-server": (r"webpack-dev-server( |$)", ("--no-open",)),
}
_USUAL_SCRIPTS = ("dev", "start", "serve")
_SETTING = re.compile(r"\w+=.*")


@dataclass(frozen=True)
class DevServer:
    package: str
    arguments: list[str]
    env: dict[str, str]
    # The package's script, or None if it is not installed.
    program: Path | None


def _manifest(folder: Path) -> dict[str, Any]:
    if not (path := folder / "package.json").is_file():
        return {}
    try:
        found = json.loads(read_source(path).removeprefix("\ufeff"))
    except Failure, ValueError, RecursionError:
        return {}
    return found if is_object(found) else {}


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each command in a line for the shell, and in its quoted parts, as `concurrently` takes them."""
    with suppress(ValueError):
        for part in re.split(r"[&|;]+", script):
            words = [word for word in shlex.split(part.replace("\\", "/")) if word not in ("npx", "cross-env")]
            yield words
            yield from (word.split() for word in words if " " in word)


def _program(root: Path, package: str) -> Path | None:
    for folder in (root / "node_modules" / package, *(above / "node_modules" / package for above in root.parents)):
        if programs := _manifest(folder).get("bin"):
            return folder / (programs[package] if is_object(programs) else programs)
    return None


def find_dev_server(root: Path) -> DevServer | None:
    """Only the server's own command is taken from a script. The rest may build, publish or report usage."""
    scripts = _manifest(root).get("scripts")
    if not is_object(scripts):
        return None
    for name in (*_USUAL_SCRIPTS, *scripts):
        for words in _commands(str(scripts.get(name, ""))):
            settings = list(takewhile(_SETTING.fullmatch, words))
            command = words[len(settings) :]
            for package, (pattern, _) in _SERVERS.items():
                if re.match(pattern, " ".join(command)):
                    env = dict(setting.split("=", 1) for setting in settings)
                    return DevServer(package, command[1:], env, _program(root.resolve(), package))
    return None


async def _open_with_password(port: int, password: str) -> trio.SocketStream | None:
    """See dev_server.js."""
    with suppress(OSError, trio.BrokenResourceError):
        async with AsyncExitStack() as stack:
            stream = await stack.enter_async_context(await trio.open_tcp_stream(HOSTS[0], port))
            await stream.send_all(password.encode())
            if await stream.receive_some(1) == b"!":
                stack.pop_all()
                return stream
    return None


async def _forward(browser: trio.SocketStream, port: int, password: str) -> None:
    async def copy(source: trio.SocketStream, sink: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError):
            async for data in source:
                await sink.send_all(data)
        nursery.cancel_scope.cancel()

    if await is_own(browser) and (server := await _open_with_password(port, password)):
        async with server, trio.open_nursery() as nursery:
            nursery.start_soon(copy, browser, server)
            nursery.start_soon(copy, server, browser)


async def serve_project(server: DevServer, launch: Launch, task_status: trio.TaskStatus[str]) -> None:
    """Serve until cancelled, and start with the project's URL."""
    port, password = free_port(), os.urandom(16).hex()
    preload = str(Path(__file__).with_suffix(".js"))
    own_arguments = ("--host", HOSTS[0], "--port", str(port), *_SERVERS[server.package][1])
    argv = ["node", "--require", preload, str(server.program), *server.arguments, *own_arguments]
    env = server.env | {"PLAYBRIDGE_SERVER_PORT": str(port), "PLAYBRIDGE_SERVER_PASSWORD": password}
    env |= {"BROWSER": "none", "NO_COLOR": "1", "CI": "true"}  # but for `CI`, Vite ends when its input does

    def failure(what: str) -> Failure:
        hint = "Fix what its output shows. Or start it yourself, and set `url` in playbridge.toml."
        output = launch.output.tail(LAST_LINES)
        return Failure("build-failed", f"The dev server ({server.package}) {what}.", hint, output=output)

    async def run() -> None:
        raise failure(f"exited with code {await run_command(argv, launch.game.root, launch.output, env=env)}")

    launch.progress(f"starting {server.package}")
    async with nursery_without_groups() as nursery:
        nursery.start_soon(run)
        with trio.move_on_after(START_TIMEOUT) as waiting:
            while not (stream := await _open_with_password(port, password)):
                await trio.sleep(0.02)
            await stream.aclose()
        if waiting.cancelled_caught:
            raise failure(f"did not listen within {START_TIMEOUT:.0f} s")
        listeners = await trio.open_tcp_listeners(0, host=HOSTS[0])
        task_status.started(f"http://{HOSTS[0]}:{port_of(listeners[0])}/")
        await trio.serve_listeners(partial(_forward, port=port, password=password), listeners)
