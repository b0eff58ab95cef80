"""The M-step: the likeliest parameters for the counts, and for some rows more that follow the old parameters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.builder import SMALLEST
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, Intervals
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_normal_masses, standardised
from pcdist.circuit.multivariate import LEAST_EIGENVALUE, normals
from pcdist.circuit.sampling import sample_rows
from pcdist.circuit.spans import owners
from pcdist.learn.refit.counting import Counts, add_counts, no_counts

MANY_PARAMETERS = 100
MOST_TAKEN_BACK = 0.25
"""Shrinking pays only from that many parameters on, and may hide no more of a change than this share."""
CLEAR_MOVE = 2.5
"""Chance takes Kolmogorov's statistic this far in one variable of 250, with the old circuit's own noise."""
USUAL_ROWS = 5000
"""Drawn from the old circuit, to see where its rows would fall."""
SEARCH_STEPS = 200
LEAST_LOG_MASS = -12.0
"""Rows that are flat between a truncated Gaussian's ends would drive it away, until they hold none of its mass."""


def maximised(current: Circuit, counts: Counts, old: Circuit, pseudocount: float, *, damped: bool) -> Circuit:
    """`counts` are from `current`, which has the nodes of `old`. `damped` adds to the prior against noise."""
    graph, points, intervals = old.graph, old.points, old.intervals
    edges = np.flatnonzero(graph.kind[owners(graph.start)] == SUM)
    owner = np.concatenate([owners(graph.start)[edges], owners(points.start), owners(intervals.start)])
    shares = np.concatenate([graph.weight[edges], points.mass, intervals.mass])
    rows = np.append(counts.edges[edges], counts.pieces[:, 0])
    prior = np.full(len(rows), pseudocount)
    if damped:
        prior = np.maximum(prior, _against_noise(rows, shares, owner))
    if (prior > pseudocount).any():
        moved = _have_moved(old, counts.pieces[:, 0], graph.variable[owner[len(edges) :]])
        # A tree that splits on a variable has its change in the sums.
        prior[np.append(np.full(len(edges), moved.any()), moved)] = pseudocount
    weight = np.ones(old.edges)
    weight[edges], mass = np.split(_shares(rows + prior * shares, owner), [len(edges)])
    first = len(points.mass)
    location, scale = _gaussians(current.intervals, counts.pieces[first:], intervals, pseudocount * intervals.mass)
    covariances = {}
    for (node, normal), moments in zip(normals(current).items(), counts.normals, strict=True):
        before = normals(old)[node]
        distances = np.append(1.0, before.mean - normal.mean)
        moments = moments + pseudocount * (np.outer(distances, distances) + np.pad(before.covariance, (1, 0)))
        shift = moments[0, 1:] / moments[0, 0]
        covariances[node] = _positive_definite(moments[1:, 1:] / moments[0, 0] - np.outer(shift, shift))
        pieces = intervals.start[sorted(old.children(node), key=graph.variable.__getitem__)]
        location[pieces], scale[pieces] = normal.mean + shift, np.sqrt(np.diag(covariances[node]))
    return replace(
        old,
        graph=graph._replace(weight=weight),
        points=points._replace(mass=mass[:first]),
        intervals=intervals._replace(mass=mass[first:], location=location, scale=scale),
        covariances=covariances,
    )


def _against_noise(rows: Floats, shares: Floats, owner: Integers) -> Floats:
    """A prior that takes back the part of each node's change that chance explains: degrees of freedom over χ².

    This is James and Stein's estimate. It pays where there are many parameters, and leaves a clear change alone.
    """
    totals, freedom = np.bincount(owner, rows), np.maximum(np.bincount(owner) - 1, 0)
    if freedom[totals > 0].sum() < MANY_PARAMETERS:
        return np.zeros(len(rows))
    expected = totals[owner] * shares
    chi_square = np.bincount(owner, (rows - expected) ** 2 / np.maximum(expected, 1e-100))
    taken_back = np.minimum(freedom / np.maximum(chi_square, 1e-100), MOST_TAKEN_BACK)
    return (totals * taken_back / (1 - taken_back))[owner]


def _have_moved(old: Circuit, rows: Floats, variable: Integers) -> NDArray[np.bool_]:
    """For each piece, whether its variable has clearly moved over all leaves, by Kolmogorov's statistic.

    One node has too few rows to tell such a change from noise, so each would take back a part of it.
    """
    usual, count = no_counts(old), len(old.variables)
    add_counts(old, sample_rows(old, USUAL_ROWS, np.random.default_rng(0)), usual)
    totals = np.bincount(variable, rows, count)
    surplus, furthest = rows - totals[variable] * _shares(usual.pieces[:, 0], variable), np.zeros(count)
    # A variable's surplus adds up to 0, so the running sum begins anew with each.
    order = np.lexsort((np.append(old.points.value, old.intervals.lower), variable))
    np.maximum.at(furthest, variable[order], abs(surplus[order].cumsum()))
    return (furthest > CLEAR_MOVE * np.sqrt(totals + totals**2 / USUAL_ROWS))[variable]


def _shares(counts: Floats, owner: Integers) -> Floats:
    counts = np.maximum(counts, SMALLEST)
    return np.maximum(counts / np.bincount(owner, counts)[owner], SMALLEST)


def _positive_definite(covariance: Floats) -> Floats:
    """Columns that follow from each other would otherwise leave that to rounding."""
    covariance, variances = (covariance + covariance.T) / 2, np.diag(covariance)
    least = np.linalg.eigvalsh(covariance / np.sqrt(variances) / np.sqrt(variances)[:, None])[0]
    return covariance + np.diag(variances) * max(100 * LEAST_EIGENVALUE - least, 0)


def _gaussians(current: Intervals, counts: Floats, old: Intervals, prior: Floats) -> tuple[Floats, Floats]:
    """The location and scale of every interval. The work is in standard deviations of the current Gaussian."""
    locations, scales = old.location.copy(), old.scale.copy()
    bent = np.flatnonzero((old.scale > 0) & (counts[:, 0] > 0))
    location, scale, prior = current.location[bent], current.scale[bent], prior[bent]
    (flow, first, second), (old_mean, old_variance) = counts[bent].T, _moments(old, bent)
    old_mean, old_variance = (old_mean - location) / scale, old_variance * (old.scale[bent] / scale) ** 2
    mean = (first + prior * old_mean) / (flow + prior)
    square = (second + prior * (old_mean**2 + old_variance)) / (flow + prior)
    deviation = np.sqrt(np.maximum(square - mean**2, 1e-15 * square + 1e-30))
    lower, upper = ((end[bent] - location) / scale for end in (old.lower, old.upper))
    if (cut := np.isfinite(lower) | np.isfinite(upper)).any():
        mean[cut], deviation[cut] = _truncated_fit(lower[cut], upper[cut], mean[cut], deviation[cut])
    locations[bent], scales[bent] = location + scale * mean, scale * deviation
    return locations, scales


def _moments(intervals: Intervals, chosen: Integers) -> tuple[Floats, Floats]:
    """The mean of truncated Gaussians, and their variance as a share of the square of their scale."""
    lower, upper = intervals.lower[chosen], intervals.upper[chosen]
    location, scale = intervals.location[chosen], intervals.scale[chosen]
    ends = standardised(np.array([lower, upper]) - location, scale)
    heights = np.exp(-(ends**2) / 2 - LOG_ROOT_TWO_PI - log_normal_masses(lower, upper, location, scale))
    mean = heights[0] - heights[1]
    return location + scale * mean, np.maximum(1 + ends[0] * heights[0] - ends[1] * heights[1] - mean**2, 0)


def _truncated_fit(lower: Floats, upper: Floats, mean: Floats, deviation: Floats) -> tuple[Floats, Floats]:
    """For rows with this mean and deviation. There is no closed form, so search from the standard normal.

    The likelihood is concave in the slope and curvature of the log density, so steps along them find its peak.
    """

    def shape(at: Floats) -> tuple[Floats, Floats]:
        return mean + deviation * at[0] / at[1], deviation / np.sqrt(at[1])

    def likelihood(at: Floats) -> Floats:
        location, scale = shape(at)
        log_mass = log_normal_masses(lower, upper, location, scale)
        value = -(at[1] + at[0] ** 2 / at[1]) / 2 - np.log(scale) - log_mass
        return np.where(log_mass >= least, value, -np.inf)

    least = np.minimum(log_normal_masses(lower, upper, 0 * mean, 1 + 0 * mean) - 1e-9, LEAST_LOG_MASS)
    best, steps = np.array([-mean * deviation, deviation**2]), np.full((2, len(mean)), 0.5)
    peak = likelihood(best)
    for turn in range(SEARCH_STEPS):
        axis, trial = turn % 2, best.copy()
        trial[axis] = trial[axis] * np.exp(steps[axis]) if axis else trial[axis] + steps[axis]
        better = (value := likelihood(trial)) > peak
        best, peak = np.where(better, trial, best), np.where(better, value, peak)
        steps[axis] = np.clip(steps[axis] * np.where(better, 2, -0.5), -8, 8)
    return shape(best)
