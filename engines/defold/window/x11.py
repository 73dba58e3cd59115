"""Window capture on X11 and XWayland."""

import os
from contextlib import closing
from typing import Any

import psutil
from PIL import Image
from Xlib import X, display, error

from ....protocol.errors import Failure
from .visibility import Box, hidden, overlap


def _window_of(parent: Any, owner_atom: int, pid: int) -> Any:
    """A window manager puts each window inside frames of its own."""
    for window in parent.query_tree().children:
        owner = window.get_full_property(owner_atom, X.AnyPropertyType)
        if owner and owner.value[0] == pid and window.get_geometry().width > 1:
            return window
        if found := _window_of(window, owner_atom, pid):
            return found
    return None


def _box(root: Any, window: Any) -> Box:
    corner, size = root.translate_coords(window, 0, 0), window.get_geometry()
    return corner.x, corner.y, corner.x + size.width, corner.y + size.height


def _is_covered(root: Any, window: Any) -> bool:
    box = _box(root, window)
    while window != root:
        parent = window.query_tree().parent
        siblings = parent.query_tree().children
        for above in siblings[siblings.index(window) + 1 :]:
            state, overlaps = above.get_attributes(), overlap(box, _box(root, above))
            if overlaps and state.map_state == X.IsViewable and state.win_class != X.InputOnly:
                return True
        window = parent
    return False


def grab(pid: int) -> Image.Image | None:
    try:
        # MCP clients often start a server without DISPLAY, and only the game's own holds its window.
        name = psutil.Process(pid).environ().get("DISPLAY") or os.environ.get("DISPLAY")
        server: Any = display.Display(name or ":")
    except psutil.Error, error.DisplayError, OSError:
        return None
    with closing(server):
        root = server.screen().root
        try:
            if not (window := _window_of(root, server.intern_atom("_NET_WM_PID"), pid)):
                return None
            # Only a compositor keeps the pixels of a covered window. Without one they are those of the cover.
            composited = server.get_selection_owner(server.intern_atom(f"_NET_WM_CM_S{server.get_default_screen()}"))
            if not composited and _is_covered(root, window):
                raise hidden("covered by another")
            size = window.get_geometry()
            pixels = window.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF)
        except error.BadMatch:
            raise hidden("minimised or partly off the screen") from None
        except error.BadWindow, error.BadDrawable:
            raise Failure("window-hidden", "A window closed during the capture.", "Try again.") from None
    if pixels.depth not in (24, 32):
        return None
    return Image.frombytes("RGB", (size.width, size.height), pixels.data, "raw", "BGRX")
