"""Which keys and buttons are down, so that each change reaches the game once and all can be released."""

from contextlib import suppress
from typing import Any

from .adapter import Adapter


class Input:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._down: set[str] = set()
        self._axes: dict[str, float] = {}
        self._released_on: dict[str, int] = {}

    def change(self, name: str, down: bool) -> Any:
        """What the game's handler gave."""
        if (name in self._down) == down:
            return None
        self._down ^= {name}
        if not down:
            self._released_on[name] = self._adapter.frame
        return self._adapter.key(name, down)

    def set_axis(self, name: str, value: float) -> None:
        if self._axes.get(name, 0) != value:
            self._axes[name] = value
            self._adapter.axis(name, value)

    def needs_gap(self, name: str) -> bool:
        """Whether a frame must pass before this can go down again."""
        just_released = name not in self._down and self._released_on.get(name) == self._adapter.frame
        return just_released and self._adapter.may_miss_release(name)

    def release_all(self) -> None:
        for name in sorted(self._down):
            with suppress(Exception):
                self.change(name, False)
        for name in sorted(self._axes):
            with suppress(Exception):
                self.set_axis(name, 0)
