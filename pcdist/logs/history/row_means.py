"""Each run's mean of the scores that a comparison of two logs uses, beside the other runs' means."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.history.calibration import Others, random_effects_z, typical
from pcdist.logs.pool import Pool
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import HypothesisKind
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.table.table import Table

_FITTED_ROWS = 4000
_HEALTHY_ROWS, _FEWEST_ROWS = 24_000, 300
"""The healthy runs share the first number of rows, since their mean and spread gain little from more."""
_SQUARES = (hypotheses.SPREAD, hypotheses.COUPLING)


class RowMeans:
    """`tables` have one schema, and the last is the run to judge. Arrays are runs by hypotheses."""

    def __init__(self, tables: Sequence[Table], kinds: Collection[HypothesisKind], episodes: int = 1) -> None:
        """Where a usual run has several `episodes`, its rows are a sample of no more than those."""
        generator, columns = np.random.default_rng(0), np.arange(len(tables[0].variables))
        self.tables, pool, last = tables, Pool(tables, columns), len(tables) - 1

        def chosen(run: int, most: int) -> Integers:
            return pool.starts[run] + np.sort(generator.permutation(tables[run].rows)[:most])

        # Each run weighs alike in the fit, the last one too, so that none is favoured.
        fitted = np.concatenate([chosen(run, 1 + _FITTED_ROWS // len(tables)) for run in range(len(tables))])
        self.score_set = ScoreSet(pool, columns, fitted, len(tables), generator, coarse=True)
        self.hypotheses = [each for each in self.score_set.hypotheses if each.kind in kinds]
        most = max(_HEALTHY_ROWS // last, _FEWEST_ROWS)
        self.rows = [*(chosen(run, most) for run in range(last)), chosen(last, tables[last].rows)]
        self.means, variances = self._moments()
        counts = np.array([[len(rows)] for rows in self.rows])
        others, self._sampling = Others.of(self.means), Others.of(variances / counts).mean
        gaps = np.nan_to_num(self.means - others.mean)
        self._between = np.nan_to_num(others.variance - self._sampling).clip(0)
        self._rows_per_episode = counts[0, 0] / episodes if 1 < episodes < counts[0, 0] else 1
        self.z = random_effects_z(self.means, variances, counts, self._least_between(gaps))
        self.effects: Floats = np.nan_to_num(abs(gaps) / np.sqrt(self._sampling * counts + variances))[-1]
        """How far the last run is off, in deviations of a row."""

    def are(self, kinds: Collection[HypothesisKind]) -> NDArray[np.bool_]:
        return np.array([each.kind in kinds for each in self.hypotheses], bool)

    def wandering(self, kinds: Collection[HypothesisKind]) -> float:
        """The share of a typical such score's variance between runs that sampling cannot explain."""
        between, sampling = (each[-1, self.are(kinds)] for each in (self._between, self._sampling))
        beyond = (between - (self._rows_per_episode - 1) * sampling).clip(0)
        return float(typical(beyond / (beyond + self._rows_per_episode * sampling)))

    def _moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each run's rows. A run has none for a column that it lacks."""
        wanted, place = np.unique(np.array([each.scores[0] for each in self.hypotheses], int), return_inverse=True)
        means, squares = np.empty((2, len(self.rows), len(wanted)))
        for run, rows in enumerate(self.rows):
            scores = self.score_set.scores(rows, wanted)
            means[run], squares[run] = scores.mean(axis=1), np.einsum("sr,sr->s", scores, scores) / len(rows)
        means, variances = means[:, place], (squares - means**2).clip(0)[:, place] + 1e-6
        is_empty = np.array([np.isnan(table.values).all(axis=0) for table in self.tables])
        for at, each in enumerate(self.hypotheses if is_empty.any() else ()):
            lacking = is_empty[:, list(each.columns)].any(axis=1)
            means[lacking, at] = variances[lacking, at] = np.nan
        return means, variances

    def _least_between(self, gaps: Floats) -> Floats:
        """The least variance between runs of each score.

        Where a column's level wanders or is off by m, its squares and products move by m². Such moves are rare
        and large, so a few runs would underrate them.
        """
        of_levels = np.zeros((len(self.tables[0].variables), len(self.tables)))
        ends = np.array([(each.columns[0], each.columns[-1]) for each in self.hypotheses], int).reshape(-1, 2)
        is_level = self.are({hypotheses.LEVEL})
        np.maximum.at(of_levels, ends[is_level, 0], np.maximum(self._between, gaps**2)[:, is_level].T)
        return 4 * of_levels[ends].max(axis=1).T ** 2 * self.are(_SQUARES)
