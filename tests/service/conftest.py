import os
import shutil
import socket
import tempfile
import threading
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import structlog
import uvicorn

from pcdist.client import Client
from pcdist_app.api.application import create_app
from pcdist_app.settings import Settings
from pcdist_store.store import Store
from tests.service.processes import PATIENCE, Minio, RedisServer, Serve, eventually


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `pcdist serve` for all tests that do it no harm."""
    with Serve(tmp_path_factory.mktemp("service")) as started:
        yield started.ready()


@pytest.fixture(scope="session")
def http(request):
    """A client of PCDIST_TEST_URL if that is set, and otherwise of the shared service."""
    url = os.environ.get("PCDIST_TEST_URL") or request.getfixturevalue("service").url
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("PCDIST_TEST_KEY")) else {}
    with httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False) as client:
        eventually(lambda: client.get("/readyz").json().get("workers"))
        yield client


@pytest.fixture
def client(http, monkeypatch):
    monkeypatch.setenv("PCDIST_URL", str(http.base_url))
    monkeypatch.setenv("PCDIST_API_KEY", http.headers.get("authorization", "").removeprefix("Bearer "))
    with Client() as client:
        yield client


@pytest.fixture
def redis_server():
    # pytest's own directories can be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        server = RedisServer(Path(directory))
        yield server
        server.stop()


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
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio.USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio.PASSWORD)
    return f"s3://logs/team {uuid.uuid4().hex}/robots"


@pytest.fixture
def make_settings(redis_server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PCDIST_")]:
        monkeypatch.delenv(name)
    return lambda **settings: Settings(**{"redis_url": redis_server.url} | settings)


@pytest.fixture
def store(make_settings):
    return Store(make_settings())


@pytest.fixture
def make_api(make_settings):
    """Starts an API with these settings in a thread, on an empty Redis and without workers, and gives a client."""
    with ExitStack() as stack:

        def start(**settings):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = uvicorn.Server(uvicorn.Config(create_app(make_settings(**settings)), log_config=None))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False))

        yield start


def pytest_configure(config):
    # An API in a thread logs to pytest. pytest also resets the filter that api/application.py sets.
    structlog.configure(
        processors=[structlog.stdlib.render_to_log_kwargs], logger_factory=structlog.stdlib.LoggerFactory()
    )
    config.addinivalue_line("filterwarnings", "ignore:The 'alias' attribute")
