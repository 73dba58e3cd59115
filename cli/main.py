"""The command line. Each command is a module here with `configure(parser)` and `run(options)`, imported on demand."""

import argparse
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from ..protocol.errors import Failure
from ..protocol.messages import RELEASE

COMMANDS = {
    "serve": "run the MCP server (the default)",
    "demo": "watch an agent's whole story on the fake games, with no engine",
    "init": "install the client into the game in this folder",
    "setup": "print the config for an MCP client",
    "doctor": "check config, engines, ports and games",
    "call": "call one tool from the shell",
    "test": "replay playtests",
    "explore": "play unaided and look for bugs",
    "report": "write an HTML page for a playtest",
    "providers": "list, enable or disable the project's other MCP servers",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version")):
        argv.insert(0, "serve")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.basicConfig(format="playbridge: %(message)s")
    parser = argparse.ArgumentParser(prog="playbridge", description="Lets AI agents play, inspect and debug games.")
    parser.add_argument("--version", action="version", version=RELEASE)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    # Imports make no garbage, and collecting during them is a fifth of the start-up time.
    gc.disable()
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary.capitalize() + ".", conflict_handler="resolve"
        )
        if name == argv[0]:
            module = importlib.import_module(f"{__package__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    gc.freeze()
    gc.enable()
    options = parser.parse_args(argv)
    try:
        code = options.run(options)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Failure as failure:
        print(f"playbridge: {failure}", *failure.details.get("output", ()), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
