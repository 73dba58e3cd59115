"""VisualScript graphs, checked as the engine runs them: it follows `next`, and never reads `connections`."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ...protocol.codec import encode, is_number, is_object
from ...protocol.errors import Failure, excerpt
from ..server.arguments import input_schema
from ..server.definition import Context, Toolset
from .graphs import Comparator, Integer, Issues, quote, walk
from .live import RATE
from .worker import run_apart

toolset = Toolset(RATE)

Kind = Literal[
    "onUpdate", "onEvent", "sequence", "branch", "getVariable", "setVariable", "getSwitch", "setSwitch", "sendMessage"
]

_NEEDS: dict[Kind, tuple[str, ...]] = {
    "onEvent": ("eventType",),
    "branch": ("variableIndex", "comparator", "value"),
    "getVariable": ("variableIndex", "outputKey"),
    "setVariable": ("variableIndex", "value"),
    "getSwitch": ("switchIndex", "outputKey"),
    "setSwitch": ("switchIndex", "value"),
    "sendMessage": ("targetActorId", "messageType"),
}


class Node(Struct, rename="camel", gc=False):
    id: Annotated[str, Meta(min_length=1)]
    kind: Kind
    # The engine's builder writes null for a port that it skipped.
    next: list[str | None]
    event_type: str | None = None
    variable_index: Integer | None = None
    switch_index: Integer | None = None
    comparator: Comparator | None = None
    value: Annotated[Any, Meta(description="A number, a boolean or {fromKey}")] = None
    output_key: str | None = None
    target_actor_id: str | None = None
    message_type: str | None = None
    payload: dict[str, Any] | None = None

    @property
    def ports(self) -> int:
        """How many entries of `next` the engine may follow."""
        return 2 if self.kind == "branch" else 1

    def target(self, port: int) -> str:
        return (self.next[port] or "") if port < len(self.next) else ""

    @property
    def from_key(self) -> str | None:
        key = self.value.get("fromKey") if is_object(self.value) else None
        return key if isinstance(key, str) else None


class Connection(Struct, rename={"source": "from", "port": "fromPort"}, gc=False):
    id: str
    source: str
    to: str
    port: Annotated[Integer, Meta(ge=0)] | None = None


class Graph(Struct):
    nodes: list[Node]
    connections: list[Connection]


class ValidateArguments(Struct):
    # A plain object here: the job checks it, away from the calls of live games, and nodes may carry an editor's keys.
    graph: Annotated[dict[str, Any], Meta(extra_json_schema=input_schema(Graph))]


_ATTRIBUTES = dict(zip(Node.__struct_encode_fields__, Node.__struct_fields__, strict=True))


def _check_ports(node: Node, nodes: dict[str, Node], issues: Issues) -> None:
    for port, target in enumerate(node.next):
        if target and target not in nodes:
            issues.add(
                "error", "dangling-edge", f"next[{port}] names an unknown node, {quote(target)}.", nodeId=node.id
            )
    if node.kind == "branch":
        for port, side in enumerate(("true", "false")):
            if not node.target(port):
                issues.add("warning", "unwired-port", f"The branch's {side} port is not wired.", nodeId=node.id)
    if any(node.next[node.ports :]):
        message = f"The engine follows no port past next[{node.ports - 1}] of a {node.kind} node."
        issues.add("warning", "unused-port", message, nodeId=node.id)


def _wanted_value(node: Node) -> str | None:
    """What `value` should be, if it is something else."""
    match node.kind:
        case "branch" if not is_number(node.value):
            return "a number"
        case "setVariable" if not is_number(node.value) and node.from_key is None:
            return "a number or {fromKey}"
        case "setSwitch" if not isinstance(node.value, bool):
            return "a boolean"
        case _:
            return None


def _check_fields(node: Node, outputs: set[str | None], issues: Issues) -> None:
    for name in _NEEDS.get(node.kind, ()):
        if (value := getattr(node, _ATTRIBUTES[name])) is None:
            issues.add("error", "missing-field", f"A {node.kind} node needs {name}.", nodeId=node.id)
        elif name.endswith("Index"):
            issues.check_index(node.id, value)
        elif name == "value" and (wanted := _wanted_value(node)):
            issues.add("error", "wrong-value", f"The value of a {node.kind} node must be {wanted}.", nodeId=node.id)
    if node.kind == "setVariable" and node.from_key is not None and node.from_key not in outputs:
        message = f"No node stores the key {quote(node.from_key)}, so it reads as 0."
        issues.add("warning", "unset-key", message, nodeId=node.id)


def _check_connections(graph: Graph, nodes: dict[str, Node], issues: Issues) -> None:
    wires = {(name, port, to): None for name, node in nodes.items() for port, to in enumerate(node.next) if to}
    joined = {(name, to) for name, _, to in wires}
    for each in graph.connections:
        agrees = (each.source, each.to) in joined if each.port is None else (each.source, each.port, each.to) in wires
        if issues.check_ends(each.source, each.to, nodes, nodeId=each.id) and not agrees:
            message = f"The connection is not in `next` of {quote(each.source)}, so the engine never follows it."
            issues.add("warning", "connection-mismatch", message, nodeId=each.id)
    # A graph that was written without an editor has no connections at all.
    if drawn := {(each.source, each.port, each.to) for each in graph.connections}:
        for name, port, to in wires:
            if to in nodes and drawn.isdisjoint([(name, port, to), (name, None, to)]):
                message = f"next[{port}] leads to {quote(to)}, but no connection shows that."
                issues.add("warning", "connection-mismatch", message, nodeId=name)


def validate(data: bytes) -> dict[str, Any]:
    try:
        graph = msgspec.json.decode(data, type=Graph)
    except msgspec.ValidationError as error:
        cause = excerpt(str(error).replace("`$", "`graph"), 500)
        raise Failure("bad-argument", f"visualscript_validate: {cause}.", "Correct the graph.") from None
    issues, nodes, ids = Issues(), {node.id: node for node in graph.nodes}, [node.id for node in graph.nodes]
    issues.check_duplicates(ids)
    outputs = {node.output_key for node in graph.nodes if node.kind in ("getVariable", "getSwitch")}
    for node in graph.nodes:
        _check_ports(node, nodes, issues)
        _check_fields(node, outputs, issues)
    _check_connections(graph, nodes, issues)
    entries = [node.id for node in graph.nodes if node.kind in ("onUpdate", "onEvent")]
    reached = walk(entries, {name: map(node.target, range(node.ports)) for name, node in nodes.items()})
    unreachable = issues.check_reach(ids, reached, "every entry node")
    if not entries:
        issues.add("warning", "no-entry", "The graph has no entry node (onUpdate or onEvent), so it never runs.")
    return {
        "valid": issues.valid,
        "nodeCount": len(graph.nodes),
        "connectionCount": len(graph.connections),
        "entryNodeIds": entries,
        "unreachableNodeIds": unreachable,
        "issues": issues.listed(),
    }


@toolset.tool("reads", flat_errors=True)
async def visualscript_validate(context: Context, arguments: ValidateArguments) -> dict[str, Any]:
    """Check a VisualScript graph for what would break or never run."""
    data = encode(arguments.graph)
    return await run_apart(len(data), validate, data)
