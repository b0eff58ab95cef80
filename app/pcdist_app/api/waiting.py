"""`Prefer: wait=SECONDS`, of RFC 7240."""

import re
from typing import Annotated
from urllib.request import parse_http_list

from fastapi import Header, Response
from fastapi.concurrency import run_in_threadpool

from pcdist_app.api.context import FrontContext

Prefer = Annotated[list[str] | None, Header(description="`wait=SECONDS` holds the reply until the job ends.")]


def wait_seconds(front: FrontContext, headers: list[str] | None) -> float:
    """Several headers are one list, of which the first `wait` counts. What follows a semicolon is a parameter."""
    for preference in parse_http_list(",".join(headers or ())):
        if match := re.match(r'wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', preference, re.IGNORECASE):
            return min(float(match[1]), front.settings.max_wait_seconds)
    return 0


async def after_waiting(front: FrontContext, job_id: str, seconds: float) -> Response:
    """The reply to a request that has started this job."""
    record = await front.watcher.wait(await run_in_threadpool(front.store.jobs.record, job_id), seconds)
    headers = {"Location": f"/v1/jobs/{job_id}"}
    return Response(record.json(), 200 if record.job.finished else 202, headers, "application/json")
