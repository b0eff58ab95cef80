import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdist
from pcdist import CircuitBuilder, InvalidInput, LimitExceeded
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM
from pcdist.circuit.compact import compact
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.queries.shallow import count_products
from tests import brute_force
from tests.models import independent
from tests.random_circuits import MIXED, random_circuit
from tests.shared import shared_circuit


def fair_coins(count):
    return independent([0.5] * count)


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
@settings(max_examples=20)
def test_a_shallow_circuit_is_the_same_distribution(seed, split_discrete, compacted):
    source = random_circuit(seed, MIXED[1:], gaussians=True, units=3)
    source = compact(source) if compacted else source
    flat = pcdist.shallow(source, split_discrete=split_discrete)
    kind, products = flat.graph.kind, flat.children(flat.root)
    assert kind[flat.root] == SUM
    assert len(products) == count_products(source, split_discrete)
    assert all(kind[node] == PRODUCT and kind[flat.children(node)].tolist() == [LEAF] * 3 for node in products)
    assert (np.diff(flat.points.start) + np.diff(flat.intervals.start)).max() == 1 or not split_discrete
    assert brute_force.l1(source, flat, refine=2) < 1e-12


def test_the_likelihoods_stay_also_on_point_masses():
    source = random_circuit(3, gaussians=True, units=3)
    rows = sample_rows(source, 200, np.random.default_rng(0))
    np.testing.assert_allclose(evaluate(pcdist.shallow(source), rows), evaluate(source, rows), atol=1e-10)


def test_discrete_leaves_are_split_only_on_request():
    assert count_products(fair_coins(10)) == 1
    flat = pcdist.shallow(fair_coins(10), split_discrete=True)
    assert flat.weights(flat.root) == [1 / 1024] * 1024


def test_a_saved_shallow_circuit_keeps_its_id(tmp_path):
    flat = pcdist.shallow(random_circuit(1, MIXED[1:]))
    pcdist.save(flat, tmp_path / "flat.json")
    assert pcdist.load(tmp_path / "flat.json").id == flat.id


def test_ten_thousand_levels():
    builder = CircuitBuilder(MIXED[:1])
    node = builder.uniform("a", 0, 1)
    for _ in range(10_000):
        node = builder.product([builder.sum([node], [1.0])])
    assert pcdist.shallow(builder.build(node)).nodes == 3


def test_too_many_products_are_refused_with_their_count():
    assert pcdist.shallow(fair_coins(4), split_discrete=True, max_products=16).edges == 16 * 5
    with pytest.raises(LimitExceeded, match=r"16 products.*limit is 15.*Exact L1 does not need it"):
        pcdist.shallow(fair_coins(4), split_discrete=True, max_products=15)
    with pytest.raises(LimitExceeded, match=r"about 1\.1e602 products"):
        pcdist.shallow(fair_coins(2000), split_discrete=True)
    with pytest.raises(InvalidInput, match="max_products"):
        pcdist.shallow(fair_coins(1), max_products=0)


def test_the_breast_cancer_tree_is_refused():
    with pytest.raises(LimitExceeded, match=r"about \d\.\de1[89] products"):
        pcdist.shallow(shared_circuit("models/pm6/breast_cancer_q.json"))
