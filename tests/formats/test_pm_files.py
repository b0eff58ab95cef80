import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import pcdist
from pcdist.circuit.align import align
from pcdist.circuit.evaluation import evaluate
from pcdist.formats.abbreviation import abbreviated
from pcdist.formats.files import write_circuit
from pcdist.formats.pm.hashes import unsalted_hash
from tests.circuit_files import RELEASES, likelihood, pm_document, read
from tests.shared import SHARED, shared_circuit, shared_path

REFERENCES = sorted(str(path.relative_to(SHARED)) for path in SHARED.glob("models/**/*.ll.csv"))
SALTED = {"top": 2**62 + 1, "left": -(2**62) - 1, "side": 2**62 + 2}


def assert_is_the_sample(circuit, first, second):
    assert (circuit.nodes, circuit.edges, circuit.warnings) == (7, 6, ())
    assert likelihood(circuit, s=first, x=0.5) == pytest.approx(0.25)
    assert likelihood(circuit, s=second, x=0.5) == 0
    assert likelihood(circuit, s=second, x=1.0) == pytest.approx(0.75 * 0.6 / 2)


@pytest.mark.parametrize("release", RELEASES)
def test_every_release(release):
    assert_is_the_sample(read(pm_document(release, hash_of=unsalted_hash)), "top", "left")


@pytest.mark.parametrize("release", RELEASES[1:])
@pytest.mark.parametrize("labels", [(1, 0), (True, False), (-1, 5), (1, 2, 3), (0.5, 2**70)])
def test_labels_that_are_numbers(release, labels):
    assert_is_the_sample(read(pm_document(release, labels)), *labels[:2])


@pytest.mark.parametrize("release", ["7.1", "26.7"])
def test_labels_with_one_hash_are_refused(release):
    with pytest.raises(pcdist.InvalidCircuit, match="same hash"):
        read(pm_document(release, (-1, 7, -2)))


def test_a_leaf_alone_whose_keys_mean_two_things_is_refused():
    leaf = pm_document("6.3", (1, 0))["hash_to_node_map"]["5"]
    with pytest.raises(pcdist.InvalidCircuit, match="could be the labels of 's'"):
        read({"hash_to_node_map": {"5": leaf}, "unweighted_edges": [], "log_weighted_edges": []})


def test_enum_labels_are_their_names():
    labels = [{"__json_type__": "os.system", "name": name} for name in ("LEFT", "RIGHT")]
    document = pm_document(labels=labels, hash_of=lambda label: unsalted_hash(label["name"]))
    assert_is_the_sample(read(document), "LEFT", "RIGHT")


def test_unsalted_hashes_are_pythons():
    texts = ["", "a", "1234567", "12345678", "größe", "把手", "🤖 arm", "x" * 300]
    script = "import json, sys; print([hash(text) for text in json.load(sys.stdin)])"
    environment = {**os.environ, "PYTHONHASHSEED": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(texts).encode(), env=environment
    )
    assert json.loads(printed) == [unsalted_hash(text) for text in texts]


def test_files_saved_under_python_3_10():
    known = {"a": -7583489610679606711, "abc": 4596069200710135518}
    assert_is_the_sample(read(pm_document(labels=("a", "abc"), hash_of=known.get)), "a", "abc")


def test_a_mapping_resolves_salted_hashes():
    mapping = {label: str(value) for label, value in SALTED.items()}
    assert_is_the_sample(read(pm_document(hash_of=SALTED.get), label_hashes=mapping), "top", "left")


@pytest.mark.parametrize("mapping", [{"top": 4.6e18}, {"top": "many"}, ["top"]])
def test_a_bad_mapping(mapping):
    with pytest.raises(pcdist.InvalidInput, match="label_hashes"):
        read(pm_document(), label_hashes=mapping)


def test_unresolved_hashes_compare_only_within_one_process():
    circuit = read(pm_document(hash_of=SALTED.get), label_hashes={"top": "1", "left": "2"})
    assert circuit.variables[0].hashed
    assert likelihood(circuit, s=f"#{2**62 + 1}") == pytest.approx(0.25 + 0.75 * 0.4)
    assert "PYTHONHASHSEED" in circuit.warnings[0]
    same_process = read(pm_document(labels=("side", "left"), hash_of=SALTED.get))
    assert len(align(circuit, same_process)[0].variables[0].labels) == 3
    with pytest.raises(pcdist.IncompatibleCircuits, match="two processes"):
        align(circuit, read(pm_document(hash_of=lambda label: SALTED[label] // 3)))


def test_a_shared_number_does_not_show_that_one_process_saved_two_files():
    p, q = (read(pm_document(labels=(3, "top"), hash_of={3: 3, "top": salted}.get)) for salted in (2**60, 2**61))
    assert p.variables[0].labels == (3, f"#{2**60}")
    with pytest.raises(pcdist.IncompatibleCircuits, match="two processes"):
        pcdist.l1(p, q)


def test_a_learner_and_a_single_distribution():
    document = pm_document("7.1")
    assert read({"type": "probabilistic_model.JPT", "probabilistic_circuit": document}).id == read(document).id
    alone = pm_document()["index_to_node_map"]["6"]["distribution"]
    assert likelihood(read(alone), x=2) == pytest.approx(0.5)


def test_leaves_that_disagree_on_the_labels():
    circuit = read(json.dumps(pm_document("7.1")).replace('["top", "left"]', '["Top", "left"]', 1))
    assert circuit.warnings == ("At node 3, 's' lacks labels that it has at other nodes.",)


def test_abbreviating_keeps_the_places_of_faults():
    text = write_circuit(read(pm_document("7.1")), "probabilistic-model").decode()
    assert "Infinity" in text
    with pytest.raises(pcdist.InvalidFile, match=f"line 1 column {len(text) + 1}"):
        read(text + "x")


def histogram_text(format):
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "continuous") for name in ("x", 'é "y"')])
    ends = [(-0.0, 1e-05), (1e-05, 0.5), (0.5, 1e22), (7.0, 8.0)]
    x = builder.sum([*builder.uniforms("x", ends[:2], closed=1), *builder.uniforms("x", ends[2:])], [1, 2, 3, 0])
    circuit = builder.build(builder.product([x, builder.uniform('é "y"', -1, 1)]))
    assert sorted(zip(circuit.intervals.lower, circuit.intervals.upper, strict=True)) == [(-1, 1), *ends[:3]]
    return write_circuit(circuit, format).decode()


@pytest.mark.parametrize("format", ["probabilistic-model", "probabilistic-model-26"])
def test_abbreviated_leaves_are_read_like_any_other(format):
    text = histogram_text(format)
    indented = json.dumps(json.loads(text), indent=1)
    assert [abbreviated(each.encode()).count(b"UniformDistribution") for each in (text, indented)] == [1, 4]
    assert read(text).id == read(indented).id


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"upper": 0.5', '"upper": -0.5', "At node .*is empty"),
        ('"upper": 0.5', '"upper": 1e999', "At node .*finite interval"),
        ('"upper": 0.5', '"upper": 0.5.5', "not valid JSON"),
        ('"name": "x"', '"name": "z"', "not smooth"),
        ("variable.Continuous", "variable.Integer", "integer|continuous"),
    ],
)
def test_abbreviated_leaves_are_refused_like_any_other(old, new, fault):
    with pytest.raises(pcdist.InvalidInput, match=fault):
        read(histogram_text("probabilistic-model").replace(old, new, 1))


def test_an_abbreviated_leaf_may_be_the_root_but_not_a_second_one():
    builder = pcdist.CircuitBuilder([pcdist.Variable("x", "continuous")])
    circuit = builder.build(builder.uniform("x", 1, 3))
    document = json.loads(write_circuit(circuit, "probabilistic-model"))
    assert read(json.dumps(document)).id == circuit.id
    document["index_to_node_map"]["1"] = document["index_to_node_map"]["0"]
    with pytest.raises(pcdist.InvalidCircuit, match="2 roots"):
        read(json.dumps(document))


def test_a_learned_minus_two_may_have_been_minus_one():
    variable = {"type": "a.Integer", "name": "k"}
    leaf = {"type": "probabilistic_model.IntegerDistribution", "variable": variable}
    assert "never -1" in read({**leaf, "probabilities": [[-2, 0.5], [0, 0.5]]}).warnings[0]
    assert not read({**leaf, "probabilities": [[-2, 0.5], [-1, 0.5]]}).warnings


@pytest.mark.parametrize("name", REFERENCES)
def test_log_likelihoods_are_the_librarys(name):
    hashes = json.loads(shared_path("models/pm26/random_hashseed/label_hashes.map").read_text())
    circuit = pcdist.load(shared_path(name.replace(".ll.csv", ".json")), label_hashes=hashes)
    records = list(csv.DictReader(shared_path(name).read_text().splitlines()))
    spelt = {each.name: [str(label) for label in each.labels] for each in circuit.variables}
    if "v6.3.0/iris_label" in name:
        # That release saved the members of an IntEnum as their numbers alone.
        spelt["label"] = ["setosa", "versicolor", "virginica"]
    rows = [
        [labels.index(row[key]) if labels else float(row[key]) for key, labels in spelt.items()] for row in records
    ]
    hits, logs = evaluate(circuit, np.array(rows, float))
    expected = np.array([float(row["log_likelihood"]) for row in records])
    on_density = hits == 0
    np.testing.assert_allclose(logs[on_density], expected[on_density], rtol=1e-9, atol=1e-9)
    assert np.isfinite(logs[np.isfinite(expected)]).all()
    assert not circuit.warnings


def test_counts_and_labels_are_those_of_the_files():
    assert shared_circuit("models/pm6/thesis_robot_p.json").nodes == 519
    assert shared_circuit("models/pm6/thesis_robot_q.json").nodes == 56
    old, new = (shared_circuit(f"models/{release}/iris_label_p.json") for release in ("pm6", "pm26"))
    assert old.variables == new.variables
    assert shared_circuit("models/pm26/iris_p.jptwrapper.json").id == shared_circuit("models/pm26/iris_p.json").id
