"""The suite's end of a link. It hides nothing that a client sends, and forgives nothing that the server would not."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import trio

from ...bridge.links.connection import Connection
from ...clients.python.paths import resolve
from ...protocol.codec import dumps, encode, is_list, is_object
from ...protocol.compiler import compile_steps
from ...protocol.errors import excerpt
from ...protocol.messages import Hello, Incoming, LogLine, Looked, Played, Reading, Result, StepFailure, parse
from ...protocol.steps import MAX_FRAMES

T = TypeVar("T")
Json = dict[str, Any]

SILENCE_SECONDS = 8
STORED = ["contract", "stored"]
UPDATES = ["path", "contract", "updates"]
TRUE, FALSE = ["value", True], ["value", False]
# Longer than any engine takes to be cancelled.
FOREVER: list[Json] = [{"op": "wait", "frames": MAX_FRAMES}] * 100


class Breach(Exception):
    """The client did something that PROTOCOL.md rules out."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Breach(problem)


def _canonical(value: Any) -> Any:
    """Tells `true` from 1, and takes `{}` for `[]`, since Lua has only one empty table."""
    if is_object(value):
        return {key: _canonical(item) for key, item in value.items()} or []
    if is_list(value):
        return [_canonical(item) for item in value]
    return ("boolean", value) if isinstance(value, bool) else value


def same(what: str, actual: Any, expected: Any) -> None:
    if _canonical(actual) != _canonical(expected):
        raise Breach(f"{what}: expected {excerpt(dumps(expected), 300)}, got {excerpt(dumps(actual), 300)}")


def failure_of(played: Played, code: str, step: int = 0) -> StepFailure:
    if not played.failure:
        raise Breach(f"expected the failure {code}, but every step passed")
    same("the failure's code and step", [played.failure.code, played.failure.step], [code, step])
    same("the number of finished steps", len(played.steps), step)
    return played.failure


def gain(played: Played, *path: str) -> Any:
    """How much a number under `contract` grew during a play."""
    require(played.before and played.after, "the reply lacks before or after")
    return resolve(played.after[0].value, path) - resolve(played.before[0].value, path)


def wait(frames: int) -> Json:
    return {"op": "wait", "frames": frames}


def key(op: str, name: str, **fields: int) -> Json:
    return {"op": op, "key": name, **fields}


def call(name: str, **args: Any) -> Json:
    return {"op": "call", "name": name, "args": args}


def expect(tree: list[Any]) -> Json:
    return {"op": "expect", "that": tree}


class Probe:
    def __init__(self, connect: Callable[[], Awaitable[Connection]], port: int, *, dials_in: bool) -> None:
        self.connect = connect
        self.port = port
        self.dials_in = dials_in
        self.hello = Hello(0)
        self.ticks: list[Incoming] = []
        self.exited = False
        self._connection: Connection | None = None
        self._ids = (f"q{number}" for number in itertools.count())
        self._unanswered: list[str] = []

    @property
    def logs(self) -> list[LogLine]:
        return [line for tick in self.ticks for line in tick.logs]

    def has(self, capability: str) -> bool:
        return capability in self.hello.capabilities

    async def open(self) -> None:
        self._connection = await self.connect()
        self._unanswered.clear()
        if not self.dials_in:
            await self.send({"cmd": "ping", "playbridge": 1})
        require((await self.receive()).hello, "the first message was not a greeting")

    async def close(self, *, replaced: bool = False) -> None:
        if connection := self._connection:
            self._connection = None
            with trio.move_on_after(2):
                await connection.close(replaced=replaced)

    async def reopen(self) -> None:
        await self.close()
        if not self.dials_in:
            # Give the client time to see that its last connection has ended, before it has another.
            await trio.sleep(0.15)
        with trio.move_on_after(SILENCE_SECONDS):
            return await self.open()
        raise Breach("the game did not come back after its link was closed")

    @property
    def connection(self) -> Connection:
        if not self._connection:
            raise Breach("there is no link to the game")
        return self._connection

    async def send(self, message: Json) -> None:
        await self.connection.send(encode(message))

    async def receive(self) -> Incoming:
        with trio.move_on_after(SILENCE_SECONDS):
            data = await self.connection.receive()
            message = parse(data.encode() if isinstance(data, str) else data, Incoming, "the suite")
            self.hello = message.hello or self.hello
            if message.event == "tick":
                self.ticks.append(message)
            if message.id is not None:
                same("the id of the next reply", message.id, self._unanswered.pop(0) if self._unanswered else None)
            return message
        raise Breach(f"the game sent nothing for {SILENCE_SECONDS} s")

    async def submit(self, kind: str, **fields: Any) -> str:
        """Send a query without waiting for its reply."""
        if "steps" in fields:
            fields["steps"] = compile_steps(fields["steps"], self.hello)
        self._unanswered.append(query_id := next(self._ids))
        await self.send({"id": query_id, "query": {"kind": kind, **fields}})
        return query_id

    async def result(self) -> Result | None:
        """The next reply's result, if it has one."""
        while (message := await self.receive()).id is None:
            pass
        return message.result or None

    async def data(self, shape: type[T]) -> T:
        result = await self.result()
        if not result or not result.ok:
            raise Breach(f"a query was refused: {dumps(result and result.error)}")
        return parse(result.data, shape, "a query")

    async def ask(self, kind: str, shape: type[T], **fields: Any) -> T:
        await self.submit(kind, **fields)
        return await self.data(shape)

    async def refusal(self, kind: str, **fields: Any) -> str | None:
        """The code with which a query fails, or `None` if it does not."""
        await self.submit(kind, **fields)
        if not (result := await self.result()):
            return "unsupported"
        require(result.ok or result.error, "a refusal has no error")
        return result.error.code if result.error and not result.ok else None

    async def look(self, *paths: list[Any], **fields: Any) -> Looked:
        looked = await self.ask("look", Looked, paths=paths, **fields)
        same("the number of readings", len(looked.values), len(paths))
        return looked

    async def read(self, *path: str | int, **fields: Any) -> Reading:
        return (await self.look(list(path), **fields)).values[0]

    async def attempt(self, *steps: Json, **fields: Any) -> Played:
        """Play steps that may fail, watching `contract`."""
        return await self.ask("play", Played, **({"steps": steps, "watch": {"paths": [["contract"]]}} | fields))

    async def play(self, *steps: Json, **fields: Any) -> Played:
        played = await self.attempt(*steps, **fields)
        require(not played.failure, f"a play failed: {excerpt(dumps(played.failure), 500)}")
        same("the number of finished steps", len(played.steps), len(steps))
        return played

    async def store(self, value: Any) -> None:
        await self.play(call("store", value=value))

    async def require_released(self, when: str) -> None:
        # An engine that reads input at the start of a frame may see a release one frame late.
        await self.play(wait(1))
        played = await self.play(wait(2))
        for name in ("left", "space"):
            same(f"frames with {name} down {when}", gain(played, "keys", name, "frames"), 0)


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Probe], Awaitable[None]]
    needs: tuple[str, ...]
    # True or False for a check of only the games that dial in, or only those that listen.
    dials_in: bool | None


def check(*needs: str, dials_in: bool | None = None) -> Callable[[Callable[[Probe], Awaitable[None]]], Check]:
    """Make a function into a check, of games that have these capabilities."""
    return lambda run: Check(run.__name__, run, needs, dials_in)
