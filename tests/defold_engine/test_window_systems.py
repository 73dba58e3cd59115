"""Window capture for macOS and Windows, on stand-ins for their calls."""

import ctypes
import sys
from types import SimpleNamespace as Fake

import pytest
from defold_engine.rig import write_program
from PIL import Image
from playbridge.engines.defold import window
from playbridge.engines.defold.window import windows
from playbridge.protocol.errors import Failure

# As screencapture(1) on a Retina screen: a green window with a grey title bar and, unless told -o, a shadow.
SCREENCAPTURE = """import sys
from PIL import Image, ImageOps
image = ImageOps.expand(Image.new("RGB", (200, 120), "green"), (0, 56, 0, 0), "grey")
ImageOps.expand(image, 0 if "-o" in sys.argv else 50).save(sys.argv[-1])"""


def test_macos_leaves_out_the_shadow_and_title_bar_and_names_a_failure(tmp_path, monkeypatch):
    listed = {"kCGWindowOwnerPID": 7, "kCGWindowLayer": 0, "kCGWindowNumber": 3}
    quartz = Fake(
        kCGWindowListOptionOnScreenOnly=1,
        kCGNullWindowID=0,
        CGPreflightScreenCaptureAccess=lambda: True,
        CGWindowListCopyWindowInfo=lambda *_: [listed | {"kCGWindowBounds": {"Width": 100, "Height": 88}}],
    )
    appkit = Fake(
        NSWindowStyleMaskTitled=1,
        NSScreen=Fake(screens=lambda: [Fake(frame=lambda: Fake(size=(1440, 900)))]),
        NSWindow=Fake(contentRectForFrameRect_styleMask_=lambda frame, _: Fake(size=(frame[1][0], frame[1][1] - 28))),
    )
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.setitem(sys.modules, "AppKit", appkit)
    monkeypatch.setattr(window, "sys", Fake(platform="darwin"))
    monkeypatch.setenv("PATH", str(tmp_path))
    write_program(tmp_path / "screencapture", sys.executable, "-c", SCREENCAPTURE)
    (tmp_path / "taken.png").write_bytes(window.capture(7))
    with Image.open(tmp_path / "taken.png") as picture:
        assert picture.getcolors() == [(200 * 120, (0, 128, 0))]
    write_program(tmp_path / "screencapture", "exit", "1")
    with pytest.raises(Failure, match="unreadable"):
        window.capture(7)


def desktop(*stack):
    """`stack` has each window's owner and frame, from the top. A window's content starts 30 pixels down."""

    def fill(pointer, **fields):
        for name, value in fields.items():
            setattr(pointer._obj, name, value)

    def frame(handle):
        return dict(zip(("left", "top", "right", "bottom"), stack[handle.value - 1][1], strict=True))

    user32 = Fake(
        SetThreadDpiAwarenessContext=lambda _: 1,
        GetTopWindow=lambda _: 1,
        GetWindow=lambda handle, _: (handle.value + 1) % (len(stack) + 1),
        IsWindowVisible=lambda _: True,
        IsIconic=lambda _: False,
        GetWindowLongW=lambda *_: 0,
        GetClassNameW=lambda *_: 0,
        GetSystemMetrics={76: 0, 77: 0, 78: 1920, 79: 1080}.get,
        GetWindowThreadProcessId=lambda handle, owner: fill(owner, value=stack[handle.value - 1][0]),
        GetClientRect=lambda _, size: fill(size, right=640, bottom=480),
        ClientToScreen=lambda handle, corner: fill(corner, x=frame(handle)["left"], y=frame(handle)["top"] + 30),
    )
    dwmapi = Fake(DwmGetWindowAttribute=lambda handle, kind, result, _: kind == 9 and fill(result, **frame(handle)))
    return Fake(user32=user32, dwmapi=dwmapi)


def test_windows_takes_the_content_from_the_screen_unless_it_is_hidden(monkeypatch):
    game, beside, over = (7, (100, 100, 740, 610)), (8, (800, 0, 900, 100)), (8, (0, 0, 200, 200))
    monkeypatch.setattr(windows.ImageGrab, "grab", lambda box, all_screens: box)
    monkeypatch.setattr(ctypes, "windll", desktop(beside, game, over), raising=False)
    assert [windows.grab(7), windows.grab(9)] == [(100, 130, 740, 610), None]
    for stack, how in (([over, game], "covered"), ([(7, (1800, 0, 2440, 510))], "off the screen")):
        monkeypatch.setattr(ctypes, "windll", desktop(*stack))
        with pytest.raises(Failure, match=how):
            windows.grab(7)
