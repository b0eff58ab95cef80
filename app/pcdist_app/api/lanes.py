"""Keeps each sort of request from crowding out the others."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from pcdist.client.errors import Busy
from pcdist_app.settings import Settings


class Lane:
    """A few requests at a time, and a queue of bounded length behind them."""

    def __init__(self, what: str, settings: Settings) -> None:
        self._what = what
        self._most_waiting = settings.max_waiting_requests
        self._turns = anyio.Semaphore(settings.max_running_requests)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._turns.value and self._turns.statistics().tasks_waiting >= self._most_waiting:
            raise Busy(
                f"{self._most_waiting} {self._what} are waiting, which is the limit "
                "(PCDIST_MAX_WAITING_REQUESTS). Try again shortly."
            )
        async with self._turns:
            yield
