"""Circuits at the limits of floats, and other pairs that could be wrong without a sign."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import integrate

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.compact import compact
from pcdist.circuit.gaussian import log_normal_mass
from pcdist.circuit.leaves import Interval, Point
from pcdist.circuit.pairing import joint
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions
from tests import brute_force
from tests.models import histograms, independent, product_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def normal(location, scale=1.0, lower=-math.inf, upper=math.inf):
    return [Interval(lower, upper, 1.0, location, scale)]


def flat(lower, upper):
    return [Interval(lower, upper)]


def shifted(deviations):
    """The L1 of two Gaussians of one shape."""
    return 2 * math.erf(deviations / math.sqrt(8))


def mixture(*products):
    builder = CircuitBuilder(Variable(f"x{number}", "continuous") for number in range(len(products[0])))
    terms = [
        builder.product([builder.leaf(f"x{number}", intervals=table) for number, table in enumerate(tables)])
        for tables in products
    ]
    return builder.build(builder.sum(terms, [1 / len(terms)] * len(terms)))


@pytest.mark.parametrize("lower", [-0.2, 0.0, 1.0, 4.0, 25.0])
@pytest.mark.parametrize("width", [1e-14, 1e-9, 1e-3, 0.019, 0.1, 0.45, 0.6])
def test_the_normal_mass_of_a_short_stretch(lower, width):
    upper = lower + width
    area = integrate.quad(lambda step: math.exp(-step * (lower + step / 2)), 0, upper - lower, epsabs=0)[0]
    truth = math.log(area) - lower**2 / 2 - math.log(2 * math.pi) / 2
    assert log_normal_mass(lower, upper, 0.0, 1.0) == pytest.approx(truth, rel=2e-15, abs=1e-14)


@pytest.mark.parametrize("ends", [(1, 1 + 1e-11), (1, 1 + 1e-13), (0, 1e-17)])
def test_a_gaussian_cut_to_a_sliver_is_flat(ends):
    p, q = product_of([normal(0.3, 0.7, *ends), normal(0)]), product_of([flat(*ends), normal(1)])
    distance = pcdist.l1(p, q, tolerance=1e-8)
    assert distance.lower - 1e-11 <= shifted(1) <= distance.upper + 1e-11
    assert pcdist.divergences(p, q).kl.value == pytest.approx(0.5, abs=1e-12)
    middle = ends[0] / 2 + ends[1] / 2
    share = (middle - ends[0]) / (ends[1] - ends[0])
    assert pcdist.probability(p, {"x0": {"max": middle}}) == pytest.approx(share, abs=1e-11)


@pytest.mark.parametrize("deviations", [1e5, 1e6, 1e9])
def test_intervals_hold_far_out_in_a_tail(deviations):
    """There a Gaussian is an exponential, and two with rates 1 and 2 are ½ apart."""
    p, q = (product_of([normal(-rate * deviations, lower=0)]) for rate in (1, 2))
    distance, estimate = pcdist.l1(p, q), pcdist.estimate_l1(p, q, seed=0)
    assert distance.lower <= 0.5 <= distance.upper and "tail" in distance.warnings[0]
    assert estimate.lower <= 0.5 <= estimate.upper
    assert "tail" in pcdist.divergences(p, q).warnings[0]


def test_kl_in_a_tail_and_at_a_huge_offset():
    p, q = (product_of([normal(-rate * 1000, lower=0)]) for rate in (1, 2))
    assert pcdist.divergences(p, q).kl.value == pytest.approx(1 - math.log(2) - 1.25e-6, abs=1e-9)
    half, whole = product_of([normal(2.0**50, lower=2.0**50)]), product_of([normal(2.0**50 + 1)])
    truth = math.log(2) + 0.5 - math.sqrt(2 / math.pi)
    assert pcdist.divergences(half, whole).kl.value == pytest.approx(truth, abs=1e-13)


def test_gaussians_too_far_apart_to_square():
    p, q = product_of([normal(0), normal(0)]), product_of([normal(1e200), normal(1)])
    assert pcdist.l1(p, q).l1 == pytest.approx(2)
    assert pcdist.divergences(p, q).bhattacharyya_coefficient.value == 0


@pytest.mark.parametrize("shift", [1e-8, 1e-5, 1e-3])
def test_nearly_equal_gaussians_need_little_work(shift):
    p, q = product_of([normal(0)] * 25), product_of([normal(shift / 5)] * 25)
    assert ExactL1(p, q, ExactOptions()).plan.method("spectrum").computation.expected_seconds < 1
    distance = pcdist.l1(p, q)
    assert distance.converged and distance.lower <= shifted(shift) <= distance.upper


@pytest.mark.parametrize("estimator", ["mixture", "indicator", "uniform"])
def test_sampling_owns_up_to_pieces_with_no_float_inside(estimator):
    one, two, three = 1e15, 1e15 + 0.125, 1e15 + 0.25
    p, q = product_of([flat(one, two)]), product_of([flat(two, three)])
    estimate = pcdist.estimate_l1(p, q, estimator=estimator, seed=0)
    assert estimate.upper == pcdist.l1(p, q).l1 == 2
    assert "too coarse" in estimate.warnings[-1]


def test_narrow_pieces_that_nothing_cuts_are_sampled_as_usual():
    first, second = ([flat(time - 1e-6, time + 1e-6)] for time in (1.7e9, 1.8e9))
    estimate = pcdist.estimate_l1(mixture(first, second), mixture(first), seed=0)
    assert 0.9 < estimate.lower <= 1 <= estimate.upper < 1.1 and not estimate.warnings


def test_a_wide_mixture_does_not_list_all_pairs_of_its_components(monkeypatch):
    monkeypatch.setattr(joint, "MOST_SHORTLISTED", 10_000)
    assert pcdist.properties(mixture(*([normal(at), normal(0)] for at in range(200)))).deterministic is False
    circuit = mixture(*([normal(location), normal(0)] for location in np.linspace(0, 1, 3000)))
    tracemalloc.start()
    deterministic, peak = pcdist.properties(circuit).deterministic, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert deterministic is False and peak < 8 * 3000**2


@pytest.mark.parametrize(
    ("one", "other", "warned"), [(1, "1", 1), ("Top", "top ", 1), (True, "true", 1), ("a", "b", 0)]
)
def test_two_spellings_of_a_label_get_a_warning(one, other, warned):
    def coin(label):
        builder = CircuitBuilder([Variable("grasp", "symbolic", (label, "left"))])
        return builder.build(builder.discrete("grasp", {label: 0.5, "left": 0.5}))

    distance = pcdist.l1(coin(one), coin(other))
    assert distance.l1 == 1
    assert [repr(one) in warning and repr(other) in warning for warning in distance.warnings] == [True] * warned


def ladder(rungs, step):
    """Each rung's table holds that of the rung before, so all of them together have rungs² / 2 pieces."""
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous")])
    table, products = builder.uniform("x", 0, 1), []
    for rung in range(1, rungs):
        table = builder.sum([table, builder.uniform("x", rung, rung + step)], [0.9, 0.1])
        products.append(builder.product([table, builder.uniform("y", rung, rung + 1)]))
    return builder.build(builder.sum(products, [1 / len(products)] * len(products)))


@pytest.mark.parametrize("step", [0.5, 1.5])
def test_tables_that_share_their_parts_stay_small(monkeypatch, step):
    monkeypatch.setattr("pcdist.circuit.compact.FREE_PIECES", 0)
    p, q = ladder(120, 1), ladder(120, step)
    assert len(compact(p).intervals.mass) == len(p.intervals.mass)
    assert pcdist.properties(q).deterministic == (step < 1)
    assert pcdist.l1(p, q, tolerance=0).l1 == pytest.approx(brute_force.l1(p, q), abs=1e-12)


def test_rounding_does_not_decide_a_verdict():
    p, q = independent([0.1]), independent([0.4])
    assert [pcdist.l1(p, q, threshold=each).verdict for each in (0.6, 0.6 - 1e-11)] == ["within", "exceeds"]


def test_cells_that_only_touch_are_not_shortlisted():
    circuit = compact(pcdist.shallow(histograms(1, 8, bins=2)))
    assert len(joint.joint_graph(circuit, circuit, joint.joint_pieces(circuit, circuit)).shortlisted) == 2**8


def test_a_point_mass_on_the_end_of_a_shortlisted_box_still_meets():
    def comb(offset):
        builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous")])
        teeth = [builder.leaf("x", [Point(at, 1.0)], flat(at + offset, at + offset + 0.5)) for at in range(200)]
        products = [builder.product([tooth, builder.uniform("y", 0, 1)]) for tooth in teeth]
        return builder.build(builder.sum(products, [1 / 400] * 200))

    assert pcdist.l1(comb(0), comb(-0.5)).l1 == pytest.approx(1, abs=1e-12)


def test_a_cover_keeps_a_range_whose_share_underflows():
    p, q = product_of([flat(0, 1e-200)]), product_of([flat(1, 1e200)])
    assert pcdist.estimate_l1(p, q, estimator="uniform", seed=0).upper == 2


def test_nearly_equal_mixtures_of_distant_gaussians_converge():
    p, q = mixture([normal(0)], [normal(30)]), mixture([normal(1e-6)], [normal(60)])
    distance = pcdist.l1(p, q, tolerance=1e-10)
    assert distance.method == "partition" and distance.converged
    assert distance.lower <= 1 + shifted(1e-6) / 2 <= distance.upper
