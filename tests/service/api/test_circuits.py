import gzip
import json
import pickle

import pytest

import pcdist
from benchmarks.networks import enumerated_l1, random_network
from pcdist import CircuitBuilder, Variable
from pcdist.client.errors import NotFound
from pcdist.formats.files import read_circuit
from pcdist.formats.writing import write_circuit
from tests.random_circuits import random_circuit
from tests.service.calls import exact, refusal, shifted_boxes, upload, upload_pair
from tests.shared import shared_path


def test_a_circuit_has_one_id_however_it_is_sent(http):
    circuit = shifted_boxes()[0]
    file = write_circuit(circuit)
    first = http.post("/v1/circuits", content=file, params={"name": "monday <b>"})
    assert (first.status_code, first.json()["id"], first.json()["name"]) == (201, circuit.id, "monday <b>")
    assert http.get(first.headers["location"]).json() == first.json()
    repeats = [
        http.post("/v1/circuits", content=gzip.compress(file), headers={"Content-Encoding": "gzip"}),
        http.post("/v1/circuits", content=file, headers={"Content-Type": "application/x-www-form-urlencoded"}),
        http.post("/v1/circuits", content=iter([file[:10], file[10:]])),
        http.post("/v1/circuits", files={"file": ("other.json.gz", gzip.compress(file))}),
    ]
    assert [(each.status_code, each.json()["id"]) for each in repeats] == [(200, circuit.id)] * 4
    assert [each.json()["name"] for each in repeats] == ["monday <b>"] * 3 + ["other.json.gz"]
    assert http.get(first.headers["location"]).json() == first.json()


def test_two_stored_networks_pair_up_in_a_common_order(http):
    first, second = random_network(0, 10), random_network(1, 10)
    p, q = (http.post("/v1/circuits", content=each.bif()).json()["id"] for each in (first, second))
    distance = exact(http, {"p": p, "q": q})["result"]
    assert (distance["method"], distance["l1"]) == ("spectrum", pytest.approx(enumerated_l1(first, second)))


def test_details_and_download(http):
    circuit = random_circuit(3, deterministic=True)
    details = http.get(f"/v1/circuits/{upload(http, circuit)}").json()
    assert (details["nodes"], details["edges"]) == (circuit.nodes, circuit.edges)
    assert details["properties"]["deterministic"] is True
    assert details["variables"][3]["labels"] == ["front", "left", "side", "top"]
    assert read_circuit(http.get(f"/v1/circuits/{circuit.id}/file").content).id == circuit.id
    assert http.get(f"/v1/circuits/{circuit.id}/file?format=dot").text.startswith("digraph")
    refusal(http.get(f"/v1/circuits/{circuit.id}/file?format=psdd"), 422)
    refusal(http.get(f"/v1/circuits/{circuit.id}/file?format=pickle"), 422, "format")


def test_lists_are_paged_newest_first(make_api):
    http = make_api()
    ids = [upload(http, shifted_boxes()[0]) for _ in range(5)]
    pages = [http.get("/v1/circuits", params={"offset": offset, "limit": 2}).json() for offset in (0, 2, 4, 6)]
    assert [item["id"] for page in pages for item in page["items"]] == ids[::-1]
    assert {page["total"] for page in pages} == {5}


def test_a_deleted_circuit_is_gone_from_every_cache(http):
    pair = upload_pair(http)
    exact(http, pair)
    assert http.delete(f"/v1/circuits/{pair['p']}").status_code == 204
    for response in (
        http.get(f"/v1/circuits/{pair['p']}"),
        http.get(f"/v1/circuits/{pair['q']}:data"),
        http.delete(f"/v1/circuits/{pair['p']}"),
        http.post("/v1/l1/exact", json=pair),
        http.post("/v1/l1/monte-carlo", json=pair),
    ):
        assert isinstance(refusal(response, 404, "no circuit"), NotFound)


def test_label_hashes_resolve_the_labels(http):
    folder = shared_path("models/pm26/random_hashseed")
    model = next(folder.glob("*_p.json*"))
    hashes = json.loads((folder / "label_hashes.map").read_text())
    files = {"file": model.read_bytes()}
    assert http.post("/v1/circuits", files=files).json()["warnings"]
    resolved = http.post("/v1/circuits", files=files, data={"label_hashes": json.dumps(hashes)}).json()
    assert resolved["id"] == pcdist.load(model, label_hashes=hashes).id
    assert not any(variable["hashed"] for variable in resolved["variables"])


def leaf(variable, lower=0):
    interval = {"type": "SimpleInterval", "lower": lower, "upper": lower + 1, "left": "CLOSED", "right": "CLOSED"}
    variable = {"type": "Continuous", "name": variable}
    return {
        "type": "LeafUnit",
        "distribution": {"type": "UniformDistribution", "variable": variable, "interval": interval},
    }


def graph(nodes, edges):
    """A file as probabilistic-model 6 saves it."""
    document = {"type": "ProbabilisticCircuit", "hash_to_node_map": dict(enumerate(nodes))}
    return json.dumps({**document, "unweighted_edges": [], "weighted_edges": edges}).encode()


SUM = {"type": "SumUnit"}
GOOD = graph([SUM, leaf("x"), leaf("x", 1)], [[0, 1, 0.5], [0, 2, 0.5]])
BAD_FILES = {
    "empty": (b"", "empty"),
    "truncated": (GOOD[:-20], "truncated", "line 1"),
    "truncated gzip": (gzip.compress(GOOD)[:-20], "truncated"),
    "unknown leaf": (GOOD.replace(b"UniformD", b"CauchyD"), "CauchyDistribution", "node"),
    "cycle": (
        graph([SUM, SUM, SUM, leaf("x")], [[0, 1, 1], [1, 2, 1], [2, 1, 0.5], [2, 3, 0.5]]),
        "cycle",
        "node",
    ),
    "two roots": (graph([SUM, SUM, leaf("x")], [[0, 2, 1], [1, 2, 1]]), "root"),
    "NaN": (GOOD.replace(b"0.5", b"NaN", 1), "NaN", "node 0"),
    "negative": (GOOD.replace(b"0.5", b"-0.5", 1), "negative", "node 0"),
    "not smooth": (graph([SUM, leaf("x"), leaf("y")], [[0, 1, 0.5], [0, 2, 0.5]]), "smooth", "node 0"),
    "pickle": (pickle.dumps({"a": 1}), "pickle"),
}


def test_bad_files_are_refused_with_cause_and_place_and_nothing_is_stored(make_api, redis_server):
    http = make_api()
    for file, *words in BAD_FILES.values():
        assert isinstance(refusal(http.post("/v1/circuits", content=file), 422, *words), pcdist.InvalidFile)
        refusal(http.post("/v1/compare", files={"p": GOOD, "q": file}), 422, "In `q`", *words)
    other = graph([leaf("y")], [])
    error = refusal(http.post("/v1/compare", files={"p": GOOD, "q": other}), 422, "'x'", "'y'")
    assert isinstance(error, pcdist.IncompatibleCircuits)
    assert sorted(redis_server.client.keys()) == [b"contents:place", b"pcdist:format"]


def test_bad_forms_are_refused(http):
    refusal(http.post("/v1/circuits", files={"model": GOOD}), 422, "no file `file`")
    refusal(http.post("/v1/circuits", files=[("file", GOOD), ("file", GOOD)]), 422, "2 times")
    refusal(http.post("/v1/circuits", files={"file": GOOD}, data={"label_hashes": "{"}), 422, "label_hashes")
    refusal(http.post("/v1/circuits", content=GOOD, params={"nmae": "x"}), 422, "nmae")
    refusal(http.post("/v1/circuits", content=GOOD, params={"name": "x" * 300}), 422, "name")
    refusal(http.post("/v1/circuits", content=GOOD, headers={"Content-Type": "multipart/form-data"}), 400)
    broken = {"Content-Type": "multipart/form-data; boundary=b"}
    refusal(http.post("/v1/circuits", content=b"--a\r\nnonsense", headers=broken), 400)


def test_a_circuit_ten_thousand_levels_deep(http):
    builder = CircuitBuilder([Variable("x", "continuous")])
    node = builder.uniform("x", 0, 1)
    for _ in range(10_000):
        node = builder.sum([node], [1.0])
    pair = upload_pair(http, [builder.build(node), builder.build(builder.uniform("x", 0.5, 1.5))])
    assert exact(http, pair)["result"]["l1"] == pytest.approx(1)
