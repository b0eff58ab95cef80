"""The marginals of single variables, all from one pass over each circuit, and their distances."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pcdist.analysis.explain.bins import UNCUT, BinnedCircuit
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, SUM, Circuit, Floats, Integers
from pcdist.circuit.compact import compact
from pcdist.circuit.spans import owners
from pcdist.computation import run
from pcdist.distance.bounds import Bounds, exactly
from pcdist.distance.box_space import groups, has_gaussians, mass_ranges
from pcdist.distance.partition.computation import Partition

TOLERANCE = 1e-7
VISIBLE_REACH = 4.0
"""Standard deviations beyond which a plot shows nothing of a Gaussian."""


class Marginals:
    """A variable's marginal is the mixture of its leaves, each weighted by the chance of reaching it."""

    def __init__(self, p: Circuit, q: Circuit) -> None:
        self.p, self.q = p, q
        self._sides = [
            (
                side,
                BinnedCircuit(side, [UNCUT] * len(p.variables)).reach(),
                groups(side.graph.variable, len(p.variables)),
            )
            for side in (p, q)
        ]
        self._made: dict[int, MarginalPair] = {}

    def __getitem__(self, variable: int) -> "MarginalPair":
        if variable not in self._made:
            p, q = (_mixture(side, leaves[variable], reach) for side, reach, leaves in self._sides)
            self._made[variable] = MarginalPair(p, q)
        return self._made[variable]


class MarginalPair:
    """Two compact circuits over the same one variable."""

    def __init__(self, p: Circuit, q: Circuit) -> None:
        self.p, self.q, self.variable = p, q, p.variables[0]
        self.points = np.union1d(p.points.value, q.points.value)

    @cached_property
    def point_masses(self) -> Floats:
        """The masses of p and of q at each of the `points`."""
        masses = np.zeros((2, len(self.points)))
        for row, side in zip(masses, (self.p, self.q), strict=True):
            weights = _leaf_weights(side)[owners(side.points.start)]
            np.add.at(row, np.searchsorted(self.points, side.points.value), weights * side.points.mass)
        return masses

    @cached_property
    def breaks(self) -> Floats:
        """The ends of all intervals, finite and in order. Without any density there are none."""
        sides = self.p.intervals, self.q.intervals
        ranges = [mass_ranges(side.lower, side.upper, side.location, side.scale, VISIBLE_REACH) for side in sides]
        return np.unique(np.hstack(ranges))

    def density_masses(self, edges: Floats) -> Floats:
        """The masses of p and of q below, between and above the finite `edges`, without the point masses."""
        bins = [np.concatenate([[-np.inf], edges, [np.inf]])]
        sides = (_without_points(self.p), _without_points(self.q))
        return np.array([BinnedCircuit(side, bins).masses(np.ones(len(edges) + 1)) for side in sides])

    def distance(self) -> Bounds:
        if has_gaussians(self.p, self.q):
            return run(Partition(self.p, self.q, TOLERANCE))
        p, q = np.hstack([self.point_masses, *([self.density_masses(self.breaks)] if len(self.breaks) else [])])
        return exactly(np.abs(p - q).sum())


def _mixture(circuit: Circuit, leaves: Integers, reach: Floats) -> Circuit:
    variable = circuit.variables[circuit.graph.variable[leaves[0]]]
    nodes = [Node(LEAF, variable=0, leaf=circuit.leaf(leaf)) for leaf in leaves.tolist()]
    root = Node(SUM, range(len(nodes)), (reach[leaves] / reach[leaves].sum()).tolist())
    return compact(assemble([variable], [*nodes, root], len(nodes)))


def _leaf_weights(circuit: Circuit) -> Floats:
    """For each node. A compact circuit over one variable is a leaf, or a sum of leaves."""
    weights = np.ones(circuit.nodes)
    weights[circuit.graph.child] = circuit.graph.weight
    return weights


def _without_points(circuit: Circuit) -> Circuit:
    return replace(circuit, points=circuit.points._replace(mass=np.zeros(len(circuit.points.mass))))
