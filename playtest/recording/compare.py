"""Where a run leaves its recording. A value that has lost its name is looked for by its course."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from ...protocol.codec import decode, dumps, is_list, is_object
from ...protocol.diff import ABSENT
from ...protocol.paths import format_path, parse_path
from ..own_data import BUNDLE, FILE_LOCALS
from .format import Course, Recording, digest_course, stretch_ends, summary
from .samples import Sample
from .series import (
    EVERY,
    Index,
    Pattern,
    Series,
    Values,
    format_pattern,
    named_series,
    parse_pattern,
    same,
    series_of,
    type_of,
    under,
)

# In place of a recorded value, where only a digest was kept.
UNKNOWN = object()
# A page's variables that share a name are numbered as they are found, which moving code may change.
_NUMBER = re.compile(r"_\d+$")


@dataclass
class Difference:
    # The number of the first sample that is known to differ.
    at: int
    path: str
    recorded: Any
    now: Any
    depth: int = 0


def read_values(written: Any) -> Values:
    """The reverse of `write_values`. Raises `ValueError` or `TypeError` on anything else."""

    def item(value: Any) -> Any:
        return tuple(value) if is_list(value) else value

    if not is_object(written):
        return {(): item(written)}
    if "*" in written:
        return {(number,): item(value) for number, value in enumerate(written["*"])}
    return {tuple(decode(index)): item(value) for index, value in written.items()}


def _expand(pattern: Pattern, course: dict[int, Any], count: int) -> Series:
    samples: list[Values] = []
    for at in range(count):
        samples.append(read_values(course[at]) if at in course else samples[-1] if samples else {})
    return Series(pattern, samples)


def _between(series: Series, at: int, old: Values, index: Index | None = None) -> Difference:
    """How a sample differs from these values."""
    new = series.samples[at]
    if index is None:
        index = next((each for each in old | new if not same(old.get(each, ABSENT), new.get(each, ABSENT))), ())
    path = format_pattern(series.pattern, index)
    recorded, now = old.get(index, ABSENT), new.get(index, ABSENT)
    if isinstance(recorded, tuple) and isinstance(now, tuple):
        return Difference(at, f"len({path})", recorded[0], now[0], len(series.pattern))  # pyright: ignore[reportUnknownArgumentType]
    return Difference(at, path, recorded, now, len(series.pattern))


def _departure(course: Course, series: Series, *, whole: bool, count: int) -> Difference | None:
    """`count` samples were recorded. Unless `whole`, the series has only the first of them."""
    if not isinstance(course, str):
        recorded = _expand(series.pattern, course, len(series.samples))
        at = next(
            (at for at, pair in enumerate(zip(recorded.states, series.states, strict=True)) if pair[0] != pair[1]), None
        )
        return None if at is None else _between(series, at, recorded.samples[at])
    padded = series if whole else Series(series.pattern, series.samples + [{}] * (count - len(series.samples)))
    if (now := digest_course(padded)) == course:
        return None
    ends = (end for end, old, new in zip(stretch_ends(count), course, now, strict=False) if old != new)
    if (at := next(ends, count - 1)) >= len(series.samples):
        return None
    values = series.samples[at]
    now_value = values.get((), ABSENT) if len(values) <= 1 and EVERY not in series.pattern else UNKNOWN
    return Difference(at, format_pattern(series.pattern), UNKNOWN, now_value, len(series.pattern))


def _types(kept: Any) -> set[str]:
    if is_object(kept):
        return {name for names in kept for name in names.split()}
    return {"container" if is_list(kept) else type_of(kept)}


def _shown(kept: Any) -> Any:
    return UNKNOWN if is_object(kept) else tuple(kept) if is_list(kept) else kept


def checked_differences(recording: Recording, samples: Sequence[Sample]) -> Iterator[Difference]:
    """Of the paths that the checks named, and still name."""
    named, count = named_series(samples), recording.samples
    for text, course in recording.checked.items():
        series = named.get(parse_path(text))
        if series and (found := _departure(course, series, whole=len(samples) == count, count=count)):
            yield Difference(
                found.at,
                found.path if found.path.startswith("len(") else format_path(series.pattern),
                found.recorded,
                found.now,
            )


class Comparison:
    """Of a recording and a run that kept its pace for as long as `samples` last. Blocks."""

    def __init__(self, recording: Recording, samples: Sequence[Sample], ignore: Collection[Pattern]) -> None:
        self._count, self._whole, self._ignore = recording.samples, len(samples) == recording.samples, ignore
        self._changed = {parse_pattern(text): course for text, course in recording.changed.items()}
        self._still: dict[Pattern, Any] = {
            (*parse_pattern(holder), EVERY if name == "*" else name): kept
            for holder, names in recording.still.items()
            for name, kept in names.items()
        }
        self._quiet = {*map(parse_pattern, recording.quiet)}
        listed = [*self._changed, *self._still]
        self._known = {pattern[:length] for pattern in listed for length in range(len(pattern) + 1)}
        self._now = series_of(samples, listed)
        self._empty: list[Values] = [{}] * len(samples)
        variables = {pattern[0] for pattern in self._known if pattern}
        self._minified = sum(len(str(name)) <= 2 for name in variables) * 2 > len(variables)
        # As when a game that was recorded from its source has been minified.
        self._rebuilt = sum((name,) not in self._now for name in variables) > max(4, len(variables) / 2)

    def differences(self) -> Iterator[Difference]:
        for pattern, course in self._changed.items():
            if not under(pattern, self._ignore) and (found := self._of_changed(pattern, course)):
                yield found
        for pattern, kept in self._still.items():
            if not under(pattern, self._ignore) and (found := self._of_still(pattern, kept)):
                yield found
        for series in self._new:
            if not under(series.pattern, self._ignore) and (found := self._of_new(series)):
                yield found

    @cached_property
    def _new(self) -> list[Series]:
        return [series for pattern, series in self._now.items() if pattern not in self._known]

    @cached_property
    def _by_course(self) -> dict[str, list[Series]]:
        found: dict[str, list[Series]] = {}
        for series in self._now.values():
            found.setdefault(series.fingerprint, []).append(series)
        return found

    @cached_property
    def _by_summary(self) -> dict[str, list[Series]]:
        found: dict[str, list[Series]] = {}
        for series in self._now.values():
            if not series.first_change:
                found.setdefault(dumps(summary(series)), []).append(series)
        return found

    def _fingerprint(self, pattern: Pattern, course: Course) -> str:
        return (
            course.rpartition(" ")[2] if isinstance(course, str) else _expand(pattern, course, self._count).fingerprint
        )

    @cached_property
    def _recorded_courses(self) -> set[str]:
        return {self._fingerprint(pattern, course) for pattern, course in self._changed.items()}

    def _unnamed(self, pattern: Pattern) -> Pattern | None:
        """Without its variable, if a minifier named that. The next build gives the same names to other variables."""
        if len(pattern) > 1 and pattern[0] == BUNDLE and len(_NUMBER.sub("", str(pattern[1]))) <= 3:
            return pattern[2:]
        name = _NUMBER.sub("", str(next(iter(pattern), "")))
        return pattern[1:] if self._minified and len(name) == 1 and name not in "xyz" else None

    def _may_be(self, old: Pattern, series: Series) -> bool:
        """Whether a series with the right values may be the recorded one under another name.

        Two names that have swapped their values are a bug, so it takes one that has gone and one that is new.
        """
        new = series.pattern
        if (rest := self._unnamed(old)) is not None and rest == self._unnamed(new):
            return True
        # `score` and `score_2` are numbered by us. `score_1` and `score_2` are the game's own names.
        shared = _NUMBER.sub("", str(old[0]))
        if old[1:] == new[1:] and shared == _NUMBER.sub("", str(new[0])) and (shared,) in self._known:
            return True
        if old in self._now and not (self._rebuilt and new not in self._known):
            return False
        # One of two ways to an object may have gone.
        other_way = len(old) > 1 and old[:-1] not in self._now and old[-1] == new[-1]
        return new not in self._known or other_way or self._unnamed(old) is not None

    def _of_changed(self, pattern: Pattern, course: Course) -> Difference | None:
        series = self._now.get(pattern) or Series(pattern, self._empty)
        if not (found := _departure(course, series, whole=self._whole, count=self._count)):
            return None
        if not self._whole:  # a rename is told by a whole course, and the run has changed in any case
            return found if pattern in self._now and self._unnamed(pattern) is None else None
        fingerprint = self._fingerprint(pattern, course)
        if any(self._may_be(pattern, each) for each in self._by_course.get(fingerprint, ())):
            return None
        return None if any(each.fingerprint == fingerprint for each in self._rejoined(series)) else found

    def _rejoined(self, series: Series) -> Iterator[Series]:
        """Where objects of several kinds share a place, one kind alone may have renamed the field."""
        for other in self._new:
            if len(other.pattern) != len(series.pattern) or not series.holder:
                continue
            if sum(a != b for a, b in zip(other.pattern, series.pattern, strict=True)) != 1:
                continue
            pairs = list(zip(series.samples, other.samples, strict=True))
            if not any(one.keys() & two.keys() for one, two in pairs):
                ordered = (
                    sorted((one | two).items(), key=lambda item: [(type(key) is str, key) for key in item[0]])
                    for one, two in pairs
                )
                yield Series(series.pattern, [*map(dict, ordered)])

    def _of_still(self, pattern: Pattern, kept: Any) -> Difference | None:
        if not (series := self._now.get(pattern)):
            # A file's local shows only while a function there uses it, and a minifier writes constants in place.
            may_hide = self._rebuilt or pattern[0] in (FILE_LOCALS, BUNDLE) or self._unnamed(pattern) is not None
            # A list that is empty now has lost no field.
            emptied = any(
                key == EVERY and pattern[:at] in self._now and pattern[: at + 1] not in self._now
                for at, key in enumerate(pattern)
            )
            if may_hide or emptied or not self._whole:
                return None
            found = Difference(0, format_pattern(pattern), _shown(kept), ABSENT, len(pattern))
        elif change := series.first_change:
            at, index = change
            if self._unnamed(pattern) is not None:
                # The name may have passed to a variable that was recorded as changing.
                return (
                    None
                    if self._is_recorded(series) or self._may_be_ignored(pattern)
                    else _between(series, at, series.samples[at - 1], index)
                )
            return _between(series, at, series.samples[at - 1], index)
        elif not (found := self._retyped(series, kept)):
            return None
        return None if any(self._may_be(pattern, each) for each in self._by_summary.get(dumps(kept), ())) else found

    def _retyped(self, series: Series, kept: Any) -> Difference | None:
        types = _types(kept)
        if all(type_of(value) in types for value in series.distinct):
            return None
        at, index = next(
            (at, index)
            for at, values in enumerate(series.samples)
            for index, value in values.items()
            if type_of(value) not in types
        )
        return Difference(
            at, format_pattern(series.pattern, index), _shown(kept), series.samples[at][index], len(series.pattern)
        )

    def _is_recorded(self, series: Series) -> bool:
        return not self._whole or series.fingerprint in self._recorded_courses

    def _may_be_ignored(self, pattern: Pattern) -> bool:
        """Whether an ignored variable of a minified build, such as a clock, has gone still, and so may be this one."""
        rest = self._unnamed(pattern)
        return any(
            self._unnamed(each) == rest and not (each in self._now and self._now[each].first_change)
            for each in self._ignore
            if each
        )

    def _of_new(self, series: Series) -> Difference | None:
        """A field that objects have from their creation passes, whatever play does with it, short of breaking it."""
        if not series.first_change or self._is_recorded(series):
            return None
        if under(series.pattern, self._quiet):
            at, index = series.first_change
            return _between(series, at, series.samples[at - 1], index)
        for at, (old, new) in enumerate(pairwise(series.samples), 1):
            for index in () if old is new else old | new:
                before, after = old.get(index, ABSENT), new.get(index, ABSENT)
                broke = after == "NaN" != before
                if (broke or before is ABSENT) and self._same_holder(series, at, index) and not self._is_part(series):
                    return _between(series, at, old, index)
        return None

    def _is_part(self, series: Series) -> bool:
        """Whether it holds the rest of a recorded course, which `_rejoined` has judged."""
        return any(
            joined.fingerprint in self._recorded_courses
            for pattern in self._changed
            if pattern[:-1] == series.pattern[:-1] and pattern in self._now
            for joined in self._rejoined(self._now[pattern])
        )

    def _same_holder(self, series: Series, at: int, index: Index) -> bool:
        """Whether the value's container is one that was there, and was not made or filled just then."""
        pattern, holder = series.pattern, series.holder
        if pattern[:-1] not in self._known or not (series.held(at - 1, index) and series.held(at, index)):
            return False
        if pattern[-1] == EVERY:
            return True
        fields = [each for each in self._now.values() if each.holder is holder]
        came_or_went = sum(
            (index in each.samples[at - 1]) != (index in each.samples[at])
            for each in fields
            if each.pattern in self._known or self._is_recorded(each)
        )
        if came_or_went > 1 or not holder:
            return came_or_went <= 1
        old, new = (
            next((node for node, place in each.items() if place == index), None)
            for each in holder.nodes[at - 1 : at + 1]
        )
        if not (old and new):  # it is followed at another index too
            return False
        if old.identity != new.identity if old.identity and new.identity else self._list_shifted(pattern, at, index):
            return False
        # A scene may lie unused until it is filled, and with no more than pictures and sounds.
        unused = not any(each.first_change and each.first_change[0] < at for each in fields)
        return not (unused and (came_or_went or new.foreign > old.foreign))

    def _list_shifted(self, pattern: Pattern, at: int, index: Index) -> bool:
        """Whether a list on the way changed in length, so that the same index may be another object."""
        lists = (pattern[:depth] for depth, key in enumerate(pattern) if depth and key == EVERY)
        return any(
            self._now[around].samples[at - 1].get(index[:count]) != self._now[around].samples[at].get(index[:count])
            for count, around in enumerate(lists, pattern[0] == EVERY)
        )
