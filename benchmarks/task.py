"""One whole playtest of the roguelike: with the `defold_*` tools on a classic game, and with the play tools.

The task is to clear all three floors and check the game on the way. A script stands in for the agent, and both sides
follow the same route, so the figures count what the tools demand and not how well a model plays.
"""

import tempfile
from collections import deque
from pathlib import Path

from harness import baseline, fake, ours, registry, row, table, time_ms
from playbridge.clients.python.conditions import holds
from playbridge.fakes import Roguelike
from playbridge.protocol.conditions import parse_condition

# The first seed on which this simple route survives.
SEED = 3
MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def first_move(game, goal):
    """The first key of a shortest walk, by the map on screen."""
    rows, player = game.screen().split("\n")[1:], game.state["player"]
    queue, seen = deque([((player["x"], player["y"]), None)]), set()
    while (place := queue[0][0]) != (goal["x"], goal["y"]):
        first = queue.popleft()[1]
        if place not in seen and rows[place[1]][place[0]] not in "#$>":
            seen.add(place)
            queue.extend(((place[0] + dx, place[1] + dy), first or key) for key, (dx, dy) in MOVES.items())
    return queue[0][1]


def route():
    """For each floor, its moves: a key, what must hold after it, and whether more happened than a walk."""
    game = Roguelike(SEED)
    game.key_down("return")
    floors = [[("return", "depth == 1", True)]]
    while (state := game.state)["mode"] == "map":
        player, depth, said = state["player"], state["depth"], len(game.log.history)
        if player["hp"] <= 5 and player["bag"]:
            keys = ["i", "return"]
        else:
            keys = [first_move(game, (state["items"] or state["enemies"] or [state["stairs"]])[0])]
        for key in keys:
            game.key_down(key)
            facts = f"player.hp == {player['hp']} and player.gold == {player['gold']} and depth == {state['depth']}"
            floors[-1].append((key, facts, len(game.log.history) > said))
        if state["depth"] > depth:
            floors.append([])
    assert state["mode"] == "won"
    return floors[:-1]


def with_defold_tools(server, floors, every_move):
    keys = []
    for key, condition, eventful in (move for floor in floors for move in floor):
        keys.append(key)
        if eventful or every_move:
            server.call("defold_input", triggers=keys)
            assert holds(parse_condition(condition), server.json("defold_state"))
            keys = []


def with_play_tools(server, floors, every_move):
    server.call("game_launch", seed=SEED)
    for floor in floors:
        steps = []
        for key, condition, eventful in floor:
            steps += [{"press": key}, *[{"expect": condition}] * (eventful or every_move)]
        server.call("game_play", steps=steps, screen=True)


def measure(name, server, play, *task):
    with server:
        taken = time_ms(lambda: play(server, *task))
    row(name, server.calls, f"{server.reply_bytes:,}", taken)


def main():
    floors = route()
    moves = [move for floor in floors for move in floor]
    for every_move, checks in ((False, sum(move[2] for move in moves)), (True, len(moves))):
        when = "every move" if every_move else "each fight, pickup and floor"
        table(f"{len(moves)} moves, checked after {when} ({checks} checks)", "Tools", "Calls", "Reply bytes", "ms")
        with tempfile.TemporaryDirectory() as folder:
            for name, start in (("Baseline", baseline), ("defold_*", lambda env: ours(env=env))):
                with fake("roguelike", "--classic", "--seed", SEED) as port:
                    measure(name, start(registry(folder, port)), with_defold_tools, floors, every_move)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "playbridge.toml").write_text('[games.cave]\nengine = "fake"')
            measure("play", ours(cwd=folder), with_play_tools, floors, every_move)


if __name__ == "__main__":
    main()
