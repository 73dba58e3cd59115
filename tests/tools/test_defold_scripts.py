import json
import os
import sys

import psutil
import pytest
import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import Roguelike, faults, tcp_game
from support import Background, connect, eventually, is_gone

# Starts the roguelike as a detached engine that inherits the script's output.
ENGINE = """
import os, socket, subprocess, sys, time
port = os.environ["PLAYBRIDGE_PORT"]
engine = subprocess.Popen([sys.executable, "-m", "playbridge.fakes", "roguelike", "--classic", "--port", port])
open("pid", "w").write(str(engine.pid))
while (link := socket.socket()).connect_ex(("127.0.0.1", int(port))):
    time.sleep(0.02)
# By its first answer it has printed that it is listening, which would otherwise land inside a line of the script's.
link.sendall(b'{"cmd": "ping"}\\n'); link.recv(99); link.close()
"""
# Leaves a grandchild in a session of its own, then waits to be released.
LINGER = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
open("pid.tmp", "w").write(str(child.pid)); os.rename("pid.tmp", "pid")
"""
BLANK = "\ntime.sleep(0.05); print(flush=True)"
WAIT = """
while not os.path.exists("go"):
    time.sleep(0.01)
"""


@pytest.fixture
def scripted(tmp_path, register):
    def open_project(source, name="script.py", env=None, **entry):
        (tmp_path / name).write_text(source)
        entry = {"port": free_port(), "runScript": name, "testScript": name} | entry
        return connect(tmp_path, ["play", "defold"], register(cave=entry) | (env or {}))

    return open_project


async def left_pid(folder):
    await eventually((folder / "pid").exists)
    return int((folder / "pid").read_text())


@pytest.mark.parametrize("skip", [False, True])
async def test_run_succeeds_on_marker_and_ping_and_the_engine_outlives_the_server(scripted, tmp_path, skip):
    source = ENGINE + 'print("args", sys.argv[1:], "not a FAIL: line")\nprint("bridge LI", end="", flush=True)\n'
    async with scripted(source + 'time.sleep(0.05); print("VE on 1")') as agent:
        text = await agent.text("defold_run", skip_build=skip)
        assert f"args {['-SkipBuild'] * skip}" in text and text.endswith("bridge LIVE on 1")
        assert (await agent.json("defold_state"))["mode"] == "title"
    pid = await left_pid(tmp_path)
    assert not is_gone(pid)
    psutil.Process(pid).kill()


async def test_success_beats_an_earlier_fail_line(scripted):
    async with scripted(
        ENGINE + 'print("FAIL: first try", flush=True); time.sleep(0.2); print("bridge LIVE on 1")'
    ) as agent:
        await agent.text("defold_run")
        await agent.text("defold_stop")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("print('FAIL: no bob'); sys.exit(3)", "run failed: FAIL: no bob"),
        ("print('built')", "run failed (exit 0): built"),
        ("sys.exit('boom')", "run failed (exit 1): boom"),
        ("print('bridge LIVE on 1')", "no bridge answered on port"),
    ],
)
async def test_a_failed_run_says_how_and_leaves_nothing(scripted, tmp_path, ending, message):
    async with scripted(LINGER + ending) as agent:
        assert message in (await agent.error("defold_run"))["message"]
        assert is_gone(await left_pid(tmp_path))


@pytest.mark.parametrize(
    "fault", [None, faults.silent(), faults.garbled(), faults.canned(7), faults.hang_up(), faults.reset()]
)
async def test_run_refuses_a_port_that_is_held(bridge, clock, nursery, fault):
    async with bridge(fault) as (agent, fake):
        run = Background(nursery, agent.error("defold_run"))
        await fake.wait_until(lambda: fake.requests)
        clock.jump(6)
        assert f"already running on port {fake.port}" in (await run)["message"]
        assert "defold_stop" in run.result["next"] and "defold_run" not in json.dumps(run.result)


async def test_run_refuses_a_busy_game(bridge, clock, nursery):
    async with bridge(faults.silent()) as (agent, fake):
        state = Background(nursery, agent.error("defold_state"))
        await fake.wait_until(lambda: fake.requests)
        run = Background(nursery, agent.error("defold_run"))
        await trio.testing.wait_all_tasks_blocked()
        clock.jump(6)
        assert (await run)["code"] == "already-running"
        clock.jump(2)
        await state


async def test_a_missing_root_script_or_interpreter_is_named(scripted, tmp_path, monkeypatch):
    async with scripted("", root=str(tmp_path / "gone")) as agent:
        for tool in ("defold_run", "defold_test"):
            assert "gone, does not exist" in (await agent.error(tool))["message"]
    async with scripted("", runScript="absent.py", testScript=None) as agent:
        assert "absent.py does not exist" in (await agent.error("defold_run"))["message"]
        assert "no testScript" in (await agent.error("defold_test"))["message"]
    monkeypatch.setenv("PATH", str(tmp_path))
    async with scripted("", "run.ps1") as agent:
        assert "pwsh: it is not on PATH" in (await agent.error("defold_run"))["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX scripts")
async def test_each_kind_of_script_runs_in_the_root(scripted, tmp_path, monkeypatch):
    for name in ("pwsh", "tool"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$(basename "$0") $1"')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name, source, printed in [
        ("t.ps1", "", "pwsh -NoProfile"),
        ("t.sh", "pwd", tmp_path),
        ("tool", "#!/bin/sh\necho hi", "hi"),
    ]:
        async with scripted(source, name) as agent:
            assert await agent.text("defold_test") == f"exit 0\n{printed}"


async def test_the_test_tool_shows_a_tail_and_no_secret(scripted, monkeypatch):
    monkeypatch.setenv("API_KEY", "hunter2")
    async with scripted("for n in range(20): print(n, end='\\n\\n')") as agent:
        assert (await agent.text("defold_test")).split("\n") == ["exit 0", *map(str, range(8, 20))]
        assert await agent.text("defold_test", tail=0.5) == "exit 0\n19"
        assert len((await agent.text("defold_test", tail=99)).split("\n")) == 21
    async with scripted("print('x' * 30_000_000); raise SystemExit(4)") as agent:
        text = json.dumps(await agent.failure("defold_test"))
        assert "test suite failed: exit 4" in text and len(text) < 10_000 and "hunter2" not in text


@pytest.mark.parametrize("tool", ["defold_run", "defold_test"])
async def test_cancelling_ends_the_whole_tree(scripted, tmp_path, nursery, tool):
    async with scripted(LINGER + WAIT) as agent:
        call = Background(nursery, agent.call(tool))
        pid = await left_pid(tmp_path)
        call.scope.cancel()
        await eventually(lambda: is_gone(pid))


@pytest.mark.parametrize("tool", ["defold_run", "defold_test"])
async def test_a_script_that_never_ends_times_out(scripted, tmp_path, clock, nursery, tool):
    async with scripted(LINGER + WAIT) as agent:
        call = Background(nursery, agent.json(tool))
        pid = await left_pid(tmp_path)
        clock.jump(45)
        job = (await call)["job"]
        clock.jump(360)
        assert "timed out" in (await agent.error("game_status", job=job))["message"]
        assert is_gone(pid)


async def test_a_job_can_be_cancelled(scripted, tmp_path, clock, nursery):
    async with scripted(LINGER + WAIT) as agent:
        call = Background(nursery, agent.json("defold_test"))
        pid = await left_pid(tmp_path)
        clock.jump(45)
        job = (await call)["job"]
        assert await agent.json("game_stop", job=job) == {"job": job, "stopped": True}
        assert is_gone(pid) and (await agent.error("game_status", job=job))["code"] == "stopped"


async def test_a_long_build_runs_once_reports_progress_and_can_be_collected(scripted, tmp_path, clock, nursery):
    told = []

    async def on_progress(progress, total, message):
        told.append(message)

    async with scripted(
        LINGER + "print('compiling', file=open('runs', 'a')); print('compiling', end='', flush=True)" + BLANK + WAIT
    ) as agent:
        first = Background(nursery, agent.client.call_tool("defold_test", progress_callback=on_progress))
        twin = Background(nursery, agent.json("defold_test"))
        await left_pid(tmp_path)
        await eventually(lambda: "compiling" in told)
        clock.jump(45)
        job = await twin
        assert job["state"] == "running" and not (await first).is_error
        assert (await agent.json("game_status"))["jobs"][0]["doing"] == "compiling"
        again = Background(nursery, agent.text("defold_test"))
        await trio.testing.wait_all_tasks_blocked()
        (tmp_path / "go").touch()
        assert await again == await agent.text("game_status", job=job["job"]) == "exit 0\ncompiling"
        assert (tmp_path / "runs").read_text() == "compiling\n"
        assert is_gone(await left_pid(tmp_path))
        await agent.text("defold_test")
        assert (tmp_path / "runs").read_text() == "compiling\n" * 2


@pytest.mark.parametrize("since", ["nothing", "a minute", "a change"])
async def test_an_outcome_that_nobody_collected_answers_a_repeat_only_while_fresh(
    scripted, tmp_path, clock, nursery, since
):
    async with scripted(LINGER + WAIT + "print(open('go').read())") as agent:
        call = Background(nursery, agent.json("defold_test"))
        await left_pid(tmp_path)
        clock.jump(45)
        job = (await call)["job"]
        (tmp_path / "next").write_text("old")
        (tmp_path / "next").rename(tmp_path / "go")
        await agent.hub.jobs.named(job).done.wait()
        (tmp_path / "go").write_text("new")
        if since == "a minute":
            clock.jump(61)
        elif since == "a change":
            await agent.text("defold_stop")
        assert await agent.text("defold_test") == f"exit 0\n{'old' if since == 'nothing' else 'new'}"
        assert await agent.text("game_status", job=job) == "exit 0\nold"


async def test_a_game_that_listens_before_it_has_loaded_gets_a_whole_budget(scripted, tmp_path, clock, nursery):
    port, loaded = free_port(), trio.Event()
    async with scripted(LINGER + WAIT + "print('bridge LIVE on 1')", port=port) as agent:
        run = Background(nursery, agent.text("defold_run"))
        pid = await left_pid(tmp_path)
        async with tcp_game(Roguelike(), port=port, classic=True, fps=None, faults=[faults.held(loaded)]) as fake:
            (tmp_path / "go").touch()
            await fake.wait_until(lambda: fake.requests)
            clock.jump(3)
            await trio.testing.wait_all_tasks_blocked()
            loaded.set()
            assert await run == "bridge LIVE on 1"
    psutil.Process(pid).kill()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX scripts")
async def test_an_executable_script_saved_with_crlf_runs(scripted, tmp_path):
    async with scripted("#!/usr/bin/env python3\r\nprint('hi')\r\n") as agent:
        (tmp_path / "script.py").chmod(0o755)
        assert await agent.text("defold_test") == "exit 0\nhi"
