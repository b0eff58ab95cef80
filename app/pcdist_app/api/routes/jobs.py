"""Jobs of all kinds: look, wait, follow and cancel."""

from collections.abc import AsyncIterable
from contextlib import aclosing
from enum import StrEnum
from typing import Annotated

import structlog
from fastapi import Depends, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from pcdist.protocol.resources import Job, JobStatus, Page
from pcdist_app.api.context import Front
from pcdist_app.api.routing import Limit, Offset, api_router
from pcdist_app.api.waiting import Prefer, wait_seconds
from pcdist_store.jobs import JobRecord
from pcdist_worker.kinds import all_kinds

router = api_router("jobs", in_front=True)

KindName = StrEnum("KindName", {name: name for name in sorted(all_kinds())})  # type: ignore[misc]


async def _found(id: str, front: Front) -> JobRecord:
    record = await run_in_threadpool(front.store.jobs.record, id)
    structlog.contextvars.bind_contextvars(job_id=id)
    return record


Found = Annotated[JobRecord, Depends(_found)]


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


@router.get("/jobs/{id}", response_model=Job)
async def get_job(record: Found, front: Front, prefer: Prefer = None) -> Response:
    """While the job runs, `result` is the best answer so far."""
    if seconds := wait_seconds(front, prefer):
        record = await front.watcher.wait(record, seconds)
    return Response(record.json(), media_type="application/json")


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(record: Found, front: Front) -> AsyncIterable[Job]:
    """Server-sent events: the job now, and after each change. The stream ends with the job."""
    async with aclosing(front.watcher.follow(record)) as states:
        async for state in states:
            yield ServerSentEvent(raw_data=state.json().decode())  # type: ignore[misc]


@router.post("/jobs/{id}/cancel")
def cancel_job(record: Found, front: Front) -> Job:
    """The job ends at once and keeps its best result. The same request later goes on from its checkpoint."""
    return front.store.jobs.cancel(record.job.id)
