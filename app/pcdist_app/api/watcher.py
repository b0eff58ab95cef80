"""Follows jobs without polling: one subscription to Redis wakes every request that waits for a job."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import parse_url

from pcdist_store.jobs import CHANGES_CHANNEL, JobRecord, Jobs

_RECONNECT_SECONDS = 0.2
_RECHECK_SECONDS = 5
"""A message can be lost without a sign, so a waiting request also looks for itself now and then."""


class Watcher:
    def __init__(self, jobs: Jobs, redis_url: str) -> None:
        self._jobs = jobs
        self._redis_url = redis_url
        self._waiting: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    async def listen(self) -> None:
        """Runs for as long as the API does."""
        while True:
            with suppress(RedisError, OSError):
                async with self._connect() as redis, redis.pubsub() as subscription:
                    await subscription.subscribe(CHANGES_CHANNEL)
                    while True:
                        if message := await subscription.get_message(timeout=_RECHECK_SECONDS):
                            self._notify(message)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def follow(self, record: JobRecord) -> AsyncGenerator[JobRecord, None]:
        """The job, and then each new state of it up to its end. It outlasts a restart of Redis."""
        id, changed = record.job.id, asyncio.Event()
        self._waiting[id].add(changed)
        try:
            yield record
            while not (record.job.finished or self._closed):
                changed.clear()
                with suppress(RedisError):
                    if (latest := await run_in_threadpool(self._jobs.record, id)) != record:
                        yield (record := latest)
                        continue
                # In Python 3.11, `wait_for` drops a cancellation that comes together with the change.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RECHECK_SECONDS):
                        await changed.wait()
        finally:
            self._waiting[id].discard(changed)
            if not self._waiting[id]:
                del self._waiting[id]

    async def wait(self, record: JobRecord, seconds: float) -> JobRecord:
        """The job at its end, or as it is after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(self.follow(record)) as states:
                async for state in states:
                    record = state
        return record

    def close(self) -> None:
        """Let every waiting request answer with its job as it is, because the API is stopping."""
        self._closed = True
        self._wake(self._waiting)

    def _connect(self) -> Redis:
        """As for the store, replies are bytes whatever the URL says."""
        options: dict[str, Any] = {**parse_url(self._redis_url), "decode_responses": False}
        return Redis.from_pool(ConnectionPool(**options))

    def _notify(self, message: dict[str, Any]) -> None:
        # Any job may have changed before the subscription began.
        self._wake([message["data"].decode()] if message["type"] == "message" else self._waiting)

    def _wake(self, ids: Iterable[str]) -> None:
        for id in ids:
            for changed in self._waiting.get(id, ()):
                changed.set()
