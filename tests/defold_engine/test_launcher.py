"""Launching through the MCP tools, with stand-ins for Java, bob, the engine and Defold's download server."""

import json
import subprocess
from pathlib import Path, PureWindowsPath

import pytest
import trio
from defold_engine.rig import EXAMPLE, SHA1, STAND_IN, build, copy_project, game_in, write_program
from playbridge.bridge.logs import Output
from playbridge.bridge.system.loopback import free_port
from playbridge.engines.defold import ENGINE, toolchain
from playbridge.engines.defold.launcher import arguments, build_failure
from playbridge.playtest.session.driver import drive
from playbridge.protocol.errors import Failure
from playbridge.protocol.messages import Watch
from playbridge.protocol.steps import Step
from support import connect, write_config

OTHER = "cd" * 20
TO_LEVEL = [{"click": [320, 240]}, {"until": "modules.main_progress.scene == 'level'"}, {"wait": 1}]
WIN = [{"down": "d"}, {"until": "modules.main_progress.wins == 1"}, {"up": "d"}, {"wait": 2}]


def project(tmp_path, config=(), **options):
    """Its port is not the usual one, where a real game might be."""
    return write_config(copy_project(EXAMPLE, tmp_path / "game", **options), game={"port": free_port(), **dict(config)})


def builds(root):
    return (root / "build/calls").read_text().splitlines()


def ignore(_):
    pass


async def test_an_agent_wins_the_example_and_the_players_save_is_untouched(tmp_path):
    (save := tmp_path / "progress").write_text("return { wins = 41 }")
    async with connect(project(tmp_path)) as agent:
        launched = await agent.json("game_launch", seed=1)
        assert [launched["frame"], launched["exact"]] == [0, True]
        assert (await agent.json("game_look", screen=True))["screen"] == "Coin Dash @320,140\nPlay @320,240"
        played = await agent.json("game_play", steps=[*TO_LEVEL, {"expect": "len(coin) == 3"}], screen=True)
        assert played["screen"] == "Coins: 0 of 3 @320,30"
        played = await agent.json("game_play", steps=WIN, screen=True)
        assert [played["logs"], played["screen"][:9]] == [["won"], "Coin Dash"]
    assert save.read_text() == "return { wins = 41 }"


async def test_parallel_launches_share_a_build_folder_and_follow_their_seeds(tmp_path):
    runs = {}

    async def run(games, name, seed):
        async with (
            games.scratch(await games.config(None), seed=seed) as game,
            drive(game, "test", changes=True) as driver,
        ):
            played = await driver.play(
                [Step(press="confirm"), Step(wait=30)], watch=Watch(paths=[("coin",), ("born",)])
            )
            runs[name] = [reading.value for reading in played.after]

    loader = "function update() if not born and progress.scene == 'level' then born = os.clock() end end"
    root = project(tmp_path, loader_script=f"math.randomseed(os.time()) {loader}")
    async with connect(root) as agent, trio.open_nursery() as nursery:
        for name, seed in enumerate([5, 5, 6]):
            nursery.start_soon(run, agent.hub.games, name, seed)
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[2][0]
    assert builds(root) == ["abab headless build"] * 3


async def test_the_classic_tools_need_no_script_and_download_once(tmp_path, downloads):
    root = project(tmp_path)
    with (root / "game.project").open("a") as file:
        file.write("[project]\ndependencies#0 = https://example.com/lib.zip\n")
    async with connect(root, ["defold"]) as agent:
        for skip_build in (True, True, False):
            assert "bridge LIVE on" in await agent.text("defold_run", skip_build=skip_build)
            assert "Coins" in await agent.text("defold_input", triggers=["confirm", "up", "up"])
            await agent.text("defold_stop")
    assert builds(root) == ["abab debug resolve build", "abab debug build"]
    assert [path.rpartition("/")[2] for path in downloads.asked] == ["info.json", "bob.jar", "dmengine", "info.json"]


async def test_a_game_with_its_own_bridge_is_launched_on_its_own_port(tmp_path):
    port = free_port()
    bridge = f"""local server = socket.tcp()
    server:bind("127.0.0.1", {port}) server:listen(1) server:settimeout(0)
    function update()
      local caller = server:accept()
      if caller and (caller:receive() or ""):find("cmd") then caller:send('{{"hp":10}}\\n') end
      if caller then caller:close() end
    end"""
    async with connect(project(tmp_path, {"port": port}, install=False, loader_script=bridge), ["defold"]) as agent:
        assert await agent.text("defold_run") == f"bridge LIVE on {port}"
        assert await agent.json("defold_state") == {"hp": 10}


async def test_a_crash_leaves_its_output_and_exit_code(tmp_path):
    loader = 'function on_input() print("last words") os.exit(7) end'
    async with connect(project(tmp_path, loader_script=loader), ["play", "defold"]) as agent:
        await agent.json("game_launch")
        assert (await agent.error("game_play", steps=[{"press": "up"}]))["exit_code"] == 7
        await agent.wait_for("exited")
        assert "DEBUG:SCRIPT: last words" in await agent.text("defold_log")


async def test_a_build_error_has_its_file_and_line_and_is_never_reused(tmp_path):
    root = project(tmp_path)
    async with connect(root, ["play", "defold"]) as agent:
        await agent.json("game_launch")
        await agent.json("game_stop")
        (root / "level/coin.script").write_text("\n\nlocal = 1")
        for tool, options in (("game_launch", {}), ("defold_run", {"skip_build": True})):
            error = await agent.error(tool, **options)
            assert error["code"] == "build-failed"
            assert "level/coin.script:3: " in error["message"]


@pytest.mark.parametrize(
    ("line", "file", "number", "message"),
    [
        ("ERROR main/my hero.script:12 '=' expected near 'x'", "main/my hero.script", 12, "'=' expected near 'x'"),
        ("ERROR: /main/a.atlas:4: 'No such image'\r", "main/a.atlas", 4, "No such image"),
        ("ERROR /main/a.go The file is gone: /b.script", "main/a.go", None, "The file is gone: /b.script"),
        ("Building... 0% 9%ERROR: a.script:2: ''=' expected near 'x''", "a.script", 2, "'=' expected near 'x'"),
        ("ERROR: /a.fp:0: 'No such uniform\nin this line'", "a.fp", None, "No such uniform"),
        ("ERROR: game.project:-1: 'Bad'", "game.project", None, "Bad"),
    ],
)
def test_both_formats_of_build_error(line, file, number, message):
    (output := Output()).feed(f"The build failed\nWARNING: /a.go:1: 'old'\n{line}\n".encode())
    assert build_failure(output).details["errors"] == [{"file": file, "line": number, "message": message}]


def test_an_old_java_is_named():
    (output := Output()).feed(b"java.lang.UnsupportedClassVersionError: Bob (class file version 69.0), only up to 61.0")
    assert "Java 25" in build_failure(output).message


@pytest.mark.parametrize("source", ["executable", "dmengine-arm64-macos", "dmengine-x86_64-macos"])
async def test_a_custom_engine_for_this_processor_is_used(tmp_path, downloads, luajit, monkeypatch, source):
    root = project(tmp_path, {"executable": "my/executable"} if source == "executable" else {})
    for platform in ("arm64-macos", "x86_64-macos"):
        write_program(root / f"my/dmengine-{platform}", "false")
    write_program(root / "my" / source, luajit, STAND_IN / "dmengine.lua")
    monkeypatch.setattr(toolchain, "host_platform", lambda: source.removeprefix("dmengine-"))
    async with connect(root) as agent:
        assert (await agent.json("game_launch"))["frame"] == 0
    assert not [path for path in downloads.asked if "engine" in path]


async def test_a_game_without_a_client_fails_before_any_download(tmp_path, downloads):
    async with connect(project(tmp_path, install=False)) as agent:
        assert "playbridge init" in (await agent.error("game_launch"))["next"]
    assert downloads.asked == []


def test_check_names_each_missing_tool(tmp_path, monkeypatch):
    game = game_in(project(tmp_path))
    assert ENGINE.check(game) == []
    for name in ("PATH", "JAVA_HOME", "PLAYBRIDGE_BOB"):
        monkeypatch.setenv(name, str(tmp_path / "nothing"))
    assert [problem.code for problem in ENGINE.check(game)] == ["no-java", "not-found"]


async def test_the_version_and_java_are_the_last_opened_editors(tmp_path, downloads):
    listing = []
    for name, sha1, opened in (("new", OTHER, "2026-05-01T10:00:00Z"), ("old", SHA1, "2025-05-01T10:00:00Z")):
        write_program(tmp_path / name / "packages/jdk-25/bin/java", "true")
        config = f"[build]\nengine_sha1 = {sha1}\n[launcher]\njdk = ${{bootstrap.resourcespath}}/packages/jdk-25\n"
        (tmp_path / name / "config").write_text(config)
        listing.append({"installPath": str(tmp_path / name), "lastLaunchedAt": opened})
    listing.append({"installPath": str(tmp_path / "removed"), "lastLaunchedAt": "2026-06-01T10:00:00Z"})
    (tmp_path / "state/Defold").mkdir(parents=True)
    (tmp_path / "state/Defold/installations.json").write_text(json.dumps(listing))
    editor = toolchain.find_editor()
    assert toolchain.find_java(editor) == str(tmp_path / "new/packages/jdk-25/bin/java")
    assert await toolchain.choose_version(editor, "java") == OTHER
    assert downloads.asked == []


async def test_the_engine_matches_the_users_own_bob(tmp_path, monkeypatch):
    (tmp_path / "bob.jar").write_text(OTHER)
    monkeypatch.setenv("PLAYBRIDGE_BOB", str(tmp_path / "bob.jar"))
    editor = toolchain.Editor(sha1=SHA1)
    assert await toolchain.choose_version(editor, toolchain.find_java(editor)) == OTHER


async def test_offline_the_last_stable_version_serves(monkeypatch):
    assert await toolchain.choose_version(toolchain.Editor(), "java") == SHA1
    monkeypatch.setenv("PLAYBRIDGE_DEFOLD_SERVER", f"http://127.0.0.1:{free_port()}")
    assert await toolchain.choose_version(toolchain.Editor(), "java") == SHA1
    for version, code in (("beta", "download-failed"), ("1.12.0", "bad-config")):
        monkeypatch.setenv("PLAYBRIDGE_DEFOLD_VERSION", version)
        with pytest.raises(Failure) as failure:
            await toolchain.choose_version(toolchain.Editor(), "java")
        assert failure.value.code == code


@pytest.mark.parametrize("name", ["bob/bob.jar", "bob/absent.jar", "bob/"], ids=["cut short", "404", "a web page"])
async def test_a_bad_download_leaves_nothing_in_the_cache(downloads, name):
    downloads.cut_short.add(f"/archive/{SHA1}/bob/bob.jar")
    with pytest.raises(Failure) as failure:
        await toolchain.fetch(SHA1, name, ignore)
    assert failure.value.code == "download-failed"
    assert not [path for path in toolchain.cache().rglob("*") if path.is_file()]


async def test_a_port_that_is_taken_during_the_build_ends_the_launch_at_once(tmp_path, luajit):
    take = 'holder = require("socket").tcp() holder:bind("127.0.0.1", os.getenv("PLAYBRIDGE_PORT"))'
    root = project(tmp_path, {"executable": "my/engine"})
    write_program(root / "my/engine", luajit, "-e", take, STAND_IN / "dmengine.lua")
    async with connect(root) as agent:
        error = await agent.error("game_launch")
    assert [error["code"], "cannot listen" in error["output"][-1]] == ["game-exited", True]


def test_the_engine_finds_a_project_on_a_windows_drive(tmp_path, luajit):
    compiled = build(project(tmp_path, install=False, loader_script="function update() sys.exit(7) end"))
    compiled.parent.rename(tmp_path / "C:")
    *overrides, _ = arguments(PureWindowsPath("C:/game.projectc"), {})
    argv = [luajit, STAND_IN / "dmengine.lua", *overrides, "C:/game.projectc"]
    assert subprocess.run(argv, cwd=tmp_path).returncode == 7


async def test_an_old_defold_and_an_old_client_are_refused(tmp_path, monkeypatch):
    root = project(tmp_path)
    monkeypatch.setenv("STAND_IN_VERSION", "1.9.2")
    async with connect(root) as agent:
        assert "Defold 1.10 or newer, and this is 1.9" in (await agent.error("game_launch"))["message"]
        (root / "playbridge/defold/outer.lua").unlink()
        assert "playbridge init" in (await agent.error("game_launch"))["next"]


async def test_a_download_waits_for_a_virus_scanner(monkeypatch):
    refusals, replace = [PermissionError(13, "Sharing violation")] * 2, Path.replace

    def scanned(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", scanned)
    assert (await toolchain.fetch(SHA1, "bob/bob.jar", ignore)).read_text() == SHA1
