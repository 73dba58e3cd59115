"""A recording as it is kept: the course of what play changed, and a word on each value that it left alone."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import ceil
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...protocol.codec import encode, is_number
from ...protocol.paths import Path, format_path, is_constant
from .samples import Sample, Schedule
from .series import (
    EVERY,
    Pattern,
    Series,
    Values,
    digest,
    format_pattern,
    named_series,
    pattern_of,
    series_of,
    type_of,
    under,
)

# Bytes for courses that are written out, and so can tell what a value was. The rest are digests.
_WRITTEN, _WRITTEN_EACH = 12_000, 1500
# A digest has a letter for each of so many stretches of the run, to tell when it first differs.
_STRETCHES = 24
_MOST_STILL = 1000
_POSITIONS = ("x", "y", "z")

# A digest; or by the number of each sample in which it changed, a value or a list of them.
type Course = str | dict[int, Any]


class Recording(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    every: Schedule
    # The last frame of each step but the checks.
    frames: list[Annotated[int, Meta(ge=0)]]
    # How many times the game was read.
    samples: Annotated[int, Meta(ge=1, le=10_000)]
    # Whether the game quit in the step after those, and on which frame.
    quit: bool = False
    quit_on: int = 0
    # By path, what the checks name; and by pattern, what play changed.
    checked: dict[str, Course] = {}
    changed: dict[str, Course] = {}
    # By container and name, the rest: its one value, or else its types and a digest.
    still: dict[str, dict[str, Any]] = {}
    # Containers in which nothing changed, and that hold too much to list.
    quiet: list[str] = []


class Place(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a run failed, so that a later one that passes can be asked whether it got there."""

    # The failure's code, and what tells it from others of that code.
    code: str
    identity: str = ""
    # The paths that the failed check read.
    paths: list[str] = []
    # The last sound moment: after so many steps that act, and so many frames of the next.
    steps: Annotated[int, Meta(ge=0)] = 0
    frames: Annotated[int, Meta(ge=0)] = 0
    # By pattern, a digest of each value that input had changed by then.
    reached: dict[str, str] = {}


def stretch_ends(count: int) -> list[int]:
    """The number of the last sample in each stretch."""
    size = ceil(count / _STRETCHES)
    return [min(end, count) - 1 for end in range(size, count + size, size)]


def digest_course(series: Series) -> str:
    letters = (digest(series.states[: end + 1], 1) for end in stretch_ends(len(series.samples)))
    return f"{''.join(letters)} {series.fingerprint}"


def write_values(values: Values) -> Any:
    """One value as itself, none as `{}`, and several by their indexes, or as `{"*": [...]}` if those count from 0."""
    if list(values) == [()]:
        return values[()]
    items = [*values.values()]
    if items and list(values) == [(number,) for number in range(len(items))]:
        return {"*": items}
    return {encode(index).decode(): item for index, item in zip(values, items, strict=True)}


def written_course(series: Series) -> dict[int, Any]:
    states = series.states
    return {
        at: write_values(values) for at, values in enumerate(series.samples) if not at or states[at] != states[at - 1]
    }


def summary(series: Series) -> Any:
    """What is kept of a value that play left alone."""
    first, *others = series.distinct
    if others:
        return {" ".join(sorted({*map(type_of, series.distinct)})): digest(series.distinct, 6)}
    return first


def made_by_play(found: Collection[Series]) -> list[Series]:
    """All but the tuning values, which count only through their effects.

    A tuning value is there from launch and never changes, or is one number that every living object of a kind is
    made with. Where a thing stands is never one.
    """
    living = {
        series.pattern[:length] for series in found if series.first_change for length in range(len(series.pattern))
    }

    def counts(series: Series) -> bool:
        pattern, values = series.pattern, series.distinct
        if series.first_change:
            return True
        if len(pattern) > 1 and pattern[-1] in _POSITIONS and not any(map(is_constant, pattern)):
            return True
        if series.states.count(series.states[0]) == len(series.states):
            return False
        if values == [(0,)] or any(map(is_constant, pattern[-1:])):
            return False
        return not (len(values) == 1 and is_number(values[0]) and pattern[:-1] in living)

    return [series for series in found if counts(series)]


def make(
    samples: Sequence[Sample], every: Schedule, frames: list[int], ignore: Collection[Pattern], *, quit: bool
) -> Recording:
    """Blocks."""
    found = [series for pattern, series in series_of(samples).items() if not under(pattern, ignore)]
    named: dict[Path, Series] = named_series(samples)
    changed = made_by_play(found)
    room = _WRITTEN

    def course(series: Series) -> Course:
        nonlocal room
        if sum(map(len, {id(each): each for each in series.samples}.values())) > _WRITTEN_EACH:
            return digest_course(series)
        size = len(encode(written := written_course(series)))
        if size > max(_STRETCHES * 2, min(room, _WRITTEN_EACH)):
            return digest_course(series)
        room -= size
        return written

    checked = {
        format_path(path): course(series) for path, series in named.items() if not under(pattern_of(path), ignore)
    }
    # Moving, lone and shallow values are the likeliest to tell a person what went differently.
    courses = {
        series: course(series)
        for series in sorted(
            changed, key=lambda each: (not each.first_change, EVERY in each.pattern, len(each.pattern))
        )
    }
    still = [series for series in found if series not in courses]
    quiet = _quiet(still, changed)
    listed = [series for series in still if not under(series.pattern[:-1], quiet)]
    # That a plain object is there goes without saying, if something in it is listed.
    holders = {series.pattern[:-1] for series in (*listed, *changed)}
    groups: dict[str, dict[str, Any]] = {}
    for series in listed:
        if series.pattern not in holders or series.distinct != [(0,)]:
            *holder, name = series.pattern
            groups.setdefault(format_pattern(tuple(holder)), {})["*" if name == EVERY else str(name)] = summary(series)
    return Recording(
        every=every,
        frames=frames,
        samples=len(samples),
        quit=quit,
        checked=checked,
        changed=dict(sorted((format_pattern(series.pattern), each) for series, each in courses.items())),
        still={holder: dict(sorted(names.items())) for holder, names in sorted(groups.items())},
        quiet=sorted(map(format_pattern, quiet)),
    )


def _quiet(still: list[Series], changed: list[Series]) -> set[Pattern]:
    """The largest containers in which nothing changed, until few enough values are left to list."""
    busy = {series.pattern[:length] for series in changed for length in range(len(series.pattern) + 1)} | {()}
    sizes = Counter(
        next(
            (series.pattern[:length] for length in range(len(series.pattern)) if series.pattern[:length] not in busy),
            (),
        )
        for series in still
    )
    quiet, left = set[Pattern](), len(still)
    for pattern, size in sizes.most_common():
        if pattern and left > _MOST_STILL:
            quiet.add(pattern)
            left -= size
    return quiet
