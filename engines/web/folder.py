"""Serves a game's folder to the browser: on loopback, and nothing outside the folder or hidden in it."""

from mimetypes import MimeTypes
from pathlib import Path

import trio
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from ...bridge.system.files import inside
from ...bridge.system.http import serve_app
from ...bridge.system.loopback import HOSTS, port_of
from ...protocol.errors import Failure

# Python's own table. Windows takes its types from a registry that other programs edit, and browsers insist on some.
_TYPES = MimeTypes()


def _public_file(root: Path, asked: Path) -> Path | None:
    try:
        # A link may give a hidden file a plain name, or the reverse.
        real = inside(root, asked)
        parts = (*asked.relative_to(root).parts, *real.relative_to(root).parts)
        return real if real.is_file() and not any(part.startswith(".") for part in parts) else None
    except Failure, OSError, ValueError:
        return None


def _response(root: Path, scope: Scope) -> Response:
    """Blocks."""
    if scope["method"] not in ("GET", "HEAD"):
        return Response(status_code=405)
    asked = root / scope["path"].lstrip("/")
    named = asked / "index.html" if asked.is_dir() else asked
    if not (file := _public_file(root, named)):
        return Response(status_code=404)
    if named != asked and not scope["path"].endswith("/"):
        return RedirectResponse(f"/{asked.relative_to(root).as_posix()}/")
    kind = _TYPES.guess_file_type(named)[0] or "application/octet-stream"
    # The type goes with no charset, which would overrule a page's own. A restart sees the files as they are now.
    return FileResponse(file, headers={"Content-Type": kind, "Cache-Control": "no-store"}, stat_result=file.stat())


async def serve_folder(root: Path, task_status: trio.TaskStatus[str]) -> None:
    """Serve until cancelled, and start with the folder's URL."""
    real_root = root.resolve()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        response = await trio.to_thread.run_sync(_response, real_root, scope)
        await response(scope, receive, send)

    listeners = await trio.open_tcp_listeners(0, host=HOSTS[0])
    task_status.started(f"http://{HOSTS[0]}:{port_of(listeners[0])}/")
    await serve_app(app, listeners)
