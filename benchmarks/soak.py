"""Wears one server out on loopback: many games, mixed calls, and every kind of fault. Exits 1 if a promise breaks.

Each call carries a number, and each game keeps a ledger of the numbers that it applied.
"""

import argparse
import contextlib
import gc
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import trio
import trio.testing
from mcp import Client
from playbridge.bridge.game import BUDGET
from playbridge.bridge.system.loopback import free_port
from playbridge.fakes import Fake, Game, command, dial_websocket, faults, serve_tcp
from playbridge.playtest.session.project import Project
from playbridge.tools.server.mcp_server import build_server
from playbridge.tools.toolsets import open_hub

KINDS = ("classic", "kept", "classic-websocket", "websocket", "lines")
# A classic `game_play` is three requests, each with its own budget.
LONGEST_CALL = 3 * BUDGET + 2
# For a launch, a stop, or a game's return. Work that outlasts 45 s answers with a job.
PATIENCE = 60
EXPECTED_CODES = {"link-lost", "no-live-instance", "timeout", "busy", "bad-reply", "game-exited", "starting"}


class Ledger(Game):
    extra_capabilities = ("emptysock",)

    def __init__(self, name, applied):
        self.name, self.applied = name, applied
        super().__init__()

    def load(self):
        return {"game": self.name}

    @command
    def add(self, number):
        self.applied(self.name, number)
        return {"game": self.name, "number": number}

    def query(self, query):
        if query["kind"] == "actorSendMessage":
            return {"queued": bool(self.add(query["message"]["number"]))}
        return [self.name] if query["kind"] == "actorList" else NotImplemented


@dataclass
class Player:
    name: str
    kind: str
    fake: Fake | None = None


class Soak:
    def __init__(self, folder, games, calls, seed):
        self.folder, self.calls, self.random = folder, calls, random.Random(seed)
        launched = max(1, games // 12)
        kinds = [KINDS[index % len(KINDS)] for index in range(games - launched)] + ["launched"] * launched
        self.players = [Player(f"g{index}", kind) for index, kind in enumerate(kinds)]
        # By call number: the game that it was for, how often it was applied, and what its caller was told.
        self.meant, self.applied, self.told = ([0] * calls for _ in range(3))
        self.next, self.outcomes, self.broken, self.memory = 0, Counter(), [], []

    def note_applied(self, name, number):
        self.applied[number] += 1
        self.check(self.meant[number] == name, f"call {number} for {self.meant[number]} reached {name}")

    def check(self, holds, fault):
        if not holds:
            self.broken.append(fault)

    def endless_faults(self):
        """Mostly none. Stalls are rare, since each holds its game for a whole budget."""
        kinds = [None, faults.slow(0.01), faults.split(7), faults.hang_up(), faults.hang_up(5), faults.reset()]
        kinds += [faults.canned(None), faults.garbled(), faults.silent()]
        while True:
            yield from self.random.choices(kinds, [950, 10, 10, 2, 2, 2, 2, 0.3, 0.3], k=100)

    async def start_games(self, nursery):
        tables = []
        for player in self.players:
            game, options = Ledger(player.name, self.note_applied), {"fps": None, "faults": self.endless_faults()}
            options["classic"] = player.kind.startswith("classic")
            if player.kind == "launched":
                argv = [sys.executable, __file__, "--be", player.name]
                tables.append(f'[games.{player.name}]\nengine = "fake"\nrun = {json.dumps(argv)}')
                continue
            if player.kind in ("classic", "kept"):
                engine, player.fake = "fake", await nursery.start(partial(serve_tcp, game, **options))
            else:
                port, options["lines"] = free_port(), player.kind == "lines"
                engine, player.fake = "fake-world", await nursery.start(partial(dial_websocket, game, port, **options))
            tables.append(f'[games.{player.name}]\nengine = "{engine}"\nport = {player.fake.port}')
        (self.folder / "playbridge.toml").write_text("\n".join(tables))

    def pick(self, player, number):
        """A tool, its arguments, whether it changes the game, and text that a right reply has."""
        name, mine = player.name, f'"game":"{player.name}"'
        step = {"call": "add", "args": {"number": number}}
        choices = [("game_status", {"game": name}, False, f'"name":"{name}"')]
        if player.kind != "classic-websocket":
            choices += [("game_play", {"game": name, "steps": [step]}, True, f'{mine},"number":{number}')] * 3
            choices += [("game_look", {"game": name, "select": ["game"]}, False, mine)] * 2
        if player.kind in ("classic", "kept", "launched"):
            add = {"project": name, "cmd": "add", "args": {"number": number}}
            choices += [
                ("defold_bridge", add, True, f'"number":{number}'),
                ("defold_state", {"project": name}, False, mine),
            ]
        else:
            message = {"game": name, "actorId": "a", "message": {"type": "add", "number": number}}
            choices += [
                ("actor_send_message", message, True, "queued"),
                ("actor_list", {"game": name}, False, f'"{name}"'),
            ] * 2
        return self.random.choice(choices)

    async def work(self, client):
        while (number := self.next) < self.calls:
            self.next += 1
            if number % max(1, self.calls // 10) == 0:
                self.sample_memory()
            player = self.random.choice(self.players)
            self.meant[number] = player.name
            await self.meddle(client, player)
            tool, arguments, changes, right = self.pick(player, number)
            patience = self.random.random() * 0.05 if self.random.random() < 0.02 else None
            with trio.move_on_after(LONGEST_CALL if patience is None else patience) as scope:
                result = await client.call_tool(tool, arguments)
            if scope.cancelled_caught:
                self.check(patience is not None, f"{tool} on {player.kind} outlived its deadline")
                self.outcomes["cancelled"] += 1
            elif result.is_error:
                error = json.loads(result.content[0].text)["error"]
                self.check(error["code"] in EXPECTED_CODES and error["next"], f"{tool} on {player.kind}: {error}")
                self.outcomes[error["code"]] += 1
                self.told[number] = "never" if error.get("sent") == "never" else 0
            else:
                self.check(right in result.content[0].text, f"{tool} on {player.name} gave {result.content[0].text}")
                self.outcomes["ok"] += 1
                self.told[number] = "applied" if changes else "never"

    async def meddle(self, client, player):
        """Now and then, drop a game's connections, or kill its process and launch it again."""
        roll = self.random.random()
        if player.fake and roll < 0.003:
            self.outcomes["(reconnects)"] += 1
            await player.fake.reconnect()
        elif not player.fake and roll < 0.01:
            for child in psutil.Process().children():
                with contextlib.suppress(psutil.Error):
                    if child.cmdline()[-2:] == ["--be", player.name]:
                        self.outcomes["(kills)"] += 1
                        child.kill()
            await self.manage(client, "game_stop", player)
            await self.manage(client, "game_launch", player)

    async def manage(self, client, tool, player):
        with trio.move_on_after(PATIENCE) as scope:
            await client.call_tool(tool, {"game": player.name})
        self.check(not scope.cancelled_caught, f"{tool} on {player.name} never ended")

    def sample_memory(self):
        for player in self.players:
            if player.fake:
                player.fake.forget_requests()
        gc.collect()
        self.memory.append(psutil.Process().memory_info().rss / 1e6)

    async def settle(self, client):
        """Stop the launched games and reach every other, so that each holds the connection it holds at rest."""
        for player in self.players:
            if not player.fake:
                await self.manage(client, "game_stop", player)
                continue
            tool = (
                ("defold_state", {"project": player.name})
                if player.kind in ("classic", "kept")
                else ("actor_list", {"game": player.name})
            )
            result = None
            with trio.move_on_after(PATIENCE) as scope:
                while (result := await client.call_tool(*tool)).is_error:
                    await trio.sleep(0.05)
            self.check(not scope.cancelled_caught, f"{player.kind} {player.name} never came back: {result}")
        await trio.sleep(2)

    async def launch_all(self, client):
        for player in self.players:
            if not player.fake:
                await self.manage(client, "game_launch", player)

    async def run(self):
        async with trio.open_nursery() as games:
            await self.start_games(games)
            project = Project(
                self.folder,
                {
                    "RATE_LIMIT_MAX": str(10**9),
                    "RATE_LIMIT_WINDOW_MS": "1000",
                    "EMPTYSOCK_BRIDGE_PORT": str(free_port()),
                },
            )
            async with (
                open_hub(project, ["play", "defold", "emptysock"]) as hub,
                Client(build_server(hub), mode="legacy") as client,
            ):
                await self.launch_all(client)
                await self.settle(client)
                before = resources()
                await self.launch_all(client)
                async with trio.open_nursery() as workers:
                    for _ in self.players:
                        workers.start_soon(self.work, client)
                self.sample_memory()
                await self.settle(client)
                after = resources()
            games.cancel_scope.cancel()
        self.check(before == after, f"resources went from {before} to {after}")
        for path in self.folder.glob("*.ledger"):
            for number in path.read_text().split():
                self.note_applied(path.stem, int(number))
        for number, (applied, told) in enumerate(zip(self.applied, self.told, strict=True)):
            allowed = {"applied": (1,), "never": (0,)}.get(told, (0, 1))
            self.check(applied in allowed, f"call {number} was applied {applied} times; its caller was told {told}")
        warm = self.memory[3]
        self.check(self.memory[-1] < warm * 1.05 + 5, f"memory grew from {warm:.0f} to {self.memory[-1]:.0f} MB")
        return after


def resources():
    def tasks(task):
        return 1 + sum(tasks(child) for nursery in task.child_nurseries for child in nursery.child_tasks)

    me = psutil.Process()
    descriptors = me.num_handles() if sys.platform == "win32" else me.num_fds()
    return {
        "tasks": tasks(trio.lowlevel.current_root_task()),
        "descriptors": descriptors,
        "children": len(me.children()),
    }


def be_a_launched_game(name):
    with Path(f"{name}.ledger").open("a", buffering=1) as ledger:
        game = Ledger(name, lambda _, number: print(number, file=ledger))
        trio.run(lambda: serve_tcp(game, int(os.environ["PLAYBRIDGE_PORT"]), fps=None, paused=True))


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=50)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--haste", type=float, default=1, help="run the clock this much faster, to shorten stalls")
    parser.add_argument("--be", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.be:
        return be_a_launched_game(options.be)
    started = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(os.devnull).open("w") as audit,
        contextlib.redirect_stderr(audit),
    ):
        os.environ["PLAYBRIDGE_HOME"] = folder
        soak = Soak(Path(folder), options.games, options.calls, options.seed)
        at_rest = trio.run(soak.run, clock=trio.testing.MockClock(rate=options.haste))
    print(
        f"{options.calls:,} calls on {options.games} games in {time.monotonic() - started:.0f} s:",
        dict(soak.outcomes.most_common()),
    )
    print(f"At rest: {at_rest}. MB at each tenth: {', '.join(f'{size:.0f}' for size in soak.memory)}")
    print(*soak.broken[:20], f"{len(soak.broken)} promises broken", sep="\n")
    return int(bool(soak.broken))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
