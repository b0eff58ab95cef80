"""Whole layers against closed forms, and the evaluation of their large leaves."""

import numpy as np
import pytest
from scipy.stats import binom

import pcdist
from pcdist.circuit import layers
from pcdist.circuit.dense.machine import evaluate_densely
from pcdist.circuit.layers import NOTHING, LayerBuilder, logits_of, logs_of
from pcdist.client.bodies import json_rows


def test_unnormalised_layers_define_a_function_that_is_scaled_to_mass_one():
    generator, builder = np.random.default_rng(0), LayerBuilder()
    left, right, weights = generator.random((2, 40)), generator.random((3, 20)), generator.random(6)
    left[0, [0, 39]] = right[1, 7] = 0
    pairs = builder.pairs(builder.categoricals(0, logs_of(left)), builder.categoricals(1, logs_of(right)))
    circuit = builder.finished(builder.sums(pairs, logs_of(weights)))
    joint = np.einsum("ij,ix,jy->xy", weights.reshape(2, 3), left, right)
    joint /= joint.sum()
    rows = np.indices(joint.shape).reshape(2, -1).T.astype(float)
    assert np.exp(evaluate_densely(circuit, rows)[1]) == pytest.approx(joint.ravel(), rel=1e-12)
    odd = np.array([[np.nan, 3], [-1, 3], [40, 3], [2.5, 3], [-0.4, 3], [1e300, 3], [-np.inf, 3]])
    assert np.exp(evaluate_densely(circuit, odd)[1]) == pytest.approx([joint[:, 3].sum(), 0, 0, 0, 0, 0, 0])
    assert "scaled to 1" in circuit.warnings[0]


@pytest.mark.parametrize("chance", [0, 0.3, 1])
def test_binomial_leaves_with_their_own_numbers_of_trials(chance):
    builder = LayerBuilder()
    leaves = builder.binomials(0, [2, 30], logits_of(np.array([0.5, chance])))
    circuit, hits = builder.finished(builder.sums(leaves, np.log([0.5, 0.5]))), np.arange(32)
    expected = (binom.pmf(hits, 2, 0.5) + binom.pmf(hits, 30, chance)) / 2
    assert np.exp(pcdist.log_likelihood(circuit, hits[:, None])) == pytest.approx(expected, rel=1e-11, abs=0)


def test_padding_is_no_factor():
    builder = LayerBuilder()
    leaf = builder.gaussians(0, np.zeros(1), np.ones(1))[0]
    assert builder.products(np.array([[NOTHING, leaf], [NOTHING, NOTHING]])).tolist() == [leaf, NOTHING]


def test_refusals(monkeypatch):
    with pytest.raises(pcdist.Unsupported, match="squared"):
        logs_of(np.array([1.0, -0.1]))
    with pytest.raises(pcdist.InvalidCircuit, match="NaN"):
        LayerBuilder().categoricals(0, np.array([0, np.nan]))
    monkeypatch.setattr(layers, "MOST_EDGES", 5)
    with pytest.raises(pcdist.LimitExceeded):
        LayerBuilder().categoricals(0, np.zeros((2, 3)))


def test_an_array_of_rows_has_numbered_columns():
    builder = LayerBuilder()
    circuit = builder.finished(
        builder.products(np.array([builder.binomials(at, 1, np.array(at)) for at in range(11)]))
    )
    rows = np.eye(11)
    rows[0, 1] = np.nan
    assert pcdist.log_likelihood(circuit, rows) == pytest.approx(pcdist.log_likelihood(circuit, json_rows(rows)))
    with pytest.raises(pcdist.InvalidQuery, match="10 columns"):
        pcdist.log_likelihood(circuit, rows[:, 1:])
