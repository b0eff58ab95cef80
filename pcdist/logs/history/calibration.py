"""How far each run lies from the healthy ones, and how rare that is among them.

Every function takes an array whose first axis is the runs, with the one to judge last. A healthy run is set
against the other healthy ones, and the last against all of them. NaN is a summary that a run does not have.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from pcdist.circuit.circuit import Floats

_FEWEST_OTHERS = 3
_PRIOR_FREEDOM = 4
"""What is assumed of the spread of runs' scores counts as this many runs."""
_MOST_FREEDOM = 12
"""Real runs' scores have heavier tails than a normal's, however many runs there are."""
_CHANCE_ERRORS = 1.5
"""Runs are taken to differ only by what exceeds their sampling variance by this many of its standard errors."""


class Others(NamedTuple):
    """For each run and summary, of the healthy runs but itself. NaN where they are too few."""

    runs: Floats
    median: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, values: Floats) -> "Others":
        is_member = ~np.isnan(values)
        is_member[-1] = False
        count = is_member.sum(axis=0) - is_member
        members = np.where(is_member, values, np.nan)
        order = np.argsort(members, axis=0)
        ordered, rank = np.take_along_axis(members, order, axis=0), np.argsort(order, axis=0)
        low, high = (
            np.take_along_axis(ordered, (at + (at >= rank)).clip(0, len(values) - 1), axis=0)
            for at in ((count - 1) // 2, count // 2)
        )
        enough = np.where(count >= _FEWEST_OTHERS, count, np.nan)
        median = (low + high) / 2
        # Not as a sum less one of its terms, which would lose all that is small beside an outlier.
        others, centred = 1 - np.eye(len(values)), np.nan_to_num(members - median[-1])
        shift = np.tensordot(others, centred, 1) / enough
        variance = (np.tensordot(others, centred**2, 1) - enough * shift**2).clip(0) / (enough - 1)
        return cls(enough, median, median[-1] + shift, variance)


def typical(values: Floats) -> Floats:
    """The median along the first axis, without NaN, or 0."""
    if not len(values):
        return np.zeros(values.shape[1:])
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ordered, at.clip(0), axis=0)[0] for at in ((counts - 1) // 2, counts // 2))
    return np.nan_to_num((low + high) / 2)


def z_scores(values: Floats, least_deviation: Floats | float, *, cautious: bool = False) -> Floats:
    """Of runs by columns. Each variance borrows one run's weight from the median of all, as in limma.

    With `cautious`, none is below that median. The largest of many z-scores is otherwise just the one whose
    variance came out too small.
    """
    others = Others.of(values)
    usual = typical(others.variance.T)[:, None]
    variance = (usual + (others.runs - 1) * others.variance) / others.runs
    variance = np.maximum(variance, usual) if cautious else variance
    return np.nan_to_num((values - others.median) / np.sqrt(variance + least_deviation**2))


def random_effects_z(means: Floats, row_variances: Floats, rows: Floats, least_between: Floats) -> Floats:
    """Of runs' means, which vary by the sampling of their rows and by whatever else differs between runs.

    The second part is only estimated, so Student's t is brought to the normal scale, with Satterthwaite's freedom.
    """
    others, sampling = Others.of(means), Others.of(row_variances / rows).mean
    by_chance = sampling * (1 + _CHANCE_ERRORS * np.sqrt(2 / (others.runs - 1)))
    between = np.maximum(others.variance - by_chance, least_between)
    own = np.maximum(row_variances, Others.of(row_variances).mean) / rows
    variance = between + own + (between + sampling) / others.runs + 1e-12
    freedom = _PRIOR_FREEDOM + (others.runs - 1) / ((between / variance) ** 2 + 1e-3)
    gaps = means - others.mean
    return np.nan_to_num(np.sign(gaps) * np.sqrt((freedom - 0.5) * np.log1p(gaps**2 / variance / freedom)))


def tail_probabilities(scores: Floats, prior_deviation: float) -> Floats:
    """A rank cannot say less than 1 / runs. So log scores are taken to be normal, which gives Student's t."""
    logs = np.log(scores + 1e-3)
    others = Others.of(logs)
    freedom = others.runs - 1 + _PRIOR_FREEDOM
    variance = ((others.runs - 1) * others.variance + _PRIOR_FREEDOM * prior_deviation**2) / freedom
    return stdtr(freedom.clip(max=_MOST_FREEDOM), (others.mean - logs) / np.sqrt(variance * (1 + 1 / others.runs)))
