"""A particle emitter with the EmptySock engine's options and defaults. Only the particles' lives are simulated."""

import heapq
import random
from typing import Any


class Emitter:
    def __init__(self, **options: Any) -> None:
        defaults = {
            "texture": "",
            "emissionRate": 20,
            "lifetime": {"min": 0.5, "max": 1.5},
            "velocity": {"x": {"min": -50, "max": 50}, "y": {"min": -100, "max": -50}},
            "acceleration": {"x": 0, "y": 100},
            "startScale": 1,
            "endScale": 0,
            "startAlpha": 1,
            "endAlpha": 0,
            "colorGradient": [0xFFFFFF],
            "shape": "point",
            **dict.fromkeys(("shapeRadius", "shapeWidth", "shapeHeight", "rotationSpeed"), 0),
            "maxParticles": 500,
            **dict.fromkeys(("sizeWiggle", "speedWiggle", "dirWiggle"), 0),
            "blendMode": "normal",
        }
        self.state: dict[str, Any] = {"options": defaults | options, "activeCount": 0}
        self._deaths: list[float] = []
        self._owed = 0.0

    def update(self, now: float, dt: float, rng: random.Random) -> None:
        options = self.state["options"]
        while self._deaths and self._deaths[0] <= now:
            heapq.heappop(self._deaths)
        due, self._owed = divmod(self._owed + options["emissionRate"] * dt, 1)
        for _ in range(int(min(due, options["maxParticles"] - len(self._deaths)))):
            heapq.heappush(self._deaths, now + rng.uniform(options["lifetime"]["min"], options["lifetime"]["max"]))
        self.state["activeCount"] = len(self._deaths)
