"""Whether a process tree that has gone silent is at work, as in a slow frame or on a busy machine."""

from contextlib import suppress
from dataclasses import dataclass

lazy import psutil


@dataclass
class Activity:
    # The CPU seconds of each process so far.
    seconds: dict[int, float]
    # Whether any is on a core, or waiting for one or for the disk.
    runnable: bool

    def since(self, earlier: Activity) -> float:
        """The CPU seconds that the busiest process has used meanwhile."""
        return max((now - earlier.seconds.get(pid, 0) for pid, now in self.seconds.items()), default=0)


def activity_of(pid: int) -> Activity:
    """Blocks."""
    found = Activity({}, runnable=False)
    with suppress(psutil.Error):
        for process in (leader := psutil.Process(pid), *leader.children(recursive=True)):
            with suppress(psutil.Error):
                found.seconds[process.pid] = sum(process.cpu_times()[:2])
                # Elsewhere a process counts as running for as long as it is not suspended.
                found.runnable |= psutil.LINUX and process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return found
