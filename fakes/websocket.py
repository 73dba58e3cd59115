"""A game that dials playbridge's WebSocket: as a client of ours, or as a classic EmptySock game."""

import math
from collections.abc import Iterable
from contextlib import suppress

import trio
lazy from trio_websocket import HandshakeError, wrap_client_stream

from ..protocol.codec import MAX_REQUEST, decode, is_object, too_deep
from ..protocol.messages import REPLACED_CLOSE_CODE
from .client import client_for
from .fake import Fake, Outbox
from .faults import Fault
from .game import Game
from .links import GameEnd, LinkEnded, WebSocketEnd

_REDIAL_SECONDS = 0.05
_HANDSHAKE_SECONDS = 2


async def dial_websocket(
    game: Game,
    port: int,
    *,
    host: str = "127.0.0.1",
    classic: bool = False,
    lines: bool = False,
    origin: str | None = None,
    fps: float | None = 60,
    faults: Iterable[Fault | None] = (),
    paused: bool = False,
    launch: str | None = None,
    task_status: trio.TaskStatus[Fake] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Run a game until it quits, dialling a loopback port whenever it has no link, unless it has been replaced.

    It counts as started before anything listens. With `lines` it speaks lines inside the WebSocket.
    """
    if host not in ("127.0.0.1", "::1"):
        raise ValueError(f"A fake game dials 127.0.0.1 or ::1, not {host!r}.")
    fake = Fake(game, client_for(game, classic=classic, paused=paused, launch=launch), port, fps, faults)
    async with fake.lifetime() as nursery:
        nursery.start_soon(_redial, fake, host, lines, origin, classic)
        task_status.started(fake)
        await fake.run_frames()


async def _redial(fake: Fake, host: str, lines: bool, origin: str | None, classic: bool) -> None:

    while not fake.replaced and not fake.game.quitting:
        try:
            async with await trio.open_tcp_stream(host, fake.port) as stream, trio.open_nursery() as nursery:
                # A socket that dials a free port again and again can end up connected to itself.
                if stream.socket.getsockname() == stream.socket.getpeername():
                    raise ConnectionRefusedError
                nursery.cancel_scope.relative_deadline = _HANDSHAKE_SECONDS
                websocket = await wrap_client_stream(
                    nursery,
                    stream,
                    f"[{host}]:{fake.port}" if ":" in host else f"{host}:{fake.port}",
                    "/",
                    subprotocols=["binary"] if lines else None,
                    extra_headers=[(b"origin", origin.encode())] if origin else None,
                    max_message_size=MAX_REQUEST,
                )
                nursery.cancel_scope.deadline = math.inf
                await _converse(fake, WebSocketEnd(stream, websocket, lines=lines), greets=not classic)
                fake.replaced |= websocket.closed is not None and websocket.closed.code == REPLACED_CLOSE_CODE
                fake.notify()
                nursery.cancel_scope.cancel()
        except* OSError, HandshakeError:
            pass
        await trio.sleep(_REDIAL_SECONDS)


async def _converse(fake: Fake, link: GameEnd, *, greets: bool) -> None:
    with fake.connection(link) as outbox:
        if greets:
            fake.client.greet(outbox)
        async with trio.open_nursery() as session:
            session.start_soon(_read, fake, link, outbox, session.cancel_scope)
            await outbox.drain()
            with trio.move_on_after(_HANDSHAKE_SECONDS):
                await link.close()
            session.cancel_scope.cancel()


async def _read(fake: Fake, link: GameEnd, outbox: Outbox, session: trio.CancelScope) -> None:
    with suppress(LinkEnded):
        while True:
            for data in await link.receive():
                with suppress(ValueError):
                    if is_object(message := decode(data)) and not too_deep(message):
                        fake.replaced |= message.get("event") == "replaced"
                        fake.note(data)
                        fake.client.receive(outbox, message)
    session.cancel()
