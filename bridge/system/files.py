"""Reading and writing users' files: bounded, inside their root, and never half-written. These all block."""

import json
import os
import re
import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
lazy import psutil

from ...protocol.codec import MAX_DEPTH, too_deep
from ...protocol.errors import Failure, excerpt

_TEMPORARY = re.compile(r"\.playbridge-(?P<pid>[0-9]{1,9})-[0-9a-f]{8}\.tmp")


def inside(root: Path, relative: str | Path) -> Path:
    """The real path of `relative`, which must lie within `root` once links are resolved."""
    try:
        real_root, path = root.resolve(), (root / relative).resolve()
    except OSError, ValueError, RuntimeError:
        raise Failure(
            "bad-path", f"{str(relative)!r} is not a usable path.", "Check it for loops and odd characters."
        ) from None
    if not path.is_relative_to(real_root):
        raise Failure("outside-root", f"{relative} leads outside its root folder.", "Use a path within it.")
    return path


def read_bytes(path: Path, limit: int, name: str) -> bytes:
    """A regular file of at most `limit` bytes. Messages call it `name`, so that they need show no absolute path."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise Failure("bad-file", f"{name} is not a regular file.", "Name a file.")
        if found.st_size > limit:
            raise Failure("too-large", f"{name} has {found.st_size:,} bytes; the limit is {limit:,}.", "Split it.")
        return path.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        raise Failure("not-found", f"{name} does not exist.", "Check the path.") from None
    except OSError as error:
        raise Failure("bad-file", f"Cannot read {name}: {error.strerror}.", "Check its permissions.") from None


def text_of(data: bytes, name: str) -> str:
    """A JSON file's text, without its byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise broken(name, error) from None


def parse_json(data: bytes, name: str) -> Any:
    """A JSON file's value, with or without a byte-order mark. A fault is reported with its line."""
    text = text_of(data, name)
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError as error:
            raise broken(name, _with_line(text) or error) from None
        if too_deep(value):
            raise RecursionError
    except RecursionError:
        raise nested_too_deeply(name) from None
    return value


def _with_line(text: str) -> json.JSONDecodeError | None:
    """Where the fault is. msgspec is the stricter parser, but `json` is the one that counts lines."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error
    # What `json` lets through could not be written back unchanged: NaN, 1e999, half of a surrogate pair.
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]+', text):
        try:
            msgspec.json.decode(token[0])
        except msgspec.DecodeError:
            cause = "holds half of a surrogate pair" if token[0][0] == '"' else "is not a finite number"
            return json.JSONDecodeError(f"{excerpt(token[0], 40)} {cause}", text, token.start())
    return None


def nested_too_deeply(name: str) -> Failure:
    return Failure("too-deep", f"{name} nests more than {MAX_DEPTH} deep.", "Flatten it.")


def broken(name: str, error: Exception) -> Failure:
    """The failure for a file that cannot be parsed."""
    if isinstance(error, json.JSONDecodeError):
        cause = f", line {error.lineno}, column {error.colno}: {re.sub(' at$', ' here', error.msg)}"
    elif isinstance(error, UnicodeDecodeError):
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f", line {line}: the text is not {error.encoding.upper()}"
    else:
        cause = f": {error}"
    return Failure("bad-file", f"{name}{cause}.", "Fix the file; it was left as it is.")


def write_atomic(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace a file durably, keeping its permissions, so that a crash leaves it wholly old or wholly new."""
    temporary = path.with_name(f".playbridge-{os.getpid()}-{os.urandom(4).hex()}.tmp")
    try:
        if path.exists():
            if not path.is_file():
                raise Failure("bad-file", f"{path.name} exists and is not a regular file.", "Choose another name.")
            check_writable(path)
        _make_folder(path.parent)
        _remove_leftovers(path.parent)
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
        sync_folder(path.parent)
    except OSError as error:
        hint = "Check the folder's permissions and free space."
        raise Failure("cannot-write", f"Cannot write {path.name}: {error.strerror}.", hint) from None


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a virus scanner or an editor has either file open, which lasts a moment."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def check_writable(path: Path) -> None:
    """A rename or removal asks only for the folder's permission, and would pass over the file's own."""
    if not path.stat().st_mode & 0o222:
        raise Failure("cannot-write", f"{path.name} is read-only.", "Make it writable, or choose another name.")


def _make_folder(folder: Path) -> None:
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        sync_folder(made.parent)


def _remove_leftovers(folder: Path) -> None:
    """Remove the temporary files of writers that were killed."""
    with suppress(OSError):
        for match in filter(None, map(_TEMPORARY.fullmatch, os.listdir(folder))):  # noqa: PTH208
            if not psutil.pid_exists(int(match["pid"])):
                (folder / match[0]).unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a rename or removal in this folder durable, where the system can.

    Windows and some network file systems cannot. The change has been made by now, so that is not a failure.
    """
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
