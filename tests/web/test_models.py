import pytest

import pcdist
from tests.service.calls import WAIT, shifted_boxes
from tests.service.job_calls import finished, robot_log
from tests.web.tab import as_file, card, figures, fits_phone, go, open_job, press, text_with, texts


def push(site, model, file, **options):
    form = {"files": {"file": file}, "data": {"promote": "deployed", "threshold": 0.5, **options}}
    return finished(site.http.post(f"/v1/models/{model}/versions", **form, headers=WAIT))


@pytest.fixture(scope="module")
def pushes(site):
    """On the second of three nights, x is far off."""
    logs = [robot_log(seed, shift=shift) for seed, shift in enumerate((0, 0.7, 0))]
    return [push(site, "arm.v2", (f"<b>{night}.csv", log)) for night, log in enumerate(logs, start=1)]


def test_the_timeline_shows_checks_and_promotions_and_a_click_opens_the_causes(page, site, pushes):
    go(page, "Models")
    text_with(page.get_by_role("row"), "Within the threshold of 0.5")
    page.get_by_role("link", name="arm.v2").click()
    text_with(card(page, "Version"), "arm.v2@3")
    nights = page.locator(".night").all()
    assert [night.locator(".key-promoted").count() for night in nights] == [1, 0, 1]
    assert [night.locator(".blamed").count() > 0 for night in nights] == [False, True, False]
    assert texts(page.locator(".row-name"))[:2] == ["promoted", "x"]

    check, top = pushes[1]["result"]["check"], float(texts(page.locator(".levels > span"))[0])
    chart, span, limit = (nights[1].locator(name).bounding_box() for name in (".chart", ".range", ".limit"))
    heights = [chart["y"] + chart["height"] - y for y in (span["y"] + span["height"], span["y"], limit["y"])]
    expected = [check["found"]["lower"], check["found"]["upper"], 0.5]
    assert [top * height / chart["height"] for height in heights] == pytest.approx(expected, abs=0.03)

    nights[1].click()
    assert texts(card(page, "What changed").locator("strong"))[0] == check["causes"][0]["text"]
    page.reload()
    assert "<b>2.csv" in text_with(card(page, "Version"), "Not promoted to deployed")
    assert fits_phone(page)

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Deploy anyway")
    page.locator(".night .key-by-hand").wait_for()
    assert site.http.get("/v1/models/arm.v2").json()["aliases"] == {"deployed": 2}

    open_job(page, pushes[1]["id"])
    assert texts(card(page, "Answer").locator("h2")) == ["Changed"]
    assert "<b>2.csv" in card(page, "Inputs").text_content()


@pytest.mark.slow
def test_a_check_says_its_scope_and_the_noise_of_a_learned_model(page, site):
    push(site, "mixed", ("old.json", as_file("", pcdist.fit(robot_log(1)))["buffer"]))
    check = push(site, "mixed", ("new.csv", robot_log(2)), variables="x")["result"]["check"]
    page.goto(f"{site.url}/#/models/mixed")
    assert "Only in x." in card(page, "Version").text_content()
    noise = figures(page)["Retraining noise"]
    assert float(noise) == pytest.approx(check["noise"]["median"], rel=0.005)
    assert f"noise {noise}" in page.locator(".night:has(.chance)").get_attribute("aria-label")


@pytest.mark.slow
def test_a_version_is_taken_wherever_an_id_is(page, site):
    for number, box in enumerate(shifted_boxes(0.4), start=1):
        push(site, "box", (f"box{number}.json", as_file("", box)["buffer"]))
    page.get_by_label("Stored p").fill("box@deployed")
    page.locator("#references-p [value='box@deployed']").wait_for(state="attached")
    page.get_by_label("Stored q").fill("box@latest")
    press(page, "Compare")
    assert figures(page)["L1 distance"] == "0.8000"

    go(page, "Circuits")
    for reference in ("box@2", "box@deployed"):
        page.get_by_label("A version or an id").fill(reference)
        press(page, "Pick")
        page.get_by_label(f"Pick {reference}").wait_for()
    press(page, "Compare")
    assert text_with(page.locator("h1"), "against") == "p box2.json against q box1.json"
    page.goto(f"{site.url}/#/circuits/box@deployed")
    card(page, "Variables").get_by_text("continuous").wait_for()
    assert texts(page.locator("h1")) == ["box1.json"]


@pytest.mark.slow
def test_one_bad_night_stands_out_of_ten_thousand(page, site, pushes):
    good, bad, _ = site.http.get("/v1/models/arm.v2/timeline").json()["nights"]
    nights = [(bad if version == 4321 else good) | {"version": version} for version in range(10_000, 0, -1)]
    page.route("**/timeline?*", lambda route: route.fulfill(json={"nights": nights, "moves": [], "total": 10_000}))
    page.route("**/versions/4321", lambda route: route.fulfill(json=pushes[1]["result"] | {"version": 4321}))
    page.route("**/versions/latest", lambda route: route.fulfill(json=pushes[2]["result"] | {"version": 10_000}))
    page.goto(f"{site.url}/#/models/arm.v2")
    page.get_by_label("Show").select_option("all 10,000 versions")
    page.locator(".night:has(.dot.bad):has(.dot.good)").click()
    text_with(card(page, "Version"), "arm.v2@4321")
    assert page.locator(".night").count() < 120
    page.get_by_label("Show").select_option("30 versions")
    assert page.locator(".night").count() == 30
    assert page.locator(".night[aria-current]").get_attribute("aria-label").startswith("Version 4321,")
