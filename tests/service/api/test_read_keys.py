"""What a read key may do, and what /metrics tells without a key."""

import re

import pytest

from pcdist.client.errors import Forbidden
from pcdist.errors import InvalidInput
from pcdist_app.settings import read_settings
from pcdist_store.store import Store
from pcdist_worker.kinds import all_kinds
from pcdist_worker.runner import Runner
from tests.service.calls import metrics, refusal, start, upload_pair

WRITER, READER = ({"Authorization": f"Bearer {key}"} for key in ("write", "look"))
QUESTIONS = {
    *(f"/v1/circuits/{{id}}/{query}" for query in ("log-likelihood", "probability", "sample", "mode")),
    "/v1/l1/monte-carlo",
    "/v1/l1/difference-map",
}


@pytest.fixture
def http(make_api):
    http = make_api(api_keys="write", read_keys="other, look")
    http.headers.update(WRITER)
    return http


def test_a_read_key_is_refused_by_every_route_that_does_more_than_answer(http):
    refused = set()
    for path, methods in http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = http.request(method, re.sub(r"{\w+}", "mode", path), headers=READER)
            assert (response.status_code == 403) == (method != "get" and path not in QUESTIONS), (method, path)
            if response.status_code == 403:
                assert isinstance(refusal(response, 403, "PCDIST_API_KEYS"), Forbidden)
                refused.add(method)
    assert refused >= {"post", "put", "patch", "delete"}


def test_a_read_key_gets_answers_and_changes_nothing(http, redis_server):
    job = start(http, pair := upload_pair(http))
    assert http.get("/v1/access").json() == {"read_only": False}
    http.headers.update(READER)
    before = {key: redis_server.client.dump(key) for key in redis_server.client.keys()}  # noqa: SIM118
    assert http.get("/v1/access").json() == {"read_only": True}
    assert len(http.post(f"/v1/circuits/{pair['p']}/sample", json={"count": 2}).json()["rows"]) == 2
    assert http.post("/v1/l1/monte-carlo", json=pair | {"samples": 100}).status_code == 200
    refusal(http.post(f"/v1/jobs/{job}/cancel"), 403)
    refusal(http.delete(f"/v1/circuits/{pair['q']}"), 403)
    assert {key: redis_server.client.dump(key) for key in redis_server.client.keys()} == before  # noqa: SIM118


def test_read_keys_alone_close_the_service_too(make_api):
    http = make_api(read_keys="look")
    refusal(http.get("/v1/jobs"), 401)
    refusal(http.post("/v1/circuits", content=b"x", headers=READER), 403)
    assert make_api().get("/v1/access").json() == {"read_only": False}


def test_a_key_cannot_have_both_rights():
    with pytest.raises(InvalidInput, match="PCDIST_READ_KEYS") as error:
        read_settings(api_keys="private", read_keys="look,private")
    assert "private" not in str(error.value)


def test_metrics_name_a_model_only_to_a_key(http, make_settings):
    http.post("/v1/models/gripper/versions", data={"circuit": upload_pair(http)["p"]}).raise_for_status()
    while Runner(Store(make_settings()), make_settings(), all_kinds(), lambda: None).work():
        pass
    for key in (WRITER, READER):
        assert metrics(http, headers=key)["pcdist_model_version", "gripper"] == 1
    refusal(http.get("/metrics", headers={"Authorization": "Bearer wrong"}), 401)
    del http.headers["Authorization"]
    text = http.get("/metrics").text
    assert "pcdist_redis_up 1" in text and "gripper" not in text and "pcdist_model" not in text
