import numpy as np
import pytest

import pcdist
from tests.service.calls import endless_request, shifted_boxes, start, upload
from tests.web.tab import FILE_NAME, as_file, card, hover_lines, press, text_with, texts, traces

pytestmark = pytest.mark.xdist_group("web")


def go(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()


def box(start):
    builder = pcdist.CircuitBuilder([pcdist.Variable("position", "continuous")])
    return builder.build(builder.uniform("position", start, start + 1))


def test_added_circuits_give_a_matrix_and_a_comparison(tab, page):
    names = ["<b>first</b>", "second", "third"]
    files = [as_file(name, box(at)) for name, at in zip(names, (0, 0.25, 0.75), strict=True)]
    go(page, "Circuits")
    page.locator("input[type=file][hidden]").set_input_files([as_file("notes.txt", b"no circuit"), *files])
    assert page.get_by_role("alert").text_content().startswith("notes.txt: ")
    tab.forgive(422)

    for name in names:
        page.get_by_label(f"Pick {name}").check()
    assert page.get_by_role("button", name="Compare").is_disabled()
    press(page, "Distance matrix")
    assert texts(card(page, "Pairs").locator("td:nth-child(3)")) == ["1.500", "1.000", "0.5000"]
    heat = page.locator(".matrix")
    assert texts(heat.locator(".ytick text")) == names
    assert hover_lines(heat, 0.9, 0.1) == [names[0], names[2], "L1 1.500"]
    np.testing.assert_allclose(traces(heat)[0]["z"], [[0, 0.5, 1.5], [0.5, 0, 1], [1.5, 1, 0]], atol=1e-12)
    press(page, "Open second against third")
    assert texts(page.locator(".headline dd"))[0] == "1.000"

    go(page, "Circuits")
    for name in ("third", names[0]):
        page.get_by_label(f"Pick {name}").check()
    press(page, "Compare")
    assert texts(page.locator(".headline dd"))[0] == "1.500"
    assert texts(page.locator("h1")) == [f"p third against q {names[0]}"]


def test_a_circuit_can_be_downloaded_and_deleted(page, site):
    circuit, name = shifted_boxes()[0], f"old {FILE_NAME}"
    site.http.post("/v1/circuits", params={"name": name}, content=as_file(name, circuit)["buffer"])
    go(page, "Circuits")
    page.get_by_role("link", name=name).click()
    assert texts(card(page, "Variables").locator("td")) == [circuit.variables[0].name, "continuous", ""]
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
    assert texts(page.locator("td a"))[0] == ids[0][:8]


def test_a_job_can_be_cancelled_in_the_list_and_opened(page, site):
    id = start(site.http, endless_request(site.http))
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
    assert "There is no job 'abc'" in page.get_by_role("alert").text_content()
    tab.forgive(404)


def test_the_api_documentation_needs_no_network(tab, site):
    assert "/v1/compare" in text_with(tab.open(f"{site.url}/docs").locator(".opblock-summary-path"), "compare")
