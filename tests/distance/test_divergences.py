import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import rel_entr, xlogy

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.align import align
from pcdist.circuit.leaves import Interval
from pcdist.distance.divergences import measuring
from tests import brute_force
from tests.models import independent, product_of
from tests.random_circuits import binary_variables, random_circuit
from tests.shared import expected_pairs, shared_circuit

seeds = st.integers(0, 10**6)


def by_brute_force(p, q):
    axes = brute_force.cells(*align(p, q))
    widths = [np.where(axis[:, 0] < axis[:, 1], axis[:, 1] - axis[:, 0], 1) for axis in axes]
    volumes = math.prod(np.meshgrid(*widths, indexing="ij", sparse=True)).ravel()
    p, q = brute_force.pair_masses(p, q)
    return {
        "kl": rel_entr(p, q).sum(),
        "reverse_kl": rel_entr(q, p).sum(),
        "entropy_p": -xlogy(p, p / volumes).sum(),
        "entropy_q": -xlogy(q, q / volumes).sum(),
        "cross_entropy": -xlogy(p, q / volumes).sum(),
        "reverse_cross_entropy": -xlogy(q, p / volumes).sum(),
        "bhattacharyya_coefficient": np.sqrt(p * q).sum(),
        "hellinger": math.sqrt(((np.sqrt(p) - np.sqrt(q)) ** 2).sum() / 2),
        "jensen_shannon": (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum() / 2,
        "squared_l2": ((p - q) ** 2 / volumes).sum(),
    }


@pytest.mark.parametrize("pair", expected_pairs("psdd"))
def test_known_values(pair):
    found = pcdist.divergences(shared_circuit(pair["p"]), shared_circuit(pair["q"]))
    assert found.kl.guarantee == "exact"
    for name in {"kl", "entropy_p", "bhattacharyya_coefficient", "squared_l2"} & set(pair):
        assert abs(getattr(found, name).value - pair[name]) <= 1e-8 * pair[name] + 1e-14, name


@given(seeds, st.booleans(), st.booleans())
def test_flat_circuits_against_brute_force(seed, deterministic, binary):
    options = {"variables": binary_variables(5), "units": 2} if binary else {}
    p, q = (random_circuit(seed + step, deterministic=deterministic, **options) for step in range(2))
    found = pcdist.divergences(p, q)
    for name, truth in by_brute_force(p, q).items():
        assert getattr(found, name).guarantee == "exact"
        assert getattr(found, name).value == pytest.approx(truth, rel=1e-9, abs=1e-12), name


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (Interval(-math.inf, math.inf, 1, 0, 1), Interval(-math.inf, math.inf, 1, 1, 2)),
        (Interval(0, 2, 1, 0.5, 1), Interval(-1, math.inf, 1, 1, 0.7)),
        (Interval(0, 1, 1, 0.3, 0.2), Interval(0, 1)),
        (Interval(0, 1), Interval(-math.inf, math.inf, 1, 3, 1)),
        (Interval(0, 1, 1, 0, 1e6), Interval(0, 1, 1, 1, 3e5)),
        (Interval(40, 41, 1, 0, 1), Interval(40, 41, 1, 10, 1)),
    ],
)
def test_gaussian_leaves_against_quadrature(left, right):
    def log_density(piece):
        if piece.scale > 1e4 or not piece.scale:
            return stats.uniform(piece.lower, piece.upper - piece.lower).logpdf
        ends = (np.array(piece[:2]) - piece.location) / piece.scale
        return stats.truncnorm(*ends, piece.location, piece.scale).logpdf

    lower, upper = max(left.lower, -15), min(left.upper, 41)
    places = np.linspace(lower, upper, 200_001)
    log_p, log_q = log_density(left)(places), log_density(right)(places)
    truths = {
        "kl": np.exp(log_p) * (log_p - log_q),
        "entropy_p": -np.exp(log_p) * log_p,
        "bhattacharyya_coefficient": np.exp((log_p + log_q) / 2),
    }
    p, q = product_of([[left]]), product_of([[right]])
    found = pcdist.divergences(p, q)
    for name, values in truths.items():
        assert getattr(found, name).value == pytest.approx(integrate.simpson(values, x=places), abs=1e-9), name
    overlap = np.trapezoid(np.exp(np.minimum(log_p, log_q)), places)
    assert pcdist.l1(p, q).l1 == pytest.approx(2 - 2 * overlap, abs=1e-7)
    # A second variable, equal on both sides, takes the pair off the closed form.
    distance = pcdist.l1(product_of([[left], [Interval(0, 1)]]), product_of([[right], [Interval(0, 1)]]))
    assert distance.converged and distance.lower - 1e-7 <= 2 - 2 * overlap <= distance.upper + 1e-7


def test_kl_is_infinite_however_little_mass_is_outside():
    found = pcdist.divergences(independent([0.5, 1e-200]), independent([0.5, 0]))
    assert (found.kl.value, found.reverse_kl.value) == (math.inf, pytest.approx(0, abs=1e-15))
    assert json.loads(found.model_dump_json())["kl"]["value"] == "Infinity"


def test_sampled_intervals_hold(monkeypatch):
    monkeypatch.setattr(measuring, "LONGEST_GRID_SECONDS", 0)
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous")])
    boxes = [builder.product([builder.uniform("x", 0, end), builder.uniform("y", 0, end)]) for end in (1, 2, 3)]
    p, q = builder.build(builder.sum(boxes[:2], [0.5, 0.5])), builder.build(builder.sum(boxes, [0.2, 0.3, 0.5]))
    found = pcdist.divergences(p, q, samples=20_000, confidence=0.999)
    guarantees = {"kl": "asymptotic", "reverse_kl": "exact", "hellinger": "statistical", "squared_l2": "exact"}
    assert {name: getattr(found, name).guarantee for name in guarantees} == guarantees
    for name, truth in by_brute_force(p, q).items():
        quantity = getattr(found, name)
        assert quantity.lower - 1e-12 <= truth <= quantity.upper + 1e-12, name
        assert math.isinf(truth) or quantity.upper - quantity.lower < 0.05


def rare_together(kind, chance):
    """x and y are each rare with this chance. A slight overlap leaves the pair to the grid."""
    builder = CircuitBuilder([Variable("x", kind), Variable("y", "continuous")])
    x = builder.discrete("x", {0: 1 - chance, 1: chance})
    y = builder.leaf("y", intervals=[Interval(0, 2, 1 - chance), Interval(3, 6, chance)])
    other_y = builder.leaf(
        "y", intervals=[Interval(0, 2, 1 - chance), Interval(3, 4, chance / 3), Interval(5, 6, chance / 3)]
    )
    halves = [builder.product([x, y]), builder.product([x, other_y])]
    return builder.build(builder.sum(halves, [1, 1e-30]))


@pytest.mark.parametrize("kind", ["integer", "continuous"])
def test_a_cell_too_faint_for_a_float_leaves_the_kl_finite(kind):
    found = pcdist.divergences(rare_together(kind, 0.5), rare_together(kind, 1e-200))
    assert found.kl.method == "grid"
    assert found.kl.value == pytest.approx(math.log(0.25 / 1e-200), rel=1e-12)
    assert found.cross_entropy.value == pytest.approx(found.entropy_p.value + found.kl.value, rel=1e-12)
    assert found.reverse_kl.value == pytest.approx(math.log(4), rel=1e-12)


def test_a_cell_too_faint_for_a_float_makes_the_kl_infinite_outside_the_other_support():
    builder = CircuitBuilder([Variable("x", "integer"), Variable("y", "continuous")])
    boxes = [(0, 0, 6), (1, 0, 2), (0, 0, 1)]
    parts = [builder.product([builder.discrete("x", {x: 1}), builder.uniform("y", *ends)]) for x, *ends in boxes]
    found = pcdist.divergences(
        rare_together("integer", 1e-200), builder.build(builder.sum(parts, [0.5, 0.3, 0.2]))
    )
    assert (found.kl.method, found.kl.value) == ("grid", math.inf)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_overflow_is_an_error_and_no_exact_nan():
    builder = pcdist.CircuitBuilder([pcdist.Variable("x", "continuous")])
    p, q = (builder.build(builder.gaussian("x", 0, scale)) for scale in (1e308, 1))
    with pytest.raises(pcdist.Unsupported, match="Rescale"):
        pcdist.divergences(p, q)
