import json
import re
import signal

import psutil
import pytest

from pcdist_app.cli import typed_text
from tests.service.calls import endless_request, job_when, mixture, shifted_boxes, start
from tests.service.processes import Command, eventually, send
from tests.web.tab import (
    FILE_NAME,
    KEY,
    VARIABLE,
    as_file,
    assert_fits_phone,
    awkward_pair,
    card,
    check_awkward_result,
    compare,
    go,
    open_job,
    press,
    set_options,
    text_with,
    texts,
    traces,
)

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


@pytest.mark.slow
def test_the_example_asks_for_the_key_and_fits_a_phone(tab, site):
    page = tab.open(f"{site.url}/")
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "Try an example: Two circuits")
    page.get_by_label("API key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    page.get_by_text("That key was not accepted.").wait_for()
    press(page, "Cancel")
    press(page, "Enter a key")
    page.get_by_label("API key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_text("The key is accepted.").wait_for()
    assert page.get_by_role("alert").count() == 0
    press(page, "Try an example: Two circuits")

    assert texts(page.locator(".headline dd")) == ["1.037", "0.5185"]
    marker, track = (page.locator(name).bounding_box() for name in (".interval", ".track"))
    assert 2 * (marker["x"] - track["x"]) / track["width"] == pytest.approx(1.037, abs=0.01)
    page.locator(".map .hm image").wait_for()
    assert page.locator("figure .js-plotly-plot").count() == 4
    assert_fits_phone(page)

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


@pytest.mark.slow
def test_options_also_hold_for_the_explanation_of_a_reopened_result(page):
    compare(page, *awkward_files(), variables=f"n, {VARIABLE}", threshold="0,3", given="n=0,5..1")
    card(page, "Distance").wait_for()
    page.reload()
    assert texts(page.locator(".headline dd")) == ["0.4000", "0.2000"]
    assert "Above the threshold of 0.3" in texts(page.locator(".badge"))
    assert texts(page.locator(".ranking td:first-child")) == [VARIABLE, "n"]
    assert [trace["y"] for trace in traces(page.locator("figure").last)] == [[1], [1]]
    scope = f"Only in n, {VARIABLE}, and given that n is from 0.5 to 1."
    assert texts(page.locator("h1 + p")) == [scope]
    go(page, "Jobs")
    assert text_with(page.locator("td:nth-child(3)"), "L1 0.400") == f"L1 0.400{scope}"


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_explanation_ends_with_its_comparison_and_a_second_one_outlasts_a_reload(page, site):
    request = endless_request(site.http)
    # No real explanation lasts as long as a test needs it to.
    id, explanation = start(site.http, request), start(site.http, endless_request(site.http))
    page.route("**/l1/explain", lambda route: route.fulfill(json=job_when(site.http, explanation, bool)), times=1)
    open_job(page, id)
    page.get_by_text("Finding where they differ").wait_for()
    page.get_by_role("button", name="Cancel").first.click()
    assert job_when(site.http, explanation, lambda job: job["finished_at"])["status"] == "cancelled"

    press(page, "Explain again")
    card(page, "Variables").wait_for()
    page.reload()
    card(page, "Variables").wait_for()


def test_errors_name_their_field_and_keep_the_files(tab, page):
    alert = page.get_by_role("alert")
    press(page, "Compare")
    assert "Choose two files" in alert.text_content()

    compare(page, *awkward_files(), given="n > 1")
    assert text_with(alert, "Given").startswith("Given: Write “n > 1” like x=0.2..0.4")
    for options, words in [
        ({"given": "", "time_limit": "1,000"}, "Time limit: “1,000” can be read in two ways"),
        ({"time_limit": "1 s"}, "Time limit: “1 s” is no number"),
        ({"time_limit": "", "threshold": "3"}, "Threshold: Input should be less than or equal to 2"),
        ({"threshold": "", "variables": "<i>y</i> `p`"}, "'<i>y</i> `p`'"),
    ]:
        set_options(page, **options)
        press(page, "Compare")
        text_with(alert, words)
    assert texts(page.locator(".zone-text")) == [FILE_NAME, "q.json"]

    page.get_by_text("Options", exact=True).click()
    assert page.locator("summary").last.inner_text() == "OptionsVariables: <i>y</i> `p`"
    tab.forgive(422)

    page.locator(".zone.q input").set_input_files(awkward_files()[1] | {"name": "other.json"})
    alert.wait_for(state="detached")
    press(page, "Swap p and q")
    assert texts(page.locator(".zone-text")) == ["other.json", FILE_NAME]
    press(page, "Try an example: Two circuits")
    assert texts(page.locator(".headline dd"))[0] == "1.037"


def test_what_is_typed_is_read_as_the_command_reads_it(page):
    read = "async (texts) => texts.map((await import('./assets/page/typed.js')).event)"
    cases = [["x=0.2..0.4"], ["x=..-1e-3", "on=TRUE"], ["g=top", "n=3", "g=left"], ["x=[0.2, 0.4]"], ['k="01"']]
    found = page.evaluate(f"async (texts) => JSON.stringify(await ({read})(texts))", [*map(", ".join, cases)])
    assert json.loads(found) == [typed_text.event(case) for case in cases]
    assert page.evaluate(read, ["x=0,2..0,4; y=0,001"]) == [{"x": {"min": 0.2, "max": 0.4}, "y": 0.001}]


@pytest.mark.slow
def test_files_that_come_during_an_upload_are_kept(tab, page):
    p, q = awkward_files()
    page.route("**/v1/compare", lambda route: None, times=1)
    with page.expect_request("**/v1/compare"):
        compare(page, p, q)
    page.locator(".zone.q input").set_input_files(p | {"name": "newer.json"})
    assert "Press Compare to send the new ones" in page.get_by_role("alert").text_content()
    assert texts(page.locator(".zone-text")) == [FILE_NAME, "newer.json"]


@pytest.mark.slow
def test_an_outage_is_told_until_it_is_over(tab, page):
    page.route("**/v1/**", lambda route: route.abort())
    compare(page, *awkward_files())
    assert "does not answer" in page.get_by_role("alert").text_content()
    go(page, "Circuits")
    page.get_by_role("heading", name="Circuits").wait_for()
    assert "does not answer" in page.get_by_role("alert").text_content()
    page.unroute("**/v1/**")
    page.get_by_role("alert").wait_for(state="detached")
    go(page, "Compare")
    page.get_by_text("The service answers again.").wait_for()
    assert page.get_by_role("alert").count() == 0
    tab.forgive("ERR_FAILED")


@pytest.mark.slow
def test_without_keys_or_workers_a_job_waits(tab, make_api):
    page = tab.open(f"{make_api().base_url}/")
    compare(page, *(as_file("box.json", box) for box in shifted_boxes()))
    page.get_by_text("Waiting for a worker…").wait_for()
    press(page, "Cancel")
    page.get_by_text("Cancelled before it had an answer.").wait_for()
    assert not page.get_by_role("dialog").is_visible()


@pytest.mark.slow
def test_a_worker_that_dies_under_a_job_is_told_and_so_is_the_end_of_it(tab, make_api, redis_server, tmp_path):
    http = make_api()
    id = start(http, endless_request(http))
    page = tab.open(f"{http.base_url}/#/jobs/{id}")
    page.get_by_text("Waiting for a worker…").first.wait_for()
    settings = {"slice_seconds": 1000, "lease_seconds": 1, "reconcile_seconds": 0.1, "max_lost_slices": 2}

    with Command(["worker"], tmp_path / "log", redis_url=redis_server.url, **settings) as worker:

        def takers():
            return [
                each for each in worker.records() if (each["event"], each.get("job_id")) == ("job taken up", id)
            ]

        send(signal.SIGKILL, [psutil.Process(eventually(takers)[0]["process"])])
        page.get_by_text("A worker stopped, so a part of the work is done again.").wait_for()
        send(signal.SIGKILL, [psutil.Process(eventually(lambda: takers()[1:])[0]["process"])])
        assert "lost its worker 2 times" in page.get_by_role("alert").text_content()
