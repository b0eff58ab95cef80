import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.formats.writing import write_circuit
from tests.models import histograms, independent
from tests.random_circuits import random_circuit
from tests.service.calls import (
    WAIT,
    endless_request,
    job_when,
    mixture,
    refusal,
    shifted_boxes,
    upload,
    upload_pair,
)
from tests.service.job_calls import REGRESSION, bits, download, job, result, robot_log, upload_table


def gaussian(mean):
    builder = CircuitBuilder([Variable("x", "continuous")])
    return builder.build(builder.gaussian("x", mean, 1))


def probability(http, id, event):
    return http.post(f"/v1/circuits/{id}/probability", json={"event": event}).json()["probability"]


@pytest.fixture
def robots(http):
    return upload_pair(http, [pcdist.fit(robot_log(1)), pcdist.fit(robot_log(2, shift=0.3))])


def test_a_shallow_circuit_is_the_same_distribution(http):
    deep = random_circuit(3, units=2)
    flat = result(http, "shallow", circuit=upload(http, deep), split_discrete=True, name="flat")["circuit"]
    assert flat == pcdist.shallow(deep, split_discrete=True).id
    assert http.get(f"/v1/circuits/{flat}").json()["name"] == "flat"
    assert pcdist.l1(deep, download(http, flat)).upper < 1e-6


def test_what_is_made_from_a_circuit_is_named_after_it(http):
    source = http.post("/v1/circuits?name=deep", content=write_circuit(random_circuit(77, units=2))).json()["id"]
    made = [result(http, "shallow", circuit=source), result(http, "products", p=source, q=source)]
    names = [http.get(f"/v1/circuits/{each['circuit']}").json()["name"] for each in made]
    assert names == ["shallow deep", "deep × deep"]


def test_too_many_products_are_refused_with_their_count(http):
    request = {"circuit": upload(http, histograms(0, 5, bins=16))}
    refusal(http.post("/v1/shallow", json=request), 422, "1,048,576", "Exact L1")
    refusal(http.post("/v1/shallow", json=request | {"max_products": 10**7}), 422, "max_products", "200000")


def test_the_product_of_two_boxes_is_their_overlap(http):
    p, q = shifted_boxes(0.25)
    product = result(http, "products", **upload_pair(http, [p, q]))
    assert (product["constant"], product["log_constant"]) == pytest.approx((0.75, math.log(0.75)))
    assert probability(http, product["circuit"], {p.variables[0].name: {"max": 0.5}}) == pytest.approx(1 / 3)
    refusal(http.post("/v1/products", json=upload_pair(http, shifted_boxes(2))), 422, "do not meet")


def test_the_event_of_higher_density_agrees_with_probability(http, robots):
    event = result(http, "l1/higher-density-event", **robots)
    masses = [probability(http, id, event["boxes"]) for id in robots.values()]
    assert masses == pytest.approx([event["p_mass"], event["q_mass"]])
    assert event["l1"] == pytest.approx(result(http, "l1/exact", **robots)["l1"])


def test_an_event_that_outgrows_its_limit_during_the_work_fails_the_job_with_the_reason(http):
    circuits = [histograms(seed, 2, bins=8) for seed in (1, 2)]
    limit = len(pcdist.higher_density_event(*circuits).boxes) - 1
    request = upload_pair(http, circuits) | {"max_boxes": limit}
    error = http.post("/v1/l1/higher-density-event", json=request, headers=WAIT).json()["error"]
    assert (error["code"], error["status"]) == ("LimitExceeded", 422)
    assert "`max_boxes`" in error["detail"]


def test_the_regions_of_an_explanation_agree_with_probability(http, robots):
    explanation = result(http, "l1/explain", **robots)
    assert explanation["variables"][0]["variable"] == "x"
    assert explanation["regions"]
    for region in explanation["regions"]:
        masses = [probability(http, id, region["event"]) for id in robots.values()]
        assert masses == pytest.approx([region["p"], region["q"]])


def test_the_map_of_any_two_variables_is_answered_at_once(http):
    pair = upload_pair(http, [independent([0.5, 0.1, 0.5]), independent([0.5, 0.9, 0.2])])
    plot = http.post("/v1/l1/difference-map", json=pair | {"pair": ["x3", "x1"]}).json()
    assert (plot["x"]["variable"], plot["y"]["variable"]) == ("x3", "x1")
    assert np.array(plot["difference"]) == pytest.approx(np.array([[-0.15, 0.15], [-0.15, 0.15]]))
    refusal(http.post("/v1/l1/difference-map", json=pair | {"pair": ["x1", "y"]}), 422, "'y'")


def test_divergences_of_two_coins_and_an_infinite_one(http):
    found = result(http, "divergences", **upload_pair(http, [independent([1.0]), independent([0.25])]))
    assert (found["kl"]["value"], found["kl"]["guarantee"]) == (pytest.approx(math.log(4)), "exact")
    assert found["reverse_kl"]["value"] == "Infinity"


@pytest.mark.parametrize(
    "route",
    ["support-unions", "l1/higher-density-event", "divergences", "l1/explain", "l1/difference-map", "products"],
)
def test_a_pair_that_does_not_fit_is_refused(http, route):
    pair = upload_pair(http, [gaussian(0), independent([0.5])])
    refusal(http.post(f"/v1/{route}", json=pair), 422, "'x'", "'x1'")
    refusal(http.post(f"/v1/{route}", json=pair | {"q": "absent"}), 404, "'absent'")


def test_gaussians_have_no_support_union_and_no_boxes(http):
    pair = upload_pair(http, [gaussian(0), gaussian(1)])
    refusal(http.post("/v1/support-unions", json=pair), 422, "unbounded", "'x'")
    refusal(http.post("/v1/l1/higher-density-event", json=pair), 422, "Gaussian")
    bounded = result(http, "support-unions", **pair, given={"x": {"min": 0, "max": 2}})
    assert bounded["bounds"] == {"x": [0, 2]}


def test_the_worker_leaves_a_support_union_for_the_api_in_both_orders(http):
    p, q = upload_pair(http).values()
    union = result(http, "support-unions", p=p, q=q)
    assert (union["cached"], union["log_volume"]) == (False, pytest.approx(math.log(1.25)))
    assert result(http, "support-unions", p=q, q=p) == union | {"cached": True}
    assert http.post("/v1/l1/monte-carlo", json={"p": q, "q": p, "estimator": "uniform"}).json()["cached"]


def test_one_of_many_concurrent_requests_computes_the_support_union(http):
    pair = upload_pair(http)
    request = pair | {"estimator": "uniform", "samples": 100}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: http.post("/v1/l1/monte-carlo", json=request).json(), range(6)))
    assert sorted(reply["cached"] for reply in replies) == [False] + [True] * 5
    assert result(http, "support-unions", **pair)["cached"]


def test_the_matrix_of_coins(http):
    chances = np.linspace(0.05, 0.95, 10)
    ids = [upload(http, independent([chance])) for chance in chances]
    matrix = result(http, "l1/matrix", circuits=ids, threshold=0.5)
    expected = 2 * np.abs(chances[:, None] - chances)
    assert (matrix["circuits"], matrix["converged"]) == (ids, True)
    assert (np.array(matrix["lower"]) <= expected + 1e-12).all()
    assert (np.array(matrix["upper"]) >= expected - 1e-12).all()
    assert matrix["verdicts"] == np.where(expected < 0.5, "within", "exceeds").tolist()
    assert job(http, "l1/matrix", circuits=ids, threshold=0.5)["cached"]


def test_bad_matrices_are_refused(http):
    coin, other = upload(http, independent([0.5])), upload(http, gaussian(0))
    refusal(http.post("/v1/l1/matrix", json={"circuits": [coin]}), 422, "circuits", "at least 2")
    refusal(http.post("/v1/l1/matrix", json={"circuits": [coin] * 201}), 422, "circuits", "at most 200")
    refusal(http.post("/v1/l1/matrix", json={"circuits": [coin, coin, other]}), 422, "circuits[2]", "'x'")
    hard = [upload(http, mixture(seed, 80)) for seed in range(2)]
    refusal(http.post("/v1/l1/matrix", json={"circuits": hard, "tolerance": 0}), 422, "circuits[1]", "core-days")


def test_a_cancelled_matrix_keeps_what_it_found(http):
    request = endless_request(http)
    circuits = [request["p"], request["p"], request["q"]]
    id = http.post("/v1/l1/matrix", json={"circuits": circuits, "time_limit": None}).json()["id"]
    job_when(http, id, lambda job: job["result"] and job["result"]["upper"][0][2] < 2)
    matrix = http.post(f"/v1/jobs/{id}/cancel").json()["result"]
    assert (matrix["upper"][0][1], matrix["converged"]) == (0, False)


def test_a_regression_circuit_is_stored_listed_and_deleted(make_api):
    http = make_api()
    response = http.post("/v1/regression-circuits", files={"file": ("sum.circuit", REGRESSION)})
    stored, place = response.json(), response.headers["location"]
    assert (response.status_code, stored["name"], stored["nodes"], stored["outputs"]) == (201, "sum.circuit", 5, 1)
    assert http.get("/v1/regression-circuits").json()["items"] == [http.get(place).json()] == [stored]
    assert http.delete(place).status_code == 204
    refusal(http.get(place), 404, stored["id"])
    refusal(http.post("/v1/regression-circuits", content=REGRESSION[:-6]), 422, "truncated")


def test_expected_predictions_under_a_circuit_learned_on_the_regression_circuit(http):
    regression = http.post("/v1/regression-circuits", content=REGRESSION).json()["id"]
    dataset = upload_table(http, bits(0, columns=2))
    circuit = result(http, "learn", dataset=dataset, learner="chow_liu", structure=regression)["circuit"]
    request = {"circuit": circuit, "regression_circuit": regression}
    found = result(http, "expected-predictions", **request, rows=[{"x1": 1, "x2": 0}, {"x1": 1}])
    chance = probability(http, circuit, {"x1": 1, "x2": 1}) / probability(http, circuit, {"x1": 1})
    assert found["predictions"] == [[pytest.approx(3)], [pytest.approx(3 + 10 * chance)]]
    refusal(http.post("/v1/expected-predictions", json=request | {"rows": [{"x9": 1}]}), 422, "'x9'")
    other = {"circuit": upload(http, gaussian(0)), "rows": []}
    refusal(http.post("/v1/expected-predictions", json=request | other), 422, "'x'", "same variables")
