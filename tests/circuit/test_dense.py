"""Dense evaluation of many rows, against that of a few, which shares no arithmetic with it."""

import numpy as np
import pytest

from benchmarks.mixtures import names
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.dense.machine import evaluate_densely
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from tests.mixtures import hidden_chain
from tests.random_circuits import random_circuit


def assert_agrees(circuit, rows):
    """So few rows are routed through the circuit, in logs."""
    (hits, logs), (routed_hits, routed_logs) = evaluate_densely(circuit, rows), evaluate(circuit, rows)
    assert hits.tolist() == routed_hits.tolist()
    assert logs == pytest.approx(routed_logs, rel=1e-13, abs=1e-13)
    return logs


@pytest.mark.parametrize("seed", range(30))
def test_any_circuit_with_point_masses_gaps_and_impossible_rows(seed):
    circuit, random = random_circuit(seed, gaussians=seed % 2), np.random.default_rng(seed)
    rows = np.vstack([sample_rows(each, 25, random) for each in (circuit, random_circuit(seed + 100))])
    rows[random.random(rows.shape) < 0.1] = np.nan
    assert_agrees(circuit, rows)


@pytest.mark.parametrize("binary", [False, True])
def test_densities_that_underflow(binary):
    circuit = hidden_chain(0, 1500, 2, binary=binary)
    rows = np.random.default_rng(0).integers(2, size=(40, 1500)) * (1.0 if binary else 1e3)
    assert (assert_agrees(circuit, rows) < -800).all()


def test_a_tiny_weight_or_mass_may_be_all_that_is_left():
    builder = CircuitBuilder([Variable(name, "integer") for name in names(5)])
    parts = [
        builder.product([builder.discrete(name, masses) for name in names(5)])
        for masses in ({0: 1}, {1: 1e-120, 2: 1, 4: 1e-100}, {2: 1, 3: 1e-310})
    ]
    circuit = builder.build(builder.sum(parts, [1, 1e-320, 1e-200]))
    logs = assert_agrees(circuit, np.repeat(np.arange(6.0)[:, None], 5, axis=1))
    assert np.isfinite(logs).tolist() == [True] * 5 + [False]
