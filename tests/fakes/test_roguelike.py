import random

import pytest
from playbridge.fakes import Roguelike

TO_THE_SHOP = "return right right up"


def press(game, keys):
    return [game.key_down(key) for key in keys.split()][-1]


def wander(game, presses):
    """Press keys blindly, and start again after a quit."""
    rng = random.Random(1)
    for _ in range(presses):
        yield game.key_down(rng.choice(game.inputs))
        if game.quitting:
            game.restart(0)


@pytest.mark.parametrize(("bug", "gold"), [(True, -3), (False, 5)])
def test_buying_twice(bug, gold):
    game = Roguelike(bug=bug)
    assert press(game, TO_THE_SHOP + " return return")["mode"] == "shop"
    assert game.state["player"]["gold"] == gold


@pytest.mark.parametrize("bug", [True, False])
def test_blind_play_finds_the_bug_only_where_it_is_planted(bug):
    game = Roguelike(bug=bug)
    assert any(game.state["player"]["gold"] < 0 for _ in wander(game, 5000)) == bug


def test_the_seed_decides_the_run():
    def run(seed):
        game = Roguelike(seed)
        game.start()
        return [game.screen() for _ in wander(game, 200)]

    assert run(3) == run(3) != run(4)


def beside_an_orc(hp):
    game = Roguelike()
    game.start(hp=hp)
    game.state["enemies"] = [{"name": "orc", "x": 2, "y": 5, "hp": 3, "attack": 3}]
    assert not press(game, "space")["in_combat"]
    assert press(game, "space")["in_combat"]
    return game


def test_a_fight_won_pays_gold():
    game = beside_an_orc(hp=100)
    assert not all(press(game, "down")["in_combat"] for _ in range(3))
    assert game.state["enemies"] == []
    assert game.state["player"]["gold"] > 5


def test_a_fight_lost_ends_the_game():
    game = beside_an_orc(hp=1)
    assert any(press(game, "space")["down"] for _ in range(50))
    assert press(game, "return")["mode"] == "title"


def test_a_potion_heals_once():
    game = Roguelike()
    game.start(hp=2)
    assert not press(game, "right right up return escape i return i return")["handled"]
    assert (game.state["player"]["hp"], game.state["player"]["bag"]) == (7, [])


def test_walls_block_and_three_stairs_win():
    game = Roguelike()
    assert not press(game, "return left left")["handled"]
    for mode in ("map", "map", "won"):
        game.state["player"] |= {"x": 13, "y": 4}
        reply = press(game, "down")
        assert (reply["scene"], reply["mode"]) == (True, mode)


def test_the_picture_follows_the_game():
    game = Roguelike()
    title = game.screenshot()
    game.start()
    assert title.startswith(b"\x89PNG")
    assert game.screenshot() != title
