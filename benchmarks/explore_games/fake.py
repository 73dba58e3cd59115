"""Fake games with a planted bug each: `python fake.py NAME`. Setting BUG to False fixes them all."""

import os
import sys
import time

import trio
from playbridge.fakes import Game, Roguelike, serve_tcp

BUG = True
ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


class Vault(Game):
    """A code of 32 keys, which a wrong key resets. Opening the vault divides by zero."""

    inputs = ("1", "2", "3", "4", "5", "6")
    polls = False

    def load(self):
        self.code = [self.random.choice(self.inputs)]
        while len(self.code) < 32:
            self.code.append(self.random.choice([key for key in self.inputs if key != self.code[-1]]))
        dust = [{"x": self.random.uniform(0, 640), "y": self.random.uniform(0, 480)} for _ in range(4)]
        return {"pins": 0, "tries": 0, "light": "off", "clock": time.time(), "dust": dust, "share": 0}

    def update(self):
        self.state["clock"] = time.time()
        for speck in self.state["dust"]:
            speck["x"] = (speck["x"] + self.random.uniform(-1, 3)) % 640
            speck["y"] = (speck["y"] + self.random.uniform(-2, 2)) % 480

    def key_down(self, key):
        state = self.state
        state["tries"] += 1
        right = self.code[state["pins"] :][:1] == [key]
        state["pins"], state["light"] = (state["pins"] + 1, "green") if right else (0, "red")
        if state["pins"] == len(self.code):
            state["share"] = 1000 / (0 if BUG else 1)


class Crypt(Game):
    """Fetch the key, open the door and pull the lever, which ends the process. A pit puts everything back."""

    inputs = (*ARROWS, "e", "space")
    polls = False
    PLAN = (
        "###############",
        "#@..o...#...oL#",
        "#.o...o.#.o...#",
        "#..o.o..#...oo#",
        "#o.o...o#oo...#",
        "#...oo..D...o.#",
        "#.o..o.o#.o...#",
        "#..oKo..#...o.#",
        "###############",
    )

    def load(self):
        return {"hero": {"x": 1, "y": 1}, "key": False, "door": "shut", "turn": 0, "bat": {"x": 7, "y": 4}}

    def key_down(self, key):
        state, (dx, dy) = self.state, ARROWS.get(key, (0, 0))
        state["turn"] += 1
        state["bat"] = {axis: (at + self.random.randint(-1, 1)) % 9 for axis, at in state["bat"].items()}
        x, y = state["hero"]["x"] + dx, state["hero"]["y"] + dy
        tile = self.PLAN[y][x]
        if tile == "o":
            self.state = self.load()
        elif tile == "D" and state["door"] == "shut":
            state["door"] = "open" if state["key"] else "shut"
        elif tile != "#":
            state["hero"] = {"x": x, "y": y}
        if key == "e" and tile == "K":
            state["key"] = True
        if key == "e" and tile == "L" and BUG:
            os._exit(70)


class Options(Game):
    """Menus. Applying the lowest frame rate with the sound off never returns."""

    inputs = (*ARROWS, "return", "escape")
    polls = False

    def load(self):
        return {"menu": "main", "row": 0, "rate": 60, "sound": True}

    def key_down(self, key):
        state, (dx, dy) = self.state, ARROWS.get(key, (0, 0))
        state["row"] = (state["row"] + dy) % 3
        match state["menu"], state["row"], key:
            case "main", 1, "return":
                state |= {"menu": "options", "row": 0}
            case "main", 2, "return":
                self.quit()
            case "options", _, "escape":
                state |= {"menu": "main", "row": 0}
            case "options", 0, _:
                state["rate"] = min(120, max(0, state["rate"] + 30 * dx))
            case "options", 1, "return":
                state["sound"] = not state["sound"]
            case "options", 2, "return":
                while BUG and not state["rate"] and not state["sound"]:
                    time.sleep(1)


async def main():
    games = {"shop": lambda seed: Roguelike(seed, bug=BUG), "vault": Vault, "crypt": Crypt, "options": Options}
    seed, port, launch = (os.environ[f"PLAYBRIDGE_{name}"] for name in ("SEED", "PORT", "LAUNCH"))
    await serve_tcp(games[sys.argv[1]](int(seed)), int(port), paused=True, launch=launch)


if __name__ == "__main__":
    trio.run(main)
