import os
import subprocess
from contextlib import suppress

import pytest

from tests.service.calls import endless_request, job_when, refusal, start, upload_pair
from tests.service.job_calls import robot_log
from tests.service.processes import Serve, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def service(tmp_path):
    """Its data directory is a disk of 16 MiB."""
    (disk := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        with Serve(tmp_path) as started:
            yield started.ready()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def deaths(service):
    return [record["child"] for record in service.records() if record["event"] == "died"]


def test_uploads_are_refused_before_the_disk_is_full_and_deleting_helps(service):
    http, ids = service.http, []
    while (response := http.post("/v1/datasets", content=robot_log(len(ids), rows=100_000))).is_success:
        ids.append(response.json()["id"])
    refusal(response, 507, "disk", str(service.data))
    assert len(ids) > 3
    for id in ids:
        http.delete(f"/v1/datasets/{id}").raise_for_status()
    eventually(lambda: http.post("/v1/datasets", content=robot_log(0, rows=100_000)).is_success)
    assert not deaths(service)


def test_a_disk_that_others_fill_is_named_and_jobs_go_on_after_it(service):
    http = service.http
    job = start(http, endless_request(http))
    with suppress(OSError), (service.data / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(os.urandom(4096))
    eventually(lambda: deaths(service))
    for path in ("/readyz", "/v1/jobs", "/v1/circuits"):
        refusal(http.get(path), 507, "disk", str(service.data))
    (service.data / "ballast").unlink()
    eventually(lambda: http.get("/readyz").is_success)
    slices = http.get(f"/v1/jobs/{job}").json()["slices"]
    job_when(http, job, lambda found: found["slices"] > slices)
    upload_pair(http)
    assert deaths(service) == ["redis"]
