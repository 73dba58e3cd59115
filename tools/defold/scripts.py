"""Starting, stopping and testing a project."""

from pathlib import Path

import trio

from ...bridge.config import GameConfig
from ...bridge.game import BUDGET, Game, Request
from ...bridge.logs import Output
from ...bridge.system import loopback
from ...bridge.system.process import Child, follow_launch_script, run_command, script_argv
from ...bridge.system.tasks import nursery_without_groups
from ...engines.base import engine_named
from ...playtest.session.classic import refusal
from ...playtest.session.commands import port_comes_free, quit_attached
from ...playtest.session.driver import Driver, drive
from ...protocol.codec import dumps
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from ..server.reply import Reply
from .projects import ProjectArguments, project_of, whole_tail

toolset = Toolset()

PING_BUDGET = 2.0
RUN_TIMEOUT = 180
TEST_TIMEOUT = 360
TEST_TAIL = 12
# After `FAIL:`, how long a script has to recover and report success.
RECOVERY = 2.0
_LIVE = b"bridge LIVE on "
_FAIL = b"\nFAIL:"


class RunArguments(ProjectArguments):
    skip_build: bool = False


class StopArguments(ProjectArguments):
    force: bool = False


class TestArguments(ProjectArguments):
    tail: float = TEST_TAIL


class _ScriptOutput(Output):
    """Also watches for the two markers, wherever chunks begin and end, and reports the latest line as progress."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.live = False
        self.failed_at: float | None = None
        self._context = context
        self._edge = b"\n"

    def feed(self, data: bytes | bytearray) -> None:
        super().feed(data)
        seen = self._edge + data
        self._edge = seen[-len(_LIVE) :]
        self.live = self.live or _LIVE in seen
        if self.failed_at is None and _FAIL in seen:
            self.failed_at = trio.current_time()
        self._context.progress(self._kept[-200:].decode(errors="replace").strip().rpartition("\n")[2])


def _check_root(config: GameConfig) -> None:
    if not config.root.is_dir():
        raise Failure("not-found", f"The root of {config.name}, {config.root}, does not exist.", "Correct `root`.")


def _already_running(port: int | None) -> Failure:
    return Failure(
        "already-running", f"A game is already running on port {port}.", "Use it, or call defold_stop first."
    )


async def _is_held(driver: Driver) -> bool:
    """Anything but a failed connection means that something is on the port."""
    try:
        await driver.identify()
    except Failure as failure:
        return failure.code != "no-live-instance"
    return True


async def _run_script(context: Context, config: GameConfig, script: Path, skip_build: bool, driver: Driver) -> str:
    argv = script_argv(script) + ["-SkipBuild"] * skip_build
    output = _ScriptOutput(context)
    env = {"PLAYBRIDGE_PORT": str(config.port)}
    async with nursery_without_groups() as nursery:
        child: Child = await nursery.start(follow_launch_script, argv, config.root, output, env)
        if not (problem := await _await_marker(child, output)):
            try:  # a game may listen before it has loaded, so this ping has longer than the first
                await driver.turn.request(Request({"cmd": "ping"}, budget=BUDGET))
            except Failure as failure:
                problem = f"no bridge answered on port {config.port} ({failure.message})"
        child.keep = not problem
        nursery.cancel_scope.cancel()
    if problem:
        raise Failure("run-failed", f"{problem}: {output.text()[-2000:].strip()}", "Fix that and run again.")
    return output.text().strip()


async def _await_marker(child: Child, output: _ScriptOutput) -> str | None:
    """Nothing once the script reports success; else what went wrong."""
    with trio.move_on_after(RUN_TIMEOUT):
        while not output.live:
            code = child.process.returncode
            await trio.sleep(0.05)  # long enough for what it printed before exiting to be read
            if output.live:
                break
            if output.failed_at is not None and (code is not None or trio.current_time() > output.failed_at + RECOVERY):
                return "run failed"
            if code is not None:
                return f"run failed (exit {max(code, -1)})"
        return None
    return f"script timed out after {RUN_TIMEOUT} s"


@toolset.tool("runs", "once")
async def defold_run(context: Context, arguments: RunArguments) -> Reply:
    """Build and start the game, with its runScript if it has one, and wait until it answers."""
    config = await project_of(context, arguments)
    game: Game | None = await context.games.find(config)
    if game and (status := await game.status()).seed is not None and status.state != "exited":
        raise _already_running(status.port)
    await context.games.stop(config)
    if game := context.games.attached(config):
        try:
            async with drive(game, context.tool, changes=False, budget=PING_BUDGET) as driver:
                if await _is_held(driver):
                    raise _already_running(config.port)
                _check_root(config)
                if config.run_script:
                    text = await _run_script(context, config, config.run_script, arguments.skip_build, driver)
                    return Reply(text, keep_end=True)
        except Failure as failure:
            raise _already_running(config.port) if failure.code == "busy" else failure from None
    elif config.run_script:
        raise Failure("bad-config", f"{config.name} has a run script but no port.", "Set `port`.")
    _check_root(config)
    game = await context.games.launch(config, paused=False, build=not arguments.skip_build, progress=context.progress)
    return Reply(f"bridge LIVE on {(await game.status()).port}")


@toolset.tool("destroys")
async def defold_stop(context: Context, arguments: StopArguments) -> str:
    """Quit the game and wait for its port to come free. With force, kill the engine that holds the port."""
    config = await project_of(context, arguments)
    found, game = await context.games.find(config), context.games.attached(config)
    if await context.games.stop(config) and found:
        return f'{{"ok":true}}\nport {(await found.status()).port} is free'
    if not game or not config.port:
        return "the game was not running"
    if arguments.force and await loopback.is_listening(config.port):
        async with game.turn(context.tool, changes=False, preempt=True):
            said = await engine_named(config.engine).force_stop(config.port)
            free = await port_comes_free(config.port)
        return f"{said}; {_port_note(config.port, free)}"
    reply, free = await quit_attached(game, context.tool)
    said = (
        "the game was not running" if reply is None else dumps(reply) if reply else "the game hung up without a reply"
    )
    if not free and (problem := refusal(reply)):
        raise Failure("game-error", f"quit failed ({problem}); {_port_note(config.port, free)}", "Try force.")
    return f"{said}\n{_port_note(config.port, free)}"


def _port_note(port: int, free: bool) -> str:
    return f"port {port} is free" if free else f"something is still listening on port {port}"


@toolset.tool("runs", "once")
async def defold_test(context: Context, arguments: TestArguments) -> Reply:
    """Run the project's testScript, and show the last lines of its output."""
    config = await project_of(context, arguments)
    if not config.test_script:
        raise Failure("bad-config", f"{config.name} has no testScript.", "Add one to its entry.")
    _check_root(config)
    output, code = _ScriptOutput(context), None
    with trio.move_on_after(TEST_TIMEOUT):
        code = await run_command(script_argv(config.test_script), config.root, output)
    tail = "\n".join(output.tail(whole_tail(arguments.tail, TEST_TAIL)))
    if code == 0:
        return Reply(f"exit 0\n{tail}", keep_end=True)
    what = f"script timed out after {TEST_TIMEOUT} s" if code is None else f"test suite failed: exit {code}"
    raise Failure("test-failed", f"{what}\n{tail[-4000:]}", "Fix the failures; a larger tail shows more.")
