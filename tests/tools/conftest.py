import json
from contextlib import asynccontextmanager

import pytest
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import Roguelike, World, tcp_game, websocket_game
from support import connect


@pytest.fixture
def register(tmp_path):
    """Writes a `projects.json` of these entries, and returns the variable that names it."""

    def write(**entries):
        games = {name: {"root": str(tmp_path)} | entry for name, entry in entries.items()}
        (tmp_path / "registry.json").write_text(json.dumps(games))
        return {"MCP_DEFOLD_PROJECTS": tmp_path / "registry.json"}

    return write


@pytest.fixture
def bridge(tmp_path, register):
    """An agent, and the roguelike that it reaches over TCP: by default a classic one that answers at once."""

    @asynccontextmanager
    async def open_bridge(*faults, game=None, **options):
        async with (
            tcp_game(game or Roguelike(1), faults=faults, **{"classic": True, "fps": None} | options) as fake,
            connect(tmp_path, ["play", "defold"], register(cave={"port": fake.port})) as agent,
        ):
            yield agent, fake

    return open_bridge


@pytest.fixture
def preview(tmp_path):
    """An agent, and the world that has dialled it: by default a classic one."""

    @asynccontextmanager
    async def open_preview(*faults, game=None, env=None, **options):
        port = free_port()
        async with (
            connect(tmp_path, ["play", "emptysock"], {"EMPTYSOCK_BRIDGE_PORT": port} | (env or {})) as agent,
            websocket_game(game or World(), port, faults=faults, **{"classic": True, "fps": None} | options) as fake,
        ):
            await agent.wait_for("live")
            yield agent, fake

    return open_preview
