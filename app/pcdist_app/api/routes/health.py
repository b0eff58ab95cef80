"""Probes and metrics. They answer without a key, and no other work can crowd them out."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from pcdist.client.errors import Unavailable
from pcdist.protocol.resources import Health, Readiness
from pcdist.version import VERSION
from pcdist_app.api.context import Front
from pcdist_app.api.problems import documented

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health() -> Health:
    """The API process is alive."""
    return Health()


@router.get("/readyz", responses={503: documented("Not ready.")})
async def readiness(front: Front) -> Readiness:
    """Redis answers, the kernels are warm, and no background task has failed."""
    workers = await to_thread.run_sync(front.store.workers, limiter=front.probing)
    if failing := front.background.failing:
        raise Unavailable(f"The API has met a fault in {' and in '.join(sorted(failing))}. See its log.")
    if not front.warm:
        raise Unavailable("The kernels are being compiled or loaded. Try again shortly.")
    return Readiness(version=VERSION, workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(front: Front, request: Request) -> Response:
    """Metrics for Prometheus. If the service has keys, those of the models need one."""
    with_models = request.state.rights != "none"
    text = await to_thread.run_sync(front.metrics.text, with_models, limiter=front.probing)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
