"""The game that the contract suite plays, as docs/fakes.md defines it."""

import math
from typing import Any

from .game import Game, command
lazy from .picture import Canvas


class ContractGame(Game):
    inputs = ("left", "space")
    size = (320, 240)
    gamepad = True

    def load(self) -> dict[str, Any]:
        odd: dict[str, Any] = {"nan": math.nan, "inf": math.inf}
        odd["loop"] = odd
        self._was_down: set[str] = set()
        self._armed = False
        contract = {
            **dict.fromkeys(("updates", "dt", "x", "y", "stored", "wheel", "axis"), 0),
            "random": self.random.random(),
            "keys": {key: {"frames": 0, "presses": 0} for key in ("left", "space", "a")},
            **{name: {"frames": 0, "presses": 0} for name in ("button", "touch", "pad")},
            "text": "",
            # A fake's state is plain data, so it has no `fn` to leave out.
            "odd": odd,
        }
        return {"contract": contract}

    def update(self) -> None:
        if self._armed:
            self._armed = False
            raise RuntimeError("contract crash")
        contract = self.state["contract"]
        x, y = self.pointer
        contract.update(updates=contract["updates"] + 1, dt=self.dt, random=self.random.random(), x=x, y=y)
        contract["axis"] = self.axes.get("leftx", 0)
        others = {"button": "left" in self.buttons, "touch": "touch" in self.buttons, "pad": "pad.a" in self.held}
        down = (self.held & contract["keys"].keys()) | {name for name, is_down in others.items() if is_down}
        for name in down:
            counter = contract[name] if name in others else contract["keys"][name]
            counter["frames"] += 1
            counter["presses"] += name not in self._was_down
        self._was_down = down

    def text(self, character: str) -> None:
        self.state["contract"]["text"] += character

    def wheel(self, notches: int) -> None:
        self.state["contract"]["wheel"] += notches

    def targets(self) -> list[tuple[str, float, float]]:
        return [("contract", 30, 10)]

    def screen(self) -> str:
        return "contract"

    def screenshot(self) -> bytes:

        return Canvas((320, 240)).png()

    @command
    def echo(self, **args: Any) -> dict[str, Any]:
        return args

    @command
    def store(self, value: Any) -> None:
        self.state["contract"]["stored"] = value

    @command
    def say(self, text: str) -> None:
        self.print(text)

    @command
    def fail(self) -> None:
        raise RuntimeError("contract failure")

    @command
    def arm(self) -> None:
        self._armed = True
