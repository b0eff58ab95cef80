import copy
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pcdist
from pcdist.circuit.circuit import SUM
from pcdist.circuit.flows.structure import separated
from pcdist.circuit.scopes import scopes
from pcdist.computation import Round, run
from pcdist.learn.strudel import growth
from pcdist.learn.strudel.learner import strudel_learning
from pcdist.learn.strudel.options import StrudelMixtureOptions, StrudelOptions
from tests.learn.strudel.bits import clustered, probabilities, states, table
from tests.shared import shared_circuit, shared_path

LEARNERS = ["chow_liu", "strudel", "strudel_mixture"]


@cache
def dataset(name, part):
    return pcdist.load_table(shared_path(f"public/density/{name}.{part}.data.gz"))


def sum_edges(circuit):
    return np.diff(circuit.graph.start)[circuit.graph.kind == SUM].sum()


def vtree(circuit):
    return set(scopes(circuit).masks)


def assert_valid(circuit):
    assert probabilities(circuit).sum() == pytest.approx(1, abs=1e-12)
    assert pcdist.properties(circuit).structured_decomposable
    assert pcdist.properties(separated(circuit).structure).deterministic


@pytest.mark.parametrize(
    ("name", "splits", "edges", "log_likelihood"),
    [
        ("nltcs", 0, 74, -6.759058596064),
        ("nltcs", 10, 136, -6.536497179962),
        ("nltcs", 200, 945, -6.134711598305),
        ("plants", 10, 365, -16.479367831983),
        ("plants", 100, 1670, -15.671221031247),
    ],
)
@pytest.mark.parametrize("validated", [False, True])
def test_the_authors_circuits_are_reproduced(name, splits, edges, log_likelihood, validated):
    validation = dataset(name, "valid") if validated else None
    circuit = pcdist.fit(dataset(name, "train"), "strudel", max_splits=splits, validation=validation)
    assert sum_edges(circuit) == edges
    assert pcdist.mean_log_likelihood(circuit, dataset(name, "test")) == pytest.approx(log_likelihood, abs=1e-9)


@pytest.mark.slow
def test_the_defaults_outlast_a_long_stretch_without_gain():
    circuit = pcdist.fit(dataset("bnetflix", "train"), "strudel", validation=dataset("bnetflix", "valid"))
    assert pcdist.mean_log_likelihood(circuit, dataset("bnetflix", "test")) > -58.63


def test_a_chow_liu_tree_has_the_smoothed_frequencies():
    circuit = pcdist.fit(table([[1, 1]] * 5 + [[1, 0]] * 2 + [[0, 0]] * 3), "chow_liu")
    expected = [3.5 / 11 * 3.5 / 4, 3.5 / 11 * 0.5 / 4, 7.5 / 11 * 2.5 / 8, 7.5 / 11 * 5.5 / 8]
    assert probabilities(circuit) == pytest.approx(expected)


@pytest.mark.parametrize("depth", [1, 2, 9])
def test_running_out_of_splits_gives_the_frequencies_of_the_rows(depth):
    data = clustered(3000, columns=4)
    circuit = pcdist.fit(data, "strudel", max_splits=10_000, split_depth=depth, pseudocount=1e-9)
    frequencies = [(data.values == state).all(axis=1).mean() for state in states(4)]
    assert probabilities(circuit) == pytest.approx(frequencies, abs=1e-9)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([[0, 1, 0], [0, 1, 1]] * 20, id="constant"),
        pytest.param([[0, 0, 0], [1, 1, 1]] * 20, id="duplicate"),
        pytest.param(np.tile(states(4), (3, 1)), id="independent"),
        pytest.param([[0], [1], [1]] * 10, id="one column"),
        pytest.param([[1, 0]], id="one row"),
    ],
)
def test_degenerate_tables_give_valid_circuits(rows, learner):
    circuit = pcdist.fit(table(rows), learner)
    assert_valid(circuit)
    assert probabilities(circuit).min() > 0


@given(
    rows=arrays(bool, st.tuples(st.integers(1, 90), st.integers(1, 6))),
    splits=st.integers(1, 25),
    depth=st.integers(1, 3),
)
def test_the_score_that_splits_update_is_that_of_the_circuit(rows, splits, depth):
    train, validation = table(rows), table(~rows[::2] ^ rows[0])
    learning = strudel_learning(StrudelOptions(max_splits=splits, split_depth=depth), train, validation)
    state = learning.start().shards[0].state
    for made in range(1, splits + 1):
        state, finished = learning.advance(state, 0)
        if finished:
            break
        circuit = pcdist.fit(train, "strudel", max_splits=made, split_depth=depth)
        assert learning.growth._search.score == pytest.approx(
            np.log(probabilities(circuit, validation.values)).sum()
        )
    assert_valid(run(learning))


def test_validation_keeps_the_best_number_of_splits():
    train, validation = clustered(150), clustered(300, seed=1)
    circuits = [pcdist.fit(train, "strudel", max_splits=splits) for splits in range(41)]
    scores = [pcdist.mean_log_likelihood(circuit, validation) for circuit in circuits]
    best = pcdist.fit(train, "strudel", validation=validation, max_splits=40)
    assert 0 < np.argmax(scores) < 40
    assert pcdist.mean_log_likelihood(best, validation) == pytest.approx(max(scores), abs=1e-12)
    impatient = pcdist.fit(train, "strudel", validation=validation, patience=1)
    assert impatient.id == circuits[np.argmax(np.diff(scores) <= 1e-12)].id


def test_held_out_rows_stop_the_search_and_are_then_learned_from():
    data, test = clustered(2000), clustered(2000, seed=1)
    circuit = pcdist.fit(data, "strudel")
    counted = pcdist.fit(data, "strudel", pseudocount=1e-9)
    assert pcdist.l1(pcdist.refit(counted, data, pseudocount=1e-9), counted).upper < 1e-6
    assert pcdist.mean_log_likelihood(circuit, test) > pcdist.mean_log_likelihood(
        pcdist.fit(data, "chow_liu"), test
    )


def test_limits_of_size_and_memory_stop_the_splits(monkeypatch):
    data = clustered(500)
    full = pcdist.fit(data, "strudel", max_splits=1000, max_nodes=150)
    assert 120 < full.nodes <= 150 and "`max_nodes` (150)" in full.warnings[0]
    monkeypatch.setattr(growth, "MAX_FLOW_BYTES", 4000)
    stopped = pcdist.fit(data, "strudel", max_splits=1000)
    assert stopped.nodes < 150
    assert "Fewer rows" in stopped.warnings[0]


@pytest.mark.parametrize(
    "options",
    [StrudelOptions(max_splits=15), StrudelMixtureOptions(max_splits=4, bags=2, components=3, max_iterations=5)],
)
@pytest.mark.parametrize("validation", [None, clustered(100, seed=1)])
def test_any_process_can_take_any_slice(options, validation):
    train = clustered(300)
    workers = [strudel_learning(options, train, validation) for _ in range(3)]
    turns = np.random.default_rng(0)
    current, progress = workers[0].start(), []
    while current.shards:
        worker = workers[turns.integers(3)]
        # A slice that is lost leaves the worker ahead of the checkpoint.
        for _ in range(turns.integers(1, 3)):
            shards = [
                each if each.finished else worker.advance(copy.deepcopy(each.state), 0) for each in current.shards
            ]
        current = Round(current.summary, shards)
        if all(shard.finished for shard in shards):
            current = workers[turns.integers(3)].gather(current)
        progress.append(worker.report(current).progress)
    assert len(progress) > 3
    assert progress == sorted(progress)
    assert workers[0].conclude(current, 0).id == run(strudel_learning(options, train, validation)).id


@pytest.mark.parametrize("learner", LEARNERS)
def test_booleans_and_two_labels_work_as_they_are(learner):
    columns = {"wet": [True, False] * 30, "sky": ["rain", "sun"] * 30, "on": [True] * 60, "at": ["home"] * 60}
    circuit = pcdist.fit(columns | {"bit": [1.0, 0.0] * 30}, learner)
    assert pcdist.probability(circuit, {"sky": "rain", "bit": 1}, given={"wet": True}) > 0.9
    assert 0 < pcdist.probability(circuit, {"on": False}) < 0.05
    assert pcdist.probability(circuit, {"at": "home"}) == pytest.approx(1)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("names", ["a", "ab"])
def test_columns_of_one_label_leave_nothing_to_learn(learner, names):
    circuit = pcdist.fit({name: ["home"] * 20 for name in names}, learner)
    assert pcdist.log_likelihood(circuit, [dict.fromkeys(names, "home")]) == pytest.approx([0])


def test_validation_rows_match_by_name_and_label():
    circuit = pcdist.fit({"a": ["y"] * 9, "b": [1] * 9}, "strudel", validation={"b": [0, 1], "a": ["x", "y"]})
    assert pcdist.probability(circuit, {"a": "x"}) == pytest.approx(0.05)


def test_a_label_that_only_the_structure_has_stays_possible():
    monday = pcdist.fit({"sky": ["rain", "sun"]}, "chow_liu")
    friday = pcdist.fit({"sky": ["sun"] * 9}, "strudel", structure=monday)
    assert pcdist.divergences(monday, friday).kl.value == pytest.approx(np.log(0.25 / (0.05 * 0.95)) / 2)


@pytest.mark.parametrize("column", [[0, 1, 2], [0.5, 1.0, 0.0], ["a", "b", "c"], [1, 2, 1]])
def test_other_columns_are_named(column):
    with pytest.raises(pcdist.InvalidTable, match=r"'odd'.*`jpt`"):
        pcdist.fit({"fine": [0, 1, 1], "odd": column}, "strudel")


def test_a_mixture_finds_clusters_that_a_tree_cannot():
    train, test = clustered(1500, columns=12), clustered(1500, columns=12, seed=1)
    tree, mixture = pcdist.fit(train, "chow_liu"), pcdist.fit(train, "strudel_mixture", max_splits=0)
    truth = -np.log(3) + 12 * (0.12 * np.log(0.12) + 0.88 * np.log(0.88))
    assert pcdist.mean_log_likelihood(tree, test) < truth - 0.25
    assert pcdist.mean_log_likelihood(mixture, test) > truth - 0.1
    assert pcdist.properties(mixture).deterministic is False


def test_bags_have_equal_weights_and_fit_the_size_limit():
    options = {"bags": 4, "components": 3, "max_splits": 100, "max_mixture_nodes": 900}
    circuit = pcdist.fit(clustered(400), "strudel_mixture", **options)
    mixture = separated(circuit)
    assert mixture.shares.reshape(4, 3).sum(axis=1) == pytest.approx([0.25] * 4)
    assert len(np.unique(mixture.weights[0])) == 12
    assert 500 < circuit.nodes <= 900
    assert_valid(circuit)
    assert pcdist.fit(clustered(400), "strudel_mixture", **options, seed=1).id != circuit.id
    with pytest.raises(pcdist.LimitExceeded, match="fewer `components`"):
        strudel_learning(StrudelMixtureOptions(components=100, max_mixture_nodes=900), clustered(400), None)


@pytest.mark.parametrize("reuse", ["vtree", "tree", "parameters"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_learning_on_a_structure_keeps_its_vtree(learner, reuse):
    monday, friday = pcdist.fit(clustered(500), "strudel", max_splits=5), clustered(500, model=3)
    assert vtree(pcdist.fit(friday, learner)) != vtree(monday)
    circuit = pcdist.fit(friday, learner, structure=monday, reuse=reuse)
    assert vtree(circuit) == vtree(monday)
    assert pcdist.mean_log_likelihood(circuit, friday) > pcdist.mean_log_likelihood(monday, friday) + 1
    assert_valid(circuit)


def test_a_tree_is_read_back_from_its_circuit():
    monday, friday = clustered(500, columns=9), clustered(500, columns=9, model=3)
    tree = pcdist.fit(monday, "chow_liu")
    on_its_vtree = pcdist.fit(monday, "chow_liu", structure=tree)
    assert probabilities(on_its_vtree) == pytest.approx(probabilities(tree))
    on_its_tree = pcdist.fit(friday, "chow_liu", structure=tree, reuse="tree", pseudocount=1e-9)
    assert probabilities(on_its_tree) == pytest.approx(
        probabilities(pcdist.refit(tree, friday, pseudocount=1e-9)), abs=1e-9
    )


def test_learning_on_the_vtree_of_another_learner():
    given = shared_circuit("public/psdd/nltcs.psdd.gz")
    circuit = pcdist.fit(dataset("nltcs", "train"), "strudel", structure=given, max_splits=300)
    assert vtree(circuit) == vtree(given)
    assert pcdist.mean_log_likelihood(circuit, dataset("nltcs", "test")) > -6.3


def test_structures_that_do_not_fit_are_refused():
    builder = pcdist.CircuitBuilder(clustered(1, columns=3).variables)
    a, b, c = (builder.discrete(name, {0: 0.5, 1: 0.5}) for name in ("x1", "x2", "x3"))
    pairs = [builder.sum([builder.product(pair)] * 2, [0.5, 0.5]) for pair in ([a, b], [b, c])]
    tangled = builder.build(
        builder.sum([builder.product([pairs[0], c]), builder.product([a, pairs[1]])], [0.5] * 2)
    )
    with pytest.raises(pcdist.Unsupported, match="not structured-decomposable"):
        pcdist.fit(clustered(9, columns=3), "strudel", structure=tangled)
    with pytest.raises(pcdist.IncompatibleCircuits, match="only the table has 'x4'"):
        pcdist.fit(clustered(9, columns=4), "strudel", structure=tangled)
    with pytest.raises(pcdist.InvalidInput, match="no `structure`"):
        pcdist.fit(clustered(9), "strudel", reuse="parameters")


def test_refitting_a_mixture_keeps_its_nodes():
    monday = pcdist.fit(clustered(500), "strudel_mixture", components=3, max_splits=2)
    friday = clustered(500, model=3)
    refitted = pcdist.refit(monday, friday)
    assert np.array_equal(refitted.graph.child, monday.graph.child)
    with pytest.raises(pcdist.InvalidInput, match="keeps the circuit's 3 component"):
        pcdist.fit(friday, "strudel_mixture", structure=monday, reuse="parameters", components=5)
    single = pcdist.refit(separated(monday).structure, friday)
    assert pcdist.mean_log_likelihood(refitted, friday) > pcdist.mean_log_likelihood(single, friday) + 0.05
