import math

import numpy as np
import pytest
from scipy import stats

import pcdist
from pcdist import CircuitBuilder, InvalidQuery, LimitExceeded, Variable
from pcdist.circuit.evaluation import evaluate
from pcdist.distance.comparable import comparable
from pcdist.queries.transforms import condition, marginal
from tests import brute_force
from tests.random_circuits import MIXED, binary_variables, random_circuit

X, Y = Variable("x", "continuous"), Variable("y", "continuous")
QUARTERS = np.arange(17) / 4
AXES = [
    np.array([(at, at) for at in QUARTERS] + [(at, at + 0.25) for at in QUARTERS[:-1]])
    if variable.kind == "continuous"
    else np.array([(at, at) for at in range(4)])
    for variable in MIXED
]


def random_event(random):
    """An event over MIXED, and which cells of AXES it holds."""
    maps, inside = [], np.zeros([len(axis) for axis in AXES], bool)
    for _ in range(random.integers(1, 5)):
        conditions, masks = {}, [np.ones(len(axis), bool) for axis in AXES]
        for index in random.choice(4, random.integers(1, 4), replace=False):
            middle, variable = AXES[index].mean(axis=1), MIXED[index]
            if variable.labels:
                masks[index] = random.random(4) < 0.6
                conditions[variable.name] = np.compress(masks[index], variable.labels).tolist()
                continue
            conditions[variable.name], masks[index] = [], ~masks[index]
            for _ in range(random.integers(1, 3)):
                low, high = np.sort(random.choice(QUARTERS[::2], 2, replace=False))
                start, end = random.choice(["min", "above"]), random.choice(["max", "below"])
                conditions[variable.name].append({start: low, end: high})
                at_ends = ((middle == low) & (start == "min")) | ((middle == high) & (end == "max"))
                masks[index] |= ((low < middle) & (middle < high)) | at_ends
        maps.append(conditions)
        inside[np.ix_(*masks)] = True
    return maps, inside


@pytest.mark.parametrize("seed", range(14))
def test_probabilities_and_conditionals_match_brute_force(seed):
    circuit = random_circuit(seed, deterministic=seed % 2, gaussians=seed % 4 == 1)
    random = np.random.default_rng(seed)
    masses = brute_force.cell_masses(circuit, AXES)
    (event, in_event), (given, in_given) = random_event(random), random_event(random)
    assert pcdist.probability(circuit, event) == pytest.approx(masses[in_event].sum(), abs=1e-12)
    expected = masses * in_given / masses[in_given].sum()
    np.testing.assert_allclose(brute_force.cell_masses(condition(circuit, given), AXES), expected, atol=1e-12)
    assert pcdist.probability(circuit, event, given) == pytest.approx(expected[in_event].sum(), abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_marginals_match_brute_force(seed):
    circuit = random_circuit(seed, deterministic=seed % 2)
    masses = brute_force.cell_masses(marginal(circuit, ["grasp", "a"]), [AXES[0], AXES[3]])
    np.testing.assert_allclose(masses, brute_force.cell_masses(circuit, AXES).sum(axis=(1, 2)), atol=1e-12)


@pytest.fixture
def point_and_densities():
    builder = CircuitBuilder([X, Y])
    lefts = [builder.dirac("x", 0.5), builder.uniform("x", 0, 1), builder.uniform("x", 0, 4)]
    products = [builder.product([left, builder.uniform("y", at, at + 1)]) for at, left in enumerate(lefts)]
    return builder.build(builder.sum(products, [0.01, 0.33, 0.66]))


@pytest.mark.parametrize(
    ("given", "shares"),
    [
        ({"x": 0.5}, [1, 0, 0]),
        ({"x": 0.25}, [0, 2 / 3, 1 / 3]),
        ({"x": [0.25, 0.5]}, [1, 0, 0]),
        ({"x": [0.25, 3]}, [0, 1 / 2, 1 / 2]),
        ([{"x": 0.25}, {"x": {"min": 2}}], [0, 0, 1]),
        ([{"x": 0.25}, {"x": 0.25}, {"x": 3}], [0, 1 / 2, 1 / 2]),
    ],
)
def test_evidence_at_a_point_takes_masses_before_densities(point_and_densities, given, shares):
    events = [{"y": {"min": at, "max": at + 1}} for at in range(3)]
    assert [pcdist.probability(point_and_densities, event, given) for event in events] == pytest.approx(shares)


def test_a_point_has_the_probability_of_its_mass(point_and_densities):
    assert pcdist.probability(point_and_densities, {"x": 0.5}) == pytest.approx(0.01)
    assert pcdist.probability(point_and_densities, {"x": 0.25}) == 0
    assert pcdist.probability(point_and_densities, {"x": 0.25}, given={"x": 0.25}) == pytest.approx(1)
    assert pcdist.probability(point_and_densities, {"x": {"min": "-Infinity", "max": None}}) == pytest.approx(1)
    assert [pcdist.probability(point_and_densities, event) for event in ({}, [], {"x": []})] == [1, 0, 0]


@pytest.mark.parametrize("given", [{"x": 5}, {"x": {"min": 4}}, {"x": 3, "y": 0.5}, []])
def test_impossible_evidence_is_an_error(point_and_densities, given):
    with pytest.raises(InvalidQuery, match="impossible"):
        condition(point_and_densities, given)


def test_evidence_whose_probability_underflows():
    builder = CircuitBuilder([X])
    circuit = builder.build(builder.sum([builder.gaussian("x", 0, 1), builder.gaussian("x", -9, 1)], [1, 1]))
    tail = condition(circuit, {"x": {"min": 60}})
    assert evaluate(tail, np.array([[60.01]]))[1] == pytest.approx(stats.truncnorm(60, np.inf).logpdf(60.01))


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"z": 1}, "no variable 'z'"),
        ({"grasp": "back"}, "no label 'back'.*'front'"),
        ({"grasp": {"min": 0}}, "symbolic"),
        ({"grasp": [["top"]]}, "no label"),
        ({"a": "1"}, "takes numbers"),
        ({"a": True}, "takes numbers"),
        ({"a": None}, "takes numbers"),
        ({"a": math.nan}, "NaN"),
        ({"a": 10**400}, "finite"),
        ({"a": {"max": math.nan}}, "NaN"),
        ({"a": {"minimum": 0}}, "`min` or `above`"),
        ({"a": {"min": 0, "above": 1}}, "both"),
        ({"a": {"min": 2, "max": 1}}, "after its end"),
        ({"count": 1.5}, "whole numbers"),
        ("a > 1", "maps variables"),
        ([[{"a": 1}]], "maps variables"),
    ],
)
def test_a_faulty_event_is_named(event, message):
    with pytest.raises(InvalidQuery, match=message):
        pcdist.probability(random_circuit(0), event)


def labelled(probabilities, **uniforms):
    variables = [Variable("c", "symbolic", tuple(probabilities))]
    builder = CircuitBuilder(variables + [Variable(name, "continuous") for name in uniforms])
    leaves = [builder.uniform(name, *ends) for name, ends in uniforms.items()]
    return builder.build(builder.product([builder.discrete("c", probabilities), *leaves]))


def test_text_numbers_and_truth_values_stay_apart():
    circuit = labelled({1: 0.5, "1": 0.3, 2: 0.2})
    assert [pcdist.probability(circuit, {"c": label}) for label in (1, 1.0, "1")] == pytest.approx([0.5, 0.5, 0.3])
    assert pcdist.probability(labelled({True: 0.9, False: 0.1}), {"c": 1}) == pytest.approx(0.9)
    for label in (True, "2"):
        with pytest.raises(InvalidQuery, match="no label"):
            pcdist.probability(circuit, {"c": label})


def test_a_union_that_would_shatter_is_refused(monkeypatch):
    monkeypatch.setattr("pcdist.queries.events.MAX_OVERLAP_STEPS", 10_000)
    circuit = random_circuit(0, binary_variables(60), units=2)
    with pytest.raises(LimitExceeded, match="overlap"):
        pcdist.probability(circuit, [{f"x{at}": 1, f"x{at + 30}": 1} for at in range(1, 31)])


def test_circuits_need_to_share_only_what_is_named():
    p = labelled({"top": 0.5, "left": 0.5}, x=(0, 1), y=(0, 1))
    q = labelled({"top": 0.5, "back": 0.5}, x=(0, 2), z=(0, 1))
    assert brute_force.l1(*comparable(p, q, ["x"], {"c": ["top", "left"]})) == pytest.approx(1)
    assert brute_force.l1(*comparable(p, q, ["c"], {"c": ["top", "left"]})) == pytest.approx(1)
    assert brute_force.l1(*comparable(p, q, ["x", "c"], {"c": "top", "x": 0.5})) == pytest.approx(0)
    with pytest.raises(InvalidQuery, match=r"In q: .*impossible"):
        comparable(p, q, ["x"], {"c": "left"})
    with pytest.raises(InvalidQuery, match=r"In q: .*no variable 'y'"):
        comparable(p, q, ["x"], {"y": 0.5})
    with pytest.raises(InvalidQuery, match=r"^'c' has no label 'side'"):
        comparable(p, q, ["x"], {"c": "side"})
    with pytest.raises(pcdist.IncompatibleCircuits):
        comparable(p, q)
