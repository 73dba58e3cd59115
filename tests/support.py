"""Real MCP clients for the tests: to a server in this process, or to `playbridge serve` as a child."""

import json
import os
import shutil
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
import trio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from playbridge.bridge.system.loopback import free_port
from playbridge.bridge.system.tasks import ungrouped
from playbridge.playtest.session.project import Project
from playbridge.tools.server.mcp_server import build_server
from playbridge.tools.toolsets import open_hub

PLAYBRIDGE = [sys.executable, "-m", "playbridge.cli"]


def need_program(*names):
    """The path of the first of these programs. Its absence skips the test, except in CI."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found


def write_config(folder, **games):
    """Write a `playbridge.toml` with these games, each a dict."""
    tables = (
        f"[games.{name}]\n" + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in game.items())
        for name, game in games.items()
    )
    (folder / "playbridge.toml").write_text("\n".join(tables), encoding="utf-8")
    return folder


def text_of(result):
    (text,) = [block.text for block in result.content if block.type == "text"]
    return text


class Agent:
    """`await agent.text(...)`, `.json(...)` and `.error(...)` call a tool and check how it ended."""

    def __init__(self, client, hub=None):
        self.client = client
        self.hub = hub

    async def call(self, tool, /, **arguments):
        return await self.client.call_tool(tool, arguments)

    async def text(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    async def json(self, tool, /, **arguments):
        return json.loads(await self.text(tool, **arguments))

    async def failure(self, tool, /, **arguments):
        """The whole reply of a call that must fail."""
        result = await self.call(tool, **arguments)
        assert result.is_error, text_of(result)
        return json.loads(text_of(result))

    async def error(self, tool, /, **arguments):
        return (await self.failure(tool, **arguments))["error"]

    async def wait_for(self, state="live", **arguments):
        """Until the first game is in this state. Returns its status."""
        with trio.fail_after(30):
            while (game := (await self.json("game_status", **arguments))["games"][0])["state"] != state:
                await trio.sleep(0.01)
        return game


def server_env(env=None):
    """Variables that keep a test's server off the usual port and clear of the rate limit."""
    usual = {"EMPTYSOCK_BRIDGE_PORT": free_port(), "RATE_LIMIT_MAX": 1_000_000}
    usual["PLAYBRIDGE_HOME"] = os.environ.get("PLAYBRIDGE_HOME")
    return {name: str(value) for name, value in (usual | (env or {})).items() if value is not None}


class Background:
    """A call that goes on while the test does something else. Await it for its result."""

    def __init__(self, nursery, work):
        self.scope, self.done, self.result = trio.CancelScope(), trio.Event(), None

        async def run():
            with self.scope:
                self.result = await work
            self.done.set()

        nursery.start_soon(run)

    def __await__(self):
        yield from self.done.wait().__await__()
        return self.result


async def eventually(condition):
    """For what another process does, where there is no event to wait on."""
    with trio.fail_after(30):
        while not (found := condition()):
            await trio.sleep(0.01)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@asynccontextmanager
async def connect(folder, toolsets=("play",), env=None, *, origins=(), **client_options):
    """An agent on a server in this process, which the mock clock can drive."""
    with ungrouped():
        async with (
            open_hub(Project(folder, server_env(env)), toolsets, origins=origins) as hub,
            Client(build_server(hub), **client_options) as client,
        ):
            yield Agent(client, hub)


@asynccontextmanager
async def spawn(folder, *arguments, env=None, log=None, **client_options):
    """An agent on `playbridge serve ARGUMENTS`, started in `folder`. Its stderr goes to the file `log`, if given."""
    command, *rest = [*PLAYBRIDGE, "serve", *map(str, arguments)]
    server = StdioServerParameters(command=command, args=rest, cwd=folder, env=os.environ | server_env(env))
    with ungrouped():
        async with Client(stdio_client(server, errlog=log or sys.__stderr__), **client_options) as client:
            yield Agent(client)
