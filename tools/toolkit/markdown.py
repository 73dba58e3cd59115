"""Markdown with front matter: the one form of notes, skills and agents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any, ClassVar, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from ...protocol.codec import is_list, is_object
from ...protocol.errors import Failure
from .index import Item, Kind

MAX_FRONT_MATTER = 16_000

_FENCE = re.compile(r"^-{3,}\s*$", re.MULTILINE)
# What a web page or Option-Space leaves after the mark of a heading or list item, where Markdown wants a plain space.
_ODD_SPACE = re.compile(r"^( *(?:#{1,6}|[-*+]|\d{1,9}[.)]))[^\S\n\t ]", re.MULTILINE)
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")

# A value on one line that is neither quoted nor a block.
_BARE = r"""(?!(?P<quote>['"]).*(?P=quote)(?:[ \t]+#.*)?[ \t]*$)(?P<value>[^\s|>#].*)$(?!\n+[ \t]+[^\s#-])"""
_PROSE = re.compile(rf"^(?P<lead>(?:title|description|argument-hint):[ \t]+){_BARE}", re.MULTILINE)
_VERBATIM_LIST = re.compile(r"^(?:signatures|commands|seen):.*(?:\n(?:[ \t#-].*)?$)*", re.MULTILINE)
_ITEM = re.compile(rf"^(?P<lead> *- +|\w+: +(?!\[)){_BARE}", re.MULTILINE)


def bad_file(path: str, cause: str) -> Failure:
    return Failure("bad-file", f"{path}: {cause}.", "Fix the file; the others are still read.")


def _as_yaml(head: str) -> str:
    """GameFrame and Claude Code take prose and patterns unquoted. YAML would refuse one at `: `, or cut it at ` #`."""

    def quote(line: re.Match[str]) -> str:
        return line["lead"] + "'" + line["value"].rstrip().replace("'", "''") + "'"

    head = re.sub(r"(?m)^\t+", "  ", head)
    return _VERBATIM_LIST.sub(lambda block: _ITEM.sub(quote, block[0]), _PROSE.sub(quote, head))


def split(text: str, path: str) -> tuple[dict[str, Any], str]:
    """The front matter, if any, and the body. Every scalar stays text, so `id: 007` and `tags: [no]` mean that."""
    start = text.lstrip()
    if not _FENCE.match(start):
        return {}, text.strip()
    try:
        _, head, body = _FENCE.split(start, 2)
    except ValueError:
        raise bad_file(path, "its front matter has no closing ---") from None
    if len(head) > MAX_FRONT_MATTER:
        raise bad_file(path, f"its front matter has over {MAX_FRONT_MATTER:,} characters")
    try:
        fields: object = yaml.load(_as_yaml(head), Loader=yaml.BaseLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = text.count("\n", 0, text.find(head)) + (error.problem_mark.line if error.problem_mark else 0) + 1
        raise bad_file(f"{path}, line {line}", f"{error.problem}; put such a value in single quotes") from None
    except yaml.YAMLError, RecursionError, ValueError:
        raise bad_file(path, "its front matter nests too deeply or holds a character that YAML forbids") from None
    if not is_object(fields):
        raise bad_file(path, "its front matter is not made of `key: value` lines")
    return fields, body.strip()


class Heading(NamedTuple):
    title: str
    level: int
    start: int
    # The first line below it.
    end: int


@dataclass
class Markdown:
    text: str

    @cached_property
    def _tokens(self) -> list[Token]:
        return _BLOCKS.parse(_ODD_SPACE.sub(r"\1 ", self.text))

    def _inside(self, kind: str) -> Iterator[tuple[Token, str]]:
        return ((token, inner.content) for token, inner in pairwise(self._tokens) if token.type == f"{kind}_open")

    @cached_property
    def headings(self) -> list[Heading]:
        return [
            Heading(" ".join(title.split()), int(token.tag[1]), *(token.map or (0, 0)))
            for token, title in self._inside("heading")
        ]

    def section(self, words: str, *, titled: bool = False) -> Markdown | None:
        """What stands under the heading that is, or else the first that contains, these words."""
        wanted = " ".join(words.split()).casefold()
        matching = [each for each in self.headings if wanted in each.title.casefold()]
        if not (heading := min(matching, key=lambda each: each.title.casefold() != wanted, default=None)):
            return None
        end = next(
            (each.start for each in self.headings if each.start > heading.start and each.level <= heading.level), None
        )
        return Markdown("\n".join(self.text.split("\n")[heading.start if titled else heading.end : end]).strip())

    def paragraphs(self) -> list[str]:
        """Each on one line, those in lists included."""
        return [" ".join(text.split()) for _, text in self._inside("paragraph")]

    def opening(self) -> str:
        """The first block, with the next if the first only introduces it."""
        spans = [token.map for token in self._tokens if token.level == 0 and token.map]
        lines, shown = self.text.split("\n"), ""
        for start, end in spans:
            shown += " " + " ".join(lines[start:end]).strip()
            if not shown.endswith(":"):
                break
        return " ".join(shown.split())

    def items(self) -> list[str]:
        """The first paragraph of each item of the outermost lists."""
        return [" ".join(text.split()) for token, text in self._inside("paragraph") if token.level == 2]

    def code(self) -> str:
        return next((token.content.rstrip() for token in self._tokens if token.type in ("fence", "code_block")), "")

    def rows(self) -> Iterator[list[str]]:
        tokens = iter(self._tokens)
        for token in tokens:
            if token.type == "tr_open":
                row = takewhile(lambda each: each.type != "tr_close", tokens)
                yield [cell.content for cell in row if cell.type == "inline"]


@dataclass
class MarkdownFile(Item):
    noun: ClassVar[Kind]

    fields: dict[str, Any]
    body: Markdown

    def text(self, key: str) -> str:
        if not isinstance(value := self.fields.get(key, ""), str):
            raise bad_file(self.path, f"`{key}` must be text")
        return value.strip()

    def texts(self, key: str, *, commas: bool = True) -> list[str]:
        """A list, which may also be written as one value."""
        value = self.fields.get(key, "")
        if isinstance(value, str):
            return [each for each in (map(str.strip, value.split(",")) if commas else [value]) if each]
        if not is_list(value) or not all(isinstance(each, str) for each in value):
            raise bad_file(self.path, f"`{key}` must be a list of texts; put each in single quotes")
        return list(value)
