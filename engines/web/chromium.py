"""Finding and starting Chromium, and opening a page in it."""

import os
import shutil
import socket
import sys
import tempfile
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from platformdirs import user_data_path

from ...bridge.system import reaper
from ...protocol.errors import Failure
from .devtools import DevTools, Json, open_devtools

# The same everywhere, so that a recorded click lands on the same spot.
WINDOW = (1280, 800)
TIME_ZONE = "UTC"
LOCALE = "en-US"
# Chromium makes a socket two levels down in its temporary folder, and a socket's path has at most 103 bytes.
_MAX_TEMP_PATH = 55

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
# Where installers put it. MCP clients often start servers with a short PATH.
_PLACES = (
    *(f"{folder}/{command}" for folder in ("/usr/bin", "/snap/bin") for command in _COMMANDS),
    *(f"/Applications/{app}.app/Contents/MacOS/{app}" for app in ("Chromium", "Google Chrome", "Microsoft Edge")),
    *(
        rf"{folder}\{program}"
        for program in (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")
        for folder in ("%ProgramFiles%", "%ProgramFiles(x86)%", "%LocalAppData%")
    ),
)
_FLAGS = (
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    # The browser itself contacts no one and asks for no passwords.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-breakpad",
    "--password-store=basic",
    "--use-mock-keychain",
    # A covered window keeps drawing.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    # A restart reuses the page's process and frame, and keeps nothing of the last run.
    "--disable-back-forward-cache",
    "--disable-ipc-flooding-protection",
    # A sandboxed frame in a process of its own would run before guard.js.
    "--disable-features=IsolateSandboxedIframes,RenderDocument,Translate,OptimizationHints,MediaRouter",
    "--autoplay-policy=no-user-gesture-required",
    "--hide-scrollbars",
    f"--lang={LOCALE}",
    f"--accept-lang={LOCALE},en",
    # WebGL on a machine with no GPU.
    "--enable-unsafe-swiftshader",
    "--log-level=3",
)


def find_browser(executable: str | None) -> str:
    wanted = executable or os.environ.get("PLAYBRIDGE_BROWSER")
    candidates = [wanted] if wanted else [*_COMMANDS, *map(os.path.expandvars, _PLACES)]
    if found := next(filter(None, map(shutil.which, candidates)), None):
        return found
    message = f"The browser {wanted} was not found." if wanted else "No Chromium, Chrome or Edge was found."
    hint = "Install one, or give its path as `executable` in playbridge.toml or as PLAYBRIDGE_BROWSER."
    raise Failure("cannot-start", message, hint)


def command(browser: str, profile: Path, *, headless: bool) -> list[str]:
    argv = [browser, *_FLAGS, f"--user-data-dir={profile}"]
    if headless:
        argv += ["--headless", "--mute-audio"]
    # Chromium refuses to sandbox itself as root.
    if sys.platform != "win32" and os.geteuid() == 0:
        argv.append("--no-sandbox")
    return argv


@asynccontextmanager
async def environment(scratch: Path) -> AsyncGenerator[dict[str, str]]:
    """Variables that pin the time zone, and send what the browser writes outside its profile to folders of ours."""
    is_too_long = sys.platform != "win32" and len(os.fsencode(scratch)) > _MAX_TEMP_PATH
    temp = tempfile.mkdtemp(prefix="playbridge-", dir="/tmp" if is_too_long else scratch.parent)
    reaper.watch_folder(temp)
    try:
        env = dict.fromkeys(("TMPDIR", "MAC_CHROMIUM_TMPDIR", "TMP", "TEMP"), temp)
        if sys.platform == "linux":
            env |= _own_home(scratch)
        yield env | {"TZ": TIME_ZONE, "LANGUAGE": LOCALE.replace("-", "_")}
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(partial(shutil.rmtree, temp, ignore_errors=True))
        reaper.forget(temp)


def _own_home(scratch: Path) -> dict[str, str]:
    """For crash reports, caches and a new certificate store. The user's fonts and certificates stay in reach."""
    folders = {f"XDG_{kind}_HOME": scratch / kind.lower() for kind in ("CONFIG", "CACHE", "DATA")}
    for folder in folders.values():
        folder.mkdir()
    for name in ("fonts", "pki", "flatpak"):
        if (theirs := user_data_path(name)).exists():
            (scratch / "data" / name).symlink_to(theirs)
    return {name: str(folder) for name, folder in folders.items()}


async def pin_locale(session: DevTools, target: Json) -> None:
    """These hold for a whole process, and another site's frame has its own."""
    if target["type"] in ("page", "iframe"):
        await session.send("Emulation.setTimezoneOverride", timezoneId=TIME_ZONE)
        await session.send("Emulation.setLocaleOverride", locale=LOCALE)


@asynccontextmanager
async def open_page(pipe: socket.socket, size: tuple[int, int] = WINDOW) -> AsyncGenerator[DevTools]:
    """A blank page in the browser that is starting at the other end. Its storage lives only in memory."""
    async with open_devtools(pipe) as page:
        context = await page.call("Target.createBrowserContext")
        width, height = size
        # The window's own bars take some of its height.
        window = {"newWindow": True, "width": width, "height": height + 90}
        target = await page.call("Target.createTarget", url="about:blank", **context, **window)
        page.session = (await page.call("Target.attachToTarget", flatten=True, **target))["sessionId"]
        await page.call(
            "Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, width=width, height=height
        )
        # Many games pause themselves when they lose the focus.
        await page.call("Emulation.setFocusEmulationEnabled", enabled=True)
        yield page
