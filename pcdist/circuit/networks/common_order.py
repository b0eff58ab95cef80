"""Compiles two networks again, in one order that is chosen with both in view, so that their nodes pair up.

The tables are read back from the circuits, whose shape `compilation` describes. So a network needs nothing stored
beside its circuit, and pairs up as well after it was saved, uploaded or refitted.
"""

import math

import numpy as np

from pcdist.circuit.align import align
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Integers, derived
from pcdist.circuit.networks.compilation import Factor, compiled, conditionals, possible_cells
from pcdist.circuit.networks.order import MOST_CELLS, MOST_POSSIBLE_CELLS, elimination
from pcdist.circuit.spans import entries

ROUNDING = 1e-14
"""Weights that differ by a smaller share are equal. Compiling leaves errors of that size."""
_NOWHERE = -1
"""In a table of nodes: these values of the context have probability 0."""


def in_common_order(p: Circuit, q: Circuit) -> tuple[Circuit, Circuit]:
    """The two stay as they are, unless they are networks on different trees that are narrow enough together."""
    if not (_tree(p) and _tree(q)) or _tree(p) == _tree(q):
        return p, q
    p, q = align(p, q)
    p_factors, q_factors = _factors(p), _factors(q)
    if not (p_factors and q_factors):
        return p, q
    order = elimination([len(each.labels) for each in p.variables], [each.scope for each in p_factors + q_factors])
    if order.cells > MOST_CELLS:
        return p, q
    p_tables, q_tables = (conditionals(p.variables, factors, order) for factors in (p_factors, q_factors))
    if max(possible_cells(p_tables), possible_cells(q_tables)) > MOST_POSSIBLE_CELLS:
        return p, q
    return compiled(p.variables, p_tables, p.warnings), compiled(q.variables, q_tables, q.warnings)


@derived
def _tree(circuit: Circuit) -> dict[int, int] | None:
    """Each variable's parent, by one path through the circuit. None if that shows that it is no network."""
    graph = circuit.graph
    if graph.kind[-1] != PRODUCT or any(each.kind != "symbolic" for each in circuit.variables):
        return None
    parents, waiting = {}, [(node, -1) for node in circuit.children(circuit.root)]
    for node, parent in waiting:
        if graph.kind[node] == SUM and graph.kind[product := graph.child[graph.start[node]]] == PRODUCT:
            node, *children = circuit.children(product)
            waiting += [(child, int(graph.variable[node])) for child in children]
        if graph.kind[node] != LEAF:
            return None
        parents[int(graph.variable[node])] = parent
    return parents


@derived
def _factors(circuit: Circuit) -> list[Factor] | None:
    """Each variable's distribution given those above it, or None if the circuit is no network."""
    factors, cells = [], 0
    waiting = [Factor((), np.array(node)) for node in circuit.children(circuit.root)]
    while waiting:
        context, table = _narrowed(waiting.pop())
        nodes, place = np.unique(table, return_inverse=True)
        if not (opened := _opened(circuit, nodes)):
            return None
        variable, weights, children = opened
        if (cells := cells + table.size * weights.shape[1]) > MOST_CELLS:
            return None
        scope = (*context, variable)
        factors.append(_narrowed(Factor(scope, weights[place])))
        waiting += [Factor(scope, child[place]) for child in children]
    return [Factor(scope, np.maximum(table, 0)) for scope, table in factors]


def _opened(circuit: Circuit, nodes: Integers) -> tuple[int, np.ndarray, Integers] | None:
    """The variable that all these nodes decide; by node and value the weight, and for each child the next node."""
    graph, points = circuit.graph, circuit.points
    real = np.flatnonzero(nodes != _NOWHERE)
    if (graph.kind[nodes[real]] == LEAF).all():
        point, row = entries(points.start, nodes[real])
        leaves, masses, children = nodes[real], points.mass[point], np.empty((0, len(point)), np.int64)
    else:
        edge, row = entries(graph.start, nodes[real])
        products = graph.child[edge]
        widths = graph.start[products + 1] - graph.start[products]
        if (graph.kind[nodes[real]] != SUM).any() or (graph.kind[products] != PRODUCT).any() or np.ptp(widths):
            return None
        members = graph.child[graph.start[products] + np.arange(widths[0])[:, None]]
        leaves, masses, children = members[0], graph.weight[edge], members[1:]
        if (points.start[leaves + 1] - (point := points.start[leaves]) != 1).any():
            return None
    variable = int(graph.variable[leaves[0]])
    shape = len(nodes), len(circuit.variables[variable].labels)
    if (graph.variable[leaves] != variable).any() or math.prod(shape) > MOST_CELLS:
        return None
    cell = real[row], points.value[point].astype(np.int64)
    weights, following = np.zeros(shape), np.full((len(children), *shape), _NOWHERE)
    weights[nodes == _NOWHERE] = _NOWHERE
    weights[cell], following[:, *cell] = masses, children
    # Two children of a sum with the same value would have overwritten each other.
    return (variable, weights, following) if np.count_nonzero(weights > 0) == len(masses) else None


def _narrowed(factor: Factor) -> Factor:
    """Without the variables that make no difference wherever the context is possible."""
    scope, table = factor
    for axis in reversed(range(len(scope))):
        highest = table.max(axis=axis, keepdims=True)
        if ((table == _NOWHERE) | (highest - table <= ROUNDING * table)).all():
            scope, table = scope[:axis] + scope[axis + 1 :], highest.squeeze(axis)
    return Factor(scope, table)
