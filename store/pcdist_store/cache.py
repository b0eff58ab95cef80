"""Values that can be computed again, by content, shared by all processes and bounded in size."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import Redis
from redis.exceptions import LockError, OutOfMemoryError

from pcdist.version import VERSION
from pcdist_store import blobs, codec
from pcdist_store.heartbeat import renewing
from pcdist_store.scripts import Script
from pcdist_store.settings import StoreSettings

Entry = tuple[str | bytes | int, ...]
"""The arguments of `put` in lua/cache.lua, or none for a value that does not fit."""


def content_key(*parts: Any) -> str:
    """A name for JSON data. It changes with the release, since another release may compute otherwise."""
    return hashlib.sha256(json.dumps([VERSION, *parts], sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """Keys come from `content_key`. A value is whatever `codec.encode` takes, but not None."""

    def __init__(self, redis: Redis, settings: StoreSettings) -> None:
        self._redis = redis
        self._settings = settings
        self._script = Script(redis, "cache")

    def get(self, key: str) -> Any:
        data = self._script("touch", key) and blobs.read(self._redis, f"cache:entry:{key}")
        return codec.decode(data) if data else None

    def put(self, key: str, value: Any) -> None:
        """A value for which there is no room is not kept."""
        if entry := self.entry(key, value):
            with suppress(OutOfMemoryError):
                self._script("put", *entry)

    def entry(self, key: str, value: Any) -> Entry:
        data, bound = codec.encode(value), self._settings.cache_bytes
        if len(data) <= bound:
            with suppress(OutOfMemoryError):
                return key, len(data), bound, *blobs.stage(self._redis, data)
        return ()

    def get_or_compute(self, key: str, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """The value, and whether it was cached. Of callers at the same time, one computes and the rest wait."""
        if (value := self.get(key)) is not None:
            return value, True
        lease = self._settings.lease_seconds
        lock = self._redis.lock(f"cache:lock:{key}", timeout=lease, sleep=0.02, thread_local=False)
        lock.acquire()
        try:
            if (value := self.get(key)) is not None:
                return value, True
            with renewing(lock.reacquire, lease):
                value = compute()
                self.put(key, value)
            return value, False
        finally:
            with suppress(LockError):
                lock.release()

    def size(self) -> int:
        return int(self._redis.get("cache:bytes") or 0)
