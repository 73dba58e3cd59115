"""The one exception that users see, and help for misspelt names."""

from collections.abc import Iterable
from typing import Any, Literal, cast
lazy from difflib import get_close_matches

from .codes import Code

Sent = Literal["never", "possibly-applied"]


class Failure(Exception):
    """Something went wrong that the caller can act on.

    `code` is stable, `hint` is the next thing to try, and `sent` says whether a request may have reached the game.
    `details` are shown inside the error, and `context` beside it, as further keys of the reply.
    """

    def __init__(self, code: Code, message: str, hint: str = "", *, sent: Sent | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message
        self.hint = hint
        self.sent: Sent | None = sent
        self.details = details
        self.context: dict[str, Any] = {}

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def to_json(self) -> dict[str, Any]:
        fields = {"code": self.code, "message": self.message, "next": self.hint, "sent": self.sent}
        return {key: value for key, value in fields.items() if value} | self.details

    @property
    def clause(self) -> str:
        """The message, to be quoted inside another sentence."""
        return self.message.removesuffix(".")

    def at(self, place: str, *, sent: Sent | None = None) -> Failure:
        """The same failure, said of one place in a larger input."""
        return Failure(self.code, f"{place}: {self.clause}.", self.hint, sent=sent or self.sent, **self.details)

    def copy(self) -> Failure:
        """A fresh one to raise, since a stored exception would gather every raiser's traceback and context."""
        return Failure.from_json(self.to_json())

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Failure:
        details = dict(data)
        return cls(details.pop("code"), details.pop("message", ""), details.pop("next", ""), **details)


def foreign_code(code: str) -> Code:
    """A game's own code is passed on, whether or not it is one of ours."""
    return cast(Code, excerpt(code, 64))


def near(name: str, names: Iterable[str], cutoff: float = 0.6) -> list[str]:
    """Up to three of `names` that `name` may have meant, whatever their case."""

    folded = {other.lower(): other for other in names}
    return [folded[match] for match in get_close_matches(name[:200].lower(), folded, cutoff=cutoff)]


def suggest(name: str, names: Iterable[str]) -> str:
    """A hint for a name that is not among `names`: the near ones, else the first few."""
    names = list(names)
    if close := near(name, names):
        return f"Did you mean {' or '.join(close)}?"
    more = f" and {len(names) - 30} more" if len(names) > 30 else ""
    return f"There are: {', '.join(names[:30])}{more}." if names else "There are none."


def printable(text: str) -> str:
    """A game's own text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def excerpt(text: str | bytes, length: int = 200) -> str:
    """The start of foreign text, short enough to quote in a message."""
    start = text[:length]
    return (start if isinstance(start, str) else start.decode(errors="replace")) + ("…" if len(text) > length else "")
