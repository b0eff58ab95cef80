"""Bad input gets one of our errors. For a long run of mutations: PCDIST_MUTATIONS=20000 pytest this file."""

import gzip
import json
import math
import os
import pickle
import random
import re

import pytest

import pcdist
from pcdist.formats.files import looks_like_circuit, read_circuit, write_circuit
from tests.circuit_files import JPC, NATIVE, PSDD, SPN, likelihood, pm_document, read, samples

MUTATIONS = int(os.environ.get("PCDIST_MUTATIONS", "250"))
TOKEN = re.compile(r'"[^"]*"|[^\s,:"\[\]{}]+')
ODD_TOKENS = [
    *["null", "true", "[]", "{}", "[[]]", '""', '"x"', '"\\ud800"', '"a.SumUnit"', '"symbolic"', '"integer"', "²"],
    *["NaN", "Infinity", "-Infinity", "-1", "-2", "0", "1", "2", "5", "0.5", "1e308", "-1e308", "5e-324"],
    *["9" * 30, "9" * 400, "-" + "9" * 400, "9" * 5000],
]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (gzip.compress(b" \n"), "empty"),
        (NATIVE[:400].encode(), "truncated: .* line 11"),
        (NATIVE.replace("1,", "1", 1).encode(), "not valid JSON: .* line 4"),
        (NATIVE.replace("top", "töp").encode("latin-1"), "line 8: .*Save it as UTF-8"),
        (gzip.compress(NATIVE.encode(), mtime=0)[:-30], "gzip file is truncated"),
        (gzip.compress(NATIVE.encode(), mtime=0)[:-8] + bytes(8), "gzip file is damaged"),
        (b"x,y\n1,2\n", "no known format"),
        (b'{"hello": 1}', "holds no circuit"),
        (b"c a tree\nvtree 1\nL 0 1\n", "is a vtree"),
        (b"Logisitic Circuit\nT 0 0 1 0.5\nB 1\n", "regression or logistic circuit"),
        (b"psdd 0\n", "no nodes"),
        (PSDD.rpartition("\n")[0].encode(), "does not cover x1. Is the file truncated"),
        (PSDD.rpartition(" ")[0].encode(), "line 7: .*needs 10 fields, but has 9"),
        (PSDD.replace("D 4 2 2", f"D 4 2 {10**18}").encode(), "line 7: .*but has 10"),
        (PSDD.replace("L 1 0", "L 7 0").encode(), "line 4: node 7 is defined twice"),
        (PSDD.replace("L 1 0", "L 9 0").encode(), "line 7: its child 1 is not defined"),
        (PSDD.replace("-0.", "-0,").encode(), "line 5: '-0,2231.*' is no number"),
        (PSDD.replace("-0.2", "0.2").encode(), "line 5: .* no logarithm of a probability"),
        (JPC.rpartition("S")[0].encode(), "line 6: node 4 has no parent"),
        (SPN.removesuffix("EOF\n").encode(), "truncated"),
        (SPN.replace("v 1 1", "v 1 2").encode(), "line 4: variable 1 has 2 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(data, message):
    with pytest.raises(pcdist.InvalidFile, match=message):
        read_circuit(data)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["edges", 0, 2], math.nan, "node 0: a log weight is NaN"),
        (["edges", 0, 2], None, "node 0: the sum's edge to node 1 has no weight"),
        (["edges", 0, 2], "heavy", "`edges.0.2"),
        (["edges", 2], [1, 0, None], "cycle, through nodes 0, 1"),
        (["edges", 2], [1, 9, None], "node 1: its child 9 does not exist"),
        (["edges", 2], [9, 3, None], "edge from node 9"),
        (["edges", 2], [4, 3, None], "node 4: it is a leaf, but has children"),
        (["edges", 2], [0, 3, 0.0], "node 0: the sum is not smooth"),
        (["edges", 1], [0, 1, 0.0], "2 roots.* 0, 2"),
        (
            ["index_to_node_map", "4", "distribution", "type"],
            "os.BetaDistribution",
            "node 4: .*'BetaDistribution'",
        ),
        (
            ["index_to_node_map", "4", "distribution", "interval", "lower"],
            [],
            "node 4, `distribution.interval.lower`",
        ),
        (["index_to_node_map", "5", "distribution", "probabilities", 0, 1], -0.4, "node 5: a probability is -0.4"),
        (
            ["index_to_node_map", "5", "distribution", "probabilities", 0, 0],
            2,
            "node 5: 's' has no label number 2",
        ),
    ],
)
def test_a_broken_graph(path, value, message):
    part = document = pm_document("7.1")
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    with pytest.raises(pcdist.InvalidFile, match=message):
        read(document)


def test_a_negative_weight():
    with pytest.raises(pcdist.InvalidCircuit, match=r"node 0: a weight is -0\.25"):
        read(json.dumps(pm_document("6.1.1")).replace("0.25", "-0.25"))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("content", [{"a": 1}, [1], random.Random(0)], ids=["dict", "list", "object"])
def test_pickles_are_refused(protocol, content):
    for data in (pickle.dumps(content, protocol), gzip.compress(pickle.dumps(content, protocol))):
        assert looks_like_circuit(data)
        with pytest.raises(pcdist.InvalidFile, match=r"pickle.*protocol='json'"):
            read_circuit(data)


@pytest.mark.parametrize(
    ("data", "limits", "named"),
    [
        (gzip.compress(bytes(1 << 20)) * 5000, {"max_bytes": 10**7}, "after decompression.*max_bytes"),
        (b"[" + b"[]," * 1000 + b"0]", {"max_json_values": 2000}, "max_json_values"),
        (b"[" * 10**6, {}, "max_nesting"),
        (b'{"a":' * 65 + b"1" + b"}" * 65, {}, "max_nesting"),
        (b"jpc 1\nB 0 0 1 999999999999 -1", {}, "trials"),
        *[(text.encode(), {"max_nodes": 4}, "max_nodes") for text in samples().values()],
        *[(text.encode(), {"max_variables": 1}, "max_variables") for text in samples().values()],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(data, limits, named):
    with pytest.raises(pcdist.LimitExceeded, match=named):
        read_circuit(data, limits=pcdist.Limits(**limits))


def test_brackets_in_text_are_no_nesting():
    assert read({**json.loads(NATIVE), "description": '\\"' + "[" * 2_000_000 + "\\"}).nodes == 10


@pytest.mark.parametrize("name", samples())
def test_other_ways_to_save_a_file(name):
    text = samples()[name]
    spaced = "\n\n" + text.replace("\n", " \n\n")
    variants = [spaced.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")]
    for data in [*variants, text.replace("\n", "\r").encode(), gzip.compress(text.encode())]:
        assert looks_like_circuit(data)
        assert read_circuit(data).id == read(text).id


@pytest.mark.parametrize(
    "table", [b"c,d\n1,2\n", b"city\nRome\nParis\n", b"[m],x\n1,2\n", b"0,1\n1,0\n", b"PAR1", b""]
)
def test_tables_do_not_look_like_circuits(table):
    assert not looks_like_circuit(table)
    assert not looks_like_circuit(gzip.compress(table))


@pytest.mark.parametrize("format", ["pcdist", "probabilistic-model", "psdd"])
def test_ten_thousand_levels(format):
    levels = "".join(f"S {node + 1} 0 1 {node} 0\n" for node in range(6, 10_006))
    circuit = read_circuit(write_circuit(read(JPC + levels), format))
    assert likelihood(circuit, x1=1, x2=1) == pytest.approx(0.24)


def mutated(text, generator):
    tokens = list(TOKEN.finditer(text))
    for token in sorted(
        generator.sample(tokens, generator.choice([1, 1, 2, 3])), key=lambda token: -token.start()
    ):
        other = generator.choice(ODD_TOKENS) if generator.random() < 0.6 else generator.choice(tokens).group()
        text = text[: token.start()] + other + text[token.end() :]
    data = bytearray(text.encode())
    if generator.random() < 0.2:
        at = generator.randrange(len(data))
        data[at : at + generator.choice([0, 1, 20, len(data)])] = generator.randbytes(generator.randrange(2))
    return bytes(data)


def restructured(text, generator):
    """One part of a JSON document, of any size, is dropped or stands in for another."""
    document = json.loads(text)
    places = [(document, key) for key in document]
    for parent, key in places:
        if isinstance(part := parent[key], dict | list):
            places += [(part, inner) for inner in (part if isinstance(part, dict) else range(len(part)))]
    (parent, key), (source, other) = generator.sample(places, 2)
    if generator.random() < 0.3:
        del parent[key]
    else:
        parent[key] = json.loads(json.dumps(generator.choice([source[other], None, [], {}])))
    return json.dumps(document).encode()


@pytest.mark.parametrize("name", samples())
def test_mutations_give_a_circuit_or_our_error(name):
    text, generator, refused = samples()[name], random.Random(name), 0
    for _ in range(MUTATIONS):
        data = generator.choice([mutated, restructured] if text[0] == "{" else [mutated])(text, generator)
        try:
            circuit = read_circuit(data)
        except pcdist.InvalidInput as error:
            refused += bool(str(error).encode())
        else:
            assert read_circuit(write_circuit(circuit)).id == circuit.id, data
    assert MUTATIONS / 4 < refused < MUTATIONS
