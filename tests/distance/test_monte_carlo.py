import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import pcdist
from pcdist import CircuitBuilder, InvalidInput, LimitExceeded, Unsupported, Variable, estimate_l1
from pcdist.distance.monte_carlo.estimate import expected_seconds
from pcdist.distance.monte_carlo.models import MonteCarloOptions
from tests import brute_force
from tests.models import independent
from tests.random_circuits import random_circuit, rebuilt
from tests.shared import expected_pairs, shared_circuit

ESTIMATORS = ["mixture", "indicator", "uniform"]


def box(*sides):
    builder = CircuitBuilder(Variable(f"x{at}", "continuous") for at in range(len(sides)))
    return builder.build(builder.product([builder.uniform(f"x{at}", *side) for at, side in enumerate(sides)]))


def labels(**probabilities):
    builder = CircuitBuilder([Variable("grasp", "symbolic", tuple(probabilities))])
    return builder.build(builder.discrete("grasp", probabilities))


def point_and_density(mass):
    builder = CircuitBuilder([Variable("x0", "continuous")])
    return builder.build(builder.sum([builder.dirac("x0", 0.5), builder.uniform("x0", 0, 1)], [mass, 1 - mass]))


def normal(location):
    builder = CircuitBuilder([Variable("x", "continuous")])
    return builder.build(builder.gaussian("x", location, 1))


HALF = box((0, 1)), box((0.25, 1.25))
PAIRS = {
    "nearly equal": (box((0, 1)), box((0.002, 1.002)), 0.004),
    "nearly disjoint": (box((0, 1)), box((0.998, 1.998)), 1.996),
    "labels": (labels(top=0.7, left=0.3), labels(back=0.1, left=0.4, top=0.5), 0.4),
    "point masses": (point_and_density(0.3), box((0, 1)), 0.6),
    "underflow": (box(*[(0, 1e100)] * 5), box((0, 2e100), *[(0, 1e100)] * 4), 1.0),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("name", PAIRS)
def test_intervals_cover_at_their_stated_rate(name, estimator):
    p, q, truth = PAIRS[name]
    union = pcdist.support_union(p, q)
    for stop in ({"samples": 20}, {"samples": 500}, {"tolerance": 0.2}, {"threshold": truth, "samples": 500}):
        options = {"estimator": estimator, "confidence": 0.8, "supports": lambda p, q: (union, True), **stop}
        answers = [estimate_l1(p, q, seed=seed, **options) for seed in range(25)]
        assert np.mean([each.lower <= truth + 1e-12 <= each.upper + 2e-12 for each in answers]) >= 0.8
        assert all(0 <= each.lower <= each.l1 <= each.upper <= 2 for each in answers)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("seed", range(5))
def test_random_circuits_against_brute_force(seed, estimator):
    p, q = random_circuit(seed), random_circuit(seed + 100, deterministic=seed % 2)
    distance = estimate_l1(p, q, samples=20_000, seed=seed, estimator=estimator, confidence=0.999)
    assert distance.lower <= brute_force.l1(p, q) <= distance.upper
    assert distance.upper - distance.lower < (1 if estimator == "uniform" else 0.06)


@pytest.mark.parametrize("pair", expected_pairs())
def test_the_reference_pairs(pair):
    p, q = shared_circuit(pair["p"]), shared_circuit(pair["q"])
    for estimator in ("mixture", "indicator"):
        distance = estimate_l1(p, q, samples=1500, seed=0, estimator=estimator, confidence=0.999)
        assert distance.lower <= pair["upper"] + 1e-9 and pair["lower"] - 1e-9 <= distance.upper
        assert distance.upper - distance.lower < 0.35


def test_gaussians_against_the_closed_form():
    distance = estimate_l1(normal(0), normal(1), tolerance=0.005, seed=0)
    assert distance.lower <= 4 * stats.norm.cdf(0.5) - 2 <= distance.upper <= distance.lower + 0.005
    assert distance.converged and distance.guarantee == "statistical"


@pytest.mark.parametrize("estimator", ["mixture", "indicator"])
@pytest.mark.parametrize("seed", range(4))
def test_a_shuffled_copy_is_at_distance_zero(seed, estimator):
    circuit = rebuilt(random_circuit(seed, gaussians=True), unit=1e-80)
    distance = estimate_l1(circuit, rebuilt(circuit, shuffle_seed=1), estimator=estimator)
    assert distance.l1 == distance.lower == 0
    assert distance.upper < 2e-3


def test_a_shuffled_product_of_many_coins_ties_too():
    coins = independent(np.random.default_rng(0).uniform(0.1, 0.9, 1500))
    assert estimate_l1(coins, rebuilt(coins, shuffle_seed=0), samples=300, estimator="indicator").l1 == 0


@pytest.mark.parametrize("options", [{"samples": 60_000}, {"tolerance": 0.02}, {"estimator": "uniform"}])
def test_the_named_seed_repeats_the_answer_on_any_number_of_threads(monkeypatch, options):
    p, q = random_circuit(0), random_circuit(1)
    monkeypatch.setenv("PCDIST_THREADS", "1")
    first = estimate_l1(p, q, **options)
    monkeypatch.setenv("PCDIST_THREADS", "3")
    again = estimate_l1(p, q, seed=first.seed, **options)
    assert first.model_dump(exclude={"seconds"}) == again.model_dump(exclude={"seconds"})


def test_a_threshold_stops_as_soon_as_it_is_decided():
    far, near, on = (estimate_l1(*HALF, threshold=each, samples=50_000, seed=0) for each in (1.5, 0.45, 0.5))
    assert (far.verdict, near.verdict, on.verdict) == ("within", "exceeds", "undecided")
    assert far.samples <= 128 < near.samples < 10_000
    assert far.converged and not on.converged and "threshold" in on.warnings[0]


def test_limits_end_sampling_with_a_warning():
    distance = estimate_l1(*HALF, tolerance=1e-6, max_samples=3000, seed=0)
    assert (distance.samples, distance.converged) == (3000, False) and "wide" in distance.warnings[0]
    distance = estimate_l1(*HALF, samples=10**9, max_seconds=0, seed=0)
    assert not distance.converged and "time limit" in distance.warnings[0]
    assert distance.lower <= 0.5 <= distance.upper
    with pytest.raises(LimitExceeded, match="3,001 samples"):
        estimate_l1(*HALF, samples=3001, max_samples=3000)


def test_the_expected_time_grows_with_the_samples():
    few, many = (expected_seconds(*HALF, MonteCarloOptions(samples=count)) for count in (10, 10**9))
    assert 0 < few == pytest.approx(many / 1e8)


@pytest.mark.parametrize(
    "options", [{"samples": 0}, {"tolerance": 0}, {"confidence": 1}, {"seed": 2**53}, {"estimator": "best"}]
)
def test_faulty_options_are_named(options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        estimate_l1(*HALF, **options)


def test_memory_does_not_grow_with_the_samples(monkeypatch):
    monkeypatch.setenv("PCDIST_THREADS", "1")
    estimate_l1(*HALF)
    peaks = []
    for samples in (150_000, 1_500_000):
        tracemalloc.start()
        estimate_l1(*HALF, samples=samples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4e6


def test_variables_and_evidence_narrow_the_comparison():
    p, q = box((0, 1), (0, 1)), box((0, 2), (0, 1))
    assert estimate_l1(p, q, variables=["x1"]).l1 == 0
    assert estimate_l1(p, q, given={"x0": {"max": 1}}).l1 == 0


@pytest.mark.parametrize("seed", range(4))
def test_the_support_union_is_where_either_circuit_is_positive(seed):
    p, q = (random_circuit(seed + shift, deterministic=True) for shift in (0, 50))
    union = pcdist.support_union(p, q)
    axes = brute_force.cells(p, q)
    p_masses, q_masses, cover = (brute_force.cell_masses(circuit, axes) for circuit in (p, q, union.cover))
    np.testing.assert_array_equal(cover > 0, p_masses + q_masses > 0)
    assert union.cover.id == pcdist.support_union(q, p).cover.id
    restored = pcdist.SupportUnion.from_state(union.state())
    assert (restored.cover.id, restored.summary) == (union.cover.id, union.summary)


def test_the_summary_and_the_events_of_a_union():
    p, q = box((0, 2), (0, 2)), box((1, 4), (1, 3))
    union = pcdist.support_union(p, q)
    assert (union.summary.boxes, union.summary.bounds) == (2, {"x0": (0, 4), "x1": (0, 3)})
    assert union.summary.log_volume == pytest.approx(math.log(10))
    assert pcdist.probability(box((0, 4), (0, 4)), union.event()) == pytest.approx(9 / 16)
    pytest.importorskip("random_events")
    assert pcdist.probability(box((0, 4), (0, 4)), union.random_event()) == pytest.approx(9 / 16)


def test_unions_that_are_unbounded_or_too_large_are_refused():
    with pytest.raises(Unsupported, match="unbounded in 'x'"):
        estimate_l1(normal(0), normal(1), estimator="uniform")
    assert estimate_l1(normal(0), normal(1), estimator="uniform", given={"x": {"min": 0, "max": 1}}).l1 > 0
    builder = CircuitBuilder(Variable(f"x{at}", "integer") for at in range(60))
    twins = [
        [builder.product([builder.discrete(f"x{at + step}", {bit: 1}) for step in (0, 1)]) for bit in (0, 1)]
        for at in range(0, 60, 2)
    ]
    circuit = builder.build(builder.product([builder.sum(pair, [0.5, 0.5]) for pair in twins]))
    with pytest.raises(LimitExceeded, match=f"{2**30:,} boxes"):
        pcdist.support_union(circuit, circuit)


@pytest.mark.parametrize(
    ("name", "truth"), [("pm6/wine", 1.8160761), ("pm26/wine", 1.8979177), ("pm6/breast_cancer", 1.9875211)]
)
def test_uniform_draws_in_many_dimensions_warn_and_stay_honest(name, truth):
    p, q = (shared_circuit(f"models/{name}_{side}.json") for side in "pq")
    for seed in range(5):
        distance = estimate_l1(p, q, estimator="uniform", seed=seed)
        assert distance.lower <= truth <= distance.upper
        assert "`mixture`" in distance.warnings[-1] and not distance.cached
