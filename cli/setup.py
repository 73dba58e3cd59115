"""`playbridge setup`."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..bridge.sharing.claims import user_home
from ..bridge.system.files import inside, read_bytes, write_atomic
from ..playtest.session.project import Project
from ..protocol.errors import Failure
from ..tools import guide
from ..tools.toolsets import choose_toolsets
from .options import add_project, add_toolsets

NAME = "playbridge"
MAX_SKILL = 1 << 20
_DESKTOP = r"%APPDATA%\Claude" + "\\" if sys.platform == "win32" else "~/Library/Application Support/Claude/"
# What a game needs in order to open a window and play sound on Linux. Codex passes on only the variables named to it.
_DESKTOP_VARIABLES = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"]


@dataclass(frozen=True)
class McpClient:
    title: str
    file: str
    # Its own command for adding a server, up to the server's argv.
    add: str | None = None
    top: str = "mcpServers"
    fields: dict[str, Any] = field(default_factory=dict[str, Any])
    # The shell's variables that it would not otherwise give its servers.
    lacks: tuple[str, ...] = ()
    skills: str | None = ".agents/skills"


CLIENTS = {
    "claude-code": McpClient("Claude Code", ".mcp.json", f"claude mcp add {NAME} --", skills=".claude/skills"),
    "claude-desktop": McpClient(
        "Claude Desktop", _DESKTOP + "claude_desktop_config.json", lacks=("PATH",), skills=None
    ),
    "codex": McpClient(
        "Codex",
        "~/.codex/config.toml",
        None if sys.platform == "linux" else f"codex mcp add {NAME} --",
        top="mcp_servers",
        fields={"env_vars": _DESKTOP_VARIABLES} if sys.platform == "linux" else {},
    ),
    "cursor": McpClient("Cursor", ".cursor/mcp.json"),
    "vscode": McpClient("VS Code", ".vscode/mcp.json", top="servers", fields={"type": "stdio"}),
    "copilot": McpClient("Copilot CLI", "~/.copilot/mcp-config.json", fields={"type": "local", "tools": ["*"]}),
    "gemini": McpClient("Gemini CLI", "~/.gemini/settings.json", f"gemini mcp add -s user {NAME}"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    summary = f"{', '.join(CLIENTS)} (default: all)"
    parser.add_argument("client", nargs="?", type=str.lower, choices=CLIENTS, metavar="CLIENT", help=summary)
    add_project(parser)
    add_toolsets(parser)
    parser.add_argument("--skill", action="store_true", help="install the playtesting guide as a skill instead")


def own_command() -> list[str]:
    """This installation by its full path, since clients often start servers with a short PATH."""
    scripts = Path(sysconfig.get_path("scripts"))
    found = shutil.which(str(scripts / ("playbridge.exe" if sys.platform == "win32" else "playbridge")))
    return [found] if found else [sys.executable, "-P", "-m", "playbridge.cli"]


def _toml(value: str | list[str] | dict[str, str]) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are also TOML's


def _instructions(client: McpClient, argv: list[str]) -> str:
    env = {name: os.environ[name] for name in client.lacks if name in os.environ}
    if os.environ.get("PLAYBRIDGE_HOME"):
        env["PLAYBRIDGE_HOME"] = str(user_home())
    entry: dict[str, Any] = {"command": argv[0], "args": argv[1:], **({"env": env} if env else {}), **client.fields}
    if client.file.endswith(".toml"):
        config = "\n".join([f"[{client.top}.{NAME}]", *(f"{key} = {_toml(each)}" for key, each in entry.items())])
    else:
        config = json.dumps({client.top: {NAME: entry}}, indent=2, ensure_ascii=False)
    if env or not client.add:
        return f"# {client.title}: add this to {client.file}, and restart it\n{config}"
    command = subprocess.list2cmdline(argv) if sys.platform == "win32" else shlex.join(argv)
    return f"# {client.title}: run\n{client.add} {command}\n# or add this to {client.file}\n{config}"


def _install_skill(folder: Path, clients: list[McpClient]) -> None:
    if not (places := sorted({client.skills for client in clients if client.skills})):
        hint = "Attach the server's resource playbridge://guide to the conversation instead."
        raise Failure("unsupported", f"{clients[0].title} reads no skills from a project's folder.", hint)
    skill = guide.skill().encode()
    paths = [inside(folder, f"{place}/{NAME}/SKILL.md") for place in places]
    for path in paths:
        if path.exists() and read_bytes(path, MAX_SKILL, str(path)).splitlines() != skill.splitlines():
            raise Failure("exists", f"{path} differs from this release's guide.", "Delete it to have it replaced.")
    for path in paths:
        write_atomic(path, skill)
        print(f"Installed {path}")


def run(options: argparse.Namespace) -> int:
    project = Project(options.project)
    clients = [CLIENTS[options.client]] if options.client else list(CLIENTS.values())
    if options.skill:
        _install_skill(project.folder, clients)
        return 0
    argv = [*own_command(), "serve", "--project", str(project.folder)]
    if options.toolsets is not None:
        argv += ["--toolsets", ",".join(choose_toolsets(project, options.toolsets))]
    print(*(_instructions(client, argv) for client in clients), sep="\n\n")
    if not project.config.games and options.toolsets is None:
        advice = "Unless this is for an EmptySock preview, run this again in the game's folder."
        print(f"\nNo game was found in {project.folder}. {advice}", file=sys.stderr)
    return 0
