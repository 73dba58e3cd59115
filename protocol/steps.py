"""Steps as people write them, and as they travel."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from .conditions import parse_condition
from .errors import Failure
from .paths import parse_path

MAX_FRAMES = 1_000_000
MAX_STEPS = 10_000
UNTIL_FRAMES = 600

Name = Annotated[str, Meta(min_length=1, max_length=128)]
# It names a file.
PictureName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Point = Annotated[list[float], Meta(min_length=2, max_length=2)]


class Step(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    press: Name | None = None
    hold: Name | None = None
    down: Name | None = None
    up: Name | None = None
    click: Point | None = None
    move: Point | None = None
    text: Annotated[str, Meta(max_length=10_000)] | None = None
    wait: Annotated[int, Meta(ge=0, le=MAX_FRAMES)] | None = None
    until: str | None = None
    expect: str | None = None
    set: str | None = None
    call: Name | None = None
    picture: PictureName | None = None
    frames: Annotated[int, Meta(ge=1, le=MAX_FRAMES)] | None = None
    button: Literal["left", "right", "middle"] | None = None
    value: Any | UnsetType = UNSET
    args: dict[str, Any] | None = None

    @property
    def op(self) -> str:
        """Which kind of step this is. Fails unless it is exactly one, with the fields of that kind."""
        given: dict[str, Any] = msgspec.to_builtins(self)
        ops = [name for name in given if name in _COMPANIONS]
        if len(ops) != 1:
            problem = f"has both {ops[0]} and {ops[1]}" if ops else "has no action"
            raise Failure("bad-step", problem, f"Give each step exactly one of: {', '.join(_COMPANIONS)}.")
        op = ops[0]
        companion, required = _COMPANIONS[op]
        if required and companion not in given:
            raise Failure("bad-step", f"{op} needs {companion}", f"Add {companion} to the step.")
        if extra := given.keys() - {op, companion}:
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
        return self.wait or self.frames or (2 if self.press or self.click or self.text is not None else 0)

    def to_wire(self) -> dict[str, Any]:
        match op := self.op:
            case "press" | "down" | "up":
                return {"op": op, "key": getattr(self, op)}
            case "hold":
                return {"op": op, "key": self.hold, "frames": self.frames}
            case "click" | "move":
                x, y = getattr(self, op)
                return {"op": op, "x": x, "y": y} | ({"button": self.button or "left"} if op == "click" else {})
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


# For each kind of step: the one other field that it takes, and whether it must be there.
_COMPANIONS: dict[str, tuple[str, bool]] = {
    **dict.fromkeys(("press", "down", "up", "move", "text", "wait", "expect", "picture"), ("", False)),
    "hold": ("frames", True),
    "until": ("frames", False),
    "click": ("button", False),
    "set": ("value", True),
    "call": ("args", False),
}
