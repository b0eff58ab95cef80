"""The commands that work in their own process."""

import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import pcdist
from pcdist.circuit.align import HASH_RECIPE
from pcdist_app.cli import cli, compare, comparison, output, typed_text, wording
from tests.circuit_files import BIF
from tests.service.job_calls import REGRESSION

BEFORE, AFTER, OLD_LOG, NEW_LOG = (
    pcdist.examples.path(f"robot_{name}") for name in ("before.json", "after.json", "before.csv", "after.csv")
)
HOSTILE = "[bold]</script>\x1b[2J"


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, [str(each) for each in arguments])
    assert result.exit_code == status, result.output
    return result


def answer(*arguments, status=0):
    return json.loads(run(*arguments, "--json", status=status).stdout)


@pytest.fixture
def boxes(tmp_path):
    """Uniform on [0, 1] and on [0.25, 1.25]: L1 is 0.5."""
    paths = [tmp_path / "p.json", tmp_path / "q.json"]
    for path, start in zip(paths, (0, 0.25), strict=True):
        builder = pcdist.CircuitBuilder([pcdist.Variable(HOSTILE, "continuous")])
        pcdist.save(builder.build(builder.uniform(HOSTILE, start, start + 1)), path)
    return paths


def test_the_status_is_the_verdict(boxes):
    assert answer("compare", *boxes)["l1"] == pytest.approx(0.5)
    assert answer("compare", *boxes, "--threshold", 0.6)["verdict"] == "within"
    assert answer("compare", *boxes, "--threshold", 0.4, status=1)["verdict"] == "exceeds"
    undecided = answer("compare", *boxes, "--threshold", 0.5, "--samples", 20, "--seed", 0, status=3)
    assert (undecided["guarantee"], undecided["seed"]) == ("statistical", 0)


def test_names_stay_text_on_a_terminal_and_in_the_report(boxes, tmp_path):
    shown = run("compare", *boxes, "--explain", "--report", tmp_path / "report.html").output
    for text in (shown, run("inspect", boxes[0]).output):
        assert "[bold]</script>\\x1b[2J" in text and "\x1b" not in text
    assert "exact, up to rounding" in shown
    assert "[bold]</script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "absent.json", AFTER], "absent.json"),
        (["compare", BEFORE, BEFORE.parent], "different columns"),
        (["compare", BEFORE, AFTER, "--threshold", "nan"], "threshold"),
        (["compare", BEFORE, AFTER, "--given", "grasp"], "NAME=VALUE"),
        (["compare", BEFORE, AFTER, "--given", "relative_x=0,5"], "'0,5'"),
        (["compare", BEFORE, AFTER, "--given", "{"], "JSON"),
        (["compare", BEFORE, AFTER, "--learner", "forest"], "forest"),
        (["compare", BEFORE, AFTER, "--url", "robot:8000"], "address"),
        (["compare", BEFORE, AFTER, "--report", "absent/report.html"], "no directory"),
        (["compare", BEFORE, AFTER, "--q-label-hashes", "{"], "--q-label-hashes"),
        (["compare", "two\nlines.json", AFTER], "two\\nlines.json"),
        (["inspect", OLD_LOG, "--kind", "grip=symbolic"], "grip"),
        (["convert", "absent.json", "other.json"], "absent.json"),
    ],
)
def test_bad_input_is_one_line(arguments, cause):
    result = run(*arguments, status=2)
    assert not result.stdout and len(result.stderr.splitlines()) == 1 and cause in result.stderr


@pytest.mark.parametrize(("error", "status"), [(ZeroDivisionError, 70), (EOFError, 70), (KeyboardInterrupt, 130)])
def test_no_failure_passes_for_a_verdict(monkeypatch, error, status):
    def fail(question):
        raise error

    monkeypatch.setattr(comparison, "answer_here", fail)
    assert ("Traceback" in run("compare", BEFORE, AFTER, status=status).stderr) == (status == 70)


def test_a_closed_pipe_is_no_verdict_either():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(
        [sys.executable, "-m", "pcdist_app.cli", "--version"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_the_report_is_written_before_anything_is_printed(boxes, tmp_path, monkeypatch):
    report, written = tmp_path / "report.html", []
    monkeypatch.setattr(compare, "print_json", lambda result: written.append(report.exists()))
    run("compare", *boxes, "--json", "--report", report)
    assert written == [True]


def test_a_recipe_keeps_its_lines(capsys):
    output.complain(HASH_RECIPE)
    assert capsys.readouterr().err == f"pcdist: {HASH_RECIPE}\n"


def test_tables_are_compared_as_the_circuits_learned_from_them(tmp_path):
    options = ["--drop", "torso_height,attempts", "--learner-option", "max-depth=2"]
    models = [tmp_path / "old.json", tmp_path / "new.json.gz"]
    for log, model in zip((OLD_LOG, NEW_LOG), models, strict=True):
        run("learn", log, "-o", model, *options)
    expected = pcdist.l1(*models).l1
    assert answer("compare", OLD_LOG, NEW_LOG, *options)["l1"] == pytest.approx(expected, abs=1e-6)
    sampled = answer("compare", OLD_LOG, NEW_LOG, *options, "--seed", 1, "--confidence", 0.999)
    assert sampled["lower"] < expected < sampled["upper"]
    assert [each["name"] for each in answer("inspect", models[0])["variables"]] == [
        "grasp",
        "relative_x",
        "relative_y",
    ]
    run("convert", models[0], tmp_path / "theirs.json", "--format", "probabilistic-model")
    assert pcdist.l1(models[0], tmp_path / "theirs.json").l1 < 1e-4
    assert "overwritten" in run("convert", models[0], models[0], status=2).stderr


def test_refitting_a_network_from_a_table_of_its_states(tmp_path):
    network, table, model = tmp_path / "wet.bif", tmp_path / "night.csv", tmp_path / "new.json"
    network.write_text(BIF)
    table.write_text("x2,x1\n<5,yes\n12+,no\n12+,no\n12+,yes\n<5,no\n")
    assert "5, of which 1 do not fit" in run("refit", network, table, "-o", model, "--pseudocount", 1e-9).stdout
    assert pcdist.probability(model, {"x1": "no"}) == pytest.approx(0.5)
    by_hand = abs(0.25 - 0.24) + 0.045 + abs(0.25 - 0.015) + 0.35 + abs(0.5 - 0.35)
    assert answer("compare", network, model)["l1"] == pytest.approx(by_hand)


def test_scope_and_drift():
    narrowed = answer("compare", BEFORE, AFTER, "--variables", "relative_x", "--given", "grasp=top")
    assert narrowed["l1"] == pcdist.l1(BEFORE, AFTER, variables=["relative_x"], given={"grasp": "top"}).l1
    options = ["--resplits", 19, "--seed", 0, "--learner", "nyga", "--variables", "grasp"]
    assert answer("drift", OLD_LOG, NEW_LOG, *options, status=1)["p_value"] < 0.002
    assert "unchanged: " in run("drift", OLD_LOG, OLD_LOG, *options).stdout


def test_two_logs_give_the_change_its_size_and_its_cause(tmp_path):
    before, after = (pcdist.examples.path(f"arm_{when}.csv") for when in ("before", "after"))
    printed = run("compare", before, after, "--threshold", 1, "--monte-carlo", status=1).stdout
    assert (
        "x is 0.02 higher than the other columns predict" in printed
        and "a clock" in printed
        and "At least     1." in printed
    )
    assert answer("compare", OLD_LOG, NEW_LOG, "--learner", "nyga", "--samples", 100)["noise"]["median"] > 0
    assert "Noise" in run("compare", BEFORE, NEW_LOG, "--learner", "jpt").stdout
    (few := tmp_path / "few.csv").write_text("episode,x\n0,1.5\n0,2.5\n1,0.5\n1,3.5\n")
    assert answer("drift", few, few, status=3)["drifted"] is None


def test_learning_on_the_vtree_of_a_regression_circuit(tmp_path):
    table, price, model = (tmp_path / name for name in ("bits.csv", "price.circuit", "model.json"))
    table.write_text("x1,x2\n1,1\n0,0\n")
    price.write_bytes(REGRESSION)
    run("learn", table, "-o", model, "--learner", "chow_liu", "--structure", price)
    assert pcdist.expected_predictions(model, price, [{}]).predictions == [[pytest.approx(1 + 2 / 2 + 10 / 2)]]


def test_no_file_gets_the_suffix_of_another_format(tmp_path):
    assert "does not write" in run("convert", BEFORE, tmp_path / "model.JPC.gz", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_conditions_as_they_are_typed():
    typed = ["a=top", "a=left", "x=-1..2.5", "y=..0", "n=3", "ok=True", 'text="1"']
    ranges = {"x": {"min": -1, "max": 2.5}, "y": {"max": 0}}
    assert typed_text.event(typed) == {"a": ["top", "left"], "n": 3, "ok": True, "text": "1"} | ranges


def test_a_printed_interval_still_holds():
    assert wording.interval(0.12399, 0.45601) == "between 0.123 and 0.457"
    assert wording.interval(0.0, 2.0) == "between 0 and 2"


@pytest.mark.parametrize(("verdict", "too_wide"), [("exceeds", False), ("undecided", True), (None, True)])
def test_an_interval_that_decides_is_not_called_too_wide(capsys, verdict, too_wide):
    bounds = {"l1": 1, "lower": 0.5, "upper": 1.5, "guarantee": "bounded", "converged": False, "method": "test"}
    wording.print_distance(pcdist.Distance(**bounds, verdict=verdict))
    assert ("wider than was asked for" in capsys.readouterr().out) == too_wide
