import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.circuit import SUM
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.leaves import Interval
from pcdist.circuit.sampling import sample_rows
from tests import brute_force
from tests.models import product_of, widened_tree
from tests.random_circuits import MIXED, binary_variables, random_circuit
from tests.shared import shared_circuit

seeds = st.integers(0, 10**6)


def children_share_mass(circuit):
    axes = brute_force.cells(circuit)
    masses = brute_force.node_masses(circuit, axes)
    sums = np.flatnonzero(circuit.graph.kind == SUM)
    return any((sum(masses[child] > 0 for child in circuit.children(node)) > 1).any() for node in sums)


@given(seeds, st.booleans(), st.booleans())
def test_determinism_against_brute_force(seed, deterministic, binary):
    options = {"variables": binary_variables(4), "units": 2} if binary else {}
    circuit = random_circuit(seed, deterministic=deterministic, **options)
    assert pcdist.properties(circuit).deterministic is not children_share_mass(circuit)


def test_children_that_are_disjoint_without_a_separating_value():
    builder = CircuitBuilder(binary_variables(2))

    def parity(value):
        pairs = [builder.product([builder.dirac("x1", bit), builder.dirac("x2", bit ^ value)]) for bit in (0, 1)]
        return builder.sum(pairs, [0.5, 0.5])

    assert pcdist.properties(builder.build(builder.sum([parity(0), parity(1)], [0.5, 0.5]))).deterministic


def test_wide_sums():
    assert pcdist.properties(widened_tree(0, overlap=0, variables=2, leaves=300)).deterministic
    assert pcdist.properties(widened_tree(0, overlap=1e-9, variables=2, leaves=300)).deterministic is False
    p, q = (widened_tree(seed, overlap=0, variables=2, leaves=200, bins=2) for seed in (1, 2))
    assert pcdist.l1(p, q).l1 == pytest.approx(brute_force.l1(p, q), abs=1e-12)


def test_structured_decomposability():
    builder = CircuitBuilder(binary_variables(3))
    a, b, c = (builder.dirac(f"x{number}", 0) for number in (1, 2, 3))
    left, right = builder.product([builder.product([a, b]), c]), builder.product([a, builder.product([b, c])])
    flat = builder.product([a, b, c])
    assert pcdist.properties(builder.build(builder.sum([left, flat], [0.5, 0.5]))).structured_decomposable
    assert not pcdist.properties(builder.build(builder.sum([left, right], [0.5, 0.5]))).structured_decomposable


@pytest.mark.parametrize("name", ["public/psdd/plants_500.psdd.gz", "models/pm6/thesis_robot_p.json"])
def test_learned_circuits(name):
    found = pcdist.properties(shared_circuit(name))
    assert (found.deterministic, found.structured_decomposable) == (True, True)


@given(seeds, st.booleans(), st.booleans())
def test_a_product_multiplies_likelihoods(seed, deterministic, gaussians):
    p, q = (
        random_circuit(seed + step, MIXED[:2], deterministic=deterministic, gaussians=gaussians, points=False)
        for step in range(2)
    )
    circuit, log_constant = pcdist.product(p, q)
    rows = sample_rows(p, 50, np.random.default_rng(0))
    expected = evaluate(p, rows)[1] + evaluate(q, rows)[1]
    np.testing.assert_allclose(evaluate(circuit, rows)[1] + log_constant, expected, atol=1e-10)


def test_a_product_on_different_vtrees_against_enumeration():
    p, q = (random_circuit(seed, binary_variables(8), units=2) for seed in (5, 9))
    axes = [np.array([(0, 0), (1, 1)])] * 8
    masses = brute_force.cell_masses(p, axes) * brute_force.cell_masses(q, axes)
    found = pcdist.product(p, q)
    assert found.constant == pytest.approx(masses.sum()) and found.constant > 0
    np.testing.assert_allclose(brute_force.cell_masses(found.circuit, axes), masses / masses.sum(), atol=1e-14)


def test_a_constant_below_the_range_of_floats():
    wide = product_of([[Interval(0, 1e10)]] * 50)
    assert pcdist.product(wide, wide).log_constant == pytest.approx(-500 * math.log(10))


def test_a_product_of_disjoint_circuits_is_refused():
    builder = CircuitBuilder([Variable("x", "continuous")])
    with pytest.raises(pcdist.InvalidQuery, match="do not meet"):
        pcdist.product(builder.build(builder.uniform("x", 0, 1)), builder.build(builder.uniform("x", 1, 2)))
