"""The standard normal distribution, accurate far into its tails, for use inside kernels."""

import math

from pcdist.kernel import inner_kernel

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
ROOT_TWO = math.sqrt(2)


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
def log_normal_mass(lower: float, upper: float) -> float:
    """log P(lower < Z < upper), without the cancellation of a difference of two CDFs."""
    if not lower < upper:
        return -math.inf
    if upper <= 0:
        lower, upper = -upper, -lower
    if lower <= 0:
        return math.log(0.5 * (math.erf(upper / ROOT_TWO) + math.erf(-lower / ROOT_TWO)))
    width, middle = upper - lower, 0.5 * (lower + upper)
    if width * max(middle, 1.0) < 1e-3:
        curvature = (middle * middle - 1) * width * width / 24
        return math.log(width) - 0.5 * middle * middle - LOG_ROOT_TWO_PI + math.log1p(curvature)
    near = log_tail(lower)
    if near == -math.inf:
        return near
    return near + math.log(-math.expm1(log_tail(upper) - near))
