"""Integrals of the densities of intervals over stretches inside them. Each function takes many at once."""

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_normal_mass
from pcdist.circuit.pairing.joint import Pieces
from pcdist.circuit.pairing.states import Indices

NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
normal_log_masses = np.vectorize(log_normal_mass, otypes=[np.float64])


def log_extents(location: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
    """The log of a stretch's length or, where there is a scale, of its probability under that Gaussian."""
    extent, bent = np.log(upper - lower), scale > 0
    if bent.any():
        location, scale = location[bent], scale[bent]
        extent[bent] = normal_log_masses((lower[bent] - location) / scale, (upper[bent] - location) / scale)
    return extent


def log_heights(pieces: Pieces, index: Indices) -> Floats:
    """The log of a flat interval's density, or of the factor before a Gaussian's."""
    extents = log_extents(pieces.location[index], pieces.scale[index], pieces.lower[index], pieces.upper[index])
    return np.log(pieces.mass[index]) - extents


def log_masses(pieces: Pieces, index: Indices, lower: Floats, upper: Floats) -> Floats:
    return log_heights(pieces, index) + log_extents(pieces.location[index], pieces.scale[index], lower, upper)


def mean_log_densities(pieces: Pieces, index: Indices, under: Indices, lower: Floats, upper: Floats) -> Floats:
    """The mean of the log density of the intervals `index`, for points drawn from `under` on the stretches."""
    means, bent = log_heights(pieces, index), pieces.scale[index] > 0
    location, scale = pieces.location[index][bent], pieces.scale[index][bent]
    mean, deviation = _moments(pieces, under[bent], lower[bent], upper[bent])
    means[bent] -= (
        np.log(scale) + LOG_ROOT_TWO_PI + (((mean - location) / scale) ** 2 + (deviation / scale) ** 2) / 2
    )
    return means


def _moments(pieces: Pieces, index: Indices, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Mean and standard deviation. On a short stretch the closed form cancels, and quadrature is exact."""
    location, scale = pieces.location[index], np.where(pieces.scale[index] > 0, pieces.scale[index], np.inf)
    with np.errstate(all="ignore"):
        left, right = (lower - location) / scale, (upper - location) / scale
        log_mass = normal_log_masses(left, right) + LOG_ROOT_TWO_PI
        heights = [np.exp(-(end**2) / 2 - log_mass) for end in (left, right)]
        shift = heights[0] - heights[1]
        variance = 1 + np.nan_to_num(left * heights[0]) - np.nan_to_num(right * heights[1]) - shift**2
        mean, deviation = location + scale * shift, scale * np.sqrt(np.maximum(variance, 0))
        short = (right - left) * np.maximum(np.maximum(-left, right), 1) < 2
    half, middle = (right[short] - left[short]) / 2, (right[short] + left[short]) / 2
    weights = WEIGHTS[:, None] * np.exp(-half * NODES[:, None] * (middle + half * NODES[:, None] / 2))
    first, second = (NODES**power @ weights / weights.sum(axis=0) for power in (1, 2))
    reach = (upper[short] - lower[short]) / 2
    mean[short], deviation[short] = lower[short] + reach * (1 + first), reach * np.sqrt(second - first**2)
    return mean, deviation
