"""The API's work beside its requests. None of it may end unnoticed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import anyio
import structlog
from redis import RedisError

from pcdist.client.errors import ServiceError

RETRY_SECONDS = 5
Task = Callable[[], Awaitable[None]]
"""It is meant to run for as long as the API does."""

log = structlog.get_logger("pcdist.api")


class Background:
    def __init__(self) -> None:
        self.failing: set[str] = set()
        """The tasks that have met a fault, and wait to be started again."""

    @asynccontextmanager
    async def running(self, tasks: Mapping[str, Task]) -> AsyncIterator[None]:
        started = [asyncio.create_task(self._keep_running(name, task)) for name, task in tasks.items()]
        try:
            yield
        finally:
            for each in started:
                each.cancel()

    async def _keep_running(self, name: str, task: Task) -> None:
        while True:
            try:
                await task()
            except Exception:
                log.exception("a background task failed, and will start again", task=name)
            self.failing.add(name)
            await asyncio.sleep(RETRY_SECONDS)
            self.failing.remove(name)


async def repeat(chore: Callable[[], None], seconds: float) -> None:
    """Run a chore of the store in a thread, with pauses. One that the store holds up is tried again sooner."""
    while True:
        pause = seconds
        try:
            await anyio.to_thread.run_sync(chore, abandon_on_cancel=True)
        except RedisError:  # /readyz tells of it.
            pause = min(seconds, RETRY_SECONDS)
        except ServiceError as error:
            log.warning("files wait to be moved or deleted", reason=str(error))
            pause = RETRY_SECONDS
        await asyncio.sleep(pause)
