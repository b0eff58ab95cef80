"""Follows jobs without polling: one subscription to Redis wakes every request that waits for a job."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.asyncio import Redis

from pcdist.protocol.resources import Job
from pcdist_store.jobs import CHANGES_CHANNEL, Jobs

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
                async with Redis.from_url(self._redis_url) as redis, redis.pubsub() as subscription:
                    await subscription.subscribe(CHANGES_CHANNEL)
                    while True:
                        if message := await subscription.get_message(timeout=_RECHECK_SECONDS):
                            self._notify(message)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def follow(self, job: Job[Any]) -> AsyncGenerator[Job[Any], None]:
        """The job, and then each new state of it up to its end. It outlasts a restart of Redis."""
        changed = asyncio.Event()
        self._waiting[job.id].add(changed)
        try:
            yield job
            while not (job.finished or self._closed):
                changed.clear()
                with suppress(RedisError):
                    if (latest := await run_in_threadpool(self._jobs.get, job.id)) != job:
                        yield (job := latest)
                        continue
                # In Python 3.11, `wait_for` drops a cancellation that comes together with the change.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RECHECK_SECONDS):
                        await changed.wait()
        finally:
            self._waiting[job.id].discard(changed)
            if not self._waiting[job.id]:
                del self._waiting[job.id]

    async def wait(self, job: Job[Any], seconds: float) -> Job[Any]:
        """The job at its end, or as it is after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(self.follow(job)) as states:
                async for state in states:
                    job = state
        return job

    def close(self) -> None:
        """Let every waiting request answer with its job as it is, because the API is stopping."""
        self._closed = True
        self._wake(self._waiting)

    def _notify(self, message: dict[str, Any]) -> None:
        # Any job may have changed before the subscription began.
        self._wake([message["data"].decode()] if message["type"] == "message" else self._waiting)

    def _wake(self, ids: Iterable[str]) -> None:
        for id in ids:
            for changed in self._waiting.get(id, ()):
                changed.set()
