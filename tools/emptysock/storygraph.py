"""Story graphs, and what the engine makes of one at play time."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from .graphs import Comparator, Integer, Issues, quote, walk
from .mermaid import Shape, flowchart

_SHAPES: dict[str, Shape] = {"dialogue": "box", "choice": "hexagon", "condition": "diamond"}
_PORTS = {"dialogue": (0,), "condition": (0, 1)}


class SwitchIs(Struct, tag_field="kind", tag="switch"):
    index: Integer
    equals: bool


class VariableIs(Struct, tag_field="kind", tag="variable"):
    index: Integer
    op: Comparator
    value: float


class Node(Struct, rename="camel", gc=False):
    id: str
    type: Literal["dialogue", "choice", "condition"]
    text: str
    x: float
    y: float
    speaker: str | None = None
    options: list[str] | None = None
    option_whens: list[SwitchIs | VariableIs | None] | None = None
    condition: SwitchIs | VariableIs | None = None


class Edge(Struct, rename={"source": "from", "port": "fromPort"}, gc=False):
    id: str
    source: str
    to: str
    port: float


class Graph(Struct, rename="camel"):
    nodes: list[Node]
    edges: list[Edge]
    start_node_id: str


def _exits(node: Node, edges: list[Edge]) -> list[tuple[Edge, str]]:
    """Of the edges that leave a node, in port order, those that the engine can take, with their labels."""
    if node.type == "choice":
        # Labels go by position, whatever the ports are.
        labels = node.options or []
        return [(edge, labels[n] if n < len(labels) else f"Option {n + 1}") for n, edge in enumerate(edges)]
    first = {edge.port: edge for edge in reversed(edges)}
    if node.type == "dialogue":
        return [(first[0], "")] if 0 in first else []
    if node.condition is None or 0 not in first:
        return []
    return [(first[port], side) for port, side in enumerate(("true", "false")) if port in first]


class StoryWalk:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes = {node.id: node for node in graph.nodes}
        self.leaving: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in sorted(graph.edges, key=lambda edge: edge.port):
            self.leaving[edge.source].append(edge)
        self.exits = {name: _exits(node, self.leaving[name]) for name, node in self.nodes.items()}
        self.reached = walk([graph.start_node_id], {name: [e.to for e, _ in each] for name, each in self.exits.items()})

    def check(self) -> Issues:
        graph, issues = self.graph, Issues()
        if graph.start_node_id not in self.nodes:
            issues.add("error", "missing-start", f"startNodeId names an unknown node, {quote(graph.start_node_id)}.")
        issues.check_duplicates(node.id for node in graph.nodes)
        seen: set[str] = set()
        for edge in graph.edges:
            issues.check_ends(edge.source, edge.to, self.nodes, edgeId=edge.id)
            if edge.id in seen:
                issues.add("warning", "duplicate-id", "An earlier edge has the same id.", edgeId=edge.id)
            seen.add(edge.id)
        for node in self.nodes.values():
            ports = _check_ports(node, self.leaving[node.id], issues)
            if node.type == "choice":
                _check_choice(node, ports, issues)
            elif node.type == "condition" and not self.exits[node.id]:
                message = f"The engine drops this node, which has no {'true edge' if node.condition else 'condition'}."
                issues.add("error", "dropped-condition", message, nodeId=node.id)
            for condition in filter(None, (node.condition, *(node.option_whens or ()))):
                issues.check_index(node.id, condition.index)
        # Without a start, every node would be reported for that one fault.
        if self.reached:
            issues.check_reach(self.nodes, self.reached, "the start")
        return issues

    def draw(self) -> str:
        """From the start outwards, with the edges that the engine takes."""
        boxes: dict[str, tuple[Shape, str]] = {}
        for name in self.reached | self.nodes:
            node = self.nodes[name]
            boxes[name] = _SHAPES[node.type], f"{name} - {node.speaker + ', ' if node.speaker else ''}{node.text}"
        edges = [(name, edge.to, label) for name in boxes for edge, label in self.exits[name]]
        for _, target, _ in edges:
            boxes.setdefault(target, ("missing", f"missing {target}"))
        return flowchart(boxes, edges)


def _check_ports(node: Node, edges: list[Edge], issues: Issues) -> set[float]:
    """The proper ports that are wired."""
    ports: set[float] = set()
    for edge in edges:
        place = {"nodeId": node.id, "edgeId": edge.id}
        if edge.port < 0 or edge.port % 1:
            issues.add("error", "bad-port", f"fromPort {edge.port:g} is not a whole number from 0.", **place)
        elif edge.port in ports:
            issues.add("error", "duplicate-port", f"Port {edge.port:g} already has an edge.", **place)
        else:
            ports.add(edge.port)
            if node.type != "choice" and edge.port not in _PORTS[node.type]:
                issues.add("error", "unused-port", f"A {node.type} node never leaves by port {edge.port:g}.", **place)
            elif node.type == "choice" and node.options is not None and edge.port >= len(node.options):
                issues.add("warning", "unlabelled-port", f"Port {edge.port:g} has no option.", **place)
    return ports


def _check_choice(node: Node, ports: set[float], issues: Issues) -> None:
    free = next(port for port in range(len(ports) + 1) if port not in ports)
    if not ports:
        issues.add("error", "dead-choice", "No option is wired, so the player cannot go on.", nodeId=node.id)
    elif free < len(ports):
        message = f"Port {free} is a gap, so the edges after it get the wrong labels."
        issues.add("error", "port-gap", message, nodeId=node.id)
    elif node.options and free < len(node.options):
        message = f"The options from port {free} on have no edge, so they are never offered."
        issues.add("warning", "unwired-port", message, nodeId=node.id)
