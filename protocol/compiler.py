"""Checks steps against a game's greeting, and compiles them to the primitives that its client runs."""

from collections.abc import Sequence
from typing import Any

from .keys import BUTTONS, KEYS, PAD_BUTTONS, standard_key
from .messages import Hello, StepFailure

type Action = dict[str, Any]

_NEEDS = {
    **dict.fromkeys(("click", "move", "drag"), "pointer"),
    **dict.fromkeys(("until", "expect"), "state"),
    **{op: op for op in ("text", "set", "wheel")},
    "axis": "gamepad",
}
_STANDARD = sorted(KEYS)
_ONE_FRAME: Action = {"op": "wait", "frames": 1}


def _hold(key: str, frames: int) -> list[Action]:
    return [{"op": "down", "key": key}, {"op": "wait", "frames": frames}, {"op": "up", "key": key}]


def _press(key: str) -> list[Action]:
    return [{"op": "gap", "key": key}, *_hold(key, 1)]


def _pointer_key(action: Action) -> str:
    return "touch.finger" if "touch" in action else f"mouse.{action.get('button', 'left')}"


def _move(action: Action, x: float, y: float) -> Action:
    return {"op": "move", "x": x, "y": y} | ({"touch": True} if "touch" in action else {})


def _drag(action: Action) -> list[Action]:
    """A frame passes at the start, so that a game which polls sees where the button went down."""
    key, x, y, frames = _pointer_key(action), action["x"], action["y"], action["frames"]
    across, down = action["to"]["x"] - x, action["to"]["y"] - y
    way = (_move(action, x + across * frame / frames, y + down * frame / frames) for frame in range(1, frames + 1))
    start: list[Action] = [_move(action, x, y), {"op": "gap", "key": key}, {"op": "down", "key": key}, _ONE_FRAME]
    return [*start, *(each for move in way for each in (move, _ONE_FRAME)), {"op": "up", "key": key}]


def to_primitives(action: Action) -> Action | list[Action]:
    """One step as the primitives that it takes, or as itself if it is one."""
    match action["op"]:
        case "hold":
            return _hold(action["key"], action["frames"])
        case "press":
            return _press(action["key"])
        case "click":
            return [_move(action, action["x"], action["y"]), *_press(_pointer_key(action))]
        case "drag":
            return _drag(action)
        case "wheel":
            return [action, _ONE_FRAME]
        case "text":
            return [{"op": "type", "text": action["text"]}, _ONE_FRAME]
        case _:
            return action


def capabilities_for(actions: Sequence[Action]) -> list[str]:
    needs = set[str]()
    for action in actions:
        if action["op"] in _NEEDS:
            needs.add(_NEEDS[action["op"]])
            needs.update(["touch"] * ("touch" in action), ["targets"] * ("label" in action | action.get("to", {})))
        elif action.get("key", "").startswith("pad.") and action["key"] in PAD_BUTTONS:
            needs.add("gamepad")
    return sorted(needs)


def keys_of(hello: Hello) -> dict[str, None]:
    """Every name that a key step takes in this game, its own first."""
    standard = _STANDARD if "keys" in hello.capabilities else ()
    buttons = BUTTONS if hello.primitives and "pointer" in hello.capabilities else ()
    pad = PAD_BUTTONS if "gamepad" in hello.capabilities else ()
    return dict.fromkeys((*hello.inputs, *standard, *buttons, *pad))


def unknown_name(actions: Sequence[Action], hello: Hello) -> StepFailure | None:
    """The failure for the first step that names a key or command which the game lacks."""
    keys = keys_of(hello)
    for index, action in enumerate(actions):
        if "key" in action and action["key"] not in keys and standard_key(action["key"]) not in keys:
            return StepFailure(index, "bad-step", f"There is no key {action['key']!r}.")
        if action["op"] == "drag" and not hello.primitives:
            return StepFailure(index, "bad-step", "Its client is too old to drag; `playbridge init` updates it.")
        if action["op"] == "call" and action["name"] not in hello.commands:
            return StepFailure(index, "bad-step", f"There is no command {action['name']!r}.")
    return None


def compile_steps(actions: Sequence[Action], hello: Hello) -> list[Action | list[Action]]:
    """The `steps` of a `play` query for this game, with each key in its spelling."""
    spelt = (
        action | {"key": standard_key(action["key"]) or action["key"]}
        if "key" in action and action["key"] not in hello.inputs and action["key"] not in KEYS
        else action
        for action in actions
    )
    return [to_primitives(action) if hello.primitives else action for action in spelt]
