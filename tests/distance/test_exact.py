import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.leaves import Interval
from pcdist.distance import planner
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions
from pcdist.distance.spectrum import budget, refinement
from pcdist.distance.spectrum.refinement import SpectrumL1
from tests import brute_force
from tests.distance.stepping import results
from tests.models import histograms, independent, product_of, widened_tree
from tests.random_circuits import binary_variables, random_circuit, rebuilt
from tests.shared import expected_pairs, shared_circuit, shared_path

seeds = st.integers(0, 10**6)


def holds(distance, truth, slack=1e-11):
    return distance.lower - slack <= truth <= distance.upper + slack


@pytest.mark.parametrize("pair", expected_pairs())
def test_known_distances_in_both_orders(pair):
    p, q = shared_circuit(pair["p"]), shared_circuit(pair["q"])
    tolerance = 1e-4 if "kdd" in pair["p"] or "mixture" in pair["p"] else 1e-6
    for distance in (pcdist.l1(p, q, tolerance=tolerance), pcdist.l1(q, p, tolerance=tolerance)):
        assert distance.lower <= pair["upper"] + 1e-9 and distance.upper >= pair["lower"] - 1e-9
        assert distance.converged and distance.upper - distance.lower <= tolerance


@pytest.mark.parametrize("pair", expected_pairs("tree", "general"))
def test_a_shuffled_copy_is_at_distance_zero(pair):
    for circuit in (shared_circuit(pair["p"]), shared_circuit(pair["q"])):
        distance = pcdist.l1(circuit, rebuilt(circuit, shuffle_seed=1))
        assert (distance.l1, distance.upper, distance.guarantee) == (0, 0, "exact")


@pytest.mark.parametrize(
    ("p", "q", "truth"),
    [
        ("models/pm6/thesis_robot_p.json", "models/pm6/thesis_robot_q.json", 2 * 0.42155624369374755),
        ("public/psdd/asia-bdd.psdd", "public/psdd/asia.uai.psdd", 7.107543152438269e-07),
        ("public/psdd/msnbc-yitao-a.psdd.gz", "public/psdd/msnbc.psdd.gz", 0.09206348247847043),
    ],
)
def test_cheap_answers_are_exact(p, q, truth):
    distance = pcdist.l1(shared_path(p), shared_path(q))
    assert distance.guarantee == "exact"
    assert distance.lower == distance.upper == pytest.approx(truth, abs=1e-11)


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([0, 1e-9, 1e-3]))
def test_flat_circuits_against_brute_force(seed, p_deterministic, q_deterministic, tolerance):
    p = random_circuit(seed, deterministic=p_deterministic)
    q = random_circuit(seed + 1, deterministic=q_deterministic)
    distance = pcdist.l1(p, q, tolerance=tolerance)
    assert distance.converged and holds(distance, brute_force.l1(p, q))


@given(seeds, st.booleans(), st.sampled_from([1e-150, 1e-3, 7e5, 1e150]))
def test_symmetry_the_triangle_inequality_and_units(seed, gaussians, unit):
    p, q, r = (random_circuit(seed + step, deterministic=True, gaussians=gaussians) for step in range(3))
    direct = pcdist.l1(p, q, tolerance=1e-4)
    assert pcdist.l1(q, p, tolerance=1e-4).l1 == pytest.approx(direct.l1, abs=1e-4)
    assert pcdist.l1(rebuilt(p, unit=unit), rebuilt(q, unit=unit), tolerance=1e-4).l1 == pytest.approx(
        direct.l1, abs=1e-4
    )
    assert direct.lower <= pcdist.l1(p, r, tolerance=1e-4).upper + pcdist.l1(r, q, tolerance=1e-4).upper + 1e-11


def test_different_vtrees():
    variables = binary_variables(12)
    p, q = (random_circuit(seed, variables, deterministic=True, units=2) for seed in (3, 4))
    assert holds(pcdist.l1(p, q, tolerance=0), brute_force.l1(p, q))


@pytest.mark.parametrize(("count", "left", "right"), [(100, 0.4, 0.6), (1000, 0.5, 0.501), (300, 0.001, 0.002)])
def test_products_of_coins_against_the_binomial(count, left, right):
    heads = np.arange(count + 1)
    truth = np.abs(stats.binom.pmf(heads, count, left) - stats.binom.pmf(heads, count, right)).sum()
    distance = pcdist.l1(independent([left] * count), independent([right] * count))
    assert distance.converged and holds(distance, truth)


@pytest.mark.parametrize(("count", "shift"), [(1, 0.3), (2, 4.0), (25, 0.2), (4, 1e-3), (3, 30.0)])
def test_shifted_gaussians_against_the_closed_form(count, shift):
    p, q = (product_of([[Interval(-math.inf, math.inf, 1, mean, 1)]] * count) for mean in (0, shift))
    distance = pcdist.l1(p, q)
    assert distance.converged and holds(distance, 4 * stats.norm.cdf(shift * math.sqrt(count) / 2) - 2)


def test_scaled_gaussians_against_the_chi_square():
    p, q = (product_of([[Interval(-math.inf, math.inf, 1, 5, scale)]] * 6) for scale in (1, 1.5))
    radius = 12 * math.log(1.5) / (1 - 1.5**-2)
    truth = 2 * (stats.chi2.cdf(radius, 6) - stats.chi2.cdf(radius / 1.5**2, 6))
    assert holds(pcdist.l1(p, q, tolerance=1e-8), truth)
    with pytest.raises(pcdist.Unsupported, match="positive tolerance"):
        pcdist.l1(p, q, tolerance=0)


def test_one_gaussian_against_another_is_exact():
    p, q = (product_of([[Interval(-math.inf, math.inf, 1, 0, scale)]]) for scale in (1, 2))
    crossing = math.sqrt(8 * math.log(2) / 3)
    distance = pcdist.l1(p, q, tolerance=0)
    assert distance.guarantee == "exact"
    assert distance.l1 == pytest.approx(4 * (stats.norm.cdf(crossing) - stats.norm.cdf(crossing / 2)), abs=1e-13)


def test_ten_thousand_levels():
    def chain(last):
        builder = CircuitBuilder([Variable("level", "integer"), Variable("x", "continuous")])
        node = builder.product([builder.dirac("level", 0), builder.uniform("x", 0, last)])
        for level in range(1, 10_000):
            here = builder.product([builder.dirac("level", level), builder.uniform("x", 0, 1)])
            node = builder.sum([node, here], [level / (level + 1), 1 / (level + 1)])
        return builder.build(node)

    assert holds(pcdist.l1(chain(1), chain(2)), 1e-4)


def test_ten_thousand_levels_of_shared_nodes_over_as_many_variables():
    def markov(first):
        builder = CircuitBuilder(binary_variables(5000))
        states = [builder.dirac("x1", value) for value in (0, 1)]
        for number in range(2, 5001):
            given = [builder.sum(states, weights) for weights in ([0.9, 0.1], [0.2, 0.8])]
            states = [builder.product([builder.dirac(f"x{number}", value), given[value]]) for value in (0, 1)]
        return builder.build(builder.sum(states, [first, 1 - first]))

    assert holds(pcdist.l1(markov(0.5), markov(0.7)), 0.4)


def test_slightly_overlapping_leaves_widen_the_interval_and_stay_on_the_fast_path():
    p, q = widened_tree(1, overlap=1e-8), widened_tree(2, overlap=1e-8)
    distance = pcdist.l1(p, q)
    strict = pcdist.l1(widened_tree(1, overlap=0), widened_tree(2, overlap=0), tolerance=1e-8)
    assert (distance.method, distance.guarantee, distance.converged) == ("spectrum", "bounded", True)
    assert holds(distance, strict.l1, slack=1e-7)


def test_an_exact_answer_past_the_work_limit_is_refused_at_once():
    with pytest.raises(pcdist.LimitExceeded, match=r"core-days.*positive tolerance"):
        pcdist.l1(histograms(1, 30), histograms(2, 30), tolerance=0)


def test_a_few_overlapping_boxes_in_many_variables_are_exact():
    def boxes(*ends):
        builder = CircuitBuilder(Variable(f"x{number}", "continuous") for number in range(60))
        cubes = [
            builder.product([builder.uniform(each.name, 0, end) for each in builder.variables]) for end in ends
        ]
        return builder.build(builder.sum(cubes, [1 / len(ends)] * len(ends)))

    assert holds(pcdist.l1(boxes(1, 1.01), boxes(1.01), tolerance=0), 1 - 1.01**-60)


def test_a_threshold_stops_the_work():
    p, q = histograms(1, 13), histograms(2, 13)
    truth = pcdist.l1(p, q).l1
    for threshold, verdict in ((truth - 0.01, "exceeds"), (truth + 0.01, "within")):
        distance = pcdist.l1(p, q, tolerance=0, threshold=threshold)
        assert (distance.verdict, distance.guarantee, distance.warnings) == (verdict, "bounded", [])


def test_large_overlapping_mixtures_end_at_the_time_limit_with_an_estimate():
    def mixture(shift):
        builder = CircuitBuilder(Variable(f"x{number}", "continuous") for number in range(100))
        products = [
            builder.product([builder.gaussian(each.name, mean + shift, 1) for each in builder.variables])
            for mean in (0, 0.1)
        ]
        return builder.build(builder.sum(products, [0.5, 0.5]))

    # Both differ only along the diagonal, where they are mixtures of two Gaussians one apart.
    along = np.linspace(-12, 14, 200_001)
    densities = [(stats.norm.pdf(along, shift) + stats.norm.pdf(along, shift + 1)) / 2 for shift in (0, 0.5)]
    truth = np.trapezoid(np.abs(densities[0] - densities[1]), along)
    distance = pcdist.l1(mixture(0), mixture(0.05), time_limit=0.3)
    assert not distance.converged and holds(distance, truth) and "time ran out" in distance.warnings[0]
    assert distance.estimate.guarantee == "statistical" and holds(distance.estimate, truth, slack=0.01)


@pytest.mark.parametrize("tolerance", [0, 1e-9])
def test_every_checkpoint_holds_the_truth_and_leads_to_the_same_answer(tolerance):
    p, q = histograms(1, 9, bins=16), histograms(2, 9, bins=16)
    options = ExactOptions(tolerance=tolerance)
    *early, last = results(ExactL1(p, q, options), anew=lambda: ExactL1(p, q, options))
    undisturbed = pcdist.l1(p, q, tolerance=tolerance)
    assert early and (last.lower, last.upper) == (undisturbed.lower, undisturbed.upper)
    assert all(holds(distance, last.l1, slack=1e-9) for distance in early)


def test_a_grid_takes_over_from_a_spectrum_that_costs_more(monkeypatch):
    monkeypatch.setattr(SpectrumL1, "expected_seconds", 1e6)
    monkeypatch.setattr(planner, "grid_seconds", lambda p, q: 1e-9)
    monkeypatch.setattr(budget, "PER_LISTED_ATOM", 1e9)
    monkeypatch.setattr(refinement, "SHARD_SECONDS", 0)
    p, q = histograms(1, 3, bins=30), histograms(2, 3, bins=30)
    distance = pcdist.l1(p, q, tolerance=1e-10)
    assert distance.method == "grid" and holds(distance, brute_force.l1(p, q))


def test_a_tolerance_below_rounding_ends_with_a_warning():
    distance = pcdist.l1(histograms(1, 30, bins=8), histograms(2, 30, bins=8), tolerance=1e-15)
    assert distance.upper - distance.lower < 1e-10 and not distance.converged
    assert "rounding" in distance.warnings[0]


def test_options_are_checked():
    with pytest.raises(pcdist.InvalidInput, match="tolerance"):
        pcdist.l1(independent([0.5]), independent([0.6]), tolerance=-1)
