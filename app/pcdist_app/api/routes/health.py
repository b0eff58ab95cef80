"""Probes and metrics. They need no key, and no other work can crowd them out."""

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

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
    """Redis answers, and the kernels are warm."""
    workers = await to_thread.run_sync(front.store.workers, limiter=front.probing)
    if not front.warm:
        raise Unavailable("The kernels are being compiled or loaded. Try again shortly.")
    return Readiness(version=VERSION, workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(front: Front) -> Response:
    """Metrics for Prometheus."""
    text = await to_thread.run_sync(generate_latest, front.metrics.registry, limiter=front.probing)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
