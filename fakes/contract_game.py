"""The game that the contract suite plays, as docs/fakes.md defines it."""

import math
from typing import Any

from .game import Game, command
lazy from .picture import Canvas


class ContractGame(Game):
    inputs = ("left", "space")
    size = (320, 240)

    def load(self) -> dict[str, Any]:
        odd: dict[str, Any] = {"nan": math.nan, "inf": math.inf}
        odd["loop"] = odd
        self._was_down: set[str] = set()
        self._armed = False
        contract = {
            **dict.fromkeys(("updates", "dt", "x", "y", "stored"), 0),
            "random": self.random.random(),
            "keys": {key: {"frames": 0, "presses": 0} for key in ("left", "space", "a")},
            "button": {"frames": 0, "presses": 0},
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
        down = (self.held & contract["keys"].keys()) | ({"button"} if "left" in self.buttons else set[str]())
        for name in down:
            counter = contract["button"] if name == "button" else contract["keys"][name]
            counter["frames"] += 1
            counter["presses"] += name not in self._was_down
        self._was_down = down

    def text(self, character: str) -> None:
        self.state["contract"]["text"] += character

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
