"""Large parsing jobs, each in a process of its own.

A thread would not do. A parser, and the collection of its garbage, hold the interpreter's lock from start to end, and
every call to a live game would wait. Jobs only read, so one that outlives a killed server does no harm.
"""

import gc
import pickle
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import trio

from ...protocol.errors import Failure

# A few milliseconds of parsing. Below this, starting a process would cost far more than it saves.
SMALL = 128 << 10

_processes = trio.CapacityLimiter(2)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


async def run_apart[*Arguments, T](size: int, job: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Run a blocking job over `size` bytes. Its result must be small, since the server goes on to render it."""
    if size <= SMALL:
        return await trio.to_thread.run_sync(job, *arguments)
    # -P keeps the user's own `random.py` in the working folder from being imported.
    argv = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    async with _processes:
        done = await trio.run_process(argv, stdin=pickle.dumps((job, arguments)), capture_stdout=True, check=False)
    if done.returncode:
        message = f"The process that parses large files ended with code {done.returncode}."
        raise Failure("worker-failed", message, "Check for free memory, and see the server's log.")
    result, error = pickle.loads(done.stdout)
    if error:
        failure = Failure.from_json(error)
        failure.context = result
        raise failure
    return result


def main() -> None:
    gc.disable()  # parsed JSON has no cycles, and looking for them would double the time
    job, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = job(*arguments), None
    except Failure as failure:
        outcome = failure.context, failure.to_json()
    pickle.dump(outcome, sys.stdout.buffer)
