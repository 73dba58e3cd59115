"""Window capture on Windows.

The pixels come from the screen. A window's own device context is black where OpenGL or Vulkan drew, and `PrintWindow`
waits for the window to answer, which that of a paused game does not.
"""

import ctypes
from ctypes import byref, wintypes
from typing import Any

from PIL import Image, ImageGrab

from .visibility import Box, hidden, overlap

_NEXT, _PER_MONITOR_DPI, _FRAME_BOUNDS, _CLOAKED = 2, -3, 9, 14
_EXTENDED_STYLE, _CLICK_THROUGH = -20, 0x20
_SCREEN_LEFT, _SCREEN_TOP, _SCREEN_WIDTH, _SCREEN_HEIGHT = 76, 77, 78, 79


def _is_games(user32: Any, window: wintypes.HWND, pid: int) -> bool:
    owner, kind = wintypes.DWORD(), ctypes.create_unicode_buffer(64)
    user32.GetWindowThreadProcessId(window, byref(owner))
    user32.GetClassNameW(window, kind, len(kind))
    # A debug engine may also own a console.
    return owner.value == pid and kind.value != "ConsoleWindowClass"


def _cover(libraries: Any, window: wintypes.HWND) -> Box | None:
    """What another window hides. One on another desktop hides nothing, nor does an overlay that lets clicks through."""
    cloaked, frame = wintypes.DWORD(), wintypes.RECT()
    libraries.dwmapi.DwmGetWindowAttribute(window, _CLOAKED, byref(cloaked), ctypes.sizeof(cloaked))
    if cloaked.value or libraries.user32.GetWindowLongW(window, _EXTENDED_STYLE) & _CLICK_THROUGH:
        return None
    libraries.dwmapi.DwmGetWindowAttribute(window, _FRAME_BOUNDS, byref(frame), ctypes.sizeof(frame))
    return frame.left, frame.top, frame.right, frame.bottom


def _content(libraries: Any, pid: int) -> Box | None:
    """Where on the screen the game draws."""
    user32 = libraries.user32
    covers: list[Box | None] = []
    # Window handles fit in the 32 bits that ctypes returns.
    window = wintypes.HWND(user32.GetTopWindow(None))
    while window.value:
        if user32.IsWindowVisible(window):
            if _is_games(user32, window, pid):
                break
            covers.append(_cover(libraries, window))
        window = wintypes.HWND(user32.GetWindow(window, _NEXT))
    else:
        return None
    if user32.IsIconic(window) or not _cover(libraries, window):
        raise hidden("minimised or on another desktop")
    size, corner = wintypes.RECT(), wintypes.POINT()
    user32.GetClientRect(window, byref(size))
    user32.ClientToScreen(window, byref(corner))
    box = corner.x, corner.y, corner.x + size.right, corner.y + size.bottom
    if any(cover and overlap(box, cover) for cover in covers):
        raise hidden("covered by another")
    left, top, width, height = map(user32.GetSystemMetrics, (_SCREEN_LEFT, _SCREEN_TOP, _SCREEN_WIDTH, _SCREEN_HEIGHT))
    if box[0] < left or box[1] < top or box[2] > left + width or box[3] > top + height:
        raise hidden("partly off the screen")
    return box


def grab(pid: int) -> Image.Image | None:
    libraries: Any = vars(ctypes)["windll"]
    # Otherwise places are scaled to 96 dots an inch, while the pixels are not.
    before = libraries.user32.SetThreadDpiAwarenessContext(wintypes.HANDLE(_PER_MONITOR_DPI))
    try:
        box = _content(libraries, pid)
        return box and ImageGrab.grab(box, all_screens=True)
    finally:
        libraries.user32.SetThreadDpiAwarenessContext(wintypes.HANDLE(before))
