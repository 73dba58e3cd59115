"""Defold projects, and the stand-ins for bob and the engine."""

import shlex
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from playbridge.bridge.config import GameConfig
from playbridge.bridge.logs import Output
from playbridge.bridge.system.loopback import is_listening
from playbridge.bridge.system.process import run_command
from playbridge.bridge.system.tasks import ungrouped
from playbridge.engines.defold import ENGINE, ini, outer

STAND_IN = Path(__file__).with_name("stand_in")
CONTRACT = Path(__file__).with_name("contract")
EXAMPLE = Path(__file__).parents[2] / "examples" / "defold"
SHA1 = "ab" * 20


def game_in(root):
    return GameConfig(name=root.name, engine="defold", root=root)


def copy_project(source, root, *, install=True, **files):
    """`files` are texts by name, to add to the end of those in `main/`; `_` stands for the dot."""
    shutil.copytree(source, root)
    for name, text in files.items():
        with (root / "main" / name.replace("_", ".", 1)).open("a") as file:
            file.write(text)
    if install:
        ENGINE.install(game_in(root))
    return root


def shell_script(*argv):
    return f'#!/bin/sh\nexec {shlex.join(map(str, argv))} "$@"\n'.encode()


def write_program(path, *argv):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(shell_script(*argv))
    path.chmod(0o755)
    return path


def build(root):
    """Build as the editor would, and give the compiled project."""
    (root / "build").mkdir(exist_ok=True)
    (jar := root / "build/bob.jar").write_text(SHA1)
    argv = [
        sys.executable,
        "-S",
        STAND_IN / "bob.py",
        "-jar",
        jar,
        "--root",
        root,
        "--output",
        "build/default",
        "build",
    ]
    subprocess.run(argv, check=True)
    return root / "build/default/game.projectc"


@asynccontextmanager
async def running(lua, root, config, *, env=None, port=None, in_outer=False):
    """The stand-in engine on a fresh build, started by no playbridge. Gives its output, once `port` listens."""
    compiled = build(root)
    if in_outer:
        config = {**config, **outer.write(compiled.parent, ini.read(compiled.read_text()))}
    argv = [lua, STAND_IN / "dmengine.lua", *(f"--config={key}={value}" for key, value in config.items()), compiled]
    output = Output()
    env = {"HOME": str(root), **(env or {})}
    with ungrouped():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: run_command(argv, root, output, env=env))
            with trio.move_on_after(20) as patience:
                while port and not await is_listening(port):
                    await trio.sleep(0.01)
            assert not patience.cancelled_caught, output.text()
            yield output
            nursery.cancel_scope.cancel()


async def printed(output, text):
    with trio.move_on_after(20):
        while text not in output.text():
            await trio.sleep(0.01)
    assert text in output.text()
