"""Runs the checks, in order, against one game."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import trio

from ...bridge.links.connection import Connection, LineConnection
from ...bridge.links.websocket import WebSocketLink
from ...bridge.system import loopback
from ...bridge.system.tasks import nursery_without_groups
from ...protocol.errors import Failure, suggest
from . import linking, playing, reading
from .probe import Breach, Check, Probe, wait

CHECKS = {check.name: check for module in (reading, playing, linking) for check in module.CHECKS}
_CHECK_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.status:8}{self.name}{': ' if self.detail else ''}{self.detail}"


async def run_contract(
    *,
    dial: int | None = None,
    listen: int | None = None,
    only: Collection[str] = (),
    origins: Collection[str] = (),
    patience: float = 30,
    task_status: trio.TaskStatus[int] = trio.TASK_STATUS_IGNORED,
) -> list[Outcome]:
    """Check the contract game that listens on the port `dial`, or that dials the port `listen`.

    It waits `patience` seconds for the game to greet. `listen=0` takes any port, and reports it through `task_status`.
    """
    if (dial is None) == (listen is None):
        raise Failure("bad-argument", "The suite needs one port.", "Give either dial or listen.")
    for name in only:
        if name not in CHECKS:
            raise Failure("bad-argument", f"There is no check {name!r}.", suggest(name, CHECKS))
    outcomes: list[Outcome] = []
    async with nursery_without_groups() as nursery:
        probe = _dialling(dial) if dial is not None else await _listening(nursery, listen or 0, origins)
        task_status.started(probe.port)
        try:
            await _meet(probe, patience)
            for check in CHECKS.values():
                if not only or check.name in only:
                    outcomes.append(await _run(check, probe))
        finally:
            await probe.close()
        nursery.cancel_scope.cancel()
    return outcomes


async def assert_contract(**options: Any) -> list[Outcome]:
    """`run_contract` for a test: raises `AssertionError`, naming each check that failed."""
    outcomes = await run_contract(**options)
    if failed := [str(outcome) for outcome in outcomes if outcome.status == "failed"]:
        raise AssertionError("The client breaks the contract:\n" + "\n".join(failed))
    return outcomes


def _dialling(port: int) -> Probe:
    async def connect() -> Connection:
        while True:
            with suppress(OSError):
                return LineConnection(await loopback.dial(port))
            await trio.sleep(0.05)

    return Probe(connect, port, dials_in=False)


async def _listening(nursery: trio.Nursery, port: int, origins: Collection[str]) -> Probe:
    arrive, arrivals = trio.open_memory_channel[Connection](math.inf)

    async def serve(connection: Connection) -> None:
        arrive.send_nowait(connection)
        await trio.sleep_forever()

    link = WebSocketLink(port, origins)
    await nursery.start(link.run, serve)
    if (absence := link.absence()).code == "port-taken":
        raise Failure(absence.code, absence.message, "Close what holds it, or choose another port.")
    return Probe(arrivals.receive, link.port, dials_in=True)


async def _meet(probe: Probe, patience: float) -> None:
    hint = "Start the contract game of docs/fakes.md, with your client in it."
    with trio.move_on_after(patience):
        try:
            return await probe.open()
        except Breach as breach:
            raise Failure("no-greeting", f"The game did not greet: {breach}.", hint) from None
    raise Failure("no-live-instance", f"No game greeted on port {probe.port} within {patience:g} s.", hint)


async def _run(check: Check, probe: Probe) -> Outcome:
    if lacking := [name for name in check.needs if not probe.has(name)]:
        return Outcome(check.name, "skipped", f"the game does not announce {', '.join(lacking)}")
    if check.dials_in not in (None, probe.dials_in):
        return Outcome(check.name, "skipped", "it is for the other wire")
    if probe.exited:
        return Outcome(check.name, "skipped", "the game has gone")
    problem = f"it took over {_CHECK_SECONDS} s"
    with trio.move_on_after(_CHECK_SECONDS):
        try:
            if probe.has("play"):
                # One frame lets the game see the last check's releases. It may fail, once the game has crashed.
                await probe.attempt(wait(1), **({"paused": True} if probe.has("pause") else {}))
            probe.ticks.clear()
            await check.run(probe)
            return Outcome(check.name, "passed")
        except (Breach, Failure) as error:
            problem = str(error)
        except (LookupError, TypeError, ValueError, AttributeError, OSError) as error:
            problem = f"a reply or the game's state has the wrong shape: {error!r}"
    if not probe.exited:
        # A new link ends whatever the failed check left running or held, so that one fault fails one check.
        try:
            await probe.reopen()
        except (Breach, Failure) as error:
            probe.exited = True
            problem += f"; then {error}"
    return Outcome(check.name, "failed", problem)
