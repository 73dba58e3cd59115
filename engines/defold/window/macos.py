"""Window capture on macOS."""

import subprocess
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from PIL import Image

from ....protocol.errors import Failure

TIMEOUT = 10


def _title_height(width: float, height: float) -> float:
    """In points. A window that fills a screen has no title bar."""
    appkit: Any = import_module("AppKit")
    if any(tuple(screen.frame().size) == (width, height) for screen in appkit.NSScreen.screens()):
        return 0
    content = appkit.NSWindow.contentRectForFrameRect_styleMask_(
        ((0, 0), (width, height)), appkit.NSWindowStyleMaskTitled
    )
    return height - content.size[1]


def _picture(window: Any) -> Image.Image:
    width, height = window["kCGWindowBounds"]["Width"], window["kCGWindowBounds"]["Height"]
    with tempfile.TemporaryDirectory(prefix="playbridge-") as folder:
        path = Path(folder, "window.png")
        # -o leaves out the shadow, which Pillow's own call keeps, and -x the sound.
        argv = ["screencapture", "-o", "-x", "-l", str(int(window["kCGWindowNumber"])), path]
        subprocess.run(argv, check=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
        with Image.open(path) as image:
            return image.crop((0, round(_title_height(width, height) * image.width / width), image.width, image.height))


def grab(pid: int) -> Image.Image | None:
    quartz: Any = import_module("Quartz")
    for window in quartz.CGWindowListCopyWindowInfo(quartz.kCGWindowListOptionOnScreenOnly, quartz.kCGNullWindowID):
        if window["kCGWindowOwnerPID"] == pid and window["kCGWindowLayer"] == 0:
            if not quartz.CGPreflightScreenCaptureAccess():
                hint = "Allow Screen Recording for your MCP client in System Settings."
                raise Failure("not-allowed", "macOS does not let playbridge see other apps' windows.", hint)
            return _picture(window)
    return None
