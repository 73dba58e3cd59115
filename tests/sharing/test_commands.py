"""`playbridge call`, `doctor` and `setup`, and the guide."""

import io
import json
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
import trio
from mcp import Client, StdioServerParameters
from playbridge.bridge.sharing.claims import user_home
from playbridge.bridge.system import loopback
from playbridge.bridge.system.loopback import free_port
from playbridge.cli import background
from playbridge.cli.main import main
from playbridge.cli.setup import CLIENTS
from playbridge.fakes import ContractGame, Roguelike, World, faults, tcp_game, websocket_game
from playbridge.playtest.session.driver import to_wire
from playbridge.protocol.steps import Step
from playbridge.tools.server.jobs import Jobs
from playbridge.tools.server.shell import server_claim
from support import Background, connect, text_of, write_config


@pytest.fixture
def shell(tmp_path, capsys, monkeypatch):
    """Runs a command in `tmp_path`, and gives its exit code, output and errors."""
    monkeypatch.setenv("EMPTYSOCK_BRIDGE_PORT", str(free_port()))

    async def run(*argv, project=tmp_path):
        capsys.readouterr()
        code = await trio.to_thread.run_sync(main, [*map(str, argv), "--project", str(project)])
        return code, *capsys.readouterr()

    return run


async def test_call_launches_in_the_running_server_and_the_game_stays(tmp_path, shell):
    write_config(tmp_path, game={"engine": "fake"})
    async with connect(tmp_path) as agent:
        assert (await shell("call", "game_launch", '{"seed":4}'))[0] == 0
        code, out, _ = await shell("call", "game_play", '{"steps":[{"wait":3}]}')
        assert (code, json.loads(out)["frame"]) == (0, 3)
        assert (await agent.json("game_look"))["frame"] == 3
        code, out, _ = await shell("call", "game_play", '{"steps":[{"expect":"false"}]}')
        assert (code, json.loads(out)["error"]["code"]) == (1, "expect-failed")


async def test_call_has_a_tool_that_the_server_lacks_on_the_servers_game(tmp_path, shell):
    write_config(tmp_path, game={"engine": "fake"})
    async with connect(tmp_path) as agent:
        await agent.json("game_launch")
        await agent.json("game_play", steps=[{"call": "start", "args": {"gold": 77}}])
        code, out, _ = await shell("call", "defold_state")
    assert (code, json.loads(out)["player"]["gold"]) == (0, 77)


async def test_call_leaves_a_server_running_for_the_game_that_it_launches(tmp_path, shell):
    write_config(tmp_path, game={"engine": "fake"})
    claim = server_claim(user_home(), tmp_path, background=True)
    try:
        assert (await shell("call", "game_launch", "--toolsets", "play"))[0] == 0
        for frame in (3, 6):
            assert json.loads((await shell("call", "game_play", '{"steps":[{"wait":3}]}'))[1])["frame"] == frame
    finally:
        psutil.Process(claim.record().pid).terminate()


async def test_that_server_stays_while_its_game_is_in_use_by_anyone(tmp_path, clock, nursery):
    write_config(tmp_path, game={"engine": "fake"})
    async with connect(tmp_path) as owner, connect(tmp_path) as other:
        await owner.json("game_launch")
        idle = Background(nursery, background.until_idle(owner.hub))
        for _ in range(2):
            clock.jump(background.IDLE_WITH_GAME - 10)
            await other.json("game_look")
        assert not idle.done.is_set()
        await other.json("game_stop")
        clock.jump(background.IDLE + 1)
        await idle


async def test_call_describes_a_tool_even_if_its_toolset_is_off(shell):
    code, out, _ = await shell("call", "createGame", "--help")
    assert (code, "- initialStateInJson (required, object)" in out) == (0, True)
    assert "--provider" in (await shell("call", "--help"))[1]
    assert "game_play" in (await shell("call", "game_plya", "--help"))[2]


async def test_call_with_no_server_waits_for_a_game_that_dials_and_saves_pictures(tmp_path, shell):
    write_config(tmp_path, game={"engine": "fake-world", "port": (port := free_port())})
    async with websocket_game(ContractGame(), port):
        code, out, err = await shell("call", "game_look", '{"screenshot":true}', "--out", tmp_path / "shots")
    (picture,) = (tmp_path / "shots").iterdir()
    assert (code, json.loads(out)["screenshot"]) == (0, [320, 240])
    assert f"picture: {picture}" in err
    assert picture.suffix == ".png"
    assert picture.read_bytes().startswith(b"\x89PNG")


async def test_call_waits_for_a_job(tmp_path, shell, monkeypatch):
    async def impatient(self, job, caller):
        caller.patience = 0.01
        if job.id:
            release.set()
        return await collect(self, job, caller)

    collect, release = Jobs.collect, trio.Event()
    monkeypatch.setattr(Jobs, "collect", impatient)
    async with tcp_game(ContractGame(), paused=True, faults=[faults.held(release)]) as fake:
        write_config(tmp_path, game={"engine": "fake", "port": fake.port})
        async with connect(tmp_path):
            code, out, _ = await shell("call", "game_play", '{"steps":[{"wait":2}]}')
    assert (code, json.loads(out)["frame"]) == (0, 2)


async def test_call_reads_arguments_as_an_editor_saves_them(tmp_path, shell, monkeypatch):
    write_config(tmp_path, a={"engine": "fake"}, b={"engine": "fake"})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO('{\r\n"game": "b"}\r\n'.encode("utf-8-sig"))))
    _, out, _ = await shell("call", "game_status", "-")
    assert [game["name"] for game in json.loads(out)["games"]] == ["b"]


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["game_lok"], "Did you mean game_look"),
        (["game_look", "{select"], "line 1, column 2"),
        (["game_look", "[]"], "not an object"),
        (["game_look", '{"game":"\\ud800"}'], "surrogate"),
        (["game_look", "[" * 100_000], "nests more than"),
        (["game_look", "--out", __file__], "Correct --out"),
    ],
    ids=range(6),
)
async def test_call_names_a_mistake(tmp_path, shell, argv, said):
    write_config(tmp_path, game={"engine": "fake"})
    code, out, err = await shell("call", *argv)
    assert (code, out) == (2, "")
    assert said in err


async def test_call_lists_the_tools_without_importing_mcp(tmp_path):
    write_config(tmp_path, game={"engine": "fake"})
    script = "import sys; from playbridge.cli.main import main; sys.exit(main(['call']) or 'mcp' in sys.modules)"
    done = await trio.run_process([sys.executable, "-c", script], cwd=tmp_path, capture_stdout=True)
    assert {b"game_play", b"defold_state"} <= {line.split()[0] for line in done.stdout.splitlines()}


async def test_doctor_reports_connected_games_without_disturbing_them(tmp_path, shell):
    port = free_port()
    async with websocket_game(World(), port) as page, tcp_game(Roguelike(), classic=True) as old:
        games = {"page": {"engine": "fake-world", "port": port}, "old": {"engine": "fake", "port": old.port}}
        write_config(tmp_path, **games, idle={"engine": "fake", "port": free_port()})
        async with connect(tmp_path) as agent:
            await agent.wait_for("live")
            code, out, _ = await shell("doctor")
            assert page.total_connections == 1
    assert code == 0
    for said in (f"process {os.getpid()} is serving", f"running on port {port}", "a classic game", "nothing is on"):
        assert said in out


async def test_doctor_names_each_fault_and_its_fix(tmp_path, shell):
    listeners = await loopback.listen(0)
    (tmp_path / "main.lua").touch()
    async with tcp_game(Roguelike(), classic=True, faults=[faults.garbled()]) as stranger:
        write_config(
            tmp_path,
            typo={"engine": "fake", "prot": 1},
            moved={"engine": "fake", "root": "nowhere"},
            unbuilt={"engine": "fake", "run": ["./no-such-program"], "test_script": "absent.sh"},
            love={"engine": "love", "executable": "bin/no-love", "port": free_port()},
            taken={"engine": "fake-world", "port": loopback.port_of(listeners[0])},
            babbling={"engine": "fake", "port": stranger.port},
        )
        code, out, _ = await shell("doctor")
    for listener in listeners:
        await listener.aclose()
    sections = dict(re.findall(r"^Game (\w+).*\n((?: .*\n)+)", out, re.MULTILINE))
    for name, said in [
        ("typo", "or port?"),
        ("moved", "Correct `root`"),
        ("unbuilt", "no program ./no-such-program"),
        ("unbuilt", "absent.sh does not exist"),
        ("love", "no-love"),
        ("taken", f"Process {os.getpid()} "),
        ("babbling", f"Process {os.getpid()} "),
    ]:
        assert said in sections[name]
    assert (code, out.splitlines()[-1]) == (1, "7 faults.")


async def test_doctor_survives_a_broken_config_and_an_unusable_home(tmp_path, shell, monkeypatch):
    (tmp_path / "playbridge.toml").write_text("[games")
    monkeypatch.setenv("PLAYBRIDGE_HOME", str(tmp_path / "playbridge.toml"))
    code, out, _ = await shell("doctor", "--toolsets", "play")
    assert code == 1
    assert "FAULT  playbridge.toml" in out
    assert "Set PLAYBRIDGE_HOME" in out


async def test_doctor_says_when_there_is_no_game(shell):
    code, out, _ = await shell("doctor", "--toolsets", "play")
    assert code == 1
    assert "No game was found" in out


def entry_in(out):
    text = out[re.search(r"^[{[]", out, re.MULTILINE).start() :]
    ((top, servers),) = (json.loads if text[0] == "{" else tomllib.loads)(text).items()
    return top, servers["playbridge"]


@pytest.fixture
def awkward(tmp_path):
    folder = tmp_path / "My Games" / "Spél's 日本 🎲"
    folder.mkdir(parents=True)
    return write_config(folder, cave={"engine": "fake"})


@pytest.mark.parametrize("client", CLIENTS)
async def test_setup_prints_each_clients_own_shape(shell, awkward, monkeypatch, client):
    monkeypatch.delenv("PLAYBRIDGE_HOME")
    _, out, _ = await shell("setup", client.upper(), "--toolsets", "Play,rpg", project=awkward)
    top, entry = entry_in(out)
    assert top == {"vscode": "servers", "codex": "mcp_servers"}.get(client, "mcpServers")
    assert entry.get("type") == {"vscode": "stdio", "copilot": "local"}.get(client)
    assert Path(entry["command"]).is_absolute()
    assert entry["args"][-5:] == ["serve", "--project", str(awkward), "--toolsets", "play,rpg"]
    if client in ("claude-code", "gemini") and sys.platform != "win32":
        assert shlex.split(out.splitlines()[1])[-len(entry["args"]) - 1 :] == [entry["command"], *entry["args"]]


async def test_a_printed_config_starts_a_sharing_server_from_anywhere_with_no_path(tmp_path, shell, awkward):
    _, entry = entry_in((await shell("setup", "codex", project=awkward))[1])
    env = entry["env"] | {"PATH": ""}
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env, cwd=tmp_path)
    async with connect(awkward) as agent, Client(server) as client:
        await agent.json("game_launch", seed=9)
        (game,) = json.loads(text_of(await client.call_tool("game_status", {})))["games"]
    assert (game["name"], game["seed"]) == ("cave", 9)


async def test_the_guide_is_a_resource_and_a_skill_and_edits_to_it_are_kept(tmp_path, shell):
    async with connect(tmp_path) as agent:
        guide = (await agent.client.read_resource("playbridge://guide")).contents[0].text
    for _ in range(2):
        assert (await shell("setup", "--skill"))[0] == 0
    for place in (".claude", ".agents"):
        skill = tmp_path / place / "skills/playbridge/SKILL.md"
        _, front, body = skill.read_text(encoding="utf-8").split("---\n", 2)
        assert re.fullmatch(r"name: playbridge\ndescription: [^:#\n]{1,1024}\n", front)
        assert body.strip() == guide.strip()
    skill.write_text("mine")
    code, _, err = await shell("setup", "codex", "--skill")
    assert (code, skill.read_text()) == (2, "mine")
    assert "Delete it" in err


async def test_the_guide_names_only_real_tools_and_its_steps_are_valid(tmp_path):
    async with connect(tmp_path) as agent:
        guide = (await agent.client.read_resource("playbridge://guide")).contents[0].text
        assert set(re.findall(r"game_[a-z]+", guide)) == set(agent.hub.tools)
    example = json.loads(re.search(r"```json(.*?)```", guide, re.DOTALL)[1])
    assert len(to_wire([Step(**step) for step in example["steps"]])) == 6
