"""The statistics of leaving one run out, against plain loops and SciPy."""

import numpy as np
import pytest
from scipy import stats

from pcdist.logs.history import calibration
from pcdist.logs.history.calibration import Others, random_effects_z, tail_probabilities


@pytest.mark.parametrize("runs", [5, 6, 21])
def test_others_are_the_healthy_runs_but_one(runs):
    random = np.random.default_rng(runs)
    values = random.normal(1e6, 1, (runs, 40)).round(1)
    values[random.random(values.shape) < 0.15] = np.nan
    values[0, 0] = 1e15
    found = Others.of(values)
    for run, column in np.ndindex(values.shape):
        others = np.delete(values[:, column], [run, runs - 1])
        others = others[~np.isnan(others)]
        own = [each[run, column] for each in found]
        if len(others) < 3:
            assert np.isnan(own[0]) and np.isnan(own[3])
        else:
            assert own == pytest.approx(
                [len(others), np.median(others), others.mean(), others.var(ddof=1)], rel=1e-6
            )


def test_without_a_prior_the_tail_is_students_test_of_one_value(monkeypatch):
    monkeypatch.setattr(calibration, "_PRIOR_FREEDOM", 0)
    scores = np.array([3.0, 4.1, 2.7, 3.3, 3.9, 9.0])
    logs = np.log(scores + 1e-3)
    expected = stats.ttest_ind(logs[-1:], logs[:-1], alternative="greater").pvalue
    assert tail_probabilities(scores, 0.3)[-1] == pytest.approx(expected)


@pytest.mark.parametrize(("between", "widest"), [(0, 1.05), (0.03, 1.3), (1, 1.05)])
def test_random_effects_z_is_about_normal(between, widest):
    """It is widest where runs differ about as much as their samples do, since that is taken for chance."""
    random, shape = np.random.default_rng(0), (11, 20_000)
    means = random.normal(0, between, shape) + random.normal(0, 1000**-0.5, shape)
    z = random_effects_z(means, np.ones(shape), np.full((11, 1), 1000), np.zeros(shape))[-1]
    assert 0.85 < z.std() < widest
