"""Webhooks, against receivers on loopback."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

import pcdist
from pcdist.client import Client
from pcdist_app.settings import read_settings
from tests.service.calls import shifted_boxes, start, upload_pair
from tests.service.processes import Serve, eventually

SECRET = f"whsec_{base64.b64encode(bytes(range(32))).decode()}"


@contextmanager
def receiver(answer):
    """Gives its address, and a list of the id, the verified event and the status of each delivery."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = Webhook(SECRET).verify(
                self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
            )
            received.append((self.headers["webhook-id"], event, status := answer()))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook?token=private", received
        finally:
            server.shutdown()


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


@pytest.mark.parametrize(
    ("urls", "secret", "named"), [("robot:80/private", SECRET, "URLS"), ("http://127.0.0.1/", "private", "SECRET")]
)
def test_a_bad_setting_is_named_but_not_shown(urls, secret, named):
    with pytest.raises(pcdist.InvalidInput, match=f"PCDIST_WEBHOOK_{named}") as error:
        read_settings(webhook_urls=urls, webhook_secret=secret)
    assert "private" not in str(error.value)
