import subprocess
import sys

import pytest

import pcdist
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist_app.web.report import render_report
from tests.web.tab import awkward_pair, card, check_awkward_result, hover_lines, texts, traces

pytestmark = pytest.mark.xdist_group("web")


@pytest.fixture
def open_report(tab, tmp_path):
    def opened(distance, explanation, p_name="p", q_name="q", **options):
        path = tmp_path / "report.html"
        text = render_report(distance, explanation, p_name=p_name, q_name=q_name, options=ExactOptions(**options))
        path.write_text(text, encoding="ascii")
        return tab.open(path.as_uri())

    return opened


def test_the_report_stands_alone_and_names_stay_text(open_report):
    p, q = awkward_pair()
    p_name, q_name = "</title></script><script>alert(1)</script>", "<!-- $data größe 🤖"
    page = open_report(pcdist.l1(p, q), pcdist.explain(p, q), p_name, q_name)
    check_awkward_result(page)
    assert texts(page.locator("h1")) == [f"p {p_name} against q {q_name}"]
    assert page.title() == f"{p_name} and {q_name} · pcdist"


def test_a_wide_interval_point_masses_and_many_labels(open_report):
    labels = tuple(f"label {number}" for number in range(100))

    def circuit(point, favourite):
        builder = pcdist.CircuitBuilder(
            [pcdist.Variable("x", "continuous"), pcdist.Variable("k", "symbolic", labels)]
        )
        x = builder.sum([builder.uniform("x", 0, 1), builder.discrete("x", {point: 1})], [0.5, 0.5])
        k = builder.discrete("k", {label: 0.109 if label == favourite else 0.009 for label in labels})
        return builder.build(builder.product([x, k]))

    bounds = {"method": "test", "converged": False}
    estimate = Distance(
        l1=1.1, lower=1.0899, upper=1.1101, guarantee="statistical", confidence=0.99, samples=5000, **bounds
    )
    distance = Distance(
        l1=1.1,
        lower=0.69999,
        upper=1.5001,
        guarantee="bounded",
        estimate=estimate,
        warnings=["<b>Mind</b>"],
        **bounds,
    )
    page = open_report(distance, pcdist.explain(circuit(0.25, labels[98]), circuit(0.75, labels[99])))

    words = card(page, "Distance").text_content()
    assert texts(page.locator(".headline dd"))[0] == "0.699 – 1.51"
    assert "certainly between 0.699 and 1.51" in words
    assert "between 34.9 and 75.1 percentage points" in words
    assert "between 1.08 and 1.12 with 99% confidence, from 5,000 samples" in words
    assert "Warning: <b>Mind</b>" in words

    points, bars = page.locator("figure").all()
    assert texts(points.locator(".xtick text"))
    assert hover_lines(points, 0.27, 0.07) == ["x = 0.25", "p: 50%", "q: 0%"]
    assert "the 20 of 100 labels that differ most" in bars.text_content()
    assert sorted(traces(bars)[0]["y"][:2]) == pytest.approx([0.009, 0.109])
    assert {"= 0.25", "= 0.75"} <= set(texts(page.locator(".map .xtick text")))


def test_the_report_says_what_was_asked_and_copes_with_no_difference(open_report):
    p, q = awkward_pair()
    scope = {"variables": ["n"], "given": {"x": {"min": 0.5}}}
    page = open_report(
        pcdist.l1(p, q, threshold=0.1, **scope), pcdist.explain(p, q, **scope), threshold=0.1, **scope
    )
    assert texts(page.locator("h1 + p")) == ['Only in n, and given {"x":{"min":0.5}}.']
    assert "Within the threshold of 0.1" in texts(page.locator(".badge"))
    assert "No region" in card(page, "Regions").text_content()
    assert texts(page.locator("h2")) == ["Variables", "Regions", "Marginals"]


def test_the_report_needs_no_web_server():
    heavy = {"fastapi", "starlette", "numba"}
    check = f"import sys, pcdist_app.web.report; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
