"""The normal distribution, accurate on short stretches and far into its tails."""

import math

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.runtime.kernel import inner_kernel

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
ROOT_TWO = math.sqrt(2)
FARTHEST_Z = 1e140
"""Standard deviations. Further out, a square would overflow."""


@inner_kernel
def log_tail(z: float) -> float:
    """log P(Z > z). Where erfc would underflow, the asymptotic series is good to the last digit."""
    if z < 30:
        return math.log(0.5 * math.erfc(z / ROOT_TWO))
    term = series = 1.0
    for order in range(1, 9):
        term *= -(2 * order - 1) / (z * z)
        series += term
    return -0.5 * z * z - math.log(z) - LOG_ROOT_TWO_PI + math.log(series)


@inner_kernel
def log_normal_mass(lower: float, upper: float, location: float, scale: float) -> float:
    """log P(lower < X < upper), without the cancellation of a difference of two CDFs.

    The width is taken before standardising, which can round two close ends to one number.
    """
    if not lower < upper:
        return -math.inf
    near, far, width = (lower - location) / scale, (upper - location) / scale, (upper - lower) / scale
    if far <= 0:
        near, far = -far, -near
    middle = near + width / 2
    if width < 0.5 and width * middle < 0.5:
        log_width = math.log(width) if width > 1e-300 else math.log(upper - lower) - math.log(scale)
        return log_width - 0.5 * middle * middle - LOG_ROOT_TWO_PI + math.log(_mean_height(middle, width / 2))
    if near <= 0:
        return math.log(0.5 * (math.erf(far / ROOT_TWO) + math.erf(-near / ROOT_TWO)))
    beyond = log_tail(near)
    if beyond == -math.inf:
        return beyond
    # The log of the tail falls at least as fast as that of the density.
    return beyond + math.log(-math.expm1(min(log_tail(far) - beyond, -width * middle)))


@inner_kernel
def _mean_height(middle: float, half: float) -> float:
    """The mean density on middle ± half, over that at the middle: Σ Heₖ(middle) halfᵏ / (k + 1)! for even k."""
    total, even, odd = 1.0, 1.0, 0.0
    for order in range(2, 16, 2):
        odd = (middle * half * even - half * half * odd) / (order - 1)
        even = (middle * half * odd - half * half * even) / order
        total += even / (order + 1)
    return total


def log_normal_masses(lower: Floats, upper: Floats, location: Floats, scale: Floats) -> Floats:
    masses = np.empty(len(lower))
    if len(masses):
        _fill_masses(np.array([lower, upper, location, scale], np.float64), masses)
    return masses


@inner_kernel
def _fill_masses(rows: Floats, masses: Floats) -> None:
    for at in range(len(masses)):
        masses[at] = log_normal_mass(rows[0, at], rows[1, at], rows[2, at], rows[3, at])


def log_extents(location: Floats, scale: Floats, lower: Floats, upper: Floats) -> Floats:
    """The log of a stretch's length or, where there is a scale, of its probability under that Gaussian."""
    extents, bent = np.empty(len(scale)), scale > 0
    extents[~bent] = np.log(upper[~bent] - lower[~bent])
    extents[bent] = log_normal_masses(lower[bent], upper[bent], location[bent], scale[bent])
    return extents


def standardised(distances: Floats, scale: Floats) -> Floats:
    """In standard deviations, and no further than can be squared."""
    with np.errstate(over="ignore"):
        return np.clip(distances / scale, -FARTHEST_Z, FARTHEST_Z)
