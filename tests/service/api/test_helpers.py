"""What the API's helper processes bound: memory, replies, and work that nobody waits for."""

import gzip
import json
import socket
from contextlib import ExitStack

import psutil
import pytest

from pcdist import CircuitBuilder, Variable
from pcdist.formats.writing import write_circuit
from tests.random_circuits import random_circuit
from tests.service.calls import refusal, shifted_boxes, start, upload, upload_pair
from tests.service.processes import eventually, is_gone

MEBIBYTE = 2**20


def ask_for_minutes(http, pair):
    """A connection on which a Monte Carlo request has been sent that would take minutes."""
    body = json.dumps({**pair, "tolerance": 1e-9}).encode()
    connection = socket.create_connection((http.base_url.host, http.base_url.port))
    connection.sendall(b"POST /v1/l1/monte-carlo HTTP/1.1\r\nHost: localhost\r\n")
    connection.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    return connection


def busy_helpers():
    forks = [fork for server in psutil.Process().children() for fork in server.children()]
    return [fork for fork in forks if "forkserver" in str(fork.cmdline()) and fork.cpu_times().user > 0.3]


@pytest.fixture
def make_patient_api(make_api):
    return lambda **settings: make_api(max_samples=10**12, max_request_seconds=1000, **settings)


def test_work_stops_when_its_caller_has_gone(make_patient_api):
    http = make_patient_api(max_running_requests=1)
    pair = upload_pair(http)
    with ExitStack() as stack:
        for _ in range(11):
            stack.enter_context(ask_for_minutes(http, pair))
        (helper,) = eventually(busy_helpers)
    assert http.post("/v1/l1/monte-carlo", json={**pair, "samples": 100}, timeout=60).status_code == 200
    assert is_gone(helper)


def test_a_full_lane_refuses_more_and_starves_nothing_else(make_patient_api):
    http = make_patient_api(max_running_requests=1, max_waiting_requests=0)
    pair = upload_pair(http)
    with ask_for_minutes(http, pair):
        eventually(busy_helpers)
        refusal(http.post("/v1/l1/monte-carlo", json=pair), 429, "PCDIST_MAX_WAITING_REQUESTS")
        assert http.get("/metrics").status_code == http.get("/v1/circuits").status_code == 200
        start(http, upload_pair(http))


def test_what_expands_is_refused_at_the_memory_cap(make_api):
    http = make_api(max_request_memory_bytes=200 * MEBIBYTE)
    # Members of a gzip file follow each other.
    bomb = gzip.compress(b"x,y\n") + gzip.compress(b"0,1\n" * MEBIBYTE) * 200
    rows = b'{"rows":[%b{}]}' % (b"{}," * 5 * MEBIBYTE)
    for response in (
        http.post("/v1/datasets", content=bomb),
        http.post("/v1/compare", files={"p": bomb, "q": bomb}),
        http.post(f"/v1/circuits/{upload(http, shifted_boxes()[0])}/log-likelihood", content=rows),
    ):
        refusal(response, 413, "PCDIST_MAX_REQUEST_MEMORY_BYTES")
    upload_pair(http)


def test_large_bodies_pass_both_ways_and_samples_are_bounded_in_bytes(make_api):
    http, circuit = make_api(max_reply_bytes=5 * MEBIBYTE), random_circuit(11)
    assert (
        http.post("/v1/circuits", content=write_circuit(circuit) + b" " * 3 * MEBIBYTE).json()["id"] == circuit.id
    )
    refusal(http.post("/v1/circuits/x/sample?size=1", content=b" " * 3 * MEBIBYTE), 422, "size")
    builder = CircuitBuilder([Variable(name := "x" * 1000, "continuous")])
    route = f"/v1/circuits/{upload(http, builder.build(builder.uniform(name, 0, 1)))}/sample"
    assert len(http.post(route, json={"count": 4000}).json()["rows"]) == 4000
    refusal(http.post(route, json={"count": 10**6}), 422, "PCDIST_MAX_REPLY_BYTES")


def test_a_fault_of_ours_is_a_problem_that_names_the_request(make_api, redis_server):
    http = make_api()
    id = upload(http, shifted_boxes()[0])
    redis_server.client.hset(f"circuit:{id}", "details", "secret")
    response = http.get(f"/v1/circuits/{id}")
    refusal(response, 500, response.headers["x-request-id"])
    assert "secret" not in response.text
    upload_pair(http)
