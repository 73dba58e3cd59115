"""Checks of ticks, cancelling and the life of the link. The last ones leave the game unusable."""

from contextlib import suppress
from typing import Any

import trio

from ...bridge.links.connection import Closed, LineConnection
from ...bridge.system import loopback
from ...protocol.codec import decode, encode
from ...protocol.messages import Played
from .probe import FOREVER, Breach, Probe, call, check, failure_of, gain, key, require, same, wait

_PROMPT_SECONDS = 3


async def _play_forever(probe: Probe) -> str:
    """Start a play that holds a key and outlasts the suite, and wait until a tick shows it under way."""
    play_id = await probe.submit("play", steps=[key("down", "left"), *FOREVER])
    with trio.move_on_after(_PROMPT_SECONDS):
        while not (message := await probe.receive()).step:
            require(message.id is None, "a very long play ended at once")
        require(message.frame is not None, "a tick has no frame")
        return play_id
    raise Breach(f"no tick with a step came in {_PROMPT_SECONDS} s of play")


@check("state", "play")
async def cancel(probe: Probe) -> None:
    await probe.play(key("down", "space"))
    await probe.send({"cancel": "no such id"})
    await probe.send({"cancel": await _play_forever(probe)})
    with trio.move_on_after(_PROMPT_SECONDS) as patience:
        played = await probe.data(Played)
        failure_of(played, "cancelled", len(played.steps))
    require(not patience.cancelled_caught, f"a play went on for {_PROMPT_SECONDS} s after it was cancelled")
    await probe.require_released("after a cancel")


@check("state", "play")
async def link_drop(probe: Probe) -> None:
    await _play_forever(probe)
    await probe.reopen()
    with trio.move_on_after(_PROMPT_SECONDS) as patience:
        paused = (await probe.look()).paused
        same("paused after the link dropped", paused, probe.has("pause") and probe.hello.launch is not None)
    require(not patience.cancelled_caught, "a play went on after its link dropped")
    await probe.require_released("after the link dropped")


@check("play", "logs")
async def logs(probe: Probe) -> None:
    await probe.play(call("say", text="hello é"), *[call("say", text="again")] * 3, call("say", text="x" * 5000))
    for text, count in (("hello é", 1), ("again", 3), ("x" * 3000, 1)):
        lines = [line for line in probe.logs if text in line.text]
        same(f"lines with {text[:9]!r} before the reply", sum(line.count for line in lines), count)
        same("their levels", sorted({line.level for line in lines}), ["info"])
    require(all(len(line.text) <= 4001 for line in probe.logs), "a line is longer than 4,000 characters")


@check("play", "logs")
async def log_flood(probe: Probe) -> None:
    await probe.play(*(call("say", text=f"line {number}.") for number in range(300)))
    counted = sum(line.count for line in probe.logs) + sum(tick.dropped for tick in probe.ticks)
    require(counted >= 300, f"of 300 printed lines, {counted} were sent or counted as dropped")
    require(any("line 299." in line.text for line in probe.logs), "the newest line was dropped")


async def _exchange(probe: Probe, *pieces: bytes, closes: bool = True) -> Any:
    """Send these bytes on a connection of their own, and return the one reply, if any."""
    reply = None
    async with await loopback.dial(probe.port) as stream:
        connection = LineConnection(stream)
        with trio.move_on_after(_PROMPT_SECONDS) as patience, suppress(Closed, trio.BrokenResourceError):
            for index, piece in enumerate(pieces):
                await trio.sleep(0.05 if index else 0)
                await stream.send_all(piece)
            reply = decode(await connection.receive())
            if closes:
                raise Breach(f"a second reply came: {await connection.receive()!r}")
    require(not patience.cancelled_caught, f"the connection that sent {pieces[0]!r} was left waiting")
    return reply


def _line(**request: Any) -> bytes:
    return encode(request) + b"\n"


async def _space_presses(probe: Probe) -> int:
    return (await probe.play(wait(2))).after[0].value["keys"]["space"]["presses"]


@check("state", "play", dials_in=False)
async def classic_commands(probe: Probe) -> None:
    before = await _space_presses(probe)
    greeting = await _exchange(probe, _line(cmd="input", trigger="space", playbridge=1), closes=False)
    require(greeting and "hello" in greeting, "a second connection was not greeted")
    same("presses by the command that asked for the greeting", await _space_presses(probe) - before, 0)
    reply = await _exchange(probe, _line(cmd="input", trigger="space"))
    require(reply and reply.get("ok") is True, f"a classic input got {reply}")
    same("presses by a classic input", await _space_presses(probe) - before, 1)
    require("contract" in (await _exchange(probe, b'{"cmd":"st', b'ate"}\r\n') or {}), "a classic state lacks contract")
    require("error" in (await _exchange(probe, _line(cmd="noSuchCommand")) or {}), "an unknown cmd gave no error")


@check("state", "play", dials_in=False)
async def rude_connections(probe: Probe) -> None:
    before = await _space_presses(probe)
    async with await loopback.dial(probe.port) as idle:
        await idle.send_all(b'{"cmd":')
        for start in (b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"[1]\n"):
            same(f"the reply to {start!r}", await _exchange(probe, start + _line(cmd="input", trigger="space")), None)
        require(await _exchange(probe, _line(cmd="ping")) is not None, "an idle connection locks others out")
    same("presses by a command that followed a bad line", await _space_presses(probe) - before, 0)


@check("state", "play", "errors")
async def crash(probe: Probe) -> None:
    played = await probe.attempt(call("arm"), wait(30))
    require("contract crash" in failure_of(played, "game-error", 1).message, "the message lacks the error's text")
    require(gain(played, "updates") < 5, "the play went on after the error")
    levels = {line.level for line in probe.logs if "contract crash" in line.text}
    require("uncaught" in levels, "no uncaught log line came before the reply")


@check()
async def exit_on_quit(probe: Probe) -> None:
    code = await probe.refusal("quit")
    if code == "unsupported" and probe.dials_in:
        return
    same("the error for quit", code, None)
    probe.exited = True
    with suppress(Closed):
        with trio.move_on_after(_PROMPT_SECONDS * 2):
            while True:
                await probe.receive()
        raise Breach("the link stayed open after quit")


@check(dials_in=True)
async def replaced(probe: Probe) -> None:
    await probe.send({"event": "replaced"})
    await probe.close(replaced=True)
    probe.exited = True
    with trio.move_on_after(0.8):
        await probe.connect()
        raise Breach("the game dialled again after it was replaced")


CHECKS = (cancel, link_drop, logs, log_flood, classic_commands, rude_connections, crash, exit_on_quit, replaced)
