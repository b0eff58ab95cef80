"""The same distribution in fewer nodes, which is the form that the numerical methods work on."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import pairwise

import numpy as np

from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, SUM, Circuit, derived
from pcdist.circuit.leaves import CLOSED, Interval, Leaf, Point


def compact(circuit: Circuit) -> Circuit:
    """Collapse each one-variable subcircuit into one leaf, and each unshared node into a parent of its kind.

    Gaussians that overlap other pieces stay separate leaves under one sum. The density changes nowhere,
    except perhaps on the ends of overlapping intervals.
    """
    return _compacted(circuit)[0]


def merges_overlaps(circuit: Circuit) -> bool:
    """Whether compacting adds up children of a sum that overlap, and so hides that it is not deterministic."""
    return _compacted(circuit)[1]


@derived
def _compacted(circuit: Circuit) -> tuple[Circuit, bool]:
    compaction = _Compaction(circuit)
    return compaction.result(), compaction.merged_overlaps


class _Compaction:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.kind: list[int] = circuit.graph.kind.tolist()
        start, child, weight = (array.tolist() for array in circuit.graph[2:])
        self.children = [child[first:last] for first, last in pairwise(start)]
        self.weights = [weight[first:last] for first, last in pairwise(start)]
        self.variable: list[int] = circuit.graph.variable.tolist()
        """The one variable below each node, or -1 if there are several."""
        self.alias = list(range(circuit.nodes))
        """Each node, or the first node below it that has not just one child."""
        for node in np.flatnonzero(circuit.graph.kind != LEAF).tolist():
            children = self.children[node] = [self.alias[child] for child in self.children[node]]
            if len(children) == 1:
                self.alias[node] = children[0]
            if len(children) == 1 or self.kind[node] == SUM:
                self.variable[node] = self.variable[children[0]]
        inner_edges = [child for children in self.children if len(children) > 1 for child in children]
        self.parents: list[int] = np.bincount(inner_edges, minlength=circuit.nodes).tolist()
        self.nodes = [Node(LEAF)] * circuit.nodes
        self.merged_overlaps = False

    def result(self) -> Circuit:
        root = self.alias[self.circuit.root]
        waiting, seen = [root], {root}
        while waiting:
            node = waiting.pop()
            if self.variable[node] >= 0:
                self.nodes[node] = self._collapsed(node)
                continue
            self.nodes[node] = self._flattened(node)
            fresh = set(self.nodes[node].children) - seen
            seen |= fresh
            waiting += fresh
        return assemble(self.circuit.variables, self.nodes, root, self.circuit.warnings)

    def _flattened(self, node: int) -> Node:
        kind = self.kind[node]
        edges: dict[int, float] = defaultdict(float)
        waiting = [(node, 1.0)]
        while waiting:
            below, weight = waiting.pop()
            if below == node or (self.kind[below] == kind and self.parents[below] == 1):
                shares = [_times(weight, share) for share in self.weights[below]]
                waiting += reversed(list(zip(self.children[below], shares, strict=True)))
            else:
                self.merged_overlaps |= below in edges
                edges[below] += weight
        return Node(kind, list(edges), list(edges.values()))

    def _collapsed(self, node: int) -> Node:
        variable = self.variable[node]
        if self.kind[node] == LEAF:
            return Node(LEAF, variable=variable, leaf=self.circuit.leaf(node))
        points, intervals = self._pieces_below(node)
        overlap = _overlap(intervals)
        self.merged_overlaps |= overlap
        parts = _disjoint_parts(points, intervals) if overlap else [Leaf(points, intervals)]
        if len(parts) == 1:
            return Node(LEAF, variable=variable, leaf=parts[0])
        masses = [sum(piece.mass for pieces in part for piece in pieces) for part in parts]
        for part, mass in zip(parts, masses, strict=True):
            points = [point._replace(mass=point.mass / mass) for point in part.points]
            intervals = [interval._replace(mass=interval.mass / mass) for interval in part.intervals]
            self.nodes.append(Node(LEAF, variable=variable, leaf=Leaf(points, intervals)))
        return Node(SUM, range(len(self.nodes) - len(parts), len(self.nodes)), masses)

    def _pieces_below(self, node: int) -> tuple[list[Point], list[Interval]]:
        """Push the node's mass down to its leaves, parents first, so that a shared node is visited once."""
        point_masses: dict[float, float] = defaultdict(float)
        intervals = []
        reaching, waiting = {node: 1.0}, [-node]
        while waiting:
            below = -heappop(waiting)
            weight = reaching[below]
            if self.kind[below] == LEAF:
                leaf = self.circuit.leaf(below)
                for value, mass in leaf.points:
                    self.merged_overlaps |= value in point_masses
                    point_masses[value] += _times(weight, mass)
                for lower, upper, mass, location, scale, closed in leaf.intervals:
                    intervals.append(Interval(lower, upper, _times(weight, mass), location, scale, closed))
            for child, share in zip(self.children[below], self.weights[below], strict=True):
                if child in reaching:
                    self.merged_overlaps = True
                else:
                    heappush(waiting, -child)
                reaching[child] = reaching.get(child, 0.0) + _times(weight, share)
        return list(map(Point._make, sorted(point_masses.items()))), sorted(intervals)


def _times(weight: float, share: float) -> float:
    """A product of masses that stays positive, so that the support does not shrink by underflow."""
    return weight * share or 5e-324


def _overlap(intervals: Sequence[Interval]) -> bool:
    return any(before.upper > after.lower for before, after in pairwise(intervals))


def _disjoint_parts(points: list[Point], intervals: list[Interval]) -> list[Leaf]:
    """Tables of disjoint pieces that add up to the given ones: one table, unless Gaussians overlap."""
    flat = _histogram([interval for interval in intervals if not interval.scale])
    shapes: dict[Interval, float] = defaultdict(float)
    for interval in intervals:
        if interval.scale:
            shapes[interval._replace(mass=1.0)] += interval.mass
    gaussians = [shape._replace(mass=mass) for shape, mass in shapes.items()]
    if not _overlap(together := sorted(flat + gaussians)):
        return [Leaf(points, together)]
    parts = [Leaf(points, flat)] if points or flat else []
    return parts + [Leaf((), [gaussian]) for gaussian in gaussians]


def _histogram(intervals: list[Interval]) -> list[Interval]:
    """Cut flat intervals at each other's ends. Masses are only added, so a small one beside a large survives."""
    if not _overlap(intervals):
        return intervals
    edges = np.unique([end for interval in intervals for end in interval[:2]])
    widths = np.diff(edges)
    masses = np.zeros(len(widths))
    spans = np.searchsorted(edges, [interval[:2] for interval in intervals]).tolist()
    for interval, (first, last) in zip(intervals, spans, strict=True):
        masses[first:last] += interval.mass * (widths[first:last] / (interval.upper - interval.lower))
    cells = zip(pairwise(edges.tolist()), masses.tolist(), strict=True)
    return [Interval(lower, upper, mass, 0.0, 0.0, CLOSED) for (lower, upper), mass in cells if mass]
