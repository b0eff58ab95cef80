"""Integrals of the densities of intervals over stretches inside them. Each function takes many at once."""

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_extents, standardised
from pcdist.circuit.pairing.joint import Pieces
from pcdist.circuit.pairing.states import Indices

NODES, WEIGHTS = np.polynomial.legendre.leggauss(64)
DROP = 45.0
"""Quadrature ends where the log density has fallen by this much."""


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
    peak, shift, deviation = _moments(pieces, under[bent], lower[bent], upper[bent])
    with np.errstate(over="ignore"):
        squares = ((peak - location + shift) / scale) ** 2 + (deviation / scale) ** 2
    means[bent] -= np.log(scale) + LOG_ROOT_TWO_PI + squares / 2
    return means


def _moments(pieces: Pieces, index: Indices, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """Where the density peaks, how far the mean is from there, and the standard deviation.

    By quadrature, since the closed forms cancel on short stretches and in tails.
    """
    bent = pieces.scale[index] > 0
    location, scale = pieces.location[index], np.where(bent, pieces.scale[index], np.inf)
    peak = np.clip(location, lower, upper)
    tail = standardised(peak - location, scale)
    reach = scale * (2 * DROP / (np.sqrt(tail**2 + 2 * DROP) + np.abs(tail)))
    begin, end = np.maximum(lower - peak, -reach), np.minimum(upper - peak, reach)
    middle, half = begin / 2 + end / 2, end / 2 - begin / 2
    total, first, second = np.zeros((3, len(index)))
    for node, weight in zip(NODES, WEIGHTS, strict=True):
        step = (middle + half * node) / scale
        mass = weight * np.exp(-step * (tail + step / 2))
        total, first, second = total + mass, first + mass * node, second + mass * node**2
    return peak, middle + half * first / total, half * np.sqrt(second / total - (first / total) ** 2)
