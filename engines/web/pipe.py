"""The browser's end of our connection. Any user of the machine could drive it through a debugging port."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

# Chromium reads descriptor 3 and writes 4, and `subprocess` can place only 0 to 2.
_MOVE_PIPE = "import os, sys; os.dup2(0, 3); os.dup2(0, 4); os.execv(sys.argv[1], sys.argv[1:])"
_CHUNK = 1 << 16


@contextmanager
def connected(argv: list[str], end: socket.socket) -> Generator[tuple[list[str], dict[str, Any]]]:
    """The command, and the options for `Popen`, that start a browser on this socket."""
    argv = [argv[0], "--remote-debugging-pipe", *argv[1:]]
    if sys.platform != "win32":
        yield [sys.executable, "-I", "-S", "-c", _MOVE_PIPE, *argv], {"stdin": end.fileno()}
        return
    import msvcrt

    # On Windows it takes two inherited handles, which must be pipes: see AdoptPipes in its devtools_agent_host_impl.cc.
    with pipes_to(end) as descriptors:
        handles = [msvcrt.get_osfhandle(descriptor) for descriptor in descriptors]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        options = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})}
        yield [*argv, f"--remote-debugging-io-pipes={handles[0]},{handles[1]}"], options


@contextmanager
def pipes_to(end: socket.socket) -> Generator[tuple[int, int]]:
    """A descriptor that reads from the socket, and one that writes to it. Windows has only threads to wait on these."""
    (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()

    def feed(source: socket.socket) -> None:
        with suppress(OSError), source, os.fdopen(our_output, "wb") as pipe:
            while data := source.recv(_CHUNK):
                pipe.write(data)
                pipe.flush()

    def drain(sink: socket.socket) -> None:
        with suppress(OSError), sink, os.fdopen(our_input, "rb", buffering=0) as pipe:
            while data := pipe.read(_CHUNK):
                sink.sendall(data)

    for copy in (feed, drain):
        threading.Thread(target=copy, args=(end.dup(),), daemon=True).start()
    try:
        yield their_input, their_output
    finally:
        os.close(their_input)
        os.close(their_output)
