"""What the RFCs, and a proxy in front, expect."""

import re

import pytest

from pcdist.formats.writing import write_circuit
from tests.service.calls import WAIT, refusal, shifted_boxes, upload_pair


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (["respond-async", "wait=100"], 200),
        (['handling=lenient; a=b, WAIT = "100"; c'], 200),
        (["wait=0", "wait=100"], 202),
        (['note="a, wait=100"', "other; wait=100"], 202),
    ],
)
def test_all_prefer_headers_count_and_the_first_wait_wins(http, headers, status):
    sent = [("Prefer", each) for each in headers]
    response = http.post("/v1/l1/exact", json=upload_pair(http), headers=sent)
    assert response.status_code == status
    assert http.get(response.headers["location"], headers=[("Prefer", "x"), *WAIT.items()]).json()["finished_at"]


def test_a_405_names_every_method(http):
    for path, allowed in {"circuits": "GET, POST", "datasets/x": "DELETE, GET", "l1/exact": "POST"}.items():
        response = http.put(f"/v1/{path}")
        refusal(response, 405)
        assert response.headers["allow"] == allowed


def test_an_unknown_or_repeated_query_option_is_an_error(http):
    refusal(http.get("/v1/circuits?nme=x"), 422, "nme", "`name`")
    refusal(http.get("/v1/jobs?status=failed&status=queued"), 422, "status", "2 times")
    refusal(http.get("/v1/jobs/x/events?follow=1"), 422, "follow")
    refusal(http.post("/v1/l1/exact?tolerance=0.1", json=upload_pair(http)), 422, "tolerance")
    refusal(http.post("/v1/circuits?nme=x", content=b"x"), 422, "nme")


@pytest.mark.parametrize("kept", ["", "/lab/pcdist"])
def test_behind_a_proxy_that_strips_its_prefix_or_keeps_it(make_api, kept):
    http = make_api(root_path="/lab/pcdist/", api_keys="key")
    refusal(http.get(f"{kept}/v1/circuits"), 401)
    http.headers["Authorization"] = "Bearer key"
    stored = http.post(f"{kept}/v1/circuits", content=write_circuit(shifted_boxes()[0]))
    assert stored.headers["location"] == f"/lab/pcdist/v1/circuits/{stored.json()['id']}"
    assert http.get(f"{kept}/openapi.json").json()["servers"] == [{"url": "/lab/pcdist"}]
    links = re.findall(r"""(?:=|url: )["'](/[\w./-]+)["']""", http.get(f"{kept}/docs").text)
    assert len(links) > 2
    for link in links:
        assert link.startswith("/lab/pcdist/")
        assert http.get(kept + link.removeprefix("/lab/pcdist")).status_code == 200
