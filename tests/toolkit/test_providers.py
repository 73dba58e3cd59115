"""Listing, enabling, starting and calling the project's other MCP servers."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import trio
from mcp import Client, StdioServerParameters
from playbridge.bridge.system.loopback import free_port, is_listening
from playbridge.bridge.system.process import open_child
from playbridge.cli.main import main
from support import PLAYBRIDGE, server_env, text_of
from toolkit.kit import entry, kit, write

PROVIDER = [sys.executable, "-S", str(Path(__file__).parent / "provider.py")]
CONFIG = entry("providers.local", argv=[*PROVIDER, "${LEVEL:-1}", "${PLACE}"], env=["TOKEN"]) + entry(
    "providers.rea", argv=["npx", "-y", "rea@${REA_VERSION:-6.7.0}"], summary="Reads binaries"
)
ENV = "PLACE='My Games'\nTOKEN=hunter2\nOTHER=hunter3\n"


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, {"playbridge.toml": CONFIG, ".env": ENV})


def command(folder, *arguments):
    return main([*arguments, "--project", str(folder)])


@pytest.mark.parametrize(
    "before",
    [
        '{\n  "mcpServers": {\n    "a": {"command": "é}", "args": ["1",  "2"]}\n  },\n  "n": 1.50\n}\n',
        '\ufeff{\r\n\t"x": {"mcpServers": {}},\r\n\t"mcpServers": {}\r\n}',
        '{"mcpServers":{"a":{"url":"u"}}}',
    ],
)
def test_enabling_and_disabling_keep_every_other_byte(project, before):
    file, other = project / ".mcp.json", project / ".claude/settings.json"
    write(project, {".mcp.json": before, ".claude/settings.json": "{ }"})
    assert command(project, "providers", "enable", "local", "rea") == 0
    enabled = file.read_bytes()
    assert list(json.loads(enabled)["mcpServers"])[-2:] == ["local", "rea"] and b"hunter" not in enabled
    assert (command(project, "providers", "enable", "rea"), file.read_bytes()) == (0, enabled)
    assert command(project, "providers", "disable", "local", "rea") == 0
    assert (file.read_bytes(), other.read_text()) == (before.encode(), "{ }")


def test_list(project, capsys):
    write(project, {"playbridge.toml": CONFIG + entry("providers.loose", argv=["npx", "loose@latest"])})
    command(project, "providers", "enable", "rea")
    capsys.readouterr()
    assert command(project, "providers") == 1
    local, rea, loose = capsys.readouterr().out.splitlines()
    assert (local, rea) == ("local: disabled", "rea: enabled  rea@6.7.0  Reads binaries")
    assert loose.startswith("loose: broken") and "any version" in loose


@pytest.mark.parametrize(
    ("before", "arguments", "cause"),
    [
        ("{}", ["enable", "local", "rae"], "Did you mean rea?"),
        ('{"mcpServers": {"rea": {"command": "mine"}}}', ["enable", "rea"], "by hand"),
        ('{"mcpServers": {"rea": {"command": "mine"}}}', ["disable", "rea"], "by hand"),
        ('{\n"mcpServers": {', ["enable", "rea"], "line 2"),
        ('{"mcpServers": []}', ["enable", "rea"], "servers by name"),
    ],
)
def test_a_refusal_changes_nothing(project, capsys, before, arguments, cause):
    write(project, {".mcp.json": before})
    assert command(project, "providers", *arguments) == 2
    assert cause in capsys.readouterr().err and (project / ".mcp.json").read_text() == before


@pytest.mark.parametrize(
    ("argv", "pinned"),
    [
        (["npx", "-y", "@scope/name@1.2.3"], True),
        (["uvx", "--from", "name==0.1", "serve"], True),
        (["uvx", "git+https://example.com/x@" + "a" * 40], True),
        (["npx.cmd", "name@1.2"], False),
        (["npx", "name@^1.2.3"], False),
        (["npx", "name@${VERSION}"], False),
        (["uvx", "--with", "mcp==1.0", "name"], False),
    ],
)
def test_a_package_runner_needs_an_exact_version(tmp_path, argv, pinned):
    write(tmp_path, {"playbridge.toml": entry("providers.it", argv=argv)})
    assert command(tmp_path, "providers", "enable", "it") == (0 if pinned else 2)
    assert (tmp_path / ".mcp.json").exists() == pinned


def test_local_values_must_be_there_and_cannot_unpin(project, capsys):
    write(project, {".env": "REA_VERSION=latest"})
    for name, cause in {"rea": "any version", "local": "PLACE is not set"}.items():
        assert command(project, "providers", "run", name) == 2
        assert cause in capsys.readouterr().err


async def test_a_client_can_start_what_was_enabled(project, monkeypatch):
    moved = {"command": "/gone/playbridge", "args": ["providers", "run", "local"], "env": {"PATH": "/nowhere"}}
    write(project, {".mcp.json": json.dumps({"mcpServers": {"local": moved}})})
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"))  # as under `uv run`, and unlike in the client
    command(project, "providers", "enable", "local")
    written = json.loads((project / ".mcp.json").read_text())["mcpServers"]["local"]
    assert written["env"] == moved["env"]
    async with Client(StdioServerParameters(**written, cwd=project)) as client:
        told = json.loads(text_of(await client.call_tool("report", {})))
    assert told == [["1", "My Games"], "hunter2", None, {}]


def test_a_script_can_call_a_provider(project, capfd):
    servers = {"hand": {"command": PROVIDER[0], "args": PROVIDER[1:], "env": {"OTHER": "${TOKEN}"}}}
    write(project, {".mcp.json": json.dumps({"mcpServers": servers | {"gone": {"command": "no-such-program"}}})})

    def call(*arguments):
        return command(project, "call", "--provider", *arguments), "".join(capfd.readouterr()).strip()

    assert call("local", "report", '{"a":1}') == (0, '[["1", "My Games"], "hunter2", null, {"a": 1}]')
    assert call("local") == (0, "report\tTells.")
    assert call("hand", "report", '{"fail":1}') == (1, '[[], null, "hunter2", {"fail": 1}]')
    for arguments, cause in {
        ("local", "x"): "no such thing",
        ("gone", "x"): "gone failed",
        ("locl", "x"): "local?",
    }.items():
        code, said = call(*arguments)
        assert code == 2 and cause in said


def test_a_providers_picture_goes_to_a_file(project, capfd):
    assert command(project, "call", "--provider", "local", "report", '{"draw":1}', "--out", str(project / "shots")) == 0
    (picture,) = (project / "shots").glob("*.png")
    out, errors = capfd.readouterr()
    assert (picture.read_bytes(), json.loads(out)["uri"]) == (b"PNG", "game://map") and str(picture) in errors


async def test_a_provider_at_a_url_can_be_called(tmp_path, capsys):
    port = free_port()
    write(tmp_path, {".mcp.json": json.dumps({"mcpServers": {"web": {"url": f"http://127.0.0.1:{port}/mcp"}}})})
    argv = [*PLAYBRIDGE, "serve", "--toolsets", "rpg", "--http", str(port)]
    async with open_child(argv, tmp_path, server_env(), stderr=subprocess.DEVNULL):
        with trio.fail_after(30):
            while not await is_listening(port):
                await trio.sleep(0.05)
        assert await trio.to_thread.run_sync(command, tmp_path, "call", "--provider", "web", "listGames") == 0
    assert json.loads(capsys.readouterr().out)["total"] == 0


async def test_the_listing_gives_away_no_value(project):
    servers = {
        "plain": {"command": "/home/hunter/bin/node", "args": ["--key", "hunter"], "env": {"B": "hunter", "A": ""}},
        "line": {"command": "node server.js --key hunter/hunter"},
        "prefixed": {"command": "KEY=hunter node"},
        "web": {"type": "sse", "url": "https://example.com/hunter?key=hunter", "headers": {"Key": "hunter"}},
        "login": {"url": "https://hunter:hunter/x@example.com/"},
        "bad": {"command": "x", "args": "hunter"},
    }
    write(project, {".mcp.json": json.dumps({"mcpServers": servers})})
    command(project, "providers", "enable", "rea")
    async with kit(project, config=CONFIG) as agent:
        text = await agent.text("gameframe_mcp_providers")
    reply = json.loads(text)
    rows = {row.pop("name"): row for row in reply["providers"]}
    assert "hunter" not in text and list(rows) == ["line", "login", "plain", "prefixed", "rea", "web"]
    assert rows["plain"] == {
        "transport": "stdio",
        "command_name": "node",
        "argument_count": 2,
        "environment_keys": ["A", "B"],
    }
    unused = {"command_name": None, "argument_count": 0, "environment_keys": []}
    assert rows["web"] == {"transport": "sse", "host": "example.com", "header_count": 1} | unused
    assert (rows["rea"]["command_name"], reply["available"]) == ("npx", [{"name": "local", "summary": ""}])
    assert "'bad'" in reply["problems"][0]


def test_commands_that_run_at_once_lose_no_change(tmp_path):
    names = list("abcd")
    write(tmp_path, {"playbridge.toml": "".join(entry(f"providers.{name}", argv=["true"]) for name in names)})
    # Each is slow between reading the file and writing it.
    slow = "import sys, time; from playbridge.cli import main, providers as p; save = p.McpJson.save; "
    slow += "p.McpJson.save = lambda self: time.sleep(0.3) or save(self); sys.exit(main.main())"
    running = [
        subprocess.Popen([sys.executable, "-c", slow, "providers", "enable", name], cwd=tmp_path) for name in names
    ]
    assert [process.wait() for process in running] == [0] * 4
    assert sorted(json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]) == names
