"""The bounds for overlapping mixtures, and the plan that ends in sampling."""

import math
from itertools import islice

import numpy as np
import pytest
from scipy import integrate, stats

import pcdist
from benchmarks.mixtures import Mixture, random_mixture
from pcdist import CircuitBuilder, Variable
from pcdist.computation import run
from pcdist.distance.comparable import comparable
from pcdist.distance.exact import ExactL1
from pcdist.distance.monte_carlo.sharded import ShardedEstimate
from pcdist.distance.options import ExactOptions
from pcdist.distance.overlapping.methods import OverlappingBounds
from tests import brute_force
from tests.distance.stepping import results, rounds
from tests.mixtures import hidden_chain, l1_by_quadrature
from tests.random_circuits import MIXED, random_circuit, rebuilt
from tests.shared import shared_circuit
from tests.speeds import mostly_slow


@pytest.fixture(autouse=True)
def short_lattice(monkeypatch):
    monkeypatch.setattr("pcdist.distance.planner.LATTICE_SECONDS", 0.05)


def lattice_bounds(p, q, count):
    """After each of the first rounds."""
    lattice = OverlappingBounds(*comparable(p.circuit(), q.circuit())).lattice()
    current = lattice.start()
    for _ in range(count):
        current.shards[:] = [lattice.advance(shard.state, math.inf) for shard in current.shards]
        current = lattice.gather(current)
        yield lattice.report(current).result


def uppers_and_lowers(p, q):
    """Each bound wherever it may be stopped."""
    bounds = OverlappingBounds(*comparable(p, q))
    upper = bounds.upper(1e-4)
    uppers = [each.upper for each in results(upper[0])] if upper else [2]
    return uppers, [each.lower for each in islice(results(bounds.lower()), 80)]


def reweighted(circuit, seed):
    random, builder = np.random.default_rng(seed), CircuitBuilder(circuit.variables)
    for node in range(circuit.nodes):
        children, variable = circuit.children(node), circuit.graph.variable[node]
        if not children:
            builder.leaf(circuit.variables[variable].name, *circuit.leaf(node))
        elif circuit.weights(node) == [1.0] * len(children):
            builder.product(children)
        else:
            builder.sum(children, random.dirichlet(50 * np.array(circuit.weights(node))).tolist())
    return rebuilt(builder.build(circuit.root), shuffle_seed=seed)


@pytest.mark.parametrize("seed", range(40))
def test_both_bounds_hold_on_random_circuits(seed):
    gaussians = seed % 4 == 3
    p = random_circuit(seed, MIXED[1:] if gaussians else MIXED, gaussians=gaussians)
    q = random_circuit(seed + 1000, p.variables, gaussians=gaussians) if seed % 3 == 0 else reweighted(p, seed)
    truth, (uppers, lowers) = brute_force.l1(p, q, refine=200 if gaussians else 1), uppers_and_lowers(p, q)
    assert max(lowers) <= truth + 1e-4 * gaussians
    assert truth <= min(uppers) + 1e-12
    assert seed % 3 == 0 or min(uppers) < 1


@pytest.mark.parametrize("seed", range(4))
def test_latent_chains_against_enumeration(seed):
    p, q = hidden_chain(seed, 12, 3, binary=True), hidden_chain(seed, 12, 3, noise=0.1, binary=True)
    truth, (uppers, lowers) = brute_force.l1(p, q), uppers_and_lowers(p, q)
    assert 0.95 * truth <= max(lowers) <= truth <= min(uppers) <= 0.5


@pytest.mark.parametrize("seed", mostly_slow(range(12), quick={0, 2, 7, 9}))
def test_full_covariances_against_quadrature(seed):
    p = random_mixture(seed, 1 + seed % 3, 2, spread=1 + seed % 4)
    q = p.moved(seed, 0.1) if seed < 8 else random_mixture(seed + 50, 2, 2, correlated=seed % 2)
    truth, options = l1_by_quadrature(p, q), ExactOptions(tolerance=1e-4, estimate_tolerance=0.02)
    for distance in results(ExactL1(p.circuit(), q.circuit(), options)):
        assert distance.lower - 3e-4 <= truth <= distance.upper + 3e-4
        assert not distance.estimate or distance.estimate.lower - 3e-4 <= truth <= distance.estimate.upper + 3e-4
    assert distance.lower > 0.3 * truth
    assert seed >= 8 or distance.upper < 2 * truth


@pytest.mark.parametrize("seed", mostly_slow(range(8), quick={0, 1, 7}))
def test_the_lattice_closes_in_on_quadrature(seed):
    p = random_mixture(seed, 2 + seed, 2, spread=0.5 + seed % 2)
    q = p.moved(seed, 0.1) if seed < 5 else random_mixture(seed + 50, 3, 2, correlated=seed % 2)
    truth, found = l1_by_quadrature(p, q), list(lattice_bounds(p, q, 11))
    assert all(each.lower - 3e-4 <= truth <= each.upper + 3e-4 for each in found)
    assert found[-1].width < 0.01 * truth


@pytest.mark.parametrize(("variables", "count", "width"), [(2, 14, 1e-5), (3, 12, 0.002), (5, 10, 0.2), (7, 7, 2)])
@pytest.mark.parametrize("unit", [1e-6, 1e5])
def test_the_lattice_against_a_closed_form(variables, count, width, unit):
    """A component that both share cancels, and the others differ only in their means."""
    p = random_mixture(variables, 2, variables, spread=0.3)
    gap, units = np.full(variables, 0.1), unit ** np.linspace(0, 1, variables)
    truth = p.weights[0] * (4 * stats.norm.cdf(math.sqrt(gap @ np.linalg.solve(p.covariances[0], gap)) / 2) - 2)
    p, q = (
        Mixture(p.weights, (means + 1000) * units, p.covariances * units * units[:, None])
        for means in (p.means, p.means + np.outer([1, 0], gap))
    )
    found = list(lattice_bounds(p, q, count))
    assert all(each.lower <= truth <= each.upper for each in found)
    assert found[-1].width < width
    assert found[-1].lower > truth / 2


def test_the_lattice_counts_a_component_that_is_narrower_than_its_step():
    covariances = np.array([[[1, 0.5], [0.5, 1]], 1e-8 * np.eye(2)])
    p, q = (Mixture(np.array([0.9, 0.1]), np.array([[0, 0], [at, 0]]), covariances) for at in (0.3, 0.31))
    assert all(each.lower <= 0.2 <= each.upper for each in lattice_bounds(p, q, 10))


def test_a_component_may_be_matched_with_several():
    p = random_mixture(0, 3, 6)
    twice = [0, 0, 1, 2]
    q = Mixture(
        p.weights[twice] * [0.3, 0.7, 1, 1], p.means[twice] + [[1e-3], [0], [0], [0]], p.covariances[twice]
    )
    assert pcdist.l1(p.circuit(), q.circuit(), estimate_tolerance=0.1).upper < 0.002


def test_hundreds_of_components_are_matched_in_any_order():
    def circuit(order, shift):
        builder = CircuitBuilder([Variable(name, "continuous") for name in "xy"])
        parts = [
            builder.product(
                [builder.gaussian("x", 20 * (n % 21) + shift, 1), builder.gaussian("y", 20 * (n // 21), 1)]
            )
            for n in order
        ]
        return builder.build(builder.sum(parts, [1 / len(parts)] * len(parts)))

    p, q = circuit(range(441), 0), circuit(np.random.default_rng(0).permutation(441).tolist(), 0.1)
    spectrum, _ = OverlappingBounds(*comparable(p, q)).upper(1e-3)
    assert run(spectrum).upper == pytest.approx(4 * stats.norm.cdf(0.05) - 2, abs=2e-3)


def test_components_that_lie_apart_are_bounded_to_the_tolerance():
    p = random_mixture(0, 4, 5, spread=30)
    distance = pcdist.l1(p.circuit(), p.moved(0, 0.05).circuit())
    sampled = pcdist.estimate_l1(p.circuit(), p.moved(0, 0.05).circuit(), samples=10**5, seed=0, confidence=0.999)
    assert distance.converged
    assert sampled.lower <= distance.l1 <= sampled.upper


def test_labels_keep_components_apart():
    def circuit(shift):
        builder = CircuitBuilder([*(Variable(name, "continuous") for name in "xy"), Variable("n", "integer")])
        parts = [builder.multivariate_gaussian(["x", "y"], [shift * n, 0], [[1, 0.6], [0.6, 1]]) for n in range(2)]
        parts = [builder.product([part, builder.discrete("n", {n: 1})]) for n, part in enumerate(parts)]
        return builder.build(builder.sum(parts, [0.5, 0.5]))

    distance = pcdist.l1(circuit(0), circuit(0.8))
    assert distance.converged
    assert distance.lower <= 2 * stats.norm.cdf(0.5) - 1 <= distance.upper


def test_two_gaussians_in_50_variables():
    p = random_mixture(0, 1, 50)
    gap = np.full(50, 0.05)
    length = math.sqrt(gap @ np.linalg.solve(p.covariances[0], gap))
    crossing = 50 * math.log(1.1) / (1 - 1 / 1.1)
    for q, truth in (
        (p._replace(means=p.means + gap), 4 * stats.norm.cdf(length / 2) - 2),
        (p._replace(covariances=1.1 * p.covariances), 2 * np.diff(stats.chi2(50).cdf([crossing / 1.1, crossing]))),
    ):
        distance = pcdist.l1(p.circuit(), q.circuit())
        assert distance.lower <= truth <= distance.upper <= distance.lower + 1e-6


def test_divergences_of_full_covariances():
    p = random_mixture(0, 1, 2)
    q = p.moved(0, 0.3)
    found = pcdist.divergences(p.circuit(), q.circuit())
    axis = np.linspace(-12, 12, 201)
    logs = [each.log_density(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)) for each in (p, q)]
    densities = np.exp(logs)
    for quantity, integrand in (
        (found.kl, densities[0] * (logs[0] - logs[1])),
        (found.entropy_q, -densities[1] * logs[1]),
        (found.squared_l2, (densities[0] - densities[1]) ** 2),
    ):
        assert quantity.guarantee == "exact"
        assert quantity.value == pytest.approx(integrate.trapezoid(integrand, dx=0.12**2), rel=1e-6)
    assert (
        pcdist.divergences(random_mixture(1, 2, 2).circuit(), q.circuit(), samples=1000).kl.guarantee
        == "asymptotic"
    )


def test_a_covariance_alone_tells_circuits_apart():
    p, q = (Mixture(np.ones(1), np.zeros((1, 2)), np.array([[[1, r], [r, 1]]])) for r in (0.5, -0.5))
    assert pcdist.l1(p.circuit(), q.circuit()).l1 == pytest.approx(2 / 3, abs=1e-6)
    with pytest.raises(pcdist.Unsupported, match="multivariate Gaussian leaf"):
        pcdist.l1(p.circuit(), q.circuit(), tolerance=0)


OVERLAPPING = random_mixture(0, 4, 6, spread=0.5)
PAIR = OVERLAPPING.circuit(), OVERLAPPING.moved(0, 0.05).circuit()


def test_the_work_ends_with_a_narrow_estimate_and_a_verdict_may_rest_on_it():
    distance = pcdist.l1(*PAIR)
    estimate = distance.estimate
    assert (estimate.upper - estimate.lower <= 0.002, estimate.confidence) == (True, 1 - 1e-9)
    assert distance.lower < distance.l1 == estimate.l1 < distance.upper
    assert not distance.converged
    for factor, verdict in ((0.97, "exceeds"), (1.03, "within")):
        gated = pcdist.l1(*PAIR, threshold=factor * distance.l1)
        assert (gated.verdict, gated.verdict_from_estimate) == (verdict, True)
        assert gated.estimate.samples < estimate.samples
    certain = pcdist.l1(*PAIR, threshold=1)
    assert (certain.verdict, certain.verdict_from_estimate, certain.estimate) == ("within", False, None)
    assert pcdist.l1(*PAIR, threshold=distance.l1, estimate_tolerance=0.01).verdict == "undecided"


def test_a_matrix_follows():
    alone = pcdist.l1(*PAIR, estimate_tolerance=0.005)
    matrix = pcdist.l1_matrix([*PAIR, PAIR[0]], threshold=1.05 * alone.l1)
    assert matrix.verdicts[0][1] == "within"
    assert matrix.estimate_lower[1][0] < alone.l1 < matrix.estimate_upper[0][1] < matrix.upper[0][1]
    assert matrix.estimate_upper[0][2] == 0
    assert "2 of the 3 verdicts rest on the estimates." in matrix.warnings


def test_shards_and_checkpoints_do_not_change_the_estimate():
    def anew():
        return ShardedEstimate(*comparable(*PAIR), 0.004, None)

    *_, stepped = results(anew(), anew=anew)
    assert stepped == run(anew()).model_copy(update={"seconds": stepped.seconds})


def test_without_a_time_limit_the_partition_goes_on_after_sampling(monkeypatch):
    monkeypatch.setattr("pcdist.distance.planner.TRIAL_SECONDS", 0.01)
    monkeypatch.setattr("pcdist.distance.planner.BOUND_SECONDS", 0.05)
    p = random_mixture(0, 3, 8, correlated=False)
    options = ExactOptions(time_limit=None, estimate_tolerance=0.02)
    steps = results(ExactL1(p.circuit(), p.moved(0, 0.1).circuit(), options))
    next(each for each in steps if each.estimate and each.estimate.converged)
    assert len(list(islice(steps, 50))) == 50


def test_setting_up_is_sliced_and_goes_on_from_checkpoints(monkeypatch):
    monkeypatch.setattr("pcdist.distance.exact.SET_UP_SECONDS", 0.0)
    options = ExactOptions(estimate_tolerance=0.05)
    first, *_, last = results(ExactL1(*PAIR, options), anew=lambda: ExactL1(*PAIR, options))
    assert (first.lower, first.upper) == (0, 2)
    assert last.upper == pcdist.l1(*PAIR, estimate_tolerance=0.05).upper


def test_a_longer_limit_goes_back_to_the_grid_that_a_shorter_one_passed_over(monkeypatch):
    monkeypatch.setattr("pcdist.distance.planner.grid_seconds", lambda p, q: 100.0)
    monkeypatch.setattr("pcdist.distance.planner.SET_UP_SECONDS_PER_EDGE", 0.05)
    p, q = hidden_chain(0, 10, 3, binary=True), hidden_chain(0, 10, 3, noise=0.1, binary=True)
    hurried, patient = (ExactL1(p, q, ExactOptions(time_limit=limit)) for limit in (10, 101))
    checkpoint = next(each for each in rounds(hurried) if "merging" in hurried.report(each).result.method)
    monkeypatch.setattr(patient, "start", lambda: checkpoint)
    distance = run(patient)
    assert distance.converged
    assert distance.l1 == pytest.approx(brute_force.l1(p, q), abs=1e-6)


@pytest.mark.slow
def test_a_short_time_limit_ends_the_planning_of_a_long_chain():
    distance = pcdist.l1(hidden_chain(0, 100, 32), hidden_chain(0, 100, 32, noise=0.01), time_limit=0.2)
    assert distance.method == "none"
    assert "time ran out" in distance.warnings[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "truth", "error", "visible", "share"),
    [
        ("mixtures/gaussian_4d_{}.json", 0.0922, 0.0003, 0.120, 0.85),
        ("mixtures/gaussian_7d_{}.json", 0.1161, 0.0003, 0.152, 0.85),
        ("mixtures/gaussian_14d_{}.json", 0.1995, 0.0005, 0.208, 0.85),
        ("public/latent/plants_{}.json.gz", 0.180, 0.003, 0.24, 0.7),
        ("public/latent/dna_{}.json.gz", 0.413, 0.005, 0.65, 0.7),
    ],
)
def test_known_mixtures(pair, truth, error, visible, share):
    p, q = (shared_circuit(pair.format(side)) for side in "pq")
    distance = pcdist.l1(p, q, time_limit=20, threshold=1.03 * truth)
    assert share * truth <= distance.lower <= truth + error
    assert truth - error <= distance.upper <= 1.1 * visible
    assert distance.verdict == "within"


@pytest.mark.parametrize("noise", [1e-3, 1e-5])
def test_a_small_distance_is_estimated_and_not_the_middle_of_its_interval(noise):
    p = random_mixture(4, 4, 2, spread=0.5)
    q = p.moved(4, noise)
    distance = pcdist.l1(p.circuit(), q.circuit(), tolerance=1e-9)
    assert distance.upper - distance.lower < 0.002
    assert distance.l1 == pytest.approx(l1_by_quadrature(p, q), rel=0.02)
