"""Know-how notes, and how well each fits a text."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...protocol.codec import is_list
from ...protocol.errors import excerpt, near
from .markdown import Markdown, MarkdownFile
from .signatures import TOTAL_TIME, Signature, clip, compile_signature, first_match

FACETS = ("era", "platform", "runtime", "hardware", "api", "compiler", "genre", "symptom", "tags")
LINKS = ("tools", "skills", "docs")
_PATTERNS = ("signatures", "commands")
_NOT_FACETS = (*LINKS, *_PATTERNS, "seen")

_FIXED, _UNFIXED = ("Symptoms", "Cause", "What to do"), ("Symptoms", "Tried")
# The sections that each status needs. The last holds the advice.
SECTIONS = {
    "solved": _FIXED,
    "workaround": _FIXED,
    "dead-end": _UNFIXED,
    "open": _UNFIXED,
    "context": ("What to know",),
}

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """about after all also and any are been before but can could did does for from had has have how into its may
        not off one only our out over should some than that the their them then there these they this was were what
        when where which while who why will with would you your""",
    )
)
_TOKEN = re.compile(r"\w+[+#]*")
_TERM = re.compile(r"`([^`]+)`.*?\bAlso:(.*)")

# A facet's value, by facet and value, to its other names.
Vocabulary = dict[tuple[str, str], list[str]]


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())


def _words(text: str) -> set[str]:
    return {word for word in _tokens(text) if len(word) >= 3} - _STOP_WORDS


def read_vocabulary(readme: Markdown) -> Vocabulary:
    found: Vocabulary = {}
    lines = readme.text.split("\n")
    ends = [*(heading.start for heading in readme.headings[1:]), len(lines)]
    for heading, end in zip(readme.headings, ends, strict=False):
        for item in Markdown("\n".join(lines[heading.end : end])).items():
            if term := _TERM.match(item):
                found[heading.title.strip("`").casefold(), term[1].casefold()] = term[2].split(",")
    return found


@dataclass
class Note(MarkdownFile):
    noun = "note"

    signatures: list[Signature] = field(init=False)

    def __post_init__(self) -> None:
        self.title, self.status = self.text("title") or self.name, self.text("status").casefold()
        self.kind = self.text("kind") or ("context" if self.status == "context" else "failure")
        self.name = self.text("id") or self.name
        # Any further list of words is a facet of the project's own.
        own = (key for key, value in self.fields.items() if is_list(value) and all(type(each) is str for each in value))
        self.lists = {key: self.texts(key, commas=key not in _PATTERNS) for key in (*FACETS, *own, *_NOT_FACETS)}
        self.signatures = [compile_signature(pattern, self.path) for pattern in self.lists["signatures"]]
        self.terms = [(key, value) for key, values in self.lists.items() if key not in _NOT_FACETS for value in values]
        self.title_words, self.body_words = _words(self.title), _words(self.body.text)

    def entry(self) -> dict[str, Any]:
        scalars = {"id": self.name, "title": self.title, "kind": self.kind, "status": self.status, "path": self.path}
        lists = {key: values for key, values in self.lists.items() if key not in scalars}
        return lists | scalars | {"project": self.project}

    def flaws(self) -> Iterator[str]:
        """What the note should fix, though it can be used."""
        if self.status and self.status not in SECTIONS:
            yield f"{self.path}: the status {self.status!r} is not one of {', '.join(SECTIONS)}."
        for key in self.fields:
            if key != "signatures" and near(key, ["signatures"], 0.8):
                yield f"{self.path}: `{key}` is never matched. Did you mean `signatures`?"
        titles = " ".join(heading.title for heading in self.body.headings).casefold()
        if missing := [name for name in SECTIONS.get(self.status, ()) if name.casefold() not in titles]:
            yield f"{self.path}: a {self.status} note needs a section {' and '.join(missing)}."

    def brief(self) -> str:
        names = SECTIONS[self.status][-1:] if self.status in SECTIONS else ("What to do", "What to know", "Tried")
        name, section = next(((name, found) for name in names if (found := self.body.section(name))), ("", None))
        if not section:
            advice = excerpt(next(iter(self.body.paragraphs()), ""), 400)
        elif name == "Tried":
            advice = "Tried: " + "; ".join(excerpt(each, 150) for each in (section.items() or section.paragraphs())[:4])
        else:
            advice = excerpt(section.opening(), 400)
        links = "; ".join(f"{key}: {', '.join(self.lists[key])}" for key in LINKS if self.lists[key])
        head = f"[{self.status}] {self.title}" if self.status else self.title
        return "\n".join(filter(None, (excerpt(head), advice, excerpt(links, 300))))


class Hit(NamedTuple):
    note: Note
    score: int
    why: list[str]


def match_signatures(notes: Iterable[Note], text: str) -> tuple[list[Hit], list[str]]:
    """The notes with a signature in the text, in their order, and word of those that could not be tried."""
    hits: list[Hit] = []
    problems: list[str] = []
    text, deadline = clip(text), time.monotonic() + TOTAL_TIME
    for note in notes:
        if time.monotonic() > deadline:
            problems.insert(0, f"Signatures took over {TOTAL_TIME:g} s, so those from {note.path} on were not tried.")
            break
        try:
            if signature := first_match(note.signatures, text):
                hits.append(Hit(note, 100, [f"signature: {signature.pattern}"]))
        except TimeoutError:
            problems.append(f"{note.path}: a signature took too long and was stopped. Simplify its repeats.")
    return hits, problems


def rank(notes: Iterable[Note], matched: list[Hit], text: str, vocabulary: Vocabulary) -> list[Hit]:
    """The notes that fit the text, best first, given those whose signatures matched."""
    text = clip(text)
    tokens, words = _tokens(text), _words(text)
    spaced, present = f" {' '.join(tokens)} ", set(tokens)
    signed = {id(hit.note): hit for hit in matched}

    def names(phrase: str) -> bool:
        parts = _tokens(phrase)
        return bool(parts) and present.issuperset(parts) and (len(parts) == 1 or f" {' '.join(parts)} " in spaced)

    def weigh(note: Note) -> Hit:
        _, score, why = signed.get(id(note)) or Hit(note, 0, [])
        named = [
            f"{facet}: {value}"
            for facet, value in note.terms
            if any(map(names, (value, *vocabulary.get((facet.casefold(), value.casefold()), ()))))
        ]
        title, body = sorted(words & note.title_words), sorted(words & note.body_words)[:6]
        shared = [f"{where}: {', '.join(found)}" for where, found in (("title", title), ("body", body)) if found]
        return Hit(note, score + 12 * len(named) + 4 * len(title) + len(body), [*why, *named, *shared])

    return sorted((hit for hit in map(weigh, notes) if hit.score > 1), key=lambda hit: (-hit.score, hit.note.name))
