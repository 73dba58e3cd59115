"""The tools that list, explain, search and run the project's commands."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import trio
from msgspec import Meta, Struct

from ...bridge.config import TOML
from ...bridge.system.files import inside
from ...bridge.system.process import run_command, script_argv
from ...protocol.codec import dumps, encode
from ...protocol.errors import Failure, excerpt
from ..server.definition import Context, Toolset
from ..server.paging import PageArguments, page
from ..server.reply import MAX_REPLY, Rendered, shrink
from .capture import Capture
from .catalog import Command, Seconds, read_catalog, scanned_files
from .index import Index, report
from .knowledge import Words, advice_for
from .layout import child_environment, layout_of
from .library import consult

toolset = Toolset()

MAX_RUNNING = 4
# Windows hands a batch file's arguments to its shell, whatever the caller asks for.
_BATCH_SYNTAX = frozenset('"%!^&|<>()\r\n')


class CatalogArguments(PageArguments):
    group: str | None = None


class HelpArguments(Struct):
    name: str


class RunArguments(HelpArguments):
    args: Annotated[list[str], Meta(max_length=1000, description="One string for each argument; no shell")] = []
    timeout_seconds: Annotated[Seconds, Meta(description="Default: the command's own, else 120")] | None = None
    max_output_bytes: (
        Annotated[int, Meta(ge=4096, le=1_000_000, description="For each stream. Default: what fits a short reply")]
        | None
    ) = None


class FindArguments(PageArguments):
    word: Words


async def start(context: Context, task_status: trio.TaskStatus[None]) -> None:
    trusted = context.memory["toolkit.trusted"] = set[Path]()
    context.memory["toolkit.running"] = trio.CapacityLimiter(MAX_RUNNING)
    with suppress(Failure):  # each call reports it
        trusted.update(await trio.to_thread.run_sync(lambda: scanned_files(layout_of(context.project))))
    task_status.started()


async def _catalog(context: Context) -> Index[Command]:
    return await trio.to_thread.run_sync(
        lambda: read_catalog(layout_of(context.project), context.memory["toolkit.trusted"])
    )


@toolset.tool("reads")
async def find(context: Context, arguments: FindArguments) -> dict[str, Any]:
    """Find the lines of the project's skills and commands' help that hold a word or phrase, in any case."""
    commands, skills = await _catalog(context), await consult(context, lambda library: library.skills())
    word = arguments.word.strip().casefold()
    sources = [
        *(("skill", skill, f"{skill.name}: {skill.description}\n{skill.body.text}") for skill in skills.items),
        *(
            ("tool", each, f"{each.name}: {each.doc}\n{each.how.summary * (each.how.summary != each.doc)}")
            for each in commands.items
        ),
    ]
    rows = [
        {"kind": kind, "name": item.name, "where": item.path, "line": excerpt(line.strip()[max(0, at - 150) :], 300)}
        for kind, item, text in sources
        for line in text.split("\n")
        if (at := line.strip().casefold().find(word)) >= 0
    ]
    return page("matches", rows, arguments, **report([*skills.problems(), *commands.problems()]))


@toolset.tool("reads")
async def gameframe_tool_catalog(context: Context, arguments: CatalogArguments) -> dict[str, Any]:
    """List the project's commands, such as its build and tests, and whether each can be run."""
    commands = await _catalog(context)
    rows = [command.row() for command in commands.items if arguments.group in (None, command.how.group)]
    hint = {} if commands.items else {"next": f"Declare commands in {TOML}, as [commands.NAME] with argv = [...]."}
    return page("tools", rows, arguments, **report(commands.problems()), **hint)


@toolset.tool("reads")
async def gameframe_tool_help(context: Context, arguments: HelpArguments) -> dict[str, Any]:
    """Read a command's help."""
    command = (await _catalog(context)).pick(arguments.name)
    limits = {"extra_args": command.how.extra_args, "timeout_seconds": command.how.timeout_seconds}
    return command.row() | ({"refused": command.refusal} if command.refusal else limits) | {"doc": command.doc}


def command_line(command: Command, args: list[str], cwd: Path) -> list[str]:
    if command.refusal:
        raise Failure("not-runnable", f"{command.name} cannot be run: {command.refusal}.", "Read its help instead.")
    if args and not command.how.extra_args:
        table = f"commands.{command.name}" if command.project else "toolkit.scan"
        hint = f"Run it without args, or ask the user for extra_args = true under [{table}] in {TOML}."
        raise Failure("no-extra-args", f"{command.name} takes no arguments.", hint)
    program, *rest = command.how.argv
    if Path(program).name != program:
        program, *script = script_argv(file) if (file := cwd / program).is_file() else [str(file)]
        rest = [*script, *rest]
    elif sys.platform == "win32":  # which otherwise finds only .exe files
        program = shutil.which(program) or program
    if program.lower().endswith((".bat", ".cmd")) and not _BATCH_SYNTAX.isdisjoint("".join(args)):
        message = f"{command.name} is a batch file, so Windows would read these arguments as shell syntax."
        raise Failure("bad-argument", message, 'Leave out line breaks and "%!^&|<>().')
    return [program, *rest, *args]


def _with_output(context: Context, result: dict[str, Any], streams: dict[str, Capture], most: int | None) -> str:
    """The reply. Output is cut in its middle, since its end matters most, and is kept for reading in parts."""
    kept, cap = "", most or MAX_REPLY
    while True:
        reply = result | {name: stream.text(cap) for name, stream in streams.items()}
        reply |= {f"{name}_truncated": stream.size > cap for name, stream in streams.items()}
        if cut := [name for name, stream in streams.items() if stream.size > cap]:
            kept = kept or context.jobs.keep({name: stream.text() for name, stream in streams.items()})
            reply["$cut"] = f'Read the middle with game_status {{"job":"{kept}","part":"{cut[0]}[{cap // 2}:]"}}.'
        if most or cap < 400 or len(encode(reply)) <= MAX_REPLY:
            return dumps(reply)
        cap = cap * 7 // 8


@toolset.tool("runs", "long")
async def gameframe_run_tool(context: Context, arguments: RunArguments) -> Rendered:
    """Run a command from gameframe_tool_catalog. It and all that it starts end by the timeout, or when you cancel."""
    project, running = context.project, context.memory["toolkit.running"]
    command = (await _catalog(context)).pick(arguments.name)
    cwd = inside(project.folder, command.how.cwd)
    argv = await trio.to_thread.run_sync(command_line, command, arguments.args, cwd)
    env = await trio.to_thread.run_sync(child_environment, project, command.how.env)
    if not running.available_tokens:
        raise Failure("busy", f"{MAX_RUNNING} commands are running, which is the limit.", "Wait for one to end.")
    out, errors = Capture(context.progress), Capture(context.progress)
    seconds, code, started = arguments.timeout_seconds or command.how.timeout_seconds, None, trio.current_time()
    async with running:
        with trio.move_on_after(seconds):
            code = await run_command(argv, cwd, out, errors=errors, env=env, inherit_env=False)
    result: dict[str, Any] = {
        "tool": command.name,
        "tool_path": command.path,
        "arguments": arguments.args if len(encode(arguments.args)) < 1500 else shrink(arguments.args, 1500),
        "working_directory": str(cwd),
        "status": "timed_out" if code is None else "completed",
        "exit_code": code,
        "duration_seconds": round(trio.current_time() - started, 2),
    } | ({"environment_note": command.note} if command.note else {})
    failure = None
    if code is None:
        failure = Failure("timeout", f"{command.name} was ended after {seconds} s.", "Allow more timeout_seconds.")
    elif code:
        failure = Failure("command-failed", f"{command.name} exited with {code}.", "Read its output.")
    if failure:
        # Matched against far more of the output than the reply shows.
        result = {"error": failure.to_json()} | await advice_for(context, f"{errors.text()}\n{out.text()}") | result
    text = _with_output(context, result, {"stdout": out, "stderr": errors}, arguments.max_output_bytes)
    return Rendered(text, error=failure and failure.code)
