"""The mutation operators. Each lists every edit of its kind in the code that the run reaches, and a seed picks."""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_javascript
import tree_sitter_lua
from mutations_game import BYTES, Edit, Mutant, Sources
from tree_sitter import Language, Node, Parser

BLOCKS = {"block", "statement_block"}
FUNCTIONS = {"function_declaration", "function_definition", "function_expression", "method_definition"}
FUNCTIONS |= {"arrow_function"}
MEMBERS = {"dot_index_expression", "method_index_expression", "member_expression"}
CALLS = {"function_call", "call_expression", "new_expression"}
FIELDS = {"field", "pair"}
CONSTRUCTOR = re.compile(r"(^|[.:])(init|new|create|load|enter|constructor)$|^[A-Z]\w*$")

_PAIRS = [("+", "-"), ("*", "/"), ("<", ">="), (">", "<="), ("and", "or"), ("&&", "||"), ("===", "!==")]
_PAIRS += [("+=", "-="), ("*=", "/="), ("++", "--"), ("true", "false")]
OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS} | {"!=": "==", "~=": "==", "==": "!="}


def text(node: Node | None) -> str:
    return node.text.decode(BYTES) if node and node.text else ""


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from walk(child)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def assignment(statement: Node) -> tuple[Node, Node] | None:
    """The target and value of a statement that assigns or declares one thing."""
    match statement.type, statement.named_children:
        case "expression_statement" | "variable_declaration" | "lexical_declaration", [inner]:
            return assignment(inner)
        case "assignment_expression" | "variable_declarator", [target, value]:
            return target, value
        case "assignment_statement", [targets, values] if targets.named_child_count == 1:
            return targets.named_children[0], values.named_children[0]
    return None


def is_field(name: Node) -> bool:
    if name.type == "property_identifier":
        return True
    parent = name.parent
    if parent.type == "field":
        return parent.children[0] == name and parent.child_count > 1
    return parent.type in {"dot_index_expression", "method_index_expression"} and parent.children[-1] == name


def declared_as(name: Node) -> str | None:
    """What this occurrence of a name defines, if anything."""
    whole = name.parent if name.parent.type in MEMBERS and is_field(name) else name
    parent = whole.parent
    if parent.type in FUNCTIONS:
        return "function"
    if parent.type == "variable_list":
        value = parent.parent.named_children[-1].named_children[0]
    elif parent.type == "update_expression":
        value = whole
    elif (
        parent.type.endswith(("assignment_expression", "variable_declarator", *FIELDS)) and parent.children[0] == whole
    ):
        value = parent.named_children[-1]
        if parent.type == "field" and not is_field(name):
            return None
    else:
        return None
    if value.type in FUNCTIONS:
        return "function"
    return "field" if is_field(name) else "variable"


def function_name(node: Node) -> str:
    """Of the function around this node. Empty at a file's top level, or in the function that wraps a module."""
    function = next((outer for outer in ancestors(node) if outer.type in FUNCTIONS), None)
    if not function or function.parent.type == "parenthesized_expression":
        return ""
    return text(function.child_by_field_name("name") or function.parent.named_children[0])


def spare_value(node: Node) -> str:
    return random.Random(node.start_byte).choice(["0", "7", "false", '"note"', "{}"])


class Site(NamedTuple):
    file: str
    node: Node

    def becomes(self, new: str) -> Edit:
        return Edit(self.file, self.node.start_byte, self.node.end_byte, new)

    def insert(self, at: int, new: str) -> Edit:
        return Edit(self.file, at, at, new)

    def mutant(self, operator: str, change: str, *edits: Edit) -> Mutant:
        change = " ".join(change.split())[:110]
        return Mutant(operator, f"{self.file}:{self.node.start_point.row + 1} {change}", list(edits))


class Program:
    def __init__(self, sources: Sources, other_text: str, is_lua: bool):
        self.is_lua, self.other_words = is_lua, set(re.findall(r"\w+", other_text))
        parser = Parser(Language((tree_sitter_lua if is_lua else tree_sitter_javascript).language()))
        self.trees = {file: parser.parse(source.encode(BYTES)) for file, source in sources.items()}
        self.sites = [Site(file, node) for file, tree in self.trees.items() for node in walk(tree.root_node)]
        self.blocks = [site for site in self.sites if site.node.type in BLOCKS]
        self.reached = self.sites

    def coverage_edits(self) -> list[Edit]:
        """Make each block set its number in the global `mutationHits`."""
        start = "mutationHits = mutationHits or {}; " if self.is_lua else "globalThis.mutationHits ??= []; "
        return [Edit(file, 0, 0, start) for file in self.trees] + [
            block.insert(block.node.start_byte + (not self.is_lua), f"mutationHits[{number}] = 1; ")
            for number, block in enumerate(self.blocks)
        ]

    def keep_reached(self, hits: set[int]) -> None:
        missed = {block.node.id for number, block in enumerate(self.blocks) if number not in hits}
        self.reached = [site for site in self.sites if missed.isdisjoint(n.id for n in ancestors(site.node))]

    def find(self, *types: str) -> list[Site]:
        return [site for site in self.reached if site.node.type in types]

    def statements(self) -> list[Site]:
        lists = {*BLOCKS, "chunk", "program", "class_body"}
        return [
            site for site in self.reached if site.node.is_named and site.node.parent and site.node.parent.type in lists
        ]

    # Edits that may change behaviour.

    def change_constant(self) -> Iterator[Mutant]:
        for site in self.find("number", "true", "false"):
            old = text(site.node)
            if old in OPPOSITE:
                new = OPPOSITE[old]
            elif re.fullmatch(r"\d+", old):
                new = str(int(old) + max(1, int(old) // 10))
            elif re.fullmatch(r"\d*\.\d+", old):
                new = f"{float(old) * 1.1 or 1:g}"
            else:
                continue
            yield site.mutant("constant", f"{old} -> {new} in {text(site.node.parent)}", site.becomes(new))

    def flip_operator(self) -> Iterator[Mutant]:
        for site in self.find(*OPPOSITE):
            parent, old = site.node.parent, site.node.type
            if parent.type in {"binary_expression", "augmented_assignment_expression", "update_expression"}:
                if site.node.is_named:
                    continue
                new = "~=" if self.is_lua and old == "==" else OPPOSITE[old]
                yield site.mutant("operator", f"{old} -> {new} in {text(parent)}", site.becomes(f" {new} "))

    def drop_statement(self) -> Iterator[Mutant]:
        lua = [site for site in self.statements() if site.node.type in {"assignment_statement", "function_call"}]
        for site in lua if self.is_lua else self.find("expression_statement"):
            if not any(node.type in FUNCTIONS for node in walk(site.node)):
                yield site.mutant("drop", text(site.node), site.becomes("" if self.is_lua else ";"))

    def empty_function(self) -> Iterator[Mutant]:
        reached = {site.node.id for site in self.reached}
        for site in self.find(*BLOCKS):
            body = site.node
            if body.parent.type in FUNCTIONS and body.named_children and body.named_children[0].id in reached:
                yield site.mutant("empty", function_name(body), site.becomes("" if self.is_lua else "{}"))

    # Edits that should change nothing.

    def rename(self, kind: str, assignments: int = 1) -> Iterator[Mutant]:
        """Once for each use of a name, so that a name is picked as often as it is used.

        What is assigned in two places is likely to be a value that play changes.
        """
        uses: dict[tuple[str, bool], list[Site]] = {}
        for site in self.sites:
            if site.node.type in {"identifier", "property_identifier"}:
                uses.setdefault((text(site.node), is_field(site.node)), []).append(site)
        quoted = {text(site.node).strip("'\"") for site in self.sites if site.node.type == "string"}
        shorthand = {text(site.node) for site in self.sites if site.node.type.startswith("shorthand")}
        reached = {site.node.id for site in self.reached}
        for (name, field), sites in uses.items():
            # A field that a library, a level file or a string also names cannot be renamed by its identifiers alone.
            if name in {"self", "love", "_", *shorthand} or (field and (name in self.other_words or name in quoted)):
                continue
            live = [site for site in sites if site.node.id in reached]
            definitions = [site for site in live if declared_as(site.node) == kind.replace("local", "variable")]
            if len(definitions) < assignments:
                continue
            if kind in {"variable", "local"} and (kind == "local") != self.is_local([site.node for site in sites]):
                continue
            new = "RENAMED_" + name[::-1] if name.isupper() else "renamed" + name[::-1].capitalize()
            mutant = definitions[0].mutant(f"rename {kind}", f"{name} -> {new}", *(site.becomes(new) for site in sites))
            mutant.renamed = (rf"(?<=[.']){name}\b" if field else rf"(?<![.'\w]){name}\b", new)
            yield from [mutant] * len(live)

    @staticmethod
    def is_local(uses: list[Node]) -> bool:
        """Whether each function that uses the name declares it, so that it holds nothing between frames."""
        using, declaring = set[int | None](), set[int | None]()
        for node in uses:
            function = next((outer.id for outer in ancestors(node) if outer.type in FUNCTIONS), None)
            using.add(function)
            near = {outer.type for outer, _ in zip(ancestors(node), range(3), strict=False)}
            if function and near & {"variable_declaration", "lexical_declaration", "parameters", "formal_parameters"}:
                declaring.add(function)
        return using == declaring

    def move_function(self) -> Iterator[Mutant]:
        """Swap two functions that are defined in the same block."""
        siblings: dict[int, list[Site]] = {}
        for site in self.statements():
            parts = assignment(site.node)
            if (parts[1] if parts else site.node).type in FUNCTIONS:
                siblings.setdefault(site.node.parent.id, []).append(site)
        for sites in siblings.values():
            for first, second in zip(sites, sites[len(sites) // 2 :], strict=False):
                if first != second:
                    yield self.swap("move function", first, second)

    def reorder(self) -> Iterator[Mutant]:
        """Swap two neighbouring assignments that call nothing, where neither mentions what the other sets."""
        for site in self.statements():
            following = site.node.next_named_sibling
            if not following or not (first := assignment(site.node)) or not (second := assignment(following)):
                continue
            if any(node.type in CALLS | FUNCTIONS for node in (*walk(site.node), *walk(following))):
                continue
            if text(first[0]) not in text(following) and text(second[0]) not in text(site.node):
                yield self.swap("reorder", site, Site(site.file, following))

    def swap(self, operator: str, first: Site, second: Site) -> Mutant:
        end = "" if self.is_lua else ";"
        edits = first.becomes(text(second.node) + end), second.becomes(text(first.node) + end)
        return first.mutant(operator, f"swapped with line {second.node.start_point.row + 1}", *edits)

    def add_field_to_literal(self, in_function: bool) -> Iterator[Mutant]:
        """Not to one that is only an argument, which the game may not keep."""
        for site in self.find("table_constructor", "object"):
            if in_function != bool(function_name(site.node)):
                continue
            call = site.node.parent.parent if site.node.parent.type == "arguments" else None
            kept = not call or re.search(r"\b(push|insert|setmetatable)$", text(call.children[0]))
            first = next((node for node in site.node.named_children if node.type in FIELDS), None)
            if kept and first and first.child_count > 1 and first.children[0].type.endswith("identifier"):
                new = f"spareField {'=' if self.is_lua else ':'} {spare_value(first)}, "
                yield site.mutant("add field", f"{new} in {text(site.node)}", site.insert(first.start_byte, new))

    def add_field_in_function(self) -> Iterator[Mutant]:
        """To an object that the function is building."""
        yield from self.add_field_to_literal(in_function=True)
        built: set[tuple[int, str]] = set()
        for site in self.statements():
            if not (parts := assignment(site.node)) or parts[0].type not in MEMBERS:
                continue
            block, owner = site.node.parent, text(parts[0].children[0])
            declarations = (node for node in block.named_children if node.type.endswith("declaration"))
            made_here = any(
                text(pair[0]) == owner and pair[1].type in {"table_constructor", "object", *CALLS}
                for pair in filter(None, map(assignment, declarations))
            )
            constructing = owner in {"self", "this"} and CONSTRUCTOR.search(function_name(site.node))
            if (made_here or constructing) and (block.id, owner) not in built:
                built.add((block.id, owner))
                new = f"{owner}.spareField = {spare_value(site.node)}; "
                yield site.mutant("add field", new, site.insert(site.node.start_byte, new))

    def add_variable(self) -> Iterator[Mutant]:
        new = "spareVariable = 7; " if self.is_lua else "var spareVariable = 7; "
        for site in self.statements():
            if site.node.parent.type in {"chunk", "program"} and site.node.type != "comment":
                yield site.mutant("add variable", new, site.insert(site.node.start_byte, new))

    def behaviour_edits(self, seed: int) -> Iterator[Mutant]:
        operators = self.change_constant(), self.flip_operator(), self.drop_statement(), self.empty_function()
        return in_turn(seed, list(zip(operators, (2, 2, 2, 1), strict=True)))

    def neutral_edits(self, seed: int) -> Iterator[Mutant]:
        """Most are of the kinds that alter the shape of the state, since the others are easy to pass."""
        twice = [self.rename("field", assignments=2), self.add_field_in_function()]
        once = [self.rename("variable", assignments=2), *map(self.rename, ("field", "variable", "function", "local"))]
        once += [
            self.add_field_to_literal(in_function=False),
            self.move_function(),
            self.reorder(),
            self.add_variable(),
        ]
        return in_turn(seed, [*((operator, 2) for operator in twice), *((operator, 1) for operator in once)])


def in_turn(seed: int, operators: list[tuple[Iterator[Mutant], int]]) -> Iterator[Mutant]:
    """Rounds in which each operator gives its share of mutants, in a seeded order and with no repeats."""
    generator, queues = random.Random(seed), list[tuple[list[Mutant], int]]()
    for operator, share in operators:
        mutants = list(operator)
        generator.shuffle(mutants)
        queues.append((list({id(mutant): mutant for mutant in mutants}.values()), share))
    while any(queue for queue, _ in queues):
        for queue, share in queues:
            yield from queue[:share]
            del queue[:share]
