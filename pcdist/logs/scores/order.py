"""Scores of the order of rows: whether a column goes on or turns, over several lags.

They depend on ranks alone, so a new level or scale leaves them as they are, and a new frequency does not.
"""

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.pool import Pool
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis, Singles

LAGS = (1, 2, 4, 8, 16, 32)
"""They double, so that any period from 2 to about 100 rows turns at one of them."""
_CENTRING_ROWS = 1000


class OrderScores:
    """For each column and lag k, the sign of (x[t + k] − x[t]) (x[t] − x[t − k]).

    A row scores the mean where a neighbour is missing or in another of the pool's `sequence`s.
    """

    def __init__(self, pool: Pool, columns: Integers, sample: Integers) -> None:
        self._pool, self._columns, self.size = pool, columns, len(columns) * len(LAGS)
        self.hypotheses = [
            Hypothesis(hypotheses.ORDER, (column,), range(column, self.size, len(columns)))
            for column in range(len(columns))
        ]
        signs = self._signs(sample[:: 1 + len(sample) // _CENTRING_ROWS])
        self._means = np.nansum(signs, axis=1, keepdims=True) / np.isfinite(signs).sum(1, keepdims=True).clip(1)

    def __call__(self, rows: Integers) -> Singles:
        scores = self._signs(rows)
        scores -= self._means
        scores[np.isnan(scores)] = 0
        return scores

    def _signs(self, rows: Integers) -> Singles:
        """Scores by rows, with NaN where there is none."""
        sequence = self._pool.sequence
        assert sequence is not None
        offsets = np.array([0, *LAGS, *(-lag for lag in LAGS)])[:, None]
        neighbours = (rows + offsets).clip(0, len(sequence) - 1)
        # Each row that is needed is fetched once. Marking them is far quicker than sorting them.
        first = neighbours.min()
        is_needed = np.bincount((neighbours - first).ravel()) > 0
        needed, position = first + np.flatnonzero(is_needed), (np.cumsum(is_needed) - 1)[neighbours - first]
        # One more row, of gaps, stands for a neighbour that there is not.
        values = np.vstack([self._pool.rows(needed, self._columns).T, np.full(len(self._columns), np.nan)])
        exists = (neighbours == rows + offsets) & (sequence[neighbours] == sequence[rows])
        own, *others = np.where(exists, position, -1)
        middle = values.take(own, 0)
        signs = [
            turning(values.take(earlier, 0), middle, values.take(later, 0)).T
            for later, earlier in zip(others[: len(LAGS)], others[len(LAGS) :], strict=True)
        ]
        return np.concatenate(signs, dtype=np.float32)


def turning(earlier: Floats, middle: Floats, later: Floats) -> Floats:
    """1 where a series goes on, −1 where it turns, 0 where it rests, and NaN at a gap."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sign(middle - earlier) * np.sign(later - middle)
