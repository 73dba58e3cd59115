"""Regular expressions from notes, which may be slow to compile or to match, and must hold nothing up."""

import math
import re

import regex

from ...protocol.errors import excerpt
from .markdown import bad_file

MAX_LENGTH = 1000
MAX_UNROLLED = 5000
# Seconds for one note's signatures, and for all notes'.
NOTE_TIME = 0.25
TOTAL_TIME = 5.0
MAX_TEXT = 256 << 10

Signature = regex.Pattern[str]

_REPEAT = re.compile(r"(\)\s*)?(?:\{\s*([0-9]+)|\+)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _unrolled(pattern: str) -> int:
    """At least how often the compiler copies any part: it writes out each required repeat, and has no time limit."""
    repeats = [(bool(group), int(least or 1) + 1) for group, least in _REPEAT.findall(pattern)]
    single = max((count for group, count in repeats if not group), default=1)
    return single * math.prod(count for group, count in repeats if group)


def compile_signature(pattern: str, path: str) -> Signature:
    pattern = pattern.replace("\b", r"\b")  # in double quotes, YAML reads a word boundary as a backspace
    try:
        if len(pattern) > MAX_LENGTH or _unrolled(pattern) > MAX_UNROLLED:
            raise ValueError("it is too long, or repeats too often")
        compiled = regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE, cache_pattern=False)
        if compiled.search("", timeout=NOTE_TIME):
            raise ValueError("it matches empty text, and so every failure")
    except (regex.error, ValueError, RecursionError, TimeoutError, MemoryError) as error:
        raise bad_file(path, f"the signature {excerpt(pattern, 80)!r} is unusable: {error}") from None
    return compiled


def clip(text: str) -> str:
    """Output as a terminal shows it. Of long output the start and the end, which is where causes and verdicts stand."""
    text = text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT // 2]}\n{text[-MAX_TEXT // 2 :]}"
    return "\n".join(_COLOUR.sub("", text).splitlines())


def first_match(signatures: list[Signature], text: str) -> Signature | None:
    """Raises `TimeoutError` if none matched and one ran out of its share of the time."""
    late = False
    for signature in signatures:
        try:
            if signature.search(text, timeout=NOTE_TIME / len(signatures), concurrent=True):
                return signature
        except TimeoutError, MemoryError:
            late = True
    if late:
        raise TimeoutError
    return None
