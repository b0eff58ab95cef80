"""Webhooks, against receivers on loopback."""

import asyncio
import base64
import socket
import ssl
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from standardwebhooks import Webhook

import pcdist
from pcdist.client import Client
from pcdist_app.api import background, webhooks
from pcdist_app.api.watcher import Watcher
from pcdist_app.serve.launch import launch
from pcdist_app.settings import read_settings
from pcdist_store.jobs import Submission
from tests.service.calls import metrics, refusal, shifted_boxes, start, upload_pair
from tests.service.processes import Serve, eventually

SECRET = f"whsec_{base64.b64encode(bytes(range(32))).decode()}"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@contextmanager
def receiver(answer, *, headers=(), tls=None, as_socks_proxy=False):
    """Gives its address, and a list of the id, the verified event and the status of each delivery."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            if as_socks_proxy:  # It agrees to connect, and then answers in the receiver's place.
                self.rfile.read(3)
                self.wfile.write(b"\5\0")
                self.rfile.read(self.rfile.read(5)[4] + 2)
                self.wfile.write(b"\5\0\0\1" + socket.inet_aton("127.0.0.1") + struct.pack("!H", 80))
            super().handle()

        def do_POST(self):
            event = Webhook(SECRET).verify(
                self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
            )
            received.append((self.headers["webhook-id"], event, status := answer()))
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/hook?token=private", received
        finally:
            server.shutdown()


def announce(store, count=1, receivers=1):
    eventually(lambda: store.redis.zcard("outbox") == receivers)
    for _ in range(count):
        store.jobs.cancel(store.jobs.create(Submission("count", "{}"), []).id)


def test_an_event_is_sent_until_it_is_taken(make_api):
    statuses = iter([307, 200])
    with receiver(lambda: next(statuses)) as (url, received):
        http = make_api(webhook_urls=url, webhook_secret=SECRET)
        http.post(f"/v1/jobs/{(job := start(http, upload_pair(http)))}/cancel")
        eventually(lambda: len(received) == 2)
    (id, event, _), again = received
    assert again == (id, event, 200) and (event["type"], event["data"]["id"]) == ("job.cancelled", job)


@pytest.mark.slow
def test_events_outlast_a_failing_receiver_and_a_kill(tmp_path):
    mended, released = threading.Event(), threading.Event()
    with (
        receiver(lambda: 204 if mended.is_set() else 500) as (failing, tries),
        receiver(lambda: 200) as (sound, events),
        receiver(lambda: released.wait(60) and 200) as (hanging, _),
    ):
        settings = {"webhook_urls": f"{hanging},{failing},{sound}", "webhook_secret": SECRET}
        settings |= {"webhook_timeout_seconds": 1}
        with Serve(tmp_path, **settings) as service, Client(service.ready().url) as client:
            for circuit in shifted_boxes(0.5):
                client.push("arm", circuit=circuit, promote="deployed")
            eventually(lambda: len(events) == 4 and len(tries) > 4)
            assert "sent again" in service.log.read_text() and "private" not in service.log.read_text()
        released.set()
        mended.set()
        with Serve(tmp_path, workers=0, **settings):
            eventually(lambda: {id for id, _, status in tries if status == 204} == {id for id, *_ in events})
    moved, ended, exceeded, _ = (event for _, event, _ in events[:4])
    assert [each["type"] for each in (moved, ended, exceeded)] == [
        "alias.moved",
        "job.succeeded",
        "check.exceeded",
    ]
    assert (moved["data"]["model"], moved["data"]["job"]) == ("arm", ended["data"]["id"])
    assert (exceeded["data"]["version"], exceeded["data"]["l1"]) == (2, pytest.approx(1))


def test_a_receiver_that_is_gone_gets_no_more_and_its_events_are_counted(make_api, store, caplog):
    with receiver(lambda: 410) as (gone, tries), receiver(lambda: 200) as (sound, events):
        http = make_api(webhook_urls=f"{gone},{sound}", webhook_secret=SECRET)
        announce(store, 2, receivers=2)
        eventually(lambda: "410 Gone" in caplog.text)
        announce(store, receivers=2)
        eventually(lambda: len(events) == 3)
        time.sleep(2 * webhooks.POLL_SECONDS)
    assert len(tries) == 1
    found = metrics(http)
    for name, values in {"waiting_events": [3, 0], "gone": [1, 0], "failures_total": [1, 0]}.items():
        assert [found[f"pcdist_webhook_{name}", number] for number in "12"] == values


def test_retry_after_holds_back_all_events_of_that_receiver(make_api, store):
    times = []
    with receiver(
        lambda: times.append(time.time()) or (200 if times[1:] else 503), headers=[("Retry-After", "2")]
    ) as (url, received):
        make_api(webhook_urls=url, webhook_secret=SECRET)
        announce(store, 2)
        eventually(lambda: len(received) == 3)
    assert times[1] - times[0] >= 2


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (503, "120", 120),
        (429, lambda: formatdate(time.time() + 600, usegmt=True), 600),
        (503, "9" * 400, 86400),
        (503, "Wed, 21 Oct 2015 07:28:00 GMT", 0),
        (503, "Wed, 21 Oct 99999 07:28:00 GMT", 0),
        (500, "soon", 0),
        (429, "", 1),
        (502, "-5", 1),
    ],
)
def test_how_long_a_receiver_rests(status, header, seconds):
    response = httpx.Response(status, headers={"Retry-After": header() if callable(header) else header})
    assert webhooks._rest_seconds(response) == pytest.approx(seconds, rel=0.01)


def test_a_receiver_on_loopback_is_verified_with_the_given_certificates(
    make_api, store, tmp_path, monkeypatch, caplog
):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *options], capture_output=True, check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with receiver(lambda: 200, tls=tls) as (url, received):
        make_api(webhook_urls=url, webhook_secret=SECRET)
        announce(store)
        eventually(lambda: any("SSL_CERT_FILE" in getattr(record, "reason", "") for record in caplog.records))
        assert not received
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        make_api(webhook_urls=url, webhook_secret=SECRET)
        # Either of the two APIs may take an event.
        eventually(lambda: received or announce(store))


def test_a_socks_proxy_is_used_except_for_loopback(make_api, store, monkeypatch):
    with receiver(lambda: 200, as_socks_proxy=True) as (proxy, proxied), receiver(lambda: 200) as (url, direct):
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{httpx.URL(proxy).port}")
        make_api(webhook_urls=f"http://receiver.invalid/hook,{url}", webhook_secret=SECRET)
        announce(store, receivers=2)
        eventually(lambda: proxied and direct)
    assert len(proxied) == len(direct) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks4://lab:private@127.0.0.1:1"),
        ("HTTP_PROXY", "http://127.0.0.1:x"),
        ("SSL_CERT_FILE", "/none"),
    ],
)
def test_an_environment_that_cannot_send_is_refused_at_the_start(make_settings, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(pcdist.InvalidInput, match=name) as error:
        launch(make_settings(webhook_urls="http://receiver.invalid", webhook_secret=SECRET))
    assert "private" not in str(error.value)


@pytest.mark.parametrize(
    ("urls", "secret", "named"),
    [
        ("robot:80/private", SECRET, "URLS"),
        ("http://127.0.0.1/,http://999.0.0.1/private", SECRET, "URLS.*address 2"),
        ("http://127.0.0.1:99999/private", SECRET, "URLS"),
        ("http://[::private]/", SECRET, "URLS"),
        ("http://lab..private/", SECRET, "URLS"),
        ("http://xn--/private", SECRET, "URLS"),
        ("http://127.0.0.1/", "private", "SECRET"),
        ("http://127.0.0.1/", "private" + "a" * 26, "SECRET"),
    ],
)
def test_a_bad_setting_is_named_but_not_shown(urls, secret, named):
    with pytest.raises(pcdist.InvalidInput, match=f"PCDIST_WEBHOOK_{named}") as error:
        read_settings(webhook_urls=urls, webhook_secret=secret)
    assert "private" not in str(error.value)


@pytest.mark.parametrize(
    "secret", ["a" * length + padding for length in (32, 34, 35) for padding in ("", "=", "==")]
)
def test_a_secret_that_is_accepted_can_sign(secret):
    Webhook(read_settings(webhook_urls="http://127.0.0.1/", webhook_secret=secret).webhook_secret)


def test_a_background_task_that_fails_is_logged_shown_and_started_again(make_api, monkeypatch, caplog):
    mended, running = threading.Event(), threading.Event()

    async def listen(_):
        assert mended.is_set()
        running.set()
        await asyncio.Future()

    monkeypatch.setattr(Watcher, "listen", listen)
    monkeypatch.setattr(background, "RETRY_SECONDS", 0.2)
    http = make_api()
    refusal(http.get("/readyz"), 503, "following jobs")
    assert "a background task failed" in caplog.text
    mended.set()
    assert running.wait(30) and "following jobs" not in http.get("/readyz").text
