"""deeprob-kit's JSON. tests/torch_peers compares it with that library itself."""

import json

import numpy as np
import pytest
from scipy.stats import norm

import pcdist
from pcdist.formats.files import read_circuit


def mixture():
    nodes = [
        {"class": "Sum", "scope": [0, 1], "weights": [0.7, 0.3]},
        {"class": "Product", "scope": [0, 1]},
        {"class": "Product", "scope": [0, 1]},
        {"class": "Gaussian", "scope": [0], "params": {"mean": 1, "stddev": 0.5}},
        {"class": "Bernoulli", "scope": [1], "params": {"p": 0.2}},
        {"class": "Isotonic", "scope": [0], "params": {"densities": [3.0, 1.0], "breaks": [0.0, 1.0, 3.0]}},
        {"class": "Categorical", "scope": [1], "params": {"categories": [1, 4], "probabilities": [0.6, 0.4]}},
    ]
    edges = [(2, 0, 1), (1, 0, 0), (3, 1, 0), (4, 1, 1), (5, 2, 0), (6, 2, 1)]
    return {
        "directed": True,
        "multigraph": False,
        "nodes": [node | {"id": at} for at, node in enumerate(nodes)],
        "edges": [dict(zip(("source", "target", "idx"), edge, strict=True)) for edge in edges],
    }


def read(document):
    return read_circuit(json.dumps(document).encode())


@pytest.mark.parametrize("key", ["edges", "links"])
def test_weights_follow_the_index_of_the_edges(key):
    document = mixture()
    document[key] = document.pop("edges")
    expected = [0.7 * 0.2 * norm.pdf(0.5, 1, 0.5) + 0.3 * 0.6 * 0.6, 0.3 * 0.2 * 0.4]
    assert np.exp(pcdist.log_likelihood(read(document), np.array([[0.5, 1], [2, 4]]))) == pytest.approx(expected)


def test_a_chow_liu_tree():
    tables = np.log([[[0.9, 0.1], [0.4, 0.6]], [[0.3, 0.7]] * 2]).tolist()
    nodes = [{"id": at, "scope": at, "weight": table} for at, table in enumerate(tables)]
    circuit = read({"multigraph": False, "nodes": nodes, "edges": [{"source": 1, "target": 0}]})
    assert pcdist.probability(circuit, {"x1": 0, "x2": 1}) == pytest.approx(0.7 * 0.4)
    with pytest.raises(pcdist.InvalidCircuit, match="do not form a tree"):
        read({"multigraph": False, "nodes": nodes, "edges": []})


@pytest.mark.parametrize(
    ("part", "at", "change", "cause"),
    [
        ("nodes", 3, {"class": "Poisson"}, "'Poisson' is unknown"),
        ("nodes", 3, {"params": {"mean": 0.0}}, "do not fit"),
        ("nodes", 3, {"params": {"mean": "0", "stddev": 1}}, "mean"),
        ("nodes", 4, {"params": {"p": 1.5}}, "not negative"),
        ("nodes", 4, {"scope": [0]}, "both discrete and continuous"),
        ("nodes", 4, {"id": 3}, "same `id`"),
        ("nodes", 0, {"weights": [1.0]}, "2 children but 1 weights"),
        ("edges", 0, {"idx": 0}, "must count from 0"),
        ("edges", 0, {"source": 9}, "does not exist"),
        ("edges", 2, {"source": 0}, "cycle"),
    ],
)
def test_faults_are_named(part, at, change, cause):
    document = mixture()
    document[part][at] |= change
    with pytest.raises(pcdist.InvalidInput, match=cause):
        read(document)
