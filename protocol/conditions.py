"""Parses conditions such as `player.y > 200 and scene == 'cave'` into the trees of PROTOCOL.md."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

from ..clients.python.conditions import Tree as Tree
from ..clients.python.conditions import nodes_of
from ..clients.python.conditions import paths_in as paths_in
from .codec import too_deep
from .errors import Failure, excerpt
from .paths import MAX_LENGTH, NAME, STRING, scan_segments, unquote

MAX_NESTING = 50
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<string>{STRING})|(?P<name>{NAME})"
    r"|(?P<sign>[=!]==?|[<>~]=|&&|\|\||\S)|\Z)"
)
# Agents write conditions in the language of the game at hand.
_SPELLINGS = {"===": "==", "!==": "!=", "~=": "!=", "&&": "and", "||": "or", "!": "not"}
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None, "nil": None, "None": None}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_FUNCTIONS = ("len", "abs", "exists", "all", "any")


class _Parser:
    """Recursive descent, loosest operator first. Raises `ValueError`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.nesting = 0

    def peek(self) -> re.Match[str]:
        token = _TOKEN.match(self.text, self.at)
        assert token  # any character is a sign
        return token

    def take(self, *words: str) -> str | None:
        token = self.peek()
        word = token["name"] or token["sign"]
        if (word := _SPELLINGS.get(word, word)) not in words:
            return None
        self.at = token.end()
        return word

    def fail(self, wanted: str) -> ValueError:
        rest = self.text[self.at :].strip()
        return ValueError(f"expected {wanted} at {repr(excerpt(rest, 30)) if rest else 'the end'}")

    def need(self, word: str) -> None:
        if not self.take(word):
            raise self.fail(repr(word))

    def nested(self, rule: Callable[[], Tree]) -> Tree:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise ValueError(f"it nests more than {MAX_NESTING} deep")
        tree = rule()
        self.nesting -= 1
        return tree

    def chain(self, rule: Callable[[], Tree], *operators: str) -> Tree:
        tree = rule()
        while operator := self.take(*operators):
            tree = [operator, tree, rule()]
        return tree

    def either(self) -> Tree:
        return self.chain(lambda: self.chain(self.negation, "and"), "or")

    def negation(self) -> Tree:
        return ["not", self.nested(self.negation)] if self.take("not") else self.comparison()

    def comparison(self) -> Tree:
        left = self.sum()
        if self.take("not"):
            self.need("in")
            return ["not", self.membership(left)]
        if self.take("in"):
            return self.membership(left)
        tree: Tree | None = None
        while operator := self.take(*_COMPARISONS):
            link = [operator, left, right := self.sum()]
            tree, left = ["and", tree, link] if tree else link, right
        return tree or left

    def membership(self, item: Tree) -> Tree:
        if not self.take("["):
            return ["in", item, self.sum()]
        if item[0] not in ("path", "value", "len"):
            raise ValueError("only a path or its len can be looked for in a [list]")
        tree = ["==", item, self.nested(self.sum)]
        while self.take(","):
            tree = ["or", tree, ["==", item, self.nested(self.sum)]]
        self.need("]")
        return tree

    def sum(self) -> Tree:
        return self.chain(lambda: self.chain(self.term, "*", "/", "%"), "+", "-")

    def term(self) -> Tree:
        if self.take("-"):
            return ["neg", self.nested(self.term)]
        if self.take("("):
            tree = self.nested(self.either)
            self.need(")")
            return tree
        token = self.peek()
        if token["sign"] == "[":
            return self.path([], token.end() - 1)
        if token["sign"] or not token.lastgroup:
            raise self.fail("a value or a path")
        self.at = token.end()
        if token["string"]:
            return ["value", unquote(token["string"])]
        if token["number"]:
            if not math.isfinite(number := float(token["number"])):
                raise ValueError(f"{token['number']} is too large")
            return ["value", int(number) if number.is_integer() and number < 2**53 else number]
        name = token["name"]
        if name in _CONSTANTS:
            return ["null"] if _CONSTANTS[name] is None else ["value", _CONSTANTS[name]]
        return self.call(name) if self.take("(") else self.path([name], self.at)

    def path(self, head: list[str], start: int) -> Tree:
        segments, self.at = scan_segments(self.text, start)
        if not head and not segments:
            raise self.fail("a path")
        return ["path", *head, *segments]

    def call(self, name: str) -> Tree:
        if name not in _FUNCTIONS:
            raise ValueError(f"there is no function {name}, only {', '.join(_FUNCTIONS)}")
        argument = self.nested(self.either)
        tree = [name, argument]
        if name == "exists" and argument[0] != "path":
            raise ValueError("exists takes a path")
        if name in ("all", "any"):
            self.need("for")
            if not (variable := (token := self.peek())["name"]):
                raise self.fail("a name")
            self.at = token.end()
            self.need("in")
            tree = [name, variable, self.nested(self.sum), _bind(argument, variable)]
        self.need(")")
        return tree


def _bind(tree: Tree, variable: str) -> Tree:
    if tree[:2] == ["path", variable]:
        return ["var", *tree[1:]]
    return [_bind(part, variable) if isinstance(part, list) else part for part in tree]  # pyright: ignore[reportUnknownArgumentType]


def members_in(tree: Tree) -> set[str | int | None]:
    """The keys that `all` and `any` read from their items. `None` stands for a whole item."""
    return {node[2] if node[2:] else None for node in nodes_of(tree) if node[0] == "var"}


@lru_cache(maxsize=256)
def parse_condition(text: str) -> Tree:
    """The tree of a condition. It is shared between callers, so leave it unchanged."""
    parser = _Parser(text)
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH} characters")
        tree = parser.either()
        if parser.peek().lastgroup:
            raise parser.fail("an operator")
        # Chained comparisons repeat their operands, so a short text can stand for a vast tree.
        if any(count > MAX_LENGTH for count, _ in enumerate(nodes_of(tree))) or too_deep(tree, 2 * MAX_NESTING):
            raise ValueError("it has too many parts")
    except (ValueError, RecursionError) as error:
        hint = "Write it like: player.hp > 0 and (scene == 'cave' or len(enemies) == 0)."
        raise Failure("bad-condition", f"Cannot read the condition {excerpt(text, 80)!r}: {error}.", hint) from None
    return tree
