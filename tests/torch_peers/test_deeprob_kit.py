"""The files of what deeprob-kit learned, against its own likelihoods. See requirements/torch-peers.txt."""

import numpy as np
import pytest

import pcdist

pytest.importorskip("deeprob")
from deeprob.spn.algorithms.inference import log_likelihood
from deeprob.spn.learning.wrappers import learn_estimator
from deeprob.spn.structure.cltree import BinaryCLT
from deeprob.spn.structure.io import save_binary_clt_json, save_spn_json
from deeprob.spn.structure.leaf import Bernoulli, Categorical, Gaussian, Isotonic, Uniform


def check(path, rows, expected):
    circuit = pcdist.load(path)
    np.testing.assert_allclose(pcdist.log_likelihood(circuit, rows), np.ravel(expected), rtol=1e-6, atol=1e-5)
    assert not circuit.warnings


def bits():
    generator = np.random.default_rng(0)
    return (generator.random((400, 6)).cumsum(axis=1)[:, [3, 0, 5, 1, 4, 2]] % 2 < 1).astype(np.float32)


def test_every_leaf(tmp_path):
    generator = np.random.default_rng(0)
    mode = generator.integers(2, size=400)
    columns = [generator.normal(3 * mode), mode ^ (generator.random(400) < 0.2), generator.choice([0, 2, 5], 400)]
    rows = np.column_stack([*columns, generator.random(400) + mode, generator.gamma(2 + mode)]).astype(np.float32)
    leaves = [Gaussian, Bernoulli, Categorical, Uniform, Isotonic]
    root = learn_estimator(rows, leaves, min_rows_slice=100, random_state=0, verbose=False)
    save_spn_json(root, tmp_path / "spn.json")
    # Off the ends of the leaves, which the file rounds.
    inner = rows[:100] + np.float32([0, 0, 0, 1e-4, 1e-4])
    expected = log_likelihood(root, inner)
    check(tmp_path / "spn.json", inner[expected > -25], expected[expected > -25])


def test_chow_liu_leaves(tmp_path):
    rows = bits()
    settings = {"learn_leaf": "binary-clt", "learn_leaf_kwargs": {"to_pc": False}, "min_rows_slice": 300}
    root = learn_estimator(rows, [Bernoulli] * 6, [[0, 1]] * 6, random_state=0, verbose=False, **settings)
    save_spn_json(root, tmp_path / "spn.json")
    assert "BinaryCLT" in (tmp_path / "spn.json").read_text()
    check(tmp_path / "spn.json", rows, log_likelihood(root, rows))


def test_a_chow_liu_tree_alone(tmp_path):
    rows, scope = bits(), [4, 2, 0, 1, 5, 3]
    tree = BinaryCLT(scope, root=1)
    tree.fit(rows[:, scope], [[0, 1]] * 6, alpha=0.1, random_state=0)
    save_binary_clt_json(tree, tmp_path / "tree.json")
    check(tmp_path / "tree.json", rows, tree.log_likelihood(rows[:, scope]))
