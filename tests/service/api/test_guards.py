"""Keys, origins, limits and outages, each on an API of its own."""

import gzip

import pytest

from pcdist.client.errors import Busy, StoreFull, TooLarge, Unauthorized, Unavailable
from pcdist.errors import InvalidInput
from pcdist.formats.writing import write_circuit
from pcdist_app.settings import read_settings
from pcdist_store.store import Store
from pcdist_worker.kinds import all_kinds
from pcdist_worker.runner import Runner
from tests.service.calls import metrics, refusal, shifted_boxes, start, upload, upload_pair


def test_with_keys_v1_needs_one(make_api):
    http = make_api(api_keys="first, second")
    for header in (b"", b"Bearer", b"Bearer firs", b"Bearer first,second", b"Basic first", "Bearer ä".encode()):
        response = http.post("/v1/circuits", content=b"x", headers={"Authorization": header})
        assert isinstance(refusal(response, 401), Unauthorized)
        assert response.headers["www-authenticate"] == "Bearer"
    for header in ("Bearer first", "bearer second"):
        assert http.get("/v1/jobs", headers={"Authorization": header, "Host": "lab.example"}).status_code == 200
    assert {http.get(path).status_code for path in ("/healthz", "/metrics", "/docs", "/openapi.json")} == {200}


def test_keys_that_are_set_but_blank_do_not_open_the_service(monkeypatch):
    monkeypatch.setenv("PCDIST_API_KEYS", " , ")
    with pytest.raises(InvalidInput, match="PCDIST_API_KEYS"):
        read_settings()


def test_without_keys_a_foreign_page_is_refused(make_api):
    http = make_api(allowed_hosts="Lab.example")
    own, file = str(http.base_url).rstrip("/"), write_circuit(shifted_boxes()[0])
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
    ):
        refusal(http.post("/v1/circuits", content=file, headers=headers), 403)
    for headers in ({"Origin": own}, {"Host": "localhost:80"}, {"Host": "[::1]:80"}, {"Host": "lab.example"}):
        assert http.get("/v1/circuits", headers=headers).json()["total"] == 0


def test_limits_on_size_are_named(make_api):
    http = make_api(
        max_upload_bytes=2000, max_decompressed_bytes=50_000, max_json_bytes=100, max_nodes=5, max_nesting=9
    )
    for body in ({"content": bytes(3000)}, {"content": iter([bytes(900)] * 3)}, {"files": {"file": bytes(3000)}}):
        assert isinstance(refusal(http.post("/v1/circuits", **body), 413, "PCDIST_MAX_UPLOAD_BYTES"), TooLarge)
    refusal(http.post("/v1/circuits", content=gzip.compress(bytes(60_000))), 413, "PCDIST_MAX_DECOMPRESSED_BYTES")
    refusal(http.post("/v1/l1/exact", json={"p": "a" * 100}), 413, "PCDIST_MAX_JSON_BYTES")
    refusal(http.post("/v1/circuits", content=b'{"a":' + b"[" * 20), 422, "PCDIST_MAX_NESTING")
    literals = b"psdd 9\n" + b"".join(b"L %d 0 1\n" % number for number in range(9))
    refusal(http.post("/v1/circuits", content=literals), 422, "PCDIST_MAX_NODES")


def test_limits_on_work_are_named(make_api):
    http = make_api(max_samples=10**9, max_request_seconds=0.05, max_queued_jobs=2)
    pair = upload_pair(http)
    refusal(http.post("/v1/l1/monte-carlo", json={**pair, "samples": 10**9 + 1}), 422, "PCDIST_MAX_SAMPLES")
    refusal(http.post("/v1/l1/monte-carlo", json={**pair, "samples": 10**9}), 422, "PCDIST_MAX_REQUEST_SECONDS")
    cut_short = http.post("/v1/l1/monte-carlo", json={**pair, "tolerance": 1e-9}).json()
    assert not cut_short["converged"]
    first, _ = start(http, pair), start(http, pair)
    full = http.post("/v1/l1/exact", json=pair)
    assert isinstance(refusal(full, 429, "PCDIST_MAX_QUEUED_JOBS"), Busy)
    assert full.headers["retry-after"]
    http.post(f"/v1/jobs/{first}/cancel")
    start(http, pair)


def test_without_redis_the_api_says_503_and_then_recovers(make_api, redis_server):
    http = make_api()
    pair = upload_pair(http)
    refusal(http.get("/readyz"), 503, "kernels")
    redis_server.stop()
    file = write_circuit(shifted_boxes()[0])
    for response in (
        http.get("/readyz"),
        http.get("/v1/jobs"),
        http.post("/v1/circuits", content=file),
        http.post("/v1/l1/exact", json=pair),
    ):
        assert isinstance(refusal(response, 503, "Redis"), Unavailable)
        assert response.headers["retry-after"]
    assert http.get("/healthz").status_code == 200
    assert metrics(http)["pcdist_redis_up",] == 0
    redis_server.start()
    start(http, upload_pair(http))


def test_a_nearly_full_redis_refuses_uploads_and_lets_jobs_finish(make_api, make_settings, redis_server):
    http, redis = make_api(), redis_server.client
    redis.set("ballast", bytes(20_000_000))
    job = start(http, upload_pair(http))
    redis.config_set("maxmemory", int(redis.info("memory")["used_memory"] / 0.85))
    response = http.post("/v1/circuits", content=write_circuit(shifted_boxes()[0]))
    assert isinstance(refusal(response, 507, "PCDIST_REDIS_MAX_BYTES"), StoreFull)
    assert Runner(Store(make_settings()), make_settings(), all_kinds(), lambda: None).work()
    assert http.get(f"/v1/jobs/{job}").json()["result"]["l1"] == pytest.approx(0.5)


def test_metrics_count_requests_by_route_and_jobs_by_status(make_api):
    http = make_api()
    pair = upload_pair(http)
    http.post(f"/v1/jobs/{start(http, pair)}/cancel")
    start(http, pair)
    http.get(f"/v1/circuits/{upload(http, shifted_boxes()[0])}")
    found = metrics(http)
    assert found["pcdist_http_requests_total", "GET", "/v1/circuits/{id}", "200"] == 1
    assert found["pcdist_jobs", "queued"] == found["pcdist_finished_jobs_total", "cancelled"] == 1
    assert found["pcdist_stored_objects", "circuit"] == 3
