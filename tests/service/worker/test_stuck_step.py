import sys

import pytest

from tests.service.calls import exact, job_when, upload_pair
from tests.service.processes import Command

ENDLESS_PRODUCTS = """
import time, pcdist_app.cli, pcdist_worker.kinds.product
pcdist_worker.kinds.product.product = lambda *_: time.sleep(10**6)
pcdist_app.cli.main()
"""


@pytest.mark.slow
def test_cancelling_frees_the_worker_from_a_step_that_never_ends(make_api, redis_server, tmp_path):
    program = [sys.executable, "-c", ENDLESS_PRODUCTS]
    with Command(["worker"], tmp_path / "log", program=program, redis_url=redis_server.url):
        http = make_api()
        stuck = http.post("/v1/products", json=upload_pair(http)).json()["id"]
        job_when(http, stuck, lambda job: job["status"] == "running")
        http.post(f"/v1/jobs/{stuck}/cancel").raise_for_status()
        exact(http, upload_pair(http))
