"""Fake games that last for one `async with` block."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any, cast

from ..bridge.system.tasks import nursery_without_groups
from .fake import Fake
from .game import Game
from .tcp import serve_tcp
from .websocket import dial_websocket


def tcp_game(game: Game, port: int = 0, **options: Any) -> AbstractAsyncContextManager[Fake]:
    """`serve_tcp` for the length of a block."""
    return _running(partial(serve_tcp, game, port, **options))


def websocket_game(game: Game, port: int, **options: Any) -> AbstractAsyncContextManager[Fake]:
    """`dial_websocket` for the length of a block."""
    return _running(partial(dial_websocket, game, port, **options))


@asynccontextmanager
async def _running(wire: Callable[..., Awaitable[None]]) -> AsyncGenerator[Fake]:
    async with nursery_without_groups() as nursery:
        yield cast(Fake, await nursery.start(wire))
        nursery.cancel_scope.cancel()
