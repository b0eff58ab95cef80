import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from pcdist.client.errors import IdempotencyMismatch, InUse
from pcdist_store.jobs import CHANGES_CHANNEL
from tests.random_circuits import random_circuit
from tests.service.calls import WAIT, endless_request, exact, job_when, refusal, start, upload_pair
from tests.service.job_calls import result, upload_table
from tests.service.processes import eventually


@pytest.fixture
def endless(http):
    """The id of a job that runs until the test ends."""
    id = start(http, endless_request(http))
    yield id
    http.post(f"/v1/jobs/{id}/cancel")


def width(job):
    return job["result"]["upper"] - job["result"]["lower"]


def test_a_short_job_is_one_slice_and_its_repeat_is_cached(http):
    pair = upload_pair(http)
    accepted = http.post("/v1/l1/exact", json=pair)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    job = http.get(accepted.headers["location"], headers=WAIT).json()
    assert (job["status"], job["progress"], job["slices"], job["cached"]) == ("succeeded", 1, 1, False)
    assert (job["result"]["l1"], job["result"]["cached"]) == (pytest.approx(0.5), False)
    assert job["created_at"] < job["started_at"] < job["finished_at"] < job["expires_at"]
    repeat = exact(http, {**pair, "time_limit": None})
    assert (repeat["cached"], repeat["slices"], repeat["result"]) == (True, 0, {**job["result"], "cached": True})
    assert (job["request"]["p"], job["request"]["time_limit"]) == (pair["p"], 600)
    assert repeat["request"] == {**job["request"], "time_limit": None}
    listed = http.get("/v1/jobs", params={"status": "succeeded", "limit": 2}).json()["items"]
    assert listed == [repeat, job]


def test_an_idempotency_key_gives_one_job(http):
    pair, key = upload_pair(http), {"Idempotency-Key": uuid.uuid4().hex}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: http.post("/v1/l1/exact", json=pair, headers=key), range(8)))
    assert len({reply.json()["id"] for reply in replies}) == 1
    other = http.post("/v1/l1/exact", json={**pair, "tolerance": 0.1}, headers=key)
    assert isinstance(refusal(other, 422, replies[0].json()["id"]), IdempotencyMismatch)


def test_the_order_of_keys_makes_no_other_request(http):
    pair = upload_pair(http, [random_circuit(1), random_circuit(2)])
    given, headers = {"grasp": ["top", "left"], "a": {"min": -9}}, WAIT | {"Idempotency-Key": uuid.uuid4().hex}
    first = http.post("/v1/l1/exact", json=pair | {"given": given}, headers=headers).json()
    turned = pair | {"given": dict(reversed(given.items()))}
    assert http.post("/v1/l1/exact", json=turned, headers=headers).json() == first
    assert exact(http, turned)["result"] == first["result"] | {"cached": True}


def test_no_cache_keeps_the_warnings_of_a_deleted_file(http):
    clean = f"x,y\n0.5,1\n{uuid.uuid4().int % 10**12}.5,2\n".encode()
    gappy = http.post("/v1/datasets?drop_missing=true", content=clean + b",3\n").json()
    assert gappy["warnings"][0] in result(http, "learn", dataset=gappy["id"])["warnings"]
    assert http.post("/v1/datasets", content=clean).json()["warnings"] == []
    http.delete(f"/v1/datasets/{gappy['id']}").raise_for_status()
    assert gappy["warnings"][0] not in result(http, "learn", dataset=upload_table(http, clean))["warnings"]


def test_events_show_the_interval_closing_and_end_with_a_cancel_that_keeps_it(http, endless):
    seen = []
    with http.stream("GET", f"/v1/jobs/{endless}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in stream.iter_lines():
            if line.startswith("data:") and (job := json.loads(line[5:]))["result"]:
                seen.append(job)
                if job["status"] == "running" and width(job) < width(seen[0]):
                    cancelled = http.post(f"/v1/jobs/{endless}/cancel").json()
    assert seen[-1] == cancelled
    assert cancelled["status"] == "cancelled"
    assert 0 < width(cancelled) < width(seen[0])
    assert "only the middle of the interval" in cancelled["result"]["warnings"][-1]
    # The worker is free again, and its last slice has changed nothing.
    exact(http, upload_pair(http))
    assert http.get(f"/v1/jobs/{endless}").json() == cancelled


def test_a_short_job_passes_a_long_one(http, endless):
    """That it gets the very next slice is in test_runner.py."""
    job_when(http, endless, lambda job: job["slices"] >= 3)
    exact(http, upload_pair(http))
    assert http.get(f"/v1/jobs/{endless}").json()["status"] == "running"


def test_waiting_gives_up_with_202(http):
    began = time.monotonic()
    response = http.post("/v1/l1/exact", json=endless_request(http), headers={"Prefer": "respond-async, wait=0.3"})
    assert http.post(f"{response.headers['location']}/cancel").json()["status"] == "cancelled"
    assert response.status_code == 202
    assert time.monotonic() - began >= 0.3


def test_waiting_gives_up_even_as_news_of_the_job_arrives(make_api, redis_server):
    http, done = make_api(), threading.Event()
    id = start(http, upload_pair(http))

    def announce():
        while not done.is_set():
            redis_server.client.publish(CHANGES_CHANNEL, id)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(announce)
        try:
            # No worker runs, so a wait that misses its end lasts for ever.
            for _ in range(100):
                job = http.get(f"/v1/jobs/{id}", headers={"Prefer": "wait=0.005"}, timeout=20).json()
                assert job["status"] == "queued"
        finally:
            done.set()
            http.post(f"/v1/jobs/{id}/cancel")


def test_what_a_job_needs_cannot_be_deleted_until_it_ends(http, endless):
    circuit = http.get(f"/v1/jobs/{endless}").json()["inputs"][1]
    assert isinstance(refusal(http.delete(f"/v1/circuits/{circuit}"), 409, endless), InUse)
    http.post(f"/v1/jobs/{endless}/cancel")
    assert http.delete(f"/v1/circuits/{circuit}").status_code == 204


def test_at_its_time_limit_a_job_succeeds_and_a_longer_one_narrows_the_interval(http):
    request = endless_request(http)
    short = exact(http, {**request, "time_limit": 0.3})
    assert (short["result"]["converged"], short["result"]["guarantee"]) == (False, "bounded")
    assert exact(http, {**request, "time_limit": 0.3})["cached"]
    longer = short
    while width(longer) >= width(short):
        longer = exact(http, {**request, "time_limit": longer["seconds"] + 0.3})
        assert not longer["cached"]
        assert width(longer) <= width(short)


def test_unknown_jobs_and_routes_are_problems(http):
    refusal(http.get("/v1/jobs/absent"), 404, "no job")
    refusal(http.get("/v1/jobs/absent/events"), 404, "no job")
    refusal(http.post("/v1/jobs/absent:round/cancel"), 404, "no job")
    refusal(http.get("/v1/absent"), 404, "/docs")
    refusal(http.put("/v1/jobs"), 405)


def test_logs_tie_a_request_to_its_job_and_worker(service):
    headers = {**WAIT, "X-Request-ID": "trace-17"}
    response = service.http.post("/v1/l1/exact", json=upload_pair(service.http), headers=headers)
    assert response.headers["x-request-id"] == "trace-17"

    def lines():
        records = [record for record in service.records() if record.get("job_id") == response.json()["id"]]
        return {(record["logger"], record.get("request_id")) for record in records}

    eventually(lambda: lines() == {("pcdist.api", "trace-17"), ("pcdist.worker", None)})
