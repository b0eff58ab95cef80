from functools import partial

import numpy as np
import pytest

import pcdist
from pcdist import CircuitBuilder, Variable


def square(width):
    variables = [Variable("x", "continuous"), Variable("y", "continuous"), Variable("n", "integer")]
    builder = CircuitBuilder([*variables, Variable("grasp", "symbolic", ("left", "top"))])
    leaves = [builder.uniform(name, 0, width) for name in "xy"]
    leaves += [builder.discrete("n", {0: 0.5, 1: 0.5}), builder.discrete("grasp", {"left": 0.5, "top": 0.5})]
    return builder.build(builder.product(leaves))


P, Q = square(1), square(2)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (None, None),
        ({"x": [0.2, 0.4]}, "x is 0.2 or 0.4 (two single values, not a range)"),
        ({"x": np.array([0, 1])}, "x is 0 or 1 (two single values, not a range)"),
        (
            {"x": {"max": 0.4, "min": 0.2}, "grasp": ["top", "left"]},
            "x is from 0.2 to 0.4 and grasp is 'top' or 'left'",
        ),
        ([{"x": {"above": 0, "below": 0.5}}, {"n": True}], "x is above 0 but below 0.5; or n is true"),
        ({"x": [{"max": 0.1, "min": None}, {"min": np.float64(0.9)}]}, "x is at most 0.1 or at least 0.9"),
        ({"n": list(range(12))}, "n is 0 or 1 or 2 or 3 or 4 or 5 or 6 or 7 or 8 or 9 or 2 more"),
    ],
)
def test_a_distance_says_what_it_was_conditioned_on(given, words):
    assert pcdist.l1(P, Q, given=given).condition == words


@pytest.mark.parametrize(
    "ask",
    [
        pcdist.compare,
        pcdist.estimate_l1,
        pcdist.explain,
        pcdist.difference_map,
        pcdist.divergences,
        pcdist.higher_density_event,
        lambda p, q, given: pcdist.l1_matrix([p, q], given=given),
        lambda p, _, given: pcdist.mode(p, given=given),
    ],
)
def test_so_does_every_other_result(ask):
    assert ask(P, Q, given={"x": {"max": 0.5}}).model_dump()["condition"] == "x is at most 0.5"


@pytest.mark.parametrize("ask", [pcdist.compare, partial(pcdist.drift, resplits=1)])
def test_and_each_comparison_of_tables(ask):
    p, q = (dict(zip("xy", np.random.default_rng(seed).random((2, 100)), strict=True)) for seed in (1, 2))
    assert ask(p, q, given={"x": {"max": 0.5}}).condition == "x is at most 0.5"
