"""GameMaker project files, from 2.2 on. The format is told by shape, since the IDE version in a file can mislead."""

import json
import re
from collections import Counter
from pathlib import PureWindowsPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
lazy import rapidjson

from ...bridge.system.files import broken, nested_too_deeply, text_of
from ...protocol.codec import is_object, too_deep
from ...protocol.errors import Failure
from ..server.definition import Context, Toolset
from .documents import Document, find
from .live import RATE
from .worker import run_apart

toolset = Toolset(RATE)

# What 2.2 lists beside the assets: the IDE's folders, platform settings and included files.
_NOT_ASSETS = frozenset({"views", "options", "datafiles_yy", "datafiles"})

Text = Annotated[str, Meta(min_length=1)]


class InspectArguments(Struct, rename="camel"):
    yyp_path: Annotated[
        str, Meta(pattern=r"\.[yY][yY][pP]$", max_length=512, description="A .yyp file within the asset folder")
    ]


class _Reference(Struct):
    name: str
    path: Text


class _Resource(Struct):
    id: _Reference


class _Project(Struct):
    resources: list[_Resource]
    title: str = field(default="", name="%Name")
    name: str = ""


class _OldReference(Struct, rename="camel"):
    resource_path: Text


class _OldResource(Struct, rename="pascal"):
    value: _OldReference


class _OldProject(Struct):
    resources: list[_OldResource]


def _parse(file: Document) -> Any:

    text = text_of(file.read(), file.name)
    try:
        value = rapidjson.loads(text, parse_mode=rapidjson.PM_TRAILING_COMMAS)
        if too_deep(value):
            raise RecursionError
    except RecursionError:
        raise nested_too_deeply(file.name) from None
    except ValueError as error:
        if found := re.fullmatch(r"Parse error at offset (\d+): (.*?)\.?", str(error)):
            before = text.encode()[: int(found[1])].decode(errors="ignore")  # the offset counts bytes
            raise broken(file.name, json.JSONDecodeError(found[2], text, len(before))) from None
        raise broken(file.name, error) from None
    return value


def _is_old(project: Any) -> bool:
    match project:
        case {"resources": [{"Value": _}, *_]}:
            return True
        case _:
            return is_object(project) and "modelName" in project


def _inspect(file: Document) -> dict[str, Any]:
    parsed = _parse(file)
    try:
        project = msgspec.convert(parsed, _OldProject if _is_old(parsed) else _Project)
    except msgspec.ValidationError as error:
        message = f"{file.name} is not a GameMaker project: {error}."
        raise Failure("bad-file", message, "Name the .yyp file that GameMaker opens.") from None
    stem = PureWindowsPath(file.name).stem
    if isinstance(project, _Project):
        name = project.title or project.name or stem
        assets = [(_kind(each.id.path), each.id.name) for each in project.resources]
    else:
        name, paths = stem, [each.value.resource_path for each in project.resources]
        assets = [(_kind(path), PureWindowsPath(path).stem) for path in paths if _kind(path) not in _NOT_ASSETS]

    def names(wanted: str) -> list[str]:
        return sorted((name for kind, name in assets if kind == wanted), key=lambda name: name.encode("utf-16-be"))

    result = {
        "projectName": name,
        "yypPath": file.name,
        "totalResources": len(project.resources),
        "assetCounts": dict(sorted(Counter(kind for kind, _ in assets).items())),
        "objectNames": names("objects"),
        "scriptNames": names("scripts"),
    }
    if isinstance(project, _OldProject):
        kinds = Counter(_kind(each.value.resource_path) for each in project.resources)
        result["otherCounts"] = {kind: kinds[kind] for kind in sorted(_NOT_ASSETS & kinds.keys())}
    return result


def _kind(path: str) -> str:
    return path.replace("\\", "/").partition("/")[0]


@toolset.tool("reads", flat_errors=True)
async def gms2_inspect_project(context: Context, arguments: InspectArguments) -> dict[str, Any]:
    """Count a GameMaker project's assets by kind, and name its objects and scripts."""
    file = await find(context, "ASSET_BASE_DIR", arguments.yyp_path)
    return await run_apart(file.size, _inspect, file)
