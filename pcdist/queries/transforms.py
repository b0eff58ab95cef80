"""New circuits from old: marginals and conditionals."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats
from pcdist.circuit.leaves import Interval, Leaf, Point
from pcdist.circuit.multivariate import Normal, add_normal, normals
from pcdist.errors import InvalidQuery, LimitExceeded, Unsupported
from pcdist.queries.events import EventLike, event_boxes
from pcdist.queries.restriction import LeafParts, Restriction, Restrictor
from pcdist.queries.value_sets import EVERYTHING, Box, pinned_value
from pcdist.queries.values import find_variable

MAX_ADDED_NODES = 2_000_000
"""Each alternative of an event may copy the circuit."""


def marginal(circuit: CircuitLike, names: Iterable[str]) -> Circuit:
    """The distribution of some variables alone: `marginal(circuit, ["x", "y"])`."""
    circuit = as_circuit(circuit)
    wanted = {find_variable(circuit, name) for name in ([names] if isinstance(names, str) else names)}
    if not wanted:
        raise InvalidQuery("A marginal needs at least one variable.")
    if len(wanted) == len(circuit.variables):
        return circuit
    nodes: list[Node] = []
    position: dict[int, int] = {}
    for node, (kind, variable) in enumerate(
        zip(circuit.graph.kind.tolist(), circuit.graph.variable.tolist(), strict=True)
    ):
        edges: dict[int, float] = defaultdict(float)
        if kind != LEAF:
            for child, weight in zip(circuit.children(node), circuit.weights(node), strict=True):
                if child in position:
                    edges[position[child]] += weight
        if len(edges) > 1 and (normal := normals(circuit).get(node)):
            position[node] = add_normal(nodes, normal.marginal(np.isin(normal.variables, list(wanted))))
        elif len(edges) == 1:
            (position[node],) = edges
        elif edges or variable in wanted:
            position[node] = len(nodes)
            nodes.append(Node(kind, list(edges), list(edges.values()), variable, circuit.leaf(node)))
    return assemble(circuit.variables, nodes, position[circuit.root], circuit.warnings)


def condition(circuit: CircuitLike, event: EventLike) -> Circuit:
    """The distribution given an event, over the same variables: `condition(circuit, {"success": True})`.

    A single value of a continuous variable conditions on that point: on its point masses if it has any, and
    otherwise on its density. The variables of a multivariate Gaussian leaf can be given only such a value.
    """
    circuit = as_circuit(circuit)
    restrict, copier = Restrictor(circuit), _Copier(circuit)
    roots: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for box in event_boxes(circuit, event):
        box = _with_points_only(circuit, box)
        inside = restrict(box)
        if inside.log_weight[-1] > -math.inf:
            roots[inside.densities[-1]].append((copier.copy(inside), inside.log_weight[-1]))
    if not roots:
        raise InvalidQuery("The evidence is impossible: it has neither probability nor density.")
    children, logs = zip(*roots[min(roots)], strict=True)
    root = children[0] if len(children) == 1 else copier.add(Node(SUM, children, _shares(np.array(logs))))
    return assemble(circuit.variables, copier.nodes, root, circuit.warnings)


def _with_points_only(circuit: Circuit, box: Box) -> Box:
    """A multivariate Gaussian that is cut off at a range is no leaf that we have."""
    correlated = {index for normal in normals(circuit).values() for index in normal.variables.tolist()}
    box = {index: values for index, values in box.items() if index not in correlated or values != EVERYTHING}
    for index in correlated & box.keys():
        if pinned_value(box[index]) is None:
            raise Unsupported(
                f"{circuit.variables[index].name!r} is in a multivariate Gaussian leaf, which can be conditioned "
                "on one value of it, but not on a range or on several values."
            )
    return box


class _Copier:
    """Collects the circuit's restrictions to several boxes. What a box does not touch is shared among them."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.nodes: list[Node] = []
        self.untouched: dict[int, int] = {}

    def add(self, node: Node) -> int:
        if len(self.nodes) > self.circuit.nodes + MAX_ADDED_NODES:
            raise LimitExceeded(
                f"Conditioning on this event adds more than {MAX_ADDED_NODES:,} nodes. Give it fewer alternatives."
            )
        self.nodes.append(node)
        return len(self.nodes) - 1

    def copy(self, inside: Restriction) -> int:
        circuit, position = self.circuit, dict(self.untouched)
        leaves = {node: leaf for parts in inside.parts.values() for node, leaf in _leaves(parts, inside).items()}
        edges = self._remaining_edges(inside)
        for node in sorted(edges):
            children, weights = edges[node]
            kind, variable = int(circuit.graph.kind[node]), int(circuit.graph.variable[node])
            leaf = leaves.get(node) or circuit.leaf(node)
            below = [position[child] for child in children]
            if node in circuit.covariances and inside.touched[node]:
                below = [position[child] for child in children if inside.touched[child]]
                below += self._unpinned(normals(circuit)[node], inside)
                position[node] = self.add(Node(PRODUCT, below, [1.0] * len(below)))
            else:
                position[node] = self.add(
                    Node(kind, below, weights, variable, leaf, circuit.covariances.get(node))
                )
            if not inside.touched[node]:
                self.untouched[node] = position[node]
        return position[circuit.root]

    def _unpinned(self, normal: Normal, inside: Restriction) -> list[int]:
        """The Gaussian of the variables that the box leaves free, if there are any."""
        pinned = np.isin(normal.variables, list(inside.parts))
        values = np.array([inside.parts[index].lower[0] for index in normal.variables[pinned].tolist()])
        return [] if pinned.all() else [add_normal(self.nodes, normal.given(pinned, values))]

    def _remaining_edges(self, inside: Restriction) -> dict[int, tuple[list[int], list[float]]]:
        """The children and weights of each node that the root still reaches, and that needs a copy."""
        circuit, edges, waiting = self.circuit, {}, [self.circuit.root]
        while waiting:
            node = waiting.pop()
            if node in edges or (node != circuit.root and node in self.untouched and not inside.touched[node]):
                continue
            children, weights = circuit.children(node), circuit.weights(node)
            if circuit.graph.kind[node] == SUM and inside.touched[node]:
                logs = np.log(weights) + inside.log_weight[children]
                kept = (logs > -math.inf) & (inside.densities[children] == inside.densities[node])
                children, weights = np.compress(kept, children).tolist(), _shares(logs[kept])
            edges[node] = children, weights
            waiting += children
        return edges


def _leaves(parts: LeafParts, inside: Restriction) -> dict[int, Leaf]:
    masses = np.maximum(np.exp(parts.log_weight - inside.log_weight[parts.node]), math.ulp(0.0))
    points: dict[int, dict[float, float]] = defaultdict(lambda: defaultdict(float))
    intervals = defaultdict(list)
    columns = (parts.node, parts.lower, parts.upper, masses, parts.location, parts.scale, parts.closed)
    for node, lower, upper, mass, *shape in zip(*(column.tolist() for column in columns), strict=True):
        if lower == upper:
            points[node][lower] += mass
        else:
            intervals[node].append(Interval(lower, upper, mass, *shape))
    return {
        node: Leaf(list(map(Point._make, sorted(points[node].items()))), intervals[node])
        for node in {*points, *intervals}
    }


def _shares(logs: Floats) -> list[float]:
    """Weights that add up to 1. One too small for a float stays positive, which keeps the support."""
    weights = np.exp(logs - logs.max())
    return np.maximum(weights / weights.sum(), math.ulp(0.0)).tolist()
