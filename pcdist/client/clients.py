"""The two clients. They differ only in how they wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import httpx

from pcdist.client.binding import Blocking, finish
from pcdist.client.calls.circuits import CircuitCalls
from pcdist.client.calls.distances import DistanceCalls
from pcdist.client.calls.jobs import job_model, job_path
from pcdist.client.calls.models import ModelCalls
from pcdist.client.connection import Value
from pcdist.client.errors import Unreachable
from pcdist.protocol.resources import Job


class Calls(CircuitCalls, DistanceCalls, ModelCalls):
    @contextmanager
    def _following(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as cause:
            raise self._unreachable(cause) from None

    def _cut_off(self) -> Unreachable:
        return Unreachable(f"{self.url} has stopped sending the job's events. The job may still be running.")

    def _events(self, job: Job[Any] | str, unread: bytearray, chunk: bytes) -> Iterator[Job[Any]]:
        """Those that `chunk` completes. httpx would also end a line at U+2028, which a name may hold."""
        unread += chunk
        if b"\n" in chunk or b"\r" in chunk:
            *lines, unread[:] = unread.replace(b"\r", b"\n").split(b"\n")
            yield from (self._parsed(job_model(job), bytes(line[5:])) for line in lines if line[:5] == b"data:")


class Client(Calls, Blocking):
    """A client of a pcdist service. Threads may share one.

    with Client("http://127.0.0.1:8000") as client:
        distance = client.l1("monday.json", "friday.json")
        job = client.l1.start("monday.json", "friday.json", tolerance=0)
        distance = client.wait(job)
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def job(self, job: Job[Value] | str) -> Job[Value]:
        """The job as it is now. While it runs, `result` is the best answer so far."""
        return finish(self._job, job)

    def wait(self, job: Job[Value] | str, *, timeout: float | None = None) -> Value:
        """The job's result, or its error. After `timeout` seconds this raises `StillRunning`."""
        return finish(self._wait, job, timeout)

    def cancel(self, job: Job[Value] | str) -> Job[Value]:
        """The job ends at once, and keeps its best result."""
        return finish(self._cancel, job)

    def follow(self, job: Job[Value] | str) -> Iterator[Job[Value]]:
        """The job now and after each change, up to its end."""
        with self._following(), self._http.stream("GET", f"{job_path(job)}/events") as response:
            if not response.is_success:
                response.read()
                raise self._error(response)
            unread = bytearray()
            for chunk in response.iter_bytes():
                for state in self._events(job, unread, chunk):
                    yield state
                    if state.finished:
                        return
        raise self._cut_off()

    def _open(self, **httpx_options: Any) -> None:
        self._http = httpx.Client(**httpx_options)

    async def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        return self._http.request(method, path, **request)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def _compute(self, work: Callable[[], Value]) -> Value:
        return work()


class AsyncClient(Calls):
    """`Client` for asyncio.

    async with AsyncClient("http://127.0.0.1:8000") as client:
        distance = await client.l1("monday.json", "friday.json")
    """

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def job(self, job: Job[Value] | str) -> Job[Value]:
        return await self._job(job)

    async def wait(self, job: Job[Value] | str, *, timeout: float | None = None) -> Value:
        return await self._wait(job, timeout)

    async def cancel(self, job: Job[Value] | str) -> Job[Value]:
        return await self._cancel(job)

    async def follow(self, job: Job[Value] | str) -> AsyncIterator[Job[Value]]:
        with self._following():
            async with self._http.stream("GET", f"{job_path(job)}/events") as response:
                if not response.is_success:
                    await response.aread()
                    raise self._error(response)
                unread = bytearray()
                async for chunk in response.aiter_bytes():
                    for state in self._events(job, unread, chunk):
                        yield state
                        if state.finished:
                            return
        raise self._cut_off()

    def _open(self, **httpx_options: Any) -> None:
        self._http = httpx.AsyncClient(**httpx_options)

    async def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        return await self._http.request(method, path, **request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _compute(self, work: Callable[[], Value]) -> Value:
        return await asyncio.to_thread(work)
