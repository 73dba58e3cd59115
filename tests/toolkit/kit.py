"""Small projects for the toolkit's tests."""

import json
import sys

from support import connect


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def entry(table, **keys):
    return f"[{table}]\n" + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in keys.items())


def python(name, source, **keys):
    """The declaration of a command that runs this source."""
    return entry(f"commands.{name}", argv=[sys.executable, "-S", "-u", "-c", source], **keys)


def note(title="A note", fix="Fix it.", status="solved", **fields):
    head = "".join(
        f"{key}: {json.dumps(value)}\n" for key, value in {"title": title, "status": status, **fields}.items()
    )
    return f"---\n{head}---\n\n## Symptoms\n\nBroken.\n\n## Cause\n\nUnknown.\n\n## What to do\n\n{fix}\n\nMore.\n"


def notes(**named):
    return {f"docs/knowhow/{name}.md": text for name, text in named.items()}


def kit(folder, files=None, config="", env=None, toolsets=("toolkit",), **options):
    write(folder, {"playbridge.toml": config} | (files or {}))
    return connect(folder, toolsets, env, **options)
