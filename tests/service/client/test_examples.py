"""The scripts in examples/, against a real service."""

import re
import runpy
import sys
import uuid
from pathlib import Path

import numpy as np
import polars
import polars as pl
import pytest

import pcdist
from benchmarks.robot_logs import arm_log

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run_example(client, monkeypatch, capsys):
    """Gives the exit status and what was printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return ended.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(("change", "wanted"), [("none", 0), ("tool_2cm", 1)])
def test_the_gate_passes_a_healthy_night_and_stops_a_bent_tool(run_example, tmp_path, change, wanted):
    deployed, log, candidate = tmp_path / "deployed.csv", tmp_path / "log.csv", tmp_path / "candidate.json"
    for night, (file, fault) in enumerate([(deployed, "none"), (log, change)]):
        clock = {"stamp": 1.7e9 + 86_400 * night + np.arange(1500) / 10}
        pl.DataFrame(clock | arm_log(1500, 40 + night, fault)).write_csv(file)
    status, printed = run_example("retrain_and_gate.py", deployed, log, candidate, "--threshold", 0.3)
    assert (status, candidate.exists()) == (wanted, wanted == 0)
    if wanted:
        assert re.search(r"x is 0\.0(19|2|21) higher than the other columns predict", printed)
    else:
        assert "stamp" not in pcdist.load(candidate).variable_index


def test_the_nightly_step(run_example, client, tmp_path):
    model, steps = f"arm-{uuid.uuid4().hex}", []
    for night, change in enumerate(["none", "tool_2cm", "none"]):
        polars.DataFrame(arm_log(400, night, change)).write_csv(log := tmp_path / "tonight.csv")
        steps.append(run_example("nightly.py", model, log))
    assert [status for status, _ in steps] == [0, 1, 0] and "\n  x is " in steps[1][1]
    assert "x" in client.timeline(model).nights[1].columns


@pytest.mark.slow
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
