"""The permutation test, against SciPy's and against brute force."""

import numpy as np
import pytest
from scipy import stats

from pcdist.logs.scores.hypotheses import LEVEL, SHAPE, Hypothesis
from pcdist.logs.two_sample.permutation import Statistics, permutations_of, smaller_count


def permuted(means, hypotheses, in_p, significance=0.05):
    in_q = np.arange(len(means)) >= in_p
    statistics = Statistics(means.astype(np.float32), hypotheses, smaller_count(in_q))
    permutations = permutations_of(in_q, significance, 0, np.random.default_rng(0))
    return statistics, permutations, statistics.test(permutations)[0]


def largest_gap(means):
    """Of the standardised scores' means, for SciPy, which permutes the bundles' numbers."""
    standard = means / means.std(axis=0)
    return lambda p, q, axis: abs(standard[q].mean(axis=-2) - standard[p].mean(axis=-2)).max(axis=-1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("scores", [1, 3])
def test_few_bundles_get_the_exact_p_value_of_the_largest_gap(seed, scores):
    means = np.random.default_rng(seed).normal(size=(12, scores))
    means[6:, 0] += 1.5
    # Equal variances, so that the floor under them weighs all scores alike.
    means /= means.std(axis=0)
    *_, p_values = permuted(means, [Hypothesis(LEVEL, (at,), (at,)) for at in range(scores)], 6)
    exact = stats.permutation_test(
        (np.arange(6), np.arange(6, 12)),
        largest_gap(means),
        n_resamples=np.inf,
        alternative="greater",
        vectorized=True,
    )
    # Below a χ² of 1, all permutations tie.
    assert p_values.min() == pytest.approx(exact.pvalue if exact.pvalue < 0.25 else p_values.min())
    assert p_values.min() >= exact.pvalue - 1e-12


@pytest.mark.slow
def test_many_bundles_get_scipys_p_value_up_to_the_error_of_sampling():
    random = np.random.default_rng(0)
    means = random.normal(size=(200, 4))
    means[100:] += means[:100].mean(axis=0) - means[100:].mean(axis=0) + [0.35, 0, 0, 0]
    *_, p_values = permuted(means, [Hypothesis(LEVEL, (at,), (at,)) for at in range(4)], 100, significance=0.001)
    sampled = stats.permutation_test(
        (np.arange(100), np.arange(100, 200)),
        largest_gap(means),
        alternative="greater",
        vectorized=True,
        rng=random,
    )
    assert 0.01 < sampled.pvalue < 0.2
    assert p_values[0] == pytest.approx(sampled.pvalue, abs=4 * np.sqrt(2 * sampled.pvalue / 9999))


def test_the_step_down_is_that_of_westfall_and_young():
    means = np.random.default_rng(1).normal(size=(11, 6)) + np.outer(np.arange(11) >= 4, [3, 2, 1, 0, 1, 0])
    hypotheses = [*(Hypothesis(LEVEL, (at,), (at,)) for at in range(4)), Hypothesis(SHAPE, (4,), (4, 5))]
    statistics, permutations, p_values = permuted(means, hypotheses, 4)
    assert len({tuple(each) for each in permutations}) == len(permutations) == 330
    table, floor = statistics.of(permutations), 0.0
    strongest_first = list(np.argsort(-table[:, 0]))
    for place, hypothesis in enumerate(strongest_first):
        floor = max(floor, np.mean(table[strongest_first[place:]].max(axis=0) >= table[hypothesis, 0] - 1e-4))
        assert p_values[hypothesis] == pytest.approx(floor)
