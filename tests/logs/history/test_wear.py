"""Slow drift from a model's first state."""

import numpy as np
import pytest

import pcdist
from pcdist.logs.history.digest import digest
from pcdist.logs.history.result import CheckOptions
from pcdist.logs.history.wear import FIRST_RUNS, wear


def night(seed, shift=0.0, spread=1.0, success=0.9):
    random = np.random.default_rng(seed)
    table = {
        "current": random.normal(5 + shift, 1, 500) + random.normal(0, 0.1),
        "zero": random.normal(random.normal(0, 2), 1, 500),
        "shake": random.normal(0, spread, 500),
        "success": random.random(500) < success,
    }
    return digest(pcdist.as_table(table))


def worn(later, first=FIRST_RUNS):
    named = {f"night {at}": each for at, each in enumerate([*map(night, range(first)), *later])}
    return wear(dict(list(named.items())[:first]), dict(list(named.items())[first:]), CheckOptions())


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"shift": 0.8}, "wear: current has crept up to 5."),
        ({"spread": 2}, "wear: the standard deviation of shake has crept up to 2"),
        ({"success": 0.6}, "wear: the share of success = "),
    ],
)
def test_a_lasting_move_is_wear(change, text):
    (cause,) = worn([night(seed, **change) for seed in range(100, 115)])
    assert cause.text.startswith(text) and len(cause.plot.healthy) == FIRST_RUNS + 14


def test_wandering_a_small_move_and_a_passing_one_are_not():
    assert worn([night(seed) for seed in range(100, 120)]) == []
    assert worn([night(seed, shift=0.3) for seed in range(100, 120)]) == []
    assert worn([night(seed, shift=2.0 * (seed < 115)) for seed in range(100, 120)]) == []


def test_too_few_runs_show_no_wear():
    later = [night(seed, shift=3) for seed in range(100, 110)]
    assert worn(later) and worn(later[:3]) == worn(later, first=FIRST_RUNS - 1) == []
