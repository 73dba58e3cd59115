"""A supervisor that also owns the game's process."""

import logging
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio
from msgspec import Raw, structs

from ..protocol.codec import encode
from ..protocol.errors import Failure
from ..protocol.messages import Hello, LogLine
from .calls import Call
from .config import GameConfig
from .game import Journal, Logs, Request, Status
from .launch import Launch
from .links.base import Link
from .links.tcp import TcpLink
from .links.wire import Wire
from .logs import Output
from .secrets import Secrets
from .supervisor import Supervisor
from .system.activity import activity_of
from .system.tasks import nursery_without_groups
lazy from .system import reaper

BOOT_TIMEOUT = 60.0
# How long a dropped connection may precede the exit that explains it, and the reverse.
EXIT_GRACE = 1.0
LAST_LINES = 20
# An overdue game that is at work gets this many more seconds of CPU time, in at most this long.
SLOW_FRAME, SLOW_FRAME_WAIT = 20.0, 120.0
_SAMPLE_INTERVAL = 0.25
# A share of one core that is more than a stuck game's sound and timers use.
_WORKING = 0.1

logger = logging.getLogger(__name__)


class Launched(Supervisor):
    def __init__(
        self,
        game: GameConfig,
        link: Link,
        start: Callable[[Launch], Awaitable[None]],
        *,
        seed: int,
        paused: bool,
        headless: bool,
        build: bool,
        progress: Callable[[str], None],
        isolated: bool = False,
    ) -> None:
        super().__init__(game.name, link)
        self.expected_errors = game.expected_errors
        secrets = self._secrets = Secrets()
        self.launch = Launch(
            game=game,
            seed=seed,
            paused=paused,
            headless=headless,
            build=build,
            port=link.port,
            token=os.urandom(8).hex(),
            password=link.password if isinstance(link, TcpLink) else "",
            isolated=isolated,
            scratch=Path(),
            output=Output(secrets.hide),
            secrets=secrets,
            on_held_back=lambda what: self.log.add([LogLine(f"playbridge held back: {what}", "warn")]),
            progress=progress,
        )
        self.ended = trio.Event()
        self._start = start
        self._life = trio.CancelScope()
        self._journal = Journal(obstacle=None if paused else "the game was launched running, in real time")
        self._move("start")

    @property
    def hello(self) -> Hello | None:
        hello, more = super().hello, self.launch.handlers
        if hello and more:
            return structs.replace(hello, capabilities=tuple(dict.fromkeys((*hello.capabilities, *more))))
        return hello

    @property
    def is_over(self) -> bool:
        """Whether the run has ended or been stopped. `ended` is set later, once nothing of it is left."""
        return self._gone is not None

    async def live(self) -> None:
        """The game's whole life. Whatever ends it becomes the error that later callers get."""

        launch, scratch = self.launch, None
        try:
            launch.scratch = Path(scratch := tempfile.mkdtemp(prefix="playbridge-"))
            reaper.watch_folder(scratch)
            for folder in ("saves", "files"):
                (launch.scratch / folder).mkdir()
            async with nursery_without_groups() as nursery:
                await nursery.start(self.run)
                launch.port = self.link.port
                try:
                    with self._life:
                        await self._start(launch)
                        with trio.move_on_after(EXIT_GRACE):  # for its last messages
                            await self.wait_until(lambda: not self.wire or self.wire.closed)
                except Failure as failure:
                    self._end(failure)
                else:
                    self._end(self._exit_report())
                nursery.cancel_scope.cancel()
        except Exception as error:  # one game's failure must reach neither the others nor the server
            logger.exception("The launcher of %s failed", self.name)
            self._gone = Failure("internal", f"The launcher failed: {error!r}.", "Report this, with the server's log.")
            self._end(self._gone)
        finally:
            if scratch:
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(partial(shutil.rmtree, scratch, ignore_errors=True))
                reaper.forget(scratch)
            self._move("exit")
            self.ended.set()

    def _exit_report(self) -> Failure:
        if self._life.cancel_called:
            return Failure("no-live-instance", f"{self.name} was stopped.", "Start it again with game_launch.")
        code = self.launch.exit_code
        message = f"{self.name} exited{'' if code is None else f' with code {code}'}"
        message += " before it answered." if self.state == "connecting" else "."
        hint = "game_look with logs shows more of its output, and game_launch starts it again."
        return Failure("game-exited", message, hint, exit_code=code, output=self.launch.output.tail(LAST_LINES))

    async def ready(self) -> None:
        """Wait until the game answers, or raise why it never will."""
        began = trio.current_time()
        while not await self._answers():
            if self._gone:
                await self.ended.wait()
                raise self._gone.copy()
            if self.launch.started and trio.current_time() > self.launch.started + BOOT_TIMEOUT:
                message = f"{self.name} started, but nothing answered on port {self.link.port} in {BOOT_TIMEOUT:.0f} s."
                hint = "Install its client with `playbridge init`, and use a debug build."
                raise Failure("no-client", message, hint, output=self.launch.output.tail(LAST_LINES))
            with trio.move_on_after(min(0.01 + (trio.current_time() - began) / 100, 0.2)):
                await self.wait_until(lambda: self._gone or self.hello)
        if self.hello and self.hello.launch not in (None, self.launch.token):
            raise Failure("port-taken", f"Another game answered on port {self.link.port}.", "Stop it, or launch again.")

    async def _answers(self) -> bool:
        if self._gone:
            return False
        if self._problem:
            raise self._problem.copy()
        if self.link.dials_in:  # a user's own `run` command may start a classic game, which never greets
            silent = self.wire and self.launch.game.run and trio.current_time() > self.wire.opened + EXIT_GRACE
            return bool(self.hello or silent)
        with suppress(Failure):
            async with self.turn("game_launch", changes=False) as turn:
                await turn.request(Request({"cmd": "ping"}))
            return True
        return False

    async def stop(self) -> None:
        if self.state != "exited":
            self._life.cancel()
            self._end(self._exit_report())
        await self.ended.wait()

    async def status(self) -> Status:
        # Its process may still be ending, but its callers have been told that it has.
        state = "exited" if self.is_over else self.state
        status = await super().status()
        return structs.replace(
            status,
            state=state,
            seed=self.launch.seed,
            exit_code=self.launch.exit_code,
            held_back=[*self.launch.held_back],
        )

    async def logs(self, tail: int | None = None) -> Logs:
        logs = await super().logs(tail)
        return structs.replace(logs, output=self.launch.output.tail(tail)) if tail else logs

    async def _wait_while_working(self, call: Call) -> None:
        if not (pid := self.launch.pid) or call.done.is_set():
            return
        due, idle = call.due, 0
        with trio.move_on_at(due + SLOW_FRAME_WAIT):
            first = last = await trio.to_thread.run_sync(activity_of, pid)
            while call.due == due and not call.done.is_set() and idle < 2 and last.since(first) < SLOW_FRAME:
                with trio.move_on_after(_SAMPLE_INTERVAL):
                    await call.done.wait()
                earlier, last = last, await trio.to_thread.run_sync(activity_of, pid)
                idle = 0 if last.runnable or last.since(earlier) > _WORKING * _SAMPLE_INTERVAL else idle + 1

    def _greeted(self) -> None:
        for what in self.hello.held_back if self.hello else ():
            self.launch.hold_back(what)
        super()._greeted()

    def _absence(self) -> Failure:
        if self.state == "connecting":
            return Failure("starting", f"{self.name} is still starting.", "Ask again shortly.", sent="never")
        return super()._absence()

    async def _dispatch(self, call: Call, nursery: trio.Nursery) -> None:
        if call.request.body.get("kind") in self.launch.handlers and call.wanted:
            nursery.start_soon(self._handle, call)
        else:
            await super()._dispatch(call, nursery)

    async def _handle(self, call: Call) -> None:
        call.sent = True
        with call.work:
            try:
                call.end(Raw(encode(await self.launch.handlers[call.request.body["kind"]](call.request.body))))
            except Failure as failure:
                call.fail(failure)

    async def _lose(self, wire: Wire, why: Failure) -> None:
        if not self.link.dials_in:  # a crash closes the socket a moment before its exit code is known
            wire.closed = True
            self._move("drop")
            with trio.move_on_after(EXIT_GRACE):
                await self.wait_until(lambda: self._gone)
        await super()._lose(wire, why)

    def _drop(self, wire: Wire, why: Failure) -> None:
        if wire is self.wire and self.link.dials_in:
            self.note(Journal(obstacle="the page was reloaded during the run"))
        super()._drop(wire, why)
