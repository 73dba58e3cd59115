"""`playbridge providers`, and calling a provider's tool from a script."""

import argparse
import shutil
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import trio
lazy from httpx2 import AsyncClient
lazy from mcp import Client, MCPError, StdioServerParameters
lazy from mcp.client.sse import sse_client
lazy from mcp.client.streamable_http import streamable_http_client

from ..bridge.config import TOML
from ..bridge.sharing.claims import editing
from ..bridge.system.process import open_child
from ..bridge.system.tasks import ungrouped
from ..playtest.session.project import Project
from ..protocol.codec import dumps
from ..protocol.errors import Failure
from ..tools.server.shell import ShellReply
from ..tools.toolkit.layout import table
from ..tools.toolkit.mcpjson import NAME, McpJson
from ..tools.toolkit.providers import Server, declared, is_ours, reach, start_declared
from .options import add_project
from .setup import own_command

# A package runner may first have to download the provider.
START_TIMEOUT = 180


def configure(parser: argparse.ArgumentParser) -> None:
    actions = ("list", "enable", "disable", "run")
    parser.add_argument("action", nargs="?", choices=actions, default="list", help="run is what a client starts")
    parser.add_argument("names", nargs="*", metavar="NAME")
    add_project(parser)


def _list(project: Project) -> int:
    servers, names, broken = McpJson(project.folder).servers(), table(project, "providers"), False
    if not names:
        print(f"{TOML} declares no providers. Add one as [providers.NAME] with argv = [...].")
    for name in names:
        try:
            provider, pin = declared(project, name)
        except Failure as failure:
            print(f"{name}: broken: {failure}")
            broken = True
            continue
        state = "disabled" if name not in servers else "enabled" if is_ours(name, servers[name]) else "set up by hand"
        print(f"{name}: {state}", *filter(None, (pin, provider.summary)), sep="  ")
    return int(broken)


def _switch(project: Project, names: list[str], *, enable: bool) -> int:
    """All or nothing. The entry only names the provider, so no pin or local value is copied into a shared file."""
    file = McpJson(project.folder)
    program, *args = own_command()
    for name in names:
        servers = file.servers()
        if name in servers and not is_ours(name, servers[name]):
            raise Failure("not-ours", f"{NAME} has a server {name!r} that was set up by hand.", "Edit it there.")
        if enable or name not in servers:
            declared(project, name)
        entry = servers.get(name, {})
        # The entry may be from another machine, or from before playbridge was moved.
        if not enable or not shutil.which(str(entry.get("command", ""))):
            file.remove(name)
            if enable:
                file.add(name, entry | {"command": program, "args": [*args, "providers", "run", name]})
    file.save()
    print(f"{'Enabled' if enable else 'Disabled'} in {NAME}: {', '.join(names)}. Restart your client to apply it.")
    return 0


async def _run(project: Project, server: Server) -> int:
    argv = [shutil.which(server.command) or server.command, *server.args]
    async with open_child(argv, project.folder, server.env, stdin=None) as child:
        return await child.process.wait()


def run(options: argparse.Namespace) -> int:
    project = Project(options.project)
    if options.action == "list":
        return _list(project)
    if not options.names or (options.action == "run" and len(options.names) > 1):
        raise Failure("bad-argument", f"Name the provider to {options.action}.", "playbridge providers lists them.")
    if options.action == "run":
        return trio.run(_run, project, start_declared(project, options.names[0]))
    with editing(project.folder / NAME):
        return _switch(project, options.names, enable=options.action == "enable")


@asynccontextmanager
async def _connect(project: Project, server: Server) -> AsyncGenerator[Client]:

    async with AsyncExitStack() as stack:
        if server.command:
            target = StdioServerParameters(command=server.command, args=server.args, env=server.env, cwd=project.folder)
        elif server.type == "sse":
            target = sse_client(server.url, server.headers)
        else:
            http = await stack.enter_async_context(AsyncClient(headers=server.headers, timeout=None))
            target = streamable_http_client(server.url, http_client=http)
        yield await stack.enter_async_context(Client(target))


async def _listing(client: Client) -> str:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    tools = (tool for page in pages for tool in page.tools)
    return "\n".join(f"{tool.name}\t{' '.join((tool.description or '').split())}" for tool in tools)


async def _call(project: Project, server: Server, tool: str | None, arguments: dict[str, Any]) -> ShellReply:
    with trio.fail_after(START_TIMEOUT) as starting:
        async with _connect(project, server) as client:
            starting.deadline = float("inf")
            if tool is None:
                return ShellReply([{"type": "text", "text": await _listing(client)}])
            result = await client.call_tool(tool, arguments)
    blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
    if not blocks and result.structured_content is not None:
        blocks = [{"type": "text", "text": dumps(result.structured_content)}]
    return ShellReply(blocks, result.is_error)


def call_provider(project: Project, name: str, tool: str | None, arguments: dict[str, Any]) -> ShellReply:
    """Start or reach a provider, and call its tool. Without a tool, list them."""

    server = reach(project, name)
    try:
        with ungrouped():
            return trio.run(_call, project, server, tool, arguments)
    except Exception as error:
        # Other errors may quote a URL or an argument, and so a secret.
        cause = (
            error.message if isinstance(error, MCPError) else getattr(error, "strerror", None) or type(error).__name__
        )
        hint = "Check its command or address. Without a tool, this lists the provider's tools."
        raise Failure("provider-failed", f"The provider {name} failed: {cause}.", hint) from None
