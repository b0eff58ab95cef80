"""The densities of a circuit's intervals, as arrays."""

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers, derived
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_extents


@derived
def log_heights(circuit: Circuit) -> Floats:
    """For each interval, h such that its log density is h if it is flat, and h − z²/2 if it is Gaussian."""
    intervals = circuit.intervals
    everything = np.arange(len(intervals.mass))
    return np.log(intervals.mass) - _log_areas(circuit, everything, intervals.lower, intervals.upper)


def log_densities(circuit: Circuit, pieces: Integers, values: Floats) -> Floats:
    """Of each of the intervals `pieces`, at a value inside it."""
    location, scale = circuit.intervals.location[pieces], circuit.intervals.scale[pieces]
    with np.errstate(over="ignore"):
        z = np.divide(values - location, scale, out=np.zeros(len(pieces)), where=scale > 0)
        return log_heights(circuit)[pieces] - 0.5 * z * z


def log_masses(circuit: Circuit, pieces: Integers, lower: Floats, upper: Floats) -> Floats:
    """Of each of the intervals `pieces`, between two different values inside it."""
    return log_heights(circuit)[pieces] + _log_areas(circuit, pieces, lower, upper)


def _log_areas(circuit: Circuit, pieces: Integers, lower: Floats, upper: Floats) -> Floats:
    """The log of the integral of 1, or of exp(−z²/2)."""
    location, scale = circuit.intervals.location[pieces], circuit.intervals.scale[pieces]
    areas, bent = log_extents(location, scale, lower, upper), scale > 0
    areas[bent] += np.log(scale[bent]) + LOG_ROOT_TWO_PI
    return areas
