import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pcdist
from pcdist.circuit.compact import compact
from pcdist.circuit.flows.evaluator import flow_evaluator
from pcdist.circuit.flows.structure import joined, separated
from pcdist.circuit.sampling import sample_rows
from pcdist.formats.files import read_circuit, write_circuit
from tests.learn.strudel.bits import clustered, probabilities, states
from tests.shared import shared_circuit


def builder_over(count):
    return pcdist.CircuitBuilder(pcdist.Variable(f"x{number + 1}", "integer") for number in range(count))


@pytest.mark.parametrize("components", [1, 2, 8, 11])
@pytest.mark.parametrize("form", [lambda circuit: circuit, compact])
def test_shared_flows_survive_storage_and_compaction(components, form):
    learned = pcdist.fit(clustered(400), "strudel_mixture", components=components, max_splits=12)
    stored = read_circuit(write_circuit(learned))
    assert stored.id == learned.id
    assert joined(separated(stored)).graph.weight == pytest.approx(learned.graph.weight)
    circuit, rows = form(stored), np.tile(states(7), (9, 1))[:-3]
    assert len(separated(circuit).shares) == components
    assert np.exp(flow_evaluator(circuit)(rows)) == pytest.approx(probabilities(learned, rows), rel=1e-12)


@pytest.mark.parametrize("name", ["asia.uai.psdd", "msnbc-yitao-a.psdd.gz", "plants_100.psdd.gz"])
def test_flows_through_files(name):
    circuit, generator = shared_circuit(f"public/psdd/{name}"), np.random.default_rng(0)
    rows = np.vstack(
        [sample_rows(circuit, 50, generator), generator.integers(2, size=(50, len(circuit.variables)))]
    )
    for form in (circuit, compact(circuit)):
        assert np.exp(flow_evaluator(form)(rows)) == pytest.approx(probabilities(circuit, rows), rel=1e-9, abs=0)


def test_missing_and_impossible_values():
    evaluator = flow_evaluator(pcdist.fit(clustered(50, columns=2), "chow_liu"))
    np.testing.assert_equal(evaluator(np.array([[np.nan, 1], [2, 1], [-1, np.nan]])), [np.nan, -np.inf, np.nan])
    assert evaluator(np.zeros((0, 2))).shape == (0,)


def test_a_rare_overlap_is_found_in_its_rows():
    builder = builder_over(20)
    ones = [builder.discrete(f"x{number + 1}", {1: 1.0}) for number in range(20)]
    coins = [builder.discrete(f"x{number + 1}", {0: 0.5, 1: 0.5}) for number in range(20)]
    circuit = builder.build(builder.sum([builder.product(ones), builder.product(coins)], [0.5, 0.5]))
    answers = flow_evaluator(circuit)(np.array([[1.0] * 20, [0.0] * 20]))
    np.testing.assert_allclose(answers, [np.nan, 21 * np.log(0.5)])


def test_densities_get_no_evaluator():
    builder = pcdist.CircuitBuilder([pcdist.Variable("x", "continuous")])
    assert flow_evaluator(builder.build(builder.dirac("x", 0))) is None


@given(seed=st.integers(0, 10**6), shapes=st.lists(st.integers(0, 2), min_size=1, max_size=4))
def test_no_circuit_gets_a_wrong_number(seed, shapes):
    """Components of one shape are wired alike. Any of them may overlap within itself."""
    builder, weights = builder_over(3), np.random.default_rng(seed)

    def node(names, shape):
        if len(names) == 1:
            values = shape.choice(3, shape.choice([1, 1, 2, 3]), replace=False).tolist()
            return builder.discrete(names[0], dict(zip(values, weights.dirichlet([1] * len(values)), strict=True)))
        count = shape.integers(1, 3)
        products = [builder.product([node(names[:1], shape), node(names[1:], shape)]) for _ in range(count)]
        return builder.sum(products, weights.dirichlet([1] * count))

    components = [node(["x1", "x2", "x3"], np.random.default_rng([seed, shape])) for shape in shapes]
    circuit = builder.build(builder.sum(components, weights.dirichlet([1] * len(shapes))))
    rows = np.indices((3, 3, 3)).reshape(3, -1).T.astype(float)
    for form in (circuit, compact(circuit)):
        evaluator = flow_evaluator(form)
        answers = np.exp(evaluator(rows)) if evaluator else np.full(len(rows), np.nan)
        answered = ~np.isnan(answers)
        assert answers[answered] == pytest.approx(probabilities(circuit, rows)[answered])
        assert answered.all() or not pcdist.properties(circuit).deterministic
