"""Adds whole layers of nodes at once, as the libraries that train circuits hold them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pcdist.circuit.assembly import Node
from pcdist.circuit.builder import SMALLEST, CircuitBuilder
from pcdist.circuit.circuit import LEAF, Circuit, Floats, Integers
from pcdist.circuit.leaves import Leaf
from pcdist.circuit.variables import Kind, Variable
from pcdist.errors import InvalidCircuit, LimitExceeded, Unsupported

NOTHING = -1
"""In place of a node: the constant 1, with which layers are padded."""
MOST_EDGES = 100_000_000
"""Building takes about 60 bytes for each."""
SINGLE_PRECISION = 1e-3
"""Normalised float32 weights miss mass 1 by up to this, over thousands of layers."""


class LayerBuilder(CircuitBuilder):
    """A layer is an array of node numbers. Its arguments broadcast, and have children or values on the last axis.

    Variables are numbered from 0, and called x1, x2, …, like the columns of an array.
    """

    def __init__(self) -> None:
        super().__init__(())
        self._edges = 0

    def numbered(self, number: int, kind: Kind) -> str:
        """Declares the variable at its first leaf."""
        name = f"x{number + 1}"
        if name not in self._index:
            self.declare(Variable(name, kind))
        if self.variable(name).kind != kind:
            raise InvalidCircuit(f"The variable {name!r} has both discrete and continuous leaves.")
        return name

    def categoricals(self, variable: int, log_masses: Floats) -> Integers:
        """Leaves over the values 0, 1, …. Their points stay in arrays, since an image model has millions."""
        index = self._index[self.numbered(variable, "integer")]
        if not (log_masses < math.inf).all():
            raise InvalidCircuit(f"A leaf of 'x{variable + 1}' has a probability that is NaN or infinite.")
        self._count(log_masses.size)
        rows = log_masses.reshape(-1, log_masses.shape[-1])
        totals = np.logaddexp.reduce(rows, axis=1)
        masses = np.maximum(np.exp(rows - np.nan_to_num(totals)[:, None]), SMALLEST)
        tables = np.stack(np.broadcast_arrays(np.arange(rows.shape[1]), masses), axis=-1)
        nodes = [
            self._add(Node(LEAF, (), (), index, Leaf(table[possible])), self._leaf_scopes[index], total)
            for table, possible, total in zip(tables, rows > -math.inf, totals.tolist(), strict=True)
        ]
        return np.reshape(nodes, log_masses.shape[:-1])

    def binomials(self, variable: int, trials: ArrayLike, logits: Floats) -> Integers:
        """With one trial, they are Bernoulli leaves."""
        total, logits = np.asarray(trials, np.int64)[..., None], logits[..., None]
        self._count(logits.size * int(total.max()))
        hits = np.arange(total.max() + 1)
        misses = total - hits
        factorials = np.array([math.lgamma(count + 1) for count in hits])
        logs = np.where(misses >= 0, factorials[total] - factorials[hits] - factorials[misses], -math.inf)
        with np.errstate(invalid="ignore"):
            logs = logs - np.where(hits > 0, hits * np.logaddexp(0, -logits), 0)
            return self.categoricals(variable, logs - np.where(misses > 0, misses * np.logaddexp(0, logits), 0))

    def gaussians(self, variable: int, locations: Floats, scales: Floats) -> Integers:
        name = self.numbered(variable, "continuous")
        return np.vectorize(lambda *shape: self.gaussian(name, *shape), [np.int64])(locations, scales)

    def products(self, children: Integers) -> Integers:
        self._count(children.size)
        nodes = []
        for row in children.reshape(-1, children.shape[-1]):
            factors = row[row != NOTHING].tolist()
            nodes.append(self.product(factors) if len(factors) > 1 else max(factors, default=NOTHING))
        return np.reshape(nodes, children.shape[:-1])

    def sums(self, children: Integers, log_weights: Floats) -> Integers:
        children, log_weights = np.broadcast_arrays(children, log_weights)
        self._count(children.size)
        nodes = np.full(children.shape[:-1], NOTHING)
        for at in np.ndindex(nodes.shape):
            if (terms := children[at].tolist())[0] != NOTHING:
                nodes[at] = self.log_sum(terms, log_weights[at].tolist())
        return nodes

    def pairs(self, left: Integers, right: Integers) -> Integers:
        """The product of each node on the left's last axis with each on the right's, which varies fastest."""
        nodes = self.products(np.stack(np.broadcast_arrays(left[..., :, None], right[..., None, :]), axis=-1))
        return nodes.reshape(*nodes.shape[:-2], -1)

    def trees(self, variables: Sequence[int], parents: Sequence[int], log_tables: Floats) -> Integers:
        """Chow-Liu trees, with `log_tables[variable, …, parent's value, value]`. The root's parent is -1."""
        below: dict[int, list[int]] = {}
        for node, parent in enumerate(parents):
            below.setdefault(parent, []).append(node)
        order = below.get(-1, [])[:1]
        for node in order:
            order += below.get(node, ())
        if not len(order) == len(parents) == len(variables) == len(log_tables) > 0:
            raise InvalidCircuit("The parents of a Chow-Liu tree's variables do not form a tree.")
        given_parent: dict[int, Integers] = {}
        for node in reversed(order):
            values = self.categoricals(variables[node], logs_of(np.eye(log_tables.shape[-1])))
            factors = np.broadcast_arrays(values, *(given_parent[child] for child in below.get(node, ())))
            given_parent[node] = self.sums(self.products(np.stack(factors, -1))[..., None, :], log_tables[node])
        return given_parent[order[0]][..., 0]

    def finished(self, outputs: Integers, warnings: Sequence[str] = ()) -> Circuit:
        if outputs.size != 1:
            raise Unsupported(
                f"The circuit has {outputs.size} outputs, such as one for each class, and so is not one "
                "distribution. Put a sum with one output on top of it."
            )
        root = int(outputs.item())
        return self.build(root, warnings=warnings, expect_mass_one=abs(self.log_mass(root)) > SINGLE_PRECISION)

    def _count(self, edges: int) -> None:
        self._edges += edges
        if self._edges > MOST_EDGES:
            raise LimitExceeded(f"The circuit has more than {MOST_EDGES:,} edges and values, which is the limit.")


def logs_of(weights: Floats) -> Floats:
    if (weights < 0).any():
        raise Unsupported(
            "The circuit has negative weights, as squared circuits do, and pcdist reads only monotonic ones. "
            "Compare tables of samples from it."
        )
    with np.errstate(divide="ignore"):
        return np.log(weights)


def logits_of(probabilities: Floats) -> Floats:
    return logs_of(probabilities) - logs_of(1 - probabilities)
