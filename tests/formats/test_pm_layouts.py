"""probabilistic-model's JSON of 2024, and what its release after 26.7 adds."""

import json
import uuid

import pytest
from scipy.stats import multivariate_normal, norm

import pcdist
from pcdist.formats.pm.hashes import unsalted_hash
from pcdist.formats.writing import write_circuit
from tests.circuit_files import likelihood, multivariate_document, nested_document, pm_document, read
from tests.shared import shared_path


def test_nested_units():
    circuit = read(nested_document())
    assert likelihood(circuit, s="left", x=1, k=5, y=2) == pytest.approx(0.75 * 0.6 / 2 * 0.7 * norm.pdf(2, 1, 2))
    assert pcdist.l1(circuit, read(pm_document("7.1")), variables=["s", "x"]).upper < 1e-12


@pytest.mark.parametrize("release", ["6.1.1", "26.7"])
def test_a_later_uniform_leaf_is_read_and_checked_like_the_first(release):
    def with_ends(first, later, **sides):
        document = pm_document(release)
        nodes = document.get("index_to_node_map") or document["hash_to_node_map"]
        nodes["4"]["distribution"]["interval"] |= {"lower": first[0], "upper": first[1]}
        nodes["6"]["distribution"]["interval"] |= {"lower": later[0], "upper": later[1], **sides}
        return read(document)

    assert with_ends((0.0, 1.0), (1.0, 3.0)).id == with_ends((0, 1), (1, 3)).id
    assert likelihood(with_ends((0.0, 1.0), (1.0, 3.0), right="CLOSED"), x=3) == pytest.approx(0.375)
    for later, sides in (((3.0, 1.0), {}), ((1.0, "3"), {}), ((1.0, 3.0), {"left": "AJAR"})):
        with pytest.raises(pcdist.InvalidInput, match="At node 6"):
            with_ends((0.0, 1.0), later, **sides)


def test_a_whole_circuit_and_a_single_leaf_of_2024():
    product = nested_document()["weighted_subcircuits"][1][1]
    nodes = dict(enumerate([{**product, "subcircuits": []}, *product["subcircuits"]]))
    edges = {"unweighted_edges": [[0, child] for child in range(1, 5)], "weighted_edges": []}
    assert read({"hash_to_node_map": nodes, **edges}).id == read(product).id
    assert likelihood(read(nodes[1]), s="left") == pytest.approx(0.6)


def test_the_leaves_of_release_5_below_a_nested_unit():
    nodes = pm_document("6.1.1")["hash_to_node_map"]
    product = {"type": "a.ProductUnit", "subcircuits": [nodes[name]["distribution"] for name in "56"]}
    assert likelihood(read(product), s="left", x=2) == pytest.approx(0.3)


def test_a_published_file_of_2024():
    circuit = pcdist.load(shared_path("public/pm2024/pycram.pm"))
    assert likelihood(circuit, location="drawer", tool="fork", object="bowl") == pytest.approx(0.036)


def by_name(values, hash_of):
    members = [{"__json_type__": "a.Grasp", "name": name} for name in ("FROM_TOP", "LEFT")]
    return pm_document("26.7", members, lambda member: hash_of(values[members.index(member)]))


@pytest.mark.parametrize(
    ("values", "hash_of", "label_hashes"),
    [
        ((7, 0), hash, None),
        (("from_top", "left"), unsalted_hash, None),
        (("FROM_TOP", "LEFT"), unsalted_hash, None),
        (("t", "l"), lambda text: ord(text) << 50, {"t": ord("t") << 50, "l": ord("l") << 50, "other": 5}),
    ],
)
def test_enums_saved_by_name_get_the_labels_of_earlier_files(values, hash_of, label_hashes):
    circuit = read(by_name(values, hash_of), label_hashes=label_hashes)
    assert circuit.id == read(pm_document("7.1", values)).id
    assert not circuit.warnings


def test_values_that_nothing_reveals_stay_hashes():
    assert read(by_name(("t", "l"), unsalted_hash)).variables[0].hashed


def test_members_as_keys():
    members = [{"__json_type__": "a.Grasp", "name": name} for name in ("TOP", "LEFT")]
    assert likelihood(read(pm_document("26.7", members, lambda member: member)), s="LEFT") == pytest.approx(0.45)


def test_a_multivariate_gaussian():
    document = multivariate_document()
    density = multivariate_normal.pdf([0, 1, 5], [1, 2, 3], [[4, 1, 0], [1, 2, -1], [0, -1, 3]])
    for part in (document, document["index_to_node_map"]["1"]["distribution"]):
        assert likelihood(read(part), z=0, y=1, x=5) == pytest.approx(density)
    with pytest.raises(pcdist.InvalidCircuit, match=r"node 1: .*not truncated"):
        read(json.dumps(document).replace(".MultivariateGaussian", ".TruncatedMultivariateGaussian"))


def test_a_layered_circuit_is_named():
    tag = "probabilistic_model.probabilistic_circuit.jax.probabilistic_circuit.ProbabilisticCircuit"
    with pytest.raises(pcdist.InvalidFile, match=r"layered circuit.*to_rustworkx"):
        read({"__json_type__": tag, "variables": [], "root": {"child_layers": []}})


def test_numpy_numbers_are_read_as_plain_ones():
    def wrapped(part):
        if isinstance(part, dict):
            return {key: wrapped(item) for key, item in part.items()}
        if isinstance(part, float):
            return {"__json_type__": "numpy.float32", "value": part}
        return list(map(wrapped, part)) if isinstance(part, list) else part

    document = pm_document(labels=(0.5, 2.5))
    document["index_to_node_map"]["4"]["distribution"]["interval"]["upper"] = 0.75
    assert read(wrapped(document)).id == read(document).id


def test_uuids_are_labels_in_every_process():
    ids = [uuid.UUID(int=3**power) for power in (70, 80)]
    labels = [{"__json_type__": "uuid.UUID", "value": str(each)} for each in ids]
    circuit = read(pm_document(labels=labels, hash_of=lambda label: hash(uuid.UUID(label["value"]))))
    assert (likelihood(circuit, s=str(ids[1])), circuit.warnings) == (pytest.approx(0.45), ())


def test_classes_are_labels_by_their_names_and_are_never_imported():
    hashes = {"Cup": 5900660860620, "Bowl": 5900661066781}
    labels = [{"__json_type__": f"no_such_module.{name}", "__is_class__": True} for name in hashes]
    document = pm_document(labels=labels, hash_of=lambda label: hashes[label["__json_type__"].split(".")[1]])
    assert "label_hashes" in read(document).warnings[0]
    assert likelihood(read(document, label_hashes=hashes), s="Bowl") == pytest.approx(0.45)


@pytest.mark.parametrize("labels", [(0, 2**61 - 1), (0.5, 2**60), (0, "")])
def test_labels_of_one_hash_are_not_written_for_release_26(labels):
    builder = pcdist.CircuitBuilder([pcdist.Variable("s", "symbolic", labels)])
    circuit = builder.build(builder.discrete("s", dict.fromkeys(labels, 0.5)))
    with pytest.raises(pcdist.Unsupported, match="same hash"):
        write_circuit(circuit, "probabilistic-model-26")
    assert read(write_circuit(circuit, "probabilistic-model").decode()).id == circuit.id
