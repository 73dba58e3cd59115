"""Ways for a fake game to misbehave. Each takes over the sending of one reply, after the request has run."""

from collections.abc import Awaitable, Callable
from typing import Any

import trio

from ..protocol.codec import MAX_MESSAGE, decode, encode, is_object
from .links import GameEnd

Fault = Callable[[GameEnd, bytes], Awaitable[None]]


def slow(seconds: float) -> Fault:
    async def fault(link: GameEnd, reply: bytes) -> None:
        await trio.sleep(seconds)
        await link.send(reply)

    return fault


def held(release: trio.Event) -> Fault:
    """Reply once the event is set."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        await release.wait()
        await link.send(reply)

    return fault


def silent() -> Fault:
    """Never reply, and keep the connection open."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        # The end of a classic reply would close the connection, so wait for the other side to give up.
        while not link.kept:
            await link.read()

    return fault


def split(size: int = 1) -> Fault:
    """Send the reply in pieces of this many bytes. Where each message is one object, it goes whole."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        await link.send(reply, piece=size)

    return fault


def garbled(data: bytes = b"\xff<html>not json") -> Fault:
    """Send these bytes as the reply."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        await link.send(data)

    return fault


def oversized(size: int = MAX_MESSAGE + 1) -> Fault:
    """Pad the reply with spaces to this many bytes."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        await link.send(reply.ljust(size))

    return fault


def canned(value: Any) -> Fault:
    """Send this JSON value as the reply. In an envelope it is the `result`, under the right `id`."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        real = decode(reply)
        await link.send(encode({"id": real["id"], "result": value} if link.kept and is_object(real) else value))

    return fault


def hang_up(after: int = 0) -> Fault:
    """Close the connection after this many bytes of the reply. A game that dials then dials again."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        if after:
            await link.write(reply[:after])
        await link.close()

    return fault


def reset() -> Fault:
    """Abort the connection, as a crash would."""

    async def fault(link: GameEnd, reply: bytes) -> None:
        await link.abort()

    return fault
