"""Writes docs/tools.md from the tools' definitions: `python docs/make_reference.py`."""

import json
from pathlib import Path

from playbridge.tools import status
from playbridge.tools.server.arguments import input_schema
from playbridge.tools.toolsets import TOOLSETS, load_toolset

PAGE = Path(__file__).with_name("tools.md")
HEAD = """\
# Tool reference

Generated from the tools' definitions by `python docs/make_reference.py`. Required arguments are in bold.
[Replies](replies.md) describes results, errors and jobs.
"""
BOUNDS = {"minimum": "≥ {}", "exclusiveMinimum": "> {}", "maximum": "≤ {}", "maxItems": "at most {} items"}


def kind_of(schema):
    if "enum" in schema:
        return " / ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {kind_of(schema['items'])}"
    fields = list(schema.get("properties", ()))
    return f"{{{', '.join(fields)}}}" if 0 < len(fields) < 8 else schema.get("type", "any JSON")


def describe(name, schema, required):
    facts = [kind_of(schema), *(text.format(schema[key]) for key, text in BOUNDS.items() if key in schema)]
    if "default" in schema:
        facts.append(f"default `{json.dumps(schema['default'])}`")
    label = f"**`{name}`**" if required else f"`{name}`"
    return f"- {label} ({', '.join(facts)})" + (f": {schema['description']}" if "description" in schema else "")


def render():
    lines = [HEAD]
    for title, toolset in [("Always listed", status.toolset), *((name, load_toolset(name)) for name in TOOLSETS)]:
        lines.append(f"## {title}\n")
        for tool in toolset.tools:
            schema = input_schema(tool.arguments)
            lines.append(f"### {tool.name}\n\n{tool.description}\n")
            required = schema.get("required", ())
            if arguments := [describe(name, each, name in required) for name, each in schema["properties"].items()]:
                lines.append("\n".join(arguments) + "\n")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
