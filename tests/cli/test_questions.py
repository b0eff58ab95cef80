"""What the command prints for an outcome, for groups, and for a circuit against rows."""

import polars as pl
import pytest

import pcdist
from tests.cli.test_commands import run
from tests.models import grasping


@pytest.fixture
def nights(tmp_path):
    paths = tmp_path / "monday.csv", tmp_path / "friday.csv"
    for seed, circuit in enumerate((grasping(), grasping(bowl_success=0, reach=1.2))):
        pl.DataFrame(pcdist.sample(circuit, 800, seed=seed)).write_csv(paths[seed])
    return paths


def test_an_outcome_is_told_in_points(nights):
    printed = run("compare", *nights, "--outcome", "success", "--seed", 1, status=1).stdout
    assert "worse: from" in printed and "worse by more than 5 points" in printed and "Not covered" in printed
    run("compare", *nights, "--outcome", "success", "--margin", 0.9)


def test_groups_are_listed_with_the_worst_first(nights):
    lines = run("compare", *nights, "--by", "object", "--threshold", 0.6, status=1).stdout.splitlines()
    assert lines[1].split()[::4] == ["bowl", "exceeds"] and "The worst is object = bowl:" in lines


def test_a_circuit_names_the_rows_that_it_rules_out(nights, tmp_path):
    pcdist.save(grasping(), model := tmp_path / "model.json")
    assert "Ruled out" in run("compare", model, nights[1]).stdout
    assert "the circuit rules out" in run("drift", model, nights[1], status=1).stdout
