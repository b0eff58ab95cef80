"""A CI server must never read yesterday's passing report after a command that failed."""

import re
from xml.etree import ElementTree

import pytest

from pcdist_app.cli import comparison
from tests.cli.test_commands import AFTER, BEFORE, NEW_LOG, OLD_LOG, run


@pytest.fixture
def passing(tmp_path):
    run("compare", BEFORE, BEFORE, "--threshold", 0.1, "--junit", tmp_path / "old.xml")
    assert ElementTree.parse(tmp_path / "old.xml").getroot().get("errors") == "0"
    return tmp_path / "old.xml"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["compare", BEFORE, AFTER, "--label-hashes", "missing.json"], "missing.json"),
        (["compare", BEFORE, AFTER, "--threshold", "high"], "--threshold"),
        (["compare", BEFORE, AFTER, "--report", "nowhere/page.html"], "nowhere"),
        (["compare", BEFORE], "(?i)missing argument"),
        (["drift", OLD_LOG, NEW_LOG, "--significance", "2"], "significance"),
        (["models", "push", "arm", NEW_LOG, "--kind", "x"], "NAME=VALUE"),
        (["models", "push", "arm", NEW_LOG, "--promot", "x"], "--promot"),
    ],
)
def test_any_failure_replaces_an_earlier_report(passing, arguments, named):
    run(*arguments, f"--junit={passing}", status=2)
    assert re.search(named, ElementTree.parse(passing).find(".//error").text)


def test_so_does_a_crash(passing, monkeypatch):
    monkeypatch.setattr(comparison, "answer_here", lambda question: 1 / 0)
    run("compare", BEFORE, AFTER, "--junit", passing, status=70)
    assert ElementTree.parse(passing).find(".//error").get("type") == "ZeroDivisionError"


def test_a_log_that_is_taken_for_the_report_stays(tmp_path):
    (log := tmp_path / "monday.csv").write_text("x\n1\n")
    run("compare", "--junit", log, NEW_LOG, status=2)
    assert log.read_text() == "x\n1\n"
