"""Evaluates condition trees on plain data."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from .paths import NoPath, Path, resolve
from .snapshot import read
from .values import Json, is_list, is_number, is_object

Tree = list[Any]

_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "abs": abs,
    "neg": operator.neg,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": float.__truediv__,
    "%": operator.mod,
}


class BadType(Exception):
    pass


def _is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def _equal(left: Any, right: Any) -> bool:
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def _contains(item: Any, whole: Any) -> bool:
    if is_list(whole) and not _is_container(item):
        return any(_equal(item, each) for each in whole)
    if isinstance(item, str) and isinstance(whole, dict | str):
        return item in whole
    raise BadType("in needs a plain value and a list, or a string and an object or string")


def holds(tree: Tree, state: Any, bound: dict[str, Any] | None = None) -> bool:
    """Whether a condition is true. Raises `NoPath` or `BadType`."""
    value = evaluate(tree, state, bound or {})
    if _is_container(value):
        raise BadType("a list or object is neither true nor false; use len() or exists()")
    return bool(value)


def evaluate(tree: Tree, state: Any, bound: dict[str, Any]) -> Any:
    kind, *parts = tree
    match kind:
        case "value" | "null":
            return parts[0] if parts else None
        case "path" | "var":
            return resolve(state if kind == "path" else bound, parts)
        case "exists":
            try:
                evaluate(parts[0], state, bound)
            except NoPath:
                return False
            return True
        case "not":
            return not holds(parts[0], state, bound)
        case "and" | "or":
            return (all if kind == "and" else any)(holds(part, state, bound) for part in parts)
        case "all" | "any":
            return _quantify(tree, state, bound)
        case _:
            return _apply(kind, [evaluate(part, state, bound) for part in parts])


def _quantify(tree: Tree, state: Any, bound: dict[str, Any]) -> bool:
    """An item that decides the answer outranks one that fails, so that the order of items never matters."""
    kind, name, container, test = tree
    items, deciding = evaluate(container, state, bound), kind == "any"
    if not _is_container(items):
        raise BadType(f"{kind} needs a list or object")
    failure: Exception | None = None
    for item in [items[key] for key in sorted(items)] if is_object(items) else items:
        try:
            if holds(test, state, bound | {name: item}) == deciding:
                return deciding
        except (NoPath, BadType) as error:
            failure = failure or error
    if failure:
        raise failure
    return not deciding


def _apply(kind: str, values: list[Any]) -> Any:
    if kind == "len":
        if not isinstance(values[0], dict | list | str):
            raise BadType("len needs a list, object or string")
        return len(values[0])  # pyright: ignore[reportUnknownArgumentType]
    if kind == "in":
        return _contains(*values)
    if kind in ("==", "!="):
        if all(map(_is_container, values)):
            raise BadType("lists and objects cannot be compared; compare their parts")
        return _equal(*values) == (kind == "==")
    if not all(map(is_number, values)):
        raise BadType(f"{kind} needs numbers")
    try:
        return _ON_NUMBERS[kind](*map(float, values))
    except (ZeroDivisionError, OverflowError) as error:
        raise BadType(str(error)) from None


def nodes_of(tree: Tree) -> Iterator[Tree]:
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        stack.extend(part for part in reversed(node) if isinstance(part, list))  # pyright: ignore[reportUnknownArgumentType]


def paths_in(tree: Tree) -> list[Path]:
    """The state paths that a condition reads, each once."""
    return list(dict.fromkeys(tuple(node[1:]) for node in nodes_of(tree) if node[0] == "path"))


def check(tree: Tree, state: Any, code: str | None) -> tuple[bool, Json | None]:
    """Whether a condition holds, and a step's failure if it could not be evaluated or, given `code`, was false."""
    try:
        if (held := holds(tree, state)) or not code:
            return held, None
        failure: Json = {"code": code}
    except NoPath as error:
        return False, {"code": "no-path", "path": error.path, "missing": error.missing}
    except BadType as error:
        failure = {"code": "bad-type", "message": str(error)}
    readings = ({"path": path, **read(state, path, 20)} for path in paths_in(tree))
    return False, failure | {"values": [reading for reading in readings if "value" in reading]}
