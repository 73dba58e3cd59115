"""The one place where replies are built and kept small."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...playtest.session.pictures import Picture
from ...protocol.codec import decode, encode
from ...protocol.errors import Failure
from ...protocol.snapshot import snapshot

# Codex cuts the middle out of a reply at 10 KiB.
MAX_REPLY = 9000
# Claude Code refuses a reply of over 25,000 tokens.
MAX_WHOLE = 60_000

# Keeps a value that was cut, and returns the id under which `game_status` has it.
Keep = Callable[[Any], str]


@dataclass
class Reply:
    """What a tool returns when a plain dict or text will not do."""

    value: dict[str, Any] | str
    pictures: Sequence[Picture] = ()
    # The value is the game's or the user's own, so nothing is added to it unless it has to be cut.
    verbatim: bool = False
    # The agent may write the value back, so it is never shortened; past `MAX_WHOLE` it is refused, with this hint.
    whole: str | None = None
    # Of text that is too long, the end matters most.
    keep_end: bool = False
    # Further MCP content blocks in their wire form, placed before the text; and `structuredContent`.
    blocks: Sequence[dict[str, Any]] = ()
    structured: dict[str, Any] | None = None


@dataclass
class Rendered:
    text: str
    reply: Reply = field(default_factory=lambda: Reply(""))
    # The failure's code, if it is one.
    error: str | None = None
    # The id of the job that goes on, if this reply only says so.
    job: str | None = None

    def content(self) -> list[dict[str, Any]]:
        """As MCP content blocks, in their wire form."""
        images = (
            {"type": "image", "data": b64encode(each.data).decode(), "mimeType": each.mime}
            for each in self.reply.pictures
        )
        return [*self.reply.blocks, *images, {"type": "text", "text": self.text}]


def shrink(value: Any, size: int) -> Any:
    """As much of a value as fits in `size` bytes of JSON, nearest the root first, counting what is left out."""

    def attempt(entries: int) -> tuple[Any, bool]:
        part = snapshot(value, entries, max(30, entries // 16), text=max(200, entries * 4))
        return part, len(encode(part)) <= size

    best, low, high = attempt(0)[0], 0, 32
    while high < 32 * size and (tried := attempt(high))[1]:
        best, low, high = tried[0], high, high * 2
    while high - low > max(1, low // 16):
        part, fits = attempt(middle := (low + high) // 2)
        best, low, high = (part, middle, high) if fits else (best, low, middle)
    return best


def _json(value: dict[str, Any], keep: Keep, head: dict[str, Any]) -> str:
    if len(data := encode(value | head)) > MAX_REPLY:
        whole = decode(data)
        note = f'Cut at $more, $rest and …. Read on with game_status {{"job":"{keep(whole)}","part":"a.b[30:60]"}}'
        if len(encode(head)) > MAX_REPLY // 2:
            head = shrink(decode(encode(head)), MAX_REPLY // 2)
        head = head | {"$cut": note}
        rest = {key: each for key, each in whole.items() if key not in head}
        data = encode(shrink(rest, MAX_REPLY - len(encode(head))) | head)
    return data.decode()


def _text(text: str, keep: Keep, keep_end: bool) -> str:
    data = text.encode(errors="replace")
    if len(data) <= MAX_REPLY:
        return data.decode()
    room = MAX_REPLY - 200
    shown = (data[-room:] if keep_end else data[:room]).decode(errors="ignore")
    left = len(text) - len(shown)
    part = f"[{max(0, left - room)}:{left}]" if keep_end else f"[{len(shown)}:]"
    note = f'[{left} characters left out. Read on with game_status {{"job":"{keep(text)}","part":"{part}"}}]'
    return f"{note}\n{shown}" if keep_end else f"{shown}\n{note}"


def render(result: Reply | dict[str, Any] | str, keep: Keep, ignored: Sequence[str] = ()) -> Rendered:
    reply = result if isinstance(result, Reply) else Reply(result)
    if isinstance(value := reply.value, str):
        return Rendered(_text(value, keep, reply.keep_end), reply)
    if reply.whole:
        if len(data := encode(value)) > MAX_WHOLE:
            failure = Failure(
                "too-large", f"It has {len(data):,} bytes, over the {MAX_WHOLE:,} of a reply.", reply.whole
            )
            failure.context["outline"] = shrink(decode(data), MAX_REPLY // 2)
            raise failure
        return Rendered(data.decode(), reply)
    head = {"ignored": [*value.get("ignored", ()), *ignored]} if ignored and not reply.verbatim else {}
    return Rendered(_json(value, keep, head), reply)


def render_failure(failure: Failure, keep: Keep, *, flat: bool = False) -> Rendered:
    error = failure.to_json()
    head = {"error": error.pop("message", ""), **error} if flat else {"error": error}
    pictures = failure.context.pop("pictures", ())
    return Rendered(_json(failure.context, keep, head), Reply("", pictures), failure.code)
