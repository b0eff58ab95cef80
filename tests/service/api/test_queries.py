import math

import pytest

import pcdist
from pcdist import CircuitBuilder, Variable
from tests.service.calls import mixture, refusal, upload


def robot():
    """A quarter is `left` with x in [0, 2], and the rest is `top` with x in [1, 1.5]."""
    builder = CircuitBuilder([Variable("grasp", "symbolic", ("left", "top")), Variable("x", "continuous")])
    products = [
        builder.product([builder.discrete("grasp", {grasp: 1.0}), builder.uniform("x", lower, upper)])
        for grasp, lower, upper in (("left", 0, 2), ("top", 1, 1.5))
    ]
    return builder.build(builder.sum(products, [0.25, 0.75]))


@pytest.fixture
def ask(http):
    id = upload(http, robot())
    return lambda query, **body: http.post(f"/v1/circuits/{id}/{query}", json=body)


def test_log_likelihood_marginalises_and_spells_infinity(ask):
    rows = [{"grasp": "top", "x": 1.2}, {"x": 1.2}, {"grasp": "left", "x": None}, {}, {"x": 9}]
    *finite, impossible = ask("log-likelihood", rows=rows).json()["log_likelihood"]
    assert finite == pytest.approx([math.log(1.5), math.log(1.625), math.log(0.25), 0])
    assert impossible == "-Infinity"
    assert ask("log-likelihood", rows=[]).json() == {"log_likelihood": []}


@pytest.mark.parametrize(
    ("event", "given", "expected"),
    [
        ({"x": {"min": 1, "max": 1.25}}, None, 0.25 / 8 + 0.75 / 2),
        ([{"grasp": "top"}, {"x": {"min": 1}}], None, 0.75 + 0.125),
        ({"grasp": ["top"]}, {"x": 1.2}, 1.5 / 1.625),
    ],
)
def test_probability(ask, event, given, expected):
    reply = ask("probability", event=event, given=given).json()
    assert (reply["probability"], reply.get("condition")) == (pytest.approx(expected), given and "x is 1.2")


@pytest.mark.parametrize("count", [0, 1, 60_000])
def test_samples_are_those_of_the_library_for_the_seed_that_is_named(ask, count):
    given = {"x": {"min": 0.5}}
    reply = ask("sample", count=count, given=given).json()
    assert reply["condition"] == "x is at least 0.5"
    assert reply["rows"] == pcdist.sample(robot(), count, reply["seed"], given)
    assert ask("sample", count=count, given=given, seed=reply["seed"]).json() == reply


def test_mode_with_evidence_and_without_a_body(http, ask):
    best = http.post(f"/v1/circuits/{robot().id}/mode").json()
    assert (best["state"]["grasp"], best["log_likelihood"]) == ("top", pytest.approx(math.log(1.5)))
    assert ask("mode", given={"x": {"max": 0.5}}).json()["state"]["grasp"] == "left"


@pytest.mark.parametrize(
    ("query", "body", "words"),
    [
        ("log-likelihood", {"rows": [{}, {"y": 1}]}, ["rows[1]", "'y'"]),
        ("log-likelihood", {"rows": [{"x": [1]}]}, ["rows[0]", "'x'"]),
        ("log-likelihood", {"rows": [{"x": 10**400}]}, ["rows[0]", "'x'"]),
        ("probability", {}, ["event"]),
        ("probability", {"event": None}, ["event"]),
        ("probability", {"event": {"grasp": "side"}}, ["'side'"]),
        ("probability", {"event": {}, "given": {"x": 9}}, ["evidence"]),
        ("sample", {"count": -1}, ["count"]),
        ("sample", {"count": 5_000_001}, ["5,000,000"]),
    ],
)
def test_bad_queries_are_refused(ask, query, body, words):
    refusal(ask(query, **body), 422, *words)


def test_an_unknown_circuit_is_not_found(http):
    refusal(http.post("/v1/circuits/absent/sample", json={"count": 1}), 404, "'absent'")


def test_rows_past_the_time_for_a_request_are_refused(make_api):
    http = make_api(max_request_seconds=0.001)
    id = upload(http, pcdist.shallow(mixture(0, 8), split_discrete=True))
    refusal(http.post(f"/v1/circuits/{id}/sample", json={"count": 10**6}), 422, "PCDIST_MAX_REQUEST_SECONDS")
