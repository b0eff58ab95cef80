"""A week of a simulated arm's logs, pushed by the example."""

import subprocess
import sys
from pathlib import Path

import polars
import pytest

from benchmarks.robot_logs import arm_log
from pcdist.client import Client
from tests.service.processes import PCDIST, Serve, environment, eventually

EXAMPLE = Path(__file__).parents[3] / "examples" / "nightly.py"


@pytest.mark.slow
def test_seven_nights_outlast_a_kill_their_jobs_and_a_backup(tmp_path):
    with Serve(tmp_path / "first", job_expiry_seconds=5) as service, Client(service.ready().url) as client:
        statuses = []
        for night in range(1, 8):
            log = arm_log(3000, 500 + night, "tool_2cm" if night == 4 else "none")
            polars.DataFrame(log).write_csv(file := tmp_path / f"night_{night}.csv")
            step = subprocess.run([sys.executable, EXAMPLE, "arm", file], env=environment(url=service.url))
            statuses.append(step.returncode)
        assert statuses == [0, 0, 0, 1, 0, 0, 0]
        before = client.history("arm"), client.moves("arm"), client.timeline("arm"), client.model("arm")
    nights = before[0].items[::-1]
    assert [each.check.baseline for each in nights[1:]] == [1, 2, 3, 3, 5, 6]
    assert (nights[3].check.verdict, nights[3].check.causes[0].variables[0]) == ("exceeds", "x")

    for command, place in (("backup", "first"), ("restore", "restored")):
        arguments = [command, tmp_path / "backup", "--data-dir", tmp_path / place / "data"]
        subprocess.run([*PCDIST, *arguments], env=environment(), check=True)
    for place in ("first", "restored"):
        with Serve(tmp_path / place) as service, Client(service.ready().url) as client:
            eventually(lambda: client.jobs().total == 0)
            assert (
                client.history("arm"),
                client.moves("arm"),
                client.timeline("arm"),
                client.model("arm"),
            ) == before
            assert client.push("arm", "arm@4", promote="deployed").check.baseline == 7
