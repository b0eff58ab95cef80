import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcdist import CircuitBuilder, IncompatibleCircuits, InvalidCircuit, Variable
from pcdist.circuit.align import align
from pcdist.circuit.circuit import LEAF
from pcdist.circuit.compact import compact
from tests import brute_force
from tests.random_circuits import MIXED, random_circuit, rebuilt

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda b: b.uniform("a", 1, 1), "empty"),
        (lambda b: b.uniform("a", 0, math.inf), "finite interval"),
        (lambda b: b.uniform("count", 0, 1), "integer"),
        (lambda b: b.uniform("other", 0, 1), "'other' is not declared"),
        (lambda b: b.gaussian("a", 0, 0), "scale"),
        (lambda b: b.gaussian("a", math.nan, 1), "location"),
        (lambda b: b.dirac("count", 0.5), "whole number"),
        (lambda b: b.discrete("grasp", {"below": 1}), "'below' is no value"),
        (lambda b: b.discrete("count", {1: -0.1}), "not negative"),
        (lambda b: b.sum([b.dirac("a", 0)], [math.nan], name="s"), "node s: a weight is NaN"),
        (lambda b: b.log_sum([b.dirac("a", 0)], [math.nan]), "NaN"),
        (lambda b: b.sum([b.dirac("a", 0), b.dirac("b", 0)], [0.5, 0.5]), "not smooth.*'a', 'b'"),
        (lambda b: b.product([b.dirac("a", 0), b.dirac("a", 1)]), "not decomposable.*'a'"),
        (lambda b: b.product([]), "at least one child"),
        (lambda b: b.build(b.sum([b.dirac("a", 0)], [0])), "total mass is 0"),
    ],
)
def test_faults_are_named(make, cause):
    with pytest.raises(InvalidCircuit, match=cause):
        make(CircuitBuilder(MIXED))


def test_the_whole_function_is_scaled_and_not_each_sum():
    builder = CircuitBuilder(MIXED)
    heavy = builder.sum([builder.dirac("a", 0)], [3])
    circuit = builder.build(builder.sum([heavy, builder.dirac("a", 1)], [0.5, 0.5]))
    assert circuit.weights(circuit.root) == pytest.approx([0.75, 0.25])
    assert "total mass was 2" in circuit.warnings[0]


@given(seeds)
def test_building_again_keeps_the_id(seed):
    circuit = random_circuit(seed, gaussians=True)
    assert rebuilt(circuit).id == circuit.id != random_circuit(seed + 1, gaussians=True).id


@given(seeds, st.booleans(), st.booleans())
def test_compacting_keeps_the_distribution(seed, deterministic, gaussians):
    circuit = random_circuit(seed, deterministic=deterministic, gaussians=gaussians)
    assert brute_force.l1(circuit, compact(circuit)) < 1e-12
    assert compact(circuit).nodes < circuit.nodes


def test_a_deep_chain_over_one_variable_becomes_one_leaf():
    builder = CircuitBuilder(MIXED)
    node = builder.uniform("a", 0, 1)
    for level in range(1, 10_000):
        node = builder.sum([node, builder.uniform("a", level, level + 1)], [level / (level + 1), 1 / (level + 1)])
    table = compact(builder.build(node))
    assert table.graph.kind.tolist() == [LEAF]
    np.testing.assert_allclose(table.intervals.mass, 1e-4)


def one_leaf(variable, probabilities):
    builder = CircuitBuilder([variable])
    return builder.build(builder.discrete(variable.name, probabilities))


def test_labels_match_by_value():
    p = one_leaf(Variable("v", "symbolic", ("c", "b")), {"b": 0.5, "c": 0.5})
    q = one_leaf(Variable("v", "symbolic", ("a", "b")), {"a": 0.75, "b": 0.25})
    assert brute_force.l1(p, q) == pytest.approx(1.5)


def test_whole_labels_match_the_values_of_an_integer_variable():
    p = one_leaf(Variable("v", "symbolic", (5, 7)), {5: 0.5, 7: 0.5})
    assert brute_force.l1(p, one_leaf(Variable("v", "integer"), {7: 1})) == pytest.approx(1)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (Variable("w", "symbolic", ("#1",), hashed=True), "only p has 'v'; only q has 'w'"),
        (Variable("v", "symbolic", ("#2",), hashed=True), "share none"),
        (Variable("v", "symbolic", ("top",)), "unresolved hashes in p"),
    ],
)
def test_circuits_that_cannot_be_matched_are_refused(other, cause):
    p = one_leaf(Variable("v", "symbolic", ("#1",), hashed=True), {"#1": 1})
    with pytest.raises(IncompatibleCircuits, match=cause):
        align(p, one_leaf(other, {other.labels[0]: 1}))
