"""The shares of each table's rows in the bins of one or two columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.findings import Axis, CausePlot
from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable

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
    present = np.isfinite(values)
    distinct, position = np.unique(values[present], return_inverse=True)
    found = np.full(len(values), -1)
    if not variable.labels and len(distinct) > min(bins, _MOST_LABELS):
        # Each table's own range is shown, however few rows it has.
        ends = [
            np.quantile(values[own] / 2, [beyond, 1 - beyond]) * 2
            for side in (in_q, ~in_q)
            if (own := present & side).any()
        ]
        least, most = (np.min(ends), np.max(ends)) if np.min(ends) < np.max(ends) else distinct[[0, -1]]
        edges = np.linspace(least / 2, most / 2, bins + 1) * 2
        found[present] = np.searchsorted(edges[1:-1], values[present], side="right")
        return Binned(Axis(title=variable.name, edges=edges.tolist()), found)
    p, q = (np.bincount(position, side[present], len(distinct)) / side.sum() for side in (~in_q, in_q))
    shown = np.sort(np.argsort(-abs(p - q), kind="stable")[:_MOST_LABELS])
    place = np.full(len(distinct), len(shown))
    place[shown] = np.arange(len(shown))
    found[present] = place[position]
    labels = [spelt(variable, value) for value in distinct[shown]] + ["(others)"] * (len(shown) < len(distinct))
    return Binned(Axis(title=variable.name, labels=labels or ["(none)"]), found)


def plot(in_q: NDArray[np.bool_], *axes: Binned) -> CausePlot:
    cells = cell_numbers(*axes)
    count = int(np.prod([each.size for each in axes]))
    p, q = (
        np.bincount(cells[own := side & (cells >= 0)], minlength=count) / max(own.sum(), 1)
        for side in (~in_q, in_q)
    )
    return CausePlot(axes=[each.axis for each in axes], p=p.round(7).tolist(), q=q.round(7).tolist())


def cell_numbers(*axes: Binned) -> Integers:
    cells = np.zeros(len(axes[0].bin), int)
    for each in axes:
        cells = np.where((cells < 0) | (each.bin < 0), -1, cells * each.size + each.bin)
    return cells


def spelt(variable: Variable, value: float) -> str:
    return f"{value:.10g}" if variable.kind == "continuous" else str(variable.decode(value))
