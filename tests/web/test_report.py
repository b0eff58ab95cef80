import subprocess
import sys

import pytest

import pcdist
from pcdist.analysis.compare.comparison import Comparison
from pcdist.distance.result import Distance
from pcdist.logs.history.result import CheckResult
from pcdist_app.web.report import render_check_report
from tests.web.tab import (
    assert_fits_phone,
    awkward_pair,
    card,
    check_awkward_result,
    figures,
    hover_lines,
    texts,
    traces,
)

BROKEN_WORDS = """(scope) => {
  const [walker, broken] = [document.createTreeWalker(scope, NodeFilter.SHOW_TEXT), []];
  for (let node; (node = walker.nextNode()); ) {
    for (const { 0: word, index } of node.data.matchAll(/[a-z]+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (range.getClientRects().length > 1) broken.push(word);
    }
  }
  return broken;
}"""


def test_the_report_stands_alone_and_names_stay_text(open_report):
    p, q = awkward_pair()
    p_name, q_name = "</title></script><script>alert(1)</script>", "<!-- $data größe 🤖"
    page = open_report(pcdist.l1(p, q), pcdist.explain(p, q), p_name, q_name)
    check_awkward_result(page)
    assert texts(page.locator("h1")) == [f"p {p_name} against q {q_name}"]
    assert page.title() == f"{p_name} and {q_name} · pcdist"


@pytest.mark.slow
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
        l1=1.1, lower=1.0899, upper=1.1101, guarantee="statistical", confidence=1 - 1e-9, samples=5000, **bounds
    )
    distance = Distance(
        l1=1.1,
        lower=0.69999,
        upper=1.5001,
        guarantee="bounded",
        estimate=estimate,
        verdict="exceeds",
        verdict_from_estimate=True,
        warnings=["<b>Mind</b>"],
        **bounds,
    )
    page = open_report(distance, pcdist.explain(circuit(0.25, labels[98]), circuit(0.75, labels[99])), threshold=1)

    words = card(page, "Distance").text_content()
    assert figures(page) == {"L1 distance, by sampling": "1.08 – 1.12", "Certain bounds": "0.699 – 1.51"}
    assert "Above the threshold of 1, by sampling" in texts(page.locator(".badge"))
    assert "so the verdict rests on the estimate" in words
    assert "certainly between 0.699 and 1.51" in words
    assert "between 54.4 and 55.6 percentage points" in words
    assert "between 1.08 and 1.12 with 99.9999999% confidence, from 5,000 samples" in words
    assert "Warning: <b>Mind</b>" in words

    points, bars = page.locator("figure").all()
    assert texts(points.locator(".xtick text"))
    assert hover_lines(points, 0.27, 0.07) == ["x = 0.25", "p: 50%", "q: 0%"]
    assert "the 20 of 100 labels that differ most" in bars.text_content()
    assert sorted(texts(bars.locator("dd"))[:2]) == ["p0.9%q10.9%", "p10.9%q0.9%"]
    assert {"= 0.25", "= 0.75"} <= set(texts(page.locator(".map .xtick text")))


@pytest.mark.slow
def test_the_report_says_what_was_asked_and_copes_with_no_difference(open_report):
    p, q = awkward_pair()
    scope = {"variables": ["n"], "given": {"x": {"min": 0.5}}}
    page = open_report(
        pcdist.l1(p, q, threshold=0.1, **scope), pcdist.explain(p, q, **scope), threshold=0.1, **scope
    )
    assert texts(page.locator("h1 + p")) == ["Only in n, and given that x is at least 0.5."]
    assert "Within the threshold of 0.1" in texts(page.locator(".badge"))
    assert "No region" in card(page, "Regions").text_content()
    assert texts(page.locator("h2")) == ["Variables", "Regions", "Marginals"]


@pytest.mark.slow
def test_sources_show_their_causes_and_no_distance_of_their_circuits(open_report):
    labels = [f"gripper_with_{number}_soft_fingers holding transparent <b>containers</b>" for number in range(8)]
    edges, tools = {"title": "x", "edges": [0, 1, 2, 3]}, {"title": "tool", "labels": ["a", "b"]}
    plots = [
        {"axes": [edges, tools], "p": [0.5, 0.1, 0.1, 0.1, 0.1, 0.1], "q": [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]},
        {"axes": [{"title": "tool", "labels": labels}], "p": [0.125] * 8, "q": [0.3] + [0.1] * 7},
    ]
    comparison = Comparison(
        **{"l1": 0.8, "lower": 0.61299, "upper": 2, "guarantee": "statistical", "confidence": 0.95},
        **{"method": "rows", "converged": True, "p": "p", "q": "q", "change": "changed", "p_value": 0.001},
        found={"lower": 0.61299, "upper": 0.9001},
        causes=[{"variables": ["x"], "text": "<i>x</i> moved", "p_value": 0.01, "plot": plot} for plot in plots],
        left_out={"<b>stamp</b>": "a clock"},
    )
    page = open_report(comparison, pcdist.explain(*awkward_pair()))

    assert figures(page) == {"L1 distance, at least": "0.612", "Best estimate": "0.8", "p-value": "0.001"}
    assert "at most 0.901" in card(page, "Answer").text_content()
    assert texts(page.locator("h2")) == [
        *("Changed", "What changed", "Left out", "For illustration", "Marginals", "Map of p − q")
    ]
    assert "L1" not in card(page, "Marginals").text_content()
    assert texts(card(page, "Left out").locator("td")) == ["<b>stamp</b>", "a clock"]
    pair, tool = card(page, "What changed").locator("figure").all()
    assert texts(pair.locator("strong")) == ["<i>x</i> moved"]
    assert traces(pair)[0]["z"] == [[0.4, 0, 0], [0, 0, -0.4]]

    assert_fits_phone(page)
    assert texts(tool.locator("dt")) == labels
    assert tool.evaluate(BROKEN_WORDS) == []


def test_the_report_needs_no_web_server():
    heavy = {"fastapi", "starlette", "numba"}
    check = f"import sys, pcdist_app.web.report; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def of_rows(**fields):
    sizes = {"l1": 1.94, "lower": 0, "upper": 2, "found": {"lower": 0, "upper": 2}, "confidence": 0.95}
    kinds = {"guarantee": "statistical", "method": "rows", "converged": True, "p": "p", "q": "q"}
    return Comparison(**sizes | kinds | {"change": "changed", "p_value": 0.001, "resplit_by": "groups"} | fields)


@pytest.mark.slow
def test_few_episodes_give_no_bound_and_an_empty_column_no_curve(open_report):
    page = open_report(
        of_rows(verdict="undecided", empty={"x": "q"}), pcdist.explain(*awkward_pair()), threshold=0.3
    )
    assert figures(page) == {"L1 distance, estimated": "1.94", "p-value": "0.001"}
    words = card(page, "Answer").text_content()
    assert "too few episodes to bound it" in words
    assert "What to do: Record more episodes" in words
    empty = card(page, "Marginals").locator("figure").first
    assert empty.text_content() == "xThis column has no value in q, so there is no curve to compare."


@pytest.mark.slow
def test_the_worst_group_comes_first_even_if_the_labels_are_numbers(open_report):
    groups = {
        "10": of_rows(lower=1.5, verdict="exceeds"),
        "7": of_rows(only_in="q", verdict="undecided"),
        "2": of_rows(change="unchanged", verdict="within"),
    }
    whole = of_rows(lower=1.5, verdict="exceeds", by="robot", groups=groups)
    page = open_report(whole, pcdist.explain(*awkward_pair()))
    assert texts(card(page, "Each robot").locator("td")) == [
        *("10", "Changed, L1 at least 1.5", "Failed"),
        *("7", "Only in q", "Undecided"),
        *("2", "No change found", "Passed"),
    ]


def test_a_check_is_drawn_among_its_healthy_runs(tab, tmp_path):
    def trace(name, level):
        return {"name": name, "x": [0, 1, 2, 3], "y": [1, level, level, None]}

    healthy = [trace(f"<b>night {number}", 1 + number / 10) for number in range(4)]
    plot = {"x_title": "t", "y_title": "<i>amps", "healthy": healthy, "run": trace("tonight", 7), "marked": (1, 2)}
    result = CheckResult(
        **{"verdict": "unusual", "p_value": 0.0004, "significance": 0.02, "rank": 1, "runs": 4},
        baseline=[{"name": each["name"], "p_value": 0.2 * (at + 1)} for at, each in enumerate(healthy)],
        causes=[
            {"variables": ["amps"], "text": "<i>amps</i> rose", "plot": plot, "rows": {"first": 1, "last": 2}}
        ],
    )
    (path := tmp_path / "report.html").write_text(render_check_report(result, name="</title>größe.csv"), "ascii")
    page = tab.open(path.as_uri())

    assert texts(page.locator("h1")) == ["</title>größe.csv against healthy runs"]
    assert figures(page) == {"p-value": "0.0004", "Place, strangest first": "1 of 5"}
    assert [len(each["x"]) for each in traces(page.locator(".among"))] == [4, 1]
    cause = card(page, "What is unusual")
    assert texts(cause.locator("figcaption > *")) == [
        "<i>amps</i> rose",
        "Rows 1 to 2, shaded in the plot (counted from 0)",
    ]
    assert [each["y"][1] for each in traces(cause)] == [1, 1.1, 1.2, 1.3, 7]
    assert len({each["line"]["color"] for each in traces(cause)[:4]} - {traces(cause)[4]["line"]["color"]}) == 1
    (shape,) = cause.locator(".js-plotly-plot").evaluate("plot => plot.layout.shapes")
    assert (shape["x0"], shape["x1"]) == (1, 2)
    assert texts(cause.locator(".ytitle")) == ["<i>amps"]
    assert_fits_phone(page)
