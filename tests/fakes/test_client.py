"""What the Python client does beyond the contract suite's reach, with no socket."""

import re
from pathlib import Path

import msgspec
from playbridge.fakes import ContractGame, Roguelike
from playbridge.fakes.client import client_for
from playbridge.protocol.compiler import to_primitives


class Peer:
    def __init__(self, client):
        self.client = client
        self.results = {}
        client.greet(self)

    def reply(self, message):
        self.results[message["id"]] = msgspec.to_builtins(message["result"])

    def tell(self, message):
        pass

    def play(self, query_id, *steps):
        self.client.receive(self, {"id": query_id, "query": {"kind": "play", "steps": [*map(to_primitives, steps)]}})


def test_a_game_that_quits_on_a_key_still_answers():
    peer = Peer(client_for(Roguelike(), paused=True))
    peer.play("1", {"op": "down", "key": "down"}, {"op": "press", "key": "return"})
    assert peer.results["1"]["data"]["failure"] == {"step": 1, "code": "game-quit"}


def test_a_game_that_does_not_poll_needs_no_frame_between_presses():
    peer = Peer(client_for(Roguelike(), paused=True))
    peer.play("1", *[{"op": "press", "key": "space"}] * 3)
    while peer.client.busy:
        peer.client.rush()
    assert peer.results["1"]["data"]["frame"] == 3


def test_a_lost_connection_takes_its_requests_with_it_and_leaves_the_others():
    client = client_for(ContractGame(), paused=True)
    lost, kept = Peer(client), Peer(client)
    lost.play("1", {"op": "hold", "key": "left", "frames": 100})
    lost.play("2", {"op": "call", "name": "store", "args": {"value": 1}})
    kept.play("1", {"op": "call", "name": "echo"})
    client.receive(kept, {"cancel": "2"})
    assert kept.results == {}
    client.forget(lost)
    assert "failure" not in kept.results["1"]["data"]
    assert (client.adapter.game.state["contract"]["stored"], client.adapter.game.held, client.paused) == (
        0,
        set(),
        True,
    )


def test_a_malformed_primitive_is_not_blamed_on_the_game():
    peer = Peer(client_for(Roguelike()))
    for step in ({"op": "wait"}, {"op": "move", "x": 1}, {"op": "fly"}, {"op": "call", "name": "fly"}):
        peer.play("1", step, {"op": "call", "name": "start"})
        assert peer.results["1"]["data"]["failure"]["code"] == "bad-step"
    assert peer.client.adapter.state["mode"] == "title"


async def test_the_manuals_offline_test_passes():
    page = (Path(__file__).parents[2] / "docs" / "fakes.md").read_text(encoding="utf-8")
    example = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)
    await example["test_the_door_opens"]()
