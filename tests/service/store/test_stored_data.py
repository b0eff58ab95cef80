"""Data of format 1, which Redis 7.0 can read. Never change it: it stands for what users keep.

Release 0.1.0 wrote `data_version_1`. Release 0.2.0 wrote `data_version_1_models`, and its backup.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pcdist
from pcdist.client import Client
from pcdist.queries.expectation.predictions import expected_predictions
from pcdist_app.cli import cli
from pcdist_store import directory
from pcdist_store.jobs import Submission
from pcdist_store.settings import StoreSettings
from pcdist_store.store import Store
from tests.circuit_files import NATIVE, read
from tests.service.job_calls import download
from tests.service.processes import PCDIST, Serve, environment, eventually

FIXTURES = Path(__file__).parents[2] / "fixtures"
DRIFT_RESULT = {
    "distance": {"l1": 0.9, "lower": 0.9, "upper": 0.9, "guarantee": "exact", "converged": True, "method": "grid"},
    "noise": {"median": 0.4, "lower": 0.3, "upper": 0.5},
    "resplits": [{"l1": 0.4, "lower": 0.4, "upper": 0.4}],
    "p_value": 0.01,
    "significance": 0.05,
    "drifted": True,
    "resplit_by": "rows",
    "units": [50, 50],
    "seed": 1,
}
"""As 0.1.0 stored one."""


def wait_for_files(service):
    """Until all contents have moved out of Redis. Earlier releases then refuse the directory."""
    store = Store(StoreSettings(redis_url=directory.redis_url(service.data)))
    eventually(lambda: not store.redis.keys("*:data"))
    files = list(service.data.glob("files/*/*.*"))
    assert len(files) == sum(shelf.count() for shelf in store.shelves.values()) > 0
    assert ((service.data / "format").read_text(), store.redis.get("pcdist:format")) == ("2\n", b"2")
    return store


def test_a_data_directory_of_version_1_is_served(tmp_path):
    shutil.copytree(FIXTURES / "data_version_1", tmp_path / "data")
    with Serve(tmp_path, workers=0) as service:
        http, store = service.http, wait_for_files(service)
        routes = ("circuits", "datasets", "regression-circuits")
        stored = {each["name"]: each for route in routes for each in http.get(f"/v1/{route}").json()["items"]}
        ids = {name: each["id"] for name, each in stored.items()}
        assert list(ids) == ["bent coins", "fair coins", "every kind of node", "log", "score"]

        assert download(http, ids["every kind of node"]).id == ids["every kind of node"] == read(NATIVE).id
        heads = http.post(f"/v1/circuits/{ids['bent coins']}/probability", json={"event": {"x2": 1}})
        assert heads.json() == {"probability": pytest.approx(0.875)}

        table = store.datasets.load(ids["log"])
        assert (table.id, table.values.tolist()) == (ids["log"], [[0.5, 1, 1], [1.25, 2, 0]])
        assert stored["log"]["columns"][2]["labels"] == ["left", "top"]
        assert list(table.warnings) == stored["log"]["warnings"] != []

        coins, score = store.circuits.load(ids["bent coins"]), store.regression_circuits.load(ids["score"])
        assert score.id == ids["score"]
        assert expected_predictions(coins, score, [{"x1": 1}]).predictions == [[pytest.approx(1 + 2 + 8.75)]]

        (job,) = http.get("/v1/jobs").json()["items"]
        assert (job["status"], job["inputs"]) == ("succeeded", [ids["fair coins"], ids["bent coins"]])
        assert (job["result"]["l1"], job["result"]["guarantee"]) == (0.75, "exact")

        drift = store.jobs.create(Submission("drift", "{}", None), [], cached_result=json.dumps(DRIFT_RESULT))
        shown = CliRunner().invoke(cli, ["jobs", "watch", drift.id, "--url", str(http.base_url)])
        assert shown.exit_code == 1 and re.search(r"changed.*\(p-value 0.01\)", shown.stdout)


def copy_directory(data):
    shutil.copytree(FIXTURES / "data_version_1_models", data)


def restore_backup(data):
    command = [*PCDIST, "restore", FIXTURES / "version_1.backup", "--data-dir", data]
    subprocess.run(command, env=environment(), check=True)


@pytest.mark.parametrize("fill", [copy_directory, pytest.param(restore_backup, marks=pytest.mark.slow)])
def test_named_models_missing_cells_and_multivariate_gaussians_are_served(tmp_path, fill):
    fill(tmp_path / "data")
    with Serve(tmp_path, workers=0) as service, Client(service.url) as client:
        wait_for_files(service)
        model = client.model("arm")
        assert (model.aliases, model.keep, model.threshold) == ({"deployed": 1, "candidate": 2}, 30, 0.4)
        moves = [(move.alias, move.version) for move in client.moves("arm").items]
        assert moves == [("candidate", 2), ("deployed", 1)]

        friday, monday = client.history("arm").items
        assert (monday.name, monday.promoted, monday.check) == ("monday", True, None)
        assert (friday.promoted, friday.check.baseline, friday.check.verdict) == (False, 1, "exceeds")
        assert [cause.variables for cause in friday.check.causes] == [["x"]]

        table = pcdist.as_table(client.download_dataset("arm@deployed", format="parquet"))
        assert (table.id, table.rows) == (monday.dataset, 120)
        assert np.argwhere(np.isnan(table.values)).tolist() == [[0, 0], [1, 1]]

        gaussian = pcdist.load(FIXTURES / "version_2.json").id
        assert download(service.http, gaussian).id == gaussian
