"""Four usual statistics of drift, each calibrated on the healthy runs by leaving one out, as the check is."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import pairwise_distances_argmin_min

import pcdist
from pcdist.circuit.circuit import Floats
from pcdist.logs.history.calibration import tail_probabilities
from pcdist.table.bookkeeping import bookkeeping

_REFERENCE_ROWS, _SCORED_ROWS, _PRIOR_DEVIATION = 200, 1500, 0.3

Scorer = Callable[[Floats], Floats]
"""From a run's rows, one score, or one for each column."""


def wasserstein(reference: Floats) -> Scorer:
    """By column, in deviations of the reference: Evidently's default for numbers."""
    quantiles = partial(np.quantile, q=np.arange(0.005, 1, 0.01), axis=0)
    usual, deviations = quantiles(reference), reference.std(axis=0).clip(1e-3)
    return lambda rows: abs(quantiles(rows) - usual).mean(axis=0) / deviations


def reconstruction(reference: Floats) -> Scorer:
    """The error of a PCA that keeps 65% of the variance: NannyML's default."""
    deviations = reference.std(axis=0).clip(1e-3)
    model = PCA(0.65).fit(reference / deviations)

    def score(rows: Floats) -> Floats:
        errors = rows / deviations - model.inverse_transform(model.transform(rows / deviations))
        return np.array([np.linalg.norm(errors, axis=1).mean()])

    return score


def nearest_row(reference: Floats) -> Scorer:
    return lambda rows: np.array(
        [pairwise_distances_argmin_min(rows[:: 1 + len(rows) // 400], reference)[1].mean()]
    )


def isolation_forest(reference: Floats) -> Scorer:
    model = IsolationForest(n_estimators=25, random_state=0).fit(reference)
    return lambda rows: np.array([np.exp(-10 * model.score_samples(rows).mean())])


PEERS = {
    "Wasserstein by column": wasserstein,
    "PCA reconstruction": reconstruction,
    "nearest row": nearest_row,
    "isolation forest": isolation_forest,
}


class Peers:
    """All four, for one baseline."""

    def __init__(self, baseline: Sequence[pcdist.Table]) -> None:
        left_out = bookkeeping(baseline[0])
        numbers = [each.name for each in baseline[0].variables if not each.labels and each.name not in left_out]
        self._names = [name for name in numbers if all(name in table.variable_index for table in baseline)]
        runs = [table.select(self._names).values for table in baseline]
        self._centres, deviations = (
            np.median([each.mean(axis=0) for each in runs], 0),
            [each.std(axis=0) for each in runs],
        )
        scales = np.where(np.median(deviations, 0) > 1e-9, np.median(deviations, 0), np.mean(deviations, 0))
        self._scales = np.where(scales > 1e-9, scales, 1)
        random, runs = np.random.default_rng(0), [self._standard(table) for table in baseline]
        parts = [random.permutation(each)[:_REFERENCE_ROWS] for each in runs]
        self._scorers = {name: peer(np.vstack(parts)) for name, peer in PEERS.items()}
        self._healthy = {
            name: [peer(np.vstack(parts[:at] + parts[at + 1 :]))(rows).max() for at, rows in enumerate(runs)]
            for name, peer in PEERS.items()
        }

    def answers(self, run: pcdist.Table) -> dict[str, tuple[float, str | None]]:
        """Each peer's p-value, and its culprit if it names one."""
        found = {}
        for name, scorer in self._scorers.items():
            scores = scorer(self._standard(run))
            p_value = tail_probabilities(np.array([*self._healthy[name], scores.max()]), _PRIOR_DEVIATION)[-1]
            found[name] = float(p_value), self._names[scores.argmax()] if len(scores) > 1 else None
        return found

    def _standard(self, table: pcdist.Table) -> Floats:
        """A column that the table lacks stands at its usual value."""
        rows = table.values[:: 1 + table.rows // _SCORED_ROWS]
        index = table.variable_index
        columns = [rows[:, index[name]] if name in index else np.full(len(rows), np.nan) for name in self._names]
        return np.nan_to_num((np.column_stack(columns) - self._centres) / self._scales)
