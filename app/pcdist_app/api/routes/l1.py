"""The L1 distance of two stored circuits."""

from functools import partial

from fastapi import Response

from pcdist.distance.monte_carlo.estimate import estimate_l1, expected_seconds
from pcdist.distance.result import Distance
from pcdist.errors import LimitExceeded
from pcdist.protocol.requests import ExactRequest, MonteCarloRequest
from pcdist_app.api.context import Service
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import api_router
from pcdist_worker.kinds import exact_l1
from pcdist_worker.kinds.support_union import cached_support_union

router = api_router("distances")


@job_route(router, "/l1/exact", Distance)
async def exact(request: ExactRequest, start_job: StartJob) -> Response:
    """L1 with an interval that holds with certainty: exact where that is cheap, otherwise within `tolerance`."""
    return await start_job(exact_l1.kind, request)


@router.post("/l1/monte-carlo")
def monte_carlo(request: MonteCarloRequest, service: Service) -> Distance:
    """An estimate of L1 for any two circuits, with a confidence interval."""
    settings = service.settings
    if (request.samples or 0) > (most := settings.max_samples):
        raise LimitExceeded(f"`samples` is over {most:,}, which is the limit (PCDIST_MAX_SAMPLES).")
    p, q = service.store.circuits.load(request.p), service.store.circuits.load(request.q)
    if (expected := expected_seconds(p, q, request)) > settings.max_request_seconds:
        raise LimitExceeded(
            f"These samples would take about {expected:.2g} seconds, and the limit for a request is "
            f"{settings.max_request_seconds:g} (PCDIST_MAX_REQUEST_SECONDS). Ask for fewer, or use /v1/l1/exact."
        )
    return estimate_l1(
        p,
        q,
        max_samples=settings.max_samples,
        max_seconds=settings.max_request_seconds,
        supports=partial(cached_support_union, service.store.cache),
        **request.model_dump(exclude={"p", "q"}),
    )
