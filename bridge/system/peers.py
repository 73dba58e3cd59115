"""Whose process is at the other end of a loopback connection. Any user of the machine can dial a loopback port."""

import ipaddress
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import trio
lazy import psutil

type Address = tuple[str, int]

REFUSAL = "Refused a connection from another user of this machine: only the user who runs playbridge may use it."


def _in_table(address: Address) -> str:
    """As /proc/net/tcp writes it: 32-bit words in the machine's byte order."""
    packed = ipaddress.ip_address(address[0]).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{address[1]:04X}"


def _by_table(theirs: Address, ours: Address, users: set[int]) -> bool:
    # An IPv6 socket may hold an IPv4 address, at the end of its longer one.
    row = re.compile(rf"{_in_table(theirs)} \w*{_in_table(ours)}(?: \S+){{4}} +(?P<user>\d+) +\d+ (?P<inode>\d+)")
    # The kernel gives a table a page at a time, and may skip a row if others come and go meanwhile.
    for table in ("tcp", "tcp6") * 3:
        with suppress(FileNotFoundError):
            if found := row.search(Path("/proc/net", table).read_text()):
                # A socket that has been closed has no inode, and shows as root's.
                return int(found["user"]) in users and found["inode"] != "0"
    return False


def _by_process(theirs: Address, ours: Address) -> bool:
    """Process by process, because macOS lets only root list all sockets at once. The newest are the likeliest."""
    user = psutil.Process().username()
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            ends = ((each.laddr[1:2], each.raddr[1:2]) for each in process.net_connections("tcp"))
            if (theirs[1:], ours[1:]) in ends:
                return process.username() == user
    return False


def _is_own(theirs: Address, ours: Address) -> bool:
    # Root can do anything anyway, and runs the port forwarders of Docker and WSL.
    by_table = sys.platform == "linux" and _by_table(theirs, ours, {0, os.geteuid()})
    return by_table or _by_process(theirs, ours)


async def is_own(stream: trio.SocketStream) -> bool:
    """Whether this connection comes from the user who runs playbridge."""
    try:
        theirs, ours = stream.socket.getpeername()[:2], stream.socket.getsockname()[:2]
        return await trio.to_thread.run_sync(_is_own, theirs, ours, abandon_on_cancel=True)
    except OSError:
        return False
