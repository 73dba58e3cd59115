"""Java, bob and the engine: found on this machine, or downloaded once per user."""

import os
import platform
import re
import shutil
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import msgspec
import platformdirs
import trio

from ...bridge.logs import Output
from ...bridge.system.files import read_bytes, write_atomic
from ...bridge.system.process import run_command
from ...protocol.errors import Failure
from . import ini

SERVER = "https://d.defold.com"
# Engines got `engine.max_time_step`, and on Windows stopped needing OpenAL's DLLs, in the course of 1.9.
OLDEST = (1, 10)
MAX_DOWNLOAD = 2 << 30
SCAN_TIME = 30
EXE = ".exe" if sys.platform == "win32" else ""
# What the bob of Defold 1.10 needs. Later ones need more, and say so themselves.
_OLDEST_JAVA = 21
_SHA1 = re.compile(r"[0-9a-f]{40}")
_OFFLINE = "Check the network, or name your own files: PLAYBRIDGE_BOB, and `executable` in playbridge.toml."


class _Installation(msgspec.Struct, rename="camel"):
    install_path: str
    last_launched_at: str | float = ""


class _Release(msgspec.Struct):
    sha1: str


@dataclass(frozen=True)
class Editor:
    java: str | None = None
    sha1: str | None = None


def host_platform() -> str:
    """Defold's name for this kind of machine. Windows on ARM runs the x86 build."""
    system = {"darwin": "macos", "win32": "win32"}.get(sys.platform, "linux")
    return f"{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') and not EXE else 'x86_64'}-{system}"


def cache() -> Path:
    return platformdirs.user_cache_path("playbridge", appauthor=False) / "defold"


def find_editor() -> Editor:
    """The Java and engine version of the editor that was opened last. Blocks."""
    listing = platformdirs.user_state_path("Defold", appauthor=False) / "installations.json"
    installations: list[_Installation] = []
    with suppress(Failure, msgspec.DecodeError):
        installations = msgspec.json.decode(read_bytes(listing, 1 << 20, listing.name), type=list[_Installation])
    for installation in sorted(installations, key=lambda each: str(each.last_launched_at), reverse=True):
        for folder in (Path(installation.install_path), Path(installation.install_path, "Contents", "Resources")):
            with suppress(Failure):
                config = ini.read(read_bytes(folder / "config", 1 << 20, "config").decode(errors="replace"))
                jdk = config.get("launcher.jdk", "").replace("${bootstrap.resourcespath}", str(folder))
                sha1 = config.get("build.engine_sha1", "")
                java = shutil.which("java", path=str(folder / jdk / "bin"))
                return Editor(java, sha1 if _SHA1.fullmatch(sha1) else None)
    return Editor()


def find_java(editor: Editor) -> str:
    if chosen := os.environ.get("PLAYBRIDGE_JAVA"):
        return program(chosen, "PLAYBRIDGE_JAVA")
    home = os.environ.get("JAVA_HOME")
    if java := editor.java or (home and shutil.which("java", path=str(Path(home, "bin")))) or shutil.which("java"):
        return java
    hint = "Open the Defold editor once, so that its own Java is found; or install OpenJDK 25, or set JAVA_HOME."
    raise Failure("no-java", "Building a Defold game needs Java, and none was found.", hint)


def require_recent(java: str) -> None:
    """By the file in which a JDK names its version, if it has one."""
    with suppress(OSError):
        release = (Path(java).resolve().parents[1] / "release").read_bytes()
        if (found := re.search(rb'JAVA_VERSION="(\d+)', release)) and int(found[1]) < _OLDEST_JAVA:
            hint = "Open a current Defold editor once, or install OpenJDK 25 and set PLAYBRIDGE_JAVA."
            raise Failure("old-java", f"{java} is Java {int(found[1])}, and bob needs {_OLDEST_JAVA} or newer.", hint)


def program(name: str, setting: str) -> str:
    if found := shutil.which(name):
        return str(Path(found).absolute())
    raise Failure("not-found", f"{setting} names {name}, which is not a program.", "Correct it, or remove it.")


def chosen_bob() -> Path | None:
    if not (name := os.environ.get("PLAYBRIDGE_BOB")):
        return None
    if not Path(name).is_file():
        raise Failure("not-found", f"PLAYBRIDGE_BOB names {name}, which is not a file.", "Correct it, or remove it.")
    return Path(name).absolute()


def bob_failure(output: Output, what: str) -> Failure:
    """Why bob itself could not work, from what it printed."""
    if needed := re.search(r"UnsupportedClassVersionError.*?version (\d+)", output.text()):
        hint = "Install it and set PLAYBRIDGE_JAVA, or open a current Defold editor once."
        return Failure("old-java", f"This bob needs Java {int(needed[1]) - 44} or newer.", hint)
    return Failure("build-failed", f"bob could not {what}.", "Its last lines say why.", output=output.tail(20))


@asynccontextmanager
async def _get(path: str) -> AsyncGenerator[httpx2.Response]:
    url = f"{os.environ.get('PLAYBRIDGE_DEFOLD_SERVER', SERVER).rstrip('/')}/{path}"
    try:
        async with (
            httpx2.AsyncClient(follow_redirects=True, timeout=30) as client,
            client.stream("GET", url) as response,
        ):
            if response.status_code != 200:
                raise Failure("download-failed", f"{url} answered {response.status_code}.", _OFFLINE)
            yield response
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Failure("download-failed", f"Cannot download {url}: {error or type(error).__name__}.", _OFFLINE) from None


async def _newest(channel: str) -> str:
    """A channel's current version; with no network, the one that it last had."""
    last = cache() / channel
    try:
        async with _get(f"{channel}/info.json") as response:
            sha1 = ""
            with suppress(msgspec.DecodeError):
                sha1 = msgspec.json.decode(await response.aread(), type=_Release).sha1
            if not _SHA1.fullmatch(sha1):
                raise Failure("download-failed", f"{response.url} names no version.", _OFFLINE)
    except Failure:
        if not last.is_file():
            raise
        return last.read_text(encoding="ascii")
    with suppress(Failure):  # on Windows, while another launch reads it
        await trio.to_thread.run_sync(write_atomic, last, sha1.encode())
    return sha1


async def _identify(java: str, bob: Path) -> tuple[str, str]:
    """bob's version and sha1."""
    await run_command([java, "-jar", bob, "--version"], bob.parent, output := Output())
    if not (found := re.search(rf"version: (\d+\.\d+)\S* +sha1: ({_SHA1.pattern})", output.text())):
        raise bob_failure(output, "tell its version")
    return found[1], found[2]


async def require_supported(java: str, bob: Path) -> None:
    version, _ = await _identify(java, bob)
    if tuple(map(int, version.split("."))) < OLDEST:
        message = f"A launch needs Defold {OLDEST[0]}.{OLDEST[1]} or newer, and this is {version}."
        raise Failure("unsupported", message, "Update the editor, or set PLAYBRIDGE_DEFOLD_VERSION to stable.")


async def choose_version(editor: Editor, java: str) -> str:
    """The sha1 that bob and the engine must share: that of the user's bob, setting or editor, or else stable's."""
    if bob := chosen_bob():
        return (await _identify(java, bob))[1]
    version = os.environ.get("PLAYBRIDGE_DEFOLD_VERSION", "").lower() or editor.sha1 or "stable"
    if version in ("stable", "beta", "alpha"):
        return await _newest(version)
    if not _SHA1.fullmatch(version):
        hint = "Give stable, beta, or the 40-digit engine sha1 that the editor shows under Help > About."
        raise Failure("bad-config", f"PLAYBRIDGE_DEFOLD_VERSION is {version!r}.", hint)
    return version


async def _move_into_place(part: Path, path: Path) -> None:
    """Windows moves no file that a virus scanner has open, and replaces none that another launch is running."""
    deadline = trio.current_time() + SCAN_TIME
    while not path.exists():
        try:
            part.replace(path)
        except PermissionError:
            if trio.current_time() > deadline:
                raise
            await trio.sleep(0.05)


async def fetch(sha1: str, name: str, progress: Callable[[str], None]) -> Path:
    """One file of a release. It enters the cache only when it is whole."""
    path = cache() / sha1 / name
    if path.is_file():
        return path
    progress(f"downloading {path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            part = path.with_name(f".{os.urandom(8).hex()}.part")
            cleanup.callback(part.unlink, missing_ok=True)
            async with _get(f"archive/{sha1}/{name}") as response, await trio.open_file(part, "wb") as file:
                # A network's sign-in page would otherwise stay in the cache for good.
                if response.headers.get("content-type", "").startswith("text/html"):
                    raise Failure("download-failed", f"{response.url} is a web page, not {path.name}.", _OFFLINE)
                size = 0
                async for chunk in response.aiter_bytes(4 << 20):
                    if (size := size + await file.write(chunk)) > MAX_DOWNLOAD:
                        raise Failure("too-large", f"{path.name} has over {MAX_DOWNLOAD:,} bytes.", _OFFLINE)
                    progress(f"downloading {path.name}: {size >> 20} MB")
            part.chmod(0o755)
            await _move_into_place(part, path)
    except OSError as error:
        hint = "Check the folder's permissions and free space."
        raise Failure("cannot-write", f"Cannot write in {path.parent}: {error.strerror}.", hint) from None
    return path
