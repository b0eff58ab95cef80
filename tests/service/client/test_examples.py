"""The scripts in examples/, against a real service."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import pcdist

pytestmark = pytest.mark.xdist_group("service")

EXAMPLES = Path(__file__).parents[3] / "examples"
OLD_LOG, NEW_LOG = (pcdist.examples.path(f"robot_{name}.csv") for name in ("before", "after"))


@pytest.fixture
def run_example(client, monkeypatch, capsys):
    """Gives the exit status and what was printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return ended.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(("log", "wanted"), [(OLD_LOG, 0), (NEW_LOG, 1)])
def test_a_retrained_model_is_gated(run_example, tmp_path, log, wanted):
    deployed, candidate = tmp_path / "deployed.json", tmp_path / "candidate.json"
    pcdist.save(pcdist.fit(OLD_LOG), deployed)
    status, printed = run_example("retrain_and_gate.py", deployed, log, candidate, "--threshold", 0.3)
    assert (status, candidate.exists()) == (wanted, wanted == 0)
    lower, upper = map(float, re.search(r"between (\S+) and (\S+):", printed).groups())
    assert lower - 1e-12 <= pcdist.l1(deployed, pcdist.fit(log)).l1 <= upper + 1e-12


def test_the_estimators_are_set_beside_the_exact_value(run_example, tmp_path):
    plot = tmp_path / "plot.svg"
    status, printed = run_example("evaluate_estimators.py", plot, "--sizes", 100, 3000, "--seeds", 2)
    assert status == 0 and "breast cancer" in plot.read_text()

    exact = dict(re.findall(r"(\w+): L1 = (\S+)", printed))
    assert list(exact) == ["synthetic_robot", "iris", "wine", "breast_cancer"]
    p, q = (
        pcdist.fit(EXAMPLES / "data" / "iris.csv.gz", min_samples_per_quantile=quantile, min_samples_per_leaf=leaf)
        for quantile, leaf in [(100, 0.05), (20, 0.1)]
    )
    assert float(exact["iris"]) == pytest.approx(pcdist.l1(p, q).l1, abs=2e-6)

    # One draw adds at most 2 to the sum, so the standard error is at most 1 / √3000.
    errors = [float(error) for error in re.findall(r"mixture .* error (\S+),", printed)]
    assert len(errors) == 4 and max(errors) < 0.05
    held = [int(count) for count in re.findall(r"(\d+) of 4 intervals", printed)]
    assert len(held) == 12 and sum(held) >= 44
