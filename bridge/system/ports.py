"""Whatever else holds a port is named, and left alone."""

from contextlib import suppress

import trio
lazy import psutil

from ...protocol.errors import Failure, excerpt
from . import loopback

REBIND_INTERVAL = 0.25


def _find(port: int) -> tuple[int, str] | None:

    with suppress(psutil.Error):
        if pid := loopback.owner_of(port):
            return pid, excerpt(psutil.Process(pid).name(), 80)
    return None


async def listener_on(port: int) -> tuple[int, str] | None:
    """The id and name of the process that listens on a port, if this user may see it."""
    return await trio.to_thread.run_sync(_find, port, abandon_on_cancel=True)


def _alive(pid: int) -> bool:

    return psutil.pid_exists(pid)


class Binder:
    """Listens on a port as soon as it is free."""

    def __init__(self) -> None:
        # Meanwhile, why not.
        self.taken: Failure | None = None

    async def listen(self, port: int, task_status: trio.TaskStatus[None]) -> list[trio.SocketListener]:
        """Reports that it has started after the first try, and returns after the one that succeeds."""
        holder = None
        while True:
            try:
                listeners, self.taken = await loopback.listen(port), None
                task_status.started()
                return listeners
            except Failure as failure:
                if not self.taken or (holder and not _alive(holder[0])):  # the search reads every process's sockets
                    if holder := await listener_on(port):
                        message = f"{failure.message} Process {holder[0]} ({holder[1]}) holds it."
                        failure = Failure(failure.code, message, failure.hint, sent="never")
                    self.taken = failure
            task_status.started()
            task_status = trio.TASK_STATUS_IGNORED
            await trio.sleep(REBIND_INTERVAL)
