"""The classic commands on any game that we dial: as they are, or as play commands where it has our client."""

from contextlib import suppress
from typing import Any

import trio

from ...bridge.game import Game, Request
from ...bridge.system import loopback
from ...protocol.codec import is_object
from ...protocol.errors import Failure
from ...protocol.messages import Watch
from ...protocol.steps import Step
from .classic import ClassicBridge, Greeted
from .driver import Driver, drive
from .outcome import explain, log_text, value_of

DEFAULT_TAIL = 40
QUIT_TIMEOUT = 5.0


async def command(driver: Driver, cmd: str, fields: dict[str, Any] | None = None) -> dict[str, Any]:
    """A classic command's reply, which may be the game's refusal."""
    if not driver.hello and isinstance(driver.classic, ClassicBridge):
        with suppress(Greeted):
            return await driver.classic.command(cmd, fields)
    fields = fields or {}
    match cmd:
        case "ping":
            await driver.look(Watch([]))
            return {"ok": True}
        case "screen":
            return {"frame": await driver.screen()}
        case "state":
            state = value_of((), (await driver.look(Watch([()], 5000, 500))).values[0])
            return state if is_object(state) else {"state": state} if state else {}
        case "log":
            tail = fields.get("tail")
            return {"lines": await log_lines(driver.game, tail if isinstance(tail, int) and tail > 0 else DEFAULT_TAIL)}
        case "quit":
            await driver.query(Request({"kind": "quit"}, changes=True), object)
            return {"ok": True}
        case "input" if not isinstance(fields.get("trigger"), str):
            raise Failure("bad-argument", "input needs a trigger.", 'Pass {"trigger":"jump"} as args.', sent="never")
        case _:
            step = Step(press=fields["trigger"]) if cmd == "input" else Step(call=cmd, args=fields or None)
            played = await driver.play([step])
            if played.failure:
                raise explain(played.failure, [step], driver.hello)
            return as_reply(played.steps[0].result)


def as_reply(result: Any) -> dict[str, Any]:
    """A step's result as a classic game would have put it."""
    if is_object(result):
        return result
    return {"ok": True} | ({"result": result} if result or result in (0, "") else {})


async def log_lines(game: Game, tail: int) -> list[str]:
    """What the client has logged; or what the process has printed, which says more once the game is gone."""
    logs, status = await game.logs(tail), await game.status()
    from_client = logs.lines and (status.hello or status.dials_in)  # a browser's own output is not the page's
    return logs.output if logs.output and not from_client else list(map(log_text, logs.lines))


async def quit_attached(game: Game, holder: str) -> tuple[dict[str, Any] | None, bool]:
    """Ask a game that we dial to quit. Returns its reply (`None` if it was not there) and whether its port is free."""
    reply: dict[str, Any] = {}
    port = (await game.status()).port
    async with drive(game, holder, changes=False, preempt=True) as driver:
        try:
            reply = await command(driver, "quit")
        except Failure as failure:
            if failure.code == "no-live-instance":
                return None, True
            if failure.code != "link-lost":  # a game may exit before it has replied
                raise
        return reply, await port_comes_free(port)


async def port_comes_free(port: int) -> bool:
    with trio.move_on_after(QUIT_TIMEOUT):
        while await loopback.is_listening(port):
            await trio.sleep(0.05)
        return True
    return False
