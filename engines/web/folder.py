"""Serves a game's folder to the browser: on loopback, and nothing outside the folder or hidden in it."""

import re
from mimetypes import MimeTypes
from pathlib import Path

import trio
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from ...bridge.system.files import inside
from ...bridge.system.http import header, serve_app
from ...bridge.system.loopback import HOSTS, port_of
from ...protocol.errors import Failure
from .project import PAGE, needs_shared_memory, read_source

# Python's own table. Windows takes its types from a registry that other programs edit, and browsers insist on some.
_TYPES = MimeTypes()
_ENCODINGS = {".br": "br", ".gz": "gzip"}
# What an engine's export compresses ahead of time, for the browser to unpack.
_EXPORTED = (".js", ".mjs", ".css", ".wasm", ".data", ".mem", ".pck", ".symbols.json")
_UNPACKER = re.compile(r"pako|fflate|DecompressionStream")


def _public_file(root: Path, asked: Path) -> Path | None:
    try:
        # A link may give a hidden file a plain name, or the reverse.
        real = inside(root, asked)
        parts = (*asked.relative_to(root).parts, *real.relative_to(root).parts)
        return real if real.is_file() and not any(part.startswith(".") for part in parts) else None
    except Failure, OSError, ValueError:
        return None


def _is_for_browser_to_unpack(root: Path, packed: Path, scope: Scope) -> bool:
    """A game that fetches `level.json.gz`, or that brings its own unpacker, wants the bytes as they are."""
    if packed.suffix.lower() not in _ENCODINGS:
        return False
    if header(scope, b"sec-fetch-dest") not in (None, "empty"):  # a script, a style sheet, an image
        return True
    page = root / PAGE
    return packed.stem.lower().endswith(_EXPORTED) and not (page.is_file() and _UNPACKER.search(read_source(page)))


def _response(root: Path, scope: Scope, headers: dict[str, str]) -> Response:
    """Blocks."""
    if scope["method"] not in ("GET", "HEAD"):
        return Response(status_code=405)
    asked = root / scope["path"].lstrip("/")
    named = asked / "index.html" if asked.is_dir() else asked
    for suffix in ("", *_ENCODINGS):
        if file := _public_file(root, Path(f"{named}{suffix}")):
            break
    else:
        return Response(status_code=404)
    if named != asked and not scope["path"].endswith("/"):
        return RedirectResponse(f"/{asked.relative_to(root).as_posix()}/")
    if not suffix and _is_for_browser_to_unpack(root, named, scope):
        named, suffix = named.with_suffix(""), named.suffix.lower()
    if suffix:
        headers = headers | {"Content-Encoding": _ENCODINGS[suffix]}
    kind, encoding = _TYPES.guess_file_type(named)
    kind = kind if kind and not encoding else "application/octet-stream"
    # The type goes with no charset, which would overrule a page's own. A restart sees the files as they are now.
    return FileResponse(
        file, headers=headers | {"Content-Type": kind, "Cache-Control": "no-store"}, stat_result=file.stat()
    )


async def serve_folder(root: Path, task_status: trio.TaskStatus[str]) -> None:
    """Serve until cancelled, and start with the folder's URL."""
    real_root = root.resolve()
    # Unlike the usual pair of Cross-Origin headers, this gives shared memory and still lets in other sites' files.
    has_threads = await trio.to_thread.run_sync(needs_shared_memory, real_root)
    headers = {"Document-Isolation-Policy": "isolate-and-credentialless"} if has_threads else {}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        response = await trio.to_thread.run_sync(_response, real_root, scope, headers)
        await response(scope, receive, send)

    listeners = await trio.open_tcp_listeners(0, host=HOSTS[0])
    task_status.started(f"http://{HOSTS[0]}:{port_of(listeners[0])}/")
    await serve_app(app, listeners)
