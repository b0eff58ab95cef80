"""The data for plots: two marginals overlaid, and a map of p − q over two variables."""

import math

import numpy as np

from pcdist.analysis.explain.bins import UNCUT, BinnedCircuit
from pcdist.analysis.explain.dependence import on_grid
from pcdist.analysis.explain.explanation import DifferenceMap, Marginal, PlotAxis
from pcdist.analysis.explain.marginals import MarginalPair, Marginals
from pcdist.circuit.circuit import Floats, Integers

MOST_POINTS = 40
"""Of a continuous variable's point masses, the heaviest are shown apart, and the others fall into the bins."""
MOST_LABELS = 1000
"""On a map, the lightest labels beyond these are left out."""
TAIL = 1e-4
"""Mass on either side that may not stretch a plot, and so is counted in an outer bin."""


class PlotCells:
    """The cells in which a plot shows one variable."""

    def __init__(self, marginals: MarginalPair, bins: int, most_labels: int | None = None) -> None:
        self._variable, points = marginals.variable, marginals.points
        most = {"continuous": MOST_POINTS, "integer": bins * (len(points) <= bins), "symbolic": most_labels}
        heaviest = np.argsort(-marginals.point_masses.sum(axis=0), kind="stable")[: most[self._variable.kind]]
        self._values = points[np.sort(heaviest)]
        binned = np.zeros(0) if self._variable.kind == "symbolic" else np.delete(points, heaviest)
        if self._variable.kind == "integer" and len(binned):
            step = math.ceil((binned[-1] + 1 - binned[0]) / bins)
            self._edges = np.arange(binned[0], binned[-1] + step + 1, step, dtype=np.float64)
        else:
            self._edges = _even_edges(np.concatenate([_bulk(marginals), binned]), bins)
        self.bins = max(len(self._edges) - 1, 0)
        self.count = self.bins + len(self._values)

    def axis(self) -> PlotAxis:
        values = [self._variable.decode(value) for value in self._values.tolist()]
        return PlotAxis(
            variable=self._variable.name, kind=self._variable.kind, edges=self._edges.tolist(), values=values
        )

    def cuts(self) -> Floats:
        """Edges for a BinnedCircuit, which give each of the values a bin of its own."""
        return np.unique(
            np.concatenate([UNCUT, self._edges[1:-1], self._values, np.nextafter(self._values, np.inf)])
        )

    def of(self, positions: Floats) -> Integers:
        """The cell that holds each position, or `count` if none does."""
        cell = np.searchsorted(self._edges[1:-1], positions, side="right") if self.bins else self.count
        return np.where(
            np.isin(positions, self._values), self.bins + np.searchsorted(self._values, positions), cell
        )

    def marginal_masses(self, marginals: MarginalPair) -> Floats:
        cells = self.of(marginals.points)
        masses = np.array([np.bincount(cells, row, self.count) for row in marginals.point_masses], np.float64)
        if len(marginals.breaks):
            masses[:, : self.bins] += marginals.density_masses(self._edges[1:-1])
        return masses


def overlay(marginals: MarginalPair, bins: int) -> Marginal:
    cells, (lower, upper) = PlotCells(marginals, bins), marginals.distance()
    p, q = cells.marginal_masses(marginals).tolist()
    return Marginal(**dict(cells.axis()), l1=(lower + upper) / 2, lower=lower, upper=upper, p=p, q=q)


def map_over(marginals: Marginals, x: int, y: int, bins: int) -> DifferenceMap:
    """One pass over each circuit gives a whole row."""
    columns, rows = PlotCells(marginals[x], bins, MOST_LABELS), PlotCells(marginals[y], bins, MOST_LABELS)
    edges = [UNCUT] * len(marginals.p.variables)
    edges[x], edges[y] = columns.cuts(), rows.cuts()
    column_of, row_of = columns.of(edges[x][:-1]), rows.of(edges[y][:-1])
    p, q = masses = np.zeros((2, rows.count, columns.count))
    for side, circuit in zip(masses, (marginals.p, marginals.q), strict=True):
        binned = BinnedCircuit(on_grid(circuit, edges, [y, x]), edges)
        evidence = np.ones(binned.start[-1])
        for row in range(rows.count):
            evidence[binned.start[y] : binned.start[y + 1]] = row_of == row
            along_x = binned.masses(evidence)[binned.start[x] : binned.start[x + 1]]
            side[row] = np.bincount(column_of, along_x, columns.count)[: columns.count]
    return DifferenceMap(x=columns.axis(), y=rows.axis(), p=p.tolist(), q=q.tolist(), difference=(p - q).tolist())


def _bulk(marginals: MarginalPair) -> Floats:
    """The breaks, without those that have next to no mass beyond their inner neighbour."""
    breaks = marginals.breaks
    if not len(breaks):
        return breaks
    below = np.cumsum(marginals.density_masses(breaks).sum(axis=0))
    first, last = np.searchsorted(below[:-1], [TAIL * below[-1], (1 - TAIL) * below[-1]])
    return breaks[max(first - 1, 0) : last + 1]


def _even_edges(positions: Floats, bins: int) -> Floats:
    if not len(positions):
        return positions
    begin, end = positions.min(), positions.max()
    share = np.linspace(0, 1, bins + 1)
    return np.unique([*(begin * (1 - share) + end * share), *([np.nextafter(end, np.inf)] * int(begin == end))])
