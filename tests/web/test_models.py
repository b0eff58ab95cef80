import pytest

import pcdist
from tests.service.calls import WAIT, shifted_boxes
from tests.service.job_calls import finished, robot_log
from tests.web.tab import (
    KEY,
    as_file,
    assert_fits_phone,
    card,
    confirm,
    figures,
    go,
    open_job,
    press,
    text_with,
    texts,
)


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
    text_with(page.get_by_role("row"), "Passed")
    page.get_by_role("link", name="arm.v2").click()
    text_with(card(page, "Version"), "arm.v2@3")
    nights = page.locator(".night").all()
    assert [night.locator(".key-promoted").count() for night in nights] == [1, 0, 1]
    assert [night.locator(".blamed").count() > 0 for night in nights] == [False, True, False]
    assert texts(page.locator(".row-name"))[:3] == ["promoted", "in the baseline", "x"]

    check, top = pushes[1]["result"]["check"], float(texts(page.locator(".levels > span"))[0])
    chart, span, limit = (nights[1].locator(name).bounding_box() for name in (".chart", ".range", ".limit"))
    heights = [chart["y"] + chart["height"] - y for y in (span["y"] + span["height"], span["y"], limit["y"])]
    expected = [check["found"]["lower"], check["found"]["upper"], 0.5]
    assert [top * height / chart["height"] for height in heights] == pytest.approx(expected, abs=0.03)

    nights[1].click()
    assert texts(card(page, "What changed").locator("strong"))[0] == check["causes"][0]["text"]
    page.reload()
    assert "<b>2.csv" in text_with(card(page, "Version"), "did not promote it")
    assert_fits_phone(page)

    confirm(page, page, "Deploy anyway")
    page.locator(".night .key-by-hand").wait_for()
    assert site.http.get("/v1/models/arm.v2").json()["aliases"] == {"deployed": 2}

    open_job(page, pushes[1]["id"])
    assert texts(card(page, "Answer").locator("h2")) == ["Changed"]
    assert "<b>2.csv" in card(page, "Inputs").text_content()


def push_box(site, model, start, **options):
    builder = pcdist.CircuitBuilder([pcdist.Variable("x", "continuous")])
    box = as_file(f"at{start}.json", builder.build(builder.uniform("x", start, start + 1)))
    return push(site, model, (box["name"], box["buffer"]), **options)


def test_a_model_stays_current_and_tells_a_refusal_by_its_button(tab, page, site):
    first, _ = (push_box(site, "moving", start) for start in (0, 0.9))
    page.goto(f"{site.url}/#/models/moving@2")
    version = card(page, "Version")
    assert "threshold of 0.5" in text_with(page.locator("h1 + div"), "2 versions")

    # The push comes while the user reads the question.
    page.once("dialog", lambda dialog: (push_box(site, "moving", 0.01), dialog.accept()))
    press(version, "Deploy anyway")
    assert "is at version 3" in version.get_by_role("alert").text_content()
    assert texts(page.locator("h1 + div .badge")) == ["deployed: 3"]
    tab.forgive(409)
    confirm(page, version, "Deploy anyway")
    assert "Its push did not promote it" in text_with(version, "It is deployed now, by hand")
    confirm(page, page, "Roll back deployed")
    text_with(version, "when version 3 took its place")
    assert version.locator(".badge.accent").count() == 0

    open_job(page, first["id"])
    text_with(version, "It was deployed until")
    assert version.locator(".badge.accent").count() == 0
    assert texts(page.locator("h1")) == ["New version of moving"]

    go(page, "Models")
    row = page.get_by_role("row").filter(has_text="moving")
    text_with(row, "3 versions")
    push_box(site, "moving", 0.02)
    text_with(row, "4 versions")
    row.get_by_role("link").click()
    text_with(version, "moving@4")
    push_box(site, "moving", 0.03)
    text_with(version, "moving@5")


@pytest.mark.slow
def test_a_model_is_made_and_deleted_without_a_terminal(tab, page, site):
    go(page, "Models")
    page.get_by_label("Model's name").fill("by-hand")
    runs = [as_file(f"run{number}.csv", robot_log(number)) for number in (10, 9)]
    page.locator(".zone input").set_input_files([*runs, as_file("run11.png", b"\x89PNG\r\n\x1a\n\0\0")])
    page.get_by_label("Deploy it").check()
    press(page, "Add")
    page.get_by_role("alert").wait_for()
    go(page, "Jobs")
    page.go_back()
    assert page.get_by_role("alert").text_content().startswith("run11.png was not added to by-hand.")
    assert [each["name"] for each in site.http.get("/v1/models/by-hand/versions").json()["items"]] == [
        "run10.csv",
        "run9.csv",
    ]
    tab.forgive(422)

    page.goto(f"{site.url}/#/models/by-hand@deployed")
    version = card(page, "Version")
    confirm(page, version, "Delete")
    assert "deployed" in version.get_by_role("alert").text_content()
    page.goto(f"{site.url}/#/models/by-hand@1")
    confirm(page, page, "Remove deployed")
    page.get_by_text("No version is deployed.").wait_for()
    confirm(page, version, "Delete")
    text_with(page.locator("h1 + div"), "1 version")
    confirm(page, page, "Delete this model")
    page.wait_for_url("**/#/models")
    assert site.http.get("/v1/models/by-hand").status_code == 404
    tab.forgive(409)
    tab.forgive(404)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("times", "labels"),
    [
        (
            ["2025-12-31T22:30", "2025-12-31T23:30", "2026-01-02T12:00"],
            ["Dec 31 2025", "Jan 1 2026", "Jan 2 2026"],
        ),
        (
            ["2027-03-01T21:10", "2027-03-01T22:50", "2027-03-01T23:10"],
            ["Mar 1 10:10 PM", "Mar 1 11:50 PM", "Mar 2 12:10 AM"],
        ),
    ],
)
def test_dates_are_local_across_midnight_and_the_new_year(browser, site, pushes, times, labels):
    timeline = site.http.get("/v1/models/arm.v2/timeline").json()
    for night, time in zip(timeline["nights"][::-1], times, strict=True):
        night["date"] = f"{time}:00Z"
    with browser.new_context(timezone_id="Europe/Berlin", locale="en-US") as context:
        page = context.new_page()
        page.clock.set_fixed_time("2027-03-05T12:00:00Z")
        page.route("**/timeline?*", lambda route: route.fulfill(json=timeline))
        page.goto(f"{site.url}/#key={KEY}")
        page.goto(f"{site.url}/#/models/arm.v2")
        page.locator(".dates strong").first.wait_for()
        assert [" ".join(text.split()[1:]) for text in page.locator(".dates > span").all_inner_texts()] == labels


@pytest.mark.slow
def test_a_check_says_its_scope_and_the_noise_of_a_learned_model(page, site):
    push(site, "mixed", ("old.json", as_file("", pcdist.fit(robot_log(1)))["buffer"]))
    check = push(site, "mixed", ("new.csv", robot_log(2)), variables="x", learner="jpt")["result"]["check"]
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
    page.route("**/timeline?*", lambda route: route.fulfill(json={"nights": nights, "moves": [], "refusals": []}))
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
