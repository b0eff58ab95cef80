"""The Nyga distribution: a histogram whose cuts are chosen greedily, by likelihood."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.learn.options import HistogramOptions
from pcdist.runtime.kernel import inner_kernel

BALANCED_DEPTH = 48
"""From this depth on, a cut leaves a quarter of the rows on each side, so that no data takes quadratic time."""
TIE = 1e-10
"""Gains per row that are closer than this are equal, so that rounding, and hence units, decide nothing."""

DEFAULT_QUANTILE_ROWS = 10
DEFAULT_IMPROVEMENT = 0.01


class HistogramPieces(NamedTuple):
    """One column's distribution in every leaf of a tree, sorted by leaf and value. A point has no width."""

    leaf: Integers
    lower: Floats
    upper: Floats
    rows: Integers


class EqualValues(NamedTuple):
    """Run i is the rows `start[i]:start[i + 1]`, which share a value. It reaches halfway to its neighbours."""

    start: Integers
    lower: Floats
    upper: Floats


def fit_pieces(variable: Variable, column: Floats, bounds: Integers, options: HistogramOptions) -> HistogramPieces:
    """Fit each leaf `column[bounds[i]:bounds[i + 1]]`, from its least to its greatest value. Sorts in place."""
    for begin, end in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        column[begin:end].sort()
    begins_run = np.append(True, column[1:] != column[:-1])
    begins_run[bounds[:-1]] = True
    start = np.append(np.flatnonzero(begins_run), len(column))
    values = column[start[:-1]] + 0.0
    leaf_runs = np.searchsorted(start, bounds)
    if variable.kind == "continuous":
        runs = _widened(start, values, leaf_runs)
        cuts = _quantile_cuts(runs, leaf_runs, options)
    else:
        runs, cuts = EqualValues(start, values, values), np.arange(len(start))
    leaf = np.searchsorted(leaf_runs, cuts[:-1], side="right") - 1
    return HistogramPieces(leaf, runs.lower[cuts[:-1]], runs.upper[cuts[1:] - 1], np.diff(start[cuts]))


def _widened(start: Integers, values: Floats, leaf_runs: Integers) -> EqualValues:
    middle = values[:-1] / 2 + values[1:] / 2
    # Between adjacent floats, the middle may round down onto the value that must stay below it.
    middle = np.where(middle > values[:-1], middle, values[1:])
    lower, upper = np.append(0.0, middle), np.append(middle, 0.0)
    first, last = leaf_runs[:-1], leaf_runs[1:] - 1
    lower[first], upper[last] = values[first], values[last]
    return EqualValues(start, lower, upper)


def _quantile_cuts(runs: EqualValues, leaf_runs: Integers, options: HistogramOptions) -> Integers:
    """The runs at which quantiles begin, and the end."""
    improvement = options.min_likelihood_improvement
    if improvement is None and options.min_samples_per_quantile is not None:
        improvement = DEFAULT_IMPROVEMENT
    leaf_rows = np.diff(runs.start[leaf_runs])
    least_gain = np.log1p(leaf_rows) if improvement is None else np.full(len(leaf_rows), math.log1p(improvement))
    depth = np.full(len(runs.start), -1, np.int64)
    depth[leaf_runs] = 0
    _cut_leaves(runs, leaf_runs, options.min_samples_per_quantile or DEFAULT_QUANTILE_ROWS, least_gain, depth)
    return np.flatnonzero(depth >= 0)


@inner_kernel
def _cut_leaves(
    runs: EqualValues, leaf_runs: Integers, least_rows: int, least_gain: Floats, depth: NDArray[np.int64]
) -> None:
    """Cut the leftmost open quantile until no cut gains enough. `depth` is -1 where no quantile begins."""
    for leaf in range(len(least_gain)):
        begin, end = leaf_runs[leaf], leaf_runs[leaf + 1]
        while begin < leaf_runs[leaf + 1]:
            fewest = least_rows
            if depth[begin] >= BALANCED_DEPTH:
                fewest = max(fewest, (runs.start[end] - runs.start[begin]) // 4)
            cut = _best_cut(runs, begin, end, fewest, least_gain[leaf])
            if cut >= 0:
                depth[begin] += 1
                depth[cut] = depth[begin]
                end = cut
            else:
                begin, end = end, end + 1
                while end < len(depth) and depth[end] < 0:
                    end += 1


@inner_kernel
def _best_cut(runs: EqualValues, begin: int, end: int, fewest: int, least_gain: float) -> int:
    """The cut that maximises Σ over both sides of rows × log(share of rows / share of width), or -1."""
    rows = runs.start[end] - runs.start[begin]
    width = runs.upper[end - 1] - runs.lower[begin]
    best, to_beat = -1, least_gain + TIE * rows
    for cut in range(begin + 1, end):
        left = runs.start[cut] - runs.start[begin]
        right = rows - left
        left_share = (runs.lower[cut] - runs.lower[begin]) / width
        right_share = (runs.upper[end - 1] - runs.lower[cut]) / width
        if min(left, right) < fewest or min(left_share, right_share) <= 0:
            continue
        # Pearson's χ² bounds the gain from above and needs no logarithm.
        surplus = left - rows * left_share
        if surplus * surplus * 1.001 < to_beat * rows * left_share * right_share:
            continue
        gain = left * math.log(left / rows / left_share) + right * math.log(right / rows / right_share)
        if gain > to_beat:
            best, to_beat = cut, gain + TIE * rows
    return best
