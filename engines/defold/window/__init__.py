"""A picture of what one process's window holds, with no frame and nothing else of the screen. These block."""

import io
import sys
from subprocess import SubprocessError

from .visibility import hidden
lazy from . import macos, windows, x11


def capture(pid: int) -> bytes | None:
    """A PNG, or `None` for a process with no window that this system lets us read."""
    platform: str = sys.platform  # as a plain string, so that every system's module is type-checked
    system = windows if platform == "win32" else macos if platform == "darwin" else x11
    try:
        image = system.grab(pid)
    except (OSError, SubprocessError) as problem:
        raise hidden(f"unreadable ({problem})") from None
    if not image:
        return None
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()
