"""Games in folders, and a browser that stands for the user's own."""

import base64
import io
import shutil
import socket
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from PIL import Image
from playbridge.bridge.config import GameConfig
from playbridge.bridge.logs import Output
from playbridge.bridge.system.process import run_command
from playbridge.bridge.system.tasks import nursery_without_groups
from playbridge.engines.base import engine_named
from playbridge.engines.web import chromium
from playbridge.engines.web.folder import serve_folder
from playbridge.engines.web.pipe import connected
from support import connect, need_program

EXAMPLES = Path(__file__).parents[2] / "examples"
PAGES = Path(__file__).with_name("pages")


def need_browser():
    return need_program("chromium", "chromium-browser", "google-chrome")


def copy(source, folder):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    return folder


def page(folder, script="", body="<canvas></canvas>"):
    html = f'<!doctype html><meta charset="utf-8"><body style="margin:0">{body}<script>{script}</script>'
    (folder / "index.html").write_text(html, encoding="utf-8")
    return folder


def install(folder, port, engine="web"):
    return engine_named(engine).install(GameConfig(name="game", engine=engine, root=folder, port=port))


@asynccontextmanager
async def launched(folder, toolsets=("play",), **options):
    """An agent whose game in this folder has been launched, paused."""
    need_browser()
    async with connect(folder, toolsets) as agent:
        agent.launch_reply = await agent.json("game_launch", **{"seed": 1, "headless": True} | options)
        yield agent


async def play(agent, *steps, select=()):
    """The values of the selected paths after these steps."""
    reply = await agent.json("game_play", steps=list(steps), select=list(select))
    return [reply["state"][path] for path in select]


def picture_of(result):
    (block,) = [block for block in result.content if block.type == "image"]
    return Image.open(io.BytesIO(base64.b64decode(block.data))).convert("RGB")


class Tab:
    def __init__(self, devtools, base):
        self.devtools = devtools
        self.base = base

    async def go(self, path=""):
        with self.devtools.events("Page.loadEventFired") as loads:
            await self.devtools.call("Page.navigate", url=path if ":" in path else self.base + path)
            await loads.receive()

    async def run(self, expression):
        found = await self.devtools.evaluate(expression, returnByValue=True, awaitPromise=True, userGesture=True)
        assert found.get("subtype") != "error", found
        return found.get("value")


@asynccontextmanager
async def users_tab(folder):
    """A blank tab that playbridge knows nothing of, with this folder served for it."""
    async with nursery_without_groups() as nursery:
        base = await nursery.start(serve_folder, folder)
        async with blank_page(folder) as devtools:
            await devtools.call("Page.enable")
            yield Tab(devtools, base)
        nursery.cancel_scope.cancel()


@asynccontextmanager
async def blank_page(folder):
    command = chromium.command(need_browser(), folder / ".profile", headless=True)
    ours, theirs = socket.socketpair()
    with ours, theirs, connected(command, theirs) as (argv, options):
        async with nursery_without_groups() as nursery:
            nursery.start_soon(partial(run_command, argv, folder, Output(), **options))
            with trio.fail_after(90):
                async with chromium.open_page(ours) as devtools:
                    yield devtools
            nursery.cancel_scope.cancel()
