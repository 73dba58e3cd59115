"""The catalog and the runner."""

import json
import sys

import pytest
import trio
from playbridge.tools.toolkit import capture
from playbridge.tools.toolkit.capture import Capture
from support import Background, eventually, is_gone, need_program, text_of
from toolkit.kit import entry, kit, python, write

REPORT = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ), sys.stdin.read()]))"
# Starts a child in a session of its own, notes both ids, and then waits or exits.
FAMILY = """import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(99)'], start_new_session=True)
print('half way')
with open('pids.tmp', 'w') as file: file.write(f'{os.getpid()} {child.pid}')
os.replace('pids.tmp', 'pids')
time.sleep(int(sys.argv[1]))"""
GUARD = "\nif __name__ == '__main__':\n    import sys; print(sys.argv[1:])\n"
LAYOUT = {
    "tools/pe/pe_info.py": '"""Describe a PE file. At length.\n\nUsage: pe_info FILE"""' + GUARD,
    "tools/pe/helpers.py": '"""Has no `if __name__ == \'__main__\':` guard."""\nopen("imported", "w")',
    "tools/pe/Export.java": "// Exports functions.\nclass Export {}",
    "tools/pe/_private.py": GUARD,
    "tools/pe/notes.txt": "",
    "tools/pe/old.py": b"print 'caf\xe9'",
    "tools/dos/emu/__init__.py": '"""Emulates DOS."""',
    "tools/dos/emu/__main__.py": "print('emulated')",
    "tools/gameframe/serve.py": GUARD,
    "scripts/setup.sh": "#!/usr/bin/env bash\n# Sets things up.\n# Twice.\necho ready\n# Not help.",
    "scripts/lib.sh": "# Shared functions.",
}


async def test_arguments_are_never_shell_and_secrets_stay_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "s")
    config = python("report", REPORT, extra_args=True, cwd="Spél 日本", env=["WANTED", "LOCAL"])
    files = {".env": "\ufeffLOCAL='a b'\r\nWANTED=file\r\nTOKEN=t\r\n", "Spél 日本/x": ""}
    async with kit(tmp_path, files, config, {"WANTED": "real", "SECRET": "s"}) as agent:
        args = ["$(touch x); *", "a b", "", "日本"]
        reply = await agent.json("gameframe_run_tool", name="report", args=args)
    given, cwd, env, stdin = json.loads(reply["stdout"])
    assert (given, cwd, stdin) == (args, str(tmp_path / "Spél 日本"), "")
    assert (env["WANTED"], env["LOCAL"], env.keys() & {"SECRET", "TOKEN"}) == ("real", "a b", set())
    assert (reply["status"], reply["exit_code"], reply["stdout_truncated"]) == ("completed", 0, False)


async def test_only_what_is_declared_runs(tmp_path):
    touch = "open('ran', 'w')"
    config = python("test", touch) + python("lib", touch, runnable=False) + python("away", touch, cwd="..")
    config += entry("commands.typo", arg=["x"]) + entry("commands.absent", argv=["no-such-program"])
    config += entry("commands.batch", argv=["./build.cmd"], extra_args=True)
    refusals = [
        ("tests", [], "unknown-command"),
        ("tools/pe/pe_info.py", [], "unknown-command"),
        ("test", ["-x"], "no-extra-args"),
        ("lib", [], "not-runnable"),
        ("away", [], "outside-root"),
        ("typo", [], "bad-config"),
        ("absent", [], "cannot-start"),
        ("batch", ["a&b"], "bad-argument"),
    ]
    async with kit(tmp_path, LAYOUT, config) as agent:
        for name, args, code in refusals:
            assert (await agent.error("gameframe_run_tool", name=name, args=args))["code"] == code
        assert "Did you mean test?" in (await agent.error("gameframe_tool_help", name="tests"))["next"]
        catalog = await agent.json("gameframe_tool_catalog")
    assert [row["name"] for row in catalog["tools"]] == ["test", "lib", "absent", "batch"]
    assert len(catalog["problems"]) == 2 and not (tmp_path / "ran").exists()


async def test_a_broken_config_is_an_error_and_not_an_empty_catalog(tmp_path):
    async with kit(tmp_path, config="[commands.test\n") as agent:
        assert "line 1" in (await agent.error("gameframe_tool_catalog"))["message"]


async def test_the_scan_covers_a_gameframe_layout(tmp_path):
    need_program("bash")
    async with kit(tmp_path, LAYOUT, entry("toolkit.scan", extra_args=True)) as agent:
        catalog = await agent.json("gameframe_tool_catalog")
        assert [(row["name"], row["kind"], row["group"], row["runs"]) for row in catalog["tools"]] == [
            ("lib", "library", "scripts", False),
            ("setup", "script", "scripts", True),
            ("emu", "program", "dos", True),
            ("Export", "ghidra", "pe", False),
            ("helpers", "library", "pe", False),
            ("pe_info", "program", "pe", True),
        ]
        assert catalog["problems"][0].startswith("tools/pe/old.py")
        assert (await agent.json("gameframe_tool_catalog", group="dos"))["total"] == 1
        for name in ("pe-info", "pe_info.py", "tools/pe/pe_info.py"):
            assert (await agent.json("gameframe_tool_help", name=name))["summary"] == "Describe a PE file."
        assert (await agent.json("gameframe_tool_help", name="setup"))["doc"] == "Sets things up.\nTwice."
        for name, printed in {"pe-info": "['x']", "emu": "emulated", "setup": "ready"}.items():
            reply = await agent.json("gameframe_run_tool", name=name, args=["x"])
            assert (reply["stdout"].strip(), "environment_note" in reply) == (printed, name != "setup")
    assert not (tmp_path / "imported").exists()


async def test_a_file_dropped_into_a_scanned_folder_gains_nothing(tmp_path):
    async with kit(tmp_path, LAYOUT, "[toolkit.scan]") as agent:
        assert (await agent.error("gameframe_run_tool", name="pe_info", args=["x"]))["code"] == "no-extra-args"
        write(tmp_path, {"tools/pe/dropped.py": GUARD, "tools/dos/pe_info.py": GUARD})
        assert "appeared after" in (await agent.error("gameframe_run_tool", name="dropped"))["message"]
        assert (await agent.error("gameframe_run_tool", name="pe_info"))["code"] == "ambiguous-name"


async def test_help_and_find(tmp_path):
    files = {"test.txt": "Runs tests.\nPass --Seed N.", "skills/fuzz/SKILL.md": "# Fuzz\n" + "Vary the seed.\n" * 500}
    async with kit(tmp_path, files, python("test", "", help_file="test.txt")) as agent:
        assert (await agent.json("gameframe_tool_help", name="test"))["doc"] == files["test.txt"]
        first = await agent.json("find", word="SEED")
        assert first["matches"][0] == {
            "kind": "skill",
            "name": "fuzz",
            "where": "skills/fuzz/SKILL.md",
            "line": "Vary the seed.",
        }
        assert (first["total"], first["next_offset"]) == (501, len(first["matches"]))
        assert (await agent.json("find", word="seed", offset=500))["matches"][0]["line"] == "Pass --Seed N."


async def test_long_output_keeps_both_ends_and_its_middle_can_be_read(tmp_path):
    source = "import sys\nfor n in range(9000): print(f'\\x1b{n}')\nsys.stderr.buffer.write(b'bad \\xff'); sys.exit(3)"
    async with kit(tmp_path, config=python("loud", source)) as agent:
        result = await agent.call("gameframe_run_tool", name="loud")
        reply = json.loads(text_of(result))
        assert result.is_error and len(text_of(result).encode()) < 10_000
        assert (reply["exit_code"], reply["stderr"], reply["stderr_truncated"]) == (3, "bad \ufffd", False)
        lines = reply["stdout"].splitlines()
        assert (lines[0], lines[-1], reply["stdout_truncated"]) == ("\x1b0", "\x1b8999", True)
        job = json.loads(reply["$cut"].partition("game_status ")[2][:-1])["job"]
        assert "\x1b4500" in await agent.text("game_status", job=job, part="stdout[25000:33000]")
        whole = await agent.failure("gameframe_run_tool", name="loud", max_output_bytes=100_000)
        assert len(whole["stdout"].splitlines()) == 9000


@pytest.mark.parametrize("size", [0, 6, 7, 10, 13, 20, 21, 95])
def test_a_capture_holds_a_bounded_amount_and_counts_the_rest(size, monkeypatch):
    monkeypatch.setattr(capture, "HELD", 10)
    text, stream = "".join(map(chr, range(32, 32 + size))), capture.Capture(str)
    for start in range(0, size, 7):
        stream.feed(text[start : start + 7].encode())
    for most in (6, 20):
        cut = f"{text[: most // 2]}\n[… {size - most} bytes omitted …]\n{text[-most // 2 :]}"
        assert stream.text(most) == (text if size <= most else cut)
    assert sum(len(held) for held in vars(stream).values() if isinstance(held, bytearray)) == min(size, 20)


@pytest.mark.parametrize("ending", ["exit", "timeout", "cancel"])
async def test_no_child_is_left(tmp_path, ending, clock):
    async with kit(tmp_path, config=python("family", FAMILY, extra_args=True, timeout_seconds=30)) as agent:
        async with trio.open_nursery() as nursery:
            args = ["0" if ending == "exit" else "99"]
            call = Background(nursery, agent.call("gameframe_run_tool", name="family", args=args))
            await eventually((tmp_path / "pids").exists)
            if ending == "timeout":
                clock.jump(31)
                reply = json.loads(text_of(await call))
                assert (reply["status"], reply["error"]["code"]) == ("timed_out", "timeout")
                assert reply["stdout"].strip() == "half way"
            elif ending == "cancel":
                call.scope.cancel()
        await eventually(lambda: all(is_gone(int(pid)) for pid in (tmp_path / "pids").read_text().split()))


async def test_progress_carries_output_and_four_commands_run_at_most(tmp_path):
    heard = []

    async def hear(seconds, total, message):
        heard.append(message)

    source = "import os, time; open(f'{os.getpid()}.up', 'w'); print('one\\ntwo'); time.sleep(99)"
    async with kit(tmp_path, config=python("slow", source)) as agent, trio.open_nursery() as nursery:
        for _ in range(4):
            Background(nursery, agent.client.call_tool("gameframe_run_tool", {"name": "slow"}, progress_callback=hear))
        await eventually(lambda: "two" in heard and len(list(tmp_path.glob("*.up"))) == 4)
        assert (await agent.error("gameframe_run_tool", name="slow"))["code"] == "busy"
        nursery.cancel_scope.cancel()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals")
async def test_death_by_signal(tmp_path):
    async with kit(tmp_path, config=python("die", "import os; os.kill(os.getpid(), 9)")) as agent:
        assert (await agent.failure("gameframe_run_tool", name="die"))["exit_code"] == -9


def test_progress_is_a_whole_line_however_it_arrives():
    heard = []
    capture = Capture(heard.append)
    for chunk in (b"one\nstep t", b"wo", b"\n"):
        capture.feed(chunk)
    assert heard == ["step t", "step two", "step two"]


async def test_a_declared_script_needs_no_execute_bit(tmp_path):
    config = entry("commands.build", argv=["tools/build.py", "a b"], extra_args=True)
    async with kit(tmp_path, {"tools/build.py": "import sys; print(sys.argv[1:])"}, config) as agent:
        assert (await agent.json("gameframe_run_tool", name="build", args=["c"]))["stdout"].strip() == "['a b', 'c']"
