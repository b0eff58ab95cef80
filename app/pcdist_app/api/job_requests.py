"""What every route that starts a job shares: `Prefer: wait`, `Idempotency-Key` and the reply."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

import structlog
from fastapi import APIRouter, Depends, Header, Response

from pcdist.protocol.resources import Job
from pcdist.runtime.base_models import Result
from pcdist_app.api.context import Service
from pcdist_worker.kind import Kind, Request, Upload


async def _wait_seconds(
    service: Service,
    prefer: Annotated[str, Header(description="`wait=SECONDS` holds the reply until the job ends.")] = "",
) -> float:
    match = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE)
    return min(float(match[1]), service.settings.max_wait_seconds) if match else 0


WaitSeconds = Annotated[float, Depends(_wait_seconds)]


class JobStarter:
    def __init__(self, service: Service, wait: float, idempotency_key: str | None) -> None:
        self._service = service
        self._wait = wait
        self._idempotency_key = idempotency_key

    async def __call__(
        self, kind: Kind[Request, Any], request: Request, *, uploads: Sequence[Upload] = ()
    ) -> Response:
        service, key = self._service, self._idempotency_key
        submit = partial(service.submitter.submit, kind, request, idempotency_key=key, uploads=uploads)
        job = await service.submitting.run(submit)
        structlog.contextvars.bind_contextvars(job_id=job.id)
        if self._wait:
            job = await service.watcher.wait(job, self._wait)
        status = 200 if self._wait and job.finished else 202
        return Response(job.model_dump_json(), status, {"Location": f"/v1/jobs/{job.id}"}, "application/json")


async def _starter(
    service: Service,
    wait: WaitSeconds,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="A retry with the same key gets the same job.")
    ] = None,
) -> JobStarter:
    return JobStarter(service, wait, idempotency_key)


StartJob = Annotated[JobStarter, Depends(_starter)]


def job_route(router: APIRouter, path: str, result: type[Result], **options: Any) -> Callable[..., Any]:
    """Like `router.post(path)`, for a route that answers with a job that has this `result`."""
    model = Job[result]  # type: ignore[valid-type]
    return router.post(
        path,
        status_code=202,
        response_model=model,
        response_description="The job, which is also at `Location`.",
        responses={200: {"model": model, "description": "The job, which has ended within `Prefer: wait`."}},
        **options,
    )
