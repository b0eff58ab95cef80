"""Finds where in a run a column went astray: a stretch, a step, a burst or a gap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.logs.history.calibration import typical

_EDGE = 0.01
"""A stretch that comes this close to an end of its run, as a share of the run, reaches it."""
_SURROUNDINGS = 4
"""A burst is set against this many times its length on each side."""


class Stretch(NamedTuple):
    first: int
    last: int
    shift: float
    """How far its values are from what was expected."""

    def lasts_to_the_end(self, rows: int) -> bool:
        return rows - 1 - self.last <= _EDGE * min(rows, 10 * (self.last - self.first))


def straying(values: Floats, expected: Floats, width: int) -> Stretch:
    """Where values are furthest from those expected, for about `width` rows or more, beyond their usual offset."""
    residuals = values - expected
    first, last, _ = _around_peak(np.nan_to_num(residuals - typical(residuals)), width)
    parts = residuals[first : last + 1], np.delete(residuals, slice(first, last + 1))
    inside, outside = (float(np.nansum(part)) / max(np.isfinite(part).sum(), 1) for part in parts)
    # Where a step comes early, it is the short part before it that differs from the rest of the run.
    if first <= _EDGE * len(values) and last + 1 < len(values) and abs(inside) < abs(outside) / 2:
        return Stretch(last + 1, len(values) - 1, outside - inside)
    return Stretch(first, last, inside - outside)


def burst(values: Floats, width: int) -> Stretch:
    """Where about `width` rows stand out most from those on both sides."""
    filled = np.where(np.isnan(values), typical(values), values)
    means = filled[: len(filled) // width * width].reshape(-1, width).mean(axis=1)
    medians = np.median([means[:-2], means[1:-1], means[2:]], axis=0)
    peak = (1 + int(abs(means[1:-1] - medians).argmax())) * width
    first = max(peak - _SURROUNDINGS * width, 0)
    near = filled[first : peak + (1 + _SURROUNDINGS) * width]
    found = _around_peak(near - np.median(near), width)
    return found._replace(first=first + found.first, last=first + found.last)


def longest(holds: NDArray[np.bool_]) -> Stretch:
    """The most consecutive rows in which something holds. There is at least one."""
    starts, ends = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).T
    at = (ends - starts).argmax()
    return Stretch(int(starts[at]), int(ends[at]) - 1, np.nan)


def _around_peak(residuals: Floats, width: int) -> Stretch:
    """The rows around the furthest mean of `width` that add up to most, once half of their shift is taken off."""
    sums, width = np.append(0, residuals.cumsum()), min(width, len(residuals))
    means = (sums[width:] - sums[:-width]) / width
    start = int(abs(means).argmax())
    shift, first, end = float(means[start]), start, start + width
    for _ in range(3):
        gains = np.sign(shift) * (sums - shift / 2 * np.arange(len(sums)))
        start = first + int(gains[first:end].argmin())
        end = start + 1 + int(gains[start + 1 :].argmax())
        first = int(gains[:end].argmin())
        shift = float(sums[end] - sums[first]) / (end - first)
    return Stretch(first, end - 1, shift)
