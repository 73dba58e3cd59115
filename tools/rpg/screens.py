"""Gets a screen to the player: as an MCP App where the host has them, else as a page embedded in the reply."""

from functools import cache
from pathlib import Path
from typing import Any

lazy from mcp.server.apps import client_supports_apps

from ...protocol.codec import dumps
from ..server.definition import Context, Resource
from ..server.reply import Reply

URI = "ui://rpg/screen.html"
MIME = "text/html;profile=mcp-app"
# Hosts from before the stable specification read the flat key.
LINK = {"ui": {"resourceUri": URI}, "ui/resourceUri": URI}

_EMBEDDED = {"actions": ("Choices", "Pick one"), "game-over": ("Game over", "How it ended")}


@cache
def _source(name: str) -> str:
    """Without indentation or comments, since a client that cannot draw the page may show it to the model."""
    lines = map(str.strip, (Path(__file__).parent / "page" / name).read_text(encoding="utf-8").splitlines())
    return "\n".join(line for line in lines if line and not line.startswith(("//", "/*")))


def _page(link: str, data: dict[str, Any] | None = None) -> str:
    inert = dumps(data).replace("<", "\\u003c")
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Story</title><style>{_source('screen.css')}</style><main></main>"
        f'<script type="application/json" id="data">{inert}</script>'
        f"<script>{_source('screen.js')}\n{_source(link)}</script></html>"
    )


TEMPLATE = Resource(
    URI, "RPG screen", "Choices and endings", MIME, lambda: _page("app.js"), {"ui": {"prefersBorder": False}}
)


def with_screen(context: Context, text: str, data: dict[str, Any]) -> Reply:
    reply = Reply(text, keep_end=True)
    if not context.request:
        return reply

    if client_supports_apps(context.request):
        reply.structured = data
    elif data["screen"] in _EMBEDDED and context.project.env.get("PLAYBRIDGE_RPG_EMBED") != "0":
        title, description = _EMBEDDED[data["screen"]]
        resource = {
            "uri": f"ui://rpg-game/{data['gameId']}/{data['screen']}",
            "mimeType": "text/html",
            "text": _page("embedded.js", data),
            "_meta": {"title": title, "description": description, "preferredRenderContext": "main"},
        }
        reply.blocks = [{"type": "resource", "resource": resource, "annotations": {"audience": ["user"]}}]
    return reply
