"""Whether a circuit describes some rows."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal

import pcdist
from benchmarks.robot_logs import arm_log
from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.analysis.compare.fit import fit_check
from pcdist.computation import run
from pcdist.examples import path
from pcdist.logs.two_sample.classifiers import smooth_log_density
from tests.models import grasping, histograms


def drawn(circuit, rows=1500, seed=0):
    return pl.DataFrame(pcdist.sample(circuit, rows, seed=seed))


def test_a_circuit_is_within_its_own_samples_however_they_were_saved():
    circuit = pcdist.load(path("robot_before.json"))
    rows = drawn(circuit)
    gaps = pl.when(pl.int_range(1500) % 4 > 0).then(pl.col("relative_x"))
    for table in (
        rows,
        rows.write_csv(float_precision=2).encode(),
        rows.with_columns(pl.col(pl.Float64).round_sig_figs(2)),
        rows.with_columns(gaps, time=np.arange(1500) / 10),
    ):
        result = pcdist.compare(circuit, table, threshold=0.2, significance=0.01)
        assert (result.verdict, result.change, result.impossible.lower) == ("within", "unchanged", 0)
    assert (result.p, result.circuit_side, result.left_out) == (circuit.id, "p", {"time": "a clock"})


@pytest.mark.parametrize("step", [1, -1])
def test_the_rows_that_it_rules_out_are_named_with_their_column(step):
    rows = drawn(grasping(reach=1 / 0.6))
    result = pcdist.compare(*(grasping(), rows)[::step], threshold=0.3)
    beyond = np.flatnonzero(rows["x"].to_numpy() > 1)
    assert (result.impossible.count, result.impossible.rows) == (len(beyond), beyond[:100].tolist())
    assert result.impossible.columns == {"x": pytest.approx(len(beyond) / 1500)}
    assert 0.35 < result.impossible.lower < 0.4 and 2 * result.impossible.lower <= result.lower < 0.8
    assert result.verdict == "exceeds" and result.causes[0].text.startswith("the circuit rules out")


def test_one_impossible_row_is_a_change_but_no_large_one():
    rows = pl.concat([drawn(grasping()), pl.DataFrame({"object": "egg", "success": True, "x": 0.5})])
    result = pcdist.compare(grasping(), rows, threshold=0.3)
    assert (result.change, result.verdict, result.impossible.rows) == ("changed", "within", [1500])
    assert pcdist.drift(grasping(), rows).impossible == result.impossible


@pytest.mark.slow
def test_rows_show_most_of_the_exact_distance():
    p, q = histograms(1, 4), histograms(2, 4)
    result, exact = pcdist.compare(p, drawn(q, 20_000)), pcdist.l1(p, q).l1
    assert result.lower < exact and result.l1 > 0.8 * exact


def test_the_smooth_density_is_that_of_the_rows_source():
    source = multivariate_normal([5, -300], [[1, 80], [80, 10_000]])
    learned, values = source.rvs(20_000, 0), source.rvs(500, 1)
    errors = smooth_log_density(learned, values, np.random.default_rng(0)) - source.logpdf(values)
    assert abs(errors.mean()) < 0.03 and errors.std() < 0.2


def test_episodes_stay_together_and_given_narrows_both_sides():
    rows = drawn(grasping(bowl_success=0.1)).with_columns(trip=np.arange(1500) // 10)
    result = pcdist.compare(grasping(), rows, group="trip")
    assert (result.units, result.left_out) == ((150, 150), {"trip": "tells the episodes apart"})
    result = pcdist.compare(grasping(), rows.drop("trip"), given={"object": "bowl"}, variables=["success"])
    assert result.l1 == pytest.approx(1, abs=0.15)


def test_a_new_circuit_must_fit_no_worse_than_the_deployed_one():
    rows = pcdist.as_table(drawn(grasping(bowl_success=0.95)))
    verdicts = [
        run(fit_check(grasping(), grasping(bowl_success=each), rows, CompareOptions())) for each in (0.9, 0.0)
    ]
    assert [each.verdict for each in verdicts] == ["within", "exceeds"]


@pytest.mark.slow
def test_an_inverted_column_shows_where_no_tree_fits_the_rows():
    monday, friday = arm_log(1500, 0), arm_log(1500, 1)
    deployed, rows = pcdist.fit(monday), pcdist.as_table(friday)
    same, inverted = (
        run(fit_check(deployed, pcdist.fit(log), rows, CompareOptions(threshold=0.5)))
        for log in (friday, friday | {"success": ~friday["success"]})
    )
    assert same.deployed.l1 > 1.5 and (same.verdict, inverted.verdict) == ("within", "exceeds")
    assert inverted.text.startswith("In success,")


@pytest.mark.slow
def test_its_own_samples_are_flagged_at_the_stated_rate():
    circuit = pcdist.load(path("robot_before.json"))
    flagged = [
        pcdist.drift(circuit, drawn(circuit, 200, seed), significance=0.2, resplits=1, seed=seed).drifted
        for seed in range(200)
    ]
    assert 0.08 < np.mean(flagged) < 0.25


def test_the_seed_of_an_answer_repeats_it():
    rows = drawn(grasping(bowl_success=0), 600)
    first = pcdist.drift(grasping(), rows)
    assert pcdist.drift(grasping(), rows, seed=first.seed).distance.l1 == first.distance.l1 > 0
