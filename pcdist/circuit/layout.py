"""The graph as the kernels that evaluate and sample read it: one record for each node."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import LEAF, PRODUCT, Circuit, Integers, derived
from pcdist.circuit.spans import owners


class Layout(NamedTuple):
    """A node's children are `child[first:last]`, and a sum's keep their edge numbers.

    Those of a product before `middle` are its leaves. A leaf stands as a product of itself alone.
    """

    nodes: Records
    child: Integers


def records(**columns: Records) -> Records:
    """Columns side by side in memory, so that one cache line holds all that a step needs."""
    table = np.empty(len(next(iter(columns.values()))), [(name, each.dtype) for name, each in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


@derived
def layout(circuit: Circuit) -> Layout:
    graph = circuit.graph
    parent, is_leaf = owners(graph.start), graph.kind == LEAF
    factor = (graph.kind[parent] == PRODUCT) & is_leaf[graph.child]
    own_edge = circuit.edges + np.cumsum(is_leaf) - 1
    first = np.where(is_leaf, own_edge, graph.start[:-1])
    middle = first + is_leaf + np.bincount(parent[factor], minlength=circuit.nodes)
    last = np.where(is_leaf, middle, graph.start[1:])
    child = np.concatenate([graph.child[np.argsort(2 * parent - factor, kind="stable")], np.flatnonzero(is_leaf)])
    return Layout(records(kind=graph.kind, first=first, middle=middle, last=last), child)
