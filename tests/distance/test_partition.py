from functools import reduce
from itertools import islice

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from pcdist import CircuitBuilder, LimitExceeded, Variable
from pcdist.computation import run
from pcdist.distance.box_space import box_space
from pcdist.distance.comparable import comparable
from pcdist.distance.partition import computation as partition
from pcdist.distance.partition.bounds import GAP, LOWER
from pcdist.distance.partition.boxes import Cutter
from pcdist.distance.partition.computation import Partition
from tests import brute_force
from tests.distance.stepping import results, rounds
from tests.random_circuits import MIXED, random_circuit, rebuilt
from tests.shared import shared_circuit

seeds = st.integers(0, 10**6)
X = Variable("x", "continuous")


def partitioned(p, q, tolerance):
    return Partition(*comparable(p, q), tolerance)


def holds(bounds, truth, slack=1e-13):
    return bounds.lower - slack <= truth <= bounds.upper + slack


def mixture(locations, scales, weights):
    """A component for each row, and a variable for each column."""
    builder = CircuitBuilder([Variable(f"x{index}", "continuous") for index in range(len(locations[0]))])
    components = [
        builder.product(
            [builder.gaussian(f"x{index}", *shape) for index, shape in enumerate(zip(*row, strict=True))]
        )
        for row in zip(locations, scales, strict=True)
    ]
    return builder.build(builder.sum(components, list(weights)))


def random_parameters(seed, variables, components=3, spread=1.0):
    random, shape = np.random.default_rng(seed), (components, variables)
    scales = np.exp(random.normal(0, 0.4 * spread, shape))
    return random.normal(0, spread, shape), scales, random.dirichlet([3] * components)


@given(seeds)
@settings(max_examples=25)
def test_flat_leaves_end_exact_and_the_interval_holds_on_the_way(seed):
    p, q = random_circuit(seed), random_circuit(seed + 1)
    truth, steps = brute_force.l1(p, q), list(results(partitioned(p, q, 0)))
    assert all(holds(bounds, truth) for bounds in steps)
    assert steps[-1].width == 0


@pytest.mark.parametrize("seed", range(4))
def test_depth_first_rounds_end_exact_too(seed, monkeypatch):
    monkeypatch.setattr(partition, "MOST_PARTS", 10)
    p, q = random_circuit(seed), random_circuit(seed + 10)
    truth, computation = brute_force.l1(p, q), partitioned(p, q, 0)
    steps = list(rounds(computation))
    assert max(len(current.shards) for current in steps) > 1
    assert all(holds(computation.report(current).result, truth) for current in steps)
    assert computation.report(steps[-1]).result.width == 0


@given(seeds)
@settings(max_examples=15)
def test_truncated_gaussians_among_points_labels_and_flat_pieces(seed):
    p, q = (random_circuit(each, (MIXED[0], MIXED[3]), gaussians=True) for each in (seed, seed + 1))
    near_below, steps = brute_force.l1(p, q, refine=2000), list(results(partitioned(p, q, 1e-9)))
    assert all(bounds.lower <= near_below + 1e-6 and near_below <= bounds.upper + 1e-12 for bounds in steps)
    assert steps[-1].width <= 1e-9


@given(seeds)
@example(2000)
@settings(max_examples=8)
def test_two_variables_with_gaussians(seed):
    p, q = (random_circuit(each, MIXED[:2], gaussians=True, units=2) for each in (seed, seed + 1))
    coarse, fine = (brute_force.l1(p, q, refine=cuts) for cuts in (25, 100))
    bounds = run(partitioned(p, q, 1e-5))
    assert bounds.width <= 1e-5
    # The grid's error falls with the square of its step, so about a fifteenth of this gain is left.
    assert bounds.lower - (fine - coarse) / 4 - 1e-6 <= fine <= bounds.upper + 1e-12


@given(seeds)
@settings(max_examples=20)
def test_mixtures_of_one_variable_reach_a_billionth(seed):
    sides = random_parameters(seed, 1), random_parameters(seed + 1, 1)

    def difference(x, function):
        p, q = (
            function(np.asarray(x)[..., None], means.T[0], scales.T[0]) @ shares for means, scales, shares in sides
        )
        return p - q

    xs = np.linspace(-15, 15, 6001)
    crossings = np.flatnonzero(np.diff(difference(xs, stats.norm.pdf) > 0))
    roots = [optimize.brentq(difference, xs[at], xs[at + 1], args=(stats.norm.pdf,)) for at in crossings]
    truth = np.abs(np.diff(difference([-np.inf, *roots, np.inf], stats.norm.cdf))).sum()
    steps = list(results(partitioned(mixture(*sides[0]), mixture(*sides[1]), 1e-9)))
    assert all(holds(bounds, truth) for bounds in steps)
    assert steps[-1].width <= 1e-9


@given(seeds, st.integers(1, 5), st.sampled_from([1e-4, 0.1, 1.0]), st.sampled_from([1.0, 1e-200, 1e200]))
@settings(max_examples=20)
def test_shifted_gaussians_against_the_closed_form_at_any_stop(seed, variables, spread, unit):
    shift, scales = np.random.default_rng(seed).normal(0, spread, variables), np.arange(1, variables + 1) * unit
    truth = 4 * stats.norm.cdf(np.linalg.norm(shift) / 2) - 2
    p, q = mixture([0 * scales], [scales], [1]), mixture([shift * scales], [scales], [1])
    assert all(holds(bounds, truth) for bounds in islice(results(partitioned(p, q, 1e-9)), 120))


@pytest.mark.parametrize(("variables", "tolerance"), [(2, 1e-7), (3, 1e-3)])
def test_concentric_gaussians_converge_to_the_closed_form(variables, tolerance):
    p, q = (mixture([[0] * variables], [[scale] * variables], [1]) for scale in (1, 2))
    radius_squared = variables * np.log(4) * 4 / 3
    truth = 2 * (stats.chi2.cdf(radius_squared, variables) - stats.chi2.cdf(radius_squared / 4, variables))
    bounds = run(partitioned(p, q, tolerance))
    assert holds(bounds, truth)
    assert bounds.width <= tolerance


@pytest.mark.parametrize("variables", [1, 2, 3])
def test_the_bounds_hold_on_every_single_box(variables):
    """Errors of both signs could hide in a sum over boxes."""
    sides = random_parameters(5, variables), random_parameters(6, variables)
    cutter = Cutter(box_space(*comparable(mixture(*sides[0]), mixture(*sides[1]))))
    nodes, node_weights = np.polynomial.legendre.leggauss({1: 400, 2: 100, 3: 30}[variables])

    def masses(box, locations, scales, weights):
        half = (box[1] - box[0]) / 2
        positions = box.mean(axis=0) + half * nodes[:, None]
        tables = stats.norm.pdf(positions, locations[:, None], scales[:, None]) * half * node_weights[:, None]
        return sum(
            weight * reduce(np.multiply.outer, table.T) for weight, table in zip(weights, tables, strict=True)
        )

    rows, planes = cutter.whole(), 0
    for depth in range(9 * variables):
        rows = cutter.halves(rows[np.argsort(-rows[:, GAP])[:4]])
        for row, box in zip(rows, cutter.boxes(rows), strict=True) if depth > 2 * variables else ():
            difference = masses(box, *sides[0]) - masses(box, *sides[1])
            truth = np.abs(difference).sum()
            assert row[LOWER] <= truth * 1.003 and truth <= (row[LOWER] + row[GAP]) * 1.003
            planes += row[LOWER] > 1.05 * abs(difference.sum())
        rows = rows[rows[:, GAP] > 0]
    assert planes


def test_a_spike_a_far_tail_and_a_point_mass():
    builder = CircuitBuilder([X])
    wide, tail = builder.gaussian("x", 0, 1), builder.gaussian("x", 0, 1, lower=50)
    spike, point = builder.gaussian("x", 0.25, 1e-14), builder.dirac("x", 0.5)
    p = builder.build(builder.sum([wide, spike, tail, point], [0.4, 0.1, 0.2, 0.3]))
    q = builder.build(builder.sum([wide, builder.gaussian("x", 0, 1, lower=50.01)], [0.8, 0.2]))
    cut_off = 1 - np.exp(stats.norm.logsf(50.01) - stats.norm.logsf(50))
    bounds = run(partitioned(p, q, 1e-9))
    assert holds(bounds, 0.8 + 0.4 * cut_off, slack=1e-11)
    assert bounds.width <= 1e-9


def test_the_ends_of_the_floats_give_the_truth_or_a_refusal():
    builder = CircuitBuilder([X])
    narrow, wide = (
        builder.build(builder.gaussian("x", 0, 1e-300)),
        builder.build(builder.gaussian("x", 1e300, 1e299)),
    )
    assert run(partitioned(narrow, wide, 1e-9)) == pytest.approx((2, 2), abs=1e-9)
    too_fine = (builder.build(builder.gaussian("x", 1e9, scale)) for scale in (1e-9, 2e-9))
    assert holds(run(partitioned(*too_fine, 1e-9)), 0.645349137669537)
    with pytest.raises(LimitExceeded, match="'x' has density beyond"):
        partitioned(narrow, builder.build(builder.uniform("x", 1e308, 1.5e308)), 1e-9)


@given(seeds)
@settings(max_examples=20)
def test_a_shuffled_copy_is_at_distance_zero_at_once(seed):
    p = random_circuit(seed, gaussians=True)
    assert next(results(partitioned(p, rebuilt(p, shuffle_seed=seed), 0))) == (0, 0)


def test_a_reweighted_copy_is_narrow_at_once_in_a_hundred_variables():
    locations, scales, weights = random_parameters(0, 100, spread=0.1)
    p, q = mixture(locations, scales, weights), mixture(locations, scales, weights + np.array([1e-4, -1e-4, 0]))
    assert 0 < next(results(partitioned(p, q, 1e-6))).upper < 2.001e-4


def test_only_the_component_that_differs_counts():
    locations, scales, _ = random_parameters(0, 100)
    moved = locations.copy()
    moved[0, 7] += scales[0, 7]
    bounds = run(partitioned(*(mixture(each, scales, [0.2, 0.3, 0.5]) for each in (locations, moved)), 1e-9))
    assert holds(bounds, 0.2 * (4 * stats.norm.cdf(0.5) - 2))
    assert bounds.width <= 1e-9


def test_a_hundred_variables_give_a_true_wide_interval_in_bounded_space(monkeypatch):
    monkeypatch.setattr(partition, "NUMBERS_IN_PARTS", 5000)
    sides = random_parameters(0, 100, spread=0.1), random_parameters(1, 100, spread=0.1)
    random, means = np.random.default_rng(0), []
    for locations, scales, weights in sides:
        chosen = random.choice(3, 2000, p=weights)
        rows = random.normal(locations[chosen], scales[chosen])[:, None]
        p, q = (stats.norm.pdf(rows, *side[:2]).prod(axis=2) @ side[2] for side in sides)
        means.append(np.mean(np.abs(p - q) / (p + q)))
    computation = partitioned(mixture(*sides[0]), mixture(*sides[1]), 1e-6)
    steps = list(islice(rounds(computation), 300))
    lowers, uppers = np.array([computation.report(current).result for current in steps]).T
    assert 0.2 < lowers[-1] < sum(means) < uppers[-1]
    assert np.diff(lowers).min() > -1e-13
    assert max(sum(map(np.size, shard.state.values())) for current in steps for shard in current.shards) < 100_000


def test_the_reference_mixture():
    p, q = (shared_circuit(f"models/hand/gaussian_mixture_{side}.json") for side in "pq")
    bounds = run(partitioned(p, q, 1e-6))
    assert bounds.width <= 1e-6
    assert 0.496899 <= bounds.lower <= bounds.upper <= 0.496903
