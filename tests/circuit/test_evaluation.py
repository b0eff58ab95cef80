import math

import numpy as np
import pytest
from scipy import special, stats

from pcdist import CircuitBuilder, Variable
from pcdist.circuit.circuit import LEAF, SUM
from pcdist.circuit.compact import compact
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.leaves import CLOSED, LEFT_CLOSED, OPEN, RIGHT_CLOSED, Interval
from pcdist.circuit.sampling import sample_rows
from pcdist.queries.transforms import condition, marginal
from tests import brute_force
from tests.random_circuits import binary_variables, random_circuit

X = Variable("x", "continuous")


def plain_leaf(circuit, node, row):
    index, leaf = circuit.graph.variable[node], circuit.leaf(node)
    value = row[index]
    if math.isnan(value):
        return 0, 1.0
    if mass := dict(leaf.points).get(value):
        return int(circuit.variables[index].kind == "continuous"), mass
    density = 0.0
    for lower, upper, mass, location, scale, _ in leaf.intervals:
        if lower <= value <= upper and scale:
            inside = special.ndtr((upper - location) / scale) - special.ndtr((lower - location) / scale)
            density += mass * math.exp(-(((value - location) / scale) ** 2) / 2) / scale / math.tau**0.5 / inside
        elif lower <= value <= upper:
            density += mass / (upper - lower)
    return 0, density


def plain_value(circuit, row):
    values = []
    for node in range(circuit.nodes):
        below = [values[child] for child in circuit.children(node)]
        if circuit.graph.kind[node] == LEAF:
            values.append(plain_leaf(circuit, node, row))
        elif circuit.graph.kind[node] == SUM:
            most = max((hits for hits, weight in below if weight), default=0)
            terms = zip(circuit.weights(node), below, strict=True)
            values.append((most, sum(share * weight for share, (hits, weight) in terms if hits == most)))
        else:
            weight = math.prod(weight for _, weight in below)
            values.append((sum(hits for hits, _ in below) if weight else 0, weight))
    return values[-1]


def one_leaf(make):
    builder = CircuitBuilder([X])
    return builder.build(make(builder))


@pytest.mark.parametrize("seed", range(16))
def test_values_match_a_plain_pass_over_every_node(seed):
    variables = {"variables": binary_variables(7), "units": 2} if seed > 11 else {}
    circuit = random_circuit(seed, deterministic=seed % 2, gaussians=seed % 3 == 0, **variables)
    random = np.random.default_rng(seed)
    rows = sample_rows(circuit, 60, random)
    rows[20:] = np.where(
        random.random(rows[20:].shape) < 0.3, random.integers(0, 9, rows[20:].shape) / 2, rows[20:]
    )
    rows[40:][random.random(rows[40:].shape) < 0.4] = np.nan
    for part in (rows, rows[:20]):
        hits, logs = evaluate(circuit, part)
        expected_hits, weights = zip(*(plain_value(circuit, row) for row in part), strict=True)
        assert hits.tolist() == list(expected_hits)
        np.testing.assert_allclose(np.exp(logs), weights, rtol=1e-9)


@pytest.mark.parametrize("closed", [OPEN, LEFT_CLOSED, RIGHT_CLOSED, CLOSED])
def test_an_end_counts_if_it_is_closed(closed):
    circuit = one_leaf(lambda builder: builder.uniform("x", 0, 2, closed=closed))
    densities = np.exp(evaluate(circuit, np.array([[0.0], [2.0], [np.inf]]))[1])
    assert densities.tolist() == [0.5 * bool(closed & LEFT_CLOSED), 0.5 * bool(closed & RIGHT_CLOSED), 0]


def test_closed_intervals_that_touch_add_up_in_one_leaf_as_in_a_sum():
    circuit = one_leaf(lambda b: b.sum([b.uniform("x", 0, 1), b.uniform("x", 1, 3)], [0.5, 0.5]))
    for form in (circuit, compact(circuit)):
        assert np.exp(evaluate(form, np.array([[1.0]]))[1]) == pytest.approx([0.75])


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(-np.inf, np.inf), (-1, 0.5), (-0.2, 9), (0, 1), (50, np.inf), (-300.01, -300), (3, 3.001)],
)
def test_truncated_gaussians_far_into_the_tails(lower, upper):
    circuit = one_leaf(lambda builder: builder.gaussian("x", 1, 2, lower=1 + 2 * lower, upper=1 + 2 * upper))
    law = stats.truncnorm(lower, upper, 1, 2)
    rows = sample_rows(circuit, 5000, np.random.default_rng(0))
    assert stats.kstest(rows[:, 0], law.cdf).pvalue > 1e-3
    np.testing.assert_allclose(evaluate(circuit, rows[:50])[1], law.logpdf(rows[:50, 0]), atol=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_samples_fill_each_cell_as_its_mass_says(seed):
    circuit = random_circuit(seed, deterministic=seed % 2, gaussians=seed > 3)
    circuit = compact(circuit) if seed % 3 else circuit
    axes = brute_force.cells(circuit)
    rows = sample_rows(circuit, 50_000, np.random.default_rng(seed))
    places = [
        ((axis[:, 0] <= x[:, None]) & (x[:, None] <= axis[:, 1])).argmax(1)
        for axis, x in zip(axes, rows.T, strict=True)
    ]
    expected = len(rows) * brute_force.cell_masses(circuit, axes)
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(places), 1)
    assert not counts[expected == 0].any()
    common = expected > 5
    assert stats.chi2.sf(((counts - expected)[common] ** 2 / expected[common]).sum(), common.sum()) > 1e-3


def test_ten_thousand_levels_of_shared_nodes_with_a_density_that_underflows():
    levels = 5000
    builder = CircuitBuilder(Variable(f"x{level}", "continuous") for level in range(levels + 1))
    node = builder.uniform("x0", 0, 10)
    for level in range(1, levels + 1):
        products = [builder.product([node, builder.uniform(f"x{level}", 0, 10)]) for _ in range(2)]
        node = builder.sum(products, [0.3, 0.7])
    circuit = builder.build(node)
    # So many rows overflow the pool of visits, and are taken in smaller groups.
    rows = sample_rows(circuit, 100, np.random.default_rng(0))
    rows[rows < np.linspace(0, 5, 100)[:, None]] = np.nan
    np.testing.assert_allclose(evaluate(circuit, rows)[1], -np.isfinite(rows).sum(axis=1) * math.log(10))
    low = marginal(condition(circuit, {"x0": {"max": 2}}), ["x0"])
    assert np.exp(evaluate(low, np.array([[1.0]]))[1]) == pytest.approx([0.5])


def test_a_long_histogram_and_an_unknown_label():
    masses = np.random.default_rng(0).dirichlet(np.ones(1000))
    pieces = [Interval(at, at + 1, mass, closed=LEFT_CLOSED) for at, mass in enumerate(masses)]
    circuit = one_leaf(lambda builder: builder.leaf("x", intervals=pieces))
    densities = np.exp(evaluate(circuit, np.arange(-1, 1001.0)[:, None])[1])
    np.testing.assert_allclose(densities, [0, *masses, 0])
    assert evaluate(random_circuit(0), np.array([[np.nan, np.nan, np.nan, -1]]))[1] == [-np.inf]
