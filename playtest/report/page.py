"""A story as a page. The story is inert JSON, which the page's script shows as text and never as markup."""

import hashlib
import html
import json
from base64 import b64encode
from pathlib import Path
from string import Template

import msgspec

from .story import Report

# How a report is told from a page that must not be overwritten.
GENERATOR = b'<meta name="generator" content="playbridge">'


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render(story: Report) -> bytes:
    style, script = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; img-src data:; style-src {_source(style)}; script-src {_source(script)}"
    page = Template(_asset("page.html")).substitute(
        policy=f"{policy}; base-uri 'none'; form-action 'none'",
        title=html.escape(f"{story.name} {story.verdict}"),
        style=style,
        script=script,
        # With no `<` in it, nothing can end its element.
        story=json.dumps(msgspec.to_builtins(story), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode(errors="replace")
