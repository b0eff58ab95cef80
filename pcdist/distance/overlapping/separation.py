"""How much L1 can gain from visible choices, where the components of two Gaussian mixtures lie apart.

Write p − q = Σ dₖ, with one dₖ for each matched pair, so that L1 with visible choices is Σ ∫|dₖ|. Give each pair
a part of space, by a plane between each two. Then L1 ≥ Σ ∫|dₖ| − 2 Σ (∫|dₖ| outside its own part).
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pcdist.circuit.circuit import LEAF, Circuit, Floats
from pcdist.circuit.multivariate import Normal
from pcdist.distance.overlapping.matching import Choice
from pcdist.distance.overlapping.normals import as_normal, is_normal
from pcdist.distance.overlapping.regions import Bundle, ScopeRegion
from pcdist.distance.resolution import tail_error
from pcdist.runtime.pausing import Steps

MOST_PAIRS = 100
MOST_ENTRIES = 3 * 10**7
PLACES = np.array([-np.inf, *np.linspace(0.05, 0.95, 19), np.inf])
"""Where a plane may lie, from one pair's mean to the other's."""


class _Component(NamedTuple):
    normal: Normal
    points: dict[int, dict[float, float]]
    """The masses of each other variable."""


class _Difference(NamedTuple):
    """αa − βb, by the Gaussians of a, b and √(ab), and their masses."""

    masses: Floats
    means: Floats
    covariances: Floats
    values: dict[int, set[float]]

    def beyond(self, direction: Floats, origin: Floats, places: Floats) -> Floats:
        """Bounds on ∫|αa − βb| where (x − origin) · direction > place, by Cauchy and Schwarz."""
        scales = np.sqrt(self.covariances @ direction @ direction)
        return _bound(*(self.masses * ndtr(((self.means - origin) @ direction - places[:, None]) / scales)).T)


def visible_excess(p: Circuit, q: Circuit, root: ScopeRegion, choices: list[Choice]) -> Steps[float]:
    """Infinite unless all components are Gaussians over the same variables, times leaves of points alone."""
    if len(choices) > MOST_PAIRS:
        return math.inf
    sides = [
        [_component(circuit, term) for term in side.terms]
        for circuit, side in zip((p, q), root.sides, strict=True)
    ]
    p_parts, q_parts = ([each for each in side if each] for side in sides)
    if None in sides[0] + sides[1] or len({tuple(each.normal.variables) for each in p_parts + q_parts}) > 1:
        return math.inf
    trust = 1 - 1e-10 - tail_error(p) - tail_error(q)
    differences = [_difference(p_parts[i], q_parts[j], alpha, beta, trust) for i, j, alpha, beta in choices]
    p_left, q_left = (side.weights[0].copy() for side in root.sides)
    for choice in choices:
        p_left[choice.p] -= choice.alpha
        q_left[choice.q] -= choice.beta
    for parts, left in ((p_parts, p_left), (q_parts, q_left)):
        differences += [_difference(parts[at], parts[at], left[at], 0, 0) for at in np.flatnonzero(left > 1e-15)]
    if len(differences) > MOST_PAIRS or len(differences) ** 2 * p_parts[0].normal.covariance.size > MOST_ENTRIES:
        return math.inf
    outside = np.zeros(len(differences))
    for one, other in combinations(range(len(differences)), 2):
        yield
        outside[[one, other]] += _crossing(differences[one], differences[other])
    return 2 * float(np.minimum(outside, [_bound(*each.masses) for each in differences]).sum())


def _component(circuit: Circuit, term: Bundle) -> _Component | None:
    gaussians = tuple(node for node in term if is_normal(circuit, node))
    others = set(term) - set(gaussians)
    if not gaussians or any(circuit.graph.kind[node] != LEAF or circuit.leaf(node).intervals for node in others):
        return None
    points = {int(circuit.graph.variable[node]): dict(circuit.leaf(node).points) for node in others}
    return _Component(as_normal(circuit, gaussians), points)


def _difference(a: _Component, b: _Component, alpha: float, beta: float, trust: float) -> _Difference:
    """`trust` takes rounding off the mass of √(ab), which can only raise a bound."""
    between, common = a.normal.halfway(b.normal)
    for variable, masses in a.points.items():
        common *= sum(math.sqrt(mass * b.points[variable].get(value, 0)) for value, mass in masses.items())
    means = np.array([a.normal.mean, b.normal.mean, between.mean])
    covariances = np.array([a.normal.covariance, b.normal.covariance, between.covariance])
    values = {variable: {*a.points[variable], *b.points[variable]} for variable in a.points}
    return _Difference(
        np.array([alpha, beta, math.sqrt(alpha * beta) * common * max(trust, 0)]), means, covariances, values
    )


def _crossing(one: _Difference, other: _Difference) -> Floats:
    """What each has on the other's side of the best plane between them."""
    if any(values.isdisjoint(other.values[variable]) for variable, values in one.values.items()):
        return np.zeros(2)
    origin, gap = one.means[2], other.means[2] - one.means[2]
    direction = np.linalg.solve(one.covariances[2] + other.covariances[2], gap)
    if not direction @ gap > 1e-100:
        return np.full(2, math.inf)
    places = PLACES * (direction @ gap)
    crossings = np.array([one.beyond(direction, origin, places), other.beyond(-direction, origin, -places)])
    return crossings[:, crossings.sum(axis=0).argmin()]


def _bound(p: Floats, q: Floats, common: Floats) -> Floats:
    """∫|p − q| ≤ √(∫(√p − √q)² × ∫(√p + √q)²)."""
    return np.sqrt(np.maximum(p + q - 2 * common, 0) * (p + q + 2 * common))
