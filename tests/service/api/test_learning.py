import json
import math
import uuid

import pytest

import pcdist
from pcdist.formats.writing import write_circuit
from pcdist_store.store import Store
from pcdist_worker.kinds import all_kinds
from pcdist_worker.runner import Runner
from tests.service.calls import WAIT, job_when, refusal, shifted_boxes, upload, upload_pair
from tests.service.job_calls import bits, download, finished, job, result, robot_log, upload_table


def compare(http, p, q, **fields):
    return http.post("/v1/compare", files={"p": p, "q": q}, data=fields, headers=WAIT)


@pytest.mark.parametrize(
    "learner",
    [
        {"kind": "nyga", "min_samples_per_quantile": 5, "min_samples_per_leaf": 1000},
        {"kind": "jpt", "min_samples_per_leaf": 0.1},
        {"kind": "chow_liu"},
        {"kind": "strudel", "max_splits": 5},
        {"kind": "strudel_mixture", "max_splits": 2, "components": 2},
    ],
    ids=lambda learner: learner["kind"],
)
def test_each_learner_gives_the_circuit_and_the_scores_of_the_library(http, learner):
    files = {"train": bits(0), "validation": bits(0, rows=100), "test": bits(0, rows=50)}
    train, validation, test = (upload_table(http, file) for file in files.values())
    learned = result(http, "learn", dataset=train, learner=learner, validation=validation, test=test)
    expected = pcdist.fit(files["train"], learner, validation=files["validation"])
    assert learned["circuit"] == download(http, learned["circuit"]).id == expected.id
    scores = {name: pcdist.mean_log_likelihood(expected, file) for name, file in files.items()}
    assert learned["log_likelihood"] == pytest.approx(scores)


def test_the_datasets_get_one_schema_and_an_impossible_row_is_explained(http):
    train = upload_table(http, b"x,grasp\n1,top\n1,top\n1,top\n1,left\n", name="monday")
    test = upload_table(http, b"Grasp,x\nside,1.5\ntop,1\n")
    learned = result(http, "learn", dataset=train, learner="nyga", test=test)
    entropy = -0.75 * math.log(0.75) - 0.25 * math.log(0.25)
    assert learned["log_likelihood"] == {"train": pytest.approx(-entropy), "validation": None, "test": "-Infinity"}
    assert "1 of the 2 test rows" in learned["warnings"][-1]
    circuit = http.get(f"/v1/circuits/{learned['circuit']}").json()
    assert circuit["name"] == "nyga of monday"
    assert [(each["kind"], each["labels"]) for each in circuit["variables"]] == [
        ("symbolic", ["left", "side", "top"]),
        ("continuous", []),
    ]


@pytest.mark.parametrize("reuse", ["vtree", "parameters"])
def test_learning_on_the_structure_of_a_stored_circuit(http, reuse):
    monday, friday = pcdist.fit(bits(1), "strudel", max_splits=3), bits(2, flip=0.4)
    learner = {"kind": "chow_liu", "reuse": reuse}
    request = {"dataset": upload_table(http, friday), "learner": learner, "structure": upload(http, monday)}
    assert result(http, "learn", **request)["circuit"] == pcdist.fit(friday, learner, structure=monday).id


def test_refitting_gives_the_circuit_of_the_library(http):
    monday, friday = pcdist.fit(robot_log(0)), robot_log(1)
    request = {"circuit": upload(http, monday), "dataset": upload_table(http, friday), "pseudocount": 2}
    refitted, expected = result(http, "refit", **request), pcdist.refit(monday, friday, pseudocount=2)
    assert refitted["circuit"] == download(http, refitted["circuit"]).id == expected.id
    assert (
        f"{refitted['unexplained_rows']} of {refitted['rows']:,} rows are impossible" in refitted["warnings"][-1]
    )
    before, after = refitted["log_likelihoods"][:2]
    assert before < after
    refusal(http.post("/v1/refit", json=request | {"dataset": upload_table(http, bits(0))}), 422, "no column")


def test_bad_requests_to_learn_are_refused(http):
    dataset, other = upload_table(http, robot_log(0)), upload_table(http, bits(0))
    for status, request, *words in [
        (404, {"dataset": "absent"}, "no dataset"),
        (404, {"structure": "absent"}, "no circuit"),
        (422, {"learner": "forest"}, "forest", "jpt"),
        (422, {"learner": {"kind": "jpt", "max_splits": 3}}, "max_splits"),
        (422, {"learner": {"targets": ["y"]}}, "'y'"),
        (422, {"learner": "strudel"}, "'x'", "jpt"),
        (422, {"test": other}, "different columns", "train, test"),
        (422, {"structure": upload(http, shifted_boxes()[0])}, "`structure`"),
    ]:
        refusal(http.post("/v1/learn", json={"dataset": dataset} | request), status, *words)


def test_a_long_learning_job_shows_progress_and_can_be_cancelled(http):
    dataset = upload_table(http, bits(uuid.uuid4().int, rows=3000, columns=60))
    learner = {"kind": "strudel", "max_splits": 100_000, "max_nodes": 1_000_000}
    id = http.post("/v1/learn", json={"dataset": dataset, "learner": learner}).json()["id"]
    first = job_when(http, id, lambda job: job["progress"] > 0)
    job_when(http, id, lambda job: first["progress"] < job["progress"] < 1)
    assert http.post(f"/v1/jobs/{id}/cancel").json()["status"] == "cancelled"
    assert http.delete(f"/v1/datasets/{dataset}").status_code == 204


def test_a_cached_result_is_not_served_once_its_circuit_is_deleted(http):
    requests = {
        "learn": {"dataset": upload_table(http, robot_log(uuid.uuid4().int))},
        "shallow": {
            "circuit": upload(http, pcdist.fit(robot_log(uuid.uuid4().int), "nyga")),
            "split_discrete": True,
        },
        "products": upload_pair(http),
    }
    for route, request in requests.items():
        place = f"/v1/circuits/{result(http, route, **request)['circuit']}"
        assert job(http, route, **request)["cached"]
        assert http.delete(place).status_code == 204
        assert not job(http, route, **request)["cached"]
        assert http.get(place).status_code == 200


def test_compare_learns_from_two_tables_and_names_the_circuits(http):
    files = robot_log(uuid.uuid4().int), robot_log(2, grasps=("left", "side", "top"))
    learner = {"kind": "jpt", "min_samples_per_leaf": 0.2}
    distance = finished(compare(http, *files, learner=json.dumps(learner), drop="tries"))["result"]
    tables = pcdist.joint_schema([pcdist.as_table(file, drop=["tries"]) for file in files])
    p, q = (pcdist.fit(table, learner) for table in tables)
    assert (distance["p"], distance["q"]) == (p.id, q.id)
    assert distance["l1"] == pytest.approx(pcdist.l1(p, q).l1, abs=1e-9)

    assert finished(compare(http, *files, learner=json.dumps(learner), drop="tries"))["cached"]
    assert http.delete(f"/v1/circuits/{p.id}").status_code == 204
    assert not finished(compare(http, *files, learner=json.dumps(learner), drop="tries"))["cached"]
    assert download(http, p.id).id == p.id


def test_compare_takes_the_ids_of_datasets(http):
    ids = {"p": upload_table(http, b"grasp\ntop\nleft\n"), "q": upload_table(http, b"grasp\ntop\ntop\n")}
    distance = finished(http.post("/v1/compare", params=ids | {"learner": "jpt"}, headers=WAIT))["result"]
    assert distance["l1"] == pytest.approx(1)


def test_a_circuit_learned_on_the_way_cannot_be_deleted_until_the_job_ends(make_api, make_settings):
    http, settings = make_api(), make_settings(slice_seconds=1e-9)
    files = {"p": robot_log(1), "q": robot_log(2)}
    place = http.post("/v1/compare", files=files, data={"learner": "jpt"}).headers["location"]
    runner = Runner(Store(settings), settings, all_kinds(), lambda: None)
    while not (circuits := http.get("/v1/circuits").json()["items"]):
        assert runner.work()
    refusal(http.delete(f"/v1/circuits/{circuits[0]['id']}"), 409, place.rpartition("/")[2])
    http.post(f"{place}/cancel")
    assert http.delete(f"/v1/circuits/{circuits[0]['id']}").status_code == 204


@pytest.mark.parametrize("fields", [{"learner": "jpt"}, {"learner": "nyga"}])
def test_compare_takes_files_of_bits_without_a_header(http, fields):
    """The first row counts: x1 is 1 in half of p's rows, and in a quarter of q's."""
    distance = finished(compare(http, b"1,0\n0,0\n", b"1,0\n0,0\n0,0\n0,0\n", **fields))["result"]
    assert distance["l1"] == pytest.approx(0.5)


def test_compare_takes_a_circuit_and_a_table(http):
    circuit = pcdist.fit(bits(1), "chow_liu")
    distance = finished(compare(http, bits(2), write_circuit(circuit, "psdd"), learner="chow_liu"))["result"]
    assert distance["l1"] == pytest.approx(pcdist.l1(pcdist.fit(bits(2), "chow_liu"), circuit).l1)


def test_a_refused_comparison_stores_nothing(make_api, redis_server):
    http, table, circuit = make_api(), robot_log(0), write_circuit(pcdist.fit(robot_log(0)))
    for q, fields, error, *words in [
        (circuit[:-40], {}, pcdist.InvalidFile, "In `q`", "truncated"),
        (table + b"\noops,1,top", {}, pcdist.InvalidTable, "In `q`", "'x'"),
        (bits(0), {}, pcdist.IncompatibleCircuits, "only q has 'x1'"),
        (table, {"learner": "forest"}, pcdist.InvalidInput, "forest"),
        (circuit, {"learner": "strudel"}, pcdist.InvalidTable, "In p", "jpt"),
        (table, {"variables": "y"}, pcdist.InvalidQuery, "'y'"),
        (table, {"given": '{"grasp": "side"}'}, pcdist.InvalidQuery, "'side'"),
        (circuit, {"given": '{"x": 99}'}, pcdist.InvalidQuery, "In q", "evidence"),
    ]:
        response = http.post("/v1/compare", files={"p": table, "q": q}, data=fields)
        assert isinstance(refusal(response, 422, *words), error)
    assert sorted(redis_server.client.keys()) == [b"contents:place", b"pcdist:format"]


def test_two_tables_are_compared_by_their_rows_as_in_the_library(http):
    files = [pcdist.examples.path(f"arm_{when}.csv").read_bytes() for when in ("before", "after")]
    found, expected = finished(compare(http, *files, threshold=1))["result"], pcdist.compare(*files)
    assert (found["verdict"], found["upper"], found["left_out"]) == ("exceeds", 2, {"stamp": "a clock"})
    assert found["lower"] == pytest.approx(expected.lower, abs=0.01)
    assert [cause["text"] for cause in found["causes"]] == [cause.text for cause in expected.causes]
    assert "stamp" not in download(http, found["q"]).variable_index


def test_drift_is_that_of_the_library(http):
    files, options = (robot_log(1), robot_log(2, shift=0.8)), {"resplits": 19, "seed": 0}
    p, q = (upload_table(http, file) for file in files)
    found, expected = result(http, "drift", p=p, q=q, **options), pcdist.drift(*files, **options)
    assert (found["p_value"], found["drifted"]) == (expected.p_value, True)
    assert found["noise"] == pytest.approx(expected.noise.model_dump())
    refusal(http.post("/v1/drift", json={"p": p, "q": q, "group": "episode"}), 422, "'episode'")
    refusal(http.post("/v1/drift", json={"p": p, "q": "absent"}), 404, "no dataset")
