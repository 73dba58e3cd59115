"""A picture of one process's window, and of nothing else on the screen. These block."""

import io
import sys
from typing import Any

from PIL import Image, ImageGrab

from ...protocol.errors import Failure


def _hidden(how: str) -> Failure:
    hint = "Bring it into view, or add the defold-screenshot extension to the game."
    return Failure("window-hidden", f"The game's window is {how}.", hint)


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def _grab(pid: int) -> Image.Image | None:
        user32 = ctypes.windll.user32
        windows: list[int] = []

        def visit(window: int, _: int) -> bool:
            owner, kind = wintypes.DWORD(), ctypes.create_unicode_buffer(64)
            user32.GetWindowThreadProcessId(wintypes.HWND(window), ctypes.byref(owner))
            user32.GetClassNameW(wintypes.HWND(window), kind, len(kind))
            # A debug engine may also own a console.
            if (
                owner.value == pid
                and kind.value != "ConsoleWindowClass"
                and user32.IsWindowVisible(wintypes.HWND(window))
            ):
                windows.append(window)
            return True

        user32.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(visit), 0)
        if windows and user32.IsIconic(wintypes.HWND(windows[0])):
            raise _hidden("minimised")
        return ImageGrab.grab(window=windows[0]) if windows else None

elif sys.platform == "darwin":
    from importlib import import_module

    def _grab(pid: int) -> Image.Image | None:
        quartz: Any = import_module("Quartz")
        for window in quartz.CGWindowListCopyWindowInfo(quartz.kCGWindowListOptionOnScreenOnly, quartz.kCGNullWindowID):
            if window["kCGWindowOwnerPID"] == pid and window["kCGWindowLayer"] == 0:
                if not quartz.CGPreflightScreenCaptureAccess():
                    hint = "Allow Screen Recording for your MCP client in System Settings."
                    raise Failure("not-allowed", "macOS does not let playbridge see other apps' windows.", hint)
                return ImageGrab.grab(window=int(window["kCGWindowNumber"]))
        return None

else:
    import os
    from contextlib import closing

    import psutil
    from Xlib import X, display, error

    def _window_of(parent: Any, owner_atom: int, pid: int) -> Any:
        """A window manager puts each window inside frames of its own."""
        for window in parent.query_tree().children:
            owner = window.get_full_property(owner_atom, X.AnyPropertyType)
            if owner and owner.value[0] == pid and window.get_geometry().width > 1:
                return window
            if found := _window_of(window, owner_atom, pid):
                return found
        return None

    def _box(root: Any, window: Any) -> tuple[int, int, int, int]:
        corner, size = root.translate_coords(window, 0, 0), window.get_geometry()
        return corner.x, corner.y, corner.x + size.width, corner.y + size.height

    def _is_covered(root: Any, window: Any) -> bool:
        left, top, right, bottom = _box(root, window)
        while window != root:
            parent = window.query_tree().parent
            siblings = parent.query_tree().children
            for above in siblings[siblings.index(window) + 1 :]:
                state, box = above.get_attributes(), _box(root, above)
                overlaps = box[0] < right and box[2] > left and box[1] < bottom and box[3] > top
                if overlaps and state.map_state == X.IsViewable and state.win_class != X.InputOnly:
                    return True
            window = parent
        return False

    def _grab(pid: int) -> Image.Image | None:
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
                composited = server.get_selection_owner(
                    server.intern_atom(f"_NET_WM_CM_S{server.get_default_screen()}")
                )
                if not composited and _is_covered(root, window):
                    raise _hidden("covered by another")
                size = window.get_geometry()
                pixels = window.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF)
            except error.BadMatch:
                raise _hidden("minimised or partly off the screen") from None
            except error.BadWindow, error.BadDrawable:
                raise Failure("window-hidden", "A window closed during the capture.", "Try again.") from None
        if pixels.depth not in (24, 32):
            return None
        return Image.frombytes("RGB", (size.width, size.height), pixels.data, "raw", "BGRX")


def capture(pid: int) -> bytes | None:
    """A PNG, or `None` for a process with no window that this system lets us read."""
    try:
        image = _grab(pid)
    except OSError as problem:
        raise _hidden(f"unreadable ({problem})") from None
    if not image:
        return None
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()
