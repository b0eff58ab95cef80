import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pcdist
from pcdist import CircuitBuilder, InvalidInput, Variable
from pcdist.analysis.explain.conditions import percentages
from pcdist.analysis.explain.explaining import Explaining
from pcdist.analysis.explain.explanation import ExplainOptions, Explanation
from tests import brute_force
from tests.distance.stepping import results
from tests.random_circuits import MIXED, binary_variables, random_circuit, rebuilt

seeds = st.integers(0, 10**6)
JOINTS = [Variable(f"joint{number}", "continuous") for number in range(11)]


def arm(shifted):
    """Two modes over 11 variables. The shift moves a tenth of joint7 from [0.6, 0.8] to [0.2, 0.4]."""
    builder = CircuitBuilder(JOINTS)
    fifths = [builder.uniform("joint7", at / 5, (at + 1) / 5) for at in range(5)]
    special = builder.sum(fifths, [0.2, 0.3, 0.2, 0.1, 0.2] if shifted else [0.2] * 5)
    modes = [
        builder.product(
            [special, *(builder.uniform(each.name, mode, mode + 2) for each in JOINTS if each.name != "joint7")]
        )
        for mode in (0, 1)
    ]
    return builder.build(builder.sum(modes, [0.3, 0.7]))


def test_a_planted_shift_is_ranked_first_and_its_regions_are_found():
    explanation = pcdist.explain(arm(True), arm(False))
    first, second = explanation.variables[:2]
    assert (first.variable, first.l1, second.l1) == ("joint7", pytest.approx(0.2), pytest.approx(0, abs=1e-12))
    assert [region.text for region in explanation.regions] == [
        "0.2 <= joint7 < 0.4: 30% of p, 20% of q",
        "0.6 <= joint7 < 0.8: 10% of p, 20% of q",
    ]
    assert explanation.regions[0].event == {"joint7": {"min": 0.2, "below": 0.4}}
    assert explanation.explained_l1 == pytest.approx(0.2)
    assert explanation.map.x.variable == "joint7"


@pytest.mark.parametrize(
    ("count", "involved"), [(11, (3, 8)), (11, (2, 5, 9)), (12, (1, 4, 7, 10)), (300, (17, 290))]
)
def test_a_difference_in_dependence_alone_is_found(count, involved):
    variables, names = binary_variables(count), [f"x{number}" for number in involved]
    builder = CircuitBuilder(variables)
    others = [builder.discrete(each.name, {0: 0.4, 1: 0.6}) for each in variables if each.name not in names]
    states = list(itertools.product((0, 1), repeat=len(names)))
    cells = [
        builder.product(
            [builder.discrete(*entry) for entry in zip(names, ({bit: 1} for bit in state), strict=True)]
        )
        for state in states
    ]
    p, q = (
        builder.build(builder.product([builder.sum(cells, weights), *others]))
        for weights in ([1 + 0.8 * (-1) ** sum(state) for state in states], [1] * len(states))
    )
    explanation = pcdist.explain(p, q, regions=4)
    assert explanation.variables[0].l1 < 1e-12
    assert [list(region.event) for region in explanation.regions] == [names] * 4
    assert [abs(region.difference) for region in explanation.regions] == pytest.approx([0.8 / len(states)] * 4)


@given(seeds, st.booleans())
@settings(max_examples=8)
def test_regions_are_disjoint_and_agree_with_probability(seed, gaussians):
    p, q = random_circuit(seed, gaussians=gaussians), random_circuit(seed + 1)
    explanation = pcdist.explain(p, q, conditions=3)
    regions = explanation.regions
    assert regions
    for region in regions:
        assert 1 <= len(region.event) <= 3
        assert region.p == pytest.approx(pcdist.probability(p, region.event), abs=1e-12)
        assert region.q == pytest.approx(pcdist.probability(q, region.event), abs=1e-12)
    events = [region.event for region in regions]
    assert pcdist.probability(p, events) == pytest.approx(sum(region.p for region in regions))
    assert pcdist.probability(q, events) == pytest.approx(sum(region.q for region in regions))
    assert gaussians or 0.3 < explanation.explained_l1 / brute_force.l1(p, q) <= 1 + 1e-12


@given(seeds)
@settings(max_examples=10)
def test_the_ranking_has_the_distances_of_the_marginals(seed):
    p, q = random_circuit(seed), random_circuit(seed + 1)
    axes = brute_force.cells(p, q)
    difference = brute_force.cell_masses(p, axes) - brute_force.cell_masses(q, axes)
    truth = {each.name: np.abs(np.einsum(difference, range(4), [index])).sum() for index, each in enumerate(MIXED)}
    ranked = pcdist.explain(p, q, regions=0).variables
    assert [each.variable for each in ranked] == sorted(truth, key=truth.get, reverse=True)
    assert {each.variable: each.l1 for each in ranked} == pytest.approx(truth, abs=1e-12)
    assert all(each.lower == each.upper for each in ranked)


@pytest.mark.parametrize("pair", [["a", "b"], ["grasp", "a"], ["b", "count"]])
def test_the_map_adds_up_to_the_overlaid_marginals(pair):
    p, q = random_circuit(4, gaussians=True), random_circuit(5)
    explanation = pcdist.explain(p, q, pair=pair, bins=8, regions=0)
    x, y = ({each.variable: each for each in explanation.variables}[name] for name in pair)
    assert explanation.map == pcdist.difference_map(p, q, pair=pair, bins=8)
    assert sum(x.p) == pytest.approx(1) == sum(y.q)
    np.testing.assert_allclose(np.sum(explanation.map.p, axis=0), x.p, atol=1e-12)
    np.testing.assert_allclose(np.sum(explanation.map.q, axis=1), y.q, atol=1e-12)


def test_a_cell_of_the_map_has_its_probability():
    p, q = random_circuit(4, gaussians=True, points=False), random_circuit(5, points=False)
    drawn = pcdist.difference_map(p, q, pair=["a", "grasp"], bins=8)
    event = {"a": {"min": drawn.x.edges[3], "below": drawn.x.edges[4]}, "grasp": drawn.y.values[2]}
    assert drawn.difference[2][3] == pytest.approx(pcdist.probability(p, event) - pcdist.probability(q, event))


def test_gaussians_and_point_masses_in_one_variable():
    builder = CircuitBuilder([Variable("x", "continuous")])
    p = builder.build(builder.sum([builder.gaussian("x", 0, 1), builder.dirac("x", 3)], [0.5, 0.5]))
    q = builder.build(builder.sum([builder.gaussian("x", 1, 1), builder.dirac("x", -3)], [0.5, 0.5]))
    explanation = pcdist.explain(p, q)
    (x,), truth = explanation.variables, 1 + (2 * stats.norm.cdf(0.5) - 1)
    assert x.lower <= truth <= x.upper <= x.lower + 1e-6
    assert (x.values, x.p[-2:], x.q[-2:], explanation.map) == ([-3, 3], [0, 0.5], [0.5, 0], None)
    assert [region.text for region in explanation.regions[:2]] == [
        "x = 3: 50% of p, 0% of q",
        "x = -3: 0% of p, 50% of q",
    ]
    assert 0.9 * truth < explanation.explained_l1 <= truth


def test_many_integers_are_binned():
    builder = CircuitBuilder([Variable("n", "integer")])
    p, q = (builder.build(builder.discrete("n", dict.fromkeys(range(first, 1000), 1))) for first in (0, 500))
    explanation = pcdist.explain(p, q, bins=10)
    assert explanation.variables[0].edges == list(range(0, 1001, 100))
    assert explanation.variables[0].q == pytest.approx([0] * 5 + [0.2] * 5)
    assert {region.text for region in explanation.regions} == {
        "n <= 499: 50% of p, 0% of q",
        "n >= 500: 50% of p, 100% of q",
    }


def test_labels_are_named_in_the_shorter_way():
    builder = CircuitBuilder([MIXED[3]])
    p = builder.build(builder.discrete("grasp", dict.fromkeys(MIXED[3].labels, 0.25)))
    q = builder.build(builder.discrete("grasp", {"top": 1}))
    assert [(region.text, region.event["grasp"]) for region in pcdist.explain(p, q).regions] == [
        ("grasp not in {top}: 75% of p, 0% of q", ["front", "left", "side"]),
        ("grasp = top: 25% of p, 100% of q", "top"),
    ]


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_change_nothing(unit):
    explanation = pcdist.explain(rebuilt(arm(True), unit=unit), rebuilt(arm(False), unit=unit))
    assert [abs(region.difference) for region in explanation.regions] == pytest.approx([0.1, 0.1])


def test_equal_circuits_have_no_regions():
    p = random_circuit(3, gaussians=True)
    explanation = pcdist.explain(p, rebuilt(p, shuffle_seed=0))
    assert (explanation.regions, explanation.explained_l1) == ([], 0)
    assert explanation.variables[0].upper < 1e-12


def test_variables_and_given_narrow_the_explanation():
    explanation = pcdist.explain(arm(True), arm(False), variables=["joint7"], given={"joint7": {"max": 0.4}})
    assert [each.l1 for each in explanation.variables] == pytest.approx([0.2])
    assert sorted(region.p for region in explanation.regions) == pytest.approx([0.4, 0.6])


def test_checkpoints_and_json_keep_the_explanation():
    p, q = random_circuit(1, gaussians=True), random_circuit(2)
    *_, explanation = results(Explaining(p, q, ExplainOptions()))
    assert Explanation.model_validate_json(explanation.model_dump_json()) == pcdist.explain(p, q)


def test_percentages_tell_near_masses_apart():
    assert percentages(0.1204, 0.0301) == "12% of p, 3% of q"
    assert percentages(0.50012, 0.50032) == "50.01% of p, 50.03% of q"
    assert percentages(1.0, 3e-40) == "100% of p, 3e-38% of q"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"pair": ["a", "z"]}, "'z', which is none"), ({"pair": ["a", "a"]}, "twice"), ({"region": 3}, "region")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InvalidInput, match=message):
        pcdist.explain(random_circuit(1), random_circuit(2), **options)
