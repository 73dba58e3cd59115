"""`get_project_path`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import mcp_types as types
import trio
from mcp import MCPError
from msgspec import Meta

from ...bridge.system.files import inside
from ...protocol.codec import encode
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from .app import app_of, parse_result
from .forward import PATIENCE, Arguments, Name
from .link.folder import LOCK, METADATA
from .maps import map_folder
from .options import absolute
from .search import GUARDED, SECONDS, Described, FolderSearch

toolset = Toolset(patience=PATIENCE)

ROOTS_TIMEOUT = 2.0
_REMEMBERED = "remembered by the app"


class ProjectPathArguments(Arguments):
    path: Annotated[Name, Meta(description="Test this folder, in place of a search")] | None = None


def folder_of(uri: str) -> str:
    """VS Code writes a drive as `c%3A`, in which `url2pathname` does not see one."""
    return re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(urlsplit(uri).path))


async def _client_roots(context: Context) -> list[str]:
    session = context.request and context.request.session
    if session and session.client_capabilities and session.client_capabilities.roots is not None:
        # The stateless protocol has no way to ask, and says so with an `MCPError`.
        with trio.move_on_after(ROOTS_TIMEOUT), suppress(MCPError, ValueError):
            listed = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            return [folder_of(str(root.uri)) for root in listed.roots]
    return []


def _places(context: Context, roots: list[str]) -> list[tuple[Path, str]]:
    project, options, home = context.project, app_of(context).options, Path.home().resolve()
    places = [(absolute(project, root), "the agent's workspace") for root in roots]
    # Some clients start their servers in `/` or at home, which is nobody's choice to have it all searched.
    started = ((project.folder, "the project folder"), (Path.cwd(), "the working directory"))
    places += [(folder, how) for folder, how in started if not home.is_relative_to(folder)]
    places += [(absolute(project, folder), "the configured folders") for folder in options.folders]
    return places + [(home / name, "the home folder") for name in ("", *GUARDED) if options.search_home]


def _locate(context: Context, wanted: Described, given: str | None, roots: list[str]) -> dict[str, Any]:
    if given:
        if wanted.is_in(folder := map_folder(context, given)):
            return _found(wanted, [folder], "the path given")
        return _missing(wanted, f"{folder} does not have the open map's {METADATA}.")
    if hinted := [hint for hint in map(Path, wanted.hints) if hint.is_absolute() and wanted.is_in(hint)]:
        return _found(wanted, hinted[:1], _REMEMBERED)
    search = FolderSearch(wanted)
    for place, how in _places(context, roots):
        if folders := search.within(place):
            return _found(wanted, folders, how)
    ending = f" in {SECONDS:g} s, when the search stopped." if search.expired else "."
    why = f"No folder of that name with the open map's {METADATA} was found{ending}"
    return _missing(wanted, why) | {"searched": list(map(str, search.searched))}


def _missing(wanted: Described, why: str) -> dict[str, Any]:
    ask = "Ask the user for the folder's full path, and call get_project_path with it as `path`."
    return {"path": None, "folder_name": wanted.name, "why": why, "ask_user": ask}


def _found(wanted: Described, folders: list[Path], how: str) -> dict[str, Any]:
    folder, *others = folders

    def place_of(file: str | None) -> str | None:
        with suppress(Failure):  # a map from elsewhere must not lead the agent to edit a file outside it
            return file and str(inside(folder, file))
        return None

    return {
        "path": str(folder),
        "found_by": how,
        **({"other_copies": list(map(str, others))} if others else {}),
        "title": wanted.title,
        "metadata": str(folder / METADATA),
        "edit_lock": str(folder / LOCK),
        "layer_files": [{"id": each.id, "type": each.type, "file": place_of(each.file)} for each in wanted.layers],
        "unsaved_in_app": wanted.unsaved,
        "autosave": wanted.autosave,
        **({"edit_lock_present": True} if wanted.edit_lock else {}),
        "editing_files": f"Create {LOCK}, replace whole files by rename, then remove it. See gwp://project-format.",
    }


@toolset.tool("reads", "long")
async def get_project_path(context: Context, arguments: ProjectPathArguments) -> dict[str, Any]:
    """Find the open map's folder and layer files on disk, for use with other tools. path is null if it is not found."""
    app = app_of(context)
    wanted = parse_result(encode((await app.call(context, "_project_folder", {})).data), Described, context.tool)
    roots = [] if arguments.path else await _client_roots(context)
    reply = await trio.to_thread.run_sync(_locate, context, wanted, arguments.path, roots, abandon_on_cancel=True)
    if reply["path"] and reply["found_by"] != _REMEMBERED:
        # It only spares the next search, so the reply does not wait long for it.
        with trio.move_on_after(ROOTS_TIMEOUT), suppress(Failure):
            await app.call(context, "_set_project_path", {"path": reply["path"]})
    return reply
