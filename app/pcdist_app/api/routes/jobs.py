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
from pcdist_app.api.context import Front
from pcdist_app.api.routing import Limit, Offset, api_router
from pcdist_app.api.waiting import Prefer, wait_seconds
from pcdist_worker.kinds import all_kinds

router = api_router("jobs", in_front=True)

KindName = StrEnum("KindName", {name: name for name in sorted(all_kinds())})  # type: ignore[misc]


async def _found(id: str, front: Front) -> Job[Any]:
    job = await run_in_threadpool(front.store.jobs.get, id)
    structlog.contextvars.bind_contextvars(job_id=job.id)
    return job


FoundJob = Annotated[Job[Any], Depends(_found)]


@router.get("/jobs")
def list_jobs(
    front: Front,
    status: JobStatus | None = None,
    kind: KindName | None = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[Job]:
    """Newest first. A result of over 16 KiB is left out here: get the job itself."""
    return front.store.jobs.page(offset, limit, status, kind)


@router.get("/jobs/{id}")
async def get_job(job: FoundJob, front: Front, prefer: Prefer = None) -> Job:
    """While the job runs, `result` is the best answer so far."""
    seconds = wait_seconds(front, prefer)
    return await front.watcher.wait(job, seconds) if seconds else job


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(job: FoundJob, front: Front) -> AsyncIterable[Job]:
    """Server-sent events: the job now, and after each change. The stream ends with the job."""
    async with aclosing(front.watcher.follow(job)) as states:
        async for state in states:
            yield state


@router.post("/jobs/{id}/cancel")
def cancel_job(job: FoundJob, front: Front) -> Job:
    """The job ends at once and keeps its best result. One that has ended stays as it is."""
    return front.store.jobs.cancel(job.id)
