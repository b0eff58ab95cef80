"""Whole services whose contents are in a folder or a bucket."""

import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from pcdist_store import directory
from pcdist_store.connection import connect
from tests.service.calls import exact, refusal, upload_pair
from tests.service.job_calls import download, robot_log
from tests.service.processes import PATIENCE, PCDIST, Command, Serve, environment, eventually, send

pytestmark = pytest.mark.slow


def refusal_of(arguments, log, **settings):
    with Command(arguments, log, **settings) as command:
        assert command.process.wait(PATIENCE) != 0
        return next(record["reason"] for record in command.records() if record["level"] == "error")


def test_a_service_moves_from_its_own_redis_to_a_bucket(redis_server, bucket, minio, tmp_path):
    own = {"redis_url": redis_server.url}
    with Serve(tmp_path, workers=0, **own) as service:
        pair = upload_pair(service.http)
        assert len(redis_server.client.keys("*:data")) == 2
        assert "in Redis" in refusal_of(["worker"], tmp_path / "log", files_url=bucket, **own)
    with Serve(tmp_path, files_url=bucket, **own) as service:
        http = service.ready().http
        eventually(lambda: not redis_server.client.keys("*:data"))
        minio.stop()
        try:
            refusal(http.get(f"/v1/circuits/{pair['p']}/file"), 503, bucket)
        finally:
            minio.start()
        assert exact(http, pair)["result"]["l1"] == pytest.approx(0.5)
        dataset = http.post("/v1/datasets", content=robot_log(0)).json()["id"]
        job = http.post("/v1/learn", json={"dataset": dataset}, headers={"Prefer": f"wait={PATIENCE}"}).json()
        assert "is not where" in refusal_of(["worker"], tmp_path / "log", files_url=f"{bucket}-2", **own)
        assert "given none" in refusal_of(["serve", "--port", 0, "--workers", 0], tmp_path / "log", **own)
        subprocess.run(
            [*PCDIST, "backup", tmp_path / "backup"], env=environment(files_url=bucket, **own), check=True
        )
    restore = [*PCDIST, "restore", tmp_path / "backup", "--data-dir", tmp_path / "new" / "data"]
    subprocess.run(restore, env=environment(), check=True)
    with Serve(tmp_path / "new", workers=0) as service:
        assert download(service.http, job["result"]["circuit"]).id == job["result"]["circuit"]


def test_a_kill_among_uploads_loses_nothing_that_was_accepted_and_leaves_no_stray_file(tmp_path):
    accepted = []

    def keep_uploading(url, first):
        with suppress(httpx.HTTPError), httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as http:
            for seed in count(first):
                accepted.append(http.post("/v1/datasets", content=robot_log(seed)).raise_for_status().json()["id"])

    with Serve(tmp_path, workers=0) as service, ThreadPoolExecutor() as pool:
        for first in (0, 10_000, 20_000):
            pool.submit(keep_uploading, service.url, first)
        eventually(lambda: len(accepted) > 20)
        send(signal.SIGKILL, [service.process, *service.process.children(recursive=True)])
    first, *_ = files = list(service.data.glob("files/*/dataset.*"))
    shutil.copy(first, f"{first}0")
    with Serve(tmp_path, workers=0) as service:
        ids = [each["id"] for each in service.http.get("/v1/datasets?limit=1000").json()["items"]]
        assert set(accepted) <= set(ids) and len(files) >= len(ids)
        assert {service.http.get(f"/v1/datasets/{id}/file").status_code for id in ids} == {200}
        eventually(lambda: len(list(service.data.glob("files/*/dataset.*"))) == len(ids))
        assert not connect(directory.redis_url(service.data)).keys("*:data")
