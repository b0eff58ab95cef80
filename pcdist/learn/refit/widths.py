"""Keeps the width that a learner gave to a Gaussian whose rows have none.

A joint that stands still, or a column that copies another, leaves a Gaussian only its learner's least variance.
Counting would take that away again, and the same rows would seem to have changed altogether.
"""

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.multivariate import Normal, normals
from pcdist.circuit.spans import owners
from pcdist.learn.refit.counting import Counts

CONSTANT_SCALE = 1e-7
"""What `gaussian_mixture` gives a constant column, as a share of its value or of 1. No sensor is that still."""
NARROW = 0.01
"""A Gaussian's standard deviation, as a share of its column's."""
FLAT = 0.01
"""The variance of a Gaussian's rows, as a share of its own."""
SCIKIT_LEARN_SCALE = 1e-3
"""The root of its `reg_covar`, which is all that a constant column gets there."""


def narrow_scales(old: Circuit, rows: Floats) -> Floats:
    """For each variable, the scale below which a Gaussian stands for one value.

    A sensor that has stuck since has no spread either, but its Gaussian is wider than this, and so it shrinks.
    """
    scales, intervals = np.zeros(len(old.variables)), old.intervals
    variables = old.graph.variable[owners(intervals.start)]
    for index in np.unique(variables[intervals.scale > 0]):
        if len(values := rows[np.abs(rows[:, index]) < 1e100, index]):
            scales[index] = max(NARROW * values.std(), 2 * CONSTANT_SCALE * max(abs(values.mean()), 1))
    at_floor = variables[np.isclose(intervals.scale, SCIKIT_LEARN_SCALE, rtol=1e-6, atol=0)]
    scales[at_floor] = np.maximum(scales[at_floor], 2 * SCIKIT_LEARN_SCALE)
    return scales


def with_kept_widths(current: Circuit, counts: Counts, old: Circuit, narrow: Floats) -> Counts:
    """Where an old Gaussian is `narrow` and its rows are flat, they count as spread like that Gaussian."""
    variables = old.graph.variable[owners(old.intervals.start)]
    pieces, first = counts.pieces.copy(), len(old.points.mass)
    is_narrow = (old.intervals.scale > 0) & (old.intervals.scale <= narrow[variables])
    chosen = np.flatnonzero(is_narrow & (pieces[first:, 0] > 0))
    flow, sums, squares = pieces[first + chosen].T
    variance = (old.intervals.scale[chosen] / current.intervals.scale[chosen]) ** 2
    is_flat = squares / flow - (sums / flow) ** 2 < FLAT * variance
    pieces[first + chosen, 2] += is_flat * flow * variance
    leaves = zip(normals(old).values(), counts.normals, strict=True)
    return Counts(counts.edges, pieces, [_widened(moments, normal, narrow) for normal, moments in leaves])


def _widened(moments: Floats, old: Normal, narrow: Floats) -> Floats:
    """The same for any direction, in coordinates in which the old Gaussian is standard."""
    if not (flow := moments[0, 0]):
        return moments
    whitening, shift = old.whitening(), moments[0, 1:] / flow
    axes, narrowness, _ = np.linalg.svd(whitening * narrow[old.variables])
    directions = axes[:, narrowness >= 1].T @ whitening
    spread = directions @ (moments[1:, 1:] / flow - np.outer(shift, shift)) @ directions.T
    variances, turns = np.linalg.eigh(spread)
    kept = turns[:, variances < FLAT].T @ directions @ old.covariance
    return moments + flow * np.pad(kept.T @ kept, (1, 0))
