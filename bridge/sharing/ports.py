"""One attached game for all of a user's processes: its port passes from owner to owner."""

from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio

from ...protocol.errors import Failure
from ..game import BUDGET, Game, Journal, Logs, Status, Turn
from ..links.base import Link
from ..links.websocket import WebSocketLink
from ..supervisor import Supervisor
from .claims import Claim
from .relay import Owner
from .remote import GameService, RemoteGame

# How long a port that has just been opened waits for a game, which dials at least twice a second.
DIAL_WAIT, GUEST_DIAL_WAIT = 0.6, 1.2
# The same if a game was on it when its last owner went. A browser spaces failed dials by up to 5 s.
REDIAL_WAIT = 6.0
HAND_OVER_WAIT = 60.0


class SharedPort:
    """The game on a port, through our own supervisor if we own the port, and through its owner's until we do.

    A `guest` is a short-lived process. It looks for the owner only when it needs the game, so it never takes a port
    from under a server that is about to succeed to it.
    """

    def __init__(self, name: str, link: Link, home: Path, *, guest: bool) -> None:
        self.name = name
        self.expected_errors: tuple[str, ...] = ()
        self.life = trio.CancelScope()
        self._own = Supervisor(name, link)
        self._claim = Claim(home, f"{type(link).__name__.lower()}-{link.port}")
        self._guest = guest
        self._game: Game | None = None
        self._settled = trio.Event()
        self._wanted = trio.Event()

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        try:
            with self.life:
                if self._guest or not self._claim.acquire():
                    task_status.started()
                    task_status = trio.TASK_STATUS_IGNORED
                    await self._follow()
                async with trio.open_nursery() as nursery:
                    await nursery.start(self._own.run)
                    await self._claim.publish(nursery, GameService(self._own))
                    if self._own.link.dials_in:
                        wait = REDIAL_WAIT if self._claim.is_marked else GUEST_DIAL_WAIT if self._guest else DIAL_WAIT
                        self._own.dial_due = trio.current_time() + wait
                        nursery.start_soon(self._mark_while_live)
                    if self._guest:
                        await self._own.await_dial()
                    self._settle(self._own)
                    task_status.started()
        finally:
            self._claim.release()
            nobody = Owner(gone=Failure("stopped", f"playbridge let go of {self.name}.", "See game_status."))
            self._settle(self._through(nobody))

    async def _follow(self) -> None:
        """Go through one owner after another, until the port is ours."""

        async def follow(owner: Owner) -> None:
            self._settle(self._through(owner))
            if not owner.gone:
                if isinstance(link := self._own.link, WebSocketLink) and link.origins:
                    owner.post(b"allow", link.origins, lambda answer: None)
                hint = "Another process takes over at once. Look at the game before you repeat anything."
                await owner.listen(Failure("owner-lost", f"The port's owner, {owner}, let go of it.", hint))
                self._game, self._settled, self._wanted = None, trio.Event(), trio.Event()
            if self._guest:
                await self._wanted.wait()

        if self._guest:
            await self._wanted.wait()
        await self._claim.succeed(follow)

    def _through(self, owner: Owner) -> RemoteGame:
        return RemoteGame(self.name, owner, Status("absent", self._own.link.port, self._own.link.dials_in))

    async def _mark_while_live(self) -> None:
        """Leave word for the next owner that a game is on the port."""
        game = self._own
        await game.await_dial()
        while True:
            self._claim.mark(live := game.state == "live")
            await game.wait_until(lambda live=live: (game.state == "live") != live)

    def _settle(self, game: Game) -> None:
        self._game = game
        self._settled.set()

    async def _current(self) -> Game:
        while not self._game:
            self._wanted.set()
            await self._settled.wait()
        return self._game

    async def hand_over(self) -> None:
        """Let the calls that others have begun through us finish, then let go."""
        if self._game is self._own:
            with suppress(Failure):
                async with self._own.turn("a hand-over", changes=False, budget=HAND_OVER_WAIT):
                    self.life.cancel()

    def turn(
        self, holder: str, *, changes: bool, budget: float = BUDGET, preempt: bool = False
    ) -> AbstractAsyncContextManager[Turn]:
        take = self._own.turn if self._game is self._own else self._turn_with_whoever_owns
        return take(holder, changes=changes, budget=budget, preempt=preempt)

    @asynccontextmanager
    async def _turn_with_whoever_owns(
        self, holder: str, *, changes: bool, budget: float, preempt: bool
    ) -> AsyncGenerator[Turn]:
        async with AsyncExitStack() as stack:
            while True:
                game = await self._current()
                try:
                    turn = await stack.enter_async_context(
                        game.turn(holder, changes=changes, budget=budget, preempt=preempt)
                    )
                    break
                except Failure as failure:
                    # As on a reconnect, a queued read moves on, and a queued change fails: ids may now differ.
                    if changes or failure.code != "owner-lost":
                        raise
            yield turn

    async def status(self) -> Status:
        return await (await self._current()).status()

    async def logs(self, tail: int | None = None) -> Logs:
        return await (await self._current()).logs(tail)

    async def journal(self) -> Journal:
        return await (await self._current()).journal()

    async def stop(self) -> None:
        """An attached game is not ours to end."""
