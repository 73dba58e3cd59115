"""The playtest file. Whatever opens as version 1 today must open, and mean the same, in every later release."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from ..bridge.config import convert
from ..bridge.secrets import Secrets
from ..bridge.sharing.claims import editing
from ..bridge.system.files import inside, parse_json, read_bytes, write_atomic
from ..protocol.codec import dumps, is_list, is_object
from ..protocol.conditions import parse_condition
from ..protocol.errors import Failure, excerpt, suggest
from ..protocol.paths import parse_path
from ..protocol.steps import Step
from .checkpoints import Checkpoint, parse_fact
from .filenames import FOLDER, SUFFIX, name_of
from .recording.compare import read_values
from .recording.format import Place, Recording
from .recording.series import Pattern, parse_pattern
from .session.driver import to_wire
from .session.games import MAX_SEED

VERSION = 2
MAX_PICTURE = 16 << 20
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
    # Version 1's recording: the state at launch, and what changed in each step that acts.
    start: dict[str, Any] = {}
    checkpoints: list[Checkpoint] = []
    recording: Recording | None = None
    failed_at: Place | None = None
    # PNG files by name. They are kept in a folder beside the file.
    pictures: dict[str, bytes] = {}

    @property
    def conditions(self) -> list[str]:
        return [*dict.fromkeys(filter(None, [*self.invariants, *(step.expect or step.until for step in self.steps)]))]

    @property
    def ends_by_quitting(self) -> bool:
        """Whether the game quit in the last step when this was recorded."""
        acting = sum(step.acts for step in self.steps)
        if self.recording:
            return self.recording.quit and len(self.recording.frames) == acting - 1
        return bool(self.start) and len(self.checkpoints) == acting - 1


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
    if type(raw["version"]) is not int or raw["version"] < 1:
        raise Failure("bad-playtest", f"version: {excerpt(dumps(raw['version']))} is no version", 'Write "version": 1.')
    for key, shape in (("steps", Step), ("checkpoints", Checkpoint)):
        if is_list(raw.get(key)):
            raw[key] = [convert(item, shape, f"{key}[{index}]") for index, item in enumerate(raw[key])]
    if "pictures" in raw:
        raise Failure("bad-playtest", "at the top: unknown key 'pictures'", 'Add steps like {"picture": "boss"}.')
    recording = raw.pop("recording", None)
    playtest = convert(raw, Playtest, "at the top")
    if recording is not None:
        playtest.recording = _recording(recording)
    to_wire(playtest.steps)
    texts = [(f"invariants[{index}]", parse_condition, [text]) for index, text in enumerate(playtest.invariants)]
    texts += [("ignore", parse_ignored, playtest.ignore), ("start", parse_fact, [*playtest.start])]
    for index, each in enumerate(playtest.checkpoints):
        texts.append((f"checkpoints[{index}]", parse_fact, [*each.state, *each.gone, *each.unseen]))
    if recording := playtest.recording:
        texts.append(("recording", parse_pattern, [*recording.changed, *recording.still, *recording.quiet]))
        texts.append(("recording", parse_path, [*recording.checked]))
    if place := playtest.failed_at:
        texts += [("failed_at", parse_pattern, [*place.reached]), ("failed_at", parse_path, place.paths)]
    for where, read, group in texts:
        try:
            for text in group:
                read(text)
        except Failure as failure:
            raise failure.at(where) from None
    return playtest


def _recording(raw: Any) -> Recording:
    try:
        recording = msgspec.convert(raw, Recording, str_keys=True)
        for course in (*recording.checked.values(), *recording.changed.values()):
            for written in () if isinstance(course, str) else course.values():
                hash(tuple(read_values(written).items()))
    except (ValueError, TypeError) as error:
        hint = "Restore the file, or delete its recording and record it again."
        raise Failure("bad-playtest", f"recording: {str(error).replace('$.', '')}", hint) from None
    return recording


def parse_ignored(text: str) -> Pattern:
    """A path under `ignore`. The length of a list is not told from the list."""
    return parse_pattern(text[4:-1] if text.startswith("len(") and text.endswith(")") else text)


def render(playtest: Playtest) -> bytes:
    """The same bytes for the same playtest, with a line for each step, invariant, path and checkpoint."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def block(value: object, indent: str = "    ") -> str:
        if is_object(value):
            lines = [f"{line(key)}: {inner(key, each, indent)}" for key, each in value.items()]
        elif is_list(value) and value:
            lines = [*map(line, value)]
        else:
            return line(value)
        opening, closing = "{}" if is_object(value) else "[]"
        return f"{opening}\n" + ",\n".join(indent + each for each in lines) + f"\n{indent[2:]}{closing}"

    def inner(key: str, value: object, indent: str) -> str:
        if indent == "      ":
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return block(value, "      ") if key in ("checked", "changed", "still", "reached") else line(value)

    fields = msgspec.to_builtins(structs.replace(playtest, pictures={}))
    fields = {key: value for key, value in fields.items() if value or key in ("seed", "invariants", "steps")}
    return ("{\n" + ",\n".join(f"  {line(key)}: {block(value)}" for key, value in fields.items()) + "\n}\n").encode()


def pictures_folder(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f"{name_of(real)}.pictures")


def load(path: Path, name: str | None = None) -> Playtest:
    """With its kept pictures. Messages call the file `name`. Blocks."""
    name = name or str(path)
    playtest = parse(read_bytes(path, MAX_FILE, name), name)
    names = {step.picture.lower() for step in playtest.steps if step.picture}
    for each in pictures_folder(path).glob("*.png") if names else ():
        if each.stem.lower().partition("~")[0] in names:
            playtest.pictures[each.stem.lower()] = read_bytes(each, MAX_PICTURE, each.name)
    return playtest


def save(path: Path, playtest: Playtest, name: str | None = None, *, replace: bool | Playtest = False) -> None:
    """Write a playtest and its pictures, and never over a file of another kind. Blocks.

    It is written over a different playtest only if `replace` is true, or is the one that the file still holds.
    """
    name, data = name or str(path), Secrets().hide_bytes(render(playtest))
    if len(data) > MAX_FILE:
        raise Failure("too-large", f"{name} would have over {MAX_FILE:,} bytes.", "Record a shorter run.")
    with editing(path):
        old = _existing(path, name)
        same = old and Secrets().hide_bytes(render(old)) == data
        if isinstance(replace, Playtest) and old != replace:
            raise Failure("exists", f"{name} was edited while it ran, so it was left alone.", "Update it again.")
        if old and not replace and not (same and old.pictures.items() <= playtest.pictures.items()):
            message = f"{name} holds a different playtest, of {len(old.steps)} steps."
            raise Failure("exists", message, "Choose another name, or set replace to true.")
        for picture, png in playtest.pictures.items():
            if not old or old.pictures.get(picture) != png:
                write_atomic(inside(path.parent, Path(pictures_folder(path).name, f"{picture}.png")), png)
        if not same:
            write_atomic(path, data)


def _existing(path: Path, name: str) -> Playtest | None:
    try:
        return load(path, name) if path.exists() else None
    except Failure as failure:
        message = f"{name} exists and cannot be read as a playtest, so it was left alone. {failure.message}"
        raise Failure("exists", message, "Choose another name.") from None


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
