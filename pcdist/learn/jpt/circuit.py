"""Lays a learned tree out as a circuit: a sum over one product for each of the tree's leaves."""

from collections.abc import Sequence

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Graph, Integers, Intervals, Points
from pcdist.circuit.leaves import CLOSED, LEFT_CLOSED
from pcdist.circuit.variables import Variable
from pcdist.learn.nyga import HistogramPieces


def tree_circuit(
    variables: tuple[Variable, ...], leaf_rows: Integers, columns: Sequence[HistogramPieces]
) -> Circuit:
    """The nodes are in the builder's order, so that the circuit keeps its id when it is saved and read again."""
    graph = _graph(len(variables), leaf_rows)
    leaf, lower, upper, rows = (np.concatenate(field) for field in zip(*columns, strict=True))
    variable = np.repeat(np.arange(len(columns)), [len(pieces.leaf) for pieces in columns])
    node = leaf * (len(variables) + 1) + variable
    mass = rows / leaf_rows[leaf]
    order = np.argsort(node, kind="stable")
    is_point = (lower == upper)[order]
    points, intervals = order[is_point], order[~is_point]
    nodes = np.arange(len(graph.kind) + 1)
    closed = np.where(np.diff(node[intervals], append=-1), CLOSED, LEFT_CLOSED)
    flat = np.zeros(len(intervals))
    interval_start = np.searchsorted(node[intervals], nodes)
    return Circuit(
        variables,
        graph,
        Points(np.searchsorted(node[points], nodes), lower[points], mass[points]),
        Intervals(interval_start, lower[intervals], upper[intervals], mass[intervals], flat, flat, closed),
    )


def _graph(width: int, leaf_rows: Integers) -> Graph:
    leaves = len(leaf_rows)
    node = np.arange(leaves * (width + 1)).reshape(leaves, width + 1)
    edges = np.append(np.tile([0] * width + [width], leaves), leaves)
    return Graph(
        kind=np.append(np.tile([LEAF] * width + [PRODUCT], leaves), SUM),
        variable=np.append(np.tile([*range(width), -1], leaves), -1),
        start=np.append(0, np.cumsum(edges)),
        child=np.append(node[:, :width], node[:, width]),
        weight=np.append(np.ones(leaves * width), leaf_rows / leaf_rows.sum()),
    )
