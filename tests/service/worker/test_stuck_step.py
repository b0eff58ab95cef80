import sys

import psutil
import pytest

from tests.service.calls import exact, job_when, upload_pair
from tests.service.processes import Command, eventually

ENDLESS_PRODUCTS = """
import time, pcdist_app.cli, pcdist_worker.kinds.product
pcdist_worker.kinds.product.product = lambda *_: time.sleep(10**6)
pcdist_app.cli.main()
"""
FAULT_IN_A_THREAD = """
import pathlib, pcdist_app.cli, pcdist_worker.runner

def reconcile(_):
    if not pathlib.Path("failed").exists():
        pathlib.Path("failed").touch()
        raise ValueError

pcdist_worker.runner.Runner.reconcile = reconcile
pcdist_app.cli.main()
"""


@pytest.mark.slow
def test_a_process_that_loses_a_thread_says_so_and_is_replaced(make_api, redis_server, store, tmp_path):
    program, http = [sys.executable, "-c", FAULT_IN_A_THREAD], make_api()
    with Command(
        ["worker"], tmp_path / "log", program=program, cwd=tmp_path, redis_url=redis_server.url
    ) as worker:
        (failure,) = eventually(lambda: [each for each in worker.records() if "background task" in each["event"]])
        assert "ValueError" in failure["exception"]
        eventually(lambda: not psutil.pid_exists(failure["process"]) and store.workers())
        exact(http, upload_pair(http))


@pytest.mark.slow
def test_cancelling_frees_the_worker_from_a_step_that_never_ends(make_api, redis_server, tmp_path):
    program = [sys.executable, "-c", ENDLESS_PRODUCTS]
    with Command(["worker"], tmp_path / "log", program=program, redis_url=redis_server.url):
        http = make_api()
        stuck = http.post("/v1/products", json=upload_pair(http)).json()["id"]
        job_when(http, stuck, lambda job: job["status"] == "running")
        http.post(f"/v1/jobs/{stuck}/cancel").raise_for_status()
        exact(http, upload_pair(http))
