import re

import pytest

from pcdist import examples
from tests.service.calls import mixture, shifted_boxes
from tests.web.tab import (
    FILE_NAME,
    KEY,
    VARIABLE,
    as_file,
    awkward_pair,
    card,
    check_awkward_result,
    compare,
    press,
    text_with,
    texts,
    traces,
)

pytestmark = pytest.mark.xdist_group("web")

DROP = """(zone, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def awkward_files():
    p, q = awkward_pair()
    return as_file(FILE_NAME, p), as_file("q.json", q)


def shown_interval(page):
    words = text_with(card(page, "Distance"), "certainly between")
    return tuple(map(float, re.search(r"certainly between (\S+) and (\S+)\. ", words).groups()))


def test_the_example_asks_for_the_key_and_fits_a_phone(tab, site):
    page = tab.open(f"{site.url}/")
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "Try an example")
    page.get_by_label("API key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    page.get_by_text("That key was not accepted.").wait_for()
    page.get_by_label("API key", exact=True).fill(KEY)
    page.keyboard.press("Enter")

    assert texts(page.locator(".headline dd")) == ["1.037", "0.5185"]
    marker, track = (page.locator(name).bounding_box() for name in (".interval", ".track"))
    assert 2 * (marker["x"] - track["x"]) / track["width"] == pytest.approx(1.037, abs=0.01)
    page.locator(".map .hm image").wait_for()
    assert page.locator("figure .js-plotly-plot").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => document.querySelector('.map .js-plotly-plot').layout.paper_bgcolor < '#3'")
    tab.forgive(401)


def test_dropped_files_are_compared_and_their_names_stay_text(page):
    page.locator(".zone.q").evaluate(DROP, [[file["name"], file["buffer"].decode()] for file in awkward_files()])
    press(page, "Compare")
    check_awkward_result(page)
    assert texts(page.locator("h1")) == [f"p {FILE_NAME} against q q.json"]

    page.get_by_label("Across").select_option("n")
    text_with(page.locator(".map .xtitle"), re.compile("^n$"))
    cells = sorted(cell for row in traces(page.locator(".map"))[0]["z"] for cell in row)
    assert cells == pytest.approx([-0.1, -0.1, 0, 0, 0, 0, 0.1, 0.1])
    page.get_by_label("Across").select_option(VARIABLE)
    text_with(page.locator(".map .ytitle"), re.compile("^n$"))


def test_options_also_hold_for_the_explanation_of_a_reopened_result(page):
    compare(page, *awkward_files(), variables=f"n, {VARIABLE}", threshold="0.3", given='{"n": 1}')
    card(page, "Distance").wait_for()
    page.reload()
    assert texts(page.locator(".headline dd")) == ["0.4000", "0.2000"]
    assert "Above the threshold of 0.3" in texts(page.locator(".badge"))
    assert texts(page.locator(".ranking td:first-child")) == [VARIABLE, "n"]
    assert [trace["y"] for trace in traces(page.locator("figure").last)] == [[1], [1]]


def test_the_interval_closes_past_an_outage_and_cancelling_keeps_it(tab, page, site):
    page.route("**/events", lambda route: route.fulfill(status=503), times=1)
    compare(page, *(as_file(f"{seed}.json", mixture(seed, 50)) for seed in (1, 2)))
    first = shown_interval(page)
    while (later := shown_interval(page)) == first:
        page.wait_for_timeout(50)
    assert first[0] <= later[0] < later[1] <= first[1]

    page.get_by_role("button", name="Cancel").first.click()
    estimate = text_with(page.locator(".note"), "Monte Carlo estimate")
    job = site.http.get(f"/v1/jobs/{page.url.rpartition('/')[2]}").json()
    lower, upper = shown_interval(page)
    assert job["status"] == "cancelled"
    assert 0 <= job["result"]["lower"] - lower < 0.01
    assert 0 <= upper - job["result"]["upper"] <= 0.01
    assert "95% confidence" in estimate
    assert "Cancelled" in texts(page.locator(".note"))[0]
    tab.forgive(503)


def test_two_tables_can_be_tested_for_drift(page):
    compare(page, *(examples.path(f"robot_{when}.csv") for when in ("before", "after")), variables="grasp")
    press(page, "Test for drift")
    answer = card(page, "Yes, this is more than retraining noise")
    assert texts(answer.locator("dd"))[2] == "0.01"
    assert texts(page.locator("h1")) == ["p robot_before.csv against q robot_after.csv"]
    assert len(traces(card(page, "Retraining noise"))[0]["x"]) == 99


def test_errors_name_their_cause_and_keep_the_files(tab, page, site):
    alert = page.get_by_role("alert")
    press(page, "Compare")
    assert "Choose two files" in alert.text_content()

    p, q = awkward_files()
    compare(page, p, q, given="n = 1")
    assert text_with(alert, "Given").startswith("Given: This is not JSON")
    compare(page, p, q, given="", threshold="3")
    assert "2" in text_with(alert, "Threshold")

    compare(page, p, q, threshold="", variables="<i>y</i>")
    files = {"p": p["buffer"], "q": q["buffer"]}
    detail = site.http.post("/v1/compare", files=files, data={"variables": "<i>y</i>"}).json()["detail"]
    assert text_with(alert, "<i>y</i>") == detail
    assert texts(page.locator(".zone-text")) == [FILE_NAME, "q.json"]
    tab.forgive(422)


def test_without_keys_or_workers_a_job_waits(tab, make_api):
    page = tab.open(f"{make_api().base_url}/")
    compare(page, *(as_file("box.json", box) for box in shifted_boxes()))
    page.get_by_text("Waiting for a worker…").wait_for()
    press(page, "Cancel")
    page.get_by_text("Cancelled before it had an answer.").wait_for()
    assert not page.get_by_role("dialog").is_visible()
