"""Steps, cancelling, logs and connections."""

import contextlib
import socket
from typing import Any

from lua.wire import Wire
from playbridge.protocol.compiler import to_primitives

HOLD = {"op": "hold", "key": "a", "frames": 10**12}
FOREVER = to_primitives(HOLD)


def begin_holding(wire: Wire) -> None:
    wire.send({"id": "7", "query": {"kind": "play", "steps": [{"op": "down", "key": "b"}, FOREVER]}})
    while wire.read().get("step") != 1:
        pass


def classic(port: int, **request: Any) -> Any:
    wire = Wire.to(port)
    wire.send(request)
    wire.socket.shutdown(socket.SHUT_WR)
    reply = wire.read()
    assert wire.read() is None
    return reply


def test_steps_land_on_exact_frames(start) -> None:
    wire = Wire.to(start()).greet()
    played = wire.play(
        {"op": "hold", "key": "jump", "frames": 3},
        {"op": "press", "key": "jump"},
        {"op": "click", "x": 1, "y": 2},
        {"op": "text", "text": "é日"},
        {"op": "until", "that": [">=", ["path", "updates"], ["value", 10]], "frames": 3},
        {"op": "call", "name": "echo", "args": {"a": [1]}},
    )
    assert played["steps"] == [*({"frame": frame} for frame in (3, 5, 6, 7, 10)), {"frame": 10, "result": {"a": [1]}}]
    assert wire.value("events") == ["+jump@0", "-jump@3", "+jump@4", "-jump@5", "+left@5", "-left@6", "é", "日"]


def test_a_failed_step_releases_its_key(start) -> None:
    wire = Wire.to(start()).greet()
    played = wire.play(HOLD, invariants=[["<", ["path", "updates"], ["value", 4]]], watch={"paths": [["held"]]})
    values = [{"path": ["updates"], "value": 4}]
    assert played["failure"] == {"step": 0, "code": "invariant-broken", "invariant": 0, "values": values}
    assert played["after"] == [{"value": []}]


def test_bad_requests_are_named_and_run_nothing(start) -> None:
    wire = Wire.to(start()).greet()
    for step in (5, {"op": "fly"}, [{"op": "down"}], {"op": "wait"}, {"op": "call", "name": "fly"}):
        played = wire.data("play", steps=[step, {"op": "wait", "frames": 1}])
        assert (played["frame"], played["failure"]["step"], played["failure"]["code"]) == (0, 0, "bad-step")
    assert wire.play({"op": "expect", "that": ["+", 1]})["failure"]["code"] == "bad-type"
    for kind, fields in [("look", {"paths": 1}), ("look", {"paths": [[-1]]}), ("play", {"steps": [], "watch": 1})]:
        assert wire.ask(kind, **fields)["error"]["code"] == "bad-request"
    assert wire.ask("dance")["error"]["code"] == wire.ask("screenshot")["error"]["code"] == "unsupported"
    failure = wire.play({"op": "call", "name": "throw"})["failure"]
    assert failure["code"] == "game-error"
    assert "thrown on purpose\nstack traceback" in failure["message"]


def test_cancel_releases_every_key(start) -> None:
    wire = Wire.to(start()).greet()
    begin_holding(wire)
    wire.send({"id": "8", "query": {"kind": "play", "steps": [FOREVER]}})
    wire.send({"cancel": "8"})
    wire.send({"cancel": "7"})
    assert [wire.result()["data"]["failure"] for _ in "78"] == [{"step": n, "code": "cancelled"} for n in (1, 0)]
    assert wire.value("held") == []


def test_a_dropped_link_releases_every_key_and_resumes(start) -> None:
    port = start()
    wire = Wire.to(port).greet()
    begin_holding(wire)
    wire.close()
    looked = Wire.to(port).greet().data("look", paths=[["held"]])
    assert (looked["values"], looked["paused"]) == ([{"value": []}], False)


def test_logs_fold_and_overflow_and_new_commands_are_announced(start) -> None:
    wire = Wire.to(start()).greet()
    wire.play({"op": "call", "name": "print", "args": {"lines": 3, "text": "x" * 5000}})
    assert wire.logs == [{"level": "info", "text": "x" * 4000 + "…", "frame": 0, "count": 3}]
    wire.play({"op": "call", "name": "print", "args": {"lines": 250}})
    assert (wire.logs[1]["text"], len(wire.logs), sum(tick["dropped"] for tick in wire.ticks)) == ("line 51", 201, 50)
    wire.play({"op": "call", "name": "learn", "args": {"name": "fly"}})
    assert "fly" in wire.hello["commands"]


def test_classic_commands(start) -> None:
    port = start()
    assert classic(port, cmd="ping")["ok"]
    assert classic(port, cmd="input", trigger="jump") == {"ok": True}
    assert classic(port, cmd="state")["events"] == ["+jump@0", "-jump@1"]
    assert classic(port, cmd="echo", mode="casual") == {"ok": True, "mode": "casual"}
    assert classic(port, cmd="print", lines=3) == {"ok": True}
    assert classic(port, cmd="log", tail=2) == {"lines": ["line 2", "line 3"]}
    assert '"fly"' in classic(port, cmd="input", trigger="fly")["error"]
    assert '"fly"' in classic(port, cmd="fly")["error"]
    assert classic(port, cmd="quit") == {"ok": True}


def test_rude_connections_lock_nobody_out(start) -> None:
    port = start("{ big = ('x'):rep(9000) }")
    wire = Wire.to(port).greet()
    idle = [Wire.to(port) for _ in range(30)]
    assert classic(port, cmd="ping")["ok"]
    idle += [Wire.to(port) for _ in range(20)]
    idle[-1].socket.sendall(b'{"cmd":')
    deaf = Wire.to(port).greet()
    for _ in range(100):
        deaf.send({"id": "1", "query": {"kind": "look", "paths": [["big"]] * 100}})
    for line in (b'POST / HTTP/1.1\r\n\r\n{"cmd":"quit"}\n', b"[]\n", b"\xff\n", b"{" * (8 * 2**20 + 1)):
        rude = Wire.to(port)
        with contextlib.suppress(ConnectionError):
            rude.socket.sendall(line)
        assert rude.read() is None
    assert idle[0].read() is None
    assert classic(port, cmd="ping")["ok"]
    assert wire.play({"op": "wait", "frames": 2})["frame"] == 2


def test_dialling_greets_first_redials_and_yields_when_replaced(start) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        start(dial=server.getsockname()[1])
        Wire(server.accept()[0]).close()
        wire = Wire(server.accept()[0])
        assert wire.read()["hello"]["engine"] == "test"
        assert wire.play({"op": "wait", "frames": 2}, paused=True)["paused"]
        wire.send({"event": "replaced"})
        assert wire.read() is None
        server.settimeout(0.6)
        with contextlib.suppress(TimeoutError):
            assert not server.accept()
