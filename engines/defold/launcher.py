"""Builds a project with bob, and runs the engine on a copy of the build."""

import re
import shutil
import socket
import sys
from collections.abc import Mapping
from pathlib import Path, PurePath

import trio

from ...bridge.config import GameConfig
from ...bridge.launch import Launch
from ...bridge.logs import Output
from ...bridge.system.files import inside
from ...bridge.system.locks import locked
from ...bridge.system.process import run_command
from ...protocol.errors import Failure
from . import ini, outer, project, toolchain

BUILD_TIMEOUT = 30 * 60
MAX_ERRORS = 20
# `ERROR path:line message` or `ERROR: path:line: 'message'`, by bob's version. The line may be absent, and bob's
# progress may come first.
_BUILD_ERROR = re.compile(r"ERROR(:)? /?([^:\n]+?\.\w+|)(?::(-?\d+))?:? +(?(1)')(.*?)(?(1)'?)\r?$", re.MULTILINE)


def check(game: GameConfig) -> list[Failure]:
    """Blocks."""

    def client() -> None:
        hint = "Run `playbridge init` in the game's folder."
        if project.has_client(game.root):
            if project.outdated_files(game.root):
                raise Failure("no-client", f"{game.name} has the client of another version of playbridge.", hint)
        elif not project.own_bridge(game.root):
            raise Failure("no-client", f"{game.name} does not have playbridge's client.", hint)

    problems: list[Failure] = []
    for step in (
        client,
        lambda: toolchain.require_recent(toolchain.find_java(toolchain.find_editor())),
        toolchain.chosen_bob,
        lambda: game.executable and toolchain.program(game.executable, "`executable`"),
    ):
        try:
            step()
        except Failure as failure:
            problems.append(failure)
    return problems


def build_failure(output: Output) -> Failure:
    errors = [
        {"file": file or None, "line": int(line) if line and int(line) > 0 else None, "message": message}
        for _, file, line, message in dict.fromkeys(_BUILD_ERROR.findall(output.text()))
    ]
    if not errors:
        return toolchain.bob_failure(output, "build the game")
    first = errors[0]
    place = ":".join(str(part) for part in (first["file"], first["line"]) if part)
    more = f" (and {len(errors) - 1} more)" if errors[1:] else ""
    message = f"The build failed: {place}{': ' * bool(place)}{first['message']}{more}"
    hint = "Fix that and launch again."
    return Failure("build-failed", message, hint, errors=errors[:MAX_ERRORS], output=output.tail(20))


async def _build(launch: Launch, folder: Path, variant: str) -> str:
    """Build into `folder`, and give the version that did."""
    root, editor = launch.game.root, await trio.to_thread.run_sync(toolchain.find_editor)
    java = toolchain.find_java(editor)
    sha1 = await toolchain.choose_version(editor, java)
    bob = toolchain.chosen_bob() or await toolchain.fetch(sha1, "bob/bob.jar", launch.progress)
    await toolchain.require_supported(java, bob)
    launch.progress("building")
    argv = [java, "-jar", bob, "--root", root, "--variant", variant]
    # For macOS bob would otherwise build extensions for both kinds of processor.
    argv += ["--platform", toolchain.host_platform(), "--architectures", toolchain.host_platform()]
    argv += ["--output", (folder / "game").relative_to(root.resolve()), "--binary-output", folder / "engine"]
    # Resolving needs the network, and so happens only when the list of libraries has changed.
    settings = await trio.to_thread.run_sync(project.settings, root)
    libraries = "\n".join(value for key, value in settings.items() if key.startswith("project.dependencies"))
    resolved = folder / "libraries"
    is_resolved = (root / ".internal/lib").is_dir() and resolved.is_file() and resolved.read_text("utf-8") == libraries
    argv += ["resolve", "build"] if libraries and not is_resolved else ["build"]
    output = Output()
    try:
        with trio.move_on_after(BUILD_TIMEOUT) as patience:
            if await run_command(argv, root, output):
                raise build_failure(output)
    finally:
        launch.output.feed(output.text().encode())
    # Given no project, the engine would show its own start screen and never end.
    if patience.cancelled_caught or not (folder / "game/game.projectc").is_file():
        raise toolchain.bob_failure(output, "finish the build")
    resolved.write_text(libraries, "utf-8")
    return sha1


async def _copy_of_build(launch: Launch) -> tuple[Path, str]:
    """A build and its version. A running game keeps reading its files, so it gets a copy that no rebuild can touch."""
    variant = "headless" if launch.headless else "debug"
    folder = inside(launch.game.root, f"build/playbridge-{variant}")
    # Present only while the folder holds a whole build.
    stamp, copy = folder / "version", launch.scratch / "build"
    try:
        async with locked(
            inside(launch.game.root, "build/playbridge.lock"), lambda: launch.progress("waiting for another build")
        ):
            if launch.build or not stamp.is_file():
                stamp.unlink(missing_ok=True)
                stamp.write_text(await _build(launch, folder, variant), "ascii")
            await trio.to_thread.run_sync(shutil.copytree, folder, copy)
            return copy, stamp.read_text("ascii")
    except OSError as error:
        hint = "Check the permissions and free space of the project's build folder."
        raise Failure("cannot-write", f"Cannot prepare the build: {error}.", hint) from None


async def _engine(launch: Launch, build: Path, sha1: str) -> str | Path:
    if launch.game.executable:
        return toolchain.program(launch.game.executable, "`executable`")
    # bob makes an engine only for a project with native extensions, which the stock one lacks.
    custom = build / "engine" / toolchain.host_platform().replace("-macos", "-osx") / f"dmengine{toolchain.EXE}"
    if custom.is_file():
        custom.chmod(0o755)
        return custom
    name = f"engine/{toolchain.host_platform()}/dmengine{'_headless' * launch.headless}{toolchain.EXE}"
    return await toolchain.fetch(sha1, name, launch.progress)


def _closed_port() -> socket.socket:
    """Takes a port without listening on it, so that it refuses everyone.

    A debug engine offers its service, log and profiler to the whole network, and the service runs any Lua that it is
    sent. No setting turns them off, but the engine does without those whose port is taken.
    """
    holder = socket.socket()
    if sys.platform == "win32":
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    holder.bind(("0.0.0.0", 0))
    return holder


def arguments(compiled: PurePath, overrides: Mapping[str, object]) -> list[str]:
    """The engine reads the project's folder as a URI, and so would take a Windows drive for its scheme."""
    overrides = {**overrides, "resource.uri": f"file:{compiled.parent.as_posix()}"}
    return [*(f"--config={key}={value}" for key, value in overrides.items()), str(compiled)]


def _overrides(launch: Launch, compiled: Path, closed_port: int) -> dict[str, object]:
    """Blocks."""
    overrides: dict[str, object] = {
        # A minimised window would stop the game, and the client with it.
        "engine.run_while_iconified": 1,
        "profiler.port": closed_port,
        "profiler.remotery_port": closed_port,
        # These caches are among the player's own files.
        "network.http_cache_enabled": 0,
        "resource.http_cache": 0,
        # The client reads the engine's errors from this log. The switch has had two names.
        "project.write_log": 1,
        "project.write_log_file": 1,
        "project.log_dir": launch.scratch.as_posix(),
        "project.minimum_log_level": 1,
    }
    if project.has_client(launch.game.root):
        overrides |= outer.write(compiled.parent, ini.read(compiled.read_text("utf-8", "replace")))
    return overrides


async def run(launch: Launch) -> None:
    if problems := await trio.to_thread.run_sync(check, launch.game):
        raise problems[0]
    build, sha1 = await _copy_of_build(launch)
    engine, compiled = await _engine(launch, build, sha1), build / "game/game.projectc"
    with _closed_port() as holder:
        port = holder.getsockname()[1]
        overrides = await trio.to_thread.run_sync(_overrides, launch, compiled, port)
        env = {
            "DM_SAVE_HOME": launch.settings["PLAYBRIDGE_SAVES"],
            "DM_SERVICE_PORT": str(port),
            "DM_LOG_PORT": str(port),
            "PLAYBRIDGE_ALLOW_COMMANDS": str(int(launch.game.allow_commands)),
            # In this form Windows takes it too.
            "TZ": "UTC0",
        }
        launch.progress("starting")
        await launch.run_game([engine, *arguments(compiled, overrides)], env)
