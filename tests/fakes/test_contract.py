"""The contract suite passes the Python client on every transport, and fails clients that are wrong on purpose."""

import subprocess
import sys
from functools import partial

import pytest
import trio
from playbridge.bridge.system.loopback import free_port
from playbridge.clients.python import client, conditions, play
from playbridge.clients.python.input import Input
from playbridge.clients.python.logs import Log
from playbridge.clients.python.snapshot import read
from playbridge.fakes import ContractGame, Roguelike, World, faults, tcp_game, websocket_game
from playbridge.playtest.contract import CHECKS, assert_contract, linking, run_contract
from playbridge.protocol.errors import Failure


def having(outcomes, status):
    return {outcome.name for outcome in outcomes if outcome.status == status}


async def over_websocket(game, only=(), **options):
    port = free_port()
    async with websocket_game(game, port, **options):
        return await assert_contract(listen=port, only=only)


async def test_the_client_passes_on_tcp():
    async with tcp_game(ContractGame()) as fake:
        outcomes = await assert_contract(dial=fake.port)
        await fake.wait_until(lambda: fake.exited)
    assert having(outcomes, "passed") == CHECKS.keys() - {"emptysock", "particles", "replaced"}


@pytest.mark.parametrize("options", [{"launch": "f3a9", "paused": True}, {"lines": True, "fps": None}])
async def test_the_client_passes_on_websockets(options):
    outcomes = await over_websocket(ContractGame(), **options)
    assert having(outcomes, "skipped") == {"emptysock", "particles", "classic_commands", "rude_connections", "replaced"}


async def test_a_game_is_held_only_to_what_it_announces():
    class Plain(ContractGame):
        withheld_capabilities = ("pause", "fixed_dt", "restart", "keys", "pointer", "text", "set", "logs", "errors")

    outcomes = await over_websocket(Plain(), fps=1000)
    assert {"pause", "seed", "pointer", "logs", "crash"} <= having(outcomes, "skipped")
    assert {"hold", "until", "invariants", "cancel", "vectors"} <= having(outcomes, "passed")


async def test_the_world_passes_the_emptysock_checks_and_stays_away_once_replaced():
    only = {"emptysock", "particles", "screenshot", "replaced"}
    assert having(await over_websocket(World(), only), "passed") == only


def wrapped(owner, name, wrapper):
    real = getattr(owner, name)
    return owner, name, lambda *args, **fields: wrapper(real, *args, **fields)


def nothing(*args, **fields):
    pass


def frames_without_invariants(self, count):
    yield from [None] * count


def reading_draws_a_number(real, self):
    self.random.random()
    return real(self)


MISTAKES = {
    "hold": wrapped(play.Play, "_frames", lambda real, self, count: real(self, count + (count > 5))),
    "press": (ContractGame, "polls", False),
    "down_and_up": wrapped(Input, "change", lambda real, self, name, down: down and real(self, name, down)),
    "invariants": (play.Play, "_frames", frames_without_invariants),
    "vectors": (conditions, "_equal", lambda left, right: left == right),
    "snapshot_bounds": (play, "read", lambda state, path, limit, width: read(state, path, limit + 1, width)),
    "missing_paths": (play, "read", lambda state, path, limit, width: read(state, path[:3], limit, width)),
    "bad_steps": (play.Play, "_primitive", lambda self, given: iter(())),
    "cancel": (Input, "release_all", nothing),
    "link_drop": (client.Client, "forget", nothing),
    "logs": (Log, "add", nothing),
    "log_flood": wrapped(Log, "take", lambda real, self: real(self) | {"dropped": 0}),
    "seed": wrapped(ContractGame, "screen", reading_draws_a_number),
    "restart": wrapped(ContractGame, "restart", lambda real, self, seed: real(self, 0)),
    "text": (ContractGame, "text", lambda self, character: ContractGame.store(self, character)),
    "screenshot": (ContractGame, "screenshot", lambda self: b"GIF89a"),
    "crash": wrapped(Log, "add", lambda real, self, text, level, frame: real(self, text, "error", frame)),
    "exit_on_quit": (ContractGame, "quit", nothing),
}


@pytest.mark.parametrize("name", MISTAKES)
async def test_a_wrong_client_fails(name, monkeypatch):
    monkeypatch.setattr(*MISTAKES[name])
    if name in ("link_drop", "exit_on_quit"):
        monkeypatch.setattr(linking, "_PROMPT_SECONDS", 0.2)
    with pytest.raises(AssertionError, match=f"failed  {name}: "):
        await over_websocket(ContractGame(), [name], fps=None)


async def test_one_fault_fails_one_check():
    async with tcp_game(ContractGame(), faults=[None, faults.garbled()]) as fake:
        outcomes = await run_contract(dial=fake.port, only=["paths", "hold"])
    assert [outcome.status for outcome in outcomes] == ["failed", "passed"]
    assert "not json" in outcomes[0].detail


async def test_another_game_is_told_what_it_lacks():
    async with tcp_game(Roguelike()) as fake:
        greeting, hold = await run_contract(dial=fake.port, only=["greeting", "hold"])
    assert "echo" in greeting.detail
    assert hold.status == "failed"


async def test_the_suite_says_why_it_cannot_run():
    async with tcp_game(Roguelike(), classic=True) as fake:
        for options, code in [
            ({"dial": fake.port}, "no-greeting"),
            ({"listen": fake.port}, "port-taken"),
            ({"listen": 0, "patience": 0.01}, "no-live-instance"),
            ({"dial": fake.port, "only": ["hodl"]}, "bad-argument"),
            ({}, "bad-argument"),
        ]:
            with pytest.raises(Failure) as caught:
                await run_contract(**options)
            assert caught.value.code == code


async def test_the_command_line_reports_each_check_and_fails():
    async with tcp_game(Roguelike()) as fake:
        options = ["--dial", str(fake.port), "--only", "greeting", "--only", "screenshot"]
        run = partial(trio.run_process, check=False, capture_stdout=True, stdin=subprocess.DEVNULL)
        done = await run([sys.executable, "-m", "playbridge.playtest.contract", *options])
    assert done.returncode == 1
    assert [line.split()[:2] for line in done.stdout.decode().splitlines()] == [
        ["failed", "greeting:"],
        ["passed", "screenshot"],
    ]
