"""A circuit whose variables are cut into bins, which gives every bin's mass in one pass up and one down."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import LEAF, PRODUCT, Circuit, Floats, Graph, Integers
from pcdist.circuit.gaussian import log_normal_mass
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel

Mask = NDArray[np.bool_]
"""A box, as the bins of each variable that it holds."""

UNCUT = np.array([-np.inf, np.inf])


class BinnedCircuit:
    """Bin b of variable v is `edges[v][b] <= value < edges[v][b + 1]`, and the edges run from −∞ to ∞.

    The bins of all variables lie in one array, those of v at `start[v]:start[v + 1]`.
    """

    def __init__(self, circuit: Circuit, edges: Sequence[Floats]) -> None:
        self._graph = graph = circuit.graph
        counts = np.array([len(each) - 1 for each in edges])
        self.start = np.concatenate([[0], np.cumsum(counts)])
        self._rows = np.concatenate([[0], np.cumsum(np.where(graph.kind == LEAF, counts[graph.variable], 0))])
        self._masses = np.zeros(self._rows[-1])
        points, intervals = circuit.points, circuit.intervals
        # A point is a flat piece up to the next float, which no edge can cut.
        flat = np.zeros(len(points.value))
        tables = [
            (points.start, [points.value, np.nextafter(points.value, np.inf), points.mass, flat, flat]),
            (intervals.start, intervals[1:6]),
        ]
        upper_edges = np.concatenate([each[1:] for each in edges])
        for start, columns in tables:
            owner = owners(start)
            variable = graph.variable[owner]
            places = np.column_stack([self.start[variable], counts[variable], self._rows[owner]])
            _add_pieces(np.column_stack(columns), places, upper_edges, self._masses)

    def masses(self, evidence: Floats | Mask) -> Floats:
        """Each bin's mass, with the bins of all other variables weighted by `evidence`, which may be a box."""
        return self._pass(evidence.astype(np.float64))[0]

    def reach(self) -> Floats:
        """For each node, the probability that a sample passes through it."""
        return self._pass(np.ones(self.start[-1]))[1]

    def _pass(self, evidence: Floats) -> tuple[Floats, Floats]:
        nodes, masses = np.zeros((2, len(self._graph.kind))), np.zeros(len(evidence))
        _ascend(self._graph, self.start, self._rows, self._masses, evidence, nodes[0])
        _descend(self._graph, self.start, self._rows, self._masses, nodes, masses)
        return masses, nodes[1]


@inner_kernel
def _add_pieces(pieces: Floats, places: Integers, upper_edges: Floats, masses: Floats) -> None:
    """A piece is lower, upper, mass, location and scale.

    Its place is its variable's first bin and number of bins, and where its leaf's masses begin.
    """
    for piece in range(len(pieces)):
        lower, upper, location, scale = pieces[piece, 0], pieces[piece, 1], pieces[piece, 3], pieces[piece, 4]
        whole = log_normal_mass(lower, upper, location, scale) if scale > 0 else 0.0
        begin, index, last = lower, 0, places[piece, 1] - 1
        while index < last:
            middle = (index + last) // 2
            index, last = (index, middle) if upper_edges[places[piece, 0] + middle] > lower else (middle + 1, last)
        while begin < upper:
            end = min(upper_edges[places[piece, 0] + index], upper)
            share = (end - begin) / (upper - lower)
            if scale > 0:
                share = math.exp(log_normal_mass(begin, end, location, scale) - whole)
            masses[places[piece, 2] + index] += pieces[piece, 2] * share
            begin, index = end, index + 1


@inner_kernel
def _ascend(
    graph: Graph, start: Integers, rows: Integers, leaves: Floats, evidence: Floats, values: Floats
) -> None:
    """Each node's expectation of the evidence."""
    for node in range(len(values)):
        value = 1.0 if graph.kind[node] == PRODUCT else 0.0
        for index in range(rows[node + 1] - rows[node]):
            value += leaves[rows[node] + index] * evidence[start[graph.variable[node]] + index]
        for edge in range(graph.start[node], graph.start[node + 1]):
            below = values[graph.child[edge]]
            value = value * below if graph.kind[node] == PRODUCT else value + graph.weight[edge] * below
        values[node] = value


@inner_kernel
def _descend(graph: Graph, start: Integers, rows: Integers, leaves: Floats, nodes: Floats, masses: Floats) -> None:
    """The derivatives of the root by each node, into `nodes[1]`, and by each bin's evidence, into `masses`."""
    values, derivatives = nodes[0], nodes[1]
    derivatives[len(values) - 1] = 1.0
    for node in range(len(values) - 1, -1, -1):
        derivative = derivatives[node]
        if derivative == 0:
            continue
        for index in range(rows[node + 1] - rows[node]):
            masses[start[graph.variable[node]] + index] += derivative * leaves[rows[node] + index]
        first, last, zeros, others = graph.start[node], graph.start[node + 1], 0, 1.0
        for edge in range(first, last):
            if graph.kind[node] != PRODUCT:
                derivatives[graph.child[edge]] += derivative * graph.weight[edge]
            elif values[graph.child[edge]] == 0:
                zeros += 1
            else:
                others *= values[graph.child[edge]]
        if graph.kind[node] == PRODUCT and zeros < 2:
            for edge in range(first, last):
                value = values[graph.child[edge]]
                if value == 0 or zeros == 0:
                    derivatives[graph.child[edge]] += derivative * (others if value == 0 else others / value)
