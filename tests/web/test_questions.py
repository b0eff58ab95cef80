import numpy as np
import polars as pl
import pytest

import pcdist
from pcdist.formats.files import read_circuit
from tests.service.calls import WAIT
from tests.service.job_calls import finished
from tests.web.tab import as_file, assert_fits_phone, card, compare, figures, go, text_with, texts

pytestmark = pytest.mark.slow


def grasps(seed, bowls=0.8, rows=2000):
    """Half are of cups, of which 80% succeed."""
    random = np.random.default_rng(seed)
    thing = random.choice(["cup", "bowl"], rows)
    success = random.random(rows) < np.where(thing == "bowl", bowls, 0.8)
    log = pl.DataFrame({"x": random.random(rows), "object": thing, "success": success})
    return as_file(f"grasps{seed}.csv", log.write_csv().encode())


def box(end):
    builder = pcdist.CircuitBuilder([pcdist.Variable("x", "continuous")])
    return as_file("box.json", builder.build(builder.uniform("x", 0, end)))


def uniform_rows(seed):
    return np.random.default_rng(seed).random(1000)


def as_log(values):
    return as_file("rows.csv", pl.DataFrame({"x": values}).write_csv().encode())


def test_an_outcome_is_told_as_worse_in_points_with_its_cause(page):
    compare(page, grasps(1), grasps(2, bowls=0.2), outcome="success")
    assert texts(card(page, "Answer").locator("h2")) == ["success is worse"]
    assert float(figures(page)["Change"].removesuffix(" points").replace("−", "-")) == pytest.approx(-30, abs=5)
    assert "bowl" in texts(card(page, "What changed").locator("strong"))[0]
    assert_fits_phone(page)
    go(page, "Jobs")
    text_with(page.get_by_role("row").nth(1), "success is worse")


def test_each_label_is_judged_on_its_own(page):
    compare(page, grasps(1), grasps(2, bowls=0.2), each_on_its_own="object", threshold="0.4")
    cells = texts(card(page, "Each object").locator("td"))
    assert (cells[::3], cells[2::3]) == (["bowl", "cup"], ["Failed", "Passed"])
    assert_fits_phone(page)


def test_a_circuit_against_rows_names_those_that_it_rules_out(page):
    values = uniform_rows(3)
    compare(page, box(0.6), as_log(values))
    assert texts(card(page, "Answer").locator("h2")) == ["The circuit does not describe the rows"]
    words, outside = card(page, "Impossible rows").text_content(), np.flatnonzero(values > 0.6)
    assert f"{len(outside)} rows" in words
    assert f"begin with {outside[0]}, {outside[1]}," in words
    card(page, "Marginals").wait_for()


def test_a_version_fails_for_its_circuit_though_its_log_passes(page, site):
    for seed, end in ((4, 1), (5, 0.5)):
        files = {"dataset": as_log(uniform_rows(seed))["buffer"], "circuit": box(end)["buffer"]}
        options = {"promote": "deployed", "threshold": 0.5}
        finished(site.http.post("/v1/models/fitted/versions", files=files, data=options, headers=WAIT))
    page.goto(f"{site.url}/#/models/fitted")
    assert texts(card(page, "Version").locator(".badge")) == ["Failed"]
    assert "What to do: Learn the circuit again" in card(page, "Does its circuit describe its log?").text_content()
    assert texts(card(page, "Answer").locator("h2")) == ["No change found"]
    assert "Nothing" not in card(page, "Answer").text_content()
    assert card(page, "What changed").count() == 0


def test_a_renamed_circuit_is_compared_and_explained(page):
    renamed = as_file("renamed.json", pcdist.rename(read_circuit(box(2)["buffer"]), {"x": "y"}))
    compare(page, box(1), renamed, rename="y=x")
    assert texts(page.locator(".headline dd"))[0] == "1.000"
    page.locator(".js-plotly-plot").first.wait_for()
