"""Which of a user's playbridge processes owns a port, a launched game or a project, and how the others find it.

A claim is a lock on a file, which the system frees however its holder ends. Beside it is a record that only the user
can read, with the port and token of the owner's relay.
"""

import hashlib
import logging
import os
import time
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import msgspec
import trio
from msgspec import Struct

from ...protocol.codec import encode
from ..system import loopback
from ..system.locks import try_lock
from . import relay
from .relay import Owner, Service

RETRY_INTERVAL = 0.01
UNREACHABLE_INTERVAL = 0.25

logger = logging.getLogger(__name__)


def user_home() -> Path:
    """Not an XDG folder: clients withhold different variables from their servers, which must all agree on this."""
    return Path(os.environ.get("PLAYBRIDGE_HOME") or "~/.playbridge").expanduser().absolute()


def key_of(kind: str, folder: Path, name: str = "") -> str:
    """A claim's key for something in a folder, however the folder's path is spelt."""
    place = os.fsencode(os.path.normcase(os.path.realpath(folder)))
    return f"{kind}-{hashlib.sha256(place + b'/' + name.encode(errors='replace')).hexdigest()[:24]}"


@cache
def _warn(folder: Path, cause: str | None) -> None:
    logger.warning("Games are not shared, since %s is unusable (%s). Set PLAYBRIDGE_HOME to another.", folder, cause)


class Record(Struct):
    pid: int
    port: int
    token: str


class Claim:
    def __init__(self, home: Path, key: str) -> None:
        self._folder = home / "owners"
        self._lock_file = self._folder / f"{key}.lock"
        self._record_file = self._folder / f"{key}.json"
        self._mark_file = self._folder / f"{key}.mark"
        self._descriptor: int | None = None
        self._accepting = trio.CancelScope()

    def acquire(self) -> bool:
        """Take the claim if it is free. Where no claim can be made, each process is the owner of what it uses."""
        if self._descriptor is not None:
            return True
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._descriptor = try_lock(self._lock_file)
            return self._descriptor is not None
        except OSError as error:
            _warn(self._folder, error.strerror)
        return True

    def release(self) -> None:
        """Give up the claim. Those who are connected stay so, for as long as the nursery of `publish` lasts."""
        self._accepting.cancel()
        if self._descriptor is not None:
            with suppress(OSError):
                self._record_file.unlink()
            os.close(self._descriptor)
            self._descriptor = None

    @property
    def is_marked(self) -> bool:
        return self._mark_file.exists()

    def mark(self, marked: bool) -> None:
        """Set a flag that outlasts this owner."""
        with suppress(OSError):
            self._mark_file.touch(0o600) if marked else self._mark_file.unlink()

    def record(self) -> Record | None:
        """What the latest owner published. It may have died since."""
        # This is asked on every call, and asking whether a file exists is much quicker than failing to read it.
        if os.access(self._record_file, os.F_OK):
            with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                return msgspec.json.decode(self._record_file.read_bytes(), type=Record)
        return None

    async def publish(self, nursery: trio.Nursery, service: Service) -> None:
        """Let the user's other processes ask things of `service`."""
        if self._descriptor is None:
            return
        try:
            (listener,) = await trio.open_tcp_listeners(0, host=loopback.HOSTS[0])
            record = Record(os.getpid(), loopback.port_of(listener), os.urandom(32).hex())
            self._accepting = trio.CancelScope()
            nursery.start_soon(_accept, listener, record.token, service, nursery, self._accepting)
            # Neither atomic nor durable, to keep start-up quick: readers try again, and it means nothing after a crash.
            with open(self._record_file, "wb", opener=partial(os.open, mode=0o600)) as file:
                file.write(encode(record))
        except OSError as error:
            _warn(self._folder, error.strerror)

    async def owner(self) -> Owner | None:
        """The process that has the claim, with `gone` set if it cannot be asked. `None` once the claim is ours."""
        owner = Owner()
        with trio.move_on_after(relay.HANDSHAKE_TIMEOUT):
            while not self.acquire():
                if record := self.record():
                    owner = Owner(record.pid, record.token)
                    if await owner.dial(record.port):
                        return owner
                await trio.sleep(RETRY_INTERVAL)
            return None
        owner.gone = owner.silence()
        return owner

    async def succeed(self, follow: Callable[[Owner], Awaitable[None]]) -> None:
        """Return once the claim is ours. Until then `follow` gets each owner, and returns when that one has gone."""
        while owner := await self.owner():
            pause = UNREACHABLE_INTERVAL if owner.gone else 0
            await follow(owner)
            await trio.sleep(pause)

    async def visit(self) -> Owner | None:
        """The owner, if there is one, for a process that does not want the claim itself."""
        owner = await self.owner() if self.record() else None
        self.release()  # and with it the record of an owner that was killed
        return owner


@contextmanager
def editing(path: Path) -> Generator[None]:
    """Keep the user's other playbridge processes from changing a file between our reading and writing it. Blocks."""
    claim = Claim(user_home(), key_of("file", path))
    while not claim.acquire():
        time.sleep(RETRY_INTERVAL)
    try:
        yield
    finally:
        claim.release()


async def _accept(
    listener: trio.SocketListener, token: str, service: Service, nursery: trio.Nursery, scope: trio.CancelScope
) -> None:
    with scope:
        await trio.serve_listeners(
            partial(relay.serve, token=token, service=service), [listener], handler_nursery=nursery
        )
