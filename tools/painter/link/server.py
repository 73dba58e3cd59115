"""The broker as a `Link`.

Its one connection lasts as long as the link, while tabs come and go behind it. A server can therefore wait for a tab,
and keep its agents listed, with a request like any other.
"""

import math
from collections.abc import Collection

import msgspec
import trio
from msgspec import Raw, Struct

from ....bridge.calls import Call
from ....bridge.links.base import Serve
from ....bridge.links.connection import Connection
from ....bridge.system.http import serve_app
from ....bridge.system.ports import Binder
from ....protocol.codec import encode
from ....protocol.errors import Failure
from ....protocol.messages import VERSION, Hello, Result
from .broker import Broker
from .queries import BrokerAnswer, Query
from .routes import Routes


class _Message(Struct):
    id: str = ""
    query: Query | None = None
    cancel: str = ""


class _BrokerConnection:
    """Answers each query in a task of its own."""

    def __init__(self, broker: Broker, nursery: trio.Nursery) -> None:
        self._broker = broker
        self._nursery = nursery
        self._working: dict[str, trio.CancelScope] = {}
        self._replies, self._ready = trio.open_memory_channel[bytes](math.inf)
        # A supervisor passes cancellations on only to a peer that has greeted.
        self._replies.send_nowait(encode({"hello": Hello(VERSION, "painter")}))

    async def send(self, message: bytes) -> None:
        asked = msgspec.json.decode(message, type=_Message)
        if asked.query:
            self._working[asked.id] = trio.CancelScope()
            self._nursery.start_soon(self._answer, asked.id, asked.query)
        elif scope := self._working.get(asked.cancel):
            scope.cancel()

    async def _answer(self, query_id: str, query: Query) -> None:
        with self._working[query_id]:
            await trio.lowlevel.checkpoint_if_cancelled()
            try:
                answer = BrokerAnswer(Raw(encode(await self._broker.answer(query))))
            except Failure as failure:
                answer = BrokerAnswer(failure=failure.to_json())
            self._replies.send_nowait(encode({"id": query_id, "result": Result(True, Raw(encode(answer)))}))
        del self._working[query_id]

    async def receive(self) -> bytes:
        return await self._ready.receive()

    async def close(self, *, replaced: bool = False) -> None:
        for scope in self._working.values():
            scope.cancel()


class PainterLink:
    dials_in = True
    ordered = False

    def __init__(self, port: int, origins: Collection[str], *, guest: bool) -> None:
        self.port = port
        self._origins = origins
        self._binder = Binder()
        self._broker = Broker(port, self._binder, guest=guest)

    async def run(self, serve: Serve, task_status: trio.TaskStatus[None]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve, _BrokerConnection(self._broker, nursery))
            await nursery.start(self._listen)
            task_status.started()

    async def _listen(self, task_status: trio.TaskStatus[None]) -> None:
        await serve_app(Routes(self._broker, self._origins), await self._binder.listen(self.port, task_status))

    def absence(self) -> Failure:
        return self._broker.absence()

    async def exchange(self, call: Call) -> Raw | tuple[Connection, Hello]:
        raise self.absence()
