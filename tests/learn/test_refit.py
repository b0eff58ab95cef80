"""Refitting, against closed forms, numerical optimisers and scikit-learn."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.mixture import GaussianMixture

import pcdist
from benchmarks.networks import random_network
from pcdist import CircuitBuilder, Table, Variable
from pcdist.circuit.compact import compact
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.formats.files import read_circuit, write_circuit
from tests.circuit_files import BIF, PSDD, likelihood, read
from tests.learn.strudel.bits import clustered
from tests.random_circuits import random_circuit
from tests.shared import shared_path

PLANE = (Variable("x", "continuous"), Variable("y", "continuous"))
NO_PRIOR = 1e-9


def drawn(circuit, count, seed=0):
    return Table(circuit.variables, sample_rows(circuit, count, np.random.default_rng(seed)))


def reweighted(circuit):
    """The same nodes with other weights at the sums."""
    owner = np.repeat(np.arange(circuit.nodes), np.diff(circuit.graph.start))
    weight = np.random.default_rng(1).uniform(0.2, 1, circuit.edges)
    weight = np.where(circuit.graph.weight < 1, weight / np.bincount(owner, weight)[owner], 1.0)
    return replace(circuit, graph=circuit.graph._replace(weight=weight))


def test_refitting_counts_rows_and_reports_impossible_ones():
    builder = pcdist.CircuitBuilder([pcdist.Variable("grasp", "symbolic", ("left", "right", "top"))])
    circuit = builder.build(builder.discrete("grasp", {"left": 1, "right": 1, "top": 1}))
    refitted = pcdist.refit(circuit, {"grasp": ["top", "top", "left", "below"]}, pseudocount=3)
    assert refitted.points.mass == pytest.approx([2 / 6, 1 / 6, 3 / 6])
    assert refitted.warnings[0].startswith("1 of 4 rows")
    with pytest.raises(pcdist.InvalidTable, match="Every row"):
        pcdist.refit(circuit, {"grasp": ["below"]})


def test_the_old_parameters_are_the_prior_and_stay_where_no_row_comes():
    refitted = pcdist.refit(read(PSDD), {"x1": [0] * 3, "x2": [0] * 3, "other": [1, 2, 3]}, pseudocount=2)
    assert likelihood(refitted, x1=1) == pytest.approx(2 * 0.3 / 5)
    assert likelihood(refitted, x1=1, x2=1) == pytest.approx(2 * 0.3 / 5 * 0.8)


@pytest.mark.parametrize(
    ("labels", "cells"), [("NA, EU, US", "NA NA EU US"), ("1, 2, 3", "1.0 1.0 2.0 3.0"), ("1, 2, 3", "1 1 2 3 NA")]
)
def test_labels_that_look_like_gaps_or_were_saved_as_decimals(labels, cells):
    circuit = read(BIF.replace("<5, 5-12, 12+", labels))
    table = "x1,x2\n" + "".join(f"yes,{cell}\n" for cell in cells.split())
    refitted = pcdist.refit(circuit, table.encode(), pseudocount=NO_PRIOR)
    assert likelihood(refitted, x2=labels.split(",")[0]) == pytest.approx(0.5, abs=0.01)
    assert not any("impossible" in warning for warning in refitted.warnings)


def test_a_constant_meets_its_point_mass_in_either_precision():
    decimal, binary = ({"x": np.full(3, 0.1, width)} for width in (np.float64, np.float32))
    for first, second in ((decimal, binary), (binary, decimal)):
        circuit = pcdist.fit(first)
        assert pcdist.refit(circuit, second).id == circuit.id


def test_an_infinite_cell_is_impossible_under_a_multivariate_gaussian():
    builder = CircuitBuilder(PLANE)
    circuit = builder.build(builder.multivariate_gaussian(["x", "y"], [0, 0], [[1, 0.5], [0.5, 1]]))
    refitted = pcdist.refit(circuit, {"x": [0.5, np.inf, 1.5, 0.1], "y": [0.2, 0.0, 0.3, 1.5]})
    assert refitted.warnings[0].startswith("1 of 4 rows")


def test_labels_that_look_like_numbers_are_read_as_the_circuit_has_them():
    circuit = read(BIF.replace("<5, 5-12, 12+", "<7.5, 7.5, >7.5"))
    refitted = pcdist.refit(circuit, b"x1,x2\nyes,<7.5\nno,>7.5\nno,7.5\nno,>7.5\n", pseudocount=NO_PRIOR)
    assert likelihood(refitted, x2=">7.5") == pytest.approx(0.5)


def test_a_histogram_and_a_gaussian_in_closed_form():
    builder = CircuitBuilder(PLANE)
    bins = builder.sum([builder.uniform("x", 0, 1), builder.uniform("x", 1, 3)], [0.5, 0.5])
    old = builder.build(builder.product([bins, builder.gaussian("y", 0, 2)]))
    new = pcdist.refit(old, {"x": [0.5, 2.0, 2.5, 3.5], "y": [1.0, 3.0, 4.0, 100.0]})
    assert likelihood(new, x=0.5, y=1) == pytest.approx(1.5 / 4 * stats.norm.pdf(1, 2, np.sqrt((26 + 4) / 4 - 4)))
    assert "row 4" in new.warnings[0]
    assert "'x' (1)" in new.warnings[0]


@pytest.mark.parametrize(("lower", "upper"), [(0, np.inf), (0.5, 3), (-np.inf, 0.5)])
def test_a_truncated_gaussian_reaches_the_likeliest_shape(lower, upper):
    def shape(location, scale):
        return stats.truncnorm((lower - location) / scale, (upper - location) / scale, location, scale)

    values, builder = shape(1, 0.8).rvs(500, random_state=0), CircuitBuilder(PLANE[:1])
    old = builder.build(builder.gaussian("x", -2, 3, lower=lower, upper=upper))
    new = pcdist.refit(old, {"x": values}, pseudocount=NO_PRIOR).intervals
    best = optimize.minimize(
        lambda at: -shape(*at).logpdf(values).mean(), [1, 0.8], method="Nelder-Mead", tol=1e-7
    )
    assert [*new.location, *new.scale] == pytest.approx(best.x, abs=1e-3)
    kept = pcdist.refit(old, {"x": values}, pseudocount=1e9).intervals
    assert [*kept.location, *kept.scale] == pytest.approx([-2, 3], abs=0.01)


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
def test_em_takes_the_steps_of_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(400, 2)) @ [[1, 0.5], [0, 1]] + np.repeat(
        [[0, 0], [2, 1]], 200, 0
    )
    means, covariance, builder = [[-1, 0], [1, 2]], np.array([[2, 0.3], [0.3, 1]]), CircuitBuilder(PLANE)
    leaves = [builder.multivariate_gaussian(["x", "y"], mean, covariance) for mean in means]
    old = builder.build(builder.sum(leaves, [0.3, 0.7]))
    start = {"weights_init": [0.3, 0.7], "means_init": means, "precisions_init": [np.linalg.inv(covariance)] * 2}
    peer = GaussianMixture(2, max_iter=5, tol=0, reg_covar=0, init_params="random", **start).fit(rows)
    new = pcdist.refit(old, Table(PLANE, rows), pseudocount=NO_PRIOR, max_iterations=5)
    assert evaluate(new, rows)[1] == pytest.approx(peer.score_samples(rows))
    assert read_circuit(write_circuit(new)).id == new.id


def test_missing_cells_are_marginalised():
    """y is missing wherever x is large, so leaving those rows out would lower both means."""
    rows = np.random.default_rng(0).multivariate_normal([1, 2], [[1, 0.8], [0.8, 1]], 2000)
    seen, builder = rows[:, 0] < 1.5, CircuitBuilder(PLANE)
    line = np.polyfit(*rows[seen].T, 1)
    rows[~seen, 1] = np.nan
    old = builder.build(builder.multivariate_gaussian(["x", "y"], [0, 0], [[1, 0.1], [0.1, 1]]))
    means = pcdist.refit(old, Table(PLANE, rows), pseudocount=NO_PRIOR).intervals.location
    assert means == pytest.approx([rows[:, 0].mean(), np.polyval(line, rows[:, 0].mean())], abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_one_step_on_shared_nodes_follows_the_slopes_of_the_likelihood(seed):
    """An edge's expected count is its weight times the derivative of the log-likelihood by that weight."""
    old = random_circuit(seed, gaussians=True)
    rows = drawn(reweighted(old), 200).values.copy()
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    new = pcdist.refit(old, Table(old.variables, rows), pseudocount=1, max_iterations=1)

    def total(edge, factor):
        weight = old.graph.weight * np.where(np.arange(old.edges) == edge, factor, 1)
        return evaluate(replace(old, graph=old.graph._replace(weight=weight)), rows)[1].sum()

    for node in np.flatnonzero((old.graph.kind == 1) & (np.diff(old.graph.start) > 1))[-8:]:
        edges = range(*old.graph.start[node : node + 2])
        counts = [
            (total(edge, 1 + 1e-5) - total(edge, 1 - 1e-5)) / 2e-5 + old.graph.weight[edge] for edge in edges
        ]
        assert new.weights(node) == pytest.approx(counts / np.sum(counts), abs=1e-6)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_the_likelihood_rises_with_each_iteration(seed):
    old = random_circuit(seed, gaussians=True, points=seed < 2)
    table = drawn(reweighted(old), 500)
    circuits = [old, *(pcdist.refit(old, table, max_iterations=count) for count in range(1, 6))]
    assert (np.diff([pcdist.mean_log_likelihood(circuit, table) for circuit in circuits]) > 0).all()
    assert "`max_iterations`" in circuits[1].warnings[0]
    assert np.array_equal(circuits[-1].graph.child, old.graph.child)
    assert read_circuit(write_circuit(circuits[-1])).id == circuits[-1].id


def test_validation_rows_stop_em_before_it_overfits():
    old = random_circuit(3, gaussians=True, points=False)
    train, held = drawn(old, 30), drawn(old, 2000, seed=1)
    stopped, converged = pcdist.refit(old, train, validation=held), pcdist.refit(old, train)
    assert pcdist.mean_log_likelihood(stopped, held) > pcdist.mean_log_likelihood(converged, held)


@pytest.mark.parametrize("form", [lambda circuit: circuit, compact], ids=["as learned", "compact"])
def test_a_mixture_on_one_structure_gives_the_same_as_any_circuit(form):
    """As continuous variables with point masses, the same nodes do not share their flows."""
    old = form(pcdist.fit(clustered(500), "strudel_mixture", components=3, max_splits=2))
    rows = clustered(300, model=3).values.copy()
    rows[::7, 0] = np.nan
    real = tuple(Variable(each.name, "continuous") for each in old.variables)
    quick = pcdist.refit(old, Table(old.variables, rows), max_iterations=3)
    plain = pcdist.refit(replace(old, variables=real), Table(real, rows), max_iterations=3)
    assert quick.graph.weight == pytest.approx(plain.graph.weight)
    assert quick.points.mass == pytest.approx(plain.points.mass)


def test_a_network_with_placeholder_tables_learns_the_true_ones():
    truth = random_network(3, 6, zeros=0)
    even = {
        name: (parents, np.full_like(table, 1 / table.shape[-1]))
        for name, (parents, table) in truth.tables.items()
    }
    true_circuit = read_circuit(truth.bif())
    learned = pcdist.refit(read_circuit(truth._replace(tables=even).bif()), drawn(true_circuit, 100_000))
    assert pcdist.l1(learned, true_circuit).upper < 0.04


def test_noise_is_damped_and_a_clear_change_is_not():
    log = runpy.run_path(shared_path("logs/armlog.py"))["log"]
    monday, friday, test = pcdist.fit(log(3000, 21)), log(3000, 22), pcdist.as_table(log(3000, 23))
    friday["success"][:1500] = False
    damped, plain = pcdist.refit(monday, friday), pcdist.refit(monday, friday, pseudocount=1)
    assert pcdist.probability(damped, {"success": True}) == pytest.approx(friday["success"].mean(), abs=0.02)
    rows = test.rows_for(monday.variables)
    rows[:, monday.variable_index["success"]] = np.nan
    better, worse = (evaluate(circuit, rows)[1] for circuit in (damped, plain))
    assert better[better > -np.inf].mean() > worse[worse > -np.inf].mean()


def test_a_change_that_no_node_shows_alone_is_not_damped():
    tree, after = map(pcdist.examples.path, ("robot_before.json", "robot_after.csv"))
    assert pcdist.probability(tree, {"grasp": "top"}) > 0.2
    assert pcdist.probability(pcdist.refit(tree, after), {"grasp": "top"}) == pytest.approx(0.059, abs=0.002)


@pytest.mark.parametrize("rows", [3000, 20_000])
def test_a_refitted_tree_is_far_closer_than_a_new_one(rows):
    log = runpy.run_path(shared_path("logs/armlog.py"))["log"]
    monday, friday = pcdist.fit(log(rows, 11)), log(rows, 12)
    refitted, anew = (
        pcdist.l1(monday, each, tolerance=0.01) for each in (pcdist.refit(monday, friday), pcdist.fit(friday))
    )
    # The rows that Monday's tree rules out count in full. They are a tenth of the shorter log.
    ruled_out = (
        np.mean(evaluate(monday, pcdist.as_table(friday).rows_for(monday.variables))[1] == -np.inf)
        if rows < 10_000
        else 0
    )
    assert refitted.upper - 2 * ruled_out <= anew.lower / 3


@pytest.mark.parametrize("column", ["x", "grasp"])
def test_rows_that_the_circuit_rules_out_show_in_the_distance(column):
    random = np.random.default_rng(0)
    log = {"x": random.random(2000), "y": random.normal(size=2000), "grasp": random.choice(["top", "left"], 2000)}
    monday, is_new = pcdist.fit(log), np.arange(2000) % 5 < 2
    friday = log | {column: np.where(is_new, log["x"] + 2 if column == "x" else "below", log[column])}
    refitted = pcdist.refit(monday, friday | {"y": np.where(np.arange(2000) % 7, log["y"], np.nan)})
    result = pcdist.compare(monday, refitted, threshold=0.3, tolerance=0.01)
    assert result.verdict == "exceeds" and pcdist.l1(monday, refitted, tolerance=0.01).l1 == pytest.approx(
        0.8, abs=0.05
    )
    assert "800 of 2,000 rows" in refitted.warnings[0] and "a tree was added" in refitted.warnings[0]
