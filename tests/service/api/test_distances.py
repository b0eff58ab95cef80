import json

import pytest

import pcdist
from pcdist.formats.writing import write_circuit
from tests.random_circuits import random_circuit
from tests.service.calls import WAIT, exact, mixture, refusal, shifted_boxes, upload, upload_pair
from tests.shared import shared_path


def test_the_robot_pair_of_the_thesis(http):
    files = {side: shared_path(f"models/pm6/thesis_robot_{side}.json").read_bytes() for side in "pq"}
    job = http.post("/v1/compare", files=files, headers=WAIT).json()
    assert job["result"]["total_variation"] == pytest.approx(0.4215562, abs=5e-8)
    assert job["result"]["guarantee"] == "exact"


def test_compare_stores_both_files_and_takes_the_options_as_fields(http):
    p, q = random_circuit(1), random_circuit(2)
    files = {"p": ("p.json", write_circuit(p)), "q": ("q.json", write_circuit(q))}
    given = {"grasp": ["top", "left"]}
    fields = {"variables": "a, count", "given": json.dumps(given), "time_limit": "null", "threshold": ""}
    job = http.post("/v1/compare?tolerance=1e-9", files=files, data=fields, headers=WAIT).json()
    assert job["inputs"] == [p.id, q.id]
    expected = pcdist.l1(p, q, variables=["a", "count"], given=given, tolerance=1e-9)
    assert job["result"]["l1"] == pytest.approx(expected.l1, abs=1e-9)
    assert http.get(f"/v1/circuits/{q.id}").status_code == 200
    refusal(http.post("/v1/compare", files=files, data={"tolerence": "1"}), 422, "tolerence")
    refusal(http.post("/v1/compare", files={"p": files["p"]}), 422, "no file `q`")


def test_compare_takes_a_list_as_repeated_fields_and_an_id_in_place_of_a_file(http):
    p, q = random_circuit(1), random_circuit(2)
    fields = {"p": upload(http, p), "variables": ["a", "count"]}
    job = http.post("/v1/compare", files={"q": write_circuit(q)}, data=fields, headers=WAIT).json()
    assert job["result"]["l1"] == pytest.approx(pcdist.l1(p, q, variables=["a", "count"]).l1, abs=1e-6)
    refusal(http.post("/v1/compare", params={"p": p.id, "q": "0" * 32}), 404, "0" * 32)
    refusal(http.post("/v1/compare", params={"p": p.id, "q": "q.json"}), 422, "-F q=@PATH")


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_json_is_read_whatever_it_is_called(http, content_type):
    headers = WAIT | ({"Content-Type": content_type} if content_type else {})
    job = http.post("/v1/l1/exact", content=json.dumps(upload_pair(http)), headers=headers).json()
    assert job["result"]["l1"] == pytest.approx(0.5)


def test_monte_carlo_names_a_seed_that_repeats_it(http):
    request = {**upload_pair(http), "samples": 2000, "confidence": 0.999999}
    first = http.post("/v1/l1/monte-carlo", json=request).json()
    assert first["lower"] < 0.5 < first["upper"]
    assert (first["guarantee"], first["samples"]) == ("statistical", 2000)
    assert http.post("/v1/l1/monte-carlo", json={**request, "seed": first["seed"]}).json()["l1"] == first["l1"]


def test_a_support_union_is_shared_by_api_processes_and_by_both_orders(make_api):
    first, second = make_api(), make_api()
    p, q = upload_pair(first).values()
    request = {"p": p, "q": q, "estimator": "uniform", "seed": 0}
    replies = [
        http.post("/v1/l1/monte-carlo", json=body).json()
        for http, body in ((first, request), (second, request), (second, {**request, "p": q, "q": p}))
    ]
    assert [reply["cached"] for reply in replies] == [False, True, True]
    assert replies[0]["l1"] == replies[1]["l1"] == pytest.approx(0.5, abs=0.05)


def test_a_threshold_gives_a_verdict(http):
    pair = upload_pair(http)
    assert [exact(http, {**pair, "threshold": at})["result"]["verdict"] for at in (0.4, 0.6)] == [
        "exceeds",
        "within",
    ]


@pytest.mark.parametrize("route", ["/v1/l1/exact", "/v1/l1/monte-carlo"])
def test_requests_are_validated_before_anything_runs(http, route):
    pair = upload_pair(http)
    different = upload_pair(http, [shifted_boxes()[0], shifted_boxes()[0]])
    jobs = http.get("/v1/jobs").json()["total"]
    error = refusal(http.post(route, json=different), 422, "different variables")
    assert isinstance(error, pcdist.IncompatibleCircuits)
    refusal(http.post(route, json={**pair, "tolerance": -1}), 422, "tolerance")
    refusal(http.post(route, json={**pair, "variables": ["absent"]}), 422, "absent")
    refusal(http.post(route, json={"p": pair["p"]}), 422, "q: Field required")
    refusal(http.post(route, files=pair), 415, "JSON")
    start = json.dumps(pair)[:-1]
    for ending in (', "tolerance": NaN}', ', "given": ' + "[" * 5000, ', "variables": ["\\ud800"]}', ","):
        response = http.post(route, content=start + ending, headers={"Content-Type": "application/json"})
        refusal(response, 422, "not valid JSON", "column")
    assert http.get("/v1/jobs").json()["total"] == jobs


def test_an_exact_answer_past_the_work_limit_is_refused_at_once(http):
    request = {**upload_pair(http, [mixture(1, 70), mixture(2, 70)]), "tolerance": 0}
    assert isinstance(refusal(http.post("/v1/l1/exact", json=request), 422, "core-days"), pcdist.LimitExceeded)
