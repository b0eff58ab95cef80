"""A quick proof of determinism, for circuits whose sums each decide one variable, as those of a network do."""

import math

import numpy as np

from pcdist.circuit.circuit import SUM, Circuit, Floats, Graph, Points
from pcdist.runtime.kernel import inner_kernel, int64

MOST_BRANCHES = 1024
"""The check of a sum takes the square of its children. Wider ones are left to the walk, which has an index."""


def only_decides(circuit: Circuit) -> bool:
    """Whether each sum has a variable that its children fix at different values. False proves nothing."""
    return not len(circuit.intervals.mass) and _all_decide(circuit.graph, circuit.points, np.empty(MOST_BRANCHES))


@inner_kernel
def _all_decide(graph: Graph, points: Points, values: Floats) -> bool:
    for node in range(len(graph.kind)):
        if graph.kind[node] == SUM:
            first = graph.child[graph.start[node]]
            for edge in range(graph.start[first], graph.start[first + 1]):
                if _decides(graph, points, node, graph.variable[graph.child[edge]], values):
                    break
            else:
                return False
    return True


@inner_kernel
def _decides(graph: Graph, points: Points, node: int, variable: int, values: Floats) -> bool:
    branches = graph.start[node + 1] - graph.start[node]
    if variable < 0 or branches > len(values):
        return False
    for branch in range(branches):
        values[branch] = _fixed_value(graph, points, int64(graph.child[graph.start[node] + branch]), variable)
        if math.isnan(values[branch]):
            return False
        for earlier in range(branch):
            if values[earlier] == values[branch]:
                return False
    return True


@inner_kernel
def _fixed_value(graph: Graph, points: Points, node: int, variable: int) -> float:
    """The only point of a product's own leaf of that variable, or else NaN."""
    if graph.kind[node] != SUM:
        for edge in range(graph.start[node], graph.start[node + 1]):
            leaf = graph.child[edge]
            if graph.variable[leaf] == variable and points.start[leaf + 1] - points.start[leaf] == 1:
                return points.value[points.start[leaf]]
    return math.nan
