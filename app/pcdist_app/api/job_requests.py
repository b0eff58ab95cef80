"""What every route that starts a job shares: its headers and its reply."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Response

from pcdist.protocol.resources import Job
from pcdist.runtime.base_models import Result
from pcdist_app.api.context import Service
from pcdist_app.api.waiting import Prefer
from pcdist_worker.kind import Kind, Request, Upload


class JobStarter:
    """`prefer` is here for the OpenAPI document. No helper is held up by it: the API waits, in handover.py."""

    def __init__(
        self,
        service: Service,
        prefer: Prefer = None,
        idempotency_key: Annotated[
            str | None, Header(max_length=255, description="A retry with the same key gets the same job.")
        ] = None,
    ) -> None:
        self._submitter = service.submitter
        self._idempotency_key = idempotency_key

    async def __call__(
        self, kind: Kind[Request, Any], request: Request, *, uploads: Sequence[Upload] = ()
    ) -> Response:
        job = self._submitter.submit(kind, request, idempotency_key=self._idempotency_key, uploads=uploads)
        return Response(job.model_dump_json(), 202, {"Location": f"/v1/jobs/{job.id}"}, "application/json")


StartJob = Annotated[JobStarter, Depends()]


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
