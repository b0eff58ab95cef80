"""A Redis of the user's: its URL, its certificate and its rights."""

import subprocess
import sys

import pytest
import redis

from pcdist.errors import InvalidInput
from pcdist_app.settings import read_settings
from pcdist_store.connection import connect
from pcdist_store.leases import WAKE_UP_QUEUE
from pcdist_worker.queue import Queue
from tests.service.calls import exact, start, upload_pair
from tests.service.processes import PATIENCE, Command, eventually, free_port


@pytest.fixture
def tls(redis_server, tmp_path):
    """The URL of a TLS port whose certificate, for localhost, is signed by itself; and that certificate."""
    certificate, key, port = tmp_path / "certificate", tmp_path / "key", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    options = (
        "bind",
        "127.0.0.1",
        "tls-cert-file",
        str(certificate),
        "tls-key-file",
        str(key),
        "tls-auth-clients",
        "no",
    )
    try:
        redis_server.client.config_set(*options, "tls-port", port)
    except redis.ResponseError:
        pytest.skip("this redis-server has no TLS")
    return f"rediss://localhost:{port}", certificate


def refusal_of_worker(url, tmp_path):
    with Command(["worker"], tmp_path / "log", redis_url=url) as worker:
        assert worker.process.wait(PATIENCE) != 0
        return worker.records()[-1]["reason"]


@pytest.mark.parametrize(
    "url",
    [
        "redis://:p%40ss%2F@127.0.0.1:{port}/3?socket_timeout=2.5&socket_connect_timeout=1&client_name=a",
        "redis://127.0.0.1:{port}/1?db=3&password=p%40ss/&health_check_interval=3&protocol=2",
        "redis://default:p%40ss%2F@127.0.0.1:{port}?db=3&decode_responses=yes&max_connections=9",
        "{unix}?password=p%40ss%2F&db=3&socket_timeout=2",
    ],
)
def test_celery_and_the_store_read_a_url_alike(redis_server, url):
    port = free_port()
    redis_server.client.config_set("bind", "127.0.0.1", "port", port, "requirepass", "p@ss/")
    url = url.format(port=port, unix=redis_server.url)
    Queue(url).wake()
    assert connect(url).exists(WAKE_UP_QUEUE)
    assert list(connect(url).info("keyspace")) == ["db3"]


@pytest.mark.parametrize("option", ["decode_responses=False", "decode_responses=True"])
def test_the_api_follows_jobs_whatever_the_url_says_of_decoding(make_api, redis_server, caplog, option):
    http = make_api(redis_url=f"{redis_server.url}?{option}", job_expiry_seconds=1_000_000)
    eventually(lambda: redis_server.client.pubsub_channels())
    job = start(http, upload_pair(http))
    with http.stream("GET", f"/v1/jobs/{job}/events") as events:
        http.post(f"/v1/jobs/{job}/cancel").raise_for_status()
        assert b'"cancelled"' in events.read()
    assert "background task failed" not in caplog.text
    assert redis_server.client.ttl(f"job:{job}") == pytest.approx(1_000_000, abs=PATIENCE)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("redis://localhost?timeout_s=1", "timeout_s"),
        ("redis://localhost?db=one", "'db'"),
        ("redis://:secret/x@localhost", "Percent-encode"),
        ("localhost:6379", "redis://"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, words):
    with pytest.raises(InvalidInput, match=f"PCDIST_REDIS_URL.*{words}") as raised:
        read_settings(redis_url=url)
    assert "secret" not in str(raised.value)


def test_celery_verifies_the_certificate_and_the_host_name(redis_server, tls):
    url, certificate = tls
    for refused in (url, f"{url.replace('localhost', '127.0.0.1')}?ssl_ca_certs={certificate}"):
        Queue(refused).wake()
    assert not redis_server.client.exists(WAKE_UP_QUEUE)
    Queue(f"{url}?ssl_ca_certs={certificate}").wake()
    assert redis_server.client.exists(WAKE_UP_QUEUE)


@pytest.mark.slow
def test_an_unknown_certificate_is_refused_at_the_start(tls, tmp_path):
    assert "ssl_ca_certs" in refusal_of_worker(tls[0], tmp_path)


def test_a_user_without_channels_is_refused_at_the_start_with_the_cure(redis_server, tmp_path):
    redis_server.client.execute_command("ACL SETUSER lab on >word ~* resetchannels +@all")
    assert "&*" in refusal_of_worker(f"{redis_server.url}?username=lab&password=word", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_jobs_run_over_tls_whether_children_are_forked_or_spawned(make_api, redis_server, tls, tmp_path, method):
    redis_server.client.execute_command("ACL SETUSER lab on >word ~* &* +@all")
    url = f"{tls[0]}?ssl_ca_certs={tls[1]}&db=2&username=lab&password=word&socket_timeout=3"
    code = f"import billiard, pcdist_app.cli; billiard.set_start_method({method!r}); pcdist_app.cli.main()"
    with Command(["worker"], tmp_path / "log", program=[sys.executable, "-c", code], redis_url=url) as worker:
        http = make_api(redis_url=url)
        assert exact(http, upload_pair(http))["result"]["l1"] == pytest.approx(0.5)
        assert any("spawn_main" in str(child.cmdline()) for child in worker.process.children()) == (
            method == "spawn"
        )
        assert {record["level"] for record in worker.records()} == {"info"}
        assert len(worker.records()) == len(worker.log.read_text().splitlines())
