"""The shares of each table's rows in the bins of one or two columns."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.logs.causes.cause import Axis, CausePlot

BINS, MAP_BINS = 32, 10
_MOST_LABELS = 12


class Binned(NamedTuple):
    axis: Axis
    bin: Integers
    """Of each row, or -1 where it has no value."""

    @property
    def size(self) -> int:
        return len(self.axis.labels or ()) or len(self.axis.edges or ()) - 1


def binned(
    variable: Variable, values: Floats, in_q: NDArray[np.bool_], bins: int = BINS, beyond: float = 0.005
) -> Binned:
    """A bin for each value if there are few, or else equal bins, with the share `beyond` outside each end."""
    distinct = np.unique(values[np.isfinite(values)])
    if variable.labels or len(distinct) <= min(bins, _MOST_LABELS):
        return _by_value(variable, values, in_q)
    present = np.isfinite(values)
    # Each table's own range is shown, however few rows it has.
    sides = (values[present & side] for side in (in_q, ~in_q))
    ends = [np.quantile(side / 2, [beyond, 1 - beyond]) * 2 for side in sides if len(side)]
    least, most = (np.min(ends), np.max(ends)) if np.min(ends) < np.max(ends) else distinct[[0, -1]]
    edges = np.linspace(least / 2, most / 2, bins + 1) * 2
    bin_of_row = np.where(present, np.searchsorted(edges[1:-1], values, side="right"), -1)
    return Binned(Axis(title=variable.name, edges=edges.tolist()), bin_of_row)


def _by_value(variable: Variable, values: Floats, in_q: NDArray[np.bool_]) -> Binned:
    """The values whose shares differ most have a bin each, and the others share one."""
    present = np.isfinite(values)
    distinct, position = np.unique(values[present], return_inverse=True)
    p, q = (np.bincount(position, side[present], len(distinct)) / side.sum() for side in (~in_q, in_q))
    shown = np.sort(np.argsort(-abs(p - q), kind="stable")[:_MOST_LABELS])
    bin_of_value = np.full(len(distinct), len(shown))
    bin_of_value[shown] = np.arange(len(shown))
    bin_of_row = np.full(len(values), -1)
    bin_of_row[present] = bin_of_value[position]
    labels = [spelt(variable, value) for value in distinct[shown]]
    if len(shown) < len(distinct):
        labels.append("(others)")
    return Binned(Axis(title=variable.name, labels=labels or ["(none)"]), bin_of_row)


def plot(in_q: NDArray[np.bool_], *axes: Binned) -> CausePlot:
    cells, count = cell_numbers(*axes), math.prod(binned.size for binned in axes)
    sides = (cells[side & (cells >= 0)] for side in (~in_q, in_q))
    p, q = (np.bincount(side, minlength=count) / max(len(side), 1) for side in sides)
    return CausePlot(axes=[binned.axis for binned in axes], p=p.round(7).tolist(), q=q.round(7).tolist())


def cell_numbers(*axes: Binned) -> Integers:
    """Of each row, with the last axis running fastest, or -1 where it lacks a value."""
    cells = np.zeros(len(axes[0].bin), int)
    for each in axes:
        cells = np.where((cells < 0) | (each.bin < 0), -1, cells * each.size + each.bin)
    return cells


def spelt(variable: Variable, value: float) -> str:
    return f"{value:.10g}" if variable.kind == "continuous" else str(variable.decode(value))
