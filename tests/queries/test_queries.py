import itertools
import math

import numpy as np
import polars as pl
import pytest

import pcdist
from pcdist import CircuitBuilder, InvalidQuery, Unsupported, Variable
from pcdist.circuit.evaluation import evaluate
from tests import brute_force
from tests.models import widened_tree
from tests.random_circuits import random_circuit
from tests.shared import shared_circuit, shared_path

X, Y = Variable("x", "continuous"), Variable("y", "continuous")


def boxes(weights, *corners):
    builder = CircuitBuilder([X, Y])
    products = [builder.product([builder.uniform("x", *x), builder.uniform("y", *y)]) for x, y in corners]
    return builder.build(builder.sum(products, weights))


def highest_on_grid(circuit):
    axes = [axis.mean(axis=1) for axis in brute_force.cells(circuit)]
    return max(zip(*evaluate(circuit, np.array(list(itertools.product(*axes)))), strict=True))[1]


def test_the_known_values_of_a_small_psdd():
    circuit = shared_circuit("public/psdd/little_4var.psdd")
    rows = [{f"x{at + 1}": int(bit) for at, bit in enumerate(bits)} for bits in ("0000", "0110", "0011", "0")]
    assert np.exp(pcdist.log_likelihood(circuit, rows * 20)) == pytest.approx(
        [0.07, 0.03, 0.14, 0.8] * 20, abs=1e-6
    )
    assert pcdist.probability(circuit, {"x1": 0}) == pytest.approx(0.8, abs=1e-6)
    assert pcdist.mode(circuit, {"x1": 0, "x2": 0, "x3": 0}).state == {"x1": 0, "x2": 0, "x3": 0, "x4": 1}


@pytest.mark.parametrize("name", ["robot_p", "iris_label_p", "mixture_overlap", "dag_shared", "nyga"])
def test_log_likelihoods_match_those_of_probabilistic_model(name):
    circuit = shared_circuit(f"models/pm26/{name}.json")
    frame = pl.read_csv(shared_path(f"models/pm26/{name}.ll.csv"))
    expected, frame = frame[:, -1].cast(float).to_numpy(), frame[:, :-1]
    np.testing.assert_allclose(pcdist.log_likelihood(circuit, frame), expected, atol=1e-5)
    np.testing.assert_allclose(pcdist.log_likelihood(circuit, frame.to_dicts()), expected, atol=1e-5)


def test_a_probability_matches_that_of_probabilistic_model():
    pytest.importorskip("probabilistic_model")
    circuit = random_circuit(2, points=False)
    live = pcdist.to_probabilistic_model(circuit)
    event = [{"a": {"min": 0.5, "max": 2.5}, "grasp": ["top", "left"]}, {"b": {"above": 2.25}}]
    theirs = pcdist.event_to_random_events(event, live.variables)
    expected = pytest.approx(live.probability(theirs))
    assert pcdist.probability(circuit, event) == expected
    assert pcdist.probability(live, theirs) == expected


def test_absent_variables_and_missing_cells_are_marginalised():
    circuit = random_circuit(3)
    rows = [{"grasp": "top", "a": None}, {"grasp": None, "a": None}]
    expected = [math.log(pcdist.probability(circuit, {"grasp": "top"})), 0]
    for form in (rows, pl.DataFrame(rows), pl.DataFrame({"grasp": ["top", None], "b": [math.nan, None]})):
        assert pcdist.log_likelihood(circuit, form) == pytest.approx(expected)
    assert len(pcdist.log_likelihood(circuit, [])) == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": 1}, {"z": 1}], r"rows\[1\].*no variable 'z'"),
        ([{"a": math.nan}], r"rows\[0\].*NaN"),
        ([[1, 2]], r"rows\[0\] must map"),
        ({"a": 1}, "list of maps"),
        (pl.DataFrame({"grasp": ["top", "back"]}), r"rows\[1\].*no label 'back'"),
        (pl.DataFrame({"a": ["1"]}), "takes numbers"),
    ],
)
def test_a_faulty_row_is_named(rows, message):
    with pytest.raises(InvalidQuery, match=message):
        pcdist.log_likelihood(random_circuit(0), rows)


def test_samples_repeat_with_a_seed_and_obey_the_evidence():
    circuit, given = random_circuit(0), {"a": {"min": 1, "max": 3}, "grasp": ["top", "left"]}
    rows = pcdist.sample(circuit, 2000, seed=1, given=given)
    assert rows == pcdist.sample(circuit, 2000, seed=1, given=given) != pcdist.sample(circuit, 2000, given=given)
    assert all(1 <= row["a"] <= 3 and type(row["count"]) is int for row in rows)
    share = np.mean([row["grasp"] == "top" for row in rows])
    assert share == pytest.approx(pcdist.probability(circuit, {"grasp": "top"}, given), abs=0.04)
    assert pcdist.sample(circuit, 0) == []
    with pytest.raises(InvalidQuery, match="count"):
        pcdist.sample(circuit, -1)


@pytest.mark.parametrize("seed", range(8))
def test_the_mode_is_the_highest_cell(seed):
    circuit = random_circuit(seed, deterministic=True, points=seed % 2)
    assert pcdist.mode(circuit).log_likelihood == pytest.approx(highest_on_grid(circuit))


def test_the_mode_of_gaussians():
    builder = CircuitBuilder([X, Y])
    circuit = builder.build(builder.product([builder.gaussian("x", 3, 1), builder.gaussian("y", 0, 1, lower=2)]))
    assert pcdist.mode(circuit).state == {"x": 3, "y": 2}


def test_overlapping_mixtures_have_no_mode():
    with pytest.raises(Unsupported, match="deterministic"):
        pcdist.mode(boxes([0.5, 0.5], ((0, 2), (0, 2)), ((1, 3), (1, 3))))


def test_a_slight_overlap_holds_the_mode_only_if_it_is_the_highest():
    touching = [((0, 1 + 1e-6), (0, 1)), ((1 - 1e-6, 2), (0, 1)), ((5, 6), (0, 1))]
    assert pcdist.mode(boxes([0.2, 0.2, 0.6], *touching)).state["x"] == pytest.approx(5.5)
    assert pcdist.mode(boxes([0.3, 0.3, 0.4], *touching)).state["x"] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_the_mode_of_a_tree_with_widened_leaves(seed):
    circuit = widened_tree(seed, 1e-6, variables=4, bins=4)
    assert pcdist.mode(circuit).log_likelihood == pytest.approx(highest_on_grid(circuit))
