"""The playtesting guide, as an MCP resource and as a skill."""

from pathlib import Path

from ..server.definition import Resource, Toolset

_SUMMARY = (
    "How to playtest and debug a running game with the playbridge tools. "
    "Use it to check that a change works in the real game, to reproduce a bug, or to keep a run as a test."
)


def text() -> str:
    return Path(__file__).with_name("guide.md").read_text(encoding="utf-8")


def skill() -> str:
    """The contents of a `SKILL.md`."""
    return f"---\nname: playbridge\ndescription: {_SUMMARY}\n---\n\n{text()}"


toolset = Toolset(resources=[Resource("playbridge://guide", "Playtesting guide", _SUMMARY, "text/markdown", text)])
