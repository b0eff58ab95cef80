"""A push says why it failed, and gives the one step that fits."""

from types import SimpleNamespace

import pytest

from pcdist import CheckResult
from pcdist.protocol.history import HistoryCheck, Version
from pcdist_app.cli.pushing import print_version

USUAL = CheckResult(verdict="usual", p_value=0.5, significance=0.02, rank=6, runs=12)
WEAR = [SimpleNamespace(text="current has risen")]


@pytest.mark.parametrize(
    ("check", "version", "reason", "step"),
    [
        ({"verdict": "within"}, {"accepted": True}, "passed its check", "Nothing."),
        ({"verdict": "exceeds", "wear": WEAR}, {}, "moved one way", "pcdist models accept arm 13"),
        ({"verdict": "exceeds", "wear": WEAR}, {"accept": True, "accepted": True}, "accepted", "Nothing."),
        ({"verdict": "within"}, {"stale": True}, "not promoted", "Push it again."),
        (
            {"verdict": "undecided", "circuit": SimpleNamespace(verdict="undecided", text="")},
            {},
            "too short",
            "Push it with a longer log.",
        ),
    ],
)
def test_a_usual_run_is_not_the_whole_verdict(check, version, reason, step, capsys):
    checked = HistoryCheck.model_construct(history=USUAL, warnings=[], **check)
    print_version(Version.model_construct(model="arm", version=13, check=checked, **{"stale": False} | version))
    first, *_, last = capsys.readouterr().out.splitlines()
    assert reason in first and last.startswith("What to do: ") and last.endswith(step)
