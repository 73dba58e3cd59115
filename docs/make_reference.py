"""Writes docs/tools.md from the tools' definitions: `python docs/make_reference.py`."""

from pathlib import Path

from playbridge.tools import status
from playbridge.tools.server.reference import describe
from playbridge.tools.toolsets import TOOLSETS, load_toolset

PAGE = Path(__file__).with_name("tools.md")
HEAD = """\
# Tool reference

Generated from the tools' definitions by `python docs/make_reference.py`.
[Replies](replies.md) describes results, errors and jobs.
"""


def render():
    lines = [HEAD]
    for title, toolset in [("Always listed", status.toolset), *((name, load_toolset(name)) for name in TOOLSETS)]:
        lines.append(f"## {title}\n")
        lines += [f"### {tool.name}\n\n{describe(tool, markdown=True)}\n" for tool in toolset.tools]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
