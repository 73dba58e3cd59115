"""Providers: the other MCP servers that a project declares, or has in its `.mcp.json`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ...bridge.config import TOML, Text, convert
from ...playtest.session.project import Project
from ...protocol.errors import Failure, suggest
from ..server.definition import Context, NoArguments, Toolset
from .index import report
from .layout import child_environment, layout_of, local_values, table
from .library import Library, consult
from .mcpjson import NAME, McpJson

toolset = Toolset()

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_COMMIT = r"[@#][0-9a-f]{40}"
_NPM_PIN, _PYPI_PIN = rf"(?:@v?\d+\.\d+\.\d+[\w.+-]*|{_COMMIT})$", rf"(?:(?:==|@v?)\d[\w.+!-]*|{_COMMIT})$"
# Programs that fetch the newest release of a package unless they are told which, and how they are told.
_FETCHERS = {"npx": _NPM_PIN, "pnpx": _NPM_PIN, "bunx": _NPM_PIN, "uvx": _PYPI_PIN, "pipx": _PYPI_PIN}
# Options whose value is some other package or program, which pins nothing.
_ASIDES = ("--with", "--python", "-p")


class Provider(Struct):
    argv: Annotated[list[Text], Meta(min_length=1)]
    summary: str = ""
    env: list[Text] = []


class Server(Struct):
    """An entry of `.mcp.json`."""

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


def expand(text: str, values: Mapping[str, str]) -> str:
    """Fill in `${NAME}` and `${NAME:-default}`."""

    def value(match: re.Match[str]) -> str:
        if (found := values.get(match[1]) or match[2]) is None:
            raise Failure("unset-variable", f"{match[1]} is not set.", f"Add {match[1]}=... to the project's .env.")
        return found

    return _VARIABLE.sub(value, text)


def pin_of(name: str, argv: list[str]) -> str | None:
    """The argument that fixes which release a package runner fetches. There must be one."""
    program = PureWindowsPath(argv[0]).stem.lower()
    if not (pattern := _FETCHERS.get(program)):
        return None
    for before, argument in pairwise(argv):
        if re.search(pattern, argument) and (pattern is _NPM_PIN or before not in _ASIDES):
            return argument
    hint = "Give an exact one, such as name@1.2.3, or name@${VERSION:-1.2.3} to let .env choose another."
    raise Failure("not-pinned", f"The provider {name} would let {program} fetch any version.", hint)


def declared(project: Project, name: str) -> tuple[Provider, str | None]:
    """A provider and its pin, as they stand without local values."""
    providers = table(project, "providers")
    if name not in providers:
        raise Failure("unknown-provider", f"{TOML} declares no provider {name!r}.", suggest(name, providers))
    provider = convert(providers[name], Provider, f"{TOML}, [providers.{name}]")
    return provider, pin_of(name, [_VARIABLE.sub(lambda match: match[2] or match[0], each) for each in provider.argv])


def is_ours(name: str, entry: Any) -> bool:
    """Whether `playbridge providers enable` wrote this entry."""
    with suppress(Failure):
        return convert(entry, Server, NAME, closed=False).args[-3:] == ["providers", "run", name]
    return False


def configured(project: Project) -> tuple[str | None, dict[str, Any]]:
    """The servers in the project's `.mcp.json`, else in the shared toolkit's, and which that was."""
    for source, folder in (("project", project.folder), ("toolkit", layout_of(project).root)):
        if (file := McpJson(folder)).exists:
            return source, file.servers()
    return None, {}


def _server(name: str, entry: object) -> Server:
    server = convert(entry, Server, f"{NAME}, server {name!r}", closed=False)
    if not (server.command or server.url):
        raise Failure("bad-config", f"{NAME}, server {name!r}: it has no command and no url.", "Fix the entry.")
    return server


def start_declared(project: Project, name: str) -> Server:
    """How to start a declared provider on this machine."""
    provider, values = declared(project, name)[0], local_values(project)
    argv = [expand(each, values) for each in provider.argv]
    pin_of(name, argv)
    return Server(command=argv[0], args=argv[1:], env=child_environment(project, provider.env))


def reach(project: Project, name: str) -> Server:
    """How to start or reach any provider, declared or merely configured."""
    if name in (names := table(project, "providers")):
        return start_declared(project, name)
    if name not in (servers := configured(project)[1]):
        raise Failure("unknown-provider", f"There is no provider {name!r}.", suggest(name, names | servers))
    server, values = _server(name, servers[name]), local_values(project)
    server.command, server.url, *server.args = (
        expand(each, values) for each in (server.command, server.url, *server.args)
    )
    for texts in (server.env, server.headers):
        texts.update({key: expand(text, values) for key, text in texts.items()})
    return server


def _outline(name: str, server: Server) -> dict[str, Any]:
    """What can be said of a server without giving away any value."""
    counts = {"argument_count": len(server.args), "environment_keys": sorted(server.env)}
    if not server.command:
        host = None
        with suppress(ValueError):
            # With an @, a password that holds a slash would pass for part of the host.
            host = None if "@" in server.url else urlsplit(server.url).hostname
        remote = {"host": host, "header_count": len(server.headers)}
        return {"name": name, "transport": server.type or "http", "command_name": None} | counts | remote
    # A whole command line is sometimes put here by mistake.
    program = re.match(r"(?:[A-Za-z]:\\[^\n]*?\.(?:exe|cmd|bat)|\S*)", server.command.strip())
    shown = PureWindowsPath(program[0]).name if program and "=" not in program[0] else None
    return {"name": name, "transport": "stdio", "command_name": shown} | counts


@toolset.tool("reads")
async def gameframe_mcp_providers(context: Context, arguments: NoArguments) -> dict[str, Any]:
    """List the other MCP servers that the project has configured or could enable, without their arguments or values."""

    def read(library: Library) -> dict[str, Any]:
        source, servers = configured(library.project)
        rows: list[dict[str, Any]] = []
        available: list[dict[str, Any]] = []
        problems: list[str] = []
        for name in sorted(servers.keys() | (offered := table(library.project, "providers"))):
            try:
                if name not in servers:
                    available.append({"name": name, "summary": declared(library.project, name)[0].summary})
                elif name in offered and is_ours(name, servers[name]):
                    provider = declared(library.project, name)[0]
                    program, *args = provider.argv
                    program = _VARIABLE.sub(r"$\1", program)
                    rows.append(_outline(name, Server("", program, args, dict.fromkeys(provider.env, ""))))
                else:
                    rows.append(_outline(name, _server(name, servers[name])))
            except Failure as failure:
                problems.append(failure.message)
        note = "Your client starts these, so they may not be running. To add one: playbridge providers enable NAME."
        found = {"config": source and NAME, "source": source, "providers": rows, "available": available, "note": note}
        return found | report(problems)

    return await consult(context, read)
