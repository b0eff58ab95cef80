"""Jobs, and the state of the service."""

import math
import time
import uuid
from asyncio import CancelledError
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from pcdist.client.binding import operation
from pcdist.client.bodies import checked_id
from pcdist.client.connection import Connection
from pcdist.client.errors import JobCancelled, StillRunning, error_of
from pcdist.client.progress import progress_bar
from pcdist.protocol.omission import without_none
from pcdist.protocol.resources import Health, Job, JobStatus, Page, Readiness

Value = TypeVar("Value")

HOLD_SECONDS, HOLD_SECONDS_WITH_BAR = 20.0, 0.5
"""How long the service is asked to hold a reply, while the job has not ended."""
POLL_SECONDS = 0.25
FAREWELL_SECONDS = 2.0


class JobCalls(Connection):
    @operation
    async def health(self) -> Health:
        return await self._call(Health, "GET", "/healthz")

    @operation
    async def ready(self, *, timeout: float = 0.0) -> Readiness:
        """Raises `Unavailable` unless the service is ready within `timeout` seconds."""
        return await self._call(Readiness, "GET", "/readyz", until=time.monotonic() + timeout)

    @operation
    async def metrics(self) -> str:
        return (await self._request("GET", "/metrics")).text

    @operation
    async def jobs(
        self, *, status: JobStatus | None = None, kind: str | None = None, offset: int = 0, limit: int = 100
    ) -> Page[Job[Any]]:
        """Newest first. Large results are left out."""
        query = without_none(status=status, kind=kind, offset=offset, limit=limit)
        return await self._call(Page[Job[Any]], "GET", "/v1/jobs", params=query)

    async def _job(self, job: Job[Any] | str, **request: Any) -> Job[Any]:
        return await self._call(job_model(job), "GET", job_path(job), **request)

    async def _cancel(self, job: Job[Any] | str) -> Job[Any]:
        return await self._call(job_model(job), "POST", f"{job_path(job)}/cancel")

    async def _wait(self, job: Job[Any] | str, timeout: float | None = None) -> Any:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        current = await self._latest(job, deadline)
        with progress_bar(current.kind, shown=self._shows_progress) as update:
            while not current.finished:
                update(current.progress, current.result)
                if time.monotonic() >= deadline:
                    raise StillRunning(f"Job {current.id} is still {current.status} after {timeout:g} seconds.")
                current = await self._later(current, deadline)
        return job_result(current)

    async def _latest(self, job: Job[Any] | str, deadline: float) -> Job[Any]:
        """A handle shows that the address is right, so an outage is worth waiting out. An id does not."""
        if not isinstance(job, Job):
            return await self._job(job)
        if job.finished and job.result:
            return job
        return await self._job(job, until=min(time.monotonic() + self._outage_seconds, deadline))

    async def _later(self, job: Job[Value], deadline: float) -> Job[Value]:
        began = time.monotonic()
        hold = HOLD_SECONDS_WITH_BAR if self._shows_progress else HOLD_SECONDS
        hold = max(min(hold, self._timeout / 2, deadline - began), 0)
        until = min(began + hold + self._outage_seconds, deadline)
        job = await self._job(job, headers={"Prefer": f"wait={hold:.3f}"}, until=until)
        if not job.finished:
            # A service may be set to hold no reply.
            await self._sleep(max(min(POLL_SECONDS, hold) - (time.monotonic() - began), 0))
        return job

    async def _start(
        self, result: type[Value], path: str, *, key: str | None = None, **request: Any
    ) -> Job[Value]:
        headers = {"Idempotency-Key": quote(key) if key else uuid.uuid4().hex}
        return await self._call(Job[result], "POST", path, headers=headers, **request)  # type: ignore[valid-type]

    async def _see_through(self, job: Job[Value]) -> Value:
        """The caller never gets this job's id, so an interrupted wait must not leave the job running."""
        try:
            return await self._wait(job)
        except (KeyboardInterrupt, CancelledError):
            with suppress(httpx.RequestError):
                await self._send("POST", f"{job_path(job)}/cancel", timeout=FAREWELL_SECONDS)
            raise


def job_path(job: Job[Any] | str) -> str:
    return f"/v1/jobs/{checked_id(job.id if isinstance(job, Job) else job)}"


def job_model(job: Job[Any] | str) -> type[Job[Any]]:
    """A handle knows the class of its result. With only an id, the result is a dict."""
    return type(job) if isinstance(job, Job) else Job[Any]


def job_result(job: Job[Value]) -> Value:
    if job.status == "cancelled":
        raise JobCancelled(f"Job {job.id} was cancelled.")
    if job.error:
        raise error_of(job.error)
    assert job.result is not None
    return job.result
