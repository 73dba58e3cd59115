"""A small EmptySock game: a hero, a wall to walk round, a coin to collect and a bouncing ball."""

from typing import Any

from ..protocol.codec import is_number
from ..protocol.errors import Failure
from ..protocol.paths import Path
from .game import Game, command
from .navmesh import Navmesh
from .particles import Emitter
from .scene import Entity, Scene, to_complex, to_point
lazy from .picture import Canvas

_SIZE = (640, 360)
_MOVES = {"left": -1, "right": 1, "up": -1j, "down": 1j}
_PIXELS_PER_FRAME = 2
_HERO_RADIUS = 10
_COIN_RADIUS = 8


class World(Game):
    """The arrows move `hero`. docs/fakes.md lists what the scene holds.

    `entities` fills the scene with rocks until it lists that many. The other options each take a system away.
    """

    engine = "emptysock"
    inputs = tuple(_MOVES)
    size = _SIZE
    extra_capabilities = ("emptysock", "particles")

    def __init__(
        self, seed: int = 0, *, entities: int = 0, physics: bool = True, actors: bool = True, navmesh: bool = True
    ) -> None:
        self._options = entities, physics, actors, navmesh
        # Set to False for a game that is between scenes.
        self.scene_loaded = True
        super().__init__(seed)

    def load(self) -> dict[str, Any]:
        entities, physics, actors, navmesh = self._options
        scene = self.scene = Scene()
        self._hero = self._place("hero", "player", 100 + 100j, type="kinematic", shape="circle", radius=_HERO_RADIUS)
        self._hero["Health"] = {"hp": 10, "max": 10}
        self._place("wall", "solid", 300 + 100j, type="static", width=20, height=200)
        self._place("floor", "solid", 320 + 350j, type="static", width=640, height=20)
        self._ball = self._place("ball", "toy", 500 + 50j, shape="circle", radius=12, restitution=0.8)
        self._coin = self._place(
            "coin", "pickup", 160 + 100j, type="static", shape="circle", radius=_COIN_RADIUS, isSensor=True
        )
        # The engine's odd cases: an id from a reused slot, an inactive entity, one with no name and one with nothing.
        scene.destroy(scene.spawn())
        self._guard = scene.spawn(Meta={"name": "guard", "tags": ["enemy"]}, Transform={"x": 400, "y": 100}, Health={})
        scene.spawn(Meta={"name": "ghost", "tags": ["enemy"], "active": False}, Transform={"x": 560, "y": 200})
        scene.spawn(Transform={"x": 320, "y": 180})
        scene.spawn()
        for index in range(entities - len(scene.entities) + 1):
            place = {"x": self.random.randrange(_SIZE[0]), "y": self.random.randrange(_SIZE[1])}
            scene.spawn(Meta={"name": f"rock{index}", "tags": ["rock"]}, Transform=place)
        scene.step_physics(0)
        self._walls = scene.obstacles
        self._hero_body = (scene.bodies or {})[self._hero["entityId"]]
        if navmesh:
            scene.navmesh = Navmesh(_SIZE, lambda node: all(wall.gap(node) > 0 for wall in self._walls))
        if not physics:
            scene.bodies = None
        scene.inboxes = {"director": [], "guard": []} if actors else None
        scene.emitters = {"sparks": Emitter(), "smoke": Emitter(emissionRate=5, shape="circle", shapeRadius=12)}
        return {
            "entities": scene.by_name,
            "score": 0,
            "actors": {name: {"handled": 0, "last": None} for name in scene.inboxes or ()},
            "emitters": {name: emitter.state for name, emitter in scene.emitters.items()},
        }

    def _place(self, name: str, tag: str, at: complex, **body: Any) -> Entity:
        meta = {"name": name, "tags": [tag]}
        return self.scene.spawn(Meta=meta, Transform=to_point(at), PhysicsBody=body | {"position": to_point(at)})

    def update(self) -> None:
        for name, inbox in (self.scene.inboxes or {}).items():
            for message in inbox:
                self._handle(name, message)
            inbox.clear()
        self.scene.step_physics(self.dt)
        self._ball["Transform"].update(self._ball["PhysicsBody"]["position"])
        self._walk()
        for emitter in self.scene.emitters.values():
            emitter.update(self.frame * self.dt, self.dt, self.random)

    def _handle(self, actor: str, message: dict[str, Any]) -> None:
        record = self.state["actors"][actor]
        record.update(handled=record["handled"] + 1, last=message)
        if actor == "guard" and message.get("type") == "HIT" and is_number(amount := message.get("amount", 1)):
            self._guard["Health"]["hp"] -= amount
            self.print(f"The guard takes {amount} damage.")

    def _walk(self) -> None:
        place = to_complex(self._hero["Transform"])
        for key, move in _MOVES.items():
            if key in self.held and self._hero_body.fits(place + move * _PIXELS_PER_FRAME, self._walls):
                place += move * _PIXELS_PER_FRAME
                self._hero["Transform"].update(to_point(place))
        self._hero_body.position = place
        present = self._coin["entityId"] in self.scene.entities
        if present and abs(place - to_complex(self._coin["Transform"])) <= _HERO_RADIUS + _COIN_RADIUS:
            self.scene.destroy(self._coin)
            self.state["score"] += 1
            self.print("The hero picks up the coin.")

    def click(self, button: str) -> int | None:
        """The id of the entity whose body is under the pointer."""
        under = (key for key, body in (self.scene.bodies or {}).items() if body.gap(complex(*self.pointer)) <= 0)
        return next(under, None)

    def after_set(self, path: Path) -> None:
        if "Meta" in path:
            self.scene.rename()

    def query(self, query: dict[str, Any]) -> Any:
        if not self.scene_loaded:
            raise Failure("no-live-instance", "No scene is loaded.")
        return self.scene.answer(query)

    @command
    def emptysock(self, **query: Any) -> Any:
        if (data := self.query(query)) is NotImplemented:
            raise Failure("unsupported", f"There is no query {query['kind']!r}.")
        return data

    def screenshot(self) -> bytes:

        picture = Canvas(_SIZE)
        for body in (self.scene.bodies or {}).values():
            reach = body.half + body.radius * (1 + 1j)
            corners = [(corner.real, corner.imag) for corner in (body.position - reach, body.position + reach)]
            colour = "gold" if body.sensor else {"static": "gray", "kinematic": "skyblue"}.get(body.type, "tomato")
            (picture.draw.ellipse if body.radius else picture.draw.rectangle)(corners, colour)
        return picture.png()
