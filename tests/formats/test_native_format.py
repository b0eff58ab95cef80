import gzip
import json
import math
import subprocess
import sys

import jsonschema
import pytest

import pcdist
from pcdist.circuit.compact import compact
from pcdist.formats.files import read_circuit, write_circuit
from pcdist.formats.native.shapes import SCHEMA_PATH, json_schema
from tests.circuit_files import NATIVE, likelihood, read, samples
from tests.random_circuits import random_circuit

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA_PATH.read_text()))


def test_a_file_of_version_1_opens():
    circuit = read(NATIVE)
    assert (circuit.nodes, circuit.edges, circuit.warnings) == (10, 10, ())
    assert likelihood(circuit, x=1, tries=3, grasp="top") == pytest.approx(0.25 * 0.5 / 2 * 0.25)
    assert likelihood(circuit, x=2) == 0
    assert likelihood(circuit, x=-1) == pytest.approx(0.25 * math.exp(-0.5) / math.sqrt(2 * math.pi))
    assert likelihood(circuit, x=5, grasp="left") == pytest.approx(0.75 * 0.5 * 0.5)
    assert likelihood(circuit, x=9) == pytest.approx(0.75 * 0.25 / math.sqrt(2 * math.pi))
    VALIDATOR.validate(json.loads(NATIVE))


def test_the_schema_is_not_stale():
    assert VALIDATOR.schema == json_schema(), "run: python -m pcdist.formats.native.shapes"
    assert not VALIDATOR.is_valid(json.loads(NATIVE.replace('"weights"', '"weight"')))


def assert_survives(circuit):
    written = write_circuit(circuit)
    again = read_circuit(written)
    assert (again.id, again.warnings) == (circuit.id, circuit.warnings)
    return json.loads(written, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", samples())
def test_every_format_can_be_kept_in_ours(name):
    VALIDATOR.validate(assert_survives(read(samples()[name])))


@pytest.mark.parametrize("seed", range(15))
def test_writing_keeps_the_id(seed):
    circuit = random_circuit(seed, gaussians=True)
    assert_survives(circuit)
    assert_survives(compact(circuit))


def test_odd_labels_and_names_survive():
    labels, name = (True, 0.5, 2**70, "", '"\\\n', "把手"), '"} [x\\'
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "symbolic", labels)])
    assert_survives(builder.build(builder.discrete(name, dict.fromkeys(labels, 1 / 6))))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3, "layers": []', "version 3 .* Upgrade"),
        ('"version": 1,', "", "`version`: it is missing"),
        ('"version": 1', '"version": 1, "colour": 1', "`colour`: the format has no such key"),
        ('"scale": 1,', '"scale": 1, "mean": 0,', "node 2, .*mean`: the format has no such key"),
        ('"scale": 1,', '"scale": 1, "scale": 2,', 'duplicate key "scale" at line 16'),
        ('"scale": 1,', '"scale": "1",', "node 2, .*scale`: input should be a valid number"),
        ('"scale": 1,', '"scale": 0,', "node 2, .*greater than 0"),
        ('"gaussian"', '"beta"', "node 2: .*'beta'"),
        ('"id": 2', '"id": "1"', "node 1: two nodes have this id"),
        ("[0.25, 0.75]", "[NaN, 0.75]", "node root, .*finite"),
        ("[0.25, 0.75]", "[-0.25, 0.75]", "node root, .*greater than or equal to 0"),
        ("[0.25, 0.75]", "[1]", "node root: the sum has 2 children but 1 weights"),
        ("[1, 2]", '[1, 2, "root"]', "cycle, through nodes root, near, x near"),
        ("[1, 2]", "[1, 3]", "node x near: its child 3 does not exist"),
        ("[1, 2]", "[1, 1]", "2 roots.* root, 2"),
        ('"x far", "tries", "any"', '"x far", "any"', "node root: the sum is not smooth.*'tries'"),
        ('"x far", "tries", "any"', '"x far", "tries", "any", "top"', "node far: .*not decomposable.*'grasp'"),
        ('"values": ["top"]', '"values": ["Top"]', "node top: 'Top' is no value"),
        ("[-1, 3]", "[3, 3]", "node tries: a value occurs twice"),
        ("[-1, 3]", "[0.5, 3]", "node tries: 0.5 is no whole number"),
        ('"location": 9, "scale": 2', '"location": 9', "node x far: .*both `location` and `scale`"),
        ('"variables": [', '"variables": [{"name": "y", "kind": "integer"},', "'y' is declared, but no leaf"),
    ],
)
def test_faults_are_named(old, new, message):
    assert old in NATIVE
    with pytest.raises(pcdist.InvalidFile, match=message):
        read(NATIVE.replace(old, new))


def test_an_editor_may_name_the_schema():
    assert read({"$schema": "circuit.schema.json", **json.loads(NATIVE)}).id == read(NATIVE).id


def test_save_goes_by_the_suffix(tmp_path):
    circuit = read(samples()["psdd"])
    for name, start in [("a.json.gz", b"{"), ("a.PSDD.gz", b"psdd"), ("a.dot.gz", b"digraph")]:
        pcdist.save(circuit, tmp_path / name)
        assert gzip.decompress((tmp_path / name).read_bytes()).startswith(start)
    pcdist.save(tmp_path / "a.json.gz", tmp_path / "b.psdd", format="json")
    assert pcdist.load(tmp_path / "b.psdd").id == circuit.id
    with pytest.raises(pcdist.InvalidInput, match="Known are pcdist"):
        pcdist.save(circuit, tmp_path / "b.psdd", format="xml")
    assert pcdist.load(tmp_path / "b.psdd").id == circuit.id


def test_files_and_the_bridge_need_no_heavy_import():
    script = (
        "import sys, pcdist; pcdist.load, pcdist.save, pcdist.event_from_random_events;"
        "print({'numba', 'scipy', 'polars', 'probabilistic_model', 'random_events'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
