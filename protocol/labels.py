"""Finds what a label names among the things on a screen."""

import re
from collections import defaultdict
from collections.abc import Sequence

from .codec import dumps
from .errors import Failure, excerpt
from .messages import Target

_LISTED = 40
# A shadow or an outline is the same text, this near.
_NEAR = 4


def _words(label: str) -> str:
    """Without the marks that a menu puts round its chosen entry, as in `> Start <`."""
    return re.sub(r"^\W+|\W+$", "", label.casefold()) or label


def _covers(one: Target, other: Target) -> bool:
    return abs(one.x - other.x) <= max(one.width / 2, _NEAR) and abs(one.y - other.y) <= max(one.height / 2, _NEAR)


def distinct(targets: Sequence[Target]) -> list[Target]:
    """Each thing once, though it be drawn twice, or be both a control and its text."""
    by_label: defaultdict[str, list[Target]] = defaultdict(list)
    found: list[Target] = []
    for given in targets:
        target = Target(" ".join(given.label.split()), given.x, given.y, given.width, given.height)
        # Copies come together, and looking no further back keeps a board of a thousand cells quick.
        twins = by_label[target.label][-8:]
        if target.label and not any(_covers(twin, target) or _covers(target, twin) for twin in twins):
            by_label[target.label].append(target)
            found.append(target)
    return found


def _listing(targets: Sequence[Target]) -> str:
    shown = (f"{dumps(excerpt(each.label, 40))} at [{each.x:.0f},{each.y:.0f}]" for each in targets[:_LISTED])
    return ", ".join(shown) + (f" and {len(targets) - _LISTED} more" if targets[_LISTED:] else "")


def find(label: str, targets: Sequence[Target]) -> Target:
    """The one with this label; else in another case; else with marks round it. Never one that only contains it."""
    label = " ".join(label.split())
    for form in (str, str.casefold, _words):
        match [each for each in targets if form(each.label) == form(label)]:
            case [only]:
                return only
            case [_, *_] as several:
                raise Failure("which-label", f"{len(several)} things are labelled {dumps(label)}: {_listing(several)}.")
            case _:
                pass
    shows = (
        _listing(sorted(targets, key=lambda each: label.casefold() not in each.label.casefold()))
        or "nothing that can be named"
    )
    raise Failure("no-label", f"Nothing is labelled {dumps(label)}. The screen has {shows}.")
