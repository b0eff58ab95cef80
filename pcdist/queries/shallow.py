"""Any circuit as one sum of products of leaves: a product for each way to choose a child at every sum."""

import math
from collections import defaultdict
from typing import Unpack

import numpy as np

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Integers
from pcdist.circuit.leaves import Leaf
from pcdist.circuit.multivariate import refuse_multivariate
from pcdist.computation import Call, run
from pcdist.errors import LimitExceeded, spell_count
from pcdist.queries.answers import ShallowOptions
from pcdist.runtime.base_models import spelt_out

VARIABLES_PER_PRODUCT = 50
"""Wider products count in proportion against the limit, because each has an edge for every variable."""


@spelt_out(ShallowOptions)
def shallow(circuit: CircuitLike, **options: Unpack[keywords.ShallowOptionsDict]) -> Circuit:
    """The same distribution as a sum of products of leaves.

        flat = pcdist.shallow(tree, split_discrete=True)

    Raises `LimitExceeded`, before any work, if that takes more than `max_products` products.
    """
    return run(Shallowing(as_circuit(circuit), ShallowOptions.checked(**options)))


def count_products(circuit: CircuitLike, split_discrete: bool = False) -> int:
    """How many products `shallow` would make, in time linear in the circuit."""
    return _counts(as_circuit(circuit), split_discrete)[-1]


class Shallowing(Call[Circuit]):
    """The limit keeps it short."""

    def __init__(self, circuit: Circuit, options: ShallowOptions) -> None:
        self._source, self._split_discrete = circuit, options.split_discrete
        self._counts = _counts(circuit, options.split_discrete)
        variables = len(circuit.variables)
        limit = max(options.max_products * VARIABLES_PER_PRODUCT // max(variables, VARIABLES_PER_PRODUCT), 1)
        if self._counts[-1] > limit:
            width = f" for {variables:,} variables" if limit < options.max_products else ""
            raise LimitExceeded(
                f"The shallow circuit would have {spell_count(self._counts[-1])} products, and the limit{width} "
                f"is {limit:,} (`max_products`). Exact L1 does not need it: compare the circuits as they are."
            )
        super().__init__(self._shallow)

    def _shallow(self) -> Circuit:
        nodes, factors, weights = self._products()
        ones, leaves = [1.0] * factors.shape[1], len(nodes)
        nodes += [Node(PRODUCT, children, ones) for children in factors.tolist()]
        # A weight that underflows stays positive, which keeps the support.
        shares = np.maximum(weights / math.fsum(weights), math.ulp(0.0))
        nodes.append(Node(SUM, range(leaves, len(nodes)), shares.tolist()))
        return assemble(self._source.variables, nodes, len(nodes) - 1, self._source.warnings)

    def _products(self) -> tuple[list[Node], Integers, Floats]:
        """The leaves, each product's leaf for each variable, and each product's weight.

        Products are numbered, and go down from the root together. At each node, a product's `choice` says
        which of that node's own products it takes: a range of them for each child of a sum, and a digit for
        each child of a product.
        """
        source, counts = self._source, self._counts
        leaves: list[Node] = []
        factors, weights = np.empty((counts[-1], len(source.variables)), np.int64), np.ones(counts[-1])
        arriving = defaultdict(list, {source.root: [np.tile(np.arange(counts[-1]), (2, 1))]})
        for node in reversed(range(source.nodes)):
            products, choice = np.concatenate(arriving.pop(node), axis=1)
            if source.graph.kind[node] == LEAF:
                parts, masses = zip(*_parts(source, node, self._split_discrete), strict=True)
                factors[products, source.graph.variable[node]] = len(leaves) + choice
                weights[products] *= np.array(masses)[choice]
                leaves += [Node(LEAF, variable=source.graph.variable[node], leaf=part) for part in parts]
            elif source.graph.kind[node] == PRODUCT:
                for child in source.children(node):
                    choice, digit = np.divmod(choice, counts[child])
                    arriving[child].append(np.array([products, digit]))
            else:
                order = np.argsort(choice, kind="stable")
                products, choice, first = products[order], choice[order], 0
                for child, weight in zip(source.children(node), source.weights(node), strict=True):
                    taken = slice(*np.searchsorted(choice, [first, first + counts[child]]))
                    weights[products[taken]] *= weight
                    arriving[child].append(np.array([products[taken], choice[taken] - first]))
                    first += counts[child]
        return leaves, factors, weights


def _counts(circuit: Circuit, split_discrete: bool) -> list[int]:
    refuse_multivariate("`shallow`", circuit)
    counts: list[int] = []
    pieces = (np.diff(circuit.points.start) + np.diff(circuit.intervals.start)).tolist()
    for node, kind in enumerate(circuit.graph.kind.tolist()):
        if kind == LEAF:
            counts.append(pieces[node] if _is_split(circuit, node, split_discrete) else 1)
        else:
            below = [counts[child] for child in circuit.children(node)]
            counts.append(sum(below) if kind == SUM else math.prod(below))
    return counts


def _is_split(circuit: Circuit, leaf: int, split_discrete: bool) -> bool:
    """A continuous leaf of several pieces is a sum of uniform, Gaussian and Dirac leaves, and so always is."""
    return split_discrete or circuit.variables[circuit.graph.variable[leaf]].kind == "continuous"


def _parts(circuit: Circuit, node: int, split_discrete: bool) -> list[tuple[Leaf, float]]:
    leaf = circuit.leaf(node)
    if not _is_split(circuit, node, split_discrete):
        return [(leaf, 1.0)]
    points = [(Leaf([point._replace(mass=1.0)]), point.mass) for point in leaf.points]
    return points + [(Leaf((), [piece._replace(mass=1.0)]), piece.mass) for piece in leaf.intervals]
