import re

import numpy as np
import pytest

from tests.service.job_calls import job, robot_log, upload_table
from tests.web.tab import (
    as_file,
    assert_fits_phone,
    card,
    compare,
    field,
    figures,
    go,
    open_job,
    press,
    side,
    text_with,
    texts,
    traces,
)


def last_job(page, site):
    page.wait_for_url("**/jobs/*")
    return site.http.get(f"/v1/jobs/{page.url.rpartition('/')[2]}").json()


def drop_folder(page, target, path):
    """No script can make the drag of a folder, so the browser does."""
    box, browser = page.locator(target).bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, **drag})


def test_the_example_logs_give_one_answer_with_the_planted_fault(page):
    press(page, "Try an example: Two robot logs")
    assert texts(card(page, "Answer").locator("h2")) == ["Changed"]
    assert 1.8 <= float(figures(page)["L1 distance, at least"]) < 2
    cause = card(page, "What changed").locator("figure").first
    assert texts(cause.locator("strong"))[0].startswith("x is 0.02")
    p, q = (np.average(trace["x"], weights=trace["y"]) for trace in traces(cause)[:2])
    assert q - p == pytest.approx(0.02, abs=0.002)
    assert texts(card(page, "Left out").locator("td")) == ["stamp", "a clock"]
    card(page, "Marginals").wait_for()
    assert card(page, "Variables").count() == 0
    assert_fits_phone(page)
    go(page, "Jobs")
    assert re.fullmatch(r"Changed, L1 at least 1\.\d+", text_with(page.locator("td:nth-child(3)"), "Changed"))


@pytest.mark.slow
def test_an_error_opens_the_field_of_its_file_and_a_job_keeps_its_own_names(tab, page, site):
    text = robot_log(1, grasps=("links", "rückwärts")).decode()
    upload_table(site.http, text.encode(), name="first.csv")
    padded = f"{text}\n,1,links".encode("cp1252")
    compare(page, as_file("linux.csv", text.encode()), as_file("windows.csv", padded))
    message = page.get_by_role("alert").text_content()
    assert message.startswith("In windows.csv: ")
    assert "“Encoding” of windows.csv" in message
    assert "`" not in message
    assert not field(side(page, "p"), "encoding").is_visible()
    tab.forgive(422)

    field(side(page, "q"), "encoding").select_option("cp1252")
    field(side(page, "q"), "drop incomplete rows").select_option("yes")
    press(page, "Compare")
    assert texts(card(page, "Answer").locator("h2")) == ["No change found"]
    assert texts(page.locator("h1")) == ["p linux.csv against q windows.csv"]
    card(page, "Marginals").wait_for()
    assert sum("windows.csv" in warning for warning in texts(page.locator(".note.warning"))) == 1


@pytest.mark.slow
def test_a_side_may_be_a_folder_or_several_files(page, site, tmp_path):
    for number, name in enumerate(
        ["ep10.csv", "ep2.csv", "ep1.csv", "meta/tasks.csv", ".hidden.csv", "notes.txt"]
    ):
        (path := tmp_path / "monday" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(robot_log(number, rows=20))
    side(page, "p").locator("[webkitdirectory]").set_input_files(tmp_path / "monday")
    text_with(side(page, "p"), "3 files")
    drop_folder(page, ".zone.q", tmp_path / "monday")
    text_with(side(page, "q"), "monday3 files")
    runs = [as_file(f"run{number}.csv", robot_log(10 + number, rows=20)) for number in (10, 9, 11, 12)]
    page.locator(".zone.q input").set_input_files(runs[:2])
    text_with(side(page, "q"), "2 files")
    side(page, "q").locator("[hidden][type=file]").last.set_input_files(runs[2:])
    text_with(side(page, "q"), "4 files")
    press(page, "Compare")
    card(page, "Answer").wait_for()
    assert texts(page.locator("h1")) == ["p monday against q run9.csv and 3 more"]
    files = last_job(page, site)["files"]
    assert [site.http.get(f"/v1/datasets/{files[name]['id']}").json()["rows"] for name in "pq"] == [60, 80]


@pytest.mark.slow
def test_learned_models_have_their_noise_beside_their_distance(page, site):
    page.get_by_text("Options", exact=True).click()
    field(page, "learner").select_option("nyga")
    compare(page, as_file("a.csv", robot_log(21)), as_file("b.csv", robot_log(22, shift=0.5)))
    text_with(card(page, "Distance"), "Method")
    stored = last_job(page, site)
    noise = stored["result"]["noise"]["median"]
    assert float(figures(page)["Retraining noise"]) == pytest.approx(noise, rel=0.005)
    go(page, "Jobs")
    assert re.fullmatch(r"L1 \S+, noise \S+", text_with(page.locator("td:nth-child(3)"), "noise"))

    # As the first release stored it.
    del stored["result"]["noise"], stored["result"]["causes"], stored["result"]["left_out"]
    page.route(f"**/jobs/{stored['id']}", lambda route: route.fulfill(json=stored | {"files": {}}))
    open_job(page, stored["id"])
    text_with(card(page, "Distance"), "the noise of retraining was not measured")
    assert texts(page.locator("h1")) == ["p a.csv against q b.csv"]


@pytest.mark.slow
def test_a_drift_job_is_drawn_like_a_comparison(page, site):
    def drift(rows):
        logs = {"p": robot_log(1, rows=rows), "q": robot_log(2, rows=rows, shift=0.5)}
        ids = {name: upload_table(site.http, log) for name, log in logs.items()}
        open_job(page, job(site.http, "drift", **ids, resplits=9, seed=0)["id"])
        return texts(card(page, "Answer").locator("h2"))

    assert drift(200) == ["Changed"]
    assert list(figures(page)) == ["L1 distance, at least", "Best estimate", "Noise", "p-value"]
    assert texts(card(page, "What changed").locator("strong"))[0].startswith("x ")
    assert len(traces(card(page, "Noise"))[0]["x"]) == 9
    assert drift(2) == ["Too little data to tell"]
