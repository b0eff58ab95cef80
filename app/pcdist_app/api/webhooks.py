"""Sends events to the operator's addresses, as Standard Webhooks. The API does it, so no job waits for one."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import structlog
from redis import Redis, RedisError
from standardwebhooks import Webhook

from pcdist_app.settings import Settings
from pcdist_store.outbox import LIFETIME_SECONDS, Event, Outbox

POLL_SECONDS = 0.25
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 3600.0

log = structlog.get_logger("pcdist.webhooks")
# It would log each address whole, with any token in it.
logging.getLogger("httpx").setLevel(logging.WARNING)


async def send_webhooks(redis: Redis, settings: Settings) -> None:
    """Runs for as long as the API does. Each receiver has its own queue, so a dead one holds up no other."""
    await asyncio.gather(*(_Sender(redis, settings, url).run() for url in dict.fromkeys(settings.webhook_urls)))


class _Sender:
    def __init__(self, redis: Redis, settings: Settings, url: str) -> None:
        self._url, self._outbox = httpx.URL(url), Outbox(redis, url)
        self._signer, self._timeout = Webhook(settings.webhook_secret), settings.webhook_timeout_seconds

    async def run(self) -> None:
        # A proxy from the environment would take "localhost" for itself.
        remote = self._url.host not in ("127.0.0.1", "::1", "localhost")
        async with httpx.AsyncClient(timeout=None, trust_env=remote) as http:
            while True:
                with suppress(RedisError):
                    while event := await asyncio.to_thread(self._outbox.claim, 2 * self._timeout):
                        await asyncio.to_thread(self._settle, event, await self._post(http, event))
                await asyncio.sleep(POLL_SECONDS)

    async def _post(self, http: httpx.AsyncClient, event: Event) -> str | None:
        """Gives what went wrong. No redirect is followed, and the reply's body is not read."""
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
                    return None if response.is_success else f"status {response.status_code}"
        except Exception as error:  # Whatever it is, the next events must still go out.
            return type(error).__name__

    def _settle(self, event: Event, fault: str | None) -> None:
        if fault and event.age < LIFETIME_SECONDS:
            # To wait as long as the event is old doubles the pause each time.
            self._outbox.postpone(event, min(max(event.age, FIRST_PAUSE), LONGEST_PAUSE))
            log.warning("a webhook will be sent again", host=self._url.host, reason=fault)
            return
        self._outbox.remove(event)
        if fault:
            log.error("a webhook was given up", host=self._url.host, reason=fault)
