"""The weight of a box under a multivariate Gaussian leaf."""

import math

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.multivariate import Normal
from pcdist.errors import Unsupported
from pcdist.queries.value_sets import EVERYTHING, Box, pinned_value


def log_joint_weight(circuit: Circuit, normal: Normal, box: Box) -> float | None:
    """The log of the density at a point, or of the mass. None where the product of the marginals will do."""
    normal = normal.marginal(np.array([box.get(index, EVERYTHING) != EVERYTHING for index in normal.variables]))
    sides = [box[index] for index in normal.variables]
    if len(sides) < 2:
        return None
    if None not in (point := list(map(pinned_value, sides))):
        return float(normal.log_density(np.array(point)))
    edges = [np.array(side).reshape(-1, 2)[:, 0] for side in sides]
    if any((each[::2] == each[1::2]).all() for each in edges):
        return None
    if len(sides) > 2:
        names = ", ".join(repr(circuit.variables[index].name) for index in normal.variables)
        raise Unsupported(
            f"The event gives ranges for {names}, but under a multivariate Gaussian leaf a probability has a "
            "closed form only for two of its variables. Count the share of samples instead."
        )
    mass = grid_masses(normal, *edges)[::2, ::2].sum()
    return math.log(mass) if mass else -math.inf


def grid_masses(pair: Normal, row_edges: Floats, column_edges: Floats) -> Floats:
    """The mass between each two edges of the first variable and each two of the second, by Owen's T function."""
    from scipy.special import ndtr, owens_t  # Only multivariate leaves pay for this import.

    scales = np.sqrt(np.diag(pair.covariance))
    correlation = pair.covariance[0, 1] / scales[0] / scales[1]
    with np.errstate(over="ignore"):
        ends = (row_edges[:, None] - pair.mean[0]) / scales[0], (column_edges - pair.mean[1]) / scales[1]
    # The formula divides by each end, and has no jump where one is 0.
    x, y = (np.where(np.abs(z) < 1e-100, 1e-100, np.clip(z, -40, 40)) for z in ends)
    spread = math.sqrt((1 - correlation) * (1 + correlation))
    wedges = owens_t(x, (y - correlation * x) / (x * spread)) + owens_t(y, (x - correlation * y) / (y * spread))
    below = (ndtr(x) + ndtr(y) - (x * y < 0)) / 2 - wedges
    return np.maximum(np.diff(np.diff(below, axis=0), axis=1), 0)
