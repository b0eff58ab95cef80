"""Every method that applies to a pair gives an interval that holds the same truth, wherever it is stopped."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdist
from pcdist.circuit.compact import compact
from pcdist.circuit.pairing.pairs import Shape, pair
from pcdist.computation import run
from pcdist.distance.comparable import comparable
from pcdist.distance.grid.cell_sum import GridEnumeration
from pcdist.distance.partition.computation import Partition
from pcdist.distance.planner import overlap_within
from pcdist.distance.spectrum import budget, refinement, tasks
from pcdist.distance.spectrum.curves import Curves
from pcdist.distance.spectrum.fourier import Series, partial_sums
from pcdist.distance.spectrum.refinement import SpectrumL1
from pcdist.distance.spectrum.terms import Spectrum
from tests import brute_force
from tests.distance.stepping import results
from tests.models import histograms
from tests.random_circuits import MIXED, random_circuit

seeds = st.integers(0, 10**6)


def holds(bounds, truth, slack=1e-12):
    return bounds.lower - slack <= truth <= bounds.upper + slack


@given(seeds)
def test_the_exact_methods(seed):
    p, q = comparable(*(random_circuit(seed + step, deterministic=True) for step in range(2)))
    truth = brute_force.l1(p, q)
    for method in (SpectrumL1(pair(p, q), 0), GridEnumeration(p, q), Partition(p, q, 0)):
        bounds = run(method)
        assert not bounds.width and holds(bounds, truth)


@pytest.mark.parametrize("many_parts", [tasks.MANY_PARTS, 2])
def test_the_series_alone(monkeypatch, many_parts):
    """Few atoms are the hardest case for the series, and one that enumeration would otherwise take."""
    monkeypatch.setattr(budget, "PER_LISTED_ATOM", 1e9)
    monkeypatch.setattr(refinement, "SHARD_SECONDS", 1e-6)
    for module in (refinement, tasks):
        monkeypatch.setattr(module, "MANY_PARTS", many_parts)
    for seed in range(30):
        p, q = comparable(*(random_circuit(seed + step, deterministic=True) for step in range(2)))
        method, truth = SpectrumL1(pair(p, q), 1e-7), brute_force.l1(p, q)
        intervals = list(results(method))
        assert all(holds(bounds, truth) for bounds in intervals) and intervals[-1].width <= 1e-7


@pytest.mark.parametrize(("count", "period"), [(32, 40.0), (33, 3.0), (1000, 12.0), (700, 0.01)])
def test_the_series_enclose_the_periodic_function_everywhere(count, period):
    """A spectrum of single atoms with √(pq) = 1 reads both series off at those ratios."""
    ratios = np.concatenate([np.linspace(0, period, 4001), np.linspace(0, 3 * period / count, 500)])
    atoms, ones = np.arange(len(ratios)), np.ones(len(ratios))
    shape = Shape(*(np.zeros(size, np.int32) for size in (1, len(ratios) + 1, 0)))
    spectrum = Spectrum(shape, ones, ones, ratios, ratios, np.full(len(ratios), -1, np.int32))
    counts = np.full(len(ratios), count)
    series = Series(atoms, 0 * counts, counts, counts, period * ones, 0 * ones)
    lower, upper = partial_sums(spectrum, Curves(*np.empty((8, 0))), series)
    periodic = np.cosh((period / 2 - ratios) / 2) / np.sinh(period / 4)
    rounding = 1e-13 * periodic.max()
    assert (lower <= periodic + rounding).all() and (periodic <= upper + rounding).all()
    assert (upper - lower).max() < period / count


def test_outer_factors_of_an_enumeration():
    """Three lists of 1,500 atoms do not fit in two halves."""
    p, q = comparable(histograms(1, 3, bins=1500), histograms(2, 3, bins=1500))
    narrow, exact = run(SpectrumL1(pair(p, q), 1e-10)), run(SpectrumL1(pair(p, q), 0))
    assert not exact.width and holds(narrow, exact.lower)


@settings(max_examples=15)
@given(seeds)
def test_gaussian_leaves(seed):
    p, q = comparable(
        *(random_circuit(seed + step, MIXED[:2], deterministic=True, gaussians=True) for step in range(2))
    )
    spectrum, partition = run(SpectrumL1(pair(p, q), 1e-6)), run(Partition(p, q, 1e-3))
    assert spectrum.width <= 1e-6 and holds(partition, spectrum.lower, slack=1e-6)
    assert holds(spectrum, brute_force.l1(p, q, refine=60), slack=1e-4)


@given(seeds)
def test_pairing_overlapping_circuits_understates_by_no_more_than_the_slack(seed):
    p, q = comparable(*(random_circuit(seed + step, MIXED[1:]) for step in range(2)))
    paired = run(SpectrumL1(pair(p, q), 0)).lower
    slack = 2 * (overlap_within(p) + overlap_within(q))
    assert paired - 1e-12 <= brute_force.l1(p, q) <= paired + slack + 1e-12
    assert bool(overlap_within(compact(p))) != pcdist.properties(p).deterministic
