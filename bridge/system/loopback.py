"""Sockets on loopback, in both address families, and who may talk to our listeners."""

import errno
import math
import random
import re
import socket
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

import trio
lazy import psutil

from ...protocol.errors import Failure

HOSTS = ("127.0.0.1", "::1")
# Windows retries a refused connection for two seconds, although on loopback a listener's answer is immediate.
_REFUSAL_TIME = 0.25 if sys.platform == "win32" else math.inf
_BACKLOG_TIME = 1.0
# Below every system's ephemeral range, where any outgoing connection could take a port before the game binds it.
_SPARE_PORTS = range(20_000, 32_000)
_LOCAL = r"(?:localhost|127\.0\.0\.1|\[::1\])(?::[0-9]+)?"
# Browsers resolve every name under `.localhost` to loopback. The desktop IDE, a Tauri app, has one or the other form.
_LOCAL_PAGE = re.compile(rf"https?://(?:{_LOCAL}|[a-z0-9.-]+\.localhost(?::[0-9]+)?)|tauri://localhost")


def is_local_host(host: str) -> bool:
    """Whether a `Host` header names this machine. A rebound DNS name does not."""
    return re.fullmatch(_LOCAL, host.lower()) is not None


def is_allowed_origin(origin: str | None, allowed: Collection[str]) -> bool:
    if origin is None or _LOCAL_PAGE.fullmatch(origin := origin.lower()):
        return True
    any_port = re.sub(r":[0-9]+$", "", origin) + ":*"
    return any(entry.lower().rstrip("/") in (origin, any_port, "*") for entry in allowed)


async def dial(port: int) -> trio.SocketStream:
    """Connect to a local port in whichever family listens. Raises `OSError` if neither does."""
    for host in HOSTS:
        with suppress(OSError):  # includes a machine without IPv6
            sock = trio.socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            try:
                with trio.move_on_after(_REFUSAL_TIME) as wait:
                    await sock.connect((host, port))
                # Dialling a free port of the ephemeral range often enough ends in a socket connected to itself.
                if wait.cancelled_caught or sock.getsockname() == sock.getpeername():
                    raise ConnectionRefusedError
            except BaseException:
                sock.close()
                raise
            return trio.SocketStream(sock)
    raise ConnectionRefusedError(errno.ECONNREFUSED, "nothing listens")


async def is_listening(port: int) -> bool:
    """A frozen game counts too. Once its backlog is full, a connection to it is neither made nor refused."""
    with trio.move_on_after(_BACKLOG_TIME):
        try:
            (await dial(port)).socket.close()
        except OSError:
            return False
    return True


def port_of(listener: trio.SocketListener) -> int:
    return listener.socket.getsockname()[1]


async def listen(port: int) -> list[trio.SocketListener]:
    """Listen on a port (0 for any) in both families, or fail with `port-taken`."""
    listeners: list[trio.SocketListener] = []
    try:
        with trio.CancelScope(shield=True):
            listeners += await trio.open_tcp_listeners(port, host=HOSTS[0])
            try:
                listeners += await trio.open_tcp_listeners(port_of(listeners[0]), host=HOSTS[1])
            except OSError as error:
                if error.errno == errno.EADDRINUSE:  # anything else means a machine without IPv6
                    raise
    except OSError as error:
        for listener in listeners:
            listener.socket.close()
        if listeners and not port:
            return await listen(0)
        hint = "Close what holds it or choose another port; playbridge keeps trying this one."
        raise Failure("port-taken", f"Cannot listen on port {port}: {error.strerror}.", hint, sent="never") from None
    return listeners


@cache
def _spare_ports() -> Iterator[int]:
    """Shuffled, or two processes that once chose the same port would go on doing so."""
    return cycle(random.Random().sample(_SPARE_PORTS, len(_SPARE_PORTS)))


def free_port() -> int:
    """A port for another process to listen on. This process hands out each only once in a long while."""
    for port in islice(_spare_ports(), len(_SPARE_PORTS)):
        with suppress(OSError), socket.socket() as sock:
            sock.bind((HOSTS[0], port))
            return port
    raise Failure("port-taken", "No port on 127.0.0.1 is free.", "Close some programs, and try again.", sent="never")


def owner_of(port: int) -> int | None:
    """The id of the process that listens on a port, if this user may see it. Blocks."""

    # Process by process, because macOS lets only root list all sockets at once.
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(c.status == psutil.CONN_LISTEN and c.laddr[1:2] == (port,) for c in process.net_connections("tcp")):
                return process.pid
    return None
