"""Named things that were read from files: finding one, and what was wrong with the rest."""

from collections import defaultdict
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from ...protocol.codes import Code
from ...protocol.errors import Failure, excerpt, suggest

SHOWN_PROBLEMS = 8

type Kind = Literal["command", "note", "skill", "agent"]
_UNKNOWN: dict[Kind, Code] = {
    "command": "unknown-command",
    "note": "unknown-note",
    "skill": "unknown-skill",
    "agent": "unknown-agent",
}


@dataclass
class Item:
    name: str
    path: str
    # Whether it is the project's own, which wins over one of the same name in a shared toolkit or from a scan.
    project: bool

    @property
    def aliases(self) -> tuple[str, ...]:
        return ()


T = TypeVar("T", bound=Item)


def fold(name: str) -> str:
    return name.strip().casefold().replace("_", "-").replace("\\", "/")


def report(problems: list[str]) -> dict[str, Any]:
    """The part of a reply that tells of problems, if there are any."""
    more = [f"and {len(problems) - SHOWN_PROBLEMS} more"] if len(problems) > SHOWN_PROBLEMS else []
    return {"problems": [*(excerpt(each, 300) for each in problems[:SHOWN_PROBLEMS]), *more]} if problems else {}


class Index[T: Item]:
    def __init__(self, kind: Kind, hint: str = "") -> None:
        self.items: list[T] = []
        self._kind: Kind = kind
        self._hint = hint
        self._broken: list[tuple[str, bool, Failure]] = []

    @contextmanager
    def reading(self, name: str, *, project: bool = False) -> Generator[None]:
        """A failure in the block costs only the thing of this name."""
        try:
            yield
        except Failure as failure:
            self._broken.append((fold(name), project, failure))

    def failures(self) -> list[Failure]:
        return [failure for *_, failure in self._broken]

    def problems(self) -> list[str]:
        named: defaultdict[str, list[str]] = defaultdict(list)
        for item in self.items:
            named[fold(item.name)].append(item.path)
        twins = (f"{' and '.join(paths)} share the name {name}." for name, paths in named.items() if len(paths) > 1)
        return [*(failure.message for failure in self.failures()), *twins]

    def pick(self, name: str) -> T:
        """The one thing with this path, name or alias. Equals are never chosen between."""
        wanted = fold(name)
        found = (
            [item for item in self.items if item.path == name]
            or [item for item in self.items if fold(item.name) == wanted]
            or [item for item in self.items if wanted in map(fold, item.aliases)]
        )
        own = [item for item in found if item.project]
        for broken, project, failure in self._broken:
            if broken == wanted and not own and (project or not found):
                raise failure.copy()
        if not (found := own or found):
            hint = f"{suggest(name, (item.name for item in self.items))} {self._hint}".strip()
            unknown = Failure(_UNKNOWN[self._kind], f"There is no {self._kind} {excerpt(name, 80)!r}.", hint)
            unknown.context |= report(self.problems())
            raise unknown
        if len(found) > 1:
            hint = f"Give its path: {', '.join(item.path for item in found[:10])}."
            raise Failure("ambiguous-name", f"More than one {self._kind} is called {name!r}.", hint)
        return found[0]
