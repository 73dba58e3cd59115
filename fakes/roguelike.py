"""A small turn-based dungeon game, with one planted bug for `playbridge demo` to find."""

from typing import Any

from .game import Game, command
lazy from .picture import Canvas

Thing = dict[str, Any]

_MAP = (
    "###############",
    "#.....#.......#",
    "#.....#.......#",
    "#.............#",
    "#.....#...#...#",
    "#.....#...#...#",
    "###############",
)
_START, _GOLD, _SHOP, _STAIRS = (2, 2), (3, 2), (4, 1), (13, 5)
# Enemies start beyond the wall, so that the first room is safe for a while.
_FAR_FLOOR = [(x, y) for y, row in enumerate(_MAP) for x in range(8, 13) if row[x] == "."]
_SIGHT = 4
_DEEPEST = 3
_MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_ENEMIES = (("rat", 3, 1), ("bat", 2, 2), ("orc", 6, 3))
_GLYPHS = {"gold": "*", "potion": "!"}
_MENU = ("New game", "Quit")
_WARES = (("potion", 5), ("sword", 12))
_MARKUP = 3
_CELL = (8, 14)
_COLUMNS, _ROWS = 44, 12


def _place(thing: Thing) -> tuple[int, int]:
    return thing["x"], thing["y"]


def _at(things: list[Thing], place: tuple[int, int]) -> Thing | None:
    return next((thing for thing in things if _place(thing) == place), None)


def _distance(one: tuple[int, int], other: tuple[int, int]) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _is_floor(x: int, y: int) -> bool:
    return 0 <= y < len(_MAP) and 0 <= x < len(_MAP[y]) and _MAP[y][x] == "."


class Roguelike(Game):
    """Arrows move, attack and choose; `return` confirms, `escape` leaves, `i` opens the bag and `space` waits.

    `mode` is `title`, `map`, `bag`, `shop`, `dead` or `won`. The shop raises a price after each sale. With `bug`, it
    checks the purse against the old price and charges the new one, so buying twice can take `player.gold` below 0.
    """

    engine = "roguelike"
    inputs = (*_MOVES, "return", "escape", "i", "space")
    size = (_COLUMNS * _CELL[0], _ROWS * _CELL[1])
    polls = False
    withheld_capabilities = ("pointer",)

    def __init__(self, seed: int = 0, *, bug: bool = True) -> None:
        self._bug = bug
        super().__init__(seed)

    def load(self) -> dict[str, Any]:
        player: Thing = {"x": _START[0], "y": _START[1], "hp": 10, "max_hp": 10, "gold": 5, "attack": 2, "bag": []}
        return {
            "mode": "title",
            "cursor": 0,
            "depth": 0,
            "turns": 0,
            "message": "",
            "player": player,
            "enemies": [],
            "items": [],
            "shop": {"x": _SHOP[0], "y": _SHOP[1], "wares": [{"name": name, "price": price} for name, price in _WARES]},
            "stairs": {"x": _STAIRS[0], "y": _STAIRS[1]},
        }

    @command
    def start(self, **options: Any) -> dict[str, Any]:
        """Skip the menu and begin a new game. The options `hp` and `gold` set those of the player."""
        self.state = self.load()
        self.state["player"] |= {name: int(options[name]) for name in ("hp", "gold") if name in options}
        self.descend()
        return {"mode": self.state["mode"]}

    @command
    def descend(self) -> dict[str, Any]:
        """Go down one floor."""
        state = self.state
        state["depth"] += 1
        if state["depth"] > _DEEPEST:
            self._enter("won")
            self._say("You climb out with the amulet.")
        else:
            *lairs, potion = self.random.sample(_FAR_FLOOR, min(state["depth"], _DEEPEST) + 2)
            kinds = (self.random.choice(_ENEMIES[: state["depth"] + 1]) for _ in lairs)
            state["enemies"] = [
                {"name": name, "x": x, "y": y, "hp": hp, "attack": attack}
                for (x, y), (name, hp, attack) in zip(lairs, kinds, strict=True)
            ]
            state["items"] = [
                {"name": "gold", "x": _GOLD[0], "y": _GOLD[1], "amount": 5},
                {"name": "potion", "x": potion[0], "y": potion[1]},
            ]
            state["player"] |= {"x": _START[0], "y": _START[1]}
            self._enter("map")
            self._say(f"You reach floor {state['depth']}.")
        return {"depth": state["depth"]}

    def key_down(self, key: str) -> dict[str, Any]:
        mode, depth = self.state["mode"], self.state["depth"]
        handled = self._explore(key) if mode == "map" else self._choose(key)
        state = self.state
        near = any(_distance(_place(enemy), _place(state["player"])) == 1 for enemy in state["enemies"])
        return {
            "handled": handled,
            "mode_before": mode,
            "mode": state["mode"],
            "down": state["mode"] == "dead",
            # Enemies answer within the same key press, so on the map it is always the player's turn again.
            "turn": "player" if state["mode"] == "map" else "none",
            "scene": state["depth"] != depth,
            "in_combat": near and state["mode"] in ("map", "bag"),
        }

    def _enter(self, mode: str) -> None:
        self.state |= {"mode": mode, "cursor": 0}

    def _say(self, text: str) -> None:
        self.state["message"] = text
        self.print(text)

    def _choices(self) -> list[str]:
        match self.state["mode"]:
            case "title":
                return list(_MENU)
            case "bag":
                return self.state["player"]["bag"]
            case "shop":
                return [f"{ware['name']} ({ware['price']} gold)" for ware in self.state["shop"]["wares"]]
            case _:
                return ["Back to the title"]

    def _choose(self, key: str) -> bool:
        state, choices = self.state, self._choices()
        if key in ("up", "down") and choices:
            state["cursor"] = (state["cursor"] + _MOVES[key][1]) % len(choices)
        elif (key, state["mode"]) in (("escape", "bag"), ("i", "bag"), ("escape", "shop")):
            self._enter("map")
        elif key != "return" or not choices:
            return False
        elif state["mode"] == "title":
            self.quit() if state["cursor"] else self.start()
        elif state["mode"] == "bag":
            self._use(choices.pop(state["cursor"]))
        elif state["mode"] == "shop":
            self._buy(state["shop"]["wares"][state["cursor"]])
        else:
            self.state = self.load()
        return True

    def _buy(self, ware: Thing) -> None:
        player = self.state["player"]
        if player["gold"] < (dict(_WARES)[ware["name"]] if self._bug else ware["price"]):
            self._say(f"You cannot afford the {ware['name']}.")
            return
        player["gold"] -= ware["price"]
        player["bag"].append(ware["name"])
        self._say(f"You buy a {ware['name']} for {ware['price']} gold.")
        ware["price"] += _MARKUP

    def _use(self, item: str) -> None:
        player = self.state["player"]
        if item == "potion":
            player["hp"] = min(player["max_hp"], player["hp"] + 5)
        else:
            player["attack"] += 2
        self._say(f"You use the {item}.")
        self._enter("map")
        self._enemies_act()

    def _explore(self, key: str) -> bool:
        if key == "i":
            self._enter("bag")
        elif key == "space":
            self._enemies_act()
        elif key in _MOVES:
            (x, y), (dx, dy) = _place(self.state["player"]), _MOVES[key]
            return self._step((x + dx, y + dy))
        else:
            return False
        return True

    def _step(self, place: tuple[int, int]) -> bool:
        state, player = self.state, self.state["player"]
        if not _is_floor(*place):
            return False
        if enemy := _at(state["enemies"], place):
            self._attack(enemy)
        elif place == _place(state["shop"]):
            self._enter("shop")
            return True
        elif place == _place(state["stairs"]):
            self.descend()
            return True
        else:
            player["x"], player["y"] = place
            if item := _at(state["items"], place):
                self._pick_up(item)
        self._enemies_act()
        return True

    def _pick_up(self, item: Thing) -> None:
        self.state["items"].remove(item)
        if item["name"] == "gold":
            self.state["player"]["gold"] += item["amount"]
            self._say(f"You find {item['amount']} gold.")
        else:
            self.state["player"]["bag"].append(item["name"])
            self._say(f"You find a {item['name']}.")

    def _attack(self, enemy: Thing) -> None:
        damage = self.random.randint(1, max(1, int(self.state["player"]["attack"])))
        enemy["hp"] -= damage
        if enemy["hp"] > 0:
            self._say(f"You hit the {enemy['name']} for {damage}.")
            return
        loot = self.random.randint(1, 4)
        self.state["enemies"].remove(enemy)
        self.state["player"]["gold"] += loot
        self._say(f"The {enemy['name']} dies and drops {loot} gold.")

    def _enemies_act(self) -> None:
        state, player = self.state, self.state["player"]
        state["turns"] += 1
        target = _place(player)
        for enemy in state["enemies"]:
            distance = _distance(_place(enemy), target)
            if distance == 1 and (damage := self.random.randint(0, int(enemy["attack"]))):
                player["hp"] = max(0, player["hp"] - damage)
                self._say(f"The {enemy['name']} hits you for {damage}.")
            elif 1 < distance <= _SIGHT:
                places = [(enemy["x"] + dx, enemy["y"] + dy) for dx, dy in _MOVES.values()]
                taken = [*state["enemies"], state["shop"], state["stairs"]]
                free = [place for place in places if _is_floor(*place) and not _at(taken, place)]
                enemy["x"], enemy["y"] = min([_place(enemy), *free], key=lambda place: _distance(place, target))
        if player["hp"] <= 0:
            self._enter("dead")
            self._say("You die.")

    def screen(self) -> str:
        state, player = self.state, self.state["player"]
        status = f"floor {state['depth']}  hp {player['hp']}/{player['max_hp']}  gold {player['gold']}"
        if state["mode"] == "map":
            glyphs = {_place(item): _GLYPHS[item["name"]] for item in state["items"]}
            glyphs |= {_place(state["shop"]): "$", _place(state["stairs"]): ">"}
            glyphs |= {_place(enemy): enemy["name"][0] for enemy in state["enemies"]} | {_place(player): "@"}
            body = ["".join(glyphs.get((x, y), tile) for x, tile in enumerate(row)) for y, row in enumerate(_MAP)]
        else:
            menu = [f"{'>' if index == state['cursor'] else ' '} {text}" for index, text in enumerate(self._choices())]
            body = [state["mode"].upper(), *menu]
        lines = ["THE LITTLE DUNGEON", *body[1:]] if state["mode"] == "title" else [status, *body, state["message"]]
        return "\n".join(lines)

    def screenshot(self) -> bytes:

        picture = Canvas((_COLUMNS * _CELL[0], _ROWS * _CELL[1]))
        for y, line in enumerate(self.screen().split("\n")):
            for x, character in enumerate(line):
                picture.draw.text((x * _CELL[0], y * _CELL[1]), character, "gold" if character == "@" else "silver")  # pyright: ignore[reportUnknownMemberType]
        return picture.png()
