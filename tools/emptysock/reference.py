"""What the engine's rules say, with no game or file: its damage formula and its layers."""

import math
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...protocol.errors import Failure
from ..server.definition import Context, NoArguments, Toolset
from .documents import plain_number
from .live import RATE

toolset = Toolset(RATE)

_LAYER_METHODS = {
    "defineLayer(name, index)": "Add a visible layer, or give an existing one a new index.",
    "addEntity(id, layer, depth = 0)": "Place or move an entity. An unknown layer logs a warning and means default.",
    "removeEntity(id)": "Forget an entity's placement. The entity lives on.",
    "setDepth(id, depth)": "Reorder a placed entity within its layer.",
    "getEntityLayer(id)": "The layer's name, or null if the entity is not placed.",
    "getEntityDepth(id)": "The depth, or 0 if the entity is not placed.",
    "getSortKey(id)": "[layer index, depth], or [0, 0] if the entity is not placed.",
    "setVisible(name, visible)": "Show or hide a layer. An unknown name does nothing.",
    "isVisible(name)": "Whether a layer shows; true for an unknown name.",
    "setOffset(name, x, y)": "Shift a layer by pixels, as for parallax.",
    "getOffset(name)": "The shift as {x, y}, which starts at zero.",
    "hasLayer(name)": "Whether the layer is defined.",
    "getLayerIndex(name)": "The layer's index, or 0 for an unknown name.",
    "getEntitiesOnLayer(name)": "[{entityId, depth}], lowest depth first.",
    "getLayersSorted()": "[{name, index, visible}], lowest index first.",
    "destroy()": "Forget every placement and every layer, the built-in ones too.",
}
_LAYER_NOTES = [
    "Built-in layers, also in the constant LAYER: background -1000, default 0, foreground 100, ui 1000.",
    "An entity's id is the number entity.eid.",
    "A RenderPipeline has a LayerSystem as .layers, or takes yours: new RenderPipeline({layers}).",
    "The pipeline places each sprite again every frame, from Sprite.layer and Sprite.depth. Set those to move one.",
]
_LAYER_EXAMPLE = """\
const { layers } = pipeline;
layers.defineLayer("hills", -500); // between background and default
layers.setOffset("hills", cameraX * 0.5, 0);
layers.setVisible("ui", false);"""


class DamageArguments(Struct, rename="camel"):
    effective_attack: Annotated[float, Meta(ge=0)]
    effective_defense: Annotated[float, Meta(ge=0)]
    power: Annotated[float, Meta(gt=0)] = 1
    crit_chance: Annotated[float, Meta(ge=0, le=1)] = 0.0625
    crit_multiplier: Annotated[float, Meta(gt=0)] = 1.5


@toolset.tool("reads", flat_errors=True)
async def battle_estimate_damage(context: Context, arguments: DamageArguments) -> dict[str, Any]:
    """Work out a hit's normal, critical and expected damage by the engine's default formula."""
    chance, multiplier = arguments.crit_chance, arguments.crit_multiplier
    base = (arguments.effective_attack - arguments.effective_defense / 2) * arguments.power
    # Unlike `math.floor`, `// 1` stays a double, and turns an overflow into NaN.
    normal, crit = max(1.0, base) // 1, max(1.0, base * multiplier) // 1
    result = {
        "normalDamage": normal,
        "critDamage": crit,
        "expectedDamage": normal * (1 - chance) + crit * chance,
        "critChance": chance,
        "critMultiplier": multiplier,
    }
    if not all(map(math.isfinite, result.values())):
        raise Failure("overflow", "The damage is too large for a number.", "Lower the attack, power or multiplier.")
    return {key: plain_number(value) for key, value in result.items()}


@toolset.tool("reads", flat_errors=True)
async def emptysock_layer_info(context: Context, arguments: NoArguments) -> dict[str, Any]:
    """Describe the engine's LayerSystem: draw order, visibility and offsets."""
    return {
        "api": "LayerSystem",
        "package": "@emptysock/engine",
        "description": "Orders drawing by named layers: a lower index draws first, and within a layer a lower depth.",
        "methods": _LAYER_METHODS,
        "notes": _LAYER_NOTES,
        "exampleCode": _LAYER_EXAMPLE,
    }
