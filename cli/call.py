"""`playbridge call`. It imports nothing of MCP, which would triple its time."""

import argparse
import math
import mimetypes
import os
import sys
import tempfile
from base64 import b64decode
from pathlib import Path
from typing import Any

import msgspec
import trio

from ..bridge.sharing.claims import user_home
from ..bridge.sharing.relay import Owner
from ..bridge.system.files import parse_json
from ..bridge.system.tasks import nursery_without_groups
from ..playtest.session.project import Project
from ..protocol.codec import MAX_MESSAGE, dumps, is_object
from ..protocol.errors import Failure
from ..tools.server.reference import describe
from ..tools.server.shell import FAREWELL, ShellCall, ShellReply, answer, server_claim
from ..tools.toolsets import find_tool, open_hub
from . import background
from .options import add_project, add_toolsets
lazy from .providers import call_provider


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-h", "--help", action="store_true", help="show this; or with TOOL, its arguments")
    parser.set_defaults(usage=parser.format_help)
    parser.add_argument("tool", nargs="?", metavar="TOOL", help="with none, list the tools")
    parser.add_argument("arguments", nargs="?", default="{}", metavar="JSON", help="an object, or - to read stdin")
    add_project(parser)
    add_toolsets(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where pictures go (default: the temporary folder)")
    parser.add_argument("--provider", metavar="NAME", help="call one of the project's other MCP servers instead")


def _arguments(text: str) -> dict[str, Any]:
    hint = """Pass one object, as in '{"steps":[{"wait":1}]}', or - to read it from stdin."""
    data = sys.stdin.buffer.read(MAX_MESSAGE + 1) if text == "-" else os.fsencode(text)
    if len(data) > MAX_MESSAGE:
        raise Failure("too-large", f"The arguments have over {MAX_MESSAGE:,} bytes.", "Send them in parts.")
    try:
        arguments = parse_json(data, "The JSON")
        msgspec.json.encode(arguments)
    except Failure as failure:
        raise Failure("bad-argument", failure.message, hint) from None
    except UnicodeEncodeError:
        raise Failure("bad-argument", "The JSON holds half of a surrogate pair.", "Correct its \\u escapes.") from None
    if not is_object(arguments):
        raise Failure("bad-argument", "The JSON is not an object.", hint)
    return arguments


async def _ask(server: Owner, call: ShellCall) -> ShellReply:
    async with nursery_without_groups() as nursery:
        nursery.start_soon(server.listen, FAREWELL)
        try:
            return msgspec.json.decode(await server.ask(b"call", call, math.inf), type=ShellReply)
        finally:
            server.hang_up()


async def _ask_servers(project: Project, call: ShellCall) -> ShellReply | None:
    """The answer of a running server of the project's, if there is one that has the tool."""
    for in_background in (False, True):
        if server := await server_claim(user_home(), project.folder, background=in_background).visit():
            try:
                return await _ask(server, call)
            except Failure as failure:
                if failure.code != "unknown-tool":
                    raise
    return None


async def _call(project: Project, call: ShellCall, toolsets: list[str] | None) -> ShellReply:
    if (call.tool or toolsets is None) and (answered := await _ask_servers(project, call)):
        return answered
    async with open_hub(project, toolsets, guest=True) as hub:
        answered = await answer(hub, call)
    if answered.code == "needs-server":
        return await _ask(await background.start(project.folder, toolsets), call)
    return answered


def _picture_folder(folder: Path | None) -> Path | None:
    """Made before the call, since afterwards a failure would hide what the call has done."""
    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise Failure("cannot-write", f"Cannot write in {folder}: {error.strerror}.", "Correct --out.") from None
    return folder


def _show(answered: ShellReply, folder: Path | None) -> None:
    for block in answered.blocks:
        if block["type"] == "text":
            print(block["text"])
        elif block["type"] == "image":
            descriptor, path = tempfile.mkstemp(mimetypes.guess_extension(block["mimeType"]), "playbridge-", folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(b64decode(block["data"]))
            print(f"picture: {path}", file=sys.stderr)
        else:
            print(dumps(block))


def run(options: argparse.Namespace) -> int:
    if options.help:
        print(describe(find_tool(options.tool)) if options.tool and not options.provider else options.usage())
        return 0
    project, arguments = Project(options.project), _arguments(options.arguments)
    folder = _picture_folder(options.out)
    if options.provider:
        answered = call_provider(project, options.provider, options.tool, arguments)
    else:
        answered = trio.run(_call, project, ShellCall(options.tool, arguments), options.toolsets)
    _show(answered, folder)
    return int(answered.failed)
