"""An EmptySock scene, which answers the engine's queries with the engine's quirks."""

import copy
from typing import Any

from ..protocol.codec import is_number, is_object
from ..protocol.codes import Code
from ..protocol.errors import Failure, suggest
from .navmesh import Navmesh
from .particles import Emitter
from .physics import Body

# An entity is its components by name, and its `entityId`.
Entity = dict[str, Any]
Query = dict[str, Any]

_INBOX = 1000
_GRAVITY = 600j
# An id carries its slot's version above this bit.
_VERSION = 1 << 24
_DEFAULTS: dict[str, dict[str, Any]] = {
    "Meta": {"name": "", "tags": [], "active": True, "persistent": False, "solid": False},
    "Transform": {"x": 0, "y": 0, "rotation": 0, "scaleX": 1, "scaleY": 1},
    "Health": {"hp": 10, "max": 10},
    "PhysicsBody": {
        "type": "dynamic",
        "shape": "box",
        "width": 32,
        "height": 32,
        "radius": 16,
        "density": 1,
        "friction": 0.5,
        "restitution": 0,
        "isSensor": False,
        "position": {"x": 0, "y": 0},
        "rotation": 0,
        "velocity": {"x": 0, "y": 0},
        "bodyHandle": None,
        "colliderHandle": None,
    },
}


def to_complex(point: Any) -> complex:
    if not (is_object(point) and is_number(point.get("x")) and is_number(point.get("y"))):
        raise Failure("bad-request", "A point is an object with the numbers x and y.")
    return complex(point["x"], point["y"])


def to_point(value: complex) -> dict[str, float]:
    # Adding 0 turns -0.0 into 0.0.
    return {"x": value.real + 0, "y": value.imag + 0}


class Scene:
    """Set `bodies`, `inboxes` or `navmesh` to `None` for a game that has no such system."""

    def __init__(self) -> None:
        self.entities: dict[int, Entity] = {}
        self.by_name: dict[str, Entity] = {}
        self.bodies: dict[int, Body] | None = {}
        self.inboxes: dict[str, list[Any]] | None = {}
        self.navmesh: Navmesh | None = None
        self.emitters: dict[str, Emitter] = {}
        self._unseen_bodies: list[Entity] = []
        self._free_ids: list[int] = []
        self._slots = 0

    def spawn(self, **components: dict[str, Any]) -> Entity:
        """A new entity with these components, whose fields are laid over the defaults."""
        self._slots += not self._free_ids
        entity: Entity = {"entityId": self._free_ids.pop() if self._free_ids else self._slots}
        for name, fields in components.items():
            entity[name] = {key: copy.copy(value) for key, value in _DEFAULTS[name].items()} | fields
        self.entities[entity["entityId"]] = entity
        if "PhysicsBody" in entity:
            self._unseen_bodies.append(entity)
        if not self._name(entity):
            self.rename()
        return entity

    def destroy(self, entity: Entity) -> None:
        del self.entities[entity["entityId"]]
        (self.bodies or {}).pop(entity["entityId"], None)
        self._unseen_bodies = [other for other in self._unseen_bodies if other is not entity]
        self._free_ids.append(entity["entityId"] + _VERSION)
        self.rename()

    def rename(self) -> None:
        """Bring `by_name` up to date."""
        self.by_name.clear()
        for entity_id in sorted(self.entities):
            self._name(self.entities[entity_id])

    def _name(self, entity: Entity) -> bool:
        """List an entity, unless a higher id holds its name and has to give way."""
        name = str(entity.get("Meta", {}).get("name") or entity["entityId"])
        holder = self.by_name.setdefault(name, entity)
        if holder["entityId"] < entity["entityId"]:
            self.by_name[str(entity["entityId"])] = entity
        return holder["entityId"] <= entity["entityId"]

    @property
    def obstacles(self) -> list[Body]:
        return [body for body in (self.bodies or {}).values() if body.type == "static" and not body.sensor]

    def step_physics(self, dt: float) -> None:
        """Physics reads a `PhysicsBody` once, overwrites its motion from then on, and never touches `Transform`."""
        if self.bodies is None:
            return
        while self._unseen_bodies:
            entity = self._unseen_bodies.pop(0)
            fields = entity["PhysicsBody"]
            fields["bodyHandle"] = fields["colliderHandle"] = entity["entityId"]
            motion = to_complex(fields["position"]), to_complex(fields["velocity"]), fields["rotation"]
            body = Body(fields["type"], *motion, fields["isSensor"], fields["restitution"])
            if fields["shape"] == "circle":
                body.radius = fields["radius"]
            else:
                body.half = complex(fields["width"], fields["height"]) / 2
            self.bodies[entity["entityId"]] = body
        for entity_id, body in self.bodies.items():
            if body.type == "dynamic":
                body.fall(_GRAVITY, dt, self.obstacles)
            self.entities[entity_id]["PhysicsBody"].update(_motion(body))

    def answer(self, query: Query) -> Any:
        """A query's `data`, or `NotImplemented` for a kind that the engine does not know."""
        try:
            return self._answer(query)
        except KeyError as error:
            raise Failure("bad-request", f"The query lacks {error}.") from None

    def _answer(self, query: Query) -> Any:
        match query["kind"]:
            case "listEntities":
                return [_summary(entity) for entity in self.entities.values() if len(entity) > 1]
            case "entityInfo":
                return _summary(self._entity(query))
            case "getComponent":
                return self._component(query)
            case "setComponent":
                fields = self._component(query)
                fields.update(query["patch"])
                if query["component"] == "Meta":
                    self.rename()
                return fields
            case "createEntity":
                return self._create(query.get("tag"), query.get("components", []))
            case "raycast2d" | "overlapCircle2d" | "bodyState2d":
                return self._ask_physics(query, _present(self.bodies, "no-physics-world", "physics world"))
            case "actorSendMessage" | "actorBroadcast" | "actorInboxSize" | "actorList":
                return _ask_actors(query, _present(self.inboxes, "no-actor-system", "actor system"))
            case "navmeshFindPath" | "navmeshNearestNode":
                return _ask_navmesh(query, _present(self.navmesh, "no-navmesh", "navmesh"))
            case "particleConfig":
                if (name := query["emitterId"]) not in self.emitters:
                    raise Failure("not-found", f"There is no emitter {name!r}. Known: {', '.join(self.emitters)}.")
                options = self.emitters[name].state["options"]
                options.update(query.get("config") or {})
                return {"config": options}
            case _:
                return NotImplemented

    def _entity(self, query: Query) -> Entity:
        if query["entityId"] not in self.entities:
            raise Failure("not-found", f"There is no entity {query['entityId']}.")
        return self.entities[query["entityId"]]

    def _component(self, query: Query) -> dict[str, Any]:
        if (name := query["component"]) not in _DEFAULTS:
            raise Failure("unknown-component", f"There is no component {name!r}.", suggest(name, _DEFAULTS))
        if name not in (entity := self._entity(query)):
            raise Failure("not-found", f"Entity {query['entityId']} has no {name}.")
        return entity[name]

    def _create(self, tag: str | None, names: list[str]) -> dict[str, Any]:
        known = [name for name in names if name in _DEFAULTS]
        components: dict[str, dict[str, Any]] = {name: {} for name in known}
        if tag:
            components["Meta"] = {"name": tag, "tags": [tag]}
        created = {"entityId": self.spawn(**components)["entityId"]} | ({"tag": tag} if tag else {})
        return created | {"components": known, "skipped": [name for name in names if name not in _DEFAULTS]}

    def _ask_physics(self, query: Query, bodies: dict[int, Body]) -> Any:
        if query["kind"] == "overlapCircle2d":
            centre = to_complex(query["center"])
            return [entity_id for entity_id, body in bodies.items() if body.gap(centre) <= query["radius"]]
        if query["kind"] == "bodyState2d":
            if not (body := bodies.get(self._entity(query)["entityId"])):
                raise Failure("not-found", f"Entity {query['entityId']} has no body.")
            return _motion(body) | {"type": body.type, "isSensor": body.sensor}
        origin, direction, solid = to_complex(query["origin"]), to_complex(query["direction"]), query.get("solid", True)
        hits = {entity_id: hit for entity_id, body in bodies.items() if (hit := body.cast(origin, direction, solid))}
        nearest = min(hits, key=lambda entity_id: hits[entity_id][0], default=None)
        if nearest is None or hits[nearest][0] > query.get("maxToi", 1000):
            return None
        toi, normal = hits[nearest]
        return {
            "entityId": nearest,
            "point": to_point(origin + direction * toi),
            "normal": to_point(normal),
            "toi": toi,
        }


def _present(system: Any, code: Code, name: str) -> Any:
    if system is None:
        raise Failure(code, f"The game has attached no {name}.")
    return system


def _motion(body: Body) -> dict[str, Any]:
    return {"position": to_point(body.position), "rotation": body.rotation, "velocity": to_point(body.velocity)}


def _summary(entity: Entity) -> dict[str, Any]:
    entity_id, *components = entity
    summary = {entity_id: entity[entity_id], "components": components}
    if meta := entity.get("Meta"):
        summary.update(name=meta["name"], tags=meta["tags"], active=meta["active"])
    if place := entity.get("Transform"):
        summary.update(x=place["x"], y=place["y"], rotation=place["rotation"])
    return summary


def _ask_actors(query: Query, inboxes: dict[str, list[Any]]) -> Any:
    if query["kind"] == "actorList":
        return list(inboxes)
    everyone = query["kind"] == "actorBroadcast"
    if not everyone and query["actorId"] not in inboxes:
        raise Failure("not-found", f"There is no actor {query['actorId']!r}.")
    if query["kind"] == "actorInboxSize":
        return len(inboxes[query["actorId"]])
    for inbox in inboxes.values() if everyone else [inboxes[query["actorId"]]]:
        # A full inbox drops the message, and the reply does not say so.
        if len(inbox) < _INBOX:
            inbox.append(copy.deepcopy(query["message"]))
    return {"delivered": len(inboxes)} if everyone else {"actorId": query["actorId"], "queued": True}


def _ask_navmesh(query: Query, navmesh: Navmesh) -> Any:
    if query["kind"] == "navmeshNearestNode":
        node = navmesh.nearest(to_complex(query["point"]))
        return None if node is None else to_point(node)
    route = navmesh.path(to_complex(query["from"]), to_complex(query["to"]))
    return route and [to_point(node) for node in route]
