"""Save slots. A file counts as a save only if its contents are one."""

import re
import time
from pathlib import Path
from typing import Annotated, Any

import msgspec
import trio
from msgspec import Meta, Raw, Struct

from ...bridge.system.files import check_writable, inside, sync_folder, write_atomic
from ...protocol.codec import decode, encode, is_object
from ...protocol.errors import Failure
from ...protocol.snapshot import is_partial
from ..server.definition import Context, Toolset
from ..server.reply import Rendered
from .documents import MAX_FILE, Document, Relative, find, part, plain_number, root_of, size_of, whole
from .live import RATE
from .worker import run_apart

toolset = Toolset(RATE)

_NAME = "[A-Za-z0-9_-]{1,64}"
# Opening a file takes about as long as parsing this many bytes.
_COST_OF_OPENING = 2000

Slot = Annotated[
    str, Meta(pattern=rf"^(.+/)?{_NAME}\Z", max_length=600, extra_json_schema={"pattern": r"^(.+/)?[\w-]{1,64}$"})
]
Seconds = Annotated[float, Meta(ge=0)]


class EarlySave(Struct):
    id: str
    scene: str
    data: dict[str, Any]
    timestamp: float
    playtime: Seconds


class _Component(Struct):
    version: float
    data: Any


class _Entity(Struct):
    components: dict[str, _Component]


class LaterSave(Struct, rename="camel"):
    format_version: Annotated[int, Meta(ge=1)]
    entities: list[_Entity]


_LATER_KEYS = {"formatVersion", "entities", "meta", "room", "globals", "variables", "relations", "rooms", "carried"}


class SlotArguments(Struct):
    slot: Slot


class ReadArguments(SlotArguments):
    path: Annotated[str, Meta(description="One part, such as data.items[0:50]")] | None = None


class WriteArguments(SlotArguments):
    scene: Annotated[str, Meta(min_length=1)]
    data: dict[str, Any]
    timestamp: Annotated[float, Meta(description="Epoch ms; default now")] | None = None
    playtime: Seconds = 0


class ListArguments(Struct):
    subdir: Relative = ""


def _is_later(save: Any) -> bool:
    return is_object(save) and "formatVersion" in save and "scene" not in save


def _load(file: Document) -> dict[str, Any]:
    save = file.parse()
    try:
        found = msgspec.convert(save, LaterSave if _is_later(save) else EarlySave)
        # With no component to go by, an empty scene or level file would have the same shape.
        bare = isinstance(found, LaterSave) and not any(entity.components for entity in found.entities)
        if bare and (unknown := save.keys() - _LATER_KEYS):
            raise msgspec.ValidationError(f"Object contains unknown field `{min(unknown)}`")
    except msgspec.ValidationError as error:
        hint = "Choose another slot; the file was left as it is."
        raise Failure("not-a-save", f"{file.name} is not a save.", hint, detail=str(error)) from None
    return save


def _load_if_any(file: Document) -> dict[str, Any] | None:
    try:
        return _load(file)
    except Failure as failure:
        if failure.code != "not-found":
            raise
        return None


def _read(file: Document, path: str | None) -> Rendered:
    if (save := _load_if_any(file)) is None:
        raise Failure("not-found", f"There is no save {file.name}.", "See save_list.")
    return part(save, path) if path else whole(save, "Read it in parts with `path`, such as data.items[0:50].")


def _exists(file: Document) -> bool:
    return _load_if_any(file) is not None


def _extra_keys(file: Document) -> dict[str, bytes]:
    """The JSON of a slot's top-level keys that `save_write` has no argument for."""
    save = _load_if_any(file) or {}
    if _is_later(save):
        message = f"{file.name} is in the engine's later format, which save_write does not write."
        raise Failure("other-format", message, "Choose another slot, or remove this one with save_delete first.")
    return {key: encode(value) for key, value in save.items() if key not in EarlySave.__struct_fields__}


def _write(root: Path, file: Document, save: dict[str, Any]) -> None:
    if file.path.parent != root.resolve() and not file.path.parent.is_dir():
        raise Failure("not-found", f"The folder of {file.name} does not exist.", "Create it, or leave it out.")
    data = msgspec.json.format(encode(save))
    if len(data) > MAX_FILE:
        raise Failure("too-large", f"The save has {len(data):,} bytes; the limit is {MAX_FILE:,}.", "Split it.")
    write_atomic(file.path, data)


def _remove(root: Path, name: str) -> None:
    # A slot that is a link goes, and the save that it points to stays.
    entry = inside(root, Path(name).parent) / Path(name).name
    try:
        check_writable(entry)
        entry.unlink()
    except FileNotFoundError:
        pass
    except OSError as error:
        raise Failure("cannot-write", f"Cannot delete {name}: {error.strerror}.", "Check its permissions.") from None
    sync_folder(entry.parent)


def _candidates(root: Path, subdir: str) -> tuple[Path, list[str], int]:
    """A folder, its JSON files as paths from the root, and the cost of reading them."""
    folder, real_root = inside(root, subdir), root.resolve()
    try:
        found = [path for path in folder.iterdir() if path.suffix == ".json" and path.is_file()]
    except OSError as error:
        # The root is made by the first write.
        if isinstance(error, FileNotFoundError) and folder == real_root:
            return folder, [], 0
        code = "not-found" if isinstance(error, FileNotFoundError) else "bad-file"
        message = f"Cannot list {subdir or 'the save folder'}: {error.strerror}."
        raise Failure(code, message, "Check `subdir` and SAVE_BASE_DIR.") from None
    cost = sum(size_of(path) + _COST_OF_OPENING for path in found)
    return folder, [path.relative_to(real_root).as_posix() for path in found], cost


def _survey(root: Path, names: list[str]) -> dict[str, Any]:
    slots: list[str] = []
    unreadable: list[str] = []
    for name in sorted(names):
        try:
            _load(Document.within(root, name))
            if not re.fullmatch(_NAME, Path(name).stem):
                raise Failure("bad-file", f"{name} needs a name of up to 64 ASCII letters, digits, _ and -.")
            slots.append(name.removesuffix(".json"))
        except Failure as failure:
            if failure.code not in ("not-a-save", "not-found"):
                # A file's name need not be valid Unicode.
                unreadable.append(failure.message.encode(errors="replace").decode())
    return {"slots": sorted(slots)} | ({"unreadable": unreadable} if unreadable else {})


async def _slot(context: Context, arguments: SlotArguments) -> Document:
    return await find(context, "SAVE_BASE_DIR", f"{arguments.slot}.json")


@toolset.tool("reads", flat_errors=True)
async def save_read(context: Context, arguments: ReadArguments) -> Rendered:
    """Read a save slot, whole or by path."""
    file = await _slot(context, arguments)
    return await run_apart(file.size, _read, file, arguments.path)


@toolset.tool("destroys", flat_errors=True)
async def save_write(context: Context, arguments: WriteArguments) -> dict[str, Any]:
    """Create or replace a save slot. data replaces all of the old data."""
    data = encode(arguments.data)
    if is_partial(Raw(data)):
        message = "data holds $more or $rest, which mark what an outline left out."
        raise Failure("bad-argument", message, "Read those parts with save_read's `path`, and send the whole.")
    # The encoder would quietly write NaN and the infinities as null.
    if b"null" in data and decode(data) != arguments.data:
        raise Failure("bad-argument", "data holds a number that is not finite.", "Replace it.")
    file = await _slot(context, arguments)
    extra = await run_apart(file.size, _extra_keys, file)
    timestamp = time.time_ns() // 1_000_000 if arguments.timestamp is None else plain_number(arguments.timestamp)
    new = EarlySave(Path(file.name).stem, arguments.scene, arguments.data, timestamp, plain_number(arguments.playtime))
    save = msgspec.structs.asdict(new) | {key: Raw(value) for key, value in (extra | {"data": data}).items()}
    await trio.to_thread.run_sync(_write, root_of(context, "SAVE_BASE_DIR"), file, save)
    return {"slot": arguments.slot, "written": True} | ({"kept": list(extra)} if extra else {})


@toolset.tool("destroys", flat_errors=True)
async def save_delete(context: Context, arguments: SlotArguments) -> dict[str, Any]:
    """Delete a save slot."""
    file = await _slot(context, arguments)
    if not await run_apart(file.size, _exists, file):
        return {"slot": arguments.slot, "deleted": True, "existed": False}
    await trio.to_thread.run_sync(_remove, root_of(context, "SAVE_BASE_DIR"), file.name)
    return {"slot": arguments.slot, "deleted": True}


@toolset.tool("reads", "long", flat_errors=True)
async def save_list(context: Context, arguments: ListArguments) -> dict[str, Any]:
    """List the save slots in the save folder, or in one subfolder."""
    root = root_of(context, "SAVE_BASE_DIR")
    folder, names, cost = await trio.to_thread.run_sync(_candidates, root, arguments.subdir)
    return await run_apart(cost, _survey, root, names) | {"dir": str(folder)}
