"""A bare, blocking peer for the Lua client, so that tests see exactly what is on the wire."""

import json
import socket
from typing import Any

from playbridge.protocol.compiler import to_primitives


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.socket.settimeout(20)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = connection.makefile("rb")
        self.hello: dict[str, Any] = {}
        self.ticks: list[dict[str, Any]] = []

    @classmethod
    def to(cls, port: int) -> Wire:
        return cls(socket.create_connection(("127.0.0.1", port)))

    def close(self) -> None:
        self.lines.close()
        self.socket.close()

    def send(self, message: Any) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def read(self) -> Any:
        """The next message, or `None` once the game has hung up."""
        try:
            line = self.lines.readline()
        except ConnectionResetError:
            return None
        message = json.loads(line.decode()) if line else None
        if message and "hello" in message:
            self.hello = message["hello"]
        if message and message.get("event") == "tick":
            self.ticks.append(message)
        return message

    def greet(self) -> Wire:
        self.send({"cmd": "ping", "playbridge": 1})
        assert "hello" in self.read()
        return self

    def result(self) -> dict[str, Any]:
        while "result" not in (message := self.read()):
            pass
        return message["result"]

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        self.send({"id": "1", "query": {"kind": kind, **fields}})
        return self.result()

    def data(self, kind: str, **fields: Any) -> Any:
        result = self.ask(kind, **fields)
        assert result["ok"], result
        return result["data"]

    def play(self, *steps: dict[str, Any], **fields: Any) -> dict[str, Any]:
        return self.data("play", steps=[*map(to_primitives, steps)], **fields)

    def value(self, *path: str | int, **bounds: int) -> Any:
        return self.data("look", paths=[path], **bounds)["values"][0]["value"]

    @property
    def logs(self) -> list[dict[str, Any]]:
        return [line for tick in self.ticks for line in tick["logs"]]
