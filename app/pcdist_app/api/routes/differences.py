"""How and where circuits differ, beyond the L1 distance of one pair."""

from fastapi import Response

from pcdist.analysis.drift.drift_result import DriftResult
from pcdist.analysis.explain.explaining import difference_map
from pcdist.analysis.explain.explanation import DifferenceMap, Explanation
from pcdist.analysis.matrix.distance_matrix import DistanceMatrix
from pcdist.distance.divergences.quantities import Divergences
from pcdist.distance.higher_density.event import HigherDensityEvent
from pcdist.protocol import requests
from pcdist_app.api.context import Service
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import api_router
from pcdist_worker.kinds import divergences, drift, explain, higher_density, matrix, support_union

router = api_router("distances")


@job_route(router, "/l1/explain", Explanation)
async def explain_l1(request: requests.ExplainRequest, start_job: StartJob) -> Response:
    """The variables ranked by how much they differ, the regions that carry the difference, and data for plots."""
    return await start_job(explain.kind, request)


@router.post("/l1/difference-map", response_model=DifferenceMap)
def map_difference(request: requests.MapRequest, service: Service) -> Response:
    """p − q over a grid of any two variables, answered at once."""
    p, q = service.store.circuits.load(request.p), service.store.circuits.load(request.q)
    found = difference_map(p, q, **request.model_dump(exclude={"p", "q"}))
    return Response(found.model_dump_json(), media_type="application/json")


@job_route(router, "/l1/higher-density-event", HigherDensityEvent)
async def find_higher_density(request: requests.HigherDensityRequest, start_job: StartJob) -> Response:
    """E = {p > q} as disjoint boxes, with P(E), Q(E) and L1."""
    return await start_job(higher_density.kind, request)


@job_route(router, "/l1/matrix", DistanceMatrix)
async def l1_matrix(request: requests.MatrixRequest, start_job: StartJob) -> Response:
    """L1 with its interval for every pair of circuits. The options, `time_limit` too, apply to each pair."""
    return await start_job(matrix.kind, request)


@job_route(router, "/divergences", Divergences)
async def measure_divergences(request: requests.DivergenceRequest, start_job: StartJob) -> Response:
    """KL both ways, entropies, Hellinger, Jensen-Shannon and squared L2, each with its guarantee."""
    return await start_job(divergences.kind, request)


@job_route(router, "/drift", DriftResult)
async def check_drift(request: requests.DriftRequest, start_job: StartJob) -> Response:
    """Whether the source of a dataset has changed, and in what."""
    return await start_job(drift.kind, request)


@job_route(router, "/support-unions", requests.CachedSupport)
async def unite_supports(request: requests.SupportUnionRequest, start_job: StartJob) -> Response:
    """Cover both supports with boxes, and cache the cover for the `uniform` estimator."""
    return await start_job(support_union.kind, request)
