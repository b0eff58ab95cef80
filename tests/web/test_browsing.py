import json
import re

import numpy as np
import pytest

import pcdist
from tests.service.calls import endless_request, shifted_boxes, start, upload
from tests.service.job_calls import REGRESSION, job
from tests.shared import shared_path
from tests.web.tab import (
    FILE_NAME,
    as_file,
    assert_fits_phone,
    card,
    go,
    hover_lines,
    open_job,
    press,
    set_options,
    text_with,
    texts,
    traces,
)

pytestmark = pytest.mark.slow


def box(start):
    builder = pcdist.CircuitBuilder([pcdist.Variable("position", "continuous")])
    return builder.build(builder.uniform("position", start, start + 1))


def test_added_circuits_give_a_matrix_and_a_comparison(tab, page):
    names = ["<b>first</b>", "second", "third"]
    files = [as_file(name, box(at)) for name, at in zip(names, (0, 0.25, 0.75), strict=True)]
    go(page, "Circuits")
    set_options(page, threshold="0.7")
    held = []
    page.route("**/v1/circuits", lambda route: held.append(route), times=1)
    adding = page.locator("input[type=file][hidden]")
    with page.expect_request("**/v1/circuits"):
        adding.set_input_files([as_file("notes.txt", b"no circuit"), files[0]])
    adding.set_input_files([*files[1:], files[1] | {"name": "copy"}])
    page.get_by_text("Sending copy…").wait_for()
    held[0].continue_()
    page.get_by_text("copy is already stored, as second.").wait_for()
    assert page.get_by_role("alert").text_content().startswith("notes.txt: ")
    tab.forgive(422)

    for name in names:
        page.get_by_label(f"Pick {name}").check()
    assert page.get_by_role("button", name="Compare").is_disabled()
    press(page, "Distance matrix")
    assert texts(card(page, "Pairs").locator(".number")) == ["1.500", "1.000", "0.5000"]
    assert "above the threshold of 0.7" in card(page, "L1 distance of each pair").text_content()
    heat = page.locator(".matrix")
    assert texts(heat.locator(".ytick text")) == names
    assert hover_lines(heat, 0.9, 0.1) == [names[0], names[2], "L1 1.500", "Above the threshold of 0.7"]
    assert len(traces(heat)[1]["x"]) == 4
    np.testing.assert_allclose(traces(heat)[0]["z"], [[0, 0.5, 1.5], [0.5, 0, 1], [1.5, 1, 0]], atol=1e-12)
    press(page, "Open second against third")
    assert texts(page.locator(".headline dd"))[0] == "1.000"

    go(page, "Circuits")
    assert page.get_by_role("alert").text_content().startswith("notes.txt: ")
    assert page.locator("td :checked").count() == 3
    press(page, "Unpick all")
    for name in ("third", names[0]):
        page.get_by_label(f"Pick {name}").check()
    press(page, "Compare")
    assert texts(page.locator(".headline dd"))[0] == "1.500"
    assert texts(page.locator("h1")) == [f"p third against q {names[0]}"]


def test_a_matrix_tells_namesakes_apart_and_shows_what_rests_on_sampling(page, site):
    files = [{"file": ("model.json", as_file("", box(at))["buffer"])} for at in (5, 5.1)]
    ids = [site.http.post("/v1/circuits", files=file).json()["id"] for file in files]
    matrix = job(site.http, "l1/matrix", circuits=ids, threshold=0.3)
    sampled = {"lower": 0.1, "upper": 0.9, "estimate_lower": 0.1991, "estimate_upper": 0.2009}
    matrix["result"] |= {name: [[0, end], [end, 0]] for name, end in sampled.items()} | {"converged": False}
    page.route(f"**/jobs/{matrix['id']}", lambda route: route.fulfill(json=matrix))
    open_job(page, matrix["id"])
    names = [f"model.json ({id[:6]})" for id in ids]
    distance = "≈ 0.1991 – 0.2009certainly 0.1 – 0.9within, by sampling"
    assert texts(card(page, "Pairs").locator("td")) == [*names, distance, "Open"]
    assert texts(page.locator(".matrix .ytick text")) == names


def test_a_matrix_shows_what_differs_in_names_and_which_intervals_are_open(tab, page, site):
    names = [
        f"robot_arm_of_cell_7_with_the_{tool}_gripper_after_calibration.json" for tool in ("soft", "hard", "long")
    ]
    files = [{"file": (name, as_file("", box(8 + at / 4))["buffer"])} for at, name in enumerate(names)]
    ids = [site.http.post("/v1/circuits", files=file).json()["id"] for file in files]
    matrix = job(site.http, "l1/matrix", circuits=ids, threshold=0.3)
    for name, end in {"lower": 0.46, "l1": 1.23, "upper": 2}.items():
        matrix["result"][name][0][1] = matrix["result"][name][1][0] = end
    matrix["result"]["warnings"] = ["In circuits[2]: its mass is 2."]
    page.route(f"**/jobs/{matrix['id']}", lambda route: route.fulfill(json=matrix))
    assert_fits_phone(page)
    open_job(page, matrix["id"])
    assert texts(card(page, "Pairs").locator(".number")) == ["1.000", "0.5000", "0.46 – 2"]
    heat, *_, hatching = traces(page.locator(".matrix"))
    assert (heat["z"][0][1], hatching["x"]) == (0.46, [1, 0])
    ticks = texts(page.locator(".matrix .ytick text"))
    assert all(tool in tick and len(tick) < 20 for tool, tick in zip(("soft", "hard", "long"), ticks, strict=True))
    assert texts(page.locator(".note.warning")) == [f"Warning: In {names[2]}: its mass is 2."]

    site.http.delete(f"/v1/circuits/{ids[0]}").raise_for_status()
    press(page, f"Open {names[0]} against {names[1]}")
    assert page.locator("td [role=alert]").text_content().startswith(f"'{names[0]}' has been deleted.")
    tab.forgive(404)


def test_added_circuits_take_label_hashes(page, site):
    folder = shared_path("models/pm26/random_hashseed")
    model, hashes = next(folder.glob("*_p.json*")), json.loads((folder / "label_hashes.map").read_text())
    go(page, "Circuits")
    page.get_by_role("heading", name="Circuits").wait_for()
    set_options(page, label_hashes=json.dumps(hashes))
    page.locator("input[type=file][hidden]").set_input_files(model)
    page.get_by_text("was added.").wait_for()
    assert site.http.get(f"/v1/circuits/{pcdist.load(model, label_hashes=hashes).id}").is_success


def test_every_kind_of_job_has_a_readable_result_that_names_its_inputs(page, site):
    def stored(shelf, name, content):
        return site.http.post(f"/v1/{shelf}", files={"file": (name, content)}).json()["upload_id"]

    def coins(chance):
        builder = pcdist.CircuitBuilder([pcdist.Variable(name, "integer") for name in ("x1", "x2")])
        leaves = [builder.discrete(name, {0: 1 - chance, 1: chance}) for name in ("x1", "x2")]
        return as_file("", builder.build(builder.product(leaves)))["buffer"]

    p, q = stored("circuits", "fair.json", coins(0.5)), stored("circuits", "bent.json", coins(0.25))
    rows = stored("datasets", "throws.csv", b"x1,x2\n0,0\n0,1\n1,0\n1,1\n")
    score = stored("regression-circuits", "score.glc", REGRESSION)
    pair, both = {"p": p, "q": q}, ["fair.json", "bent.json"]
    cases = {
        "divergences": (pair, [*both, f"KL(p‖q){np.log(4 / 3):.4}exact"]),
        "l1/higher-density-event": (pair, [*both, "Probability under p75%", "x1 = 1"]),
        "support-unions": (pair, [*both, "Variables2"]),
        "products": (pair, [*both, "Constant0.25", "Open the circuit"]),
        "shallow": ({"circuit": q}, ["bent.json", "Open the circuit"]),
        "learn": ({"dataset": rows, "learner": "chow_liu"}, ["throws.csv", "chow_liu", "On the rows−1.386"]),
        "refit": ({"circuit": q, "dataset": rows}, ["bent.json", "throws.csv", "before−1.674", "Rows4"]),
        "expected-predictions": (
            {"circuit": p, "regression_circuit": score, "rows": [{"x1": 1}]},
            ["fair.json", "score.glc", "Output 118"],
        ),
    }
    for route, (request, parts) in cases.items():
        open_job(page, job(site.http, route, **request)["id"])
        words = text_with(page.locator("main"), parts[-1])
        assert all(part in words for part in parts), words
        assert not re.search("[{}]|undefined|NaN|null", words), words

    kinds = site.http.get("/openapi.json").json()["components"]["schemas"]["KindName"]["enum"]
    named = "async (kinds) => { const { kindOf } = await import('./assets/page/kinds.js'); "
    assert page.evaluate(named + "return kinds.filter((kind) => !kindOf({ kind }).result) }", kinds) == []


def test_a_circuit_can_be_downloaded_and_deleted(page, site):
    circuit, name = shifted_boxes()[0], f"old {FILE_NAME}"
    site.http.post("/v1/circuits", params={"name": name}, content=as_file(name, circuit)["buffer"])
    go(page, "Circuits")
    page.get_by_role("link", name=name).click()
    assert texts(card(page, "Variables").locator("td")) == [circuit.variables[0].name, "continuous", ""]
    assert texts(page.locator("option")).count("json") == 0
    page.get_by_label("Format").select_option("dot")
    page.get_by_text("It cannot be read again.").wait_for()
    page.get_by_label("Format").select_option("pcdist")
    with page.expect_download() as download:
        press(page, "Download")
    assert pcdist.load(download.value.path()).id == circuit.id

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    page.wait_for_url("**/#/circuits")
    assert site.http.get(f"/v1/circuits/{circuit.id}").status_code == 404


def test_older_circuits_are_on_the_next_page(page, site):
    ids = [upload(site.http, shifted_boxes()[0]) for _ in range(26)]
    go(page, "Circuits")
    assert texts(page.locator("td a")) == [id[:8] for id in ids[:0:-1]]
    press(page, "Older")
    page.get_by_text("26–").wait_for()
    page.get_by_role("link", name=ids[0][:8]).click()
    card(page, "Variables").wait_for()
    page.go_back()
    page.get_by_text("26–").wait_for()
    assert texts(page.locator("td a"))[0] == ids[0][:8]


def test_a_job_that_blocks_deleting_is_linked_and_can_be_cancelled_in_the_list(tab, page, site):
    id = start(site.http, request := endless_request(site.http))
    page.goto(f"{site.url}/#/circuits/{request['p']}")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    assert page.get_by_role("alert").get_by_role("link").get_attribute("href") == f"#/jobs/{id}"
    tab.forgive(409)

    go(page, "Jobs")
    row = page.get_by_role("row").filter(has=page.locator(f"[href$='{id}']"))
    row.get_by_role("progressbar").wait_for()
    text_with(row, "L1 ")
    press(row, "Cancel")
    text_with(row, "cancelled")
    assert site.http.get(f"/v1/jobs/{id}").json()["status"] == "cancelled"
    row.get_by_role("link").click()
    assert "The work stopped before" in card(page, "Distance").text_content()


def test_a_job_that_is_gone_says_so(tab, page, site):
    page.goto(f"{site.url}/#/jobs/abc")
    assert page.get_by_role("alert").text_content() == "There is no job 'abc'. Finished jobs are kept for 7 days."
    page.goto(f"{site.url}/#/circuits/abc")
    assert text_with(page.get_by_role("alert"), "circuit") == "There is no circuit 'abc'."
    tab.forgive(404)


def test_the_api_documentation_needs_no_network(tab, site):
    assert "/v1/compare" in text_with(tab.open(f"{site.url}/docs").locator(".opblock-summary-path"), "compare")
