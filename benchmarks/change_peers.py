"""The two tests that users would otherwise run on a pair of logs. Each gives a p-value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.robot_logs import Log


class Pool(NamedTuple):
    rows: NDArray[np.float64]
    """With an indicator for each label."""
    unit: NDArray[Any]
    in_q: NDArray[np.bool_]

    @classmethod
    def of(cls, p: Log, q: Log) -> "Pool":
        columns = {name: np.concatenate([p[name], q[name]]) for name in p}
        in_q = np.repeat([False, True], [len(next(iter(log.values()))) for log in (p, q)])
        unit = np.unique(2 * columns.pop("episode", np.arange(len(in_q))) + in_q, return_inverse=True)[1]
        parts = [each[:, None] == np.unique(each) if each.dtype.kind == "U" else each for each in columns.values()]
        return cls(np.column_stack(parts).astype(float), unit, in_q)

    def by_unit(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.unit, values) / np.bincount(self.unit)


def ks_by_column(p: Log, q: Log) -> float:
    """On each unit's mean, without the missing cells, and with Bonferroni's correction."""
    pool = Pool.of(p, q)
    in_q, columns = pool.by_unit(pool.in_q) > 0, map(pool.by_unit, pool.rows.T)
    sides = ([each[side & np.isfinite(each)] for side in (in_q, ~in_q)] for each in columns)
    return pool.rows.shape[1] * min(stats.ks_2samp(*each, method="asymp").pvalue for each in sides)


def boosted_classifier(p: Log, q: Log) -> float:
    """It learns the sides of half of the units, and ranks the others."""
    pool = Pool.of(p, q)
    learned = np.random.default_rng(0).permutation(pool.unit.max() + 1) % 2 == 0
    model = HistGradientBoostingClassifier(max_iter=50, random_state=0)
    model.fit(pool.rows[learned[pool.unit]], pool.in_q[learned[pool.unit]])
    scores, in_q = pool.by_unit(model.predict_proba(pool.rows)[:, 1]), pool.by_unit(pool.in_q) > 0
    return stats.mannwhitneyu(scores[~learned & in_q], scores[~learned & ~in_q], alternative="greater").pvalue
