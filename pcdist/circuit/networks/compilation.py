"""Variable elimination, written down as a deterministic circuit.

A variable's parent is the first of its context to be eliminated, which makes a tree. For each possible value
of its context, a variable has one node: the distribution of itself and all below it. That is a leaf if nothing is
below. Otherwise it is a sum with one product for each value: the value's indicator, and one node for each child.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Graph, Integers, Intervals, Points
from pcdist.circuit.networks.order import Elimination
from pcdist.circuit.spans import entries
from pcdist.circuit.variables import Variable
from pcdist.runtime.kernel import inner_kernel


class Factor(NamedTuple):
    """A table with one axis for each variable of `scope`, in which a label stands as its index."""

    scope: tuple[int, ...]
    table: np.ndarray

    def over(self, scope: Sequence[int]) -> np.ndarray:
        """The table, ready to be broadcast over a larger scope."""
        padded = self.table.reshape(self.table.shape + (1,) * (len(scope) - len(self.scope)))
        axes = [*self.scope, *(variable for variable in scope if variable not in self.scope)]
        return padded.transpose([axes.index(variable) for variable in scope])

    def any_within(self, scope: Sequence[int]) -> "Factor":
        """Over those of its variables that are in `scope`: whether any cell with their values is not 0."""
        others = tuple(axis for axis, variable in enumerate(self.scope) if variable not in scope)
        kept = tuple(variable for variable in self.scope if variable in scope)
        return Factor(kept, np.asarray(self.table.any(axis=others)))


def conditionals(variables: Sequence[Variable], factors: Sequence[Factor], order: Elimination) -> list[Factor]:
    """The product of the factors, as each variable's distribution given its context, in the order of elimination.

    A scope is the context and then the variable. The row of a context that cannot occur is 0.
    """
    position = {variable: at for at, variable in enumerate(order.contexts)}
    logs: dict[int | None, list[Factor]] = defaultdict(list)
    tables: dict[int | None, Factor] = {}

    def first(scope: Sequence[int]) -> int | None:
        return min(scope, key=position.__getitem__, default=None)

    for scope, table in factors:
        with np.errstate(divide="ignore"):
            logs[first(scope)].append(Factor(scope, np.log(table)))
    for variable, context in order.contexts.items():
        scope = (*context, variable)
        shape = [len(variables[each].labels) for each in scope]
        weights, totals = _normalised(sum((each.over(scope) for each in logs.pop(variable, ())), np.zeros(shape)))
        tables[variable] = Factor(scope, weights)
        logs[first(context)].append(Factor(context, totals))
    for scope, weights in reversed(tables.values()):
        if context := scope[:-1]:
            weights *= tables[first(context)].any_within(context).over(scope)
    return list(tables.values())


def possible_cells(tables: Sequence[Factor]) -> int:
    return sum(int(np.count_nonzero(each.table)) for each in tables)


def compiled(variables: Sequence[Variable], tables: Sequence[Factor], warnings: tuple[str, ...] = ()) -> Circuit:
    """The circuit of these `conditionals`. The variables are symbolic, and in `name_order`."""
    position = {each.scope[-1]: at for at, each in enumerate(tables)}
    below: dict[int | None, list[Factor]] = defaultdict(list)
    layers = _Layers()
    for each in tables:
        context = each.scope[:-1]
        nodes = _add_variable(layers, each, below.pop(each.scope[-1], []))
        below[min(context, key=position.__getitem__, default=None)].append(Factor(context, nodes))
    roots = np.array([each.table for each in below[None]])
    layers.add(PRODUCT, np.array([len(roots)]), roots, np.ones(len(roots)))
    return layers.circuit(tuple(variables), warnings)


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """Shares along the last axis, and the logs of their totals. What is possible stays so, however rare."""
    peak = logs.max(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = np.where(logs > -np.inf, np.exp(logs - peak), 0.0)
        totals = weights.sum(axis=-1, keepdims=True)
        shares = np.where(logs > -np.inf, np.maximum(weights / totals, 5e-324), 0.0)
        return shares, (peak + np.log(totals))[..., 0]


class _Layers:
    """Nodes, added many at a time. An object for each would take ten times the memory of the circuit."""

    def __init__(self) -> None:
        self._columns: list[list[np.ndarray]] = [[] for _ in Graph._fields]
        self._nodes = 0

    def add(self, kind: int, counts: Integers, targets: Integers, weights: Floats, variable: int = -1) -> Integers:
        """Each node has its count of targets: children, or a leaf's values. Returns the nodes' numbers."""
        added = np.full(len(counts), kind), np.full(len(counts), variable), counts, targets, weights
        for column, more in zip(self._columns, added, strict=True):
            column.append(more)
        self._nodes += len(counts)
        return np.arange(self._nodes - len(counts), self._nodes)

    def circuit(self, variables: tuple[Variable, ...], warnings: tuple[str, ...]) -> Circuit:
        """Numbered as `assemble` would, so that it keeps its id when it is saved and read again."""
        kind, variable, counts, target, weight = (np.concatenate(self._columns.pop(0)) for _ in Graph._fields)
        start, order, number = np.append(0, counts.cumsum()), np.empty_like(kind), np.full_like(kind, -1)
        _number_depth_first(
            Graph(kind, variable, start, target, weight), order, number, np.empty((len(kind), 2), int)
        )
        is_leaf = kind[order] == LEAF
        edge, point = (entries(start, order[chosen])[0] for chosen in (~is_leaf, is_leaf))
        edge_start, point_start = (np.append(0, np.cumsum(counts[order] * each)) for each in (~is_leaf, is_leaf))
        return Circuit(
            variables,
            Graph(kind[order], variable[order], edge_start, number[target[edge]], weight[edge]),
            Points(point_start, target[point].astype(np.float64), weight[point]),
            Intervals._make([np.zeros(len(start), np.int64), *np.empty((5, 0)), np.empty(0, np.int64)]),
            warnings,
        )


def _add_variable(layers: _Layers, conditional: Factor, children: list[Factor]) -> Integers:
    """By context, a node for each possible row. Equal rows are not merged, since refitting may part them."""
    scope, weights = conditional
    possible = weights > 0
    counts = np.asarray(possible.sum(axis=-1))
    targets = _add_products(layers, conditional, children) if children else np.arange(weights.shape[-1])
    kind, variable = (SUM, -1) if children else (LEAF, scope[-1])
    nodes = np.zeros(counts.shape, np.int64)
    nodes[counts > 0] = layers.add(kind, counts[counts > 0], _at(possible, targets), weights[possible], variable)
    return nodes


def _add_products(layers: _Layers, conditional: Factor, children: list[Factor]) -> Integers:
    """By cell. Those that agree on the variable and on all its children's contexts share one product."""
    variable = conditional.scope[-1]
    scope, needed = conditional.any_within([each for child in children for each in child.scope])
    taken = conditional.any_within([variable]).table
    indicators, products, ones = np.zeros(len(taken), np.int64), np.zeros(needed.shape, np.int64), taken[taken] * 1
    indicators[taken] = layers.add(LEAF, ones, np.flatnonzero(taken), ones * 1.0, variable)
    members = np.column_stack([_at(needed, indicators), *(_at(needed, each.over(scope)) for each in children)])
    counts = np.full(len(members), len(children) + 1)
    products[needed] = layers.add(PRODUCT, counts, members.ravel(), np.broadcast_to(1.0, members.size))
    return Factor(scope, products).over(conditional.scope)


def _at(chosen: np.ndarray, table: Integers) -> Integers:
    return np.broadcast_to(table, chosen.shape)[chosen]


@inner_kernel
def _number_depth_first(graph: Graph, order: Integers, number: Integers, stack: Integers) -> None:
    """List the nodes in `order`, each after its children, and note its place in `number`. The root reaches all."""
    depth = count = 0
    stack[0, 0], stack[0, 1] = len(order) - 1, graph.start[len(order) - 1]
    while depth >= 0:
        node, edge = stack[depth, 0], stack[depth, 1]
        if graph.kind[node] == LEAF or edge == graph.start[node + 1]:
            order[count], number[node] = node, count
            count += 1
            depth -= 1
            continue
        stack[depth, 1] += 1
        if number[graph.child[edge]] < 0:
            depth += 1
            stack[depth, 0], stack[depth, 1] = graph.child[edge], graph.start[graph.child[edge]]
