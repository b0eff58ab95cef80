import math

import numpy as np
import pytest

from pcdist.distance.monte_carlo.mean_interval import MeanBound, MeanInterval

SOURCES = {
    "fair coin": (0.5, lambda random, count: 1.0 * (random.random(count) < 0.5)),
    "rare ones": (0.004, lambda random, count: 1.0 * (random.random(count) < 0.004)),
    "rare zeros": (0.996, lambda random, count: 1.0 * (random.random(count) < 0.996)),
    "skewed": (0.1, lambda random, count: random.beta(0.2, 1.8, count)),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("tuning", [{"samples": 5}, {"samples": 1000}, {"samples": 1e9, "tolerance": 0.1}])
def test_the_interval_holds_at_every_look_at_once(source, tuning):
    mean, draw = SOURCES[source]
    random, misses = np.random.default_rng(0), 0
    for _ in range(150):
        interval, missed = MeanInterval(0, 1, confidence=0.8, **tuning), False
        for count in (1, 4, 20, 100, 300, 600, 1000):
            interval.add(draw(random, count))
            missed |= not interval.lower <= mean <= interval.upper
        misses += missed
    assert misses <= 0.2 * 150


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("count", [100, 10_000])
def test_it_is_narrower_than_empirical_bernstein(source, count):
    values = SOURCES[source][1](np.random.default_rng(1), count)
    interval = MeanInterval(0, 1, confidence=0.95, samples=count)
    interval.add(values)
    assert (interval.mean, interval.standard_error) == pytest.approx(
        (values.mean(), values.std(ddof=1) / count**0.5)
    )
    reach = interval.standard_error * math.sqrt(2 * math.log(80)) + 7 * math.log(80) / (3 * (count - 1))
    assert interval.upper - interval.lower < min(values.mean() + reach, 1) - max(values.mean() - reach, 0)


def test_a_lower_bound_needs_no_upper_limit():
    random, bounds = np.random.default_rng(0), []
    for _ in range(300):
        bound = MeanBound(risk=0.1, scale=2, samples=2000)
        bound.add(random.pareto(1.5, 2000))
        bounds.append(bound.lower)
    assert np.mean(np.array(bounds) > 2) <= 0.1
    assert np.median(bounds) > 1.2


def test_a_run_that_is_cut_far_short_of_its_plan_is_still_narrow():
    interval = MeanInterval(0, 1, confidence=0.95, samples=1e12, tolerance=1e-9)
    interval.add(np.random.default_rng(0).random(1_000_000))
    assert interval.upper - interval.lower < 12 * interval.standard_error
