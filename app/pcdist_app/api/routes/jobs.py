"""Jobs of all kinds: look, wait, follow and cancel."""

from collections.abc import AsyncIterable
from contextlib import aclosing
from enum import StrEnum
from typing import Annotated, Any

import structlog
from fastapi import Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from pcdist.protocol.resources import Job, JobStatus, Page
from pcdist_app.api.context import Service
from pcdist_app.api.job_requests import WaitSeconds
from pcdist_app.api.routing import Limit, Offset, api_router
from pcdist_worker.kinds import all_kinds

router = api_router("jobs")

KindName = StrEnum("KindName", {name: name for name in sorted(all_kinds())})  # type: ignore[misc]


async def _found(id: str, service: Service) -> Job[Any]:
    job = await run_in_threadpool(service.store.jobs.get, id)
    structlog.contextvars.bind_contextvars(job_id=job.id)
    return job


FoundJob = Annotated[Job[Any], Depends(_found)]


@router.get("/jobs")
def list_jobs(
    service: Service,
    status: JobStatus | None = None,
    kind: KindName | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[Job]:
    """Newest first. A result of over 16 KiB is left out here: get the job itself."""
    return service.store.jobs.page(offset, limit, status, kind)


@router.get("/jobs/{id}")
async def get_job(job: FoundJob, service: Service, wait: WaitSeconds) -> Job:
    """While the job runs, `result` is the best answer so far."""
    return await service.watcher.wait(job, wait) if wait else job


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(job: FoundJob, service: Service) -> AsyncIterable[Job]:
    """Server-sent events: the job now, and after each change. The stream ends with the job."""
    async with aclosing(service.watcher.follow(job)) as states:
        async for state in states:
            yield state


@router.post("/jobs/{id}/cancel")
def cancel_job(job: FoundJob, service: Service) -> Job:
    """The job ends at once and keeps its best result. One that has ended stays as it is."""
    return service.store.jobs.cancel(job.id)
