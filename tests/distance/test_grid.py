import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcdist import CircuitBuilder, Unsupported, Variable
from pcdist.computation import run
from pcdist.distance.comparable import comparable
from pcdist.distance.grid import blocks as grid_blocks
from pcdist.distance.grid import cell_sum as grid
from pcdist.distance.grid.cell_sum import GridEnumeration, grid_seconds
from tests import brute_force
from tests.distance.stepping import results
from tests.models import independent
from tests.random_circuits import random_circuit, rebuilt
from tests.shared import shared_circuit

seeds = st.integers(0, 10**6)


@given(seeds, st.booleans(), st.sampled_from([1.0, 1e-150, 1e150]))
def test_the_grid_gives_the_exact_distance_in_any_unit(seed, deterministic, unit):
    p, q = random_circuit(seed, deterministic=deterministic), random_circuit(seed + 1)
    bounds = run(GridEnumeration(*comparable(rebuilt(p, unit=unit), rebuilt(q, unit=unit))))
    assert bounds.width == 0
    assert bounds.lower == pytest.approx(brute_force.l1(p, q), abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_interval_holds_at_every_step_of_every_shard(seed, monkeypatch):
    monkeypatch.setattr(grid_blocks, "WORKSPACE", 2000)
    monkeypatch.setattr(grid, "SHARD_SECONDS", 1e-6)
    p, q = comparable(random_circuit(seed), random_circuit(seed + 10))
    truth, enumeration = brute_force.l1(p, q), GridEnumeration(p, q)
    *partial, last = results(enumeration)
    assert len(enumeration.start().shards) > 1
    assert all(bounds.lower - 1e-14 <= truth <= bounds.upper + 1e-14 for bounds in partial)
    assert any(0.01 < bounds.width < 1 for bounds in partial)
    assert last == pytest.approx((truth, truth), abs=1e-12)


def test_the_estimate_grows_with_the_grid_and_never_overflows():
    seconds = [
        grid_seconds(independent([0.5] * count), independent([0.4] * count)) for count in (5, 25, 45, 200, 1700)
    ]
    assert seconds == sorted(set(seconds))
    assert seconds[0] < 0.01 < 1e4 < seconds[2] < seconds[3] < seconds[4] == math.inf


def test_gaussians_have_no_grid():
    builder = CircuitBuilder([Variable("x", "continuous")])
    circuit = builder.build(builder.gaussian("x", 0, 1))
    assert grid_seconds(circuit, circuit) == math.inf
    with pytest.raises(Unsupported, match="Gaussian"):
        GridEnumeration(circuit, circuit)


def test_deep_circuits_on_different_vtrees():
    p, q = (shared_circuit(f"public/psdd/{name}.psdd.gz") for name in ("msnbc-yitao-a", "msnbc"))
    assert run(GridEnumeration(*comparable(p, q))).lower == pytest.approx(0.09206348247847043, abs=1e-9)
