"""Variable elimination, written down as a deterministic circuit.

A variable's parent is the first of its context to be eliminated, which makes a tree. For each value of its
context, a variable has one node: the distribution of itself and all below it. That is a leaf if nothing is below.
Otherwise it is a sum with one product for each value: the value's indicator, and then one node for each child.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Integers
from pcdist.circuit.leaves import Leaf, Point
from pcdist.circuit.networks.order import Elimination
from pcdist.circuit.variables import Variable


class Factor(NamedTuple):
    """A table with one axis for each variable of `scope`, in which a label stands as its index."""

    scope: tuple[int, ...]
    table: np.ndarray

    def over(self, scope: Sequence[int]) -> np.ndarray:
        """The table, ready to be broadcast over a larger scope."""
        padded = self.table.reshape(self.table.shape + (1,) * (len(scope) - len(self.scope)))
        axes = [*self.scope, *(variable for variable in scope if variable not in self.scope)]
        return padded.transpose([axes.index(variable) for variable in scope])


def compiled(
    variables: Sequence[Variable], factors: Sequence[Factor], order: Elimination, warnings: tuple[str, ...] = ()
) -> Circuit:
    """The product of the factors, which are conditional probabilities of symbolic variables."""
    position = {variable: at for at, variable in enumerate(order.contexts)}
    logs: dict[int | None, list[Factor]] = defaultdict(list)
    below: dict[int | None, list[Factor]] = defaultdict(list)
    nodes: list[Node] = []

    def first(scope: Sequence[int]) -> int | None:
        return min(scope, key=position.__getitem__, default=None)

    for scope, table in factors:
        with np.errstate(divide="ignore"):
            logs[first(scope)].append(Factor(scope, np.log(table)))
    for variable, context in order.contexts.items():
        scope = (*context, variable)
        shape = [len(variables[each].labels) for each in scope]
        weights, totals = _normalised(sum((each.over(scope) for each in logs.pop(variable, ())), np.zeros(shape)))
        children = [np.broadcast_to(each.over(scope), shape).ravel() for each in below.pop(variable, ())]
        added = _add_nodes(nodes, variable, weights.reshape(-1, shape[-1]), children)
        logs[first(context)].append(Factor(context, totals))
        below[first(context)].append(Factor(context, added.reshape(shape[:-1])))
    roots = [int(each.table) for each in below[None]]
    nodes.append(Node(PRODUCT, roots, [1.0] * len(roots)))
    return assemble(variables, nodes, len(nodes) - 1, warnings)


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """Shares along the last axis, and the logs of their totals. What is possible stays so, however rare."""
    peak = logs.max(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = np.where(logs > -np.inf, np.exp(logs - peak), 0.0)
        totals = weights.sum(axis=-1, keepdims=True)
        shares = np.where(logs > -np.inf, np.maximum(weights / totals, 5e-324), 0.0)
        return shares, (peak + np.log(totals))[..., 0]


def _add_nodes(nodes: list[Node], variable: int, weights: Floats, children: list[Integers]) -> Integers:
    """A node for each row of weights, even for equal ones, which refitting must be free to make differ.

    That of an impossible row is empty, and never reached.
    """
    if not children:
        for row in weights.tolist():
            nodes.append(
                Node(LEAF, variable=variable, leaf=Leaf([Point(*each) for each in enumerate(row) if each[1]]))
            )
    else:
        products = _add_products(nodes, variable, weights, children)
        for row, below in zip(weights.tolist(), products.tolist(), strict=True):
            nodes.append(Node(SUM, list(compress(below, row)), list(filter(None, row))))
    return np.arange(len(nodes) - len(weights), len(nodes))


def _add_products(nodes: list[Node], variable: int, weights: Floats, children: list[Integers]) -> Integers:
    values, possible = weights.shape[1], weights > 0
    indicators = np.tile(len(nodes) + np.arange(values), len(weights))
    nodes += [Node(LEAF, variable=variable, leaf=Leaf([Point(value, 1.0)])) for value in range(values)]
    members = np.column_stack([indicators, *children])[possible.ravel()]
    distinct, numbers = np.unique(members, axis=0, return_inverse=True)
    products, ones = np.zeros(weights.shape, np.int64), [1.0] * (len(children) + 1)
    products[possible] = len(nodes) + numbers
    nodes += [Node(PRODUCT, row, ones) for row in distinct.tolist()]
    return products
