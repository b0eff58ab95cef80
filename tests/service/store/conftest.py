"""A real S3 server on loopback, and stores with each place for their contents."""

import os
import shutil
import subprocess
import uuid
from contextlib import suppress

import httpx
import pytest

from tests.service.processes import eventually, free_port

USER, PASSWORD = "pcdist", "only-for-tests"


class Minio:
    def __init__(self, directory):
        (directory / "logs").mkdir()
        self._directory, self._address = directory, f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self.start()

    def start(self):
        settings = {"ROOT_USER": USER, "ROOT_PASSWORD": PASSWORD, "UPDATE": "off", "BROWSER": "off"}
        self._process = subprocess.Popen(
            ["minio", "server", "--quiet", "--address", self._address, self._directory],
            env=os.environ | {f"MINIO_{name}": value for name, value in settings.items()},
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    if not (shutil.which("minio") or os.environ.get("CI")):
        pytest.skip("minio is not on PATH: `sh scripts/get-minio.sh .tools .venv/bin` gets it")
    server = Minio(tmp_path_factory.mktemp("minio"))
    yield server
    server.stop()


@pytest.fixture
def bucket(minio, monkeypatch):
    """The URL of an empty prefix. With credentials and an endpoint given, obstore asks no other host."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    return f"s3://logs/team {uuid.uuid4().hex}/robots"


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "files")


@pytest.fixture(params=["folder", "bucket"])
def files_url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[None, "folder", "bucket"])
def any_url(request):
    return request.param and request.getfixturevalue(request.param)
