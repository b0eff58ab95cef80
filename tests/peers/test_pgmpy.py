"""Likelihoods of BIF files against pgmpy's. requirements/peers.txt says how to run these."""

import gzip

import numpy as np
import pytest

import pcdist
from benchmarks.networks import random_network
from pcdist.formats.files import read_circuit
from tests.shared import shared_path

readwrite = pytest.importorskip("pgmpy.readwrite")


def assert_agree(text):
    model, circuit = readwrite.BIFReader(string=text).get_model(), read_circuit(text.encode())
    generator, tables = np.random.default_rng(0), model.get_cpds()
    rows = pcdist.sample(circuit, 100, seed=0)
    # Rows that the circuit did not choose show whether it has lost any.
    for row in rows[:50]:
        variable = generator.choice(circuit.variables)
        row[variable.name] = variable.labels[generator.integers(len(variable.labels))]
    entries = [
        [each.values[tuple(each.name_to_no[name][row[name]] for name in each.variables)] for each in tables]
        for row in rows
    ]
    assert np.exp(pcdist.log_likelihood(circuit, rows)) == pytest.approx(np.prod(entries, axis=1), rel=1e-5, abs=0)


@pytest.mark.parametrize("name", ["asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts"])
def test_published_networks(name):
    assert_agree(gzip.decompress(shared_path(f"public/bif/{name}.bif.gz").read_bytes()).decode())


@pytest.mark.parametrize("seed", range(3))
def test_what_pgmpy_writes(seed):
    model = readwrite.BIFReader(string=random_network(seed).bif().decode()).get_model()
    assert_agree(str(readwrite.BIFWriter(model)))


def test_a_table_with_parents_in_one_list():
    kinds = "".join(f"variable {name} {{\n type discrete [ 2 ] {{ a, b }};\n}}\n" for name in "xyz")
    roots = "".join(f"probability ( {name} ) {{\n table 0.4, 0.6;\n}}\n" for name in "xy")
    table = "probability ( z | x, y ) {\n table 0.1, 0.2, 0.3, 0.4, 0.9, 0.8, 0.7, 0.6;\n}\n"
    assert_agree("network n {\n}\n" + kinds + roots + table)
