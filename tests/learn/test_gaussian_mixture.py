"""The learner `gaussian_mixture`, on rows from known distributions."""

import numpy as np
import polars as pl
import pytest

import pcdist
from benchmarks.mixtures import random_mixture
from pcdist.learn.learners import learning
from pcdist.learn.options import learner_options
from tests.distance.stepping import results


def components(circuit):
    return len(circuit.children(circuit.root))


@pytest.mark.parametrize("rows", [3000, pytest.param(80_000, marks=pytest.mark.slow)])
def test_it_finds_the_components_and_their_correlations(rows):
    truth = random_mixture(1, 3, 3, spread=4).circuit()
    learned = pcdist.fit(pcdist.sample(truth, rows, seed=0), "gaussian_mixture", max_components=4)
    assert components(learned) == 3
    assert pcdist.estimate_l1(learned, truth, seed=0).l1 < 6 / rows**0.5


def test_a_label_that_depends_on_the_numbers_inside_one_cluster():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    rows = {"x": x[:, 0], "y": x[:, 1], "grasp": np.where(x[:, 0] > 0, "top", "side")}
    learned = pcdist.fit(rows, "gaussian_mixture", max_components=4)
    assert pcdist.probability(learned, {"grasp": "top"}, given={"x": 1.0}) > 0.95
    assert pcdist.probability(learned, {"grasp": "top"}, given={"x": -1.0}) < 0.05
    assert np.isfinite(pcdist.log_likelihood(learned, [{"x": 1e6, "y": -50, "grasp": "side"}]))


def test_labels_alone():
    a = np.random.default_rng(0).choice(["on", "off"], 500)
    learned = pcdist.fit({"a": a, "b": a, "c": a}, "gaussian_mixture")
    assert 0.99 < pcdist.probability(learned, {"b": "on"}, given={"a": "on"}) < 1


def test_whole_numbers_constants_and_copies_leave_no_row_impossible():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    rows = pl.DataFrame({"x": x, "copy": 2 * x, "still": 0.1, "tries": random.integers(1, 3, 400)})
    learned = pcdist.fit(rows, "gaussian_mixture", max_components=3)
    assert np.isfinite(pcdist.log_likelihood(learned, [{"x": 0.0, "copy": 1.0, "still": 7.0, "tries": 9}]))
    assert pcdist.probability(learned, {"tries": {"min": 1.5}}) == pytest.approx(0.5, abs=0.06)


def test_units_do_not_matter_and_checkpoints_change_nothing():
    rows = pl.DataFrame(pcdist.sample(random_mixture(2, 2, 2, spread=3).circuit(), 500, seed=0))
    options, scaled = learner_options("gaussian_mixture", max_components=3), rows * 1e-9
    learned = pcdist.fit(rows, options)
    *_, stepped = results(learning(options, pcdist.as_table(rows)))
    assert stepped.id == learned.id
    expected = pcdist.mean_log_likelihood(learned, rows) - 2 * np.log(1e-9)
    assert pcdist.mean_log_likelihood(pcdist.fit(scaled, options), scaled) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["constant", "copy", "idle", "flag", "one mode"])
def test_refitting_on_its_own_rows_changes_little(name):
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    moving = np.arange(600) % 2
    other = {"constant": x * 0 + 0.3, "copy": 2 * x, "idle": y * moving, "flag": moving, "one mode": moving * 0}
    rows = {"x": x, "other": other[name]}
    for kept in (rows, {"other": other[name]}):
        learned = pcdist.fit(kept, "gaussian_mixture", components=2)
        assert pcdist.estimate_l1(learned, pcdist.refit(learned, kept), samples=2000, seed=0).l1 < 0.2


@pytest.mark.parametrize(("value", "noise"), [(1013.0, 1.0), (0.0, 0.001), (0.0, 0.5)])
def test_a_sensor_that_sticks_is_far_from_a_live_one(value, noise):
    alive = pcdist.fit(
        {"x": np.random.default_rng(0).normal(value, noise, 2000)}, "gaussian_mixture", components=1
    )
    stuck = {"x": np.full(2000, value)}
    assert pcdist.l1(alive, pcdist.refit(alive, stuck)).lower > 1.8
    assert pcdist.l1(alive, pcdist.fit(stuck, "gaussian_mixture", components=1)).lower > 1.8


def test_too_few_rows_are_named():
    with pytest.raises(pcdist.InvalidTable, match="at least 5 rows"):
        pcdist.fit({"x": [0.5, 1.5]}, "gaussian_mixture", components=5)
