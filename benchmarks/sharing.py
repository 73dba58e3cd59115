"""What going through another process costs, and whether numbered inputs survive the death of a port's owner."""

import argparse
import json
import os
import queue
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import psutil
import trio
from harness import PLAYBRIDGE, eventually, fake, median_ms, ours, row, table
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import Game, command, tcp_game, websocket_game

WIRES = ("websocket", "tcp", "classic")


def project(folder, wire, port):
    """Write the config for one game, and return the variables under which servers in this folder share it."""
    engine = "fake-world" if wire == "websocket" else "fake"
    Path(folder, "playbridge.toml").write_text(f'[games.game]\nengine = "{engine}"\nport = {port}\n')
    return {"PLAYBRIDGE_HOME": str(Path(folder, "home"))}


class Ledger(Game):
    def load(self):
        self.applied = Counter()
        return {}

    @command
    def mark(self, number):
        self.applied[number] += 1


@contextmanager
def running(game, wire, port):
    """The game, on a thread of its own."""
    up, done = threading.Event(), threading.Event()

    async def live():
        serve = websocket_game if wire == "websocket" else tcp_game
        async with serve(game, port, classic=wire == "classic", fps=None):
            up.set()
            await trio.to_thread.run_sync(done.wait)

    with ThreadPoolExecutor(1) as pool:
        life = pool.submit(trio.run, live)
        try:
            up.wait(20)
            yield
        finally:
            done.set()
            life.result()


@dataclass
class Tally:
    # For each number, what its sender was told: "applied", "possibly-applied", or nothing because its server died.
    told: dict = field(default_factory=dict)
    applied: Counter = field(default_factory=Counter)
    # For each kill, the seconds until every other server had been answered again.
    gaps: list = field(default_factory=list)

    @property
    def twice(self):
        return [number for number, times in self.applied.items() if times > 1]

    @property
    def invented(self):
        return [number for number, told in self.told.items() if told == "applied" and not self.applied[number]]


def send(server, number):
    steps = [{"call": "mark", "args": {"number": number}}]
    try:
        result = server.request("tools/call", {"name": "game_play", "arguments": {"steps": steps}})
    except OSError, msgspec.DecodeError:
        return None
    if not result.get("isError"):
        return "applied"
    error = json.loads(result["content"][0]["text"])["error"]
    return "applied" if error.get("steps_finished") else error["sent"]


def owner_among(servers, env):
    (record,) = Path(env["PLAYBRIDGE_HOME"], "owners").glob("*link-*.json")
    process = psutil.Process(json.loads(record.read_bytes())["pid"])
    # On Windows a virtual environment's Python is a launcher, whose child does the work.
    (server,) = [each for each in servers if each.process.pid in (process.pid, process.ppid())]
    return server, process


def one_round(servers, env, numbers, fatal, tally):
    """All servers send these numbers at once. The owner is killed as `fatal` is about to go, and is returned."""
    victim, process = owner_among(servers, env)
    waiting, killed = queue.SimpleQueue(), []
    for number in numbers:
        waiting.put(number)
    deadline = time.monotonic() + 60

    def work(server):
        resumed = None
        while True:
            try:
                number = waiting.get_nowait()
            except queue.Empty:
                return resumed
            if number == fatal:
                process.kill()
                killed.append(time.monotonic())
            # An input that was never sent is sent again, as an agent would: were that untrue, it would count twice.
            while True:
                began, told = time.monotonic(), send(server, number)
                if told != "never" or began > deadline:
                    break
                time.sleep(0.005)
            tally.told[number] = told
            if told is None:
                return None
            if told == "applied" and killed and began > killed[0]:
                resumed = resumed or time.monotonic()

    with ThreadPoolExecutor(len(servers)) as pool:
        resumed = list(pool.map(work, servers))
    tally.gaps.append(max(filter(None, resumed)) - killed[0])
    return victim


def storm(folder, wire, *, servers, inputs, kills, seed=1):
    """Servers from one config send numbered inputs to one game. Each killed owner is replaced by a new server."""
    port, rng, game, tally = free_port(), random.Random(seed), Ledger(), Tally()
    env = project(folder, wire, port)
    with running(game, wire, port), ExitStack() as stack, ThreadPoolExecutor(servers) as pool:

        def start():
            server = stack.enter_context(ours("--toolsets", "play", cwd=folder, env=env))
            eventually(lambda: server.call("game_look"))
            return server

        alive = [future.result() for future in [pool.submit(start) for _ in range(servers)]]
        for kill in range(kills):
            numbers = range(kill * inputs // kills, (kill + 1) * inputs // kills)
            alive.remove(one_round(alive, env, numbers, rng.choice(numbers[: len(numbers) // 2]), tally))
            if kill + 1 < kills:
                alive.append(start())
    tally.applied = game.applied
    return tally


def relay_times(wire, name, calls):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        port = free_port() if wire == "websocket" else None
        port = stack.enter_context(fake(name, "--fps", 0, *["--classic"] * (wire == "classic"), port=port))
        env = project(folder, wire, port)
        toolsets = "play,emptysock" if wire == "websocket" else "play,defold"
        owner, follower = (stack.enter_context(ours("--toolsets", toolsets, cwd=folder, env=env)) for _ in range(2))
        eventually(lambda: follower.call("game_look"))
        for tool, arguments in calls.items():
            works = [lambda s=server, t=tool, a=arguments: s.call(t, **a) for server in (owner, follower)]
            direct, relayed = median_ms(*works, runs=500, warm=20)
            row(f"`{tool}`, {wire}", direct, relayed, relayed - direct)


def shell_time():
    with tempfile.TemporaryDirectory() as folder, fake("roguelike", "--fps", 0) as port:
        env = project(folder, "tcp", port)
        options = {"cwd": folder, "env": os.environ | env, "check": True, "capture_output": True}

        def call():
            subprocess.run([*PLAYBRIDGE, "call", "game_look"], **options)

        row("no server", median_ms(call, runs=5))
        with ours(cwd=folder, env=env):
            row("through a running server", median_ms(call, runs=5))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wire", choices=WIRES, action="append", help="for the kills (default: websocket)")
    wires = parser.parse_args().wire or WIRES[:1]

    table("A call through the port's owner (median ms)", "Call", "Owner", "Follower", "Added")
    play = {"steps": [{"wait": 1}]}
    relay_times("classic", "roguelike", {"defold_state": {}})
    relay_times("tcp", "roguelike", {"game_look": {"select": ["mode"]}, "game_play": play})
    relay_times("websocket", "world", {"scene_list_entities": {}, "game_play": play})

    table("`playbridge call game_look` (median ms)", "With", "Time")
    shell_time()

    columns = ("Applied", "Possibly applied", "Sender killed", "Applied twice", "Falsely reported")
    gaps = ("Median gap (s)", "Longest gap (s)")
    table("Eight servers, 10,000 inputs, 20 kills; a gap runs until all are answered again", "Wire", *columns, *gaps)
    for wire in wires:
        with tempfile.TemporaryDirectory() as folder:
            tally = storm(folder, wire, servers=8, inputs=10_000, kills=20)
        told = Counter(tally.told.values())
        counts = told["applied"], told["possibly-applied"], told[None], len(tally.twice), len(tally.invented)
        row(wire, *counts, statistics.median(tally.gaps), max(tally.gaps))
        if tally.twice or tally.invented or told["never"]:
            raise SystemExit("An input was applied twice, reported without being applied, or never served.")


if __name__ == "__main__":
    main()
