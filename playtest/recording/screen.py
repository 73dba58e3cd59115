"""The numbers on screen that play changes. They tell of values that no path reaches, such as a `#private` score."""

import re
from collections import defaultdict

from ..own_data import Node

ON_SCREEN = "on_screen"
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_WORD = re.compile(r"[A-Za-z]+")
_LONGEST_NAME = 40


class ScreenNumbers:
    """Of one run. A line counts from when its numbers first change, so a version or a price list never does."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._changing = set[str]()

    def read(self, text: str) -> Node:
        """Each such line's numbers, under a name made of its words."""
        lines: defaultdict[str, list[str]] = defaultdict(list)
        for line in text.splitlines():
            if numbers := _NUMBER.findall(line):
                lines["_".join(_WORD.findall(line))[:_LONGEST_NAME] or "numbers"] += numbers
        shown = {name: " ".join(numbers) for name, numbers in lines.items()}
        self._changing |= {name for name, numbers in shown.items() if self._first.setdefault(name, numbers) != numbers}
        return Node((ON_SCREEN,), None, {name: numbers for name, numbers in shown.items() if name in self._changing})
