import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdist
from pcdist import CircuitBuilder, LimitExceeded, Unsupported, Variable
from pcdist.distance.higher_density.event import HigherDensityEvent, HigherDensityOptions
from pcdist.distance.higher_density.halving import HigherDensity
from tests import brute_force
from tests.distance.stepping import results
from tests.random_circuits import MIXED, binary_variables, random_circuit, rebuilt
from tests.shared import shared_circuit

seeds = st.integers(0, 10**6)
TESTS = {"min": np.greater_equal, "above": np.greater, "max": np.less_equal, "below": np.less}


def satisfies(value, condition):
    if isinstance(condition, list):
        return any(satisfies(value, part) for part in condition)
    if isinstance(condition, dict):
        return all(TESTS[key](value, bound) for key, bound in condition.items())
    return value == condition


@given(seeds, st.booleans())
@settings(max_examples=20)
def test_the_boxes_cover_once_exactly_the_cells_where_p_is_higher(seed, deterministic):
    p, q = random_circuit(seed, deterministic=deterministic), random_circuit(seed + 1)
    event, axes = pcdist.higher_density_event(p, q), brute_force.cells(p, q)
    p_masses, q_masses = brute_force.cell_masses(p, axes), brute_force.cell_masses(q, axes)
    # No point mass lies at 0.37 of the way through a stretch.
    inside = [
        [each.decode(lower + 0.37 * (upper - lower)) for lower, upper in axis]
        for each, axis in zip(MIXED, axes, strict=True)
    ]
    cover = np.zeros(p_masses.shape)
    for box in event.boxes:
        sides = [
            [satisfies(value, box[each.name]) for value in values]
            for each, values in zip(MIXED, inside, strict=True)
        ]
        cover[np.ix_(*sides)] += 1
    higher = p_masses > q_masses * (1 + 1e-12)
    np.testing.assert_array_equal(cover, higher)
    assert (event.p_mass, event.q_mass) == pytest.approx(
        (p_masses[higher].sum(), q_masses[higher].sum()), abs=1e-12
    )
    assert event.l1 == pytest.approx(brute_force.l1(p, q), abs=1e-12)
    assert pcdist.probability(p, event.boxes) == pytest.approx(event.p_mass, abs=1e-12)
    assert pcdist.probability(q, event.boxes) == pytest.approx(event.q_mass, abs=1e-12)


def test_point_masses_inside_a_range_and_on_its_ends():
    builder = CircuitBuilder([Variable("x", "continuous")])
    flat = builder.uniform("x", 0, 4)
    p = builder.build(builder.sum([flat, *(builder.dirac("x", at) for at in (1, 4, 9))], [0.7, 0.1, 0.1, 0.1]))
    q = builder.build(builder.sum([flat, *(builder.dirac("x", at) for at in (0, 2))], [0.5, 0.25, 0.25]))
    event = pcdist.higher_density_event(p, q)
    assert event.boxes == [{"x": [{"above": 0, "below": 2}, {"above": 2, "max": 4}, 9]}]
    assert (event.p_mass, event.q_mass, event.l1) == pytest.approx((1, 0.5, 1))


def test_boxes_are_merged():
    builder = CircuitBuilder(MIXED[:2])
    cells = [
        builder.product([builder.uniform("a", a, a + 1), builder.uniform("b", b, b + 1)])
        for a, b in itertools.product(range(5), repeat=2)
    ]
    p = builder.build(builder.sum(cells, list(range(30, 55))))
    q = builder.build(builder.product([builder.uniform("a", 0, 9), builder.uniform("b", 0, 9)]))
    assert pcdist.higher_density_event(p, q).boxes == [{"a": {"min": 0, "below": 5}, "b": {"min": 0, "below": 5}}]


@given(seeds)
@settings(max_examples=10)
def test_ties_do_not_depend_on_rounding(seed):
    p = random_circuit(seed, MIXED[1:])
    for copy in (rebuilt(p, shuffle_seed=seed), pcdist.shallow(p)):
        event = pcdist.higher_density_event(p, copy)
        assert (event.boxes, event.p_mass, event.q_mass, event.l1) == ([], 0, 0, 0)


def test_a_large_circuit_is_nowhere_above_itself():
    variables, random = binary_variables(100), np.random.default_rng(0)
    builder = CircuitBuilder(variables)
    components = [
        builder.product(
            [builder.discrete(each.name, dict(enumerate(random.dirichlet([2, 2])))) for each in variables]
        )
        for _ in range(3)
    ]
    p = builder.build(builder.sum(components, [0.2, 0.3, 0.5]))
    assert pcdist.higher_density_event(p, rebuilt(p, shuffle_seed=1)).boxes == []


def test_checkpoints_and_json_keep_the_event():
    p, q = random_circuit(1), random_circuit(2)
    *_, event = results(HigherDensity(p, q, HigherDensityOptions()))
    assert HigherDensityEvent.model_validate_json(event.model_dump_json()) == pcdist.higher_density_event(p, q)


def test_the_event_as_a_random_events_event():
    pytest.importorskip("random_events")
    p, q = random_circuit(1, MIXED[1:]), random_circuit(2, MIXED[1:])
    event = pcdist.higher_density_event(p, q)
    assert pcdist.probability(p, event.to_random_events()) == pytest.approx(event.p_mass)


def test_variables_and_given_narrow_the_event():
    rows = {"p": ["aa", "aa", "ab", "bb"], "q": ["aa", "ab", "ba", "bb"]}
    tree = {"min_samples_per_leaf": 1}
    p, q = (pcdist.fit({"x": [x for x, _ in each], "y": [y for _, y in each]}, **tree) for each in rows.values())
    marginal = pcdist.higher_density_event(p, q, variables=["x"])
    assert marginal.boxes == [{"x": "a"}] and (marginal.p_mass, marginal.q_mass) == pytest.approx((0.75, 0.5))
    given = pcdist.higher_density_event(p, q, variables=["y"], given={"x": "b"})
    assert given.boxes == [{"y": "b"}] and (given.p_mass, given.q_mass) == pytest.approx((1, 0.5))


def test_gaussians_are_refused():
    with pytest.raises(Unsupported, match="q has Gaussian leaves"):
        pcdist.higher_density_event(random_circuit(1), random_circuit(2, gaussians=True))


@pytest.mark.parametrize("max_boxes", [1, 60])
def test_too_many_boxes_are_refused_with_their_number(max_boxes):
    with pytest.raises(LimitExceeded, match=rf"too large to list.* \d+ boxes.* is {max_boxes} "):
        pcdist.higher_density_event(random_circuit(1), random_circuit(2), max_boxes=max_boxes)


def test_the_robot_of_the_thesis():
    p, q = (shared_circuit(f"models/pm6/thesis_robot_{side}.json") for side in "pq")
    event = pcdist.higher_density_event(p, q)
    assert (event.p_mass, event.q_mass, event.l1) == pytest.approx((0.90609229, 0.48453604, 0.84311249), abs=1e-8)
    assert pcdist.probability(p, event.boxes) == pytest.approx(event.p_mass, abs=1e-12)


def test_a_huge_event_is_refused_before_any_work():
    p, q = (shared_circuit(f"models/pm6/breast_cancer_{side}.json") for side in "pq")
    with pytest.raises(LimitExceeded, match=r"about \d\.\de\d\d boxes"):
        HigherDensity(p, q, HigherDensityOptions())
