"""A tool's description and arguments as text, for the docs and for `playbridge call TOOL --help`."""

import json
from typing import Any

from .arguments import input_schema
from .definition import Tool

_BOUNDS = {"minimum": "≥ {}", "exclusiveMinimum": "> {}", "maximum": "≤ {}", "maxItems": "at most {} items"}


def _kind_of(schema: dict[str, Any], tick: str) -> str:
    if "enum" in schema:
        return " / ".join(f"{tick}{value}{tick}" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {_kind_of(schema['items'], tick)}"
    fields = list(schema.get("properties", ()))
    return f"{{{', '.join(fields)}}}" if 0 < len(fields) < 8 else schema.get("type", "any JSON")


def describe(tool: Tool, *, markdown: bool = False) -> str:
    tick, whole = "`" * markdown, input_schema(tool.arguments)
    lines: list[str] = []
    for name, schema in whole["properties"].items():
        facts = ["required"] * (name in whole.get("required", ())) + [_kind_of(schema, tick)]
        facts += [text.format(schema[key]) for key, text in _BOUNDS.items() if key in schema]
        if "default" in schema:
            facts.append(f"default {tick}{json.dumps(schema['default'])}{tick}")
        remark = f": {schema['description']}" if "description" in schema else ""
        lines.append(f"- {tick}{name}{tick} ({', '.join(facts)}){remark}")
    return "\n\n".join(filter(None, [tool.description, "\n".join(lines)]))
