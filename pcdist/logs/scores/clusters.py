"""Scores of where a row lies among the clusters of several numbers."""

import numpy as np

from pcdist.circuit.circuit import Integers
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.cells import VoronoiCells
from pcdist.logs.scores.hypotheses import Hypothesis, HypothesisKind, Singles

MOST_CLUSTERS = 10
_NOVEL_SHARES = (0.0025, 0.005, 0.01, 0.02, 0.04, 0.08)
"""A row is novel if it is among these shares of the rows that lie furthest from their cluster."""
_MOST_PAIRS = 200
_BUMPS = 48
"""For each bandwidth. A bump costs one score, and all of a bandwidth are one hypothesis."""
_BANDWIDTHS = (0.2, 0.6)
"""Of the median squared distance between rows."""


class ClusterScores:
    """Each cluster's share and width, rows that fit none, and the products of two columns within a cluster."""

    def __init__(self, columns: Integers, rows: Singles, generator: np.random.Generator) -> None:
        self.columns = columns
        self.cells = VoronoiCells.fitted(rows, 1, MOST_CLUSTERS, generator)
        distances = self.cells.distances(rows, self.cells.of(rows))
        shares = [share for share in _NOVEL_SHARES if share * rows.shape[1] >= 5]
        self._novel = np.quantile(distances, 1 - np.array(shares))[:, None]
        self._widest = np.quantile(distances, 0.995) + 1e-6
        self._usual_distance = np.minimum(distances, self._widest).mean()
        self._pairs = _correlated_pairs(self.cells)
        self.hypotheses = self._hypotheses()
        self.size = len(self.hypotheses)

    def _hypotheses(self) -> list[Hypothesis]:
        """One for each score, in their order. The detail is these scores, and the cluster if there is one."""
        own, clusters = tuple(self.columns.tolist()), range(len(self.cells.means))
        subjects: list[tuple[HypothesisKind, tuple[int, ...], int | None]] = [
            *((hypotheses.NOVELTY, own, None) for _ in self._novel),
            *((hypotheses.CLUSTER_WIDTH, own, cluster) for cluster in clusters),
            *((hypotheses.CLUSTER_SHARE, own, cluster) for cluster in clusters),
            *((hypotheses.LOCAL_COUPLING, tuple(pair), None) for pair in self.columns[self._pairs].tolist()),
        ]
        return [
            Hypothesis(kind, columns, (score,), (self, cluster))
            for score, (kind, columns, cluster) in enumerate(subjects)
        ]

    def __call__(self, rows: Singles) -> Singles:
        cell = self.cells.of(rows)
        distances = self.cells.distances(rows, cell)
        inside = cell == np.arange(len(self.cells.means))[:, None]
        widths = inside * (np.minimum(distances, self._widest) / (self._usual_distance + 1e-6) - 1)
        local = self.cells.standardised(rows, cell).clip(-3, 3)
        products = local[self._pairs[:, 0]] * local[self._pairs[:, 1]]
        return np.concatenate([distances > self._novel, widths, inside, products], dtype=np.float32)


class KernelScores:
    """Gaussian bumps around some rows, at two bandwidths. They show what no pair of columns does."""

    def __init__(self, columns: Integers, rows: Singles, generator: np.random.Generator) -> None:
        self.columns = columns
        self._centres = rows.T[generator.integers(rows.shape[1], size=_BUMPS)]
        self._typical = np.median(self._squares(rows[:, :: 1 + rows.shape[1] // 200])) + 1e-6
        self.size = _BUMPS * len(_BANDWIDTHS)
        own = tuple(columns.tolist())
        self.hypotheses = [
            Hypothesis(hypotheses.DIFFUSE, own, range(at, at + _BUMPS)) for at in range(0, self.size, _BUMPS)
        ]

    def __call__(self, rows: Singles) -> Singles:
        squares = self._squares(rows) / self._typical
        return np.concatenate([np.exp(-(squares / width).clip(0, 30)) for width in _BANDWIDTHS])

    def _squares(self, rows: Singles) -> Singles:
        return (self._centres**2).sum(axis=1)[:, None] - 2 * self._centres @ rows + (rows**2).sum(axis=0)


def _correlated_pairs(cells: VoronoiCells) -> Integers:
    """The pairs of columns that correlate most within the cells. In one cell, they would repeat `PairScores`."""
    if len(cells.means) == 1:
        return np.empty((0, 2), int)
    scales = cells.deviations[:, :, None] * cells.deviations[:, None, :]
    correlations = np.tensordot(cells.shares, abs(cells.covariances / scales), 1)
    left, right = np.triu_indices(len(correlations), 1)
    return np.column_stack([left, right])[np.argsort(-correlations[left, right])[:_MOST_PAIRS]]
