"""Opening and creating a map by its path, which a page cannot do alone."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit
lazy import webbrowser

import msgspec
import trio
from msgspec import Meta, Struct

from ...bridge.system.files import inside, parse_json, read_bytes
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.codec import MAX_MESSAGE
from ...protocol.errors import Failure, excerpt
from ..server.definition import Context, Toolset
from ..server.reply import Reply
from .app import App, app_of
from .forward import PATIENCE, Change, Name, Size
from .link.folder import LAYERS, METADATA
from .link.queries import Grant
from .options import absolute
from .regions import Point

toolset = Toolset(patience=PATIENCE)

BROWSER_WAIT = 90.0


class OpenMap(Change, kw_only=True):
    path: Annotated[Name, Meta(description="The map's folder")]
    browser: Annotated[bool, Meta(description="Open the app if no tab is connected; true by default")] | None = None


class CreateMap(OpenMap, kw_only=True):
    title: str | None = None
    unit: Literal["m", "cm", "ft", "in", "px", "u"] | None = None
    width: Size | None = None
    height: Size | None = None
    cell: Annotated[Size, Meta(description="A cell's size; a side has 16 to 2048 cells")] | None = None
    center: Point | None = None
    layers: Literal["basic", "notes", "same", "none"] | None = None


class _Layer(Struct):
    file: str | None = None


class _Metadata(Struct):
    layers: list[_Layer]


def map_folder(context: Context, path: str) -> Path:
    """The real folder that a path means, which may name its `metadata.json`. Blocks."""
    return absolute(context.project, str(Path(path).parent) if Path(path).name.lower() == METADATA else path)


def _root(context: Context, path: str) -> Path:
    root, roots = map_folder(context, path), app_of(context).options.roots
    if roots is not None and not any(root.is_relative_to(absolute(context.project, each)) for each in roots):
        hint = f"[painter] roots allows only: {', '.join(roots) or 'nothing'}."
        raise Failure("outside-root", f"{root} is not a place for maps.", hint, sent="never")
    return root


def _may_be_layer(root: Path, name: str) -> bool:
    """A page writes the metadata, and must not gain a project's settings by naming them there."""
    if any(part.startswith(".") for part in Path(name).parts):
        return False
    try:
        return not name.lower().endswith(".json") or b'"items"' in read_bytes(inside(root, name), MAX_MESSAGE, name)
    except Failure as failure:
        return failure.code == "not-found"


def _existing(context: Context, path: str) -> Grant:
    file = (root := _root(context, path)) / METADATA
    try:
        metadata = msgspec.convert(parse_json(read_bytes(file, MAX_MESSAGE, str(file)), str(file)), _Metadata)
    except msgspec.ValidationError as error:
        message = f"{file} is not a painter map: {excerpt(str(error))}."
        raise Failure("bad-file", message, "Check the path, or fix the file.", sent="never") from None
    # Normalised, as the page's requests will be.
    named = {PurePosixPath(layer.file) for layer in metadata.layers if layer.file}
    elsewhere = sorted(str(each) for each in named if not each.is_relative_to(LAYERS))
    return Grant(str(root), tuple(each for each in elsewhere if _may_be_layer(root, each)))


def _new(context: Context, path: str) -> Grant:
    """The folder is made by the page's first write, so that a refusal leaves nothing behind."""
    root = _root(context, path)
    try:
        if (root / METADATA).exists():
            raise Failure("exists", f"{root} already has a {METADATA}.", "Use open_map, or another path.", sent="never")
        if any((root / LAYERS).iterdir()):
            message = f"{root / LAYERS} has files that a new map could overwrite."
            raise Failure("exists", message, "Choose another folder.", sent="never")
    except FileNotFoundError:
        pass
    except OSError as error:
        message = f"A map cannot be made in {root}: {error.strerror}."
        raise Failure("bad-path", message, "Choose another folder.", sent="never") from None
    return Grant(str(root), new=True)


async def _summon(context: Context, app: App, root: str, browser: bool) -> str | None:
    """See that a tab is connected. Returns the link, if that took opening one."""
    try:
        # A tab that is only reconnecting must not be replaced by a new one: it may hold unsaved work.
        await app.find(app.options.wait)
        return None
    except Failure as failure:
        if failure.code != "no-tab":
            raise
        page = urlsplit(str(failure.details.get("app_url", app.options.app_url)))
    link = page._replace(query=urlencode([*parse_qsl(page.query), ("mcp", app.options.port), ("map", root)])).geturl()

    def ask_user(why: str) -> Failure:
        hint = f"Ask the user to open the link and allow it local network access; then call {context.tool} again."
        return Failure("no-tab", f"No GameWorld Painter tab is connected, and {why}.", hint, sent="never", link=link)

    async def launch() -> None:

        # With some browsers this returns only when they close.
        if not await trio.to_thread.run_sync(webbrowser.open, link, abandon_on_cancel=True):
            raise ask_user("no browser could be started")

    if not (browser and app.options.browser):
        raise ask_user("opening a browser is turned off")
    context.progress("waiting for the app to open in the browser")
    async with nursery_without_groups() as nursery:
        nursery.start_soon(launch)
        try:
            await app.find(BROWSER_WAIT)
        except Failure as failure:
            late = f"the one opened in the browser did not connect in {BROWSER_WAIT:g} s"
            raise (ask_user(late) if failure.code == "no-tab" else failure) from None
        nursery.cancel_scope.cancel()
    return link


async def _open(context: Context, arguments: OpenMap, grant: Grant) -> Reply:
    app = app_of(context)
    link = await _summon(context, app, grant.root, arguments.browser is not False)
    given: dict[str, Any] = msgspec.to_builtins(arguments)
    args = {key: each for key, each in given.items() if key not in OpenMap.__struct_fields__}
    args |= {"root": grant.root, "name": Path(grant.root).name}
    result = await app.call(context, f"_{context.tool}", args, slow=True, grant=grant)
    return await (result.reply(opened_browser=link) if link else result.reply())


@toolset.tool("launches", "once")
async def open_map(context: Context, arguments: OpenMap) -> Reply:
    """Open the map in a folder. The app saves the one that it has open first."""
    return await _open(context, arguments, await trio.to_thread.run_sync(_existing, context, arguments.path))


@toolset.tool("launches", "once")
async def create_map(context: Context, arguments: CreateMap) -> Reply:
    """Create a map in a folder that has none, and open it. By default it is 256 m square and centred on [0,0], with
    the basic layers; "same" takes empty copies of the open map's."""
    return await _open(context, arguments, await trio.to_thread.run_sync(_new, context, arguments.path))
