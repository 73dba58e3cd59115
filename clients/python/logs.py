"""What a game has printed."""

from collections import deque

from .values import Json

_UNSENT_LINES = 200
_LINE_LENGTH = 4000
_HISTORY_LINES = 1000
_ERRORS = 1000


class Log:
    """The recent text, and the lines that no tick has carried yet."""

    def __init__(self) -> None:
        self.history: deque[str] = deque(maxlen=_HISTORY_LINES)
        self.unsent: deque[Json] = deque()
        self.dropped = 0
        # Texts of the errors that the game logs on purpose.
        self.expected: list[str] = []
        self._errors: dict[str, None] = {}

    def _is_expected(self, text: str) -> bool:
        return any(part in text for part in self.expected)

    def take_error(self) -> str | None:
        """The first error that no play has reported, which forgets them all. Past the limit one may have been lost."""
        if not self._errors:
            return None
        errors, self._errors = self._errors, {}
        return next(
            (text for index, text in enumerate(errors) if index == _ERRORS or not self._is_expected(text)), None
        )

    def add(self, text: str, level: str, frame: int) -> None:
        text = text[:_LINE_LENGTH]
        self.history.append(text)
        if level in ("error", "uncaught") and len(self._errors) <= _ERRORS and not self._is_expected(text):
            self._errors[text] = None
        if self.unsent and (self.unsent[-1]["text"], self.unsent[-1]["level"]) == (text, level):
            self.unsent[-1]["count"] += 1
            return
        self.unsent.append({"text": text, "level": level, "frame": frame, "count": 1})
        if len(self.unsent) > _UNSENT_LINES:
            self.dropped += self.unsent.popleft()["count"]

    def take(self) -> Json:
        """The log fields of a tick."""
        fields = {"logs": list(self.unsent), "dropped": self.dropped}
        self.unsent.clear()
        self.dropped = 0
        return fields
