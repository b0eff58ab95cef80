import shutil

import pytest

from benchmarks.bags import robot, write_ros2
from pcdist import examples
from tests.service.job_calls import robot_log
from tests.web.tab import (
    as_file,
    assert_fits_phone,
    card,
    confirm,
    figures,
    go,
    press,
    set_options,
    text_with,
    texts,
    traces,
)


def zone(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_the_example_night_is_unusual_where_its_cable_snags(page):
    press(page, "Try an example: A dozen nights")
    assert texts(card(page, "Answer").locator("h2")) == ["Unusual"]
    assert texts(page.locator("h1")) == ["bad_night.csv against healthy runs"]
    assert figures(page)["Place, strangest first"] == "1 of 12"
    cause = card(page, "What is unusual").locator("figure").first
    assert "elbow" in texts(cause.locator("strong"))[0]
    assert "shaded in the plot" in cause.text_content()
    assert len(traces(cause)) == len(examples.HEALTHY_NIGHTS) + 1
    assert_fits_phone(page)


@pytest.mark.slow
def test_a_folder_is_a_list_of_runs_among_which_a_run_does_not_vouch_for_itself(page, tmp_path):
    folder = shutil.copytree(examples.path(examples.HEALTHY_NIGHTS[0]).parent, tmp_path / "nights")
    bad = shutil.copy(examples.path("bad_night.csv"), folder)
    go(page, "Check")
    zone(page, "Healthy runs").locator("[webkitdirectory]").set_input_files(folder)
    text_with(zone(page, "Healthy runs"), "12 runs: 2026-03-01.csv to bad_night.csv")
    zone(page, "The run to check").locator(".zone input").set_input_files(bad)
    press(page, "Check")
    assert figures(page)["Place, strangest first"] == "1 of 12"

    go(page, "Check")
    two = [examples.path(name) for name in examples.HEALTHY_NIGHTS[:2]]
    zone(page, "Healthy runs").locator(".zone input").set_input_files(two)
    press(page, "Check")
    assert "Add healthy runs until there are at least 4" in text_with(card(page, "Answer"), "Too few healthy runs")


@pytest.mark.slow
def test_a_bag_and_a_subfolder_are_one_run_each(page, tmp_path):
    (tmp_path / "bags").mkdir()
    for number in range(5):
        write_ros2(tmp_path / ("bags" if number else "") / f"run={number}", robot(5, seed=number))
    for number in range(8):
        (path := tmp_path / "logs" / f"day{number // 2}" / f"part{number}.csv").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(robot_log(number))

    for folder in ("bags", "logs"):
        go(page, "Check")
        zone(page, "Healthy runs").locator("[webkitdirectory]").set_input_files(tmp_path / folder)
        if folder == "bags":
            zone(page, "The run to check").locator("[webkitdirectory]").set_input_files(tmp_path / "run=0")
        else:
            zone(page, "The run to check").locator(".zone input").set_input_files(as_file("new.csv", robot_log(9)))
        press(page, "Check")
        assert figures(page)["Place, strangest first"].endswith(" of 5")


@pytest.mark.slow
def test_the_example_model_has_a_baseline_that_the_user_can_change(tab, page, site):
    def baseline_becomes(versions):
        text_with(card(page, "Baseline"), f"It holds {len(versions)} healthy")
        assert texts(card(page, "Baseline").get_by_role("link")) == [*map(str, versions)]
        assert site.http.get("/v1/models/example").json()["baseline"] == versions

    go(page, "Models")
    press(page, "Try an example: a dozen nights")
    version = card(page, "Version")
    assert "Mar 12, 2026 · checked against 11 healthy runs" in text_with(version, "example@12")
    assert texts(card(page, "Answer").locator("h2")) == ["Unusual"]
    assert page.locator(".night:last-child .dot.bad").count() == 1
    assert any("elbow" in name for name in texts(page.locator(".row-name")))
    baseline_becomes([*range(1, 12)])
    assert_fits_phone(page)

    press(version, "Accept as healthy")
    baseline_becomes([*range(1, 13)])
    press(page, "Take version 1 out of the baseline")
    baseline_becomes([*range(2, 13)])
    confirm(page, version, "Start the baseline anew")
    baseline_becomes([12])

    page.locator(".zone input").set_input_files(examples.path(examples.HEALTHY_NIGHTS[0]))
    page.get_by_label("These runs are healthy").check()
    set_options(page, date="2026-03-13", tags="commit=<b>4f2a")
    press(page, "Add")
    assert "Mar 13, 2026 · commit=<b>4f2a" in text_with(version, "example@13")
    baseline_becomes([12, 13])
    assert not page.get_by_label("These runs are healthy").is_checked()

    assert site.http.post("/v1/models/example/versions", files={"dataset": ("<b>cut.csv", b"")}).is_client_error
    assert "<b>cut.csv" in text_with(page.locator(".note.bad"), "The latest push was refused")
    assert page.locator(".night:last-child .key-refused").count() == 1
    go(page, "Models")
    text_with(page.get_by_role("row").filter(has_text="example"), "Push refused")
