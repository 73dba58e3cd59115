"""Steps as people write them, and as they travel."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from .codec import is_number
from .conditions import parse_condition
from .errors import Failure
from .paths import parse_path

MAX_FRAMES = 1_000_000
MAX_STEPS = 10_000
UNTIL_FRAMES = 600
DRAG_FRAMES, MAX_DRAG_FRAMES = 10, 1000

Name = Annotated[str, Meta(min_length=1, max_length=128)]
# It names a file.
PictureName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Point = Annotated[list[float], Meta(min_length=2, max_length=2)]
# A point in a screenshot's pixels, or the label of something on the screen.
Place = Point | Annotated[str, Meta(min_length=1, max_length=200)]
Axis = Literal["leftx", "lefty", "rightx", "righty", "triggerleft", "triggerright"]


class Step(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    press: Name | None = None
    hold: Name | None = None
    down: Name | None = None
    up: Name | None = None
    click: Place | None = None
    move: Place | None = None
    drag: Place | None = None
    wheel: Annotated[int, Meta(ge=-100, le=100)] | None = None
    axis: Axis | None = None
    text: Annotated[str, Meta(max_length=10_000)] | None = None
    wait: Annotated[int, Meta(ge=0, le=MAX_FRAMES)] | None = None
    until: str | None = None
    expect: str | None = None
    set: str | None = None
    call: Name | None = None
    picture: PictureName | None = None
    to: Place | None = None
    frames: Annotated[int, Meta(ge=1, le=MAX_FRAMES)] | None = None
    button: Literal["left", "right", "middle"] | None = None
    touch: bool | None = None
    value: Any | UnsetType = UNSET
    args: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        # Some clients send every list as JSON text, which would be taken for a label.
        for name, label in self.labels.items():
            with suppress(msgspec.DecodeError):
                setattr(self, name, msgspec.json.decode(label, type=Point))

    @property
    def labels(self) -> dict[str, str]:
        """By field, the places that are still to be looked up on the screen."""
        if not (self.click or self.move or self.drag):
            return {}
        return {
            name: place for name in ("click", "move", "drag", "to") if isinstance(place := getattr(self, name), str)
        }

    @property
    def op(self) -> str:
        """Which kind of step this is. Fails unless it is exactly one, with the fields of that kind."""
        given: dict[str, Any] = msgspec.to_builtins(self)
        ops = [name for name in given if name in _COMPANIONS]
        if len(ops) != 1:
            problem = f"has both {ops[0]} and {ops[1]}" if ops else "has no action"
            raise Failure("bad-step", problem, f"Give each step exactly one of: {', '.join(_COMPANIONS)}.")
        op = ops[0]
        required, *optional = _COMPANIONS[op]
        if required and required not in given:
            raise Failure("bad-step", f"{op} needs {required}", f"Add {required} to the step.")
        if extra := given.keys() - {op, required, *optional}:
            hint = "Use hold to keep a key down." if op == "press" else "Leave it out."
            raise Failure("bad-step", f"{op} takes no {extra.pop()}", hint)
        return op

    @property
    def acts(self) -> bool:
        """Whether it may change the game. The others only look, and can be added anywhere in a recording."""
        return self.expect is None and self.picture is None

    @property
    def most_frames(self) -> int:
        """The most frames that this step can take."""
        if self.until is not None:
            return self.frames or UNTIL_FRAMES
        if self.drag:
            return (self.frames or DRAG_FRAMES) + 2
        return self.wait or self.frames or (2 if self.press or self.click or self.wheel or self.text is not None else 0)

    @property
    def _pointer(self) -> dict[str, Any]:
        if self.touch and self.button:
            raise Failure("bad-step", "a touch has no button", "Leave one of them out.")
        return {"touch": True} if self.touch else {"button": self.button or "left"}

    def to_wire(self) -> dict[str, Any]:
        match op := self.op:
            case "press" | "down" | "up":
                return {"op": op, "key": getattr(self, op)}
            case "hold":
                return {"op": op, "key": self.hold, "frames": self.frames}
            case "move":
                return {"op": op, **_place(self.move)}
            case "click":
                return {"op": op, **_place(self.click), **self._pointer}
            case "drag":
                if (frames := self.frames or DRAG_FRAMES) > MAX_DRAG_FRAMES:
                    raise Failure(
                        "bad-step", f"a drag takes at most {MAX_DRAG_FRAMES:,} frames", "Use down, move and up."
                    )
                return {"op": op, **_place(self.drag), "to": _place(self.to), "frames": frames, **self._pointer}
            case "wheel":
                return {"op": op, "notches": self.wheel}
            case "axis":
                least = 0 if self.axis in ("triggerleft", "triggerright") else -1
                if not (is_number(self.value) and least <= self.value <= 1):
                    raise Failure("bad-step", f"{self.axis} needs a value from {least} to 1", "0 is at rest.")
                return {"op": op, "axis": self.axis, "value": self.value}
            case "text":
                return {"op": op, "text": self.text}
            case "wait":
                return {"op": op, "frames": self.wait}
            case "picture":  # replay takes it, once the game has come to rest
                return {"op": "wait", "frames": 0}
            case "until":
                return {"op": op, "that": parse_condition(self.until or ""), "frames": self.most_frames}
            case "expect":
                return {"op": op, "that": parse_condition(self.expect or "")}
            case "set":
                if not (path := parse_path(self.set or "")):
                    raise Failure("bad-step", "set needs a path", "Name one value, such as player.hp.")
                return {"op": op, "path": path, "value": self.value}
            case _:
                return {"op": op, "name": self.call, "args": self.args or {}}


def _place(place: list[float] | str | None) -> dict[str, Any]:
    return {"x": place[0], "y": place[1]} if isinstance(place, list) else {"label": place}


# For each kind of step: the other field that it must have, if any, and then those that it may have.
_COMPANIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("press", "down", "up", "move", "wheel", "text", "wait", "expect", "picture"), ("",)),
    "hold": ("frames",),
    "until": ("", "frames"),
    "click": ("", "button", "touch"),
    "drag": ("to", "frames", "button", "touch"),
    "axis": ("value",),
    "set": ("value",),
    "call": ("", "args"),
}
