"""The events that wait for one receiver of webhooks. Each is written in the same step as what it tells of."""

import hashlib
import math
from typing import NamedTuple

from redis import Redis

from pcdist_store.scripts import Script

LIFETIME_SECONDS = 7 * 86400
"""How long an event is tried, and how long a receiver that no API process names any more still gets new ones."""


class WebhookEvent(NamedTuple):
    text: bytes
    """JSON, with `type`, `timestamp` in seconds and `data`."""
    age: float


class Outbox:
    """Redis learns only a hash of the address, which may hold a token."""

    def __init__(self, redis: Redis, url: str) -> None:
        self._redis, self._script = redis, Script(redis, "outbox")
        self._receiver = hashlib.sha256(url.encode()).hexdigest()[:16]

    def claim(self, lease_seconds: float) -> WebhookEvent | None:
        """From the first call on, events are kept for this receiver."""
        found = self._script("claim", self._receiver, lease_seconds, LIFETIME_SECONDS)
        return WebhookEvent(found[0], float(found[1])) if found else None

    def postpone(self, event: WebhookEvent, seconds: float) -> None:
        self._script("postpone", self._receiver, event.text, seconds)

    def rest(self, seconds: float) -> None:
        """For so long, `claim` gives no event, in any process."""
        self._redis.set(f"outbox:{self._receiver}:rest", 1, px=math.ceil(seconds * 1000))

    def waiting(self) -> int:
        return self._redis.zcard(f"outbox:{self._receiver}")

    def remove(self, event: WebhookEvent) -> None:
        self._redis.zrem(f"outbox:{self._receiver}", event.text)
