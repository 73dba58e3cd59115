"""What the benchmarks share: a bare stdio client that adds little to any server's time, games as processes, tables."""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec
import psutil
from playbridge.bridge.system.loopback import free_port

HERE = Path(__file__).parent
PLAYBRIDGE = [sys.executable, "-m", "playbridge.cli"]


class Server:
    """An MCP server over stdio, past its handshake."""

    def __init__(self, argv, cwd=None, env=None):
        env = os.environ | {"RATE_LIMIT_MAX": "1000000000", "EMPTYSOCK_BRIDGE_PORT": str(free_port())} | (env or {})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(argv, cwd=cwd, env={key: str(value) for key, value in env.items()}, **pipes)
        self.calls = self.reply_bytes = self.last_bytes = self._id = 0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def _send(self, message):
        self.process.stdin.write(msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        while (reply := msgspec.json.decode(line := self.process.stdout.readline())).get("id") != self._id:
            pass
        self.last_bytes = len(line)
        return reply["result"]

    def call(self, tool, /, **arguments):
        """The reply's text. A failure ends the benchmark, so that no error is ever timed as an answer."""
        # Claude Code marks every call like this.
        meta = {"claudecode/toolUseId": f"toolu_{self.calls:024}", "progressToken": self.calls}
        result = self.request("tools/call", {"name": tool, "arguments": arguments, "_meta": meta})
        text = "".join(block.get("text", "") for block in result["content"])
        if result.get("isError"):
            raise RuntimeError(f"{tool}: {text}")
        self.calls += 1
        self.reply_bytes += len(text.encode())
        return text

    def json(self, tool, /, **arguments):
        return json.loads(self.call(tool, **arguments))

    def peak_mb(self):
        if sys.platform == "linux":
            return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
        memory = psutil.Process(self.process.pid).memory_info()
        return getattr(memory, "peak_wset", memory.rss) / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.communicate()


def ours(*arguments, cwd=None, env=None):
    return Server([*PLAYBRIDGE, "serve", *arguments], cwd, env)


def baseline(env=None):
    """The Node relay, which takes `MCP_DEFOLD_PROJECTS` and `EMPTYSOCK_BRIDGE_PORT`."""
    folder = HERE / "baseline"
    if not (folder / "node_modules").exists():
        subprocess.run([shutil.which("npm"), "install", "--silent", "--no-package-lock"], cwd=folder, check=True)
    return Server([shutil.which("node"), "relay.mjs"], folder, env)


def registry(folder, port):
    """The variable that points either server at a game on this port."""
    path = Path(folder, "projects.json")
    path.write_text(json.dumps({"game": {"root": str(folder), "port": port}}))
    return {"MCP_DEFOLD_PROJECTS": path}


@contextmanager
def fake(game, *options, port=None):
    """`python -m playbridge.fakes GAME OPTIONS`. Without `port` it listens on one, which is yielded when it is up."""
    own = port or free_port()
    argv = [sys.executable, "-m", "playbridge.fakes", game, "--port", str(own), *map(str, options)]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        try:
            if not port:
                await_listener(own)
            yield own
        finally:
            process.terminate()


def await_listener(port):
    eventually(lambda: socket.create_connection(("127.0.0.1", port)).close())


def eventually(attempt, seconds=20):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except OSError, RuntimeError, KeyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def time_ms(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def median_ms(*works, runs, warm=1):
    """The median time of each piece of work. They alternate in ten rounds, so that noise falls on all alike."""
    times = [[] for _ in works]
    for work in works:
        for _ in range(warm):
            work()
    rounds = min(runs, 10)
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            taken.extend(time_ms(work) for _ in range(runs // rounds))
    medians = list(map(statistics.median, times))
    return medians if len(works) > 1 else medians[0]


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    shown = (f"{cell:,.{2 if abs(cell) < 100 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
