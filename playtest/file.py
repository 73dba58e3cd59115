"""The playtest file. Whatever opens as version 1 today must open, and mean the same, in every later release."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ..bridge.config import convert
from ..bridge.system.files import parse_json, read_bytes, write_atomic
from ..protocol.codec import dumps, is_list, is_object
from ..protocol.conditions import parse_condition
from ..protocol.errors import Failure, excerpt, suggest
from ..protocol.steps import Step
from .checkpoints import Checkpoint, parse_fact
from .filenames import FOLDER, SUFFIX
from .session.driver import to_wire
from .session.games import MAX_SEED

VERSION = 1
MAX_FILE = 64 << 20
# Windows could not check such a file out.
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


class Playtest(Struct, kw_only=True):
    version: int = VERSION
    # For people. Replay does not read it.
    note: str = ""
    # May be absent while the project has one game.
    game: str | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    invariants: list[str] = []
    steps: list[Step]
    # Paths that are not compared with the recording, nor is anything inside them.
    ignore: list[str] = []
    # The recording: the state at launch, and what changed in each step that is not an `expect`.
    start: dict[str, Any] = {}
    checkpoints: list[Checkpoint] = []


def path_for(name: str) -> str:
    """Where the playtest of this name is kept, from the project's folder."""
    bare = name.removeprefix(f"{FOLDER}/").removesuffix(SUFFIX)
    if not re.fullmatch(r"\w[\w .-]*", bare) or _DEVICE.match(bare):
        hint = "Use letters, digits, spaces, dots and hyphens, as in first-boss."
        raise Failure("bad-argument", f"{excerpt(name, 80)!r} cannot name a playtest.", hint, sent="never")
    return f"{FOLDER}/{bare}{SUFFIX}"


def parse(data: bytes, name: str) -> Playtest:
    """A file's bytes as a playtest that is fit to run, or a failure that names the place and the cause."""
    raw = parse_json(data, name)
    if not is_object(raw) or "version" not in raw:
        hint = 'A playtest starts like {"version": 1, "steps": [{"press": "space"}]}.'
        raise Failure("bad-playtest", f"{name} is not a playtest: it has no version.", hint)
    if type(version := raw["version"]) is int and version > VERSION:
        message = f"{name} is a version {version} playtest, and this playbridge reads up to version {VERSION}."
        raise Failure("newer-playtest", message, "Update playbridge.")
    try:
        return _checked(raw)
    except Failure as failure:
        raise Failure("bad-playtest", f"{name}, {failure.clause}.", failure.hint) from None


def _checked(raw: dict[str, Any]) -> Playtest:
    if raw["version"] != VERSION:
        raise Failure("bad-playtest", f"version: {excerpt(dumps(raw['version']))} is no version", 'Write "version": 1.')
    for key, shape in (("steps", Step), ("checkpoints", Checkpoint)):
        if is_list(raw.get(key)):
            raw[key] = [convert(item, shape, f"{key}[{index}]") for index, item in enumerate(raw[key])]
    playtest = convert(raw, Playtest, "at the top")
    to_wire(playtest.steps)
    texts = [(f"invariants[{index}]", parse_condition, [text]) for index, text in enumerate(playtest.invariants)]
    texts += [("ignore", parse_fact, playtest.ignore), ("start", parse_fact, [*playtest.start])]
    for index, each in enumerate(playtest.checkpoints):
        texts.append((f"checkpoints[{index}]", parse_fact, [*each.state, *each.gone, *each.unseen]))
    for where, read, group in texts:
        try:
            for text in group:
                read(text)
        except Failure as failure:
            raise failure.at(where) from None
    return playtest


def render(playtest: Playtest) -> bytes:
    """The same bytes for the same playtest, with a line for each step, invariant, path and checkpoint."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def block(value: object) -> str:
        if is_object(value):
            return "{\n" + ",\n".join(f"    {line(key)}: {line(each)}" for key, each in value.items()) + "\n  }"
        if is_list(value) and value:
            return "[\n" + ",\n".join(f"    {line(each)}" for each in value) + "\n  ]"
        return line(value)

    always = ("seed", "invariants", "steps")
    fields = {key: value for key, value in msgspec.to_builtins(playtest).items() if value or key in always}
    return ("{\n" + ",\n".join(f"  {line(key)}: {block(value)}" for key, value in fields.items()) + "\n}\n").encode()


def load(path: Path, name: str | None = None) -> Playtest:
    """Messages call the file `name`. Blocks."""
    name = name or str(path)
    return parse(read_bytes(path, MAX_FILE, name), name)


def save(path: Path, playtest: Playtest, name: str | None = None, *, replace: bool = False) -> None:
    """Write a playtest: over a different one only with `replace`, and never over anything else. Blocks."""
    name, data = name or str(path), render(playtest)
    if len(data) > MAX_FILE:
        raise Failure("too-large", f"{name} would have over {MAX_FILE:,} bytes.", "Record a shorter run.")
    if path.exists():
        try:
            old = load(path, name)
        except Failure as failure:
            message = f"{name} exists and cannot be read as a playtest, so it was left alone. {failure.message}"
            raise Failure("exists", message, "Choose another name.") from None
        if render(old) == data:
            return
        if not replace:
            message = f"{name} holds a different playtest, of {len(old.steps)} steps."
            raise Failure("exists", message, "Choose another name, or set replace to true.")
    write_atomic(path, data)


def locate(given: str | Path, project: Path, base: Path, *, folders: bool = False) -> Path:
    """What is at this path from `base`; else the project's playtest of that name; else the former. Blocks."""
    choices = (base / given, project / FOLDER / f"{given}{SUFFIX}", project / FOLDER / given)
    return next((path for path in choices if path.is_file() or (folders and path.is_dir())), choices[0])


def open_in(project: Path, path: Path, name: str) -> Playtest:
    """As `load`, but if there is no such file, the failure lists the project's playtests. Blocks."""
    if path.is_file():
        return load(path, name)
    folder = project / FOLDER
    known = sorted(path.relative_to(folder).as_posix().removesuffix(SUFFIX) for path in folder.rglob(f"*{SUFFIX}"))
    hint = suggest(name.removeprefix(f"{FOLDER}/").removesuffix(SUFFIX), known)
    raise Failure("not-found", f"There is no playtest {name}.", hint)
