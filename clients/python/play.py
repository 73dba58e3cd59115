"""The `play` query, as a generator that yields whenever it needs a frame."""

import traceback
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from .adapter import Adapter, Refusal
from .conditions import Tree, check
from .input import Input
from .paths import NoPath, locate
from .snapshot import read, snapshot
from .values import Json, is_list, is_object

Frames = Generator[None, None, Any]

RESULT_ENTRIES = 100_000

# The fields of each primitive, with their types.
_FIELDS: dict[str, dict[str, Any]] = {
    **{op: {"key": str} for op in ("down", "up", "gap")},
    "move": {"x": int | float, "y": int | float},
    "wheel": {"notches": int},
    "axis": {"axis": str, "value": int | float},
    "type": {"text": str},
    "wait": {"frames": int},
    "until": {"that": list, "frames": int},
    "expect": {"that": list},
    "set": {"path": list},
    "call": {"name": str},
}


class Cancelled(Exception):
    """Thrown into a play, in place of the frame that it waits for."""


class _Failed(Exception):
    def __init__(self, **failure: Any) -> None:
        self.failure = failure


def _is_primitive(given: Any) -> bool:
    try:
        for name, kind in _FIELDS[given["op"]].items():
            if not isinstance(given[name], kind):
                return False
    except (LookupError, TypeError):
        return False
    return True


def readings(state: Any, selection: Any) -> list[Json]:
    """For a `{paths, limit, width}` that came over the wire."""
    paths = selection.get("paths") if is_object(selection) else None
    if not is_list(paths) or not all(map(is_list, paths)):
        raise Refusal("bad-request", "paths must be a list of paths")
    return [read(state, path, selection.get("limit", 2000), selection.get("width", 100)) for path in paths]


class Play:
    def __init__(self, adapter: Adapter, controls: Input, query: Json) -> None:
        self._steps: list[Any] = query.get("steps")  # pyright: ignore[reportAttributeAccessIssue]
        self._invariants: list[Tree] = query.get("invariants") or []
        if not (is_list(self._steps) and is_list(self._invariants)):
            raise Refusal("bad-request", "steps and invariants must be lists")
        self._adapter = adapter
        self._input = controls
        adapter.log.expected = query.get("expected_errors") or []
        self._watch: Json = query.get("watch") or {"paths": []}
        self.finished: list[Json] = []

    def run(self) -> Generator[None, None, Json]:
        """The reply, less `paused`."""
        adapter = self._adapter
        reply: Json = {"start": adapter.frame, "steps": self.finished, "before": self._watched()}
        failure = None
        try:
            for step in self._steps:
                result = yield from self._take(step if is_list(step) else [step])
                self._check()
                done: Json = {"frame": adapter.frame}
                if result is not None:
                    done["result"] = snapshot(result, RESULT_ENTRIES, RESULT_ENTRIES, at=())
                self.finished.append(done | {"values": self._watched()} if self._watch.get("each") else done)
        except _Failed as error:
            failure = error.failure
        except Cancelled:
            self._input.release_all()
            failure = {"code": "cancelled"}
        except Exception:
            adapter.log.take_error()
            failure = {"code": "game-error", "message": traceback.format_exc()}
        if failure:
            reply["failure"] = {"step": len(self.finished), **failure}
        return reply | {"frame": adapter.frame, "after": self._watched()}

    def _watched(self) -> list[Json]:
        return readings(self._adapter.state, self._watch)

    def _take(self, step: list[Any]) -> Frames:
        """The first result that any of a step's primitives gave. If one fails, the `up`s after it still run."""
        result, left = None, iter(step)
        try:
            for primitive in left:
                given = yield from self._primitive(primitive)
                result = given if result is None else result
        finally:
            for primitive in left:
                with suppress(Exception):
                    if primitive["op"] == "up":
                        self._input.change(primitive["key"], False)
        return result

    def _primitive(self, given: Any) -> Frames:
        adapter = self._adapter
        if not _is_primitive(given):
            raise _Failed(code="bad-step", message=f"{given!r:.80} is no primitive.")
        match op := given["op"]:
            case "down" | "up":
                return self._input.change(given["key"], op == "down")
            case "gap":
                yield from self._frames(self._input.needs_gap(given["key"]))
            case "move":
                adapter.move(given["x"], given["y"], touch=bool(given.get("touch")))
            case "wheel":
                adapter.wheel(given["notches"])
            case "axis":
                self._input.set_axis(given["axis"], given["value"])
            case "type":
                for character in given["text"]:
                    adapter.text(character)
            case "wait":
                yield from self._frames(given["frames"])
            case "until":
                left = given["frames"]
                while not self._holds(given["that"], None if left > 0 else "until-expired"):
                    left -= 1
                    yield from self._frames(1)
            case "expect":
                self._holds(given["that"], "expect-failed")
            case "set":
                self._set(tuple(given["path"]), given.get("value"))
            case _:
                if not (command := adapter.commands.get(given["name"])):
                    raise _Failed(code="bad-step", message=f"There is no command {given['name']!r}.")
                return command(**given.get("args") or {})
        return None

    def _set(self, path: tuple[Any, ...], value: Any) -> None:
        try:
            holder, key = locate(self._adapter.state, path)
        except NoPath as error:
            raise _Failed(code="no-path", path=error.path, missing=error.missing) from None
        holder[key] = value
        self._adapter.after_set(path)

    def _frames(self, count: int) -> Iterator[None]:
        if self._adapter.quitting:
            raise _Failed(code="game-quit")
        for _ in range(count):
            yield
            self._check()

    def _check(self) -> None:
        if error := self._adapter.log.take_error():
            raise _Failed(code="game-error", message=error)
        if self._adapter.quitting:
            raise _Failed(code="game-quit")
        for index, invariant in enumerate(self._invariants):
            self._holds(invariant, "invariant-broken", invariant=index)

    def _holds(self, condition: Tree, code: str | None, **more: Any) -> bool:
        held, failure = check(condition, self._adapter.state, code)
        if failure:
            raise _Failed(**failure, **more)
        return held
