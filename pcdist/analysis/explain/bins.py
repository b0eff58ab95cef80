"""A circuit whose variables are cut into bins, which gives every bin's mass in one pass up and one down."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import PRODUCT, Circuit, Floats, Graph, Integers
from pcdist.circuit.leaf_bins import leaf_masses
from pcdist.runtime.kernel import inner_kernel

Mask = NDArray[np.bool_]
"""A box, as the bins of each variable that it holds."""

UNCUT = np.array([-np.inf, np.inf])


class BinnedCircuit:
    """Bin b of variable v is `edges[v][b] <= value < edges[v][b + 1]`, and the edges run from −∞ to ∞.

    The bins of all variables lie in one array, those of v at `start[v]:start[v + 1]`.
    """

    def __init__(self, circuit: Circuit, edges: Sequence[Floats]) -> None:
        self._graph = circuit.graph
        self.start = np.cumsum([0, *(len(each) - 1 for each in edges)])
        self._rows, self._masses = leaf_masses(circuit, edges)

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
