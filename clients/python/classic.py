"""The classic one-request commands, which a client that listens answers too."""

from typing import Any

from .adapter import Adapter
from .input import Input
from .play import Frames
from .snapshot import snapshot
from .values import Json, is_number, is_object

_WHOLE = 10**9


def run_command(adapter: Adapter, controls: Input, request: Json) -> Frames:
    args = dict(request)
    result: Any = None
    match name := args.pop("cmd", None):
        case "ping":
            pass
        case "screen":
            return {"frame": adapter.screen()}
        case "state":
            return snapshot(adapter.state, _WHOLE, _WHOLE, at=())
        case "log":
            tail = int(tail) if is_number(tail := args.get("tail")) and tail >= 1 else 40
            return {"lines": list(adapter.log.history)[-tail:]}
        case "input":
            if (key := adapter.key_for(trigger := str(args.get("trigger", "")))) is None:
                return {"error": f"There is no key {trigger!r}."}
            result = yield from _tap(adapter, controls, key)
        case "quit":
            adapter.quit()
        case str() if name in adapter.commands:
            result = adapter.commands[name](**args)
        case _:
            return {"error": f"unknown cmd: {'nil' if name is None else name}"}
    return {"ok": True} | (result if is_object(result) else {} if result is None else {"result": result})


def _tap(adapter: Adapter, controls: Input, key: str) -> Frames:
    if controls.needs_gap(key):
        yield
    try:
        result = controls.change(key, True)
        if not adapter.quitting:
            yield
    finally:
        controls.change(key, False)
    return result
