import itertools
import math

import numpy as np
import pytest

import pcdist
from pcdist.computation import run
from pcdist.formats.files import read_circuit, write_circuit
from pcdist.learn.keeper import MemoryKeeper
from pcdist.learn.learners import learning
from pcdist.learn.options import JptOptions
from pcdist.learn.training import Training
from pcdist.queries.properties import properties
from tests.shared import shared_path


def mixed(rows=300, seed=0):
    generator = np.random.default_rng(seed)
    grasp = generator.choice(["top", "left", "right"], rows)
    x = generator.normal(size=rows) + 2 * (grasp == "left")
    return {
        "x": x,
        "y": np.round(x * x + generator.normal(size=rows), 1),
        "tries": generator.poisson(1 + (x > 1)),
        "grasp": grasp,
        "arm": generator.choice(["a", "b"], rows),
    }


def leaves(circuit):
    """For each leaf of the tree: its weight, and each variable's pieces."""
    return [
        (
            weight,
            {
                circuit.variables[circuit.graph.variable[node]].name: circuit.leaf(node)
                for node in circuit.children(product)
            },
        )
        for product, weight in zip(circuit.children(circuit.root), circuit.weights(circuit.root), strict=True)
    ]


def ranges(leaf):
    return [(point.value, point.value) for point in leaf.points] + [piece[:2] for piece in leaf.intervals]


def meet(left, right):
    return any(a <= d and c <= b for (a, b), (c, d) in itertools.product(ranges(left), ranges(right)))


def greedy_edges(values, lower, upper, fewest, least_gain):
    """The Nyga distribution, straight from its definition."""

    def score(count, width):
        return count * math.log(count / width)

    options = []
    for below, above in itertools.pairwise(np.unique(values)):
        cut, left = (below + above) / 2, int((values <= below).sum())
        if min(left, len(values) - left) >= fewest:
            options.append((score(left, cut - lower) + score(len(values) - left, upper - cut), cut))
    best, cut = max(options, default=(-math.inf, None))
    if best - score(len(values), upper - lower) <= least_gain:
        return [lower]
    return greedy_edges(values[values < cut], lower, cut, fewest, least_gain) + greedy_edges(
        values[values > cut], cut, upper, fewest, least_gain
    )


@pytest.mark.parametrize(("fewest", "improvement"), [(1, 0.01), (10, 0.01), (5, 20), (400, 0)])
def test_nyga_follows_its_definition(fewest, improvement):
    values = np.round(np.random.default_rng(1).normal(size=200), 2) + np.repeat([0, math.pi], 100)
    circuit = pcdist.fit(
        {"x": values}, "nyga", min_samples_per_quantile=fewest, min_likelihood_improvement=improvement
    )
    edges = [*greedy_edges(values, values.min(), values.max(), fewest, math.log1p(improvement)), values.max()]
    assert circuit.intervals.lower == pytest.approx(edges[:-1])
    assert circuit.intervals.mass == pytest.approx(np.histogram(values, edges)[0] / 200)


def test_default_nyga_finds_steps_and_leaves_noise_alone():
    generator = np.random.default_rng(0)
    values = np.concatenate([generator.uniform(0, 1, 3000), generator.uniform(1, 4, 3000)])
    assert pcdist.fit({"x": values}, "nyga").intervals.lower == pytest.approx([0, 1], abs=0.01)


def impurity(column):
    if column.dtype.kind == "U":
        return len(column) * (1 - ((np.unique(column, return_counts=True)[1] / len(column)) ** 2).sum())
    return len(column) * column.var()


@pytest.mark.parametrize("features", [["x"], ["grasp"], ["tries", "arm"], ["x", "y", "tries", "grasp", "arm"]])
@pytest.mark.parametrize("targets", [["y"], ["grasp", "arm"], ["x", "y", "tries", "grasp", "arm"]])
def test_the_first_split_is_the_best_of_all(features, targets):
    data = mixed(80)
    sides = [
        data[name] == value if data[name].dtype.kind == "U" else data[name] <= value
        for name in features
        for value in np.unique(data[name])
    ]

    def gain(left):
        return np.mean(
            [
                1 - (impurity(data[name][left]) + impurity(data[name][~left])) / impurity(data[name])
                for name in targets
            ]
        )

    best = max((left for left in sides if 5 <= left.sum() <= 75), key=gain)
    options = {"features": features, "targets": targets, "max_depth": 1, "min_samples_per_leaf": 5}
    found = leaves(pcdist.fit(data, min_impurity_improvement=gain(best) - 1e-6, **options))
    assert sorted(weight for weight, _ in found) == pytest.approx(sorted([best.mean(), 1 - best.mean()]))
    assert len(leaves(pcdist.fit(data, min_impurity_improvement=min(gain(best) + 1e-6, 1), **options))) == 1


AWKWARD = {
    "mixed": mixed(60),
    "one row": {"x": [1.5], "n": [3], "label": ["a"]},
    "constant": {"x": [2.5] * 9, "y": np.arange(9) / 2},
    "all the same": {"x": [2.5] * 9, "label": ["a"] * 9},
    "adjacent floats": {"x": 1 + np.arange(9) * 2.0**-52},
    "tiny and huge": {"x": np.arange(9) * 5e-324, "y": np.arange(9) ** 2 * 1e306},
    "powers": {"x": 4.0 ** np.arange(-60, 60)},
    "own labels": {"label": [f"n{number}" for number in range(120)]},
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("fewest", [1, 3, 1000])
def test_leaves_are_disjoint_and_hold_every_row(name, fewest):
    table = pcdist.as_table(AWKWARD[name])
    circuit = pcdist.fit(table, min_samples_per_leaf=fewest, min_samples_per_quantile=1)
    assert math.isfinite(pcdist.mean_log_likelihood(circuit, table))
    assert min(weight for weight, _ in leaves(circuit)) * table.rows > min(fewest, table.rows) - 1e-9
    for (_, left), (_, right) in itertools.combinations(leaves(circuit), 2):
        assert not all(meet(left[name], right[name]) for name in left)
    assert read_circuit(write_circuit(circuit)).id == circuit.id
    assert properties(circuit).deterministic


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1e-200, 0), (3e150, 0), (1.8, 32)])
def test_units_change_no_split(scale, shift):
    data = mixed()
    options = {"min_samples_per_leaf": 12, "min_samples_per_quantile": 2}
    before, after = pcdist.fit(data, **options), pcdist.fit(data | {"y": data["y"] * scale + shift}, **options)
    assert np.array_equal(before.graph.weight, after.graph.weight)
    assert np.array_equal(before.intervals.mass, after.intervals.mass)


def test_the_order_of_rows_and_columns_does_not_matter():
    data = mixed()
    assert pcdist.fit(data).id == pcdist.fit({name: data[name][::-1] for name in reversed(data)}).id


def test_sizes():
    data = {"x": np.arange(100) / 2, "y": np.arange(100) % 7 / 2}
    assert pcdist.fit(data, min_samples_per_leaf=0.07).id == pcdist.fit(data, min_samples_per_leaf=7).id
    assert len(leaves(pcdist.fit(data, min_samples_per_leaf=1, max_depth=3))) == 8
    assert len(leaves(pcdist.fit(data, min_samples_per_leaf=1, max_leaves=5))) == 5


def test_learning_resumes_from_every_checkpoint():
    table, options = pcdist.as_table(mixed()), JptOptions()
    current, progress = learning(options, table).start(), []
    while current.shards:
        computation = learning(options, table)
        current.shards[0].state["order"].setflags(write=False)
        current = type(current)(shards=[computation.advance(current.shards[0].state, 0)])
        current = computation.gather(current) if current.shards[0].finished else current
        progress.append(computation.report(current).progress)
    assert len(progress) > 10
    assert progress == sorted(progress)
    assert computation.conclude(current, 0).id == pcdist.fit(table).id


def test_every_kind_of_learner_is_reached_through_fit():
    bits = np.repeat([[0, 0], [1, 1]], 500, axis=0)
    assert pcdist.mean_log_likelihood(pcdist.fit(bits, "nyga"), bits) == pytest.approx(math.log(1 / 4))
    for learner in ("jpt", {"kind": "chow_liu"}):
        assert pcdist.mean_log_likelihood(pcdist.fit(bits, learner), bits) == pytest.approx(
            math.log(1 / 2), abs=0.01
        )


def test_the_likelihood_of_another_table():
    circuit = pcdist.fit({"x": [0.0, 0.5], "grasp": ["top", "left"]}, "nyga")
    assert pcdist.mean_log_likelihood(circuit, {"more": [1], "grasp": ["top"], "x": [0.1]}) == pytest.approx(0)
    assert pcdist.mean_log_likelihood(circuit, {"grasp": ["side"], "x": [0.1]}) == -math.inf
    with pytest.raises(pcdist.InvalidTable, match="no column 'grasp'"):
        pcdist.mean_log_likelihood(circuit, {"x": [0.1]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "forest"}, "no learner 'forest'"),
        ({"min_samples_leaf": 5}, "min_samples_leaf"),
        ({"min_samples_per_leaf": 2.5}, "whole number"),
        ({"targets": ["z"]}, "no column 'z'"),
        ({"targets": list(mixed())}, "`features`"),
        ({"validation": {"x": [0.5]}}, "no column"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(pcdist.InvalidInput, match=message):
        pcdist.fit(mixed(), **options)


def test_a_tree_that_could_be_too_large_is_refused_at_once():
    table = pcdist.Table((pcdist.Variable("x", "continuous"),), np.zeros((3_000_000, 1)))
    with pytest.raises(pcdist.LimitExceeded, match="max_leaves"):
        learning(JptOptions(min_samples_per_leaf=1), table)


@pytest.mark.parametrize(
    ("quantile", "leaf", "count", "likelihood"), [(800, 0.01, 74, -2.05), (600, 0.1, 7, -2.80)]
)
def test_the_robot_trees_of_the_thesis(quantile, leaf, count, likelihood):
    path = shared_path("public/robot/thesis_robot.csv")
    circuit = pcdist.fit(path, min_samples_per_quantile=quantile, min_samples_per_leaf=leaf)
    assert len(leaves(circuit)) == pytest.approx(count, rel=0.25)
    assert pcdist.mean_log_likelihood(circuit, path) >= likelihood


def logged(night):
    rows, generator = np.arange(400), np.random.default_rng(night)
    return {
        "stamp": 1.7e9 + 86400 * night + rows / 10,
        "episode": 20 * night + rows // 20,
        "grip": generator.random(400) < 0.3,
    }


def test_clocks_and_ids_are_left_out_so_that_the_next_log_is_possible():
    circuit = pcdist.fit(logged(0), validation=logged(1))
    assert list(circuit.variable_index) == ["grip"]
    assert [warning.split()[1] for warning in circuit.warnings] == ["'stamp'", "'episode'"]
    assert pcdist.mean_log_likelihood(circuit, logged(1)) == pytest.approx(
        0.3 * math.log(0.3) + 0.7 * math.log(0.7), abs=0.06
    )
    tables = {"train": pcdist.as_table(logged(0)), "test": pcdist.as_table(logged(1))}
    learned = run(Training(JptOptions(), tables, MemoryKeeper()))
    assert learned.circuit == circuit.id and learned.log_likelihood.test > -1


def test_a_clock_is_learned_if_it_is_named_or_alone():
    named = pcdist.fit(pcdist.as_table(logged(0), kinds={"stamp": "continuous"}), targets=["episode"])
    assert set(named.variable_index) == {"stamp", "episode", "grip"}
    assert list(pcdist.fit({"stamp": logged(0)["stamp"]}).variable_index) == ["stamp"]
