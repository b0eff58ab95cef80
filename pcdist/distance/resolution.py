"""How far L1 can be off where floats are too coarse for a circuit. For nearly all circuits, these bounds are 0."""

import sys

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers, derived
from pcdist.circuit.gaussian import standardised
from pcdist.circuit.multivariate import normals
from pcdist.circuit.spans import owners
from pcdist.distance.bounds import ROUNDING
from pcdist.distance.box_space import mass_ranges

COARSE = 1e-10
"""A piece is coarse if one float stands for more than this share of it."""


@derived
def tail_error(circuit: Circuit) -> float:
    """A Gaussian cut off z deviations out has logs of size z², and their rounding is its relative error.

    One over several variables loses digits where its covariance is nearly singular.
    """
    pieces = np.flatnonzero(circuit.intervals.scale)
    lower, upper, _, location, scale, _ = circuit.intervals[1:]
    distances = (np.clip(location, lower, upper) - location)[pieces]
    errors = 8 * sys.float_info.epsilon * standardised(distances, scale[pieces]) ** 2
    far = errors > ROUNDING
    error = _expected(circuit, pieces[far], np.minimum(errors[far], 2.0)) + _correlation_error(circuit)
    return error if error > ROUNDING / 10 else 0.0


def _correlation_error(circuit: Circuit) -> float:
    """Factorising a covariance moves each correlation by rounding, and the inverse says how much that matters."""
    worst: dict[tuple[int, ...], float] = {}
    for normal in normals(circuit).values():
        inverse_trace = np.square(normal.whitening() * np.sqrt(np.diag(normal.covariance))).sum()
        scope = tuple(normal.variables)
        worst[scope] = max(worst.get(scope, 0.0), sys.float_info.epsilon * len(scope) * float(inverse_trace))
    return min(sum(worst.values()), 2.0)


def sampling_error(p: Circuit, q: Circuit) -> float:
    """A draw is a float, so it can fall on an end or a point mass, which a real number never does.

    Such a draw moves an estimator's value by at most 2.
    """
    return 2 * (_misleading_share(p, q) + _misleading_share(q, p)) + tail_error(p) + tail_error(q)


def _misleading_share(own: Circuit, other: Circuit) -> float:
    """Each landmark inside a coarse piece spoils a few of its floats, and so does a Gaussian's own bend."""
    pieces, float_shares = _coarse_pieces(own)
    if not len(pieces):
        return 0.0
    lower, upper = own.intervals.lower[pieces], own.intervals.upper[pieces]
    spoilt = 1.0 * ((own.intervals.scale[pieces] > 0) | (np.nextafter(lower, upper) == upper))
    variables = own.graph.variable[owners(own.intervals.start)[pieces]]
    for variable in np.unique(variables):
        marks, chosen = np.union1d(_landmarks(own, variable), _landmarks(other, variable)), variables == variable
        spoilt[chosen] += np.searchsorted(marks, upper[chosen]) - np.searchsorted(marks, lower[chosen], "right")
    return _expected(own, pieces, np.minimum(4 * spoilt * float_shares, 1.0))


@derived
def _coarse_pieces(circuit: Circuit) -> tuple[Integers, Floats]:
    """Those intervals, and the share of each that one float stands for."""
    lower, upper, _, location, scale, _ = circuit.intervals[1:]
    begin, end = mass_ranges(lower, upper, location, scale, reach=1.0)
    spacing = np.spacing(np.maximum(np.abs(begin), np.abs(end)))
    shares = spacing / np.maximum(end - begin, spacing)
    pieces = np.flatnonzero(shares > COARSE)
    return pieces, shares[pieces]


def _landmarks(circuit: Circuit, variable: int) -> Floats:
    points, intervals = circuit.points, circuit.intervals
    on_points, on_intervals = (
        circuit.graph.variable[owners(each.start)] == variable for each in (points, intervals)
    )
    peaks = intervals.location[on_intervals & (intervals.scale > 0)]
    return np.concatenate(
        [points.value[on_points], intervals.lower[on_intervals], intervals.upper[on_intervals], peaks]
    )


def _expected(circuit: Circuit, pieces: Integers, values: Floats) -> float:
    """The sum of the intervals' values, each times the chance that a draw comes from it."""
    if not values.any():
        return 0.0
    owner = owners(circuit.intervals.start)[pieces]
    totals = np.bincount(owner, circuit.intervals.mass[pieces] * values, circuit.nodes).tolist()
    graph = circuit.graph
    for node, child, weight in zip(
        owners(graph.start).tolist(), graph.child.tolist(), graph.weight.tolist(), strict=True
    ):
        totals[node] += weight * totals[child]
    return totals[-1]
