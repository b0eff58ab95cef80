"""The Gaussian leaf over several variables, against SciPy."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import pcdist
from benchmarks.mixtures import Mixture, names, random_mixture
from pcdist import CircuitBuilder, InvalidCircuit, Unsupported, Variable
from pcdist.circuit.circuit import circuit_state, restored_circuit

MIXTURE = random_mixture(0, 3, 4)
CIRCUIT = MIXTURE.circuit()
POINTS = np.random.default_rng(1).normal(size=(50, 4))


def frame(points, columns=None):
    return pl.DataFrame(points, schema=columns or names(points.shape[1]), orient="row")


def test_likelihoods_near_and_far():
    points = np.vstack([POINTS, 1e4 * POINTS])
    assert pcdist.log_likelihood(CIRCUIT, frame(points)) == pytest.approx(MIXTURE.log_density(points), rel=1e-12)


def test_missing_values_and_marginals():
    gaps, kept = POINTS.copy(), [0, 2]
    gaps[::2, [1, 3]] = np.nan
    expected = MIXTURE.log_density(POINTS)
    expected[::2] = MIXTURE.log_density(POINTS[::2, kept], kept)
    assert pcdist.log_likelihood(CIRCUIT, frame(gaps)) == pytest.approx(expected)
    marginal = pcdist.marginal(CIRCUIT, ["x2", "x0"])
    assert pcdist.log_likelihood(marginal, frame(POINTS[::2, kept], ["x0", "x2"])) == pytest.approx(expected[::2])
    assert pcdist.log_likelihood(CIRCUIT, [{}]) == pytest.approx([0], abs=1e-15)


def test_the_order_of_variables_does_not_matter():
    builder, order = CircuitBuilder(CIRCUIT.variables), [2, 0, 3, 1]
    parts = [
        builder.multivariate_gaussian([f"x{at}" for at in order], mean[order], covariance[order][:, order])
        for mean, covariance in zip(*MIXTURE[1:], strict=True)
    ]
    assert builder.build(builder.sum(parts, MIXTURE.weights.tolist())).id == CIRCUIT.id


def test_samples_have_the_moments():
    rows = pl.DataFrame(pcdist.sample(CIRCUIT, 40_000, seed=0)).to_numpy()
    weights, means, covariances = MIXTURE
    squares = np.tensordot(weights, covariances + means[:, :, None] * means[:, None], 1)
    assert rows.mean(axis=0) == pytest.approx(weights @ means, abs=0.03)
    assert rows.T @ rows / len(rows) == pytest.approx(squares, abs=0.07)


@pytest.mark.parametrize("pinned", [[1], [3, 0], [0, 1, 2]])
def test_conditioning_on_points_divides_the_density(pinned):
    points = POINTS.copy()
    points[:, pinned] = POINTS[0, pinned]
    given = pcdist.condition(CIRCUIT, {f"x{at}": POINTS[0, at] for at in pinned})
    expected = MIXTURE.log_density(points) - MIXTURE.log_density(POINTS[0, pinned], pinned)
    assert pcdist.log_likelihood(given, frame(points)) == pytest.approx(expected)


def test_probabilities_of_one_and_two_ranges():
    laws = [stats.multivariate_normal(mean[:2], matrix[:2, :2]) for mean, matrix in zip(*MIXTURE[1:], strict=True)]
    expected = MIXTURE.weights @ [law.cdf([0.5, 1], lower_limit=[-np.inf, -1]) for law in laws]
    event = {"x0": {"max": 0.5}, "x1": {"min": -1, "max": 1}}
    assert pcdist.probability(CIRCUIT, event) == pytest.approx(expected, abs=1e-5)
    assert pcdist.probability(CIRCUIT, event | {"x2": 0.5}) == 0
    centred = Mixture(np.ones(1), np.zeros((1, 2)), np.array([[[1, 0.5], [0.5, 1]]])).circuit()
    assert pcdist.probability(centred, {"x0": {"min": 0}, "x1": {"min": 0}}) == pytest.approx(1 / 3, abs=1e-14)
    assert pcdist.probability(centred, {"x0": {"min": 0}}) == pytest.approx(0.5)


def test_the_mode_counts_the_dependence():
    builder = CircuitBuilder([*CIRCUIT.variables[:2], Variable("n", "integer")])
    parts = [
        builder.product(
            [builder.multivariate_gaussian(names(2), [n, n], [[1, r], [r, 1]]), builder.discrete("n", {n: 1})]
        )
        for n, r in enumerate([0.1, 0.99])
    ]
    assert pcdist.mode(builder.build(builder.sum(parts, [0.7, 0.3]))).state == {"n": 1, "x0": 1, "x1": 1}


def test_an_explanation_sees_a_change_of_correlation_alone():
    matrices = np.array([np.eye(3), np.eye(3)])
    matrices[:, 1, 2] = matrices[:, 2, 1] = 0.5, -0.5
    p, q = (Mixture(np.ones(1), np.zeros((1, 3)), matrix[None]).circuit() for matrix in matrices)
    explanation = pcdist.explain(p, q, pair=["x1", "x2"], bins=2)
    assert max(each.l1 for each in explanation.variables) < 1e-6
    assert set(explanation.regions[0].event) == {"x1", "x2"}
    assert abs(explanation.regions[0].difference) == pytest.approx(1 / 6, abs=0.04)
    assert explanation.map.p == pytest.approx(np.array([[1 / 3, 1 / 6], [1 / 6, 1 / 3]]))


def test_it_survives_files_and_checkpoints(tmp_path):
    for circuit in (CIRCUIT, pcdist.condition(CIRCUIT, {"x1": 0.5}), pcdist.marginal(CIRCUIT, ["x0", "x3"])):
        pcdist.save(circuit, tmp_path / "saved.json")
        assert json.loads((tmp_path / "saved.json").read_text())["version"] == 2
        assert pcdist.load(tmp_path / "saved.json").id == restored_circuit(circuit_state(circuit)).id == circuit.id


def test_a_file_of_version_2_keeps_its_id():
    file = Path(__file__).parents[1] / "fixtures" / "version_2.json"
    assert pcdist.load(file).id == "9aca7a38576e2ee5c1b91b3ed2d0245b"


def test_a_diagonal_covariance_is_a_product_in_a_file_of_version_1(tmp_path):
    pcdist.save(random_mixture(0, 2, 3, correlated=False).circuit(), tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["version"] == 1


@pytest.mark.parametrize(
    ("covariance", "cause"),
    [
        ([[1, 0.5], [0.4, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1e-20, 1e-10], [1e-10, 1]], "not positive definite"),
        ([[0, 0], [0, 1]], "'x0' has the variance 0"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([[1, 0], [0]], "2 × 2"),
    ],
)
def test_a_bad_covariance_is_named(covariance, cause):
    with pytest.raises(InvalidCircuit, match=cause):
        CircuitBuilder(CIRCUIT.variables).multivariate_gaussian(names(2), [0, 0], covariance)


@pytest.mark.parametrize(
    "query",
    [
        lambda: pcdist.condition(CIRCUIT, {"x0": {"min": 0}}),
        lambda: pcdist.condition(CIRCUIT, {"x0": [0.0, 1.0]}),
        lambda: pcdist.probability(CIRCUIT, {name: {"min": 0} for name in names(3)}),
        lambda: pcdist.product(CIRCUIT, CIRCUIT),
        lambda: pcdist.shallow(CIRCUIT),
        lambda: pcdist.to_probabilistic_model(CIRCUIT),
    ],
)
def test_what_it_cannot_answer_is_refused_by_name(query):
    with pytest.raises(Unsupported, match="multivariate Gaussian leaf"):
        query()
