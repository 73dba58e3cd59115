"""A tool's input schema, and the checking of what a client sends. Both come from the tool's struct."""

import sys
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec import inspect as types

from ...protocol.codec import MAX_DEPTH, decode, is_list, is_number, is_object, too_deep
from ...protocol.errors import Failure, excerpt, near

# Keys that a client adds to every call, and that are not worth a word in the reply.
_CLIENTS_OWN = frozenset({"task_progress"})
_MISSPELT = 0.72
# Toolsets name their game differently. Passing over the other's word would send the call to the default game.
_TWINS = {"game": "project", "project": "game"}


def input_schema(arguments: type[Struct]) -> dict[str, Any]:
    """A schema that every client takes: no references, no unions, and at most one `type` to a property."""
    schema = msgspec.json.schema(arguments)
    definitions = schema.get("$defs", {})

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = dict(node)
        if reference := node.pop("$ref", None):
            node = definitions[reference.rpartition("/")[2]] | node
        if choices := [choice for choice in node.pop("anyOf", ()) if choice.get("type") != "null"]:
            if "type" not in node and [choice.get("type") for choice in choices] == ["array", "string"]:
                return plain(node)  # a point or a label
            same = [choice for choice in choices if choice.get("type") == node.get("type")]
            return plain((same or choices)[0] | node)
        if "enum" in node and "type" not in node:
            node["type"] = "string" if isinstance(node["enum"][0], str) else "integer"
        if node.get("type") == "array":
            node.setdefault("items", {})
        for key in ("items", "additionalProperties"):
            if is_object(node.get(key)):
                node[key] = plain(node[key])
        if "properties" in node:
            node["properties"] = {name: plain(each) for name, each in node["properties"].items()}
        noise = ("title", "$defs", *(key for key in ("default", "required") if node.get(key) in (None, [], {})))
        return {key: value for key, value in node.items() if key not in noise}

    root = plain(schema)
    root.pop("description", None)
    return root


@cache
def _describe(arguments: type[Struct]) -> types.Type:
    return types.type_info(arguments)


@cache
def _fields_of(struct: type[Struct]) -> dict[str, types.Field]:
    kind = _describe(struct)
    assert isinstance(kind, types.StructType)
    return {field.encode_name: field for field in kind.fields}


def _choices(kind: types.Type) -> tuple[types.Type, ...]:
    while isinstance(kind, types.Metadata):
        kind = kind.type
    return tuple(one for each in kind.types for one in _choices(each)) if isinstance(kind, types.UnionType) else (kind,)


def _takes_text(kind: types.Type) -> bool:
    if isinstance(kind, types.LiteralType):
        return isinstance(kind.values[0], str)
    return isinstance(kind, types.StrType | types.AnyType)


class _Tidier:
    """Undoes what clients do to arguments: values sent as JSON text, null for absent, and keys of their own."""

    def __init__(self, tool: str) -> None:
        self.tool = tool
        self.ignored: list[str] = []
        # By the type's id, since a list of steps meets the same few types many times.
        self._choices: dict[int, tuple[types.Type, ...]] = {}

    def tidy(self, value: Any, kind: types.Type, where: str) -> Any:
        choices = self._choices.get(id(kind)) or self._choices.setdefault(id(kind), _choices(kind))
        if isinstance(value, str) and not any(map(_takes_text, choices)):
            with suppress(ValueError):
                value = decode(value)
                _check_depth(value)
        for choice in choices:
            if isinstance(choice, types.StructType) and is_object(value):
                return self._fields(value, choice, where)
            if isinstance(choice, types.ListType) and is_list(value):
                return [self.tidy(item, choice.item_type, f"{where}[{index}]") for index, item in enumerate(value)]
            if isinstance(choice, types.IntType) and isinstance(value, float) and value.is_integer():
                return int(value)
        if is_number(value) and not abs(value) <= sys.float_info.max:
            raise Failure("bad-argument", f"{self.tool}: {where} must be a finite number.", "Correct it.", sent="never")
        return value

    def _fields(self, given: dict[str, Any], kind: types.StructType, where: str) -> dict[str, Any]:
        fields = _fields_of(kind.cls)
        tidied: dict[str, Any] = {}
        for key, value in given.items():
            place = f"{where}.{key}" if where else key
            if field := fields.get(key):
                if isinstance(value, str) and _takes_any_text(kind.cls, key):
                    tidied[key] = value
                elif value is not None or field.required or isinstance(_choices(field.type)[0], types.AnyType):
                    tidied[key] = self.tidy(value, field.type, place)
            elif key not in _CLIENTS_OWN and len(self.ignored) < 100:
                close = near(key, absent := fields.keys() - given.keys(), _MISSPELT)
                close = close or [name for name in absent if name == _TWINS.get(key.lower())]
                if close or kind.forbid_unknown_fields:
                    guess = f'did you mean "{close[0]}"? ' if close else ""
                    message = f'{self.tool} does not accept "{excerpt(place, 80)}": {guess}'.rstrip(": ")
                    raise Failure("bad-argument", message, f"It accepts: {', '.join(fields)}.", sent="never")
                self.ignored.append(excerpt(place, 80))
        return tidied


@cache
def _takes_any_text(struct: type[Struct], name: str) -> bool:
    return any(map(_takes_text, _choices(_fields_of(struct)[name].type)))


def _check_depth(value: object) -> None:
    if too_deep(value, MAX_DEPTH // 2):
        raise Failure("too-deep", f"The arguments nest more than {MAX_DEPTH // 2} deep.", "Flatten them.", sent="never")


def parse_arguments(tool: str, arguments: type[Struct], given: dict[str, Any]) -> tuple[Struct, list[str]]:
    """The arguments as their struct, and the unknown keys that were passed over."""
    _check_depth(given)
    tidier = _Tidier(tool)
    try:
        return msgspec.convert(tidier.tidy(given, _describe(arguments), ""), arguments), tidier.ignored
    except msgspec.ValidationError as error:
        message = f"{tool}: {excerpt(str(error).replace('$.', '').replace(' | null', ''), 500)}."
        hint = f"It accepts: {', '.join(arguments.__struct_encode_fields__) or 'no arguments'}."
        raise Failure("bad-argument", message, hint, sent="never") from None
