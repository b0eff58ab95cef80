"""Keeps heavy work off the event loop, and each sort of it from crowding out the others."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio

from pcdist.client.errors import Busy
from pcdist_app.settings import Settings

Value = TypeVar("Value")


class Lane:
    """A few requests at a time, and a queue of bounded length behind them."""

    def __init__(self, what: str, settings: Settings) -> None:
        self._what = what
        self._most_waiting = settings.max_waiting_requests
        self._turns = anyio.Semaphore(settings.max_running_requests)
        self._threads = anyio.CapacityLimiter(settings.max_running_requests)

    async def run(self, work: Callable[[], Value]) -> Value:
        """Wait for a turn, and do `work` in a thread."""
        async with self.turn():
            return await self.in_thread(work)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._turns.value and self._turns.statistics().tasks_waiting >= self._most_waiting:
            raise Busy(
                f"{self._most_waiting} {self._what} are waiting, which is the limit "
                "(PCDIST_MAX_WAITING_REQUESTS). Try again shortly."
            )
        async with self._turns:
            yield

    async def in_thread(self, work: Callable[[], Value]) -> Value:
        return await anyio.to_thread.run_sync(work, limiter=self._threads)
