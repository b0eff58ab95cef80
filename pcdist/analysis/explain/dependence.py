"""Stands in for multivariate Gaussian leaves with one-variable leaves, as far as a grid of bins can tell."""

import sys
from collections.abc import Sequence

import numpy as np

from pcdist.analysis.explain.bins import UNCUT, BinnedCircuit
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats
from pcdist.circuit.leaves import Leaf, Point
from pcdist.circuit.multivariate import Normal, normals
from pcdist.queries.normal_boxes import grid_masses

MOST_LINKED = 6
"""Each adds a leaf for every bin of the first, in every multivariate Gaussian."""
MOST_CONDITIONS = 2
"""The probability of a box has a closed form for this many variables of a multivariate Gaussian."""


def most_involved(p: Circuit, q: Circuit, distances: Sequence[float]) -> list[int]:
    """The variables of multivariate leaves whose marginals (by `distances`) or correlations differ most."""
    inside = np.unique([index for side in (p, q) for each in normals(side).values() for index in each.variables])
    scores = np.array(distances) + np.abs(_correlations(p) - _correlations(q)).max(axis=0)
    return sorted(inside.tolist(), key=lambda index: -scores[index])[:MOST_LINKED]


def _correlations(circuit: Circuit) -> Floats:
    """Their mean over the leaves."""
    reach = BinnedCircuit(circuit, [UNCUT] * len(circuit.variables)).reach()
    total = np.zeros((len(circuit.variables),) * 2)
    for node, (variables, _, covariance) in normals(circuit).items():
        scales = np.sqrt(np.diag(covariance))
        correlations = covariance / scales / scales[:, None] - np.eye(len(scales))
        total[np.ix_(variables, variables)] += reach[node] * correlations
    return total


def on_grid(circuit: Circuit, edges: Sequence[Floats], linked: list[int]) -> Circuit:
    """Each multivariate leaf becomes a mixture over the bins of its first `linked` variable.

    The bins of every variable keep their masses, and so do those of that one together with any other linked one.
    """
    if not circuit.covariances:
        return circuit
    nodes = [
        Node(kind, circuit.children(node), circuit.weights(node), variable, circuit.leaf(node))
        for node, (kind, variable) in enumerate(zip(circuit.graph.kind, circuit.graph.variable, strict=True))
    ]
    for node, normal in normals(circuit).items():
        own = [index for index in linked if index in normal.variables]
        if len(own) > 1:
            factors = [leaf for leaf in circuit.children(node) if circuit.graph.variable[leaf] not in own]
            factors.append(_add_mixture(nodes, normal, edges, own))
            nodes[node] = Node(PRODUCT, factors, [1.0] * len(factors))
    return assemble(circuit.variables, nodes, circuit.root)


def _add_mixture(nodes: list[Node], normal: Normal, edges: Sequence[Floats], linked: list[int]) -> int:
    hub, *others = linked
    pairs = (normal.marginal(np.searchsorted(normal.variables, [hub, other])) for other in others)
    tables = [grid_masses(pair, *(edges[index] for index in pair.variables)) for pair in pairs]
    weights = np.min([table.sum(axis=1) for table in tables], axis=0)
    tables.insert(0, np.eye(len(weights)))
    products = []
    for row in np.flatnonzero(weights):
        for index, table in zip(linked, tables, strict=True):
            # The first float of each bin carries its mass.
            points = map(Point, np.maximum(edges[index][:-1], -sys.float_info.max), table[row] / table[row].sum())
            nodes.append(Node(LEAF, variable=index, leaf=Leaf([point for point in points if point.mass])))
        nodes.append(Node(PRODUCT, range(len(nodes) - len(linked), len(nodes)), [1.0] * len(linked)))
        products.append(len(nodes) - 1)
    nodes.append(Node(SUM, products, weights[weights > 0].tolist()))
    return len(nodes) - 1
