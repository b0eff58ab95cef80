"""Sends events to the operator's addresses, as Standard Webhooks. The API does it, so no job waits for one."""

import asyncio
import hashlib
import json
import logging
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import NamedTuple

import httpx
import structlog
from redis import Redis, RedisError
from standardwebhooks import Webhook

from pcdist.errors import InvalidInput
from pcdist_app.settings import Settings
from pcdist_store.outbox import LIFETIME_SECONDS, Outbox, WebhookEvent

POLL_SECONDS = 0.25
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 3600.0
LONGEST_RETRY_AFTER = 86400.0
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)

# It would log each address whole, with any token in it.
logging.getLogger("httpx").setLevel(logging.WARNING)


class _Failure(NamedTuple):
    reason: str
    rest_seconds: float = 0
    """How long the receiver wants no event at all."""


def http_client(url: str) -> httpx.AsyncClient:
    """Raises `InvalidInput` if the environment's certificates or proxy cannot be used."""
    try:
        certificates = httpx.create_ssl_context()
    except OSError as error:
        raise InvalidInput(f"Webhooks cannot use the certificates of SSL_CERT_FILE: {error.strerror}.") from None
    # A proxy would take "localhost" for itself.
    local = re.fullmatch(r"localhost|::1|127(\.\d+){3}", httpx.URL(url).host)
    try:
        return httpx.AsyncClient(timeout=None, verify=certificates, trust_env=not local)
    except (ValueError, httpx.InvalidURL):
        # Its message may quote the proxy's password.
        raise InvalidInput(
            "Webhooks cannot use the proxy of HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY. "
            "A proxy's address must begin with http://, https://, socks5:// or socks5h://."
        ) from None


class Sender:
    """Each receiver has its own queue and task, so a dead one holds up no other."""

    def __init__(self, redis: Redis, settings: Settings, number: int, url: str) -> None:
        """Logs and metrics call the receiver by its `number`, since its address may hold a token."""
        self.number, self.outbox = number, Outbox(redis, url)
        self.gone = False
        self.failures = 0
        self._url = url
        self._signer, self._timeout = Webhook(settings.webhook_secret), settings.webhook_timeout_seconds
        self._log = structlog.get_logger("pcdist.webhooks", receiver=number, host=httpx.URL(url).host)

    async def run(self) -> None:
        async with http_client(self._url) as http:
            while True:
                with suppress(RedisError):
                    while not self.gone and (
                        event := await asyncio.to_thread(self.outbox.claim, 2 * self._timeout)
                    ):
                        await asyncio.to_thread(self._settle, event, await self._post(http, event))
                await asyncio.sleep(POLL_SECONDS)

    async def _post(self, http: httpx.AsyncClient, event: WebhookEvent) -> _Failure | None:
        """No redirect is followed, and the reply's body is not read."""
        fields, now = json.loads(event.text), datetime.now(UTC)
        body = json.dumps(fields | {"timestamp": datetime.fromtimestamp(fields["timestamp"], UTC).isoformat()})
        id = f"msg_{hashlib.sha256(event.text).hexdigest()[:32]}"
        headers = {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body),
        }
        try:
            async with asyncio.timeout(self._timeout):
                async with http.stream("POST", self._url, content=body, headers=headers) as response:
                    self.gone = response.status_code == HTTPStatus.GONE
        except Exception as error:  # Whatever it is, the next events must still go out.
            unverified = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return _Failure(
                "its certificate is not trusted: see SSL_CERT_FILE" if unverified else type(error).__name__
            )
        return None if response.is_success else _Failure(f"status {response.status_code}", _rest_seconds(response))

    def _settle(self, event: WebhookEvent, failure: _Failure | None) -> None:
        if failure is None:
            self.outbox.remove(event)
            return
        self.failures += 1
        if failure.rest_seconds:
            self.outbox.rest(failure.rest_seconds)
        if self.gone:
            self._log.error("a receiver answered 410 Gone, and gets no webhook until the service starts again")
            self.outbox.postpone(event, 0)
        elif event.age < LIFETIME_SECONDS:
            # To wait as long as the event is old doubles the pause each time.
            self.outbox.postpone(event, min(max(event.age, FIRST_PAUSE), LONGEST_PAUSE))
            self._log.warning("a webhook will be sent again", reason=failure.reason)
        else:
            self.outbox.remove(event)
            self._log.error("a webhook was given up", reason=failure.reason)


def _rest_seconds(response: httpx.Response) -> float:
    """`Retry-After` is a number of seconds, or a date."""
    text, asked = response.headers.get("retry-after", ""), 0.0
    with suppress(ValueError, OverflowError):
        asked = mktime_tz(date) - time.time() if (date := parsedate_tz(text)) else int(text)
    return min(max(asked, FIRST_PAUSE if response.status_code in _OVERLOADED else 0), LONGEST_RETRY_AFTER)
