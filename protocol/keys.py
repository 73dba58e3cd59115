"""The standard key names, and other spellings of them."""

import re
import string

KEYS = frozenset(
    [*string.ascii_lowercase, *string.digits, *"-=[]\\;',./`"]
    + [f"f{number}" for number in range(1, 13)]
    + [f"kp{name}" for name in (*string.digits, "enter")]
    + [side + name for side in "lr" for name in ("shift", "ctrl", "alt", "gui")]
    + ["space", "return", "escape", "tab", "backspace", "delete", "insert", "home", "end", "pageup", "pagedown"]
    + ["up", "down", "left", "right", "capslock"]
)
BUTTONS = ("mouse.left", "mouse.right", "mouse.middle")
# By their places on an Xbox pad, as SDL names them.
PAD_BUTTONS = tuple(
    f"pad.{name}"
    for name in (
        *("a", "b", "x", "y", "back", "guide", "start", "leftstick", "rightstick", "leftshoulder", "rightshoulder"),
        *("dpup", "dpdown", "dpleft", "dpright"),
    )
)

_MODIFIERS = {"shift": "shift", "control": "ctrl", "ctrl": "ctrl", "alt": "alt", "meta": "gui"}
_ALIASES = {
    " ": "space",
    "spacebar": "space",
    "enter": "return",
    "esc": "escape",
    "del": "delete",
    "minus": "-",
    "equal": "=",
    "bracketleft": "[",
    "bracketright": "]",
    "backslash": "\\",
    "semicolon": ";",
    "quote": "'",
    "comma": ",",
    "period": ".",
    "slash": "/",
    "backquote": "`",
    **{name + side: (side[:1] or "l") + key for name, key in _MODIFIERS.items() for side in ("", "left", "right")},
}


def standard_key(name: str) -> str | None:
    """The standard name for `Enter`, `ArrowLeft`, `KeyA`, `KEY_SPACE` and the like, if there is one."""
    bare = re.sub(r"^(?:key_?|digit|arrow)(?=.)", "", name.lower()).replace("numpad", "kp")
    bare = _ALIASES.get(bare, bare)
    return bare if bare in KEYS else None
